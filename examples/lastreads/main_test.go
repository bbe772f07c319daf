package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/cli"
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

func TestAFoldKeepsTheLastFiveReads(t *testing.T) {
	// A task, then 16 rounds in which a read and a shell command take turns. Read k is message 4k + 2.
	measures := []policies.Measure{{Role: estimator.User, Bytes: 400}}
	for round := range 16 {
		kind := []estimator.Kind{estimator.KindRead, estimator.KindShell}[round%2]
		measures = append(measures, policies.Measure{Role: estimator.Assistant, Bytes: 400}, policies.Measure{Role: estimator.Tool, Bytes: 20_000, Kind: kind})
	}
	const written = -1 // a message of the policy's own
	var history, sent []int
	for i := range measures {
		history = append(history, i)
	}
	conversation := policies.Conversation[int]{
		Policy: policies.MustParse("last-reads"), Route: policies.Route{Window: 100_000},
		Adapter: policies.Adapter[int]{
			Measure: func(i int) policies.Measure {
				if i == written {
					return policies.Measure{Bytes: 400}
				}
				return measures[i]
			},
			User: func(string) int { return written },
			Clip: func(i, _ int) int { return i },
		},
		Send: func(_ context.Context, messages []int) (int, policies.Usage, error) {
			sent = messages
			return 0, policies.Usage{}, nil
		},
		Summarize: func(context.Context, []int, policies.SummaryRequest) (string, policies.Usage, error) {
			return "So far.", policies.Usage{}, nil
		},
	}
	if _, err := conversation.Call(t.Context(), history, time.Time{}); err != nil {
		t.Fatal(err)
	}
	// The task, which is still the running request, then reads 3 to 7 with their calls, the summary, and the last round.
	if got, want := fmt.Sprint(sent), "[0 13 14 17 18 21 22 25 26 29 30 -1 31 32]"; got != want {
		t.Errorf("sent %s, want %s", got, want)
	}
}

func TestItIsSweptTunedAndGated(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		args, want string
		status     int
	}{
		{"run --window 64k --policy last-reads:reads=0..10/5", "last-reads, by reads", 0},
		{"tune --window 64k --policy last-reads --format csv", "reads=10", 0},
		{"check --window 64k --policy last-reads --baseline baseline.json --update", "", 0},
		{"check --window 64k --policy last-reads --baseline baseline.json", "passed", 0},
		{"check --window 64k --policy last-reads:reads=10 --baseline baseline.json", "last-reads", 1}, // a fold frees less, so there are more
	} {
		var out bytes.Buffer
		status := cli.Run(t.Context(), strings.Fields(c.args), nil, &out, &out)
		if status != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("%s: status %d, want %d and %q in:\n%s", c.args, status, c.status, c.want, &out)
		}
	}
}
