// Package routed sets a recorded session on a route, and scores what is sent while it is played.
//
// A [Recording] is what every replay of a session shares, whatever the route. A [Session] is a
// recording in one route's tokens and under its rules. A [Scorer] follows one playing of that,
// by a policy or by a real agent. The package runs no policy, and links no log reader.
package routed

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Recording is a session with what every replay of it shares, worked out once. It is safe for concurrent use.
type Recording struct {
	*session.Session
	// Peak is its largest prompt if nothing is ever compacted.
	Peak int
	// LoggedUSD is the cost that the log states, and CatalogUSD that of the same requests at the catalog's prices.
	LoggedUSD, CatalogUSD float64

	// models has an entry for each model and class of service, and main indexes the one that most calls went to.
	models []recordedModel
	main   int
	// billed has the model of every request, with no window. logged has the prices that the log implies for some of them.
	billed   map[billing]*simulator.Route
	logged   map[billing]*catalog.Prices
	calls    []recordedCall
	measures []estimator.Measure
	// overrides is what happened to the cache at a call, where no rule explains it.
	overrides  []simulator.CacheOverride
	knowsTurns bool
	// reportsWrites is set when the log has a field for cache writes.
	reportsWrites bool
	// seed varies the summarizer's faults between sessions.
	seed uint64
}

// recordedModel is one of the models that a session's calls went to, in one class of service.
type recordedModel struct {
	Model, Service string
	// unlimited is the model with no window, on which the session is sent again as it was recorded.
	unlimited *simulator.Route
	listed    bool
	reasoning catalog.Reasoning
	// leastCached is the shortest prompt that the model caches.
	leastCached int
	calls       int
	*modelUse
}

// modelUse is what the calls to one model show of it.
type modelUse struct {
	allCalls int
	// These are as in simulator.Recording.
	peak, compactedAt, truncatedAt int
	// cacheable counts the calls that were large enough to be cached, and cached is set if any read or wrote the cache.
	cacheable int
	cached    bool
}

// declinedCache reports whether the agent never asked for caching, on a model that caches only on request.
// It takes two calls without any caching to show that: the first reads nothing, and its log may not report writes.
func (m *recordedModel) declinedCache() bool {
	return m.cacheable > 1 && !m.cached && m.unlimited.ChargesWrites()
}

type recordedCall struct {
	model int32
	// A prompt that has every message from oldest on holds every identifier that the reply uses.
	oldest int32
	// override indexes Recording.overrides, whose first entry is the zero one.
	override int32
	// longLife is set while the session writes to the cache with the long lifetime.
	longLife bool
	// userTurn is set when the call answers a user's message.
	userTurn bool
	// compacted is set on the first call after a recorded compaction.
	compacted bool
	// hasPasses is set when the provider made further requests within the call.
	hasPasses bool
}

// NewRecording checks a session that has at least one call, and holds the cache rules against its recorded usage.
// compare, if not nil, is given each call that has a recorded cache read.
func NewRecording(s *session.Session, compare func(CachePrediction)) (*Recording, error) {
	if err := s.Validate(); err != nil {
		return nil, fmt.Errorf("session %s: %w", s.ID, err)
	}
	if len(s.Calls) == 0 {
		return nil, fmt.Errorf("session %s has no call to replay", s.ID)
	}
	id := fnv.New64a()
	_, _ = id.Write([]byte(s.ID)) // a hash never fails
	r := &Recording{Session: s, measures: measuresOf(s.Messages), calls: make([]recordedCall, len(s.Calls)), seed: id.Sum64()}
	r.knowsTurns = s.KnowsTurns()
	r.findModels()
	if err := r.resolveModels(); err != nil {
		return nil, err
	}
	r.describeCalls()
	r.describeCompactions()
	if err := r.findLoggedPrices(); err != nil {
		return nil, err
	}
	r.compareWithRules(compare)
	return r, nil
}

func measuresOf(messages []session.Message) []estimator.Measure {
	measures := make([]estimator.Measure, len(messages))
	for i := range messages {
		measures[i] = messages[i].Measure
	}
	return measures
}

