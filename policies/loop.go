package policies

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies/internal/limit"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
	"github.com/ctxbench/ctxbench/policies/internal/upkeep"
)

// Loop is the send loop for one conversation, on measures alone. It is not safe for concurrent use.
//
// It is exported so that a replay can host it, and is not a stable interface. Programs use a [Conversation].
type Loop struct {
	policy  *Policy
	options Options
	gauge   *estimator.Gauge
	history rewrite.History
	// prompt is pinned in the gauge, so only its last span may be changed in place.
	prompt estimator.Prompt
	state  loopState
	// rulesState has the values that State has given to the policy's code.
	rulesState []any
	// admitted is the first message that admit has not checked against the cap. It is not saved, since checking again does no harm.
	admitted int
	// settled is the route of the last call. It has been validated, and the learned limits are about it.
	settled *Route
	// known is the threshold that the last check found, if it holds for later ones too.
	known knownThreshold
	// lean is set in a replay of a simple policy. The loop then keeps no past calls or folds, and learns no margin, since nothing
	// would read them. A Conversation keeps all, because its history may be edited and its policy replaced.
	lean bool
	call call
}

// loopState is what a Loop carries from call to call, beside the log and the prompt.
type loopState struct {
	// Cut is the first message that no fold has taken. Tool results before Clipped have been clipped for their age.
	Cut     int `json:"cut"`
	Clipped int `json:"clipped"`
	// Folds lists the latest folds, oldest first. After an edit, the prompt goes back to the last fold that the edit does not affect.
	Folds pastFolds `json:"folds,omitempty"`
	// Compacted is the estimate just after the last fold, and SummarySize the weight of its summary.
	Compacted   int `json:"compacted"`
	SummarySize int `json:"summary_size"`
	// ForeignSummary is set while the prompt has a summary that was written for a larger window, so that a new one would be shorter.
	ForeignSummary bool `json:"foreign_summary,omitempty"`
	// SummaryOutput is the output limit that the last summary needed, if the usual limit cut it off.
	SummaryOutput int `json:"summary_output,omitempty"`
	// RetryAt is set after a summary fails. No other is asked for until the estimate reaches it, or the request does not fit.
	RetryAt int `json:"retry_at"`
	// BusyUntil is the end of a pause that the summarizer asked for.
	BusyUntil time.Time `json:"busy_until,omitzero"`
	// WarmRefused is set once the provider has answered a warm summary request with a 400 that is not about size. Later ones are cold.
	WarmRefused bool `json:"warm_refused,omitempty"`
	// Draft is a summary that was asked for, and is not in the prompt yet.
	Draft *draft `json:"draft,omitempty"`

	// Usage is that of the last accepted call, and Past lists all such calls.
	Usage Usage      `json:"usage,omitzero"`
	Past  []PastCall `json:"past,omitempty"`

	// Cache is saved by savedConversation, which puts its fields at the top level.
	Cache      upkeep.Cache     `json:"-"`
	Limit      limit.Window     `json:"limit"`
	UsageCheck limit.UsageCheck `json:"doubts,omitzero"`
	Thinking   thinking         `json:"thinking,omitzero"`

	// Stop ended the last call. A Conversation repeats it while the policy and the route are those that StoppedOn describes.
	Stop      *StopError `json:"stop,omitempty"`
	StoppedOn string     `json:"stopped_on,omitempty"`
	// Rules is the saved form of what State hands out, by type.
	Rules map[string]json.RawMessage `json:"rules,omitempty"`
}

// call is the state of the Send or Upkeep in progress.
type call struct {
	// Request is the next attempt, or the one that was last sent. Its Attempt and Reason are kept up to date in between.
	Request
	host  Host
	route *Route
	now   time.Time
	// waited is the time that the host has since been asked to wait.
	waited time.Duration
	// idle is set during upkeep.
	idle bool
	// cache is the plan for the cache, and offer the lifetime that it chose, or zero for the host's own.
	cache CachePlan
	offer CacheOffer
	// retryKeep is the number of messages that the next recovery keeps.
	retryKeep int
	// lastMode is the summary mode of the latest plan. A stop uses it to work out the smallest possible prompt.
	lastMode SummaryMode
	// summaryErr is why the last summary of this call could not be had, or nil.
	summaryErr error
	// confirming is set once a rejected request has been sent again unchanged, to see whether it is rejected again.
	confirming bool
}

