package policies

import (
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/units"
)

// codexSettings are those of both kinds of compaction.
const codexSettings = "check=call,ratio=0.9"

var codexPreset = Preset{
	Name: "codex", About: "Compacts at 0.9 of the window, and keeps only the user's messages. It does not retry after an overflow",
	Settings: codexSettings + ",keep_users=64000,summary=prefix",
	New:      func() Rules { return codexRules{} },
	Source:   "Codex 0.177.4, with compaction by OpenAI",
	Omits:    "Its cap of 10,000 tokens on a new tool result",
}

var localCodexPreset = Preset{
	Name: "codex-local", About: "Codex on a provider other than OpenAI, where its summary request does not use the cache",
	Settings: codexSettings + ",keep_users=20000,summary_input=100%" + implicitCache,
	New:      func() Rules { return codexRules{} },
	Source:   "Codex 0.177.4, with local compaction",
	Omits:    "As codex. The system prompt in the summary request, and the rejections by which it trims that request",
}

// The windows that Codex has for OpenAI's models, as `codex debug models --bundled` lists them.
const (
	codexUsualWindow   = 272_000
	codexLargeWindow   = 500_000
	codexLargestWindow = 872_000 // the most that a setting can raise either to
	// codexLoggedPercent is how much of its window Codex writes in a log.
	codexLoggedPercent = 95
)

// codexRules takes the ratio of the window that Codex believes in, where that is not the route's.
type codexRules struct{}

func (codexRules) Keys() []Key { return nil }

func (codexRules) Plan(view View, plan Plan) Plan {
	trigger := &view.Policy().Trigger
	own := codexWindow(view.Route().Model, view.Window())
	if trigger.Ratio == 0 || own == view.Window() {
		return plan
	}
	threshold := units.Share(trigger.Ratio, own) - view.Tokens(trigger.Buffer)
	// The threshold that the settings took from the route's window gives way to this one, even if it is lower.
	ofRoute := max(Always, units.Share(trigger.Ratio, view.Window())-view.Tokens(trigger.Buffer))
	if plan.Threshold == ofRoute && !view.Idle() || threshold < plan.Threshold {
		plan.Threshold = max(Always, threshold)
		plan.Reason = "ratio"
	}
	return plan
}

// PlanFold keeps what the harness put around the user's messages too. Codex writes its instructions out again after a compaction.
func (codexRules) PlanFold(view View, plan Plan) Plan {
	room := view.Tokens(view.Policy().Fold.KeepUsers)
	for _, m := range slices.Backward(view.Held()) {
		isContext := m.Role == estimator.System && opensRun(view, m.Index)
		if isContext || m.Role == estimator.User {
			room -= m.Weight
		}
		if isContext && room >= 0 {
			plan.Pin(m.Index)
		}
	}
	return plan
}

func codexWindow(model string, window int) int {
	for _, full := range []int{codexUsualWindow, codexLargeWindow, codexLargestWindow} {
		if window == full/100*codexLoggedPercent {
			return full
		}
	}
	switch {
	case window <= codexLargestWindow || !strings.HasPrefix(model, "gpt-"):
		return window
	case slices.Contains([]string{"gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra"}, model):
		return codexLargeWindow
	default:
		return codexUsualWindow
	}
}