// findModels lists the models of the calls, once for each class of service.
func (r *Recording) findModels() {
	for i := range r.Calls {
		call := &r.Calls[i]
		n := slices.IndexFunc(r.models, func(m recordedModel) bool { return m.Model == call.Model && m.Service == call.Usage.Service })
		if n < 0 {
			n = len(r.models)
			facts, listed := catalog.Lookup(call.Model)
			r.models = append(r.models, recordedModel{
				Model: call.Model, Service: call.Usage.Service, listed: listed, reasoning: facts.Reasoning, leastCached: facts.Cache.Minimum,
				modelUse: r.useOf(call.Model),
			})
		}
		r.calls[i].model = int32(n)
		model := &r.models[n]
		model.calls++
		model.allCalls++
		model.peak = max(model.peak, call.Usage.Prompt)
		model.cached = model.cached || call.Usage.CacheRead+call.Usage.CacheWrite > 0
		if r.Has.Cache && call.Usage.Prompt > model.leastCached {
			model.cacheable++
		}
	}
	for i, m := range r.models {
		if main := &r.models[r.main]; cmp.Or(cmp.Compare(m.allCalls, main.allCalls), cmp.Compare(m.calls, main.calls)) > 0 {
			r.main = i
		}
	}
}

// useOf is the use of a model, which its classes of service share.
func (r *Recording) useOf(name string) *modelUse {
	for i := range r.models {
		if r.models[i].Model == name {
			return r.models[i].modelUse
		}
	}
	return &modelUse{}
}

// resolveModels settles the facts and prices of every model that served a request.
func (r *Recording) resolveModels() (err error) {
	r.billed = map[billing]*simulator.Route{}
	// The recorded sizes already show what became of reasoning.
	spec := simulator.Spec{Window: units.MaxCount, Limit: "input", Reasoning: "kept"}
	resolve := func(key billing) *simulator.Route {
		if r.billed[key] == nil && err == nil {
			r.billed[key], err = spec.Resolve(simulator.Recording{Model: key.model, Service: key.service, Prices: r.Prices, Logged: r.logged[key]})
		}
		return r.billed[key]
	}
	for i, m := range r.models {
		r.models[i].unlimited = resolve(billing{m.Model, m.Service})
	}
	r.eachOtherRequest(func(key billing, _ *session.Usage) { resolve(key) })
	return err
}

// eachOtherRequest visits the side calls and the summary requests.
func (r *Recording) eachOtherRequest(visit func(billing, *session.Usage)) {
	for i := range r.Side {
		side := &r.Side[i]
		visit(r.billingOf(side.Call, side.Model, &side.Usage), &side.Usage)
	}
	for i := range r.Compactions {
		c := &r.Compactions[i]
		visit(r.billingOf(c.Call, c.Model, &c.Summarizer), &c.Summarizer)
	}
}

// billing is a model and a class of service.
type billing struct{ model, service string }

// billingOf is the billing of a side call or a summary that came before a call. If the log names no model, it is that of the previous call.
func (r *Recording) billingOf(call int, model string, usage *session.Usage) billing {
	before := &r.Calls[max(0, call-1)]
	if model == "" && usage.Prompt == 0 {
		return billing{before.Model, before.Usage.Service}
	}
	return billing{cmp.Or(model, before.Model), usage.Service}
}

func (r *Recording) describeCalls() {
	longLife := false
	if first := slices.IndexFunc(r.Calls, func(c session.Call) bool { return c.Usage.CacheWrite > 0 }); first >= 0 {
		r.reportsWrites = true
		longLife = writesLong(&r.Calls[first].Usage)
	}
	next := 0
	for i := range r.Calls {
		call, about := &r.Calls[i], &r.calls[i]
		if call.Usage.CacheWrite > 0 {
			longLife = writesLong(&call.Usage)
		}
		about.longLife = longLife
		for ; next < call.Messages; next++ {
			about.userTurn = about.userTurn || r.Messages[next].Role == estimator.User
		}
		about.oldest = oldestNeeded(call.Needs)
	}
	for _, side := range r.Side {
		if side.Call > 0 && (side.Kind == session.Advisor || side.Kind == session.Iteration) {
			r.calls[side.Call-1].hasPasses = true
		}
	}
}

