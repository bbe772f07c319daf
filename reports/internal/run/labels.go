package run

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// A family is the rows that one spec expands to in a sweep.
type family struct {
	// spec is the policy without the swept settings, and label is its name in tables.
	// If the label is an abbreviation, note is the footnote that spells it out.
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
	return lists.Distinct(lists.Map(f.rows, func(r *row) string { return r.Swept[key] }))
}

// longestLabel is the most characters of a spec that a table or a legend shows in place.
const longestLabel = 36

// A labeller gives each spec the same label and hue on every route.
type labeller struct {
	bySpec          map[string]family
	hues, footnotes int
}

func (l *labeller) familyOf(r *row) family {
	text := bench.WithFilter(unswept(r.Setup), r.Filter)
	f, seen := l.bySpec[text]
	if seen {
		return f
	}
	f = family{spec: text, label: text, hue: l.hues}
	if !r.isReference() {
		l.hues++
	}
	if parsed, _ := spec.Split(r.Policy); len(text) > longestLabel || parsed.Has("label") {
		l.footnotes++
		f.label = fmt.Sprintf("%s [%d]", words.Clip(r.Name, longestLabel), l.footnotes)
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
	families := map[[3]string]*family{}
	for _, r := range c.rows {
		f := labels.familyOf(r)
		f.keys = slices.Sorted(maps.Keys(r.Swept))
		id := [3]string{f.spec, strings.Join(f.keys, ","), r.base}
		if families[id] == nil {
			families[id] = &f
			c.families = append(c.families, &f)
		}
		r.family = families[id]
		r.family.rows = append(r.family.rows, r)
	}
	if c.acrossRoutes() {
		c.nameByRoute()
	}
	for _, r := range c.rows {
		r.label = common.LabelAt(r.family.label, r.setting())
		if window, _ := strconv.Atoi(r.Swept["window"]); window > 0 && window%1000 == 0 {
			r.label = strings.Replace(r.label, "window="+r.Swept["window"], "window="+words.Compact(float64(window)), 1)
		}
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

// labelInSweep is a row's label without the window, which matches the row that sums it over all windows.
func (r *row) labelInSweep() string {
	keys := lists.Filter(r.family.keys, func(key string) bool { return key != "window" })
	return common.LabelAt(r.family.label, common.SettingOf(r.Swept, keys))
}

// setting writes the swept values: "bias=1.1,reserve=4000".
func (r *row) setting() string { return common.SettingOf(r.Swept, r.family.keys) }
