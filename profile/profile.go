// Package profile says where the bill of recorded sessions went, what would save most, and what a change did save.
//
// It takes the requests as they really were, and charges each to what it carried.
// So a message costs what every call paid to send it, from the one that first held it to the compaction that removed it.
package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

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
	"github.com/ctxbench/ctxbench/tune"
)

// Profile is all that a report needs. It holds no conversation text.
type Profile struct {
	replay.Provenance
	// Verdict has tune's for each agent of Advice, or else the one of the Comparison.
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
	ByTool []Content `json:"by_tool"`
	// ByFile and ByCommand have the costliest few, and LostContext has examples. They need Options.Names.
	ByFile      []Content `json:"by_file,omitempty"`
	ByCommand   []Content `json:"by_command,omitempty"`
	LostContext []Loss    `json:"lost_context_examples,omitempty"`
	// Groups split the bill by the key By, and add up to CostUSD. Dates are in their order.
	By     string  `json:"by,omitempty"`
	Groups []Group `json:"groups,omitempty"`
	// Periods and Comparison are the answer to Options.Compare.
	Periods    []Period         `json:"periods,omitempty"`
	Comparison *tune.Comparison `json:"comparison,omitempty"`
	// CacheMisses has an entry for each cause, and SessionMisses the costliest few of one session and one cause.
	CacheMisses   []CacheMiss `json:"cache_misses"`
	SessionMisses []CacheMiss `json:"cache_misses_by_session,omitempty"`
	Culprits      []Culprit   `json:"culprits,omitempty"`
	Compactions   Compactions `json:"compactions"`
	Heaviest      []Result    `json:"heaviest_results"`
	// Advice is what tune gives for each agent that it knows. Changes lists its answers, and Tried counts the settings that were replayed.
	Advice  []tune.AgentAdvice `json:"advice,omitempty"`
	Changes []Change           `json:"changes"`
	Tried   int                `json:"changes_tried"`
	// Untried counts the sessions on which no saving is claimed: those that a replay misses, and those of other agents.
	Untried int `json:"untried_sessions"`
	// Timelines follow the costliest sessions.
	Timelines []Timeline `json:"timelines"`
	Stacks    []Stack    `json:"stacks,omitempty"`
}

// Content is what one kind of content cost to write and to carry.
type Content struct {
	// Name is prefix, user, assistant, reasoning, system, summary or tool:KIND. In the other lists it is a tool, a file or a command.
	Name    string  `json:"name"`
	CostUSD float64 `json:"cost_usd"`
	// BilledTokens counts its tokens once for each request that carried them.
	BilledTokens int `json:"billed_tokens"`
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
	Call    int    `json:"call"`
	Content string `json:"content"`
	Tool    string `json:"tool,omitempty"`
	// Subject is its file or command, with Options.Names.
	Subject string  `json:"subject,omitempty"`
	Tokens  int     `json:"tokens"`
	Calls   int     `json:"calls"`
	CostUSD float64 `json:"cost_usd"`
}

// Options are all optional.
type Options struct {
	// Window is the context window at which changes are tried, in place of the one that each log shows.
	Window int
	// By is one of Keys, by which to split the bill. "project" needs sessions that were read with transcript.Options.Projects.
	By string
	// Compare, if set, holds the sessions that started then or later against the earlier ones, in place of giving advice.
	Compare time.Time
	// Names allows the names of folders, projects, files and commands in the profile. Read the sessions with transcript.Options.Names.
	Names bool
	// Progress is told of each step of the work. It may be called from several goroutines.
	Progress func(done, total int64)
}

// listed is how many results, sessions or names a list of the worst has.
const listed = 10

