package routed

import (
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

func TestARouteChangesWhatIsSentAndNotTheRecording(t *testing.T) {
	s := onRoute(t, fileReads(2100, 7400, 12_700), simulator.Spec{Window: 100_000, PrefixTokens: new(500), MaxToolResult: 1000})
	var sizes []int
	s.Walk(func(_, size, _ int) { sizes = append(sizes, size) })
	same(t, sizes, []int{600, 1900, 3200})
	same(t, []int{s.Recording.Prefix.Size, s.Recording.Messages[2].Size, s.Recording.Peak}, []int{2000, 5000, 12_700})
}

func TestTheMainModelCountsEveryClassOfService(t *testing.T) {
	recorded := fileReads(2100, 7400, 12_700, 18_000, 23_300)
	recorded.Calls[0].Model, recorded.Calls[1].Model = "claude-haiku-4-5", "claude-haiku-4-5"
	recorded.Calls[2].Usage.Service = "priority"
	s := onRoute(t, recorded, simulator.Spec{})
	same(t, s.Recording.MainModel(), "claude-sonnet-4-5")
	if s.MainRoute() != s.Route(4) {
		t.Errorf("the main route is %s", s.MainRoute().Title())
	}
}

func TestACallMissesOnlyWhatNoHeldMessageHas(t *testing.T) {
	for name, c := range map[string]struct {
		holders []int32
		misses  int
	}{"dropped": {[]int32{2}, 1}, "held": {[]int32{4}, 0}, "held elsewhere": {[]int32{2, 4}, 0}} {
		recorded := fileReads(2100, 7400, 12_700)
		recorded.Calls[2].Needs = [][]int32{c.holders}
		s := onRoute(t, recorded, simulator.Spec{})
		scorer := s.NewScorer()
		scorer.Begin(2)
		response := simulator.Response{Size: 7300, Usage: estimator.Usage{Prompt: 7300}}
		scorer.Score(&metrics.Exchange{Route: s.Route(2), Response: &response}, estimator.Prompt{{From: 3, To: 5}})
		if score := scorer.Finish(); score.ContextMisses != c.misses || score.LostContext != float64(c.misses) {
			t.Errorf("%s: %d misses and %v lost, want %d", name, score.ContextMisses, score.LostContext, c.misses)
		}
	}
}

func TestRereadsAreChargedByTheLargerModel(t *testing.T) {
	route := *onRoute(t, fileReads(2100), simulator.Spec{}).Route(0)
	route.Rereads = simulator.Rereads{Calls: 2.8, Tokens: 9600, CallsPerLoss: 1, TokensPerLoss: 2000, Output: 100}
	const prompt, perCall = 10_000, 10_000*read + 100*output
	// The first call after a fold takes a fifth of the 0.67 calls and 4,500 tokens that fall on the first five.
	perFold := rereadCost{0.67 / 5, 0.67/5*perCall + 4500/5*write}
	perLoss := rereadCost{1, perCall + 2000*write}
	for lost, want := range map[float64]rereadCost{0: perFold, 0.01: perFold, 1: perLoss} {
		var r rereads
		r.fold()
		r.serve(&route, prompt, false, lost)
		same(t, []float64{r.cost().calls, r.cost().usd}, []float64{want.calls, want.usd})
	}
}