func oldestNeeded(needs [][]int32) int32 {
	oldest := int32(math.MaxInt32)
	for _, holders := range needs {
		oldest = min(oldest, holders[len(holders)-1])
	}
	return oldest
}

// output is the size of the reply to call i. Some logs understate it, so it is the larger of the logged count and the
// size of its message. If the provider made further requests within the call, the message also holds their results, and is not used.
func (r *Recording) output(i, logged, message int) int {
	if r.calls[i].hasPasses {
		return logged
	}
	return max(logged, message)
}

// Output is the size of the reply to call i, as it is billed.
func (r *Recording) Output(i int) int {
	call := &r.Calls[i]
	if !call.Replied {
		return call.Usage.Output
	}
	return r.output(i, call.Usage.Output, r.Messages[call.Messages].Size)
}

// writesLong reports whether most of what a request wrote to the cache has the long lifetime.
func writesLong(usage *session.Usage) bool { return usage.CacheWriteLong*2 > usage.CacheWrite }

// describeCompactions marks the calls that follow one, and notes what they show of the window.
func (r *Recording) describeCompactions() {
	var sent []int
	for i := range r.Compactions {
		c := &r.Compactions[i]
		if c.Call < len(r.calls) {
			r.calls[c.Call].compacted = true
		}
		switch {
		case c.Kind == session.Truncation && c.Call < len(r.calls):
			if sent == nil {
				sent = r.Prompts()
			}
			model := r.model(c.Call)
			model.truncatedAt = min(sent[c.Call], cmp.Or(model.truncatedAt, math.MaxInt))
		case c.Automatic && c.Summarizes() && c.Call > 0:
			model := r.model(c.Call - 1)
			model.compactedAt = max(model.compactedAt, c.TriggerTokens, r.Calls[c.Call-1].Usage.Prompt)
		}
	}
}

// model is the one that call i was recorded on.
func (r *Recording) model(i int) *recordedModel { return &r.models[r.calls[i].model] }

// Model is the one that call i was recorded on, with no window and a route's defaults. It must not be written to.
func (r *Recording) Model(i int) *simulator.Route { return r.model(i).unlimited }

// AnswersUser reports whether a user's message is new at call i.
func (r *Recording) AnswersUser(i int) bool { return r.calls[i].userTurn }

// MainModel names the model that most calls went to.
func (r *Recording) MainModel() string { return r.models[r.main].unlimited.Name }

// FollowsCompaction reports whether call i is the first after a recorded compaction.
func (r *Recording) FollowsCompaction(i int) bool { return r.calls[i].compacted }

// Digest changes when the session's sizes, times or calls do. Stored baselines hold it, so it must stay as it is.
func (r *Recording) Digest() string {
	const fnvPrime = 1099511628211
	digest := uint64(0)
	put := func(values ...int) { // one step of FNV-1a for each number, where hash/fnv would take one for each byte
		for _, v := range values {
			digest = (digest ^ uint64(v)) * fnvPrime
		}
	}
	put(r.Window, r.Prefix.Size, r.Prefix.Bytes)
	for i := range r.Messages {
		m := &r.Messages[i]
		put(int(m.Role), m.Bytes, m.Size, m.Reasoning)
	}
	for i := range r.Calls {
		c := &r.Calls[i]
		put(c.Messages, int(c.At.Milliseconds()), c.Usage.Prompt, c.Usage.CacheRead, c.Usage.Output, int(r.calls[i].oldest))
	}
	for i, m := range r.models {
		if slices.ContainsFunc(r.models[:i], func(earlier recordedModel) bool { return earlier.Model == m.Model }) {
			continue
		}
		for _, letter := range m.unlimited.Name {
			put(int(letter))
		}
	}
	return fmt.Sprintf("%016x", digest)
}
