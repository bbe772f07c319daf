package adaptertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/simulator"
)

// budget is just under the agent's own limit, and over what a summary or a renewal would ask for.
const budget = maxOutput - 1

// ThinkingBudget runs a subject on a Claude that thinks on a budget, and so refuses a request that allows no more output than that.
// If the framework hides the budget, the adapter must learn of it from one refusal. Otherwise it must meet none.
func ThinkingBudget(t *testing.T, subject Subject, hidden bool) {
	subject.Model = "claude-sonnet-4-6"
	refusals := map[bool]int{true: 1}[hidden]
	for _, stream := range []bool{false, true} {
		tr := trial{Subject: subject, stream: stream, budget: budget}
		for _, summary := range []string{"cold", "warm"} {
			t.Run(fmt.Sprintf("stream=%t/%s summaries", stream, summary), func(t *testing.T) {
				t.Parallel()
				s, refused := tr.startOnBudget(t, "guard-compaction:ratio=0.75,summary="+summary, tr.route())
				s.turns(12) // as in trial.compacts
				check(t, "provider's counts", s.stats(t, ""), stats{Served: 12 * callsPerTurn, Summaries: 2})
				check(t, "refusals", int(refused.Load()), refusals)
			})
		}
		// A renewal must allow as much output as a call, so it pays only if it can be streamed, and cut short once its usage is known.
		t.Run(fmt.Sprintf("stream=%t/renewals", stream), func(t *testing.T) {
			t.Parallel()
			route := tr.route()
			route.Cache.Lifetime = new(time.Second)
			s, refused := tr.startOnBudget(t, "guard-compaction:keep_warm=1s", route)
			for s.tasks < 2 || s.tasks < 5 && int(refused.Load()) < refusals { // as in trial.keepsWarm
				s.turns(1)
				time.Sleep(1500 * time.Millisecond)
			}
			check(t, "refusals", int(refused.Load()), refusals)
			check(t, "renewed", len(s.requests()) > s.tasks*callsPerTurn+refusals, hidden && stream)
		})
	}
}

// startOnBudget is start with a provider that applies Anthropic's rule on budgets, and counts its refusals.
func (tr trial) startOnBudget(t *testing.T, spec string, route simulator.Spec) (*scene, *atomic.Int32) {
	s, refused := tr.start(t, spec, route), &atomic.Int32{}
	s.setFault(func(w http.ResponseWriter, body string) bool {
		var limits struct {
			Older int `json:"max_tokens"`
			Newer int `json:"max_completion_tokens"`
		}
		if json.Unmarshal([]byte(body), &limits) == nil && cmp.Or(limits.Older, limits.Newer) > budget {
			return false
		}
		refused.Add(1)
		return refuse(w, http.StatusBadRequest, "`max_tokens` must be greater than `thinking.budget_tokens`.")
	})
	return s, refused
}
