package policies

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/units"
)

// Setting is one key of a spec, with its value in some policy.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Help  string `json:"help"`
	// Search is the values that the policy's Rules offer for tuning, as a range or a list.
	Search string `json:"search,omitempty"`
}

// Settings lists every key that a spec may set on p, with its value. The keys of its Rules come first.
func (p *Policy) Settings() []Setting {
	var settings []Setting
	for _, key := range p.keys() {
		settings = append(settings, Setting{key.name, key.get(), key.help, key.search})
	}
	return settings
}

// keys declares every key, with what it needs to have an effect under the policy's present settings.
// A planner may read any setting, so a policy that has one is taken to need those of summaries and clips.
func (p *Policy) keys() []Key {
	const (
		trigger    = "check=call and a trigger, such as ratio=0.8"
		compaction = "check=call and a trigger such as ratio=0.8, or retries and retry_compact=true"
		checking   = "check=call or check=run"
		clipping   = "clip=call, clip=run or clip=trigger"
		summary    = "summary=cold or summary=warm"
	)
	learns, clips := p.Recovery.Learn, p.Clip.When != Off
	shrinks := p.Fit && p.folds() || learns && p.recovers()
	hasSummary := p.Summary.Mode != NoSummary || p.hasPlanner()
	ofSummary := func(k Key) Key { return k.needs(hasSummary, summary).needs(p.folds(), compaction) }
	ofTail := func(k Key) Key {
		return k.needs(p.folds(), trigger).needs(p.plansFolds() || p.Recovery.KeepMessages == 0, "retry_keep=0, or "+trigger)
	}

	var keys []Key
	if p.Rules != nil {
		keys = append(keys, p.Rules.Keys()...)
	}
	var methods []string
	for _, m := range estimator.Methods() {
		methods = append(methods, m.String())
	}
	return append(keys,
		ChoiceKey("estimator", &p.Estimator.Method, "How a request is weighed: "+strings.Join(methods, ", "), methods...),
		NewKey("bias", &p.Estimator.Bias, "Factor on every estimate", parseBias, formatBias),
		ChoiceKey("check", &p.Check, "When the triggers and the guard look: off, run, call", "off", "run", "call"),
		ratioKey(&p.Trigger),
		amountKey("buffer", &p.Trigger.Buffer, "Compact this far below ratio x window, or below the window"),
		amountKey("at", &p.Trigger.At, "Compact at this size"),
		amountKey("cold", &p.Trigger.Cold, "Compact at this size when the cache is cold"),
		amountKey("budget", &p.Trigger.Budget, "Compact between runs once the prompt has grown by this much"),
		FlagKey("fit", &p.Fit, "Compact a request that does not fit, halving the tail and clipping as needed").needs(p.folds(), checking),
		FlagKey("margin", &p.Margin, "Leave room for the estimator's errors when making a request fit").
			needs(shrinks || p.summarizes(), "fit=true"),
		FlagKey("guard", &p.Guard, "Stop the session when a request cannot be made to fit").needs(p.Check != Off || learns, checking),
		NewKey("reserve", &p.Reserve, "The output reserve in the test of fit; route is its output_reserve", parseReserve, formatReserve).
			needs(p.Guard || p.Fit || learns, "guard=true or fit=true"),
		amountKey("min_gain", &p.Fold.MinGain, "Least that a planned compaction must free").needs(p.plansFolds() || shrinks, trigger),
		CountKey("head", &p.Fold.Head, "Opening messages that are never touched").needs(p.folds() || clips || p.Cap.Bytes > 0, compaction),
		ofTail(keepKey(p).needs(p.Fold.KeepMessages == 0, "keep_messages=0")),
		ofTail(CountKey("keep_messages", &p.Fold.KeepMessages, "The tail in messages, instead of keep")),
		amountKey("keep_users", &p.Fold.KeepUsers, "Tokens of the newest folded user messages that stay").needs(p.folds(), compaction),
		FlagKey("keep_request", &p.Fold.KeepRequest, "Keep the user's newest message word for word").needs(p.folds(), compaction),
		amountKey("keep_system", &p.Fold.KeepSystem, "Tokens of folded system messages that stay").needs(p.folds(), compaction),
		FlagKey("fold_last", &p.Fold.LastRound, "Summarize even the last round, if the request cannot fit with it").
			needs(hasSummary, summary).needs(shrinks, "fit=true"),
		ChoiceKey("summary", &p.Summary.Mode, "The summary request: cold, warm, prefix (warm, up to the cut); or off to drop",
			"cold", "warm", "off", "prefix").
			needs(p.Summary.Mode != WarmSummary || p.plansFolds(), trigger). // after a rejection, every summary is cold
			needs(p.folds(), compaction),
		ofSummary(backgroundKey(p).needs(p.Check != Off && (p.hasTrigger() || p.Fit), trigger)),
		ofSummary(amountKey("summary_input", &p.Summary.MaxInput, "Send one cold request of at most this size, not chunks")),
		ofSummary(CountKey("summary_clip", &p.Summary.ClipTo, "Bytes of each tool result in a cold request; 0 is all")),
		ofSummary(FlagKey("summary_write", &p.Summary.Write, "A cold request pays for a cache write on GPT-5.6 and later; modelled in replay")),
		ofSummary(FlagKey("summary_review", &p.Summary.Review, "Have each summary checked by a second request")),
		ofSummary(FlagKey("summary_stack", &p.Summary.Stack, "Keep earlier summaries beside the new one")),
		ofSummary(amountKey("restore", &p.Summary.Restore, "Tokens that the agent puts back beside a summary; modelled in replay")),
		ofSummary(FlagKey("drop_on_failure", &p.Summary.DropOnFailure, "Drop the folded messages if the summarizer fails")),
		CountKey("cap", &p.Cap.Bytes, "Bytes that a new tool result is cut to before it is first sent; 0 is no cap"),
		kindKey("cap_kind", &p.Cap.Kind, "The only kind of result to cap").needs(p.Cap.Bytes > 0, "cap, such as cap=16k"),
		ChoiceKey("clip", &p.Clip.When, "When old tool results are clipped: off, run, call, trigger", "off", "run", "call", "trigger").
			needs(p.Clip.When != atTrigger || p.Trigger != Trigger{}, "a trigger, such as ratio=0.8"),
		CountKey("clip_to", &p.Clip.To, "Bytes that a clipped result keeps; 0 masks it").needs(clips || p.hasPlanner(), clipping),
		amountKey("clip_keep", &p.Clip.Keep, "Tokens of the newest tool results that are not clipped").needs(clips, clipping),
		CountKey("clip_keep_results", &p.Clip.KeepResults, "Number of the newest tool results that are not clipped").needs(clips, clipping),
		CountKey("clip_step", &p.Clip.Step, "Wait until this many more results can be clipped").needs(clips, clipping),
		amountKey("clip_gain", &p.Clip.MinGain, "Least that clipping must free").needs(clips || p.hasPlanner(), clipping),
		CountKey("retries", &p.Recovery.Retries, "How often one call is sent again after an overflow"),
		FlagKey("retry_compact", &p.Recovery.Compact, "Compact before each retry").needs(p.Recovery.Retries > 0, "retries=1 or more"),
		CountKey("retry_keep", &p.Recovery.KeepMessages, "Messages kept at the first retry, then halved; 0 is the planned tail").
			needs(p.recovers(), "retries and retry_compact=true"),
		FlagKey("learn", &p.Recovery.Learn, "Take the true limit and size from a rejection"),
		lifetimeKey(p),
		NewKey("keep_warm", &p.Cache.KeepWarm, "Renew the cache before it expires, for this long after a call", parseDuration, formatDuration),
		amountKey("idle", &p.Cache.Idle, "Compact at this size just before the cache is left to expire"),
		labelKey(&p.Label),
	)
}

