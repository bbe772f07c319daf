package tune

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// generated is eight synthetic sessions of one shape.
func generated(shape fixtures.Shape) []*session.Session {
	var all []*session.Session
	for seed := range uint64(8) {
		all = append(all, fixtures.Generate(seed+1, shape))
	}
	return all
}

func tuned(t *testing.T, all []*session.Session, options Options) *Route {
	t.Helper()
	result, err := Run(t.Context(), all, options)
	if err != nil {
		t.Fatal(err)
	}
	return &result.Routes[0]
}

func TestAListIsSearchedInTheOrderOfItsValues(t *testing.T) {
	route := tuned(t, []*session.Session{fixtures.Turns(60, 1000, 1000, 1000)}, Options{
		Policy: "guard-compaction:ratio=80%,30%,50%,keep=2000", Windows: []int{50_000},
	})
	if !slices.Equal(route.Axes[0].Values, []string{"30%", "50%", "80%"}) {
		t.Errorf("axes %v", route.Axes)
	}
}

func TestRunOnAFreeRoute(t *testing.T) {
	local := simulator.Spec{Model: "vllm", Tokenizer: "claude-old", Window: 50_000, OutputReserve: new(3000)}
	result, err := Run(t.Context(), []*session.Session{fixtures.Turns(60, 1000, 1000, 1000)}, Options{Routes: []simulator.Spec{local}})
	if err != nil {
		t.Fatal(err)
	}
	route := result.Routes[0]
	if route.Currency != "uncached_tokens" || route.Reference.Cost != float64(route.Reference.UncachedTokens) {
		t.Errorf("cost is %v in %s", route.Reference.Cost, route.Currency)
	}
	for _, p := range route.Candidates {
		if strings.Contains(p.Policy, "summary") {
			t.Errorf("%s touches the summary", p.Policy)
		}
	}
}

func TestOnALargeWindowTheCheaperTriggerIsNotEarly(t *testing.T) {
	all := generated(fixtures.Shape{Model: "claude-opus-4-7", Calls: 300, ResultBytes: 3000})
	route := tuned(t, all, Options{Policy: "guard-compaction:ratio=0.05|0.1|0.15|0.3|0.8", Windows: []int{1_000_000}})
	if !route.Keep || route.Cheaper == nil {
		t.Fatalf("keep %t, cheaper %v", route.Keep, route.Cheaper)
	}
	if trade := route.Cheaper; trade.Candidate.Swept["ratio"] != "0.15" || *trade.ExtraLoss <= 0 || trade.ExtraWait <= 0 || trade.Low <= 0 {
		t.Errorf("%s: %+v", trade.Candidate.Policy, trade)
	}
}

func TestOnMixedWindowsTheCheaperTriggerIsInTokens(t *testing.T) {
	all := generated(fixtures.Shape{Model: "claude-opus-4-7", Calls: 300, ResultBytes: 3000})
	all = append(all, fixtures.Generate(9, fixtures.Shape{Model: "claude-haiku-4-5", Calls: 300, ResultBytes: 3000}))
	route := tuned(t, all, Options{Policy: "guard-compaction:keep=20000", Routes: []simulator.Spec{{}}})
	if route.Cheaper == nil || route.Cheaper.Candidate.Swept["at"] != "150000" {
		t.Errorf("cheaper: %+v", route.Cheaper)
	}
}

func TestAReferenceRowIsNeverTheAdvice(t *testing.T) {
	all := generated(fixtures.Shape{})[:2]
	route := tuned(t, all, Options{Policy: "guard-compaction:ratio=0.6|0.8", Against: []string{"as-recorded"}, Windows: []int{50_000}})
	if route.Reference.Policy != "as-recorded" || !route.Keep {
		t.Errorf("%s against %s", route.Recommended.Policy, route.Reference.Policy)
	}
	if _, err := Run(t.Context(), all, Options{Policy: "as-recorded"}); err == nil || !strings.Contains(err.Error(), "not a policy") {
		t.Error(err)
	}
}

func TestAPolicyOfOnesOwnGetsNoCreditForTheCache(t *testing.T) {
	// Every call comes 10 minutes after the last, so a 5-minute cache never hits. Nothing comes near the rule's limit.
	var all []*session.Session
	for n := range 6 {
		s := fixtures.Turns(10+n, 10_000, 1000, 1000)
		s.Has.Cache = false
		for i := range s.Calls {
			s.Calls[i].At = time.Duration(i) * 10 * time.Minute
		}
		all = append(all, s)
	}
	result, err := Run(t.Context(), all, Options{Policy: "sized:tail=15000"})
	if err != nil {
		t.Fatal(err)
	}
	v := result.Verdicts[0]
	whole, upkeep, rule := v.Difference(judge.FromCurrent), v.Difference(judge.ToUpkeep), v.Difference(judge.FromBase)
	if v.Kind != judge.Change || upkeep == nil || rule == nil || upkeep.Cost.Change != whole.Cost.Change || rule.Cost.Change != 0 {
		t.Errorf("%s: %+v", v.Kind, v.Differences)
	}
}

