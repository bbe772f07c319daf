package policies

import (
	"errors"

	"github.com/ctxbench/ctxbench/estimator"
)

var turnSummaryPreset = Preset{
	Name: "turn-summary", About: "Summarizes 21 rounds at a time, and keeps the last 10",
	Settings: "check=call,head=1,fold_rounds=21,keep_rounds=10" + implicitCache,
	New:      func() Rules { return &turnSummaryRules{} },
	Source:   "The summary arm of arXiv 2508.21433",
	Omits:    "It has no limit in tokens, and no answer to a rejection",
}

// turnSummaryRules folds by the count of rounds, whatever they weigh.
type turnSummaryRules struct{ fold, keep int }

func (t *turnSummaryRules) Keys() []Key {
	return []Key{
		CountKey("fold_rounds", &t.fold, "Rounds that are summarized at a time").Tuned("10..60/10"),
		CountKey("keep_rounds", &t.keep, "Rounds that stay").Tuned("5..20/5"),
	}
}

func (t *turnSummaryRules) Validate() error {
	if t.fold == 0 {
		return errors.New("fold_rounds must be at least 1")
	}
	return nil
}

func (t *turnSummaryRules) Plan(view View, plan Plan) Plan {
	if oldest := nthLastReply(view, t.fold+t.keep); countReplies(view, oldest) == t.fold+t.keep {
		plan.Threshold, plan.Reason = Always, "rounds"
	}
	return plan
}

func (t *turnSummaryRules) PlanFold(view View, plan Plan) Plan {
	return keepFrom(view, plan, nthLastReply(view, t.keep))
}

func countReplies(view View, from int) int {
	replies := 0
	for i := from; i < view.Len(); i++ {
		if view.Message(i).Role == estimator.Assistant {
			replies++
		}
	}
	return replies
}

var openHandsPreset = Preset{
	Name: "openhands", About: "Past 80 events, it summarizes all but the first 4 and the newest, which leaves 40",
	Settings: "check=call,head=3,events=80," + retryOnce + implicitCache,
	New:      func() Rules { return &openHandsRules{} },
	Source:   "The default condenser of the OpenHands SDK, 2026-08",
	Omits:    "Its check of tokens against the model's input limit, and its last resort of summarizing everything",
}

// openHandsRules counts events: the system prompt, a summary, a message, and each tool call and each result.
type openHandsRules struct{ most int }

func (o *openHandsRules) Keys() []Key {
	return []Key{CountKey("events", &o.most, "The most events that the prompt may hold. A compaction leaves half as many").Tuned("40..240/40")}
}

func (o *openHandsRules) Validate() error {
	if o.most == 0 {
		return errors.New("events must be at least 1")
	}
	return nil
}

func (o *openHandsRules) Plan(view View, plan Plan) Plan {
	if heldEvents(view) > o.most {
		plan.Threshold, plan.Reason = Always, "events"
	}
	return plan
}

// PlanFold leaves half of the limit or, after a rejection, half of what was sent.
func (o *openHandsRules) PlanFold(view View, plan Plan) Plan {
	const systemAndSummary = 2
	head := min(view.Policy().Fold.Head, view.Len())
	room := min(o.most, heldEvents(view))/2 - systemAndSummary - countEvents(view, 0, head)
	cut := view.Len()
	for cut > view.Folded() && room >= countEvents(view, cut-1, cut) {
		cut--
		room -= countEvents(view, cut, cut+1)
	}
	return keepFrom(view, plan, min(cut, view.LastRound()))
}

func heldEvents(view View) int {
	events := 1 + countEvents(view, view.Folded(), view.Len())
	if view.Folded() > 0 {
		events += 1 + countEvents(view, 0, min(view.Policy().Fold.Head, view.Folded()))
	}
	return events
}

// countEvents counts a reply with its first call, and each further call with its result.
func countEvents(view View, from, to int) int {
	events := to - from
	for i := max(1, from); i < to; i++ {
		if view.Message(i).Role == estimator.Tool && view.Message(i-1).Role == estimator.Tool {
			events++
		}
	}
	return events
}

var cliffPreset = Preset{
	Name: "cliff", About: "At 100,000 tokens it keeps 3 rounds whole, and of older ones the text and the short tool results. It writes no summary",
	Settings: "check=call,estimator=bytes,at=100000,head=1,keep_rounds=3,digest_results=500,digest_arguments=150,summary=off",
	New:      func() Rules { return &cliffRules{} },
	Source:   "arXiv 2609.26779, and nguyenvuthientrang/cliffcompaction 11b70926",
	Omits:    "A result that it drops leaves a marker here. Its cap on long user messages, and its answer to a rejection",
}

// cliffRules turns all but the last rounds into a digest without asking a model, and drops the digest before it.
type cliffRules struct{ keep, resultBytes, argumentBytes int }

// cliffState is where the digest ends.
type cliffState struct {
	Digested int `json:"digested"`
}

func (c *cliffRules) Keys() []Key {
	return []Key{
		CountKey("keep_rounds", &c.keep, "Rounds that stay whole").Tuned("1..9/2"),
		CountKey("digest_results", &c.resultBytes, "Bytes of the longest tool result that the digest keeps"),
		CountKey("digest_arguments", &c.argumentBytes, "Bytes that the digest keeps of each tool call"),
	}
}

func (c *cliffRules) Plan(view View, plan Plan) Plan {
	state := State[cliffState](view)
	tail := nthLastReply(view, c.keep)
	if view.Estimate() < plan.Threshold {
		return plan
	}
	if tail <= state.Digested {
		plan.Threshold = Never
		return plan
	}
	for i := state.Digested; i < tail; i++ {
		switch m := view.Message(i); {
		case m.Role == estimator.Tool && m.Bytes > c.resultBytes:
			plan.Clip(i, 0)
		case m.Role == estimator.Assistant:
			_, end := view.Round(i)
			plan.Clip(i, c.argumentBytes*(end-i-1))
		}
	}
	plan = keepFrom(view, plan, state.Digested)
	plan.Threshold = Always
	state.Digested = tail
	return plan
}
