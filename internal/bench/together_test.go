package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/internal/policytest"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/staged"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

var seeds = flag.Int("seeds", 200, "number of random sessions in each property test")

// randomSession is a synthetic session on a route where policies act early, late or never.
// Some change their model, and some have a message whose size no policy would believe.
func randomSession(t *testing.T, r *rand.Rand) *routed.Session {
	t.Helper()
	models := []string{"claude-sonnet-4-5", "gpt-5.4", "claude-fable-5-1"}
	s := fixtures.Generate(r.Uint64(), fixtures.Shape{
		Calls: 10 + r.IntN(60), Model: policytest.Pick(r, models...), RunCalls: policytest.Pick(r, 1, 8, 100),
		ResultBytes: policytest.Pick(r, 200, 1400, 6000), Reasoning: policytest.Pick(r, 0, 300),
		Parallel: r.IntN(50), Pauses: r.IntN(50), Dense: r.IntN(30), MissingUsage: policytest.Pick(r, 0, 0, 20),
	})
	if r.IntN(3) == 0 {
		from, model := r.IntN(len(s.Calls)), policytest.Pick(r, models...)
		for i := from; i < min(from+10, len(s.Calls)); i++ {
			s.Calls[i].Model = model
		}
	}
	if r.IntN(2) == 0 {
		s.Messages[r.IntN(min(20, len(s.Messages)))].Bytes += 4000 * r.IntN(30)
	}
	window := policytest.Pick(r, 16_000, 40_000, 80_000, 300_000)
	route := simulator.Spec{
		Window: window, ConfiguredWindow: policytest.Pick(r, window, window, window*3, window/2),
		Limit:     policytest.Pick(r, "input", "input+output", "input-cap", "truncate"),
		Reasoning: policytest.Pick(r, "", "kept", "current-turn", "bound"),
		Cache:     simulator.CacheSpec{Kind: policytest.Pick(r, "", "", "none", "prefix")},
	}
	route.Summarizer.Fail = policytest.Pick(r, 0, 0, 0.3)
	if r.IntN(8) == 0 { // a rejection that no size foretells
		route.Summarizer.Staged = staged.Faults{Fault: staged.Throttled, Times: 1 + r.IntN(4), From: s.Calls[r.IntN(len(s.Calls))].At}
	}
	onRoute, err := routed.New(s, route)
	if err != nil {
		t.Fatal(err)
	}
	return onRoute
}

// countingPlanner is a user's code with a memory. It goes wrong if it is asked twice about a call, or not at all.
func countingPlanner(view policies.View, plan policies.Plan) policies.Plan {
	checks := policies.State[int](view)
	if *checks++; *checks%13 == 0 {
		plan.Threshold = policies.Always
	}
	return plan
}

// randomSweep is a few random policies, each at several triggers. Most are given one estimator and cache, so that they can share.
func randomSweep(r *rand.Rand) (contenders []Contender) {
	common := policies.MustParse(policytest.Spec(r))
	common.Estimator.Method = policytest.Pick(r, common.Estimator.Method, common.Estimator.Method, estimator.Exact)
	for range 4 {
		base := policies.MustParse(policytest.Spec(r))
		if r.IntN(4) > 0 {
			base.Estimator, base.Cache = common.Estimator, common.Cache
		}
		if r.IntN(10) == 0 && base.Check != policies.Off {
			base.Planner = policies.PlannerFunc(countingPlanner)
		}
		for n := range 4 {
			p := *base
			if n > 0 && p.Check != policies.Off {
				p.Trigger.Ratio = 0.2 + 0.8*r.Float64()
			}
			contenders = append(contenders, Contender{Policy: &p})
		}
	}
	return append(contenders, nearlyAlike...)
}

