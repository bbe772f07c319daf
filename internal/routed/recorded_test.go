package routed

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// The prices of one token on claude-sonnet-4-5.
const write, read, output = 3.75e-6, 0.3e-6, 15e-6

func message(role estimator.Role, size int) session.Message {
	return session.Message{Measure: estimator.Measure{Role: role, Bytes: 4 * size}, Size: size}
}

// fileReads is a synthetic session on a prefix of 2,000 tokens. The user writes 100 tokens, and each call then adds a reply
// of 300, of which 200 are reasoning, and a result of 5,000. So message 2i is the result that call i is the first to send.
// The prompts are recorded at the given sizes, and all but the new part of each is read from the cache.
func fileReads(prompts ...int) *session.Session {
	s := &session.Session{
		ID: "synthetic", Format: "synthetic", Prefix: message(estimator.System, 2000),
		Has:      session.Evidence{Usage: true, Cache: true, Times: true, Text: true, Needs: true},
		Messages: []session.Message{message(estimator.User, 100)},
	}
	reply := message(estimator.Assistant, 300)
	reply.Reasoning = 200
	cached := 0
	for i, prompt := range prompts {
		if prompt < cached {
			cached = 2000
		}
		s.Calls = append(s.Calls, session.Call{
			Messages: len(s.Messages), Replied: true, At: time.Duration(i) * time.Second, Model: "claude-sonnet-4-5",
			Usage: session.Usage{Prompt: prompt, CacheRead: cached, CacheWrite: prompt - cached, Output: 300},
		})
		s.Messages = append(s.Messages, reply, message(estimator.Tool, 5000))
		cached = prompt
	}
	return s
}

func onRoute(t *testing.T, s *session.Session, spec simulator.Spec) *Session {
	t.Helper()
	routed, err := New(s, spec)
	if err != nil {
		t.Fatal(err)
	}
	return routed
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 1e-6)); diff != "" {
		t.Error(diff)
	}
}

// lastParts is the prompt of a session's last call. It also checks that each request keeps the parts that it says it does.
func lastParts(t *testing.T, s *session.Session) (parts []Part) {
	t.Helper()
	onRoute(t, s, simulator.Spec{}).Recorded(func(r *RecordedRequest) {
		if !slices.Equal(parts[:r.Unchanged], r.Parts[:r.Unchanged]) {
			t.Errorf("call %d: the first %d parts of %v are not those of %v", r.Call, r.Unchanged, r.Parts, parts)
		}
		parts = slices.Clone(r.Parts)
	})
	return parts
}

func TestThePartsOfARecordedPrompt(t *testing.T) {
	prefix, task := Part{PrefixPart, -1, 2000}, Part{MessagePart, 0, 100}
	summary := func(tokens int) Part { return Part{SummaryPart, -1, tokens} }
	thought := func(n, tokens int) Part { return Part{ReasoningPart, n, tokens} }
	text := func(n, tokens int) Part { return Part{MessagePart, n, tokens} }
	for name, c := range map[string]struct {
		prompts []int
		edit    func(*session.Session)
		want    []Part
	}{
		"every message is held": {
			[]int{2100, 7400}, func(*session.Session) {},
			[]Part{prefix, task, thought(1, 200), text(1, 100), text(2, 5000)},
		},
		"dropped reasoning stays out, and later reasoning comes in": {
			[]int{2100, 7200, 12_500}, func(s *session.Session) { s.Calls[1].DropsReasoning = true },
			[]Part{prefix, task, text(1, 100), text(2, 5000), thought(3, 200), text(3, 100), text(4, 5000)},
		},
		"a shrink takes the newest old tokens": {
			[]int{2100, 7400, 11_700}, func(s *session.Session) { s.Calls[2].Shrink = 1000 },
			[]Part{prefix, task, thought(1, 200), text(1, 100), text(2, 4300), text(4, 5000)},
		},
		"a summary is what the kept messages leave": {
			[]int{2100, 7400, 8100}, func(s *session.Session) { s.Compactions = []session.Compaction{{Call: 2, KeptFrom: 3}} },
			[]Part{prefix, summary(800), thought(3, 200), text(3, 100), text(4, 5000)},
		},
		"a shrink beyond the kept messages comes off the summary": {
			[]int{2100, 7400, 8100, 7500},
			func(s *session.Session) {
				s.Compactions = []session.Compaction{{Call: 2, KeptFrom: 3}}
				s.Calls[3].Shrink = 5900
			},
			[]Part{prefix, summary(500), text(6, 5000)},
		},
		"a pruning takes the oldest results, and part of the last": {
			[]int{2100, 7400, 12_700, 12_000}, func(s *session.Session) { s.Compactions = []session.Compaction{{Call: 3, Kind: session.Pruning}} },
			[]Part{prefix, task, thought(1, 200), text(1, 100), thought(3, 200), text(3, 100), text(4, 4000), thought(5, 200), text(5, 100), text(6, 5000)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := fileReads(c.prompts...)
			c.edit(s)
			same(t, lastParts(t, s), c.want)
		})
	}
}

func TestRecordedRequestsComeInOrder(t *testing.T) {
	s := fileReads(2100, 7400, 8100)
	billed := session.Usage{Prompt: 500, Output: 10}
	s.Side = []session.SideCall{{Call: 1, Kind: session.Warming, Usage: billed}, {Call: 3, Kind: session.Advisor, At: time.Minute, Usage: billed}}
	s.Compactions = []session.Compaction{{Call: 2, SummaryTokens: 800}, {Call: 3, Summarizer: billed}}
	var purposes []metrics.Purpose
	var prompts []int
	var missed float64
	onRoute(t, s, simulator.Spec{}).Recorded(func(r *RecordedRequest) {
		purposes = append(purposes, r.Purpose)
		prompts = append(prompts, r.Response.Usage.Prompt)
		missed += r.MissUSD
	})
	same(t, purposes, []metrics.Purpose{metrics.Call, metrics.Upkeep, metrics.Call, metrics.Summary, metrics.Call, metrics.Side, metrics.Summary})
	// The log does not bill the first summary, so it is taken to read the last prompt, its reply and an instruction.
	same(t, prompts, []int{2100, 500, 7400, 7400 + 300 + simulator.InstructionTokens, 8100, 500, 500})
	same(t, missed, 0.0) // the prompt grew, and all of the last one was read
}

func TestPlayingTheRecordingCostsWhatWasBilled(t *testing.T) {
	scorer := onRoute(t, fileReads(2100, 7400, 12_700), simulator.Spec{Window: 4000}).NewScorer()
	scorer.PlayRecorded()
	score := scorer.Finish()
	same(t, score.Served, 3)
	same(t, score.CostUSD, 12_700*write+(2100+7400)*read+900*output)
}
