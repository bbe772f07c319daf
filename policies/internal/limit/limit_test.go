package limit

import (
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
)

// nextCall has a prompt that was reported as 20,000 tokens, and a guessed 2,000 more.
func nextCall() (*estimator.Gauge, estimator.Prompt) {
	g := estimator.NewGauge(estimator.Estimator{}, estimator.Measure{}, nil)
	g.Append(estimator.Measure{Bytes: 80_000})
	g.Observe(estimator.Prompt{{To: 1}}, estimator.Usage{Prompt: 20_000})
	g.Append(estimator.Measure{Bytes: 8000})
	return g, estimator.Prompt{{To: 2}}
}

func TestEachReportIsJudgedByThoseBeforeIt(t *testing.T) {
	type step struct {
		size, estimate int
		want           Verdict
	}
	for _, steps := range [][]step{
		{{40_000, 22_000, Believed}, {40_001, 22_000, Doubted}},
		{{90_000, 22_000, Doubted}, {92_000, 24_000, Believed}},
		{{20_000, 22_000, Believed}, {20_000, 22_000, Believed}, {20_000, 22_000, Truncated}},
		{{10_000, 22_000, Truncated}},
		{{3000, 22_000, Doubted}},
	} {
		g, p := nextCall()
		check := UsageCheck{Peak: 20_000}
		for i, s := range steps {
			if got := check.Judge(g, p, Report{Size: s.size, Estimate: s.estimate}); got != s.want {
				t.Errorf("%v: report %d has the verdict %d", steps, i, got)
			}
		}
	}
}

func TestAGuessIsTestedAfter1And4And16Folds(t *testing.T) {
	g, p := nextCall()
	w := Window{Configured: 100_000}
	for _, want := range []int{1, 4, 16} {
		w.Reject(p, 60_000)
		if w.Planned() != 30_000 || w.Known() != 100_000 {
			t.Fatalf("planned by %d, known to be %d", w.Planned(), w.Known())
		}
		folds := 0
		for ; w.Guessed > 0 && folds < 100; folds++ {
			w.CountFold()
			w.Accept(g, p, func() int { return 100_000 })
		}
		if folds != want {
			t.Errorf("the guess lasted %d folds, want %d", folds, want)
		}
	}
}

func TestOnlyASmallerWindowIsLearned(t *testing.T) {
	w := Window{Configured: 100_000, Guessed: 20_000}
	if w.Learn(0) || w.Learn(100_000) || !w.Learn(50_000) || w.Planned() != 50_000 {
		t.Errorf("got %+v", w)
	}
}
