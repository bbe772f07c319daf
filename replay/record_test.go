package replay_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/recorder"
)

type liveMessage struct {
	role estimator.Role
	text string
}

func TestReplayingARecordedTraceGivesTheLiveDecisions(t *testing.T) {
	const bytesPerToken, prefixTokens, summaryTokens = 3, 1500, 1000
	text := func(tokens int) string { return strings.Repeat("secret", tokens)[:tokens*bytesPerToken] }
	prefix := estimator.Text(estimator.System, text(prefixTokens))
	random := rand.New(rand.NewPCG(1, 2))

	var trace bytes.Buffer
	var live []int // the calls that compacted
	call := 0
	conversation := policies.Conversation[liveMessage]{
		Route:    policies.Route{Model: "claude-sonnet-4-5", Window: 40_000, Reserve: 2000, SummaryTokens: summaryTokens},
		Prefix:   prefix,
		Recorder: recorder.New(&trace, "session-1", prefix),
		OnEvent:  func(policies.Event) { live = append(live, call) },
		Adapter: policies.Adapter[liveMessage]{
			Measure: func(m liveMessage) policies.Measure { return estimator.Text(m.role, m.text) },
			User: func(words string) liveMessage { // a replay's summary includes the words around it
				return liveMessage{estimator.User, words[:min(len(words), summaryTokens*bytesPerToken)]}
			},
			Clip: func(m liveMessage, limit int) liveMessage {
				return liveMessage{m.role, policies.ClipText(m.text, limit)}
			},
		},
		Send: func(_ context.Context, messages []liveMessage) (liveMessage, policies.Usage, error) {
			usage := policies.Usage{Prompt: prefixTokens, Output: 50 + random.IntN(300)}
			for _, m := range messages {
				usage.Prompt += len(m.text) / bytesPerToken
			}
			return liveMessage{estimator.Assistant, text(usage.Output)}, usage, nil
		},
		Summarize: func(context.Context, []liveMessage, policies.SummaryRequest) (string, policies.Usage, error) {
			return text(summaryTokens), policies.Usage{Output: summaryTokens}, nil
		},
	}
	var log []liveMessage
	for call = 1; call <= 150; call++ {
		role := estimator.Tool
		if call%7 == 1 {
			role = estimator.User
		}
		log = append(log, liveMessage{role, text(100 + random.IntN(2500))})
		reply, err := conversation.Call(t.Context(), log, time.Unix(int64(call), 0))
		if err != nil {
			t.Fatal(err)
		}
		log = append(log, reply)
	}
	if bytes.Contains(trace.Bytes(), []byte("secret")) || len(live) < 5 {
		t.Fatalf("the trace holds text, or %d compactions are too few to show anything", len(live))
	}

	input, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: &trace})
	if err != nil {
		t.Fatal(err)
	}
	explained, err := replay.Explain(t.Context(), input.Sessions, replay.Options{
		Policies: []replay.Contender{{Policy: policies.MustParse("guard-compaction")}},
		Routes:   []simulator.Spec{{Window: 40_000, OutputReserve: new(2000), SummaryTokens: summaryTokens}},
	})
	if err != nil {
		t.Fatal(err)
	}
	var replayed []int
	for _, step := range explained[0].Steps {
		if step.Decision != bench.Send {
			replayed = append(replayed, step.Call)
		}
	}
	if !slices.Equal(live, replayed) {
		t.Errorf("compacted live at %v, and in replay at %v", live, replayed)
	}
}
