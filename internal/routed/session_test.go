package routed

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

func TestARouteChangesWhatIsSentAndNotTheRecording(t *testing.T) {
	s := onRoute(t, fileReads(2100, 7400, 12_700), simulator.Spec{Window: 100_000, PrefixTokens: new(500), MaxToolResult: 1000})
	same(t, s.PeakFill, (500+100+2*(300+1000))/100_000.0)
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

func TestRecallFadesWithEachLaterSummary(t *testing.T) {
	all := summaries{measures: []estimator.Measure{{Role: estimator.User}}}
	prompt := estimator.Prompt{{To: 1}}
	for call, want := range []float64{0.2, 0.6, 0.8} { // 80% is kept at first, and half of that by each later summary
		all.add(prompt, call, 0, 0)
		prompt = estimator.Prompt{{To: 1, Form: estimator.Summary, Handle: call}}
		_, lost := all.loss(prompt, [][]int32{{0}}, &simulator.Recall{User: 0.8, Carried: 0.5})
		same(t, lost, want)
	}
}

func TestACacheThatOutlivedItsLifetimeDoesSoOnlyOnThatLifetime(t *testing.T) {
	recorded := fileReads(2100, 7400, 12_700)
	recorded.Calls[2].At = 10 * time.Minute
	same(t, onRoute(t, recorded, simulator.Spec{}).Override(2).Survived, true)
	same(t, onRoute(t, recorded, simulator.Spec{Cache: simulator.CacheSpec{Lifetime: new(time.Minute)}}).Override(2).Survived, false)
}

// A log's reader and the simulator each follow the size of a prompt, on structures that suit their own work.
func TestTheWalkSizesPromptsAsTheReadersDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		s := fileReads(make([]int, 30)...)
		for i := range s.Calls {
			s.Calls[i].DropsReasoning = random.IntN(4) == 0
			s.Calls[i].Shrink = max(0, random.IntN(20_000)-10_000)
		}
		want, i := s.Prompts(), 0
		onRoute(t, s, simulator.Spec{}).Recorded(func(r *RecordedRequest) {
			same(t, (&layout{parts: r.Parts}).total(), want[i])
			i++
		})
		same(t, i, len(s.Calls))
	}
}
