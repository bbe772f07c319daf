package policies

import (
	"errors"
	"fmt"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
)

// Policy says when and how history is compacted. The zero Policy sends each
// request once, as it is. A Policy is never written to once in use, so one
// value serves any number of sessions at once.
type Policy struct {
	// Name is the preset that the policy started from, or your own name for it.
	Name string
	// Label tells apart policies of one name in results and baselines.
	Label     string
	Estimator estimator.Estimator

	// Check says when the triggers and the guard look at a request.
	Check   When
	Trigger Trigger
	// Rules is the code of a preset that has some, with the keys that it declares.
	Rules Rules
	// Planner, if set, revises at each check what the settings and Rules have planned.
	Planner Planner

	// Cap cuts a new tool result before it is first sent, as an agent's limit on tool output does.
	// That breaks no cache, and is no compaction.
	Cap struct {
		// Bytes is the most that a result keeps. 0 is no cap.
		Bytes int
		// Kind, if set, is the only kind of result that is capped.
		Kind estimator.Kind
	}

	// Clip cuts old tool results short. It asks for no summary.
	Clip struct {
		When When
		// To is the bytes that a result keeps. 0 masks it, leaving only a marker.
		To int
		// Keep and KeepResults protect the newest results: so many tokens of them, and so many in number.
		// Under clip=trigger, the tail of Fold is protected as well.
		Keep        Amount
		KeepResults int
		// Step moves the boundary only when that many more results can be clipped.
		Step int
		// MinGain is the least that a pass must free.
		MinGain Amount
	}

	// Fold says what a compaction leaves in place.
	Fold struct {
		// Head is the number of opening messages that are never touched.
		Head int
		// Keep is the tail that stays, in tokens. KeepMessages, if set, counts it in messages instead.
		// The last round stays too, unless both are zero. Pending user messages always stay.
		Keep         Amount
		KeepMessages int
		// LastRound lets Fit summarize even the last round, when clipping its results is not enough.
		LastRound bool
		// KeepUsers keeps this many tokens of the newest folded user messages.
		KeepUsers Amount
		// KeepRequest keeps the running request, the user's newest message, unless nothing would fit with it.
		KeepRequest bool
		// KeepSystem keeps this many tokens of system messages. Those that are Measure.Standing stay under any policy.
		KeepSystem Amount
		// MinGain is the least that a planned compaction must free, unless the request would not fit.
		// After a failed summary, it is also the growth to wait for before the next try.
		MinGain Amount
	}

	// Summary says how folded messages become a summary.
	Summary struct {
		Mode SummaryMode
		// Background, if set, starts the summary this far below the threshold, so that it is ready when that is reached.
		// AutoBackground turns it off in a window with little room, and for a Conversation that is not Concurrent.
		Background     Amount
		AutoBackground bool
		// MaxInput, if set, makes a cold request one chunk of at most this size: older messages go unread.
		MaxInput Amount
		// ClipTo, if set, cuts tool results in a cold request to this many bytes.
		ClipTo int
		// Write has a cold request pay for a write to the cache, on a provider that makes one unless it is asked not to.
		// A replay bills that. In production it is the host that asks.
		Write bool
		// Review sends each request again with its summary, to be checked.
		Review bool
		// Stack keeps earlier summaries beside the new one, where they would be folded into it.
		Stack bool
		// Restore is the tokens that the agent puts back beside a summary, such as its instructions.
		// A replay adds them. In production that is for the host to do.
		Restore Amount
		// DropOnFailure drops the folded messages when no summary can be had, where they would be kept.
		DropOnFailure bool
	}

	// Fit compacts a request that does not fit whatever the triggers say, and goes
	// on until it does: it halves the tail, and at last clips the newest tool results.
	Fit bool
	// Margin makes Fit leave room for the estimator's errors. The guard never uses it.
	Margin bool
	// Guard stops the session when a request does not fit and nothing can be done.
	Guard bool
	// Reserve, if not nil, replaces the route's output reserve in the test of fit.
	Reserve *Amount

	// Recovery says what follows an overflow error.
	Recovery struct {
		// Retries is how often one call is sent again.
		Retries int
		// Compact compacts before each retry. Without it the same prompt is sent again.
		Compact bool
		// KeepMessages is the tail at the first retry, halved at each later one but never under 2.
		// If 0, the tail is that of Fold.
		KeepMessages int
		// Learn takes the limit and the true size from a rejection, and compacts until they are met.
		// With Guard, a recovery that runs out ends in a stop, not a failure.
		Learn bool
	}

	// Cache says how the provider's cache is looked after between calls.
	Cache struct {
		// Lifetime is the one to ask for, where the route has a choice. 0 leaves it to the host.
		// AutoLifetime chooses at each call, from the pauses seen so far.
		Lifetime     time.Duration
		AutoLifetime bool
		// KeepWarm renews the cache each time that it is about to expire, for this long after a call.
		KeepWarm time.Duration
		// Idle folds a prompt of at least this size just before the cache is left to expire.
		Idle Amount
	}
}

// When says at which calls something happens.
type When uint8

const (
	// Off is at no call.
	Off When = iota
	// EachRun is at the first call after a user message.
	EachRun
	// EachCall is at every call.
	EachCall
	// atTrigger is at a call where a trigger fires. It is for Clip alone.
	atTrigger
)

