package policies

import (
	"regexp"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/internal/agents"
)

var claudeCodePreset = Preset{
	Name: "claude-code", About: "Compacts at 367,000 tokens or 33,000 below the window, and in a long pause. It keeps the last round",
	Settings: "check=call,at=367000,idle=200000,summary=prefix,restore=4%:max9000," + retryOnce + implicitCache,
	New:      func() Rules { return claudeCodeRules{} },
	Source:   "Claude Code 2.1.358",
	Omits:    "restore stands for the files and skills that it adds back. Clearing of old tool output, and its breakers",
}

// waitsForRejection matches Claude 4.5 and older, on which Claude Code has no buffer unless its user declares a window.
var waitsForRejection = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`claude-(3|[a-z]+-4([-.][0-5])?($|[-@]\d{8}|[^-.\d]))`)
})

// claudeCodeRules keeps the last reply and all that follows it, unless the policy has a tail of its own.
type claudeCodeRules struct{}

func (claudeCodeRules) Keys() []Key { return nil }

// Plan adds the buffer, unless the policy has one of its own. It would take most of a small window, and so gets half at most.
func (claudeCodeRules) Plan(view View, plan Plan) Plan {
	window := view.Window()
	threshold := max(window-agents.ClaudeCodeBuffer, window/2)
	if window == 0 || threshold >= plan.Threshold || view.Tokens(view.Policy().Trigger.Buffer) > 0 {
		return plan
	}
	if State[claudeCodeState](view).buffers(view.Route().Model) {
		plan.Threshold = threshold
		plan.Reason = "buffer"
	}
	return plan
}

// claudeCodeState saves matching the model's name at every call.
type claudeCodeState struct {
	model string
	waits bool
}

func (s *claudeCodeState) buffers(model string) bool {
	if model != s.model {
		*s = claudeCodeState{model: model, waits: waitsForRejection().MatchString(model)}
	}
	return !s.waits
}

// PlanCache compacts while idle only on a cache that lasts an hour.
func (claudeCodeRules) PlanCache(view View, plan CachePlan) CachePlan {
	lifetime := view.Route().CacheLifetime
	if plan.Lifetime > 0 {
		lifetime = plan.Lifetime
	}
	if lifetime < time.Hour {
		plan.Idle = 0
	}
	return plan
}

// PlanRecovery keeps as many more rounds as it takes for the rest and its summary to fit the window.
func (claudeCodeRules) PlanRecovery(view View, plan Plan, overflow Overflow) Plan {
	if plan.Keep > 0 || plan.KeepMessages > 0 {
		return plan
	}
	rounds, excess := 1, overflow.Prompt-overflow.Limit+view.SummaryTokens()+instructionTokens
	for nthLastReply(view, rounds) > view.Folded() && view.Weigh(nthLastReply(view, rounds), view.Len()) < excess {
		rounds++
	}
	return keepFrom(view, plan, nthLastReply(view, rounds))
}

func (claudeCodeRules) PlanFold(view View, plan Plan) Plan {
	if plan.Keep > 0 || plan.KeepMessages > 0 {
		return plan
	}
	return keepFrom(view, plan, nthLastReply(view, 1))
}