// Run profiles sessions.
func Run(ctx context.Context, sessions []*session.Session, options Options) (*Profile, error) {
	if slices.Contains(sessions, nil) {
		return nil, errors.New("a session is nil")
	}
	if options.By != "" && !slices.Contains(Keys(), options.By) {
		return nil, fmt.Errorf("cannot split the bill by %q: choose from %s", options.By, strings.Join(Keys(), ", "))
	}
	prepared, err := bench.Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	b, err := prepared.On(ctx, simulator.Spec{Window: options.Window})
	if err != nil {
		return nil, err
	}
	parts := make([]*part, len(b.Sessions))
	for i, s := range b.Sessions {
		parts[i] = &part{session: s, byPlace: map[place]usage{}, misses: map[string]usage{}}
	}
	labelSessions(parts, options.Names)
	heavy := &heaviest{results: []Result{}}
	if err := pool.Run(ctx, len(parts), func(i int) error { parts[i].measure(&options, heavy); return nil }); err != nil {
		return nil, err
	}
	blameAgents(parts)
	p := &Profile{Provenance: prepared.Provenance(), Verdict: []replay.Verdict{}, By: options.By, Changes: []Change{}, Heaviest: heavy.results}
	p.Timelines = timelines(parts)
	b.Warn(&p.Provenance)
	p.sum(parts)
	p.sumGroups(parts)
	if options.Names && len(p.ByFile)+len(p.ByCommand) == 0 {
		p.Warn("no_names", "the input names no file or command: no trace does, so profile the logs if you have them")
	}
	if options.Compare.IsZero() {
		err = p.advise(ctx, prepared, &options)
	} else {
		err = p.compare(ctx, parts, options.Compare)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// A part is the profile of one session.
type part struct {
	session                     *routed.Session
	labels                      labels
	usage                       usage
	promptTokens, unpricedCalls int
	byPlace                     map[place]usage
	misses                      map[string]usage
	groups                      map[string]*Group
	losses                      map[string]Loss
	evictions                   evictions
	compactions                 Compactions
}

func (p *part) measure(options *Options, heavy *heaviest) {
	s, agent := p.session.Recording, p.labels.agent
	if options.By != "" || options.Names {
		p.groups, p.losses = map[string]*Group{}, map[string]Loss{}
	}
	p.countCompactions()
	bill := billSession(p.session, func(r *routed.RecordedRequest, _ *prompt) {
		p.countRequest(r)
		if options.By != "" {
			p.countInGroup(options.By, r)
		}
		if options.Names && r.Purpose == metrics.Call {
			p.noteLosses(r)
		}
	})
	charge := func(at place, u usage) {
		p.usage.add(u)
		addTo(p.byPlace, at, u)
	}
	for _, a := range []*account{&bill.prefix, &bill.reasoning, &bill.summary, &bill.others, &bill.replies} {
		charge(place{agent: agent, content: a.content}, a.usage)
	}
	call := 0
	for i := range s.Messages {
		for call < len(s.Calls) && s.Calls[call].Messages <= i {
			call++
		}
		m, a := &s.Messages[i], &bill.messages[i]
		at := place{agent: agent, content: a.content, tool: m.Tool}
		if options.Names {
			at.subject = m.Subject
		}
		charge(at, a.usage)
		if m.Role == estimator.Tool && a.requests > 0 {
			heavy.add(Result{
				Session: s.ID, Call: call + 1, Content: a.content, Tool: m.Tool, Subject: at.subject, Tokens: m.Size, Calls: int(a.requests), CostUSD: a.usd,
			})
		}
	}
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
	if isUnpriced(r) {
		p.unpricedCalls++
	}
	if r.Purpose == metrics.Call {
		p.promptTokens += r.Response.Usage.Prompt
		p.evictions.note(p.session.Recording, r)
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

func isUnpriced(r *routed.RecordedRequest) bool {
	return r.Purpose == metrics.Call && r.Route.Prices.Basis == catalog.PriceUnknown
}

func addAll[K comparable](sums, more map[K]usage) {
	for key, u := range more {
		addTo(sums, key, u)
	}
}

func addTo[K comparable](sums map[K]usage, key K, more usage) {
	sum := sums[key]
	sum.add(more)
	sums[key] = sum
}

// heaviest keeps the costliest few results of all sessions. It is safe for concurrent use.
type heaviest struct {
	mu      sync.Mutex
	results []Result
}

// add takes a result if it is among them. Of equals, the one of the first session stays ahead, and then the earlier one.
func (h *heaviest) add(r Result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	place := sort.Search(len(h.results), func(i int) bool {
		other := &h.results[i]
		return cmp.Or(cmp.Compare(r.CostUSD, other.CostUSD), r.Tokens*r.Calls-other.Tokens*other.Calls, cmp.Compare(other.Session, r.Session)) > 0
	})
	h.results = firstFew(slices.Insert(h.results, place, r))
}

func firstFew[T any](all []T) []T { return all[:min(len(all), listed)] }

// sum adds the sessions up. Each amount is rounded as it is saved, and each total is a sum of rounded amounts.
func (p *Profile) sum(parts []*part) {
	byPlace, misses := map[place]usage{}, map[string]usage{}
	c := &p.Compactions
	for _, one := range parts {
		p.count(one)
		addAll(byPlace, one.byPlace)
		addAll(misses, one.misses)
		c.Summaries += one.compactions.Summaries
		c.Prunings += one.compactions.Prunings
		c.SummaryUSD += one.compactions.SummaryUSD
		c.RefillUSD += one.compactions.RefillUSD
		c.RereadUSD += one.compactions.RereadUSD
		c.WaitSeconds += one.compactions.WaitSeconds
	}
	byContent, byTool, byFile, byCommand := map[string]usage{}, map[string]usage{}, map[string]usage{}, map[string]usage{}
	for _, at := range sortedPlaces(byPlace) { // sums of floats depend on their order
		u := byPlace[at]
		addTo(byContent, at.content, u)
		if at.tool != "" {
			addTo(byTool, at.tool, u)
		}
		if isFile(at.content, at.subject) {
			addTo(byFile, at.subject, u)
		} else if at.subject != "" {
			addTo(byCommand, at.subject, u)
		}
		if u.usd > 0 || u.tokens > 0 {
			p.Stacks = append(p.Stacks, Stack{at.agent, at.content, at.tool, at.subject, metrics.Millionths(u.usd), int(math.Round(u.tokens))})
		}
	}
	p.ByContent, p.ByTool = contents(byContent), contents(byTool)
	p.ByFile, p.ByCommand, p.LostContext = firstFew(contents(byFile)), firstFew(contents(byCommand)), worstLosses(parts)
	p.SessionMisses, p.Culprits = missesBySession(parts), findCulprits(parts)
	for _, content := range p.ByContent {
		p.CostUSD += content.CostUSD
	}
	p.CacheMisses = []CacheMiss{}
	for _, cause := range costliestFirst(misses) {
		p.CacheMisses = append(p.CacheMisses, CacheMiss{Cause: cause, Calls: int(misses[cause].requests), CostUSD: metrics.Millionths(misses[cause].usd)})
	}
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
