package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// question is what a run asks, as the title of its report.
func question(comparisons []*routeComparison) string {
	c := comparisons[0]
	families := lists.Distinct(lists.Map(lists.Filter(c.rows, func(r *row) bool { return !r.isReference() }), func(r *row) *family { return r.family }))
	switch {
	case c.acrossRoutes():
		return "Which route should the agent use?"
	case c.sideBySide() && len(families) > 1:
		return "Which window and policy should the agent use?"
	case len(families) == 0:
		return "What did these sessions cost?"
	case len(families) == 1 && c.onlyGuards():
		return "Should " + families[0].label + " ship?"
	case len(families) == 1 && len(families[0].keys) > 0:
		return fmt.Sprintf("Which %s should %s use?", words.Join(families[0].keys), families[0].label)
	case len(families) == 1:
		return "How does " + families[0].label + " do on these sessions?"
	case len(families) == 2:
		return families[0].label + " or " + families[1].label + "?"
	}
	return "Which compaction policy should the agent use?"
}

// background is for a reader who has never used ctxbench.
const background = "An LLM agent sends its whole history with every call, until that no longer fits the model's window. Its compaction " +
	"policy decides what happens then: when to replace old messages with a summary, what to keep, and when to stop. For this report, " +
	"recorded sessions were replayed through each policy against a simulated provider, to see what each would have cost and broken. " +
	common.RouteBackground

// policyGlossary says in a line what each policy does, and what each setting that it was given means.
func policyGlossary(comparisons []*routeComparison) doc.Block {
	b := doc.Block{Table: doc.Table{Title: "The policies", Columns: []doc.Column{doc.Wrapped("policy"), doc.Wrapped("what it does")}}}
	seen := map[string]bool{}
	for _, c := range lists.Filter(comparisons, func(c *routeComparison) bool { return !c.acrossRoutes() }) {
		for _, r := range c.withReferences(c.ranked) {
			f := r.family
			if seen[f.spec] || len(b.Rows) == common.MaxListed {
				continue
			}
			seen[f.spec] = true
			b.Rows = append(b.Rows, []string{f.label, strings.Join(append([]string{r.about()}, r.settingsHelp()...), ". ") + "."})
			b.Styles = append(b.Styles, doc.RowStyle{Hue: f.hue, Reference: r.isReference()})
		}
	}
	return b
}

func (r *row) about() string {
	if r.Kind == replay.Agent {
		return "A real agent, run on the same sessions. What a provider cannot see of it is unknown"
	}
	return common.AboutPolicy(spec.Name(r.Policy))
}

// settingsHelp explains the keys that a row's spec sets.
func (r *row) settingsHelp() []string {
	typed, _ := spec.Split(r.Policy)
	policy, err := policies.Parse(r.Policy)
	if err != nil || r.Kind != "" { // a reference, a real agent or an unknown policy has no keys to explain
		return nil
	}
	var lines []string
	for _, s := range policy.Settings() {
		if !typed.Has(s.Key) || s.Key == "label" {
			continue
		}
		name := s.Key + "=" + typed.Value(s.Key)
		if slices.Contains(r.family.keys, s.Key) {
			name = s.Key + " (varied)"
		}
		lines = append(lines, name+": "+strings.TrimSuffix(s.Help, "."))
	}
	return lines
}
