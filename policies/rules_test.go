package policies_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

// everyNth folds at every nth call, which it counts itself.
type everyNth struct{ n int }

type callCount struct{ Calls int }

func (r *everyNth) Keys() []policies.Key {
	return []policies.Key{policies.CountKey("nth", &r.n, "Calls from one fold to the next")}
}

func (r *everyNth) Validate() error {
	if r.n == 0 {
		return errors.New("nth must be 1 or more")
	}
	return nil
}

func (r *everyNth) Plan(view policies.View, plan policies.Plan) policies.Plan {
	count := policies.State[callCount](view)
	count.Calls++
	if count.Calls%r.n == 0 {
		plan.Threshold = policies.Always
	}
	return plan
}

func init() {
	policies.Register(policies.Preset{
		Name: "every-nth", Settings: "check=call,keep=1,nth=3", Unlisted: true, New: func() policies.Rules { return &everyNth{} },
	})
}

func TestRulesHaveKeysOfTheirOwn(t *testing.T) {
	five, usual := policies.MustParse("Every-Nth: NTH = 5, head=1"), policies.MustParse("every-nth")
	check(t, "specs", fmt.Sprint(five, " ", usual), "every-nth:nth=5,head=1 every-nth")
	for spec, want := range map[string]string{"every-nth:nth=0": "1 or more", "every-nth:nth=x": "nth:", "none:nth=2": `unknown key "nth"`} {
		if _, err := policies.Parse(spec); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: error = %v, want %q", spec, err, want)
		}
	}
}

func TestStateIsSavedAndStartsAfreshAfterAnEdit(t *testing.T) {
	a := newTextAgent("every-nth", 200_000)
	a.turns(t, 2, 5000)
	a.restart(t)
	a.turns(t, 1, 5000)
	check(t, "third prompt", a.lastSent(), "S1 4")
	a.turns(t, 1, 5000)
	a.retype(6)
	a.turns(t, 2, 5000)
	check(t, "sixth prompt", a.lastSent(), "S1 4 5 6 7 8 9 10")
	a.turns(t, 1, 5000)
	check(t, "third prompt since the edit", a.lastSent(), "S2 12")
}

func TestRegisterRefusesWhatCannotWork(t *testing.T) {
	for want, preset := range map[string]policies.Preset{
		"is taken":       {Name: "pi"},
		"cannot name":    {Name: "My Policy"},
		"unknown policy": {Name: "mine", Base: "nothing"},
		"unknown key":    {Name: "mine", Settings: "nth=2"},
	} {
		t.Run(want, func(t *testing.T) {
			defer func() { check(t, "the panic says so", strings.Contains(fmt.Sprint(recover()), want), true) }()
			policies.Register(preset)
		})
	}
}

func TestAPolicyBuiltInGoHasASpecThatParses(t *testing.T) {
	mine := &policies.Policy{Name: "Mine", Check: policies.EachCall, Trigger: policies.Trigger{Ratio: 0.5}}
	again, err := policies.Parse(mine.String())
	if err != nil || again.Trigger != mine.Trigger || again.Label != "Mine" {
		t.Errorf("%s is parsed as %v, %v", mine, again, err)
	}
}

// Each case is one call on this log, where a message is 1,000 tokens and a summary 100:
//
//	0 user, 1 call, 2 result, 3 result, 4 reply, 5 user, 6 call, 7 result, 8 call, 9 result
func TestAPlanChoosesMessageByMessage(t *testing.T) {
	for name, c := range map[string]struct {
		plan policies.Plan
		want string
	}{
		"the zero plan does nothing": {policies.Plan{}, "0 1 2 3 4 5 6 7 8 9"},
		"a pin keeps its round":      {policies.Plan{Threshold: policies.Always, Keep: 1, Pinned: []int{0, 3}}, "0 1 2 3 S 8 9"},
		"results and arguments are cut, and nothing else": {
			policies.Plan{Clips: []rewrite.Clip{{Message: 0, Bytes: 0}, {Message: 3, Bytes: 0}, {Message: 6, Bytes: 100}, {Message: 9, Bytes: 100}}},
			"0 1 2 3~ 4 5 6~ 7 8 9~",
		},
		"a pinned message is cut too": {
			policies.Plan{Threshold: policies.Always, Keep: 1, Pinned: []int{5, 7}, Clips: []rewrite.Clip{{Message: 7, Bytes: 0}}},
			"5 6 7~ S 8 9",
		},
	} {
		a := newAgent("none:check=call", 100_000)
		a.Route.SummaryTokens = 100
		var tried policies.Outcome
		a.Policy.Planner = policies.PlannerFunc(func(view policies.View, _ policies.Plan) policies.Plan {
			tried = view.Try(c.plan)
			return c.plan
		})
		for _, role := range "uattauatat" {
			a.add(estimator.Role(strings.IndexRune("uat", role)), 1000)
		}
		check(t, "error", a.call(t.Context(), 10), nil)
		check(t, name, layout(a.lastSent()), c.want)
		const markers = 50 // by which a cut message may weigh more or less than its share
		size := a.prefix + weight(a.lastSent())
		check(t, name+": Try knew the size", max(size-tried.Estimate, tried.Estimate-size) <= markers, true)
	}
}

func TestASettingWithNoEffectNamesWhatItNeeds(t *testing.T) {
	for spec, needs := range map[string]string{
		"none:guard=true":              "check=call",
		"reactive-only:keep=60k":       "retry_keep=0",
		"guard-compaction:clip_to=500": "clip=call",
		"none:cap_kind=shell":          "cap",
		"masking:summary_clip=100":     "summary=cold",
		"hard-guard:retry_keep=4":      "retry_compact=true",
	} {
		_, err := policies.Parse(spec)
		if noEffect, ok := errors.AsType[*policies.NoEffectError](err); !ok || !strings.Contains(noEffect.Needs, needs) {
			t.Errorf("%s: error = %v, want one that names %s", spec, err, needs)
		}
	}
	_, err := policies.Parse("reactive-only:keep=60k,retry_keep=0,guard=false")
	check(t, "with what it needs, error", err, nil)
}
