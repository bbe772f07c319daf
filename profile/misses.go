package profile

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// CacheMiss is what some misses cost beyond hits. That is part of what ByContent counts.
type CacheMiss struct {
	// Cause is "compaction", "agent or plugin", or one that the simulator gives, such as "expired".
	Cause   string  `json:"cause"`
	Calls   int     `json:"calls"`
	CostUSD float64 `json:"cost_usd"`
	// Session is set where these are the misses of one session.
	Session string `json:"session,omitempty"`
}

// Culprit is the sessions of one agent that miss the cache far more often than a provider evicts it.
type Culprit struct {
	Agent string `json:"agent"`
	// Sessions has their ids, the costliest misses first. Others counts the sessions that they were held against.
	Sessions []string `json:"sessions"`
	Others   int      `json:"other_sessions"`
	// Misses of their Calls have no known cause, and cost CostUSD of their BillUSD.
	Misses  int     `json:"misses"`
	Calls   int     `json:"calls"`
	CostUSD float64 `json:"cost_usd"`
	BillUSD float64 `json:"bill_usd"`
	// Shared is what most of them have and the others mostly lack, the most telling first.
	Shared []Trait `json:"shared"`
}

// Trait is something that sessions have in common.
type Trait struct {
	// Kind is tool, version, model, project or folder.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Sessions of the culprit have it, and so do Others of the rest.
	Sessions int `json:"sessions"`
	Others   int `json:"other_sessions"`
}

// agentOrPlugin replaces the causes that explain nothing, in a session that has far too many of those.
const agentOrPlugin = "agent or plugin"

var unexplained = []cachemiss.Cause{cachemiss.Evicted, cachemiss.Shrink}

// unmeasuredEvictions is the usual share where none was measured. It is the highest that was, so that no agent is blamed lightly.
const unmeasuredEvictions = 0.08

// evictions follows how much of a live cache a session lost, beside what is usual for its provider.
type evictions struct {
	judge.Evictions
	lastPrompt int
}

func (e *evictions) note(s *routed.Recording, r *routed.RecordedRequest) {
	billed, miss := r.Response.Usage, r.Response.Miss
	left := min(e.lastPrompt, billed.Prompt)
	e.lastPrompt = billed.Prompt
	if !s.Has.Cache || left == 0 || miss != "" && !slices.Contains(unexplained, miss) {
		return
	}
	e.Calls++
	if miss != "" {
		e.Lost += float64(max(0, left-billed.CacheRead)) / float64(left)
	}
	switch usual := r.Route.Cache.Evictions; {
	case usual.Otherwise == 0:
		e.Usual += unmeasuredEvictions
	case usual.IdleAfter > 0 && s.Calls[r.Call].At-s.Calls[r.Call-1].At >= usual.IdleAfter:
		e.Usual += usual.WhenIdle
	case s.AnswersUser(r.Call):
		e.Usual += usual.AtUserTurn
	default:
		e.Usual += usual.Otherwise
	}
}

// blameAgents renames the unexplained misses of the sessions that have far more than usual. A short
// session cannot show that alone, so it is also held with the others of its agent, model and project.
func blameAgents(parts []*part) {
	peersOf := func(p *part) [3]string {
		return [3]string{p.labels.agent, p.session.Recording.MainModel(), cmp.Or(p.labels.project, p.labels.folder)}
	}
	for _, peers := range lists.Group(parts, peersOf) {
		var pool judge.Evictions
		for _, p := range peers {
			pool.Lost, pool.Usual, pool.Calls = pool.Lost+p.evictions.Lost, pool.Usual+p.evictions.Usual, pool.Calls+p.evictions.Calls
		}
		for _, p := range lists.Filter(peers, func(p *part) bool { return p.evictions.FarMore(pool) }) {
			for _, cause := range unexplained {
				addTo(p.misses, agentOrPlugin, p.misses[string(cause)])
				delete(p.misses, string(cause))
			}
		}
	}
}

func (p *part) isBlamed() bool { return p.misses[agentOrPlugin].requests > 0 }

// missesBySession lists the costliest pairs of a session and a cause.
func missesBySession(parts []*part) []CacheMiss {
	all := []CacheMiss{}
	for _, p := range parts {
		for cause, u := range p.misses {
			all = append(all, CacheMiss{cause, int(u.requests), metrics.Millionths(u.usd), p.session.ID})
		}
	}
	slices.SortFunc(all, func(a, b CacheMiss) int {
		return cmp.Or(cmp.Compare(b.CostUSD, a.CostUSD), b.Calls-a.Calls, cmp.Compare(a.Session, b.Session), cmp.Compare(a.Cause, b.Cause))
	})
	return firstFew(all)
}

// findCulprits has an entry for each agent with blamed sessions, which are held against its other ones.
func findCulprits(parts []*part) (all []Culprit) {
	for _, own := range lists.Group(parts, func(p *part) string { return p.labels.agent }) {
		some, others := lists.Filter(own, (*part).isBlamed), lists.Filter(own, func(p *part) bool { return !p.isBlamed() })
		if len(some) == 0 {
			continue
		}
		slices.SortStableFunc(some, func(a, b *part) int { return compareUsage(b.misses[agentOrPlugin], a.misses[agentOrPlugin]) })
		c := Culprit{Agent: own[0].labels.agent, Others: len(others), Shared: sharedTraits(some, others)}
		for _, p := range some {
			c.Sessions = append(c.Sessions, p.session.ID)
			c.Misses += int(p.misses[agentOrPlugin].requests)
			c.CostUSD += p.misses[agentOrPlugin].usd
			c.Calls += len(p.session.Calls)
			c.BillUSD += p.usage.usd
		}
		round(&c.CostUSD, &c.BillUSD)
		all = append(all, c)
	}
	slices.SortFunc(all, func(a, b Culprit) int {
		return cmp.Or(cmp.Compare(b.CostUSD, a.CostUSD), cmp.Compare(a.Agent, b.Agent))
	})
	return all
}

// sharedTraits are those that over half of some sessions have, and that are at most a quarter as common among the others.
func sharedTraits(some, others []*part) []Trait {
	have, othersHave := countTraits(some), countTraits(others)
	gap := func(t Trait) float64 {
		return float64(t.Sessions)/float64(len(some)) - float64(t.Others)/float64(max(1, len(others)))
	}
	shared := []Trait{}
	for key, n := range have {
		if t := (Trait{key.Kind, key.Name, n, othersHave[key]}); 2*n > len(some) && 4*t.Others*len(some) <= n*len(others) {
			shared = append(shared, t)
		}
	}
	slices.SortFunc(shared, func(a, b Trait) int {
		return cmp.Or(cmp.Compare(gap(b), gap(a)), cmp.Compare(b.Kind, a.Kind), cmp.Compare(a.Name, b.Name))
	})
	return firstFew(shared)
}

// countTraits counts the sessions that have each trait. Of tools it takes those of no known kind, as a plugin's are.
func countTraits(parts []*part) map[Trait]int {
	counts := map[Trait]int{}
	for _, p := range parts {
		s := p.session.Recording
		traits := []Trait{
			{Kind: "model", Name: s.MainModel()}, {Kind: "version", Name: p.labels.version},
			{Kind: "project", Name: p.labels.project}, {Kind: "folder", Name: p.labels.folder},
		}
		for i := range s.Messages {
			if m := &s.Messages[i]; m.Kind == estimator.KindOther {
				traits = append(traits, Trait{Kind: "tool", Name: m.Tool})
			}
		}
		for _, t := range lists.Distinct(traits) {
			if t.Name != "" {
				counts[t]++
			}
		}
	}
	return counts
}