// nearlyAlike are pairs that can differ before either acts: in the usage that they believe, and in their plans for the cache.
var nearlyAlike = []Contender{
	{Policy: policies.MustParse("ratio-preflight")}, {Policy: policies.MustParse("ratio-preflight:learn=true")},
	{Policy: policies.MustParse("pi:warm_saving=0")}, {Policy: policies.MustParse("pi:warm_saving=0.01")},
}

func requireSameAsAlone(t *testing.T, name string, s *routed.Session, contenders []Contender) {
	t.Helper()
	b := &Bench{Sessions: slices.Repeat([]*routed.Session{s}, runtime.GOMAXPROCS(0))} // with fewer, the batches would be split
	together, togetherErr := b.PlayAll(t.Context(), contenders, 0)
	for c := range contenders {
		// A planner that changes nothing keeps the loop from reusing a threshold, so this also checks that.
		policy := *contenders[c].Policy
		if policy.Planner == nil && policy.Check != policies.Off {
			policy.Planner = policies.PlannerFunc(func(_ policies.View, plan policies.Plan) policies.Plan { return plan })
		}
		alone, err := PlayPolicy(t.Context(), s, &policy, nil)
		switch {
		case err != nil && togetherErr != nil:
			return
		case err != nil:
			t.Fatalf("%s, %s: only alone: %v", name, &policy, err)
		case togetherErr == nil && !reflect.DeepEqual(alone, together[c]):
			t.Fatalf("%s, %s (-alone +together):\n%s", name, contenders[c].Policy, cmp.Diff(alone, together[c]))
		}
	}
	if togetherErr != nil {
		t.Fatalf("%s: only together: %v", name, togetherErr)
	}
}

func TestASweepEqualsItsSettingsOneByOne(t *testing.T) {
	for seed := range *seeds {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		requireSameAsAlone(t, fmt.Sprint("seed ", seed), randomSession(t, r), randomSweep(r))
	}
}

