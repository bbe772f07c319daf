package tuning

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

func (t search) findings() doc.Document {
	var d doc.Document
	if t.tested() {
		d = append(d, doc.Block{Table: t.frontierTable()})
	}
	if t.Active > 0 || len(t.Comparisons) > 1 {
		d = append(d, doc.Block{Table: t.savingsTable()})
	}
	return append(d, doc.Block{Bullets: append(t.margins(), common.SupportNotes(&t.Reference.Metrics)...)})
}

// longestFrontier is the most points of a frontier that a table lists.
const longestFrontier = 10

func (t search) frontierTable() doc.Table {
	var points []*tune.Point
	stride := (len(t.Frontier) + longestFrontier - 1) / longestFrontier
	for i := range t.Frontier {
		if p := &t.Frontier[i]; i%stride == 0 || i == len(t.Frontier)-1 || t.role(p) != "" {
			points = append(points, p)
		}
	}
	for _, answer := range t.answerPoints() {
		if !slices.ContainsFunc(points, func(p *tune.Point) bool { return p.Policy == answer.Policy }) {
			points = append(points, answer)
		}
	}
	slices.SortStableFunc(points, func(a, b *tune.Point) int { return cmp.Compare(a.Cost, b.Cost) })
	table := t.pointsTable(points, t.Held)
	table.Title = "The frontier of cost against " + t.loss().Title + ", with the answers, cheapest first"
	if stride > 1 {
		table.Notes = append(table.Notes, fmt.Sprintf("The frontier has %s, and is thinned here. JSON and CSV have them all.",
			words.Plural(len(t.Frontier), "point")))
	}
	return table
}

func (t search) answersTable() doc.Table { return t.pointsTable(t.answerPoints(), nil) }

// answerPoints are the cheaper answer, the recommended one and the reference, as far as they differ.
func (t search) answerPoints() []*tune.Point {
	var points []*tune.Point
	if t.Cheaper != nil {
		points = append(points, &t.Cheaper.Point)
	}
	if !t.Keep {
		points = append(points, &t.Recommended)
	}
	return append(points, &t.Reference)
}

func (t search) role(p *tune.Point) string {
	switch {
	case p.Policy == t.Reference.Policy:
		return "reference"
	case p.Policy == t.Recommended.Policy:
		return "recommended"
	case t.Cheaper != nil && p.Policy == t.Cheaper.Policy:
		return "cheaper"
	}
	return ""
}

// pointsTable leaves the held settings out of the name of each point that has others too, and states them once.
func (t search) pointsTable(points []*tune.Point, held map[string]string) doc.Table {
	cost := metrics.MustFind(judge.BasisOf(&t.Reference.Metrics).Cost).Title
	if t.inTokens() {
		cost = metrics.MustFind(judge.UncachedTokens).Title
	}
	table := doc.Table{Columns: slices.Concat([]doc.Column{doc.Wrapped("setting")},
		doc.Right("calls served", "faults", t.loss().Title, "waiting", cost), []doc.Column{doc.Left("note")})}
	var unequal, unsafe, early, shortened bool
	for _, p := range points {
		mark := ""
		if !p.Comparable {
			mark = doc.UnequalMark
			unequal = true
		}
		notes := []string{t.role(p)}
		if !p.Safe {
			notes = append(notes, "unsafe")
			unsafe = true
		}
		if p.Early {
			notes = append(notes, "early")
			early = true
		}
		name := t.setting(p)
		if own := without(p.Swept, held); len(held) > 0 && len(own) > 0 && len(own)+len(held) == len(p.Swept) {
			name = t.setting(&tune.Point{Swept: own}) + " +"
			shortened = true
		}
		table.Rows = append(table.Rows, []string{
			name, units.Count(p.Served), units.Count(judge.FaultCount(&p.Metrics)), mark + common.FormatMetric(t.loss(), &p.Metrics),
			mark + common.Show("wait_seconds", &p.Metrics), mark + t.cost(p), strings.Join(lists.Filter(notes, func(note string) bool { return note != "" }), ", "),
		})
	}
	if unequal {
		table.Notes = []string{doc.UnequalMark + "Served fewer calls than other settings, so these figures cannot be compared."}
	}
	if shortened {
		table.Notes = append(table.Notes, "+ stands for "+t.setting(&tune.Point{Swept: held})+".")
	}
	if unsafe {
		table.Notes = append(table.Notes, "An unsafe setting leaves calls unserved, has faults that others avoid, or thrashes.")
	}
	if early {
		table.Notes = append(table.Notes, "An early setting compacts sooner than re-reads were measured, so its cost may be understated.")
	}
	return table
}