func parseBias(text string) (float64, error) {
	value, err := units.ParseNumber(text)
	if err != nil || value == 0 {
		return 0, fmt.Errorf("%q is not a factor from %v to %v", text, minBias, maxBias)
	}
	return value, nil
}

func formatBias(bias float64) string { return units.Number(cmp.Or(bias, 1)) }

func ratioKey(t *Trigger) Key {
	parse := func(text string) (Trigger, error) {
		next := *t
		next.Ratio, next.RouteRatio = 0, text == "route"
		if text == "route" || text == "off" {
			return next, nil
		}
		var err error
		next.Ratio, err = units.ParseNumber(text)
		if err != nil || next.Ratio == 0 || next.Ratio > 1 {
			return *t, fmt.Errorf("%q is outside (0, 1]: choose a number such as 0.8, route or off", text)
		}
		return next, nil
	}
	format := func(t Trigger) string {
		switch {
		case t.Ratio > 0:
			return units.Number(t.Ratio)
		case t.RouteRatio:
			return "route"
		}
		return "off"
	}
	return NewKey("ratio", t, "Compact at this fill of the window; route is its compact_ratio, else 0.8; or off", parse, format)
}

// parseReserve reads an amount that is the route's when nil, so that 0 means none.
func parseReserve(text string) (*Amount, error) {
	if text == "route" {
		return nil, nil
	}
	own, err := parseAmount(text)
	return &own, err
}

