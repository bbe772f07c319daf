package rewrite

import (
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
)

// weigher has this log, where each message weighs 1,000 tokens and a summary 100:
//
//	0 user, 1 call, 2 result, 3 result, 4 reply, 5 user, 6 call, 7 result, 8 call, 9 result
func weigher() (Weigher, estimator.Prompt) {
	gauge := estimator.NewGauge(estimator.Estimator{}, estimator.Measure{}, nil)
	for _, role := range "uattauatat" {
		gauge.Append(estimator.Measure{Role: estimator.Role(strings.IndexRune("uat", role)), Bytes: 4000})
	}
	history := NewHistory(gauge)
	return Weigher{Gauge: gauge, History: &history, SummarySize: 100, FitSize: 10_000, MaxPrompt: 10_000}, estimator.Prompt{{To: 10}}
}

func TestAFoldKeepsWholeRounds(t *testing.T) {
	w, prompt := weigher()
	for name, c := range map[string]struct {
		keep      Keep
		cut, size int
	}{
		"a tail that would start at a result": {Keep{Tail: Tail{Tokens: 3000}}, 8, 2100},
		"a tail of four messages":             {Keep{Tail: Tail{Messages: 4}}, 6, 4100},
		"a pinned round":                      {Keep{Tail{Tokens: 1}, Pins{Rounds: []int{1}}}, 8, 5100},
		"the newest user message":             {Keep{Tail{Tokens: 1}, Pins{Users: 1500}}, 8, 3100},
		"everything":                          {Keep{Tail: Tail{Tokens: 10_000}}, 0, 10_000},
	} {
		if got := w.Fold(prompt, c.keep); got.Cut != c.cut || got.Size != c.size {
			t.Errorf("%s: cut at %d with %d tokens, want %d with %d", name, got.Cut, got.Size, c.cut, c.size)
		}
	}
}

func TestShrinkHalvesTheTailAndDropsTheOlderPins(t *testing.T) {
	w, prompt := weigher()
	// A tail of 4,000 with both pins weighs 6,100. Half of each weighs 3,100.
	got, fits := w.Shrink(prompt, Keep{Tail{Tokens: 4000}, Pins{Rounds: []int{0, 5}}}, 4000)
	if !fits || got.Size != 3100 || !slices.Equal(got.Pins.Rounds, []int{5}) {
		t.Errorf("got %+v, %v", got, fits)
	}
}

func TestTheLastRoundIsFoldedOnlyIfAllowed(t *testing.T) {
	w, prompt := weigher()
	w.FitSize, w.MaxPrompt = 500, 500 // less than the last reply
	if _, fits := w.Shrink(prompt, Keep{Tail: LastRoundOnly}, 500); fits {
		t.Error("it fits with the last round")
	}
	w.FoldLastRound = true
	if got, fits := w.Shrink(prompt, Keep{Tail: LastRoundOnly}, 500); !fits || got.Size != 100 {
		t.Errorf("got %+v, %v, want the summary alone", got, fits)
	}
}

func TestClipsSpareTheHeadAndCanBeUndone(t *testing.T) {
	w, prompt := weigher()
	w.Head = 4
	clipped := w.ClipMessages(prompt, []Clip{{2, 400}, {5, 400}, {7, 400}}) // in the head, the user's, and a result
	if got := w.Unfolded(clipped).Size; got != 9100 {
		t.Errorf("the clipped prompt weighs %d, want 9,100", got)
	}
	if whole, first := w.Unclip(clipped, func(int) bool { return true }); first != 7 || w.Unfolded(whole).Size != 10_000 {
		t.Errorf("got %v, restored from %d", whole, first)
	}
}