// without is the settings that others do not have alike.
func without(settings, others map[string]string) map[string]string {
	rest := maps.Clone(settings)
	maps.DeleteFunc(rest, func(key, value string) bool { return others[key] == value })
	return rest
}

func (t search) savingsTable() doc.Table {
	table := doc.Table{
		Title: "The best setting against each reference",
		Columns: append([]doc.Column{doc.Wrapped("reference"), doc.Wrapped("best setting")},
			doc.Right("frontier saving", "in-sample saving", "cross-validated saving", "95% interval", "extra "+t.loss().Title)...),
		Notes: []string{"A frontier saving is that of the cheapest setting that loses no more, safe or not, on the sessions that chose it."},
	}
	for i := range t.Comparisons {
		c := &t.Comparisons[i]
		if isClairvoyant(&c.Reference) {
			continue
		}
		row := []string{c.Reference.Policy, "none", "-", "-", "-", "-", "-"}
		if c.FrontierSaving != nil {
			row[2] = words.Percent(*c.FrontierSaving)
		}
		if c.Best != nil {
			row[1] = t.setting(c.Best)
			row[3] = words.Percent(c.Saving)
		}
		if c.Best != nil && t.Sessions > 1 {
			row[4] = words.Percent(c.CrossValidated)
			row[5] = words.Percent(c.Low) + " to " + words.Percent(c.High)
			row[6] = t.extraLoss(c)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (t search) extraLoss(c *tune.Comparison) string {
	switch _, certainty := t.loss().Of(&t.Reference.Metrics); {
	case certainty == metrics.Unknown:
		return common.Unknown
	case t.loss().Key == "context_misses":
		return words.SignedCount(c.ExtraMisses)
	}
	return common.FormatChange(metrics.Expected, c.ExtraLoss)
}

// margins states the safe ratios, the headroom and the cost floor.
func (t search) margins() []string {
	var notes []string
	switch {
	case !t.tested(): // every ratio is safe where none is reached
	case t.SafeRatios != nil:
		at := ""
		if len(t.SafeRatiosAt) > 0 {
			at = " at " + common.SettingOf(t.SafeRatiosAt, slices.Sorted(maps.Keys(t.SafeRatiosAt)))
		}
		notes = append(notes, fmt.Sprintf("Safe ratios%s: %s to %s, with no thrashing, and hardly a fault that another setting avoids.",
			at, units.Number(t.SafeRatios[0]), units.Number(t.SafeRatios[1])))
	case slices.Contains(t.axisKeys(), "ratio"):
		notes = append(notes, "No ratio that was tried is safe from unserved calls, faults and thrashing.")
	}
	h := t.Headroom
	notes = append(notes, fmt.Sprintf("Headroom: between two checks the prompt grows by %s tokens at the 99th percentile and %s at worst. "+
		"With the reserve, that leaves room for ratios up to %.2f and %.2f.", units.Count(h.P99), units.Count(h.Worst), h.RatioP99, h.RatioWorst))
	if !t.inTokens() && t.Floor > 0 && t.Reference.Cost > 0 {
		notes = append(notes, fmt.Sprintf("Cost floor: %s, or %s of the reference's cost, is beyond any policy.",
			words.Dollars(t.Floor), words.WholePercent(t.Floor/t.Reference.Cost)))
	}
	for _, p := range lists.Filter(t.references(), isClairvoyant) {
		notes = append(notes, fmt.Sprintf("No real policy should expect to pass %s, which knows the future: it costs %s, with %s of %s.",
			p.Policy, t.cost(p), t.loss().Title, common.FormatMetric(t.loss(), &p.Metrics)))
	}
	return notes
}