func TestASweepOfRealSessionsEqualsItsSettingsOneByOne(t *testing.T) {
	input, err := transcript.Read(t.Context(), []string{corpus.Traces(t, "")}, transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	sessions := slices.DeleteFunc(input.Sessions, func(s *session.Session) bool { return len(s.Calls) == 0 || len(s.Calls) > 300 })
	for seed := range *seeds / 5 {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		s, err := routed.New(policytest.Pick(r, sessions...), simulator.Spec{Window: policytest.Pick(r, 0, 64_000, 128_000)})
		if err != nil {
			t.Fatal(err)
		}
		requireSameAsAlone(t, fmt.Sprint("seed ", seed), s, randomSweep(r))
	}
}

func TestOnlyPoliciesThatSendAlikeAreBatched(t *testing.T) {
	var contenders []Contender
	for _, spec := range []string{
		"none", "guard-compaction", "adaptive", "pi", "adaptive", "guard-compaction:ratio=0.5", "pi:buffer=30k", "none:estimator=bytes", "none:cap=1k", "none",
	} {
		contenders = append(contenders, Contender{Policy: policies.MustParse(spec)})
	}
	contenders[9].Policy.Check, contenders[9].Policy.Planner = policies.EachCall, policies.PlannerFunc(countingPlanner)
	want := []Batch{{0, 1, 5}, {2}, {3, 6}, {4}, {7}, {8}, {9}}
	if diff := cmp.Diff(want, Batches(contenders, 1, 1)); diff != "" {
		t.Error(diff)
	}
	if got := Batches(contenders[:2], 1, 2); len(got) != 2 {
		t.Errorf("two workers share %v", got)
	}
}

// A fork starts as a shallow copy. So a new field that holds a list, a map or a pointer
// fails this test until fork copies it, or it is listed here as something that nobody writes to.
var (
	readOnly = []reflect.Type{
		reflect.TypeFor[*routed.Session](), reflect.TypeFor[*policies.Policy](), reflect.TypeFor[*policies.Route](),
		reflect.TypeFor[*simulator.Route](), reflect.TypeOf(&new(simulator.Route).Cache), reflect.TypeFor[[]estimator.Measure](),
		reflect.TypeFor[*time.Location](),
	}
	// A fork starts without these, which only save work, or belong to a request that is over.
	notCarried = []string{"Sizes.pinned", "Sizes.tables", "Gauge.lengths", "Loop.rulesState", "Options.Gauge", "call.host", "call.Request", "Response.Seen"}
)

func TestAForkCarriesAllStateAndSharesNone(t *testing.T) {
	for seed := range *seeds / 5 {
		r := rand.New(rand.NewPCG(uint64(seed), 2))
		s := randomSession(t, r)
		if s.Route(0).Faults.Staged.Times > 0 {
			continue
		}
		policy := policies.MustParse(policytest.Pick(r, "guard-compaction:keep_warm=20m", "none:estimator=exact", "claude-code", "pi"))
		eager := policies.MustParse("guard-compaction:ratio=0.2")
		eager.Estimator = policy.Estimator
		var fork *host
		h, err := newHost(s, policy, nil)
		for i := 0; err == nil && i < len(s.Calls) && h.scorer.Metrics.Served == i; i++ {
			if err = h.arrive(t.Context(), i); err != nil {
				break
			}
			follower := &policies.Follower{Policy: policy}
			h.loop.Poll([]*policies.Follower{follower}, s.PolicyRoute(i), h.now())
			c := forkCheck{t: t, forks: map[uintptr]uintptr{}}
			fork = h.fork(fork)
			c.compare("host", reflect.ValueOf(h), reflect.ValueOf(fork))
			fork.runUnder(&member{Follower: policies.Follower{Policy: eager}})
			if _, err := fork.playFrom(t.Context(), i); err != nil { // which leaves it full of state for the next fork to replace
				t.Fatal(err)
			}
			if !follower.Passes || !h.provider.Fits(h.route, h.loop.Prompt()) {
				break
			}
			err = h.makeCall(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

type forkCheck struct {
	t *testing.T
	// forks has, for each pointer of the original that was followed, that of the fork.
	forks map[uintptr]uintptr
}

func (c *forkCheck) compare(path string, original, fork reflect.Value) {
	require := func(ok bool, fault string) {
		if !ok {
			c.t.Fatalf("%s %s", path, fault)
		}
	}
	switch kind := original.Kind(); {
	case slices.Contains(readOnly, original.Type()):
		require(original.Pointer() == fork.Pointer(), "is not carried")
	case kind == reflect.Struct:
		for i := range original.NumField() {
			if name := original.Type().Field(i).Name; slices.Contains(notCarried, original.Type().Name()+"."+name) {
				require(fork.Field(i).IsZero(), "has kept "+name)
			} else {
				c.compare(path+"."+name, original.Field(i), fork.Field(i))
			}
		}
	case kind == reflect.Slice:
		require(original.Len() == fork.Len(), "is not carried")
		require(fork.Cap() == 0 || original.Pointer() != fork.Pointer(), "is shared")
		for i := range original.Len() {
			c.compare(path, original.Index(i), fork.Index(i))
		}
	case kind == reflect.Pointer && !original.IsNil():
		require(!fork.IsNil() && original.Pointer() != fork.Pointer(), "is shared, or not carried")
		if known, seen := c.forks[original.Pointer()]; seen {
			require(known == fork.Pointer(), "points to a second copy")
			return
		}
		c.forks[original.Pointer()] = fork.Pointer()
		c.compare(path, original.Elem(), fork.Elem())
	case kind == reflect.Func:
		require(original.IsNil() && fork.IsNil() || path == "host.loop.options.OnEvent", "is a function, which may hold the original's state")
	case kind == reflect.Map, kind == reflect.Interface:
		require(original.IsNil() && fork.IsNil(), "is of a kind that this test must learn to compare")
	default:
		require(original.Equal(fork), "is not carried")
	}
}
