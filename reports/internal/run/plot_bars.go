package run

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// maxBars is the most contenders that one figure shows.
const maxBars = 20

// sample picks the rows for a bar chart, best first: those that the verdict names, the best of each family,
// then others spread evenly over the ranks. The references stand around them.
func (c *comparison) sample() []*row {
	picked := map[*row]bool{}
	has := map[*family]bool{}
	for _, r := range c.ranked {
		if r.chosen || !has[r.family] && len(picked) < maxBars {
			picked[r] = true
			has[r.family] = true
		}
	}
	rest := lists.Filter(c.ranked, func(r *row) bool { return !picked[r] })
	for _, r := range plot.Spread(rest, max(0, maxBars-len(picked))) {
		picked[r] = true
	}
	picked[c.reference(replay.AsRecorded)] = true
	picked[c.reference(replay.Clairvoyant)] = true
	return lists.Filter(c.withReferences(c.ranked), func(r *row) bool { return picked[r] })
}

// barFigure is a figure of bar charts, with no panel yet. Its legend explains the pale bars,
// so that a plot that is passed on without its caption does not mislead.
func (c *comparison) barFigure(rows []*row, name, title, caption string, legend []plot.Key) *plot.Figure {
	f := &plot.Figure{
		Name: name, Title: title, Subtitle: c.title(), Caption: caption, Legend: legend,
		Rows: lists.Map(rows, func(r *row) plot.Key { return plot.Key{Label: r.label, Patch: r.family.color()} }),
	}
	if slices.ContainsFunc(rows, func(r *row) bool { return r.unequal }) {
		f.Legend = append(f.Legend, plot.Key{Label: doc.UnequalMark + "pale: served other calls, not comparable", Patch: plot.Grey.Pale()})
		f.Caption += " A pale bar marked * is of a policy that served other calls than the best, and cannot be compared."
	}
	if len(rows) < len(c.rows) {
		f.Caption += fmt.Sprintf(" It shows %s settings, spread over the ranking.", words.OutOf(len(rows), len(c.rows)))
	}
	return f
}

// metricsFigure has a bar chart for each headline metric. One row makes no plot.
func (c *comparison) metricsFigure() *plot.Figure {
	rows := c.sample()
	if len(rows) < 2 {
		return nil
	}
	f := c.barFigure(rows, "metrics", "Headline metrics", "In calls served, longer is better. In every other panel "+
		"shorter is better, but a policy that quits early has fewer chances to go wrong. Cache breaks are planned / forced.", nil)
	f.Columns = [2]int{4, 2}
	for _, m := range c.plottedFields() {
		f.Panels = append(f.Panels, plot.Bars(common.Capital(m.Title), lists.Map(rows, func(r *row) plot.Bar {
			part := plot.Part{Value: m.Value(r), Color: r.family.color()}
			if !m.Compares(r) {
				part.Color = part.Color.Pale()
			}
			return plot.Bar{Parts: []plot.Part{part}, Label: m.Text(r)}
		})))
	}
	return f
}

// billParts are the metrics that a bill is made of, less their suffix. Their colours are none of a policy's.
var billParts = []struct {
	stem string
	plot.Key
}{
	{"output", plot.Key{Label: "output", Patch: 0x222b35}},
	{"uncached", plot.Key{Label: "uncached prompt", Patch: 0x8c6d46}},
	{"cache_write", plot.Key{Label: "cache writes", Patch: 0x66788a}},
	{"cache_read", plot.Key{Label: "cache reads", Patch: 0xb4c2cf}},
	{"reread", plot.Key{Label: "reading again", Patch: 0xe0b84c}},
}

// costFigure splits each row's bill by the kind of token. With no prices, it splits the tokens.
func (c *comparison) costFigure() *plot.Figure {
	rows := lists.Filter(c.sample(), func(r *row) bool { return !r.unpriced })
	if len(rows) < 2 {
		return nil
	}
	title, axis, suffix := "Where the money went", "modelled cost, US dollars", "_usd"
	caption := "Each bar is a whole bill, summary requests included. Compacting sooner shortens the cache reads, and pays for that in " +
		"writes, output and reading again. The floor is the part that no compaction can save. A longer cache lifetime raises it."
	parts := billParts
	if c.basis.Cost != "total_usd" {
		parts = parts[:len(parts)-1]
	}
	if !c.basis.InDollars() {
		title, axis, suffix = "Where the tokens went", "tokens", "_tokens"
		caption = "The route is free or has no known price, so each bar is all the tokens of the accepted requests, summary requests included."
	}
	var legend []plot.Key
	for _, part := range parts {
		legend = append(legend, part.Key)
	}
	tick := func(label string, color plot.Color) {
		legend = append(legend, plot.Key{Label: label, Mark: plot.Mark{Shape: plot.Upright, Color: color, Radius: 5}})
	}
	bound := c.reference(replay.Clairvoyant)
	if c.basis.InDollars() {
		tick(common.FloorLabel, plot.Rust)
		if bound != nil {
			tick(bound.label, plot.Blue)
			caption += common.ClairvoyantCaption
		}
	}
	f := c.barFigure(rows, "cost", title, caption, legend)
	f.XLabel = axis
	cost := c.costField()
	f.Panels = []*plot.Panel{plot.Bars("", lists.Map(rows, func(r *row) plot.Bar {
		bar := plot.Bar{Label: cost.Text(r)}
		total := 0.0
		for _, part := range parts {
			value, _ := metrics.MustFind(part.stem + suffix).Of(r.Metrics)
			total += value
			if r.unequal {
				part.Patch = part.Patch.Pale()
			}
			bar.Parts = append(bar.Parts, plot.Part{Value: value, Color: part.Patch})
		}
		if !c.basis.InDollars() {
			bar.Label = common.FormatValue(metrics.Tokens, total)
			return bar
		}
		if r.isRecording() {
			return bar
		}
		bar.Ticks = []plot.Part{{Value: r.FloorUSD, Color: plot.Rust}}
		if bound != nil && !r.unequal {
			bar.Ticks = append(bar.Ticks, plot.Part{Value: c.cost(bound), Color: plot.Blue})
		}
		return bar
	}))}
	return f
}