func (w When) due(h *rewrite.History) bool { return w == EachCall || w == EachRun && h.StartsRun() }

// Trigger says at what size history is folded. The lowest threshold that is set applies.
type Trigger struct {
	// Ratio and Buffer set the threshold Ratio x window - Buffer.
	// RouteRatio takes the route's Ratio instead, or DefaultRatio if it has none.
	Ratio      float64
	RouteRatio bool
	Buffer     Amount
	// At is an absolute threshold.
	At Amount
	// Cold is a threshold that applies only while the cache is cold, when a rewrite loses no hit.
	Cold Amount
	// Budget is the growth since the last compaction at which one is made between two runs.
	Budget Amount
}

// DefaultRatio is the fill at which to compact on a route that states no ratio.
const DefaultRatio = 0.8

// SummaryMode says what the summarizer is sent.
type SummaryMode uint8

const (
	// ColdSummary sends the folded messages alone, uncached, in chunks that fit.
	ColdSummary SummaryMode = iota
	// WarmSummary sends the live prompt and an instruction, to reuse the cache.
	// It goes cold when it would not fit, follows an overflow, is for another model, or fails.
	WarmSummary
	// NoSummary drops the folded messages.
	NoSummary
	// PrefixSummary sends the live prompt only up to the cut. That reads the cache
	// where one of its markers lies before the cut, and can follow an overflow.
	PrefixSummary
)

const (
	// maxKeepWarm is far past where renewals cost more than the write that they save.
	maxKeepWarm = 24 * time.Hour
	// maxRetries is far more than any tail takes to halve away.
	maxRetries = 100
	// A bias outside these bounds is a slip, such as 110 for 110%.
	minBias, maxBias = 0.01, 100
)

// Validate reports a setting that is out of range.
func (p *Policy) Validate() error {
	for rules := range hooks[interface{ Validate() error }](p) {
		if err := rules.Validate(); err != nil {
			return err
		}
	}
	switch bias := p.Estimator.Bias; {
	case !(p.Trigger.Ratio >= 0 && p.Trigger.Ratio <= 1):
		return fmt.Errorf("ratio %g is outside (0, 1]", p.Trigger.Ratio)
	case !(bias == 0 || bias >= minBias && bias <= maxBias):
		return fmt.Errorf("bias %g is outside [%v, %v]", bias, minBias, maxBias)
	case p.Estimator.Method > estimator.Exact:
		return errors.New("unknown estimator")
	case p.Recovery.Retries > maxRetries:
		return fmt.Errorf("retries %d is over the limit of %d", p.Recovery.Retries, maxRetries)
	case min(p.Recovery.Retries, p.Recovery.KeepMessages, p.Fold.Head, p.Fold.KeepMessages,
		p.Cap.Bytes, p.Clip.To, p.Clip.KeepResults, p.Clip.Step, p.Summary.ClipTo) < 0:
		return errors.New("a count is negative")
	case p.Cache.KeepWarm > maxKeepWarm:
		return fmt.Errorf("keep_warm %s is over the limit of %s", formatDuration(p.Cache.KeepWarm), formatDuration(maxKeepWarm))
	case p.Check == Off && (p.hasTrigger() || p.Clip.When != Off):
		return errors.New("it has a trigger but never checks: set check=call or check=run")
	}
	return nil
}

// hasPlanner reports whether code, and not only settings, decides what happens at a check.
func (p *Policy) hasPlanner() bool {
	_, plans := p.Rules.(Planner)
	return plans || p.Planner != nil
}

// hasFixedThreshold reports whether a check does nothing below a threshold which follows from the route and the window alone.
func (p *Policy) hasFixedThreshold() bool {
	t := &p.Trigger
	return !p.hasPlanner() && p.Clip.When == Off && !p.Margin && !t.Cold.set() && !t.Budget.set() &&
		t.Buffer.Of != ofHistory && t.At.Of != ofHistory && (p.Reserve == nil || p.Reserve.Of != ofHistory)
}

func (p *Policy) hasTrigger() bool { return p.Trigger != Trigger{} || p.hasPlanner() }

// plansFolds reports whether the policy may fold history before any rejection.
func (p *Policy) plansFolds() bool {
	return p.Check != Off && (p.hasTrigger() || p.Fit) || p.Cache.Idle.set()
}

// plansCache reports whether the policy may choose a lifetime or any upkeep for the cache.
func (p *Policy) plansCache() bool {
	c := &p.Cache
	return c.Lifetime != 0 || c.AutoLifetime || c.KeepWarm != 0 || c.Idle.set() || p.Rules != nil || p.Planner != nil
}

// isSimple reports whether the policy never looks at earlier calls, or at the estimator's margin, which warm summary requests use.
func (p *Policy) isSimple() bool {
	cold := (p.Summary.Mode == ColdSummary || p.Summary.Mode == NoSummary) && !p.Cache.Idle.set()
	return cold && p.Rules == nil && p.Planner == nil && !p.Cache.AutoLifetime && !p.Margin
}

// recovers reports whether the policy compacts after a rejection.
func (p *Policy) recovers() bool { return p.Recovery.Retries > 0 && p.Recovery.Compact }

func (p *Policy) folds() bool { return p.plansFolds() || p.recovers() }

func (p *Policy) summarizes() bool { return p.folds() && p.Summary.Mode != NoSummary }
