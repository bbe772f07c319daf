package policies

import (
	"cmp"
	"encoding/json"
	"math"
	"reflect"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

// View is what a policy may know: no more than a production agent does. Messages are numbered
// from 0 by their place in the whole history. A View is valid only during the call that it is handed to.
type View struct {
	loop   *Loop
	prompt estimator.Prompt
}

func (l *Loop) view() View { return View{l, l.prompt} }

// Policy is the policy's settings. They must not be changed.
func (v View) Policy() *Policy { return v.loop.policy }

// Route is the route of this call, with the lifetime and the write price that cache_ttl has chosen.
func (v View) Route() Route {
	route := *v.loop.call.route
	if offer := v.loop.call.offer; offer.Lifetime > 0 {
		route.CacheLifetime = offer.Lifetime
		route.Prices.CacheWrite = offer.WritePrice
	}
	return route
}

// Window is the route's window, or a smaller one that a rejection revealed.
func (v View) Window() int { return v.loop.state.Limit.Planned() }

// Reserve is the route's output reserve, scaled to Window.
func (v View) Reserve() int {
	limit := &v.loop.state.Limit
	return limit.Reserve(v.loop.call.route.Reserve, cmp.Or(limit.Guessed, limit.Stated))
}

// Tokens is what an amount comes to now.
func (v View) Tokens(a Amount) int { return v.loop.amount(a) }

// SummaryTokens is the size that a summary is asked to have.
func (v View) SummaryTokens() int { return v.loop.call.route.summaryTokens(v.Window()) }

// SummaryRoom is what a summary request needs of the window, beside the messages that it reads.
func (v View) SummaryRoom() int { return v.summaryOutput() + instructionTokens }

// summaryOutput is the most that a summary request may write, unless that proves too little.
func (v View) summaryOutput() int {
	needed := min(v.loop.state.SummaryOutput, cmp.Or(v.Window(), Never)/4) // the rest is for the messages, or they take many requests
	return max(outputFactor*v.SummaryTokens(), needed)
}

// Background is how far before the threshold a summary is started, or 0.
func (v View) Background() int {
	const leastRoom = 5 // times the size: with less, what comes meanwhile fills much of the room that a fold makes
	summary := &v.Policy().Summary
	size := v.Tokens(summary.Background)
	if summary.AutoBackground && (v.loop.options.serial || v.Window()-v.loop.gauge.Estimate(nil) < leastRoom*size) {
		return 0
	}
	return size
}

// SummaryReady reports whether a summary that was started in the background can be had without waiting.
func (v View) SummaryReady() bool { return v.loop.state.Draft.ready() }

// Estimate is the believed size of the request as it stands.
func (v View) Estimate() int { return v.loop.gauge.Reading(v.prompt) }

// History is the believed size of the request without its fixed prefix.
func (v View) History() int { return v.loop.gauge.Weigh(v.prompt...) }

// Weigh is the believed size of what the prompt holds of messages from up to to.
func (v View) Weigh(from, to int) int { return v.loop.gauge.WeighSlice(v.prompt, from, to) }

// Length is Weigh by length / 4, whatever usage has shown.
func (v View) Length(from, to int) int { return v.loop.gauge.Length(v.prompt, from, to) }

// Len is the number of messages in the history.
func (v View) Len() int { return v.loop.history.Len() }

// Message returns the measure of message i, whether the prompt still holds it or not.
func (v View) Message(i int) Measure { return v.loop.gauge.Measure(i) }

// HeldMessage is a message that the prompt still holds.
type HeldMessage struct {
	// Index is its place in the history.
	Index int
	// Measure is that of the whole message.
	Measure
	// Weight is its believed size as the prompt has it, and Clipped says whether that is cut short.
	Weight  int
	Clipped bool
}

// Held lists the messages that the prompt holds, oldest first. Summaries are not among them.
func (v View) Held() []HeldMessage {
	held := make([]HeldMessage, 0, v.Len()-v.Folded())
	v.loop.gauge.Each(v.prompt, func(i int, m *Measure, weight int, cut bool) { held = append(held, HeldMessage{i, *m, weight, cut}) })
	return held
}

// Folded is where the last fold cut. The prompt holds every message from there on.
func (v View) Folded() int { return v.loop.state.Cut }

// Round is the messages, from up to to, that are kept or folded together with message i:
// a reply and its tool results, or else the message alone.
func (v View) Round(i int) (from, to int) {
	return v.loop.history.Backward(i), v.loop.history.Forward(i + 1)
}

// LastRound is the first message of the shortest tail: the last round, and all that no call has seen yet.
func (v View) LastRound() int { return v.loop.history.LastRound() }

// TailStart is the first message of the longest tail that is within some tokens.
func (v View) TailStart(tokens int) int {
	return v.weigher(&Plan{}).CutFor(v.prompt, rewrite.Tail{Tokens: max(1, tokens)})
}

// StartsRun reports whether a user message awaits its answer.
func (v View) StartsRun() bool { return v.loop.history.StartsRun() }

// Idle reports whether this is no call, but the compaction that idle makes while the cache is still warm.
func (v View) Idle() bool { return v.loop.call.idle }

// Attempt counts the rejections of this call so far.
func (v View) Attempt() int { return v.loop.call.Attempt }

// PastCall is a call that the provider accepted.
type PastCall struct {
	// Messages is the length of the history that it was made on.
	Messages int `json:"messages"`
	// Pause is the time since the call before it, or 0 if that is unknown.
	Pause time.Duration `json:"pause"`
}

// Calls lists the accepted calls, oldest first. The list must not be changed.
func (v View) Calls() []PastCall { return v.loop.state.Past }

// Now is the time of this call, or zero if the host does not say.
func (v View) Now() time.Time { return v.loop.call.now }

// Pause is the time since the last accepted call, or 0 if that is unknown.
func (v View) Pause() time.Duration { return v.loop.state.Cache.Pause(v.Now()) }

// LastUsage is what the provider reported of the last accepted call.
func (v View) LastUsage() Usage { return v.loop.state.Usage }

// CacheCold reports whether nothing of the prompt can be in the cache: it has expired, or is another model's.
func (v View) CacheCold() bool {
	return v.loop.state.Cache.Cold(v.loop.call.route.cacheTerms(), v.Now())
}

// Cached is how much of the request as it stands the cache should hold, the fixed prefix included.
func (v View) Cached() int { return v.cached(v.prompt) }

// cached is the believed size of the start that a prompt shares with the last one sent, while that is in the cache.
func (v View) cached(p estimator.Prompt) int {
	if v.CacheCold() {
		return 0
	}
	sent := v.loop.state.Cache.Sent
	if p.Extends(sent) {
		return v.loop.gauge.Estimate(sent)
	}
	var shared estimator.Prompt
	sent.CommonStart(p, math.MaxInt, v.loop.gauge.Measures(), func(span estimator.Span) { shared = shared.Append(span) })
	return v.loop.gauge.Estimate(shared)
}

// Outcome is what a plan would make of the request.
type Outcome struct {
	// Estimate is its size, with a summary as large as is expected, and Cached is how much of that the cache should hold.
	Estimate, Cached int
	// Folded is the believed size of what would be folded, or 0, and TailStart is the first message after it.
	Folded, TailStart int
}

// Try weighs a plan without carrying it out. It leaves aside the least gain of a fold, and what fit=true would add.
func (v View) Try(plan Plan) Outcome {
	w, c := v.weigher(&plan), v.clip(&plan)
	if plan.foldsAt(w.Gauge.Reading(c.Base)) {
		c = w.Fold(c.Base, v.keep(&plan))
	}
	if c.Cut == 0 {
		return Outcome{Estimate: c.Size, Cached: v.cached(c.Base), TailStart: v.Folded()}
	}
	kept, folded, _ := w.Split(c)
	return Outcome{Estimate: c.Size, Cached: v.cached(kept), Folded: w.Gauge.Weigh(folded...), TailStart: c.Cut}
}

// State returns the T that belongs to the view's conversation. It starts as the zero T, and what
// encoding/json keeps of it is saved and restored with the conversation.
//
// It starts afresh when history changes other than by growing, so it never describes messages that are gone.
func State[T any](view View) *T {
	l := view.loop
	for _, value := range l.rulesState {
		if state, ok := value.(*T); ok {
			return state
		}
	}
	state := new(T)
	if saved := l.state.Rules[reflect.TypeOf(state).String()]; saved != nil && json.Unmarshal(saved, state) != nil {
		state = new(T) // saved when T had other fields
	}
	l.rulesState = append(l.rulesState, state)
	return state
}
