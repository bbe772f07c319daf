// Package profile says where the bill of recorded sessions went, and which changes would save most.
//
// It takes the requests as they really were, at the catalog's prices, and charges each to what it carried.
// So a message costs what every call paid to send it, from the one that first held it to the compaction that removed it.
package profile

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Profile is all that a report needs. It holds no conversation text.
type Profile struct {
	replay.Provenance
	// Verdict says of each change that was tried whether it is worth making. It names the change by its Setting.
	Verdict []replay.Verdict `json:"verdict"`
	// CostUSD is the cost of every recorded request that has a price. UnpricedCalls of the Calls have none.
	CostUSD       float64 `json:"cost_usd"`
	Calls         int     `json:"calls"`
	UnpricedCalls int     `json:"unpriced_calls"`
	// WithoutRoles counts the sessions whose logs cannot tell a tool result from a user's message, which it is then
	// taken for. WithoutCache counts those that do not say what was cached, whose misses are modelled.
	WithoutRoles int `json:"sessions_without_roles"`
	WithoutCache int `json:"sessions_without_cache"`
	// ByContent adds up to CostUSD. It and every other list has the costliest first.
	ByContent []Content `json:"by_content"`
	// ByTool splits the tool results by the names of their tools. Traces have no names, so it may be empty.
	ByTool      []Content   `json:"by_tool"`
	CacheMisses []CacheMiss `json:"cache_misses"`
	Compactions Compactions `json:"compactions"`
	Heaviest    []Result    `json:"heaviest_results"`
	// Changes are those that are worth making and save most, and Tried counts all that were replayed.
	Changes []Change `json:"changes"`
	Tried   int      `json:"changes_tried"`
	// Untried counts the sessions that are taken to save nothing, because our model of their agent costs far more than they did.
	Untried int `json:"untried_sessions"`
	// Timelines follow the costliest sessions.
	Timelines []Timeline `json:"timelines"`
}

// Content is what one kind of content cost to write and to carry.
type Content struct {
	// Name is prefix, user, assistant, reasoning, system, summary or tool:KIND. In ByTool it is the name of a tool.
	Name    string  `json:"name"`
	CostUSD float64 `json:"cost_usd"`
	// BilledTokens counts its tokens once for each request that carried them.
	BilledTokens int `json:"billed_tokens"`
}

// CacheMiss is what the misses of one cause cost beyond hits. That is part of what ByContent counts.
type CacheMiss struct {
	// Cause is "compaction", or one that the simulator gives, such as "expired".
	Cause   string  `json:"cause"`
	Calls   int     `json:"calls"`
	CostUSD float64 `json:"cost_usd"`
}

// Compactions is what the recorded ones cost.
type Compactions struct {
	Summaries int `json:"summaries"`
	Prunings  int `json:"prunings"`
	// CostUSD is the summary requests, filling the cache again, and reading again.
	CostUSD    float64 `json:"cost_usd"`
	SummaryUSD float64 `json:"summary_usd"`
	RefillUSD  float64 `json:"refill_usd"`
	// RereadUSD is the modelled part of later calls that went to reading again what was removed.
	RereadUSD   float64 `json:"reread_usd"`
	WaitSeconds float64 `json:"wait_seconds"`
}

// Result is one tool result.
type Result struct {
	Session string `json:"session"`
	// Call is the first that carried it, counted from 1, and Calls is how many requests did.
	Call    int     `json:"call"`
	Content string  `json:"content"`
	Tool    string  `json:"tool,omitempty"`
	Tokens  int     `json:"tokens"`
	Calls   int     `json:"calls"`
	CostUSD float64 `json:"cost_usd"`
}

// Options are all optional.
type Options struct {
	// Routes state prices in place of the catalog's. A session takes the first that has prices and names
	// its main model, or else the first that has prices and names no model.
	Routes []simulator.Spec
	// Window is the context window at which changes are tried, in place of the one that each log shows.
	Window int
	// Progress is told of each step of the work. It may be called from several goroutines.
	Progress func(done, total int64)
}