var (
	errNoTruth = errors.New("estimator=exact needs true sizes, which only a replay has")
	errNoCount = errors.New("estimator=tiktoken needs the token count of every message, and one has none")
)

// NewLoop starts a conversation whose system prompt and tools measure prefix.
func NewLoop(p *Policy, prefix Measure, options Options) (*Loop, error) {
	if err := p.Validate(); err != nil {
		return nil, fmt.Errorf("policy %s: %w", p.Name, err)
	}
	l := &Loop{policy: p, options: options, gauge: options.Gauge}
	if l.gauge == nil {
		if p.Estimator.Method == estimator.Exact {
			return nil, errNoTruth
		}
		l.gauge = estimator.NewGauge(p.Estimator, prefix, nil)
	}
	if l.lean = options.Gauge != nil && p.isSimple(); l.lean {
		l.gauge.SkipMargin()
	}
	l.history = rewrite.NewHistory(l.gauge)
	return l, nil
}

// Append adds the next messages of the log, replies included.
func (l *Loop) Append(messages ...Measure) {
	if len(messages) == 0 {
		return
	}
	l.state.Stop = nil
	n := l.history.Len()
	if last := len(l.prompt) - 1; last >= 0 && l.prompt[last].Form == estimator.Whole && l.prompt[last].To == n {
		l.prompt[last].To += len(messages)
	} else {
		l.prompt = append(l.prompt, estimator.Span{From: n, To: n + len(messages)})
	}
	l.gauge.Append(messages...)
	for i := range messages {
		l.history.Add(&messages[i])
		if l.options.Recorder != nil {
			l.options.Recorder.Message(messages[i])
		}
	}
}

// Resume tells a loop that joins a conversation midway what the provider last
// reported for the prefix and the messages appended so far, reply included.
func (l *Loop) Resume(tokens int) { l.gauge.Observe(l.prompt, Usage{Prompt: tokens}) }

// ExpectShrink tells a loop that its host has removed something which no measure shows,
// so that a smaller prompt in the next usage is believed, and is not taken for silent truncation.
func (l *Loop) ExpectShrink() { l.state.UsageCheck.MayShrink = true }

// Prompt is what would be sent now, if nothing more were compacted.
func (l *Loop) Prompt() estimator.Prompt { return slices.Clone(l.prompt) }

// Send makes one call: it compacts if the policy says so, sends, and recovers from overflows.
// now may be zero if the policy does not look at the cache's age. A route must not change once it has been used: pass another.
//
// It returns nil once the provider accepts the request, a *StopError, an *OverflowError,
// a *SummaryError, the context's error, or any other error of the host as it is.
func (l *Loop) Send(ctx context.Context, host Host, route *Route, now time.Time) error {
	usage, err := l.send(ctx, host, route, now)
	if err == nil {
		l.report(usage)
	}
	return err
}

