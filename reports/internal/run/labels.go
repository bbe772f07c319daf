package run

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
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

// valuesOf lists the values that a swept setting took in some rows, in order.
func valuesOf(rows []*row, key string) []string {
	return lists.Filter(lists.Distinct(lists.Map(rows, func(r *row) string { return r.Swept[key] })), func(value string) bool { return value != "" })
}

// described is the spec, and the values of whatever was swept.
func (f *family) described() string {
	const mostValues = 6
	text := "Policy " + f.spec
	for _, key := range f.keys {
		values := valuesOf(f.rows, key)
		if len(values) > mostValues {
			values = []string{fmt.Sprintf("%s from %s to %s", words.Plural(len(values), "value"), values[0], values[len(values)-1])}
		}
		text += fmt.Sprintf("; %s: %s", key, strings.Join(values, ", "))
	}
	return text
}

// ownFamilies are those that are no references.
func (c *comparison) ownFamilies() []*family {
	return lists.Filter(c.families, func(f *family) bool { return !f.rows[0].isReference() })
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

// unswept is a spec without the swept settings that belong to the policy, and not to the route.
func unswept(s replay.Setup) string {
	parsed, _ := spec.Split(s.Policy) // the name of a real agent need be no spec, and then has no settings
	keys := lists.Filter(slices.Collect(maps.Keys(s.Swept)), func(key string) bool { return parsed.Has(key) && parsed.Value(key) == s.Swept[key] })
	if len(keys) == 0 {
		return s.Policy
	}
	return parsed.Without(keys...).String()
}

// group sorts the rows into families, labels them, and marks those that served other calls than the best.
func (c *comparison) group(labels *labeller) {
	keysOf := func(r *row) []string { return slices.Sorted(maps.Keys(r.Swept)) }
	for _, rows := range lists.Group(c.rows, func(r *row) string { return fmt.Sprintf("%q", append(keysOf(r), labels.familyOf(r).spec, r.base)) }) {
		f := labels.familyOf(rows[0])
		f.keys, f.rows = keysOf(rows[0]), rows
		f.sortRows()
		c.families = append(c.families, &f)
	}
	if c.acrossRoutes() {
		c.nameByRoute()
	}
	for _, f := range c.families {
		for _, r := range f.rows {
			r.family, r.unequal = f, !judge.SameCalls(r.scores, c.best().scores)
			r.label = common.LabelAt(f.label, r.setting())
			if window, _ := strconv.Atoi(r.Swept["window"]); window > 0 && window%1000 == 0 {
				r.label = strings.Replace(r.label, "window="+r.Swept["window"], "window="+words.Compact(float64(window)), 1)
			}
		}
	}
}

// nameByRoute makes the families of several routes tell those apart, in their labels and colours.
func (c *comparison) nameByRoute() {
	own, bases := c.ownFamilies(), c.bases()
	onePolicy := !slices.ContainsFunc(own, func(f *family) bool { return f.spec != own[0].spec })
	if onePolicy {
		c.policy = own[0].label
	}
	for _, f := range lists.Filter(c.families, func(f *family) bool { return !f.rows[0].isRecording() }) {
		first := f.rows[0]
		f.label, f.hue = f.label+" on "+first.base, slices.Index(bases, first.base)
		if onePolicy && !first.isReference() {
			f.label = first.base
		}
	}
}

// sortRows orders the rows as their columns read: by the first swept setting, then by the next. Values keep the order given.
func (f *family) sortRows() {
	for _, key := range slices.Backward(f.keys) {
		f.rows = slices.Concat(lists.Group(f.rows, func(r *row) string { return r.Swept[key] })...)
	}
}

// labelWithout is a row's label without one swept setting.
func (r *row) labelWithout(key string) string {
	return common.LabelAt(r.family.label, common.SettingOf(r.Swept, lists.Filter(r.family.keys, func(other string) bool { return other != key })))
}

// setting writes the swept values: "bias=1.1,reserve=4000".
func (r *row) setting() string { return common.SettingOf(r.Swept, r.family.keys) }
