package run

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// A family is the rows that one spec expands to in a sweep.
type family struct {
	// spec is without the swept settings, and label is short for it. If that is more than trimming, note spells it out.
	spec, label, note string
	// keys are the swept settings.
	keys []string
	rows []*row
	// hue picks the colour, which is the same on every route.
	hue int
}

func (f *family) color() plot.Color {
	if f.rows[0].isReference() {
		return plot.Muted
	}
	return plot.Hue(f.hue)
}

// values are those that a swept setting took, in order.
func (f *family) values(key string) []string {
	return lists.Distinct(lists.Map(f.rows, func(e *row) string { return e.Swept[key] }))
}

// longestLabel is the most characters of a spec that a table or a legend shows in place.
const longestLabel = 36

// A labeller gives each spec the same label and hue on every route.
type labeller struct {
	bySpec          map[string]family
	hues, footnotes int
}

func (l *labeller) familyOf(e *row) family {
	text := unswept(e.Setup)
	f, seen := l.bySpec[text]
	if seen {
		return f
	}
	f = family{spec: text, label: text, hue: l.hues}
	if !e.isReference() {
		l.hues++
	}
	if parsed, _ := spec.Split(text); len(text) > longestLabel || parsed.Has("label") {
		l.footnotes++
		f.label = fmt.Sprintf("%s [%d]", words.Clip(e.Name, longestLabel), l.footnotes)
		f.note = f.label + " is " + text
	}
	l.bySpec[text] = f
	return f
}

// unswept is a spec without the settings that were swept.
func unswept(s replay.Setup) string {
	parsed, _ := spec.Split(s.Policy) // the name of a real agent need be no spec, and then has no settings
	if keys := policyKeys(s); len(keys) > 0 {
		return parsed.Without(keys...).String()
	}
	return s.Policy
}

// policyKeys are the swept settings that belong to the policy, and not to the route.
func policyKeys(s replay.Setup) []string {
	parsed, _ := spec.Split(s.Policy)
	return lists.Filter(slices.Sorted(maps.Keys(s.Swept)), func(key string) bool { return parsed.Has(key) && parsed.Value(key) == s.Swept[key] })
}

// group sorts the rows into families, and labels them.
func (c *routeComparison) group(labels *labeller) {
	families := map[[2]string]*family{}
	for _, e := range c.rows {
		f := labels.familyOf(e)
		f.keys = slices.Sorted(maps.Keys(e.Swept))
		id := [2]string{f.spec, strings.Join(f.keys, ",")}
		if families[id] == nil {
			families[id] = &f
			c.families = append(c.families, &f)
		}
		e.family = families[id]
		e.family.rows = append(e.family.rows, e)
		e.label = common.LabelAt(f.label, e.setting())
	}
	for _, f := range c.families {
		f.sortRows()
	}
}

// sortRows orders the rows as their columns read: by the first swept setting, then by the next. Values keep the order given.
func (f *family) sortRows() {
	for _, key := range slices.Backward(f.keys) {
		places := map[string]int{}
		for i, value := range f.values(key) {
			places[value] = i
		}
		slices.SortStableFunc(f.rows, func(a, b *row) int { return places[a.Swept[key]] - places[b.Swept[key]] })
	}
}

// labelInSweep is the label that a row has in the tables. A row of one window goes by that of its sum.
func (e *row) labelInSweep() string {
	keys := lists.Filter(e.family.keys, func(key string) bool { return key != "window" })
	return common.LabelAt(e.family.label, common.SettingOf(e.Swept, keys))
}

// setting writes the swept values: "bias=1.1,reserve=4000".
func (e *row) setting() string { return common.SettingOf(e.Swept, e.family.keys) }