// send is the part of Send that ends when the provider accepts the request. The caller must then pass the usage to report.
// A streamed reply has its usage only at its end, which is why the two are apart.
func (l *Loop) send(ctx context.Context, host Host, route *Route, now time.Time) (usage *Usage, err error) {
	if err := l.begin(host, route, now); err != nil {
		return nil, err
	}
	p, request := l.policy, &l.call.Request
	request.Checked = l.checks(p)
	size, reading := l.gauge.Sizes(l.prompt)
	// Nearly every request is under a threshold that is known already, and so needs no plan, no guard and no second estimate.
	plain := l.known.holds(l) && size < l.known.threshold && !l.state.Thinking.Changed
	if request.Checked && plain {
		request.Threshold, request.Reason = l.known.threshold, reasonBelow
	} else if request.Checked {
		if request.Threshold, err = l.preflight(ctx, size, reading); err != nil {
			return nil, err
		}
	}
	for ; ; plain = false {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		request.Prompt, request.WithoutThinking = l.prompt, l.withoutThinking()
		if !plain {
			size, reading = l.gauge.Sizes(l.prompt)
			// A resend starts a new run, so a guard looks again.
			if p.Guard && (request.Checked || p.Check != Off && request.Attempt > 0) && l.exceedsWindow(size) {
				return nil, l.giveUp(nil)
			}
		}
		request.Estimate = reading
		if usage, err = host.Send(ctx, request); err != nil {
			if err := l.recover(ctx, err); err != nil {
				return nil, err
			}
		} else if !l.retriesCutReply(ctx, usage) {
			l.accept()
			if p.Summary.Background.set() {
				l.startDraft(ctx, request.Threshold)
			}
			return usage, nil
		}
	}
}

// begin starts a call, or returns the reason why none can be made.
func (l *Loop) begin(host Host, route *Route, now time.Time) error {
	p := l.policy
	if p.Estimator.Method == estimator.Tiktoken && !l.gauge.Counted(l.admitted) {
		return errNoCount
	}
	c := &l.call
	*c = call{} // and then its fields, which is quicker than to copy a literal
	c.host, c.route, c.now = host, route, now
	c.Threshold, c.Reason = Never, reasonUnchecked
	c.retryKeep, c.lastMode = p.Recovery.KeepMessages, p.Summary.Mode
	l.state.Cache.Cancel()
	l.state.Stop = nil
	if route != l.settled {
		if err := l.settle(route); err != nil {
			return err
		}
	}
	if route.Reasoning == ReasoningCurrentTurn {
		l.state.Thinking.dropBefore(l.history.Run(), l.gauge)
	}
	l.admit()
	l.gauge.Pin(l.prompt)
	if p.plansCache() {
		c.cache = l.view().planCache()
		c.offer = route.offer(c.cache.Lifetime)
		c.CacheLifetime = c.offer.Lifetime
	}
	return nil
}

// checks reports whether a policy looks at the size of this call's request before it is sent.
func (l *Loop) checks(p *Policy) bool { return p.Check.due(&l.history) && l.state.Limit.Planned() > 0 }

// settle validates a route that differs from the last call's, and forgets what was learned of that one.
func (l *Loop) settle(route *Route) error {
	if err := route.Validate(); err != nil {
		return err
	}
	l.state.follow(route)
	if err := checkReserve(l.reserve(), l.state.Limit.Known()); err != nil {
		return fmt.Errorf("policy %s: %w", l.policy.Name, err)
	}
	l.settled = route
	return nil
}

// accept records that the provider accepted the prompt.
func (l *Loop) accept() {
	st, c := &l.state, &l.call
	l.history.Answered = l.history.Len()
	if !l.lean {
		st.Past = append(st.Past, PastCall{l.history.Len(), st.Cache.Pause(c.now)})
		st.Cache.Sent = append(st.Cache.Sent[:0], l.prompt...)
	}
	if st.Cache.Calls > 0 && st.Cache.Model != c.route.Model { // another model may have another tokenizer
		l.ExpectShrink()
	}
	st.Thinking.Changed = false
	st.Cache.Accept(c.route.Model, c.now, upkeep.Plan(c.cache), c.offer.Lifetime)
	if c.cache.KeepWarm > 0 || c.cache.Idle > 0 {
		st.Cache.Schedule(c.route.cacheTerms(), l.gauge.Estimate(l.prompt))
	}
}

// report learns from the usage of the last accepted call.
func (l *Loop) report(usage *Usage) {
	l.state.Usage = *usage
	if l.observe(usage) && l.policy.Recovery.Learn {
		l.state.Limit.Accept(l.gauge, l.prompt, l.maxPrompt)
	}
	if l.options.Recorder != nil {
		l.options.Recorder.Call(l.state.Cache.Model, l.state.Cache.SentAt, *usage)
	}
}