func TestAFewUnpricedCallsLeaveCostInDollars(t *testing.T) {
	all := append(generated(fixtures.Shape{}), fixtures.Generate(9, fixtures.Shape{Model: "in-house", Calls: 10}))
	route := tuned(t, all, Options{Policy: "guard-compaction:ratio=0.6|0.8", Routes: []simulator.Spec{{}}, Windows: []int{50_000}})
	if route.Reference.UnpricedCalls != 10 || route.Currency != "usd" {
		t.Errorf("%d unpriced calls, and cost in %s", route.Reference.UnpricedCalls, route.Currency)
	}
}

func TestWhereNoSettingCopesTheVerdictSaysSo(t *testing.T) {
	// A prefix of 30,000 and a reserve of 4,096 are over the window of 32,768.
	all := []*session.Session{fixtures.Turns(40, 30_000, 500, 500)}
	result, err := Run(t.Context(), all, Options{Policy: "guard-compaction:ratio=0.6|0.8", Routes: []simulator.Spec{{Model: "llama.cpp"}}})
	if err != nil {
		t.Fatal(err)
	}
	if v := result.Verdicts[0]; v.Kind != judge.Keep || !v.Cautions.Has(judge.BestUnusable) {
		t.Errorf("%+v", v)
	}
}

// sized is a policy of one's own, with 32 by 5 settings to search.
type sized struct{ limit, tail int }

func (s *sized) Keys() []policies.Key {
	return []policies.Key{
		policies.CountKey("limit", &s.limit, "Compact at this size").Tuned("54k..116k/2k"),
		policies.CountKey("tail", &s.tail, "Keep this much").Tuned("5k..25k/5k"),
	}
}

func (s *sized) Plan(_ policies.View, plan policies.Plan) policies.Plan {
	plan.Threshold = s.limit
	plan.Keep = s.tail
	return plan
}

func init() {
	policies.Register(policies.Preset{
		Name: "sized", Settings: "limit=80000,tail=15000,check=call,fit=true,summary=warm", New: func() policies.Rules { return &sized{} },
	})
}

func TestASparseSearchFindsWhatTheWholeGridDoes(t *testing.T) {
	all := generated(fixtures.Shape{Calls: 280, ResultBytes: 3000})
	options := Options{Policy: "sized", Against: []string{"guard-compaction"}, Windows: []int{128_000}}
	sparse := tuned(t, all, options)
	var lists []string
	for _, axis := range sparse.Axes {
		lists = append(lists, axis.Key+"="+strings.Join(axis.Values, "|"))
	}
	for key, value := range sparse.Held {
		lists = append(lists, key+"="+value)
	}
	options.Policy = "sized:" + strings.Join(lists, ",")
	whole := tuned(t, all, options)
	found, best := sparse.Savings[0].Best, whole.Savings[0].Best
	if 3*len(sparse.Candidates) > len(whole.Candidates) || found.Cost > 1.02*best.Cost || found.LostContext > sparse.Reference.LostContext {
		t.Errorf("%d settings found a cost of %v, and %d found %v",
			len(sparse.Candidates), found.Cost, len(whole.Candidates), best.Cost)
	}
}

func ExampleRun() {
	result, err := Run(context.Background(), fixtures.Builtin(), Options{})
	if err != nil {
		panic(err)
	}
	for _, route := range result.Routes {
		fmt.Println(route.Route, route.Sessions, route.Spec)
	}
	// Output:
	// claude-sonnet-4-5 4 guard-compaction:ratio=0.8
	// gpt-5.4 2 guard-compaction:ratio=0.8
	// claude-opus-4-7 2 guard-compaction:ratio=0.8
}

func TestCompactingEarlyInAPauseIsEarly(t *testing.T) {
	// The ratio's trigger of 160,000 is late enough. The least that cost can justify is 0.6 of 200,000.
	all := generated(fixtures.Shape{Calls: 200, ResultBytes: 3000})[:2]
	route := tuned(t, all, Options{Policy: "guard-compaction:ratio=0.8,idle=100000|150000", Windows: []int{200_000}})
	if c := route.Candidates; len(c) != 2 || !c[0].Early || c[1].Early {
		t.Errorf("%+v", c)
	}
}
