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
		ChoiceKey("estimator", &p.Estimator.Method, "How the policy estimates the size of a request: "+strings.Join(methods, ", "), methods...),
		NewKey("bias", &p.Estimator.Bias, "Multiply every estimate by this, such as 1.1 to be cautious", parseBias, formatBias),
		ChoiceKey("check", &p.Check, "When to check the size, where run means after each user message: off, run, call", "off", "run", "call"),
		ratioKey(&p.Trigger),
		amountKey("buffer", &p.Trigger.Buffer, "Compact this many tokens earlier than the ratio says, or this far below the window if there is no ratio"),
		amountKey("at", &p.Trigger.At, "Compact when the prompt reaches this size"),
		amountKey("cold", &p.Trigger.Cold, "Compact from this size on if the cache would be missed anyway"),
		amountKey("budget", &p.Trigger.Budget, "Compact between runs once the prompt has grown by this much"),
		FlagKey("fit", &p.Fit, "Also compact a request that would not fit. If need be, halve the tail and clip messages").needs(p.folds(), checking),
		FlagKey("margin", &p.Margin, "Leave room for the estimator's errors when making a request fit").
			needs(shrinks || p.summarizes(), "fit=true"),
		FlagKey("guard", &p.Guard, "Stop the session when a request cannot be made to fit").needs(p.Check != Off || learns, checking),
		NewKey("reserve", &p.Reserve, "The room to leave for the reply when judging whether a request fits. route takes the route's output_reserve",
			parseReserve, formatReserve).
			needs(p.Guard || p.Fit || learns, "guard=true or fit=true"),
		amountKey("min_gain", &p.Fold.MinGain, "Skip a compaction at the trigger if it would free less than this").needs(p.plansFolds() || shrinks, trigger),
		CountKey("head", &p.Fold.Head, "How many of the first messages are never compacted").needs(p.folds() || clips || p.Cap.Bytes > 0, compaction),
		ofTail(keepKey(p).needs(p.Fold.KeepMessages == 0, "keep_messages=0")),
		ofTail(CountKey("keep_messages", &p.Fold.KeepMessages, "The tail as a number of messages, in place of keep")),
		amountKey("keep_users", &p.Fold.KeepUsers, "Also keep this many tokens of the user's older messages, the newest first").needs(p.folds(), compaction),
		FlagKey("keep_request", &p.Fold.KeepRequest, "Keep the user's newest message word for word").needs(p.folds(), compaction),
		amountKey("keep_system", &p.Fold.KeepSystem, "Also keep this many tokens of standing messages, such as a project's rules").needs(p.folds(), compaction),
		FlagKey("fold_last", &p.Fold.LastRound, "Summarize even the last round, if the request cannot fit with it").
			needs(hasSummary, summary).needs(shrinks, "fit=true"),
		ChoiceKey("summary", &p.Summary.Mode, "How to ask for a summary. cold is a request of its own. warm follows the agent's prompt "+
			"and so reads the cache, and prefix does that without the tail. off drops messages with no summary",
			"cold", "warm", "off", "prefix").
			needs(p.Summary.Mode != WarmSummary || p.plansFolds(), trigger). // after a rejection, every summary is cold
			needs(p.folds(), compaction),
		ofSummary(backgroundKey(p).needs(p.Check != Off && (p.hasTrigger() || p.Fit), trigger)),
		ofSummary(amountKey("summary_input", &p.Summary.MaxInput,
			"Give a cold summary at most this many tokens to read, in one request. With 0 it reads everything, in parts if need be")),
		ofSummary(CountKey("summary_clip", &p.Summary.ClipTo, "Give a cold summary only this many bytes of each tool result; 0 is all")),
		ofSummary(FlagKey("summary_write", &p.Summary.Write, "In a replay, bill a cold summary as a cache write on GPT-5.6 and later")),
		ofSummary(FlagKey("summary_review", &p.Summary.Review, "Have each summary checked by a second request")),
		ofSummary(FlagKey("summary_stack", &p.Summary.Stack, "Keep earlier summaries beside the new one")),
		ofSummary(amountKey("restore", &p.Summary.Restore, "In a replay, add this many tokens after a summary, for the files that an agent puts back")),
		ofSummary(FlagKey("drop_on_failure", &p.Summary.DropOnFailure, "If the summary fails, drop the old messages without one")),
		CountKey("cap", &p.Cap.Bytes, "Cut each new tool result to this many bytes before it is first sent; 0 is no cap"),
		kindKey("cap_kind", &p.Cap.Kind, "The only kind of result to cap").needs(p.Cap.Bytes > 0, "cap, such as cap=16k"),
		ChoiceKey("clip", &p.Clip.When, "When old tool results are clipped: off, run, call, trigger", "off", "run", "call", "trigger").
			needs(p.Clip.When != atTrigger || p.Trigger != Trigger{}, "a trigger, such as ratio=0.8"),
		CountKey("clip_to", &p.Clip.To, "How many bytes a clipped result keeps. With 0 it is masked: a placeholder takes its place").needs(clips || p.hasPlanner(), clipping),
		amountKey("clip_keep", &p.Clip.Keep, "Do not clip the newest tool results, up to this many tokens").needs(clips, clipping),
		CountKey("clip_keep_results", &p.Clip.KeepResults, "Do not clip this many of the newest tool results").needs(clips, clipping),
		CountKey("clip_step", &p.Clip.Step, "Wait until this many more results can be clipped").needs(clips, clipping),
		amountKey("clip_gain", &p.Clip.MinGain, "Wait until clipping would free this many tokens").needs(clips || p.hasPlanner(), clipping),
		CountKey("retries", &p.Recovery.Retries, "How often one call is sent again after an overflow"),
		FlagKey("retry_compact", &p.Recovery.Compact, "Compact before each retry").needs(p.Recovery.Retries > 0, "retries=1 or more"),
		CountKey("retry_keep", &p.Recovery.KeepMessages, "How many messages the first retry keeps. Each further retry keeps half as many; 0 is the usual tail").
			needs(p.recovers(), "retries and retry_compact=true"),
		FlagKey("learn", &p.Recovery.Learn, "Learn the true window and size from the provider's error, and use them from then on"),
		lifetimeKey(p),
		NewKey("keep_warm", &p.Cache.KeepWarm, "Renew the cache before it expires, for this long after a call", parseDuration, formatDuration),
		amountKey("idle", &p.Cache.Idle, "In a pause, compact a prompt of this size or more just before its cache expires"),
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
	return NewKey("ratio", t, "Compact when the prompt fills this share of the window, or off. route takes the route's compact_ratio, or else 0.8", parse, format)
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
	return NewKey("keep", &p.Fold.Keep, "The tail: how many tokens of the newest messages a compaction keeps as they are", func(text string) (Amount, error) {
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
	return NewKey("background", &s.Background,
		"Start the summary this many tokens before the trigger, so that the user waits less. auto is 15k, where that is possible", parse, format)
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
	const help = "The cache lifetime to ask for: 5m or 1h. auto chooses from the pauses so far, and route keeps the recorded one"
	return NewKey("cache_ttl", &c.Lifetime, help, parse, format)
}

// labelKey keeps the letter case of its value.
func labelKey(label *string) Key {
	return Key{
		name: "label", help: "A name for this row in results and baselines, to tell two settings of one policy apart",
		get: func() string { return *label },
		set: func(text string) error {
			*label = text
			return nil
		},
	}
}
