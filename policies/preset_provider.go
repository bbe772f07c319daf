package policies

// A provider knows the true size of a request. These presets estimate it, so that they run in a Conversation too.
// In a replay, estimator=exact gives them the truth.

var claudeClearingPreset = Preset{
	Name: "claude-clearing", About: "The Claude API's clearing of tool results. Past 100,000 tokens it masks all but the last 3",
	Settings: "check=call,at=100000,clip=call,clip_keep_results=3,clear_again=trigger,summary=off",
	New:      func() Rules { return &clearingRules{} },
	Source:   "The edit clear_tool_uses_20250919, with its defaults; clear_at_least is clip_gain",
	Omits: "Excluded tools, and the clearing of inputs. It is not confirmed that clearing waits for the trigger " +
		"each time: clear_again=call is the other reading",
}

var claudeCompactionPreset = Preset{
	Name: "claude-compaction", About: "The Claude API's own compaction. At 150,000 tokens it summarizes everything",
	Settings: "check=call,at=150000,summary=warm",
	Source:   "The edit compact_20260112, with its defaults",
	Omits:    "A user message that awaits its answer is kept here, and folded there",
}

var openAICompactionPreset = Preset{
	Name: "openai-compaction", About: "The OpenAI API's own compaction. At 0.8 of the window it summarizes everything",
	Settings: "check=call,ratio=route,summary=warm",
	Source:   "context_management of type compaction. compact_threshold has no default: set ratio=off and at to yours",
	Omits:    "The size of the encrypted item and its bill are not published, and are taken to be a summary's",
}

// clearingRules makes the trigger start the clipping, and never a fold.
type clearingRules struct{ again clearAgain }

// clearAgain is a choice of the key clear_again. Its second, trigger, judges the request less what was cleared before.
type clearAgain uint8

// clearAtEachCall judges the request as the client sent it. That holds everything, so it stays past the trigger.
const clearAtEachCall clearAgain = 0

type clearingState struct {
	Triggered bool `json:"triggered"`
}

func (c *clearingRules) Keys() []Key {
	return []Key{ChoiceKey("clear_again", &c.again, "When more is cleared, once some was: call, trigger", "call", "trigger")}
}

func (c *clearingRules) Plan(view View, plan Plan) Plan {
	state := State[clearingState](view)
	state.Triggered = view.Estimate() >= plan.Threshold || state.Triggered && c.again == clearAtEachCall
	if !state.Triggered {
		plan.ClipBefore = 0
		return plan
	}
	plan.Threshold = Never
	return plan
}