func formatReserve(own *Amount) string {
	if own == nil {
		return "route"
	}
	return own.String()
}

// keepKey sets Fold.Keep, and ends a preset's tail in messages, which would hide it.
func keepKey(p *Policy) Key {
	return NewKey("keep", &p.Fold.Keep, "Tail that a planned compaction keeps, in tokens", func(text string) (Amount, error) {
		p.Fold.KeepMessages = 0
		return parseAmount(text)
	}, Amount.String)
}

func backgroundKey(p *Policy) Key {
	s := &p.Summary
	parse := func(text string) (Amount, error) {
		if s.AutoBackground = text == "auto"; s.AutoBackground {
			text = "15000"
		}
		return parseAmount(text)
	}
	format := func(size Amount) string {
		if s.AutoBackground {
			return "auto"
		}
		return size.String()
	}
	return NewKey("background", &s.Background, "Start the summary this far before the trigger; auto is 15k, given room and a host that allows it", parse, format)
}

// kindKey takes a kind of tool, or all.
func kindKey(name string, kind *estimator.Kind, help string) Key {
	words := []string{"all"}
	for k := estimator.KindRead; k <= estimator.KindOther; k++ {
		words = append(words, k.String())
	}
	return ChoiceKey(name, kind, help+": "+strings.Join(words, ", "), words...)
}

func lifetimeKey(p *Policy) Key {
	c := &p.Cache
	parse := func(text string) (time.Duration, error) {
		c.AutoLifetime = text == "auto"
		if text == "auto" || text == "route" {
			return 0, nil
		}
		lifetime, err := parseDuration(text)
		if err != nil || lifetime == 0 {
			return 0, fmt.Errorf("unknown value %q: choose a time such as 5m or 1h, auto or route", text)
		}
		return lifetime, nil
	}
	format := func(lifetime time.Duration) string {
		switch {
		case c.AutoLifetime:
			return "auto"
		case lifetime == 0:
			return "route"
		}
		return formatDuration(lifetime)
	}
	const help = "Lifetime to ask of the cache: 5m, 1h, auto (from the pauses so far), or route for the agent's own"
	return NewKey("cache_ttl", &c.Lifetime, help, parse, format)
}

// labelKey keeps the letter case of its value.
func labelKey(label *string) Key {
	return Key{
		name: "label", help: "Name in results and baselines, where two specs share a policy",
		get: func() string { return *label },
		set: func(text string) error {
			*label = text
			return nil
		},
	}
}