// heaviestListed is how many results a profile names.
const heaviestListed = 10

// Run profiles sessions.
func Run(ctx context.Context, sessions []*session.Session, options Options) (*Profile, error) {
	if slices.Contains(sessions, nil) {
		return nil, errors.New("a session is nil")
	}
	prepared, err := bench.Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	s := &study{parts: make([]part, len(prepared.Inputs))}
	if s.usual, s.shortened, err = options.benches(ctx, prepared); err != nil {
		return nil, err
	}
	var done atomic.Int64
	s.progress = func() {
		if options.Progress != nil { // each session is billed, played as it is, and played under each trial
			options.Progress(done.Add(1), int64(len(s.parts)*(2+len(trials))))
		}
	}
	err = pool.Run(ctx, len(s.parts), func(i int) error {
		s.parts[i].measure(s.usual.Sessions[i])
		s.progress()
		return nil
	})
	if err != nil {
		return nil, err
	}
	p := &Profile{Provenance: prepared.Provenance(), Timelines: timelines(s.parts)}
	s.usual.Warn(&p.Provenance)
	p.sum(s.parts)
	if err := p.tryChanges(ctx, s); err != nil {
		return nil, err
	}
	return p, nil
}

// A part is the profile of one session.
type part struct {
	session                   *routed.Session
	usage                     usage
	unpricedCalls             int
	byContent, byTool, misses map[string]usage
	compactions               Compactions
	heaviest                  []Result
}

func (p *part) measure(onRoute *routed.Session) {
	s := onRoute.Recording
	*p = part{session: onRoute, byContent: map[string]usage{}, byTool: map[string]usage{}, misses: map[string]usage{}}
	p.countCompactions()
	bill := billSession(onRoute, func(r *routed.RecordedRequest, _ map[string]int) { p.countRequest(r) })
	for _, a := range bill.accounts() {
		p.usage.add(a.usage)
		addTo(p.byContent, a.content, a.usage)
	}
	call := 0
	for i := range s.Messages {
		for call < len(s.Calls) && s.Calls[call].Messages <= i {
			call++
		}
		m, a := &s.Messages[i], &bill.messages[i]
		if m.Role != estimator.Tool || a.requests == 0 {
			continue
		}
		if m.Tool != "" {
			addTo(p.byTool, m.Tool, a.usage)
		}
		p.heaviest = append(p.heaviest,
			Result{Session: s.ID, Call: call + 1, Content: a.content, Tool: m.Tool, Tokens: m.Size, Calls: int(a.requests), CostUSD: a.usd})
	}
	p.heaviest = heaviest(p.heaviest)
}

func (p *part) countCompactions() {
	for _, c := range p.session.Recording.Compactions {
		switch {
		case c.Summarizes():
			p.compactions.Summaries++
		case c.Kind == session.Pruning:
			p.compactions.Prunings++
		}
	}
}

// countRequest counts a request's cache miss, and its part of what the compactions cost.
func (p *part) countRequest(r *routed.RecordedRequest) {
	var score metrics.Metrics
	score.Score(&r.Exchange)
	p.compactions.WaitSeconds += score.WaitSeconds
	p.compactions.SummaryUSD += score.SummarizerUSD
	p.compactions.RereadUSD += r.RereadUSD
	if r.Purpose == metrics.Call && r.Route.Prices.Basis == catalog.PriceUnknown {
		p.unpricedCalls++
	}
	switch miss := r.Response.Miss; miss {
	case "", cachemiss.First:
	case cachemiss.Rewrite:
		p.compactions.RefillUSD += r.MissUSD
		addTo(p.misses, "compaction", usage{usd: r.MissUSD, requests: 1})
	default:
		addTo(p.misses, string(miss), usage{usd: r.MissUSD, requests: 1})
	}
}

