package simulator

import (
	"errors"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/internal/staged"
)

func TestAStagedFaultHitsOnlyItsOwnRequests(t *testing.T) {
	const usual, failed = 2000, -1
	for _, c := range []struct {
		fault   staged.Fault
		mayCall bool
		output  int
	}{
		{staged.Failed, false, failed}, {staged.Empty, false, 0}, {staged.Cut, false, usual / 4}, {staged.Large, false, 8000},
		{staged.CallsTool, true, 20}, {staged.CallsTool, false, usual}, {staged.Throttled, false, usual},
	} {
		spec := Spec{Model: "claude-sonnet-4-5", SummaryTokens: usual}
		spec.Summarizer.Staged = staged.Faults{Fault: c.fault, Times: 2, From: time.Second}
		route, err := spec.Resolve(Recording{})
		if err != nil {
			t.Fatal(err)
		}
		p := NewProvider(0, nil, 0)
		if own, _ := NewProvider(0, nil, 0).Summarize(route, Request{At: time.Second, Bare: true, ByProvider: true}); own.Fault != "" {
			t.Errorf("%s: the provider's own compaction is spoiled", c.fault)
		}
		for second, want := range []int{usual, c.output, c.output, usual} {
			at := time.Duration(second) * time.Second
			response, err := p.Summarize(route, Request{At: at, Extra: 50_000, Output: 8000, Bare: true, MayCall: c.mayCall})
			got := response.Usage.Output
			if errors.Is(err, ErrSummarizer) {
				got = failed
			}
			if got != want {
				t.Errorf("%s: summary %d has %d tokens, want %d", c.fault, second, got, want)
			}
			if throttled, want := p.Throttle(route, at) != nil, c.fault == staged.Throttled && (second == 1 || second == 2); throttled != want {
				t.Errorf("%s: call %d is throttled: %v, want %v", c.fault, second, throttled, want)
			}
		}
	}
}