func addTo(sums map[string]usage, key string, more usage) {
	sum := sums[key]
	sum.add(more)
	sums[key] = sum
}

func heaviest(results []Result) []Result {
	slices.SortStableFunc(results, func(a, b Result) int {
		return cmp.Or(cmp.Compare(b.CostUSD, a.CostUSD), cmp.Compare(b.Tokens*b.Calls, a.Tokens*a.Calls))
	})
	return append([]Result{}, results[:min(len(results), heaviestListed)]...)
}

// sum adds the sessions up. Each amount is rounded as it is saved, and each total is a sum of rounded amounts.
func (p *Profile) sum(parts []part) {
	byContent, byTool, misses := map[string]usage{}, map[string]usage{}, map[string]usage{}
	addAll := func(sums, more map[string]usage) {
		for key, u := range more {
			addTo(sums, key, u)
		}
	}
	c := &p.Compactions
	for i := range parts {
		one := &parts[i]
		p.count(one)
		addAll(byContent, one.byContent)
		addAll(byTool, one.byTool)
		addAll(misses, one.misses)
		p.Heaviest = append(p.Heaviest, one.heaviest...)
		c.Summaries += one.compactions.Summaries
		c.Prunings += one.compactions.Prunings
		c.SummaryUSD += one.compactions.SummaryUSD
		c.RefillUSD += one.compactions.RefillUSD
		c.RereadUSD += one.compactions.RereadUSD
		c.WaitSeconds += one.compactions.WaitSeconds
	}
	p.ByContent, p.ByTool = contents(byContent), contents(byTool)
	for _, content := range p.ByContent {
		p.CostUSD += content.CostUSD
	}
	p.CacheMisses = []CacheMiss{}
	for _, cause := range costliestFirst(misses) {
		p.CacheMisses = append(p.CacheMisses, CacheMiss{cause, int(misses[cause].requests), metrics.Millionths(misses[cause].usd)})
	}
	p.Heaviest = heaviest(p.Heaviest)
	for i := range p.Heaviest {
		round(&p.Heaviest[i].CostUSD)
	}
	c.CostUSD = c.SummaryUSD + c.RefillUSD + c.RereadUSD
	round(&p.CostUSD, &c.CostUSD, &c.SummaryUSD, &c.RefillUSD, &c.RereadUSD, &c.WaitSeconds)
}

func (p *Profile) count(one *part) {
	s := one.session.Recording
	p.Calls += len(s.Calls)
	p.UnpricedCalls += one.unpricedCalls
	if !s.KnowsTurns() {
		p.WithoutRoles++
	}
	if !s.Has.Cache {
		p.WithoutCache++
	}
}

func round(amounts ...*float64) {
	for _, amount := range amounts {
		*amount = metrics.Millionths(*amount)
	}
}

func costliestFirst(sums map[string]usage) []string {
	return slices.SortedFunc(maps.Keys(sums), func(a, b string) int {
		return cmp.Or(compareUsage(sums[b], sums[a]), cmp.Compare(a, b))
	})
}

// compareUsage goes by tokens where there is no price.
func compareUsage(a, b usage) int {
	return cmp.Or(cmp.Compare(a.usd, b.usd), cmp.Compare(a.tokens, b.tokens), cmp.Compare(a.requests, b.requests))
}

func contents(sums map[string]usage) []Content {
	list := []Content{}
	for _, name := range costliestFirst(sums) {
		if sum := sums[name]; sum.tokens > 0 || sum.usd > 0 {
			list = append(list, Content{name, metrics.Millionths(sum.usd), int(math.Round(sum.tokens))})
		}
	}
	return list
}

// Read reads a profile that any release saved as JSON.
func Read(r io.Reader) (*Profile, error) {
	var p Profile
	if err := store.ReadSaved(r, &p, "profile", &p.Schema, replay.Schema, func() bool { return p.ByContent != nil }); err != nil {
		return nil, err
	}
	p.migrate()
	return &p, nil
}
