package run

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

type series = common.Series[*row]

// tradeFigure plots cost against lost context. It is nil unless two rows that did the same work can be placed.
func (c *comparison) tradeFigure() *plot.Figure {
	priced := func(rows []*row) []*row { return lists.Filter(rows, func(r *row) bool { return !r.unpriced }) }
	trade := common.Trade[*row]{
		Name: "trade", Subtitle: c.title(), Basis: c.basis, Floor: c.floor().FloorUSD, Named: priced(c.sample()),
		Caption: "Each mark is a row of the table, and lower left is better. If one mark is lower and another is further left, " +
			"there is a trade to make between them.",
		Label: func(r *row) string {
			if keys := r.family.keys; len(keys) == 1 && !c.sideBySide() { // the legend has the rest of its name
				return plot.ShortValue(r.Swept[keys[0]])
			}
			return r.label
		},
	}
	if c.sideBySide() { // each route has a floor of its own
		trade.Floor, trade.Named = 0, priced(c.withReferences(c.leaders(screenRows)))
	} else {
		trade.Named = lists.Filter(trade.Named, func(r *row) bool { return len(r.family.keys) < 2 })
	}
	if lists.Count(priced(c.rows), trade.Shows) < len(c.rows) {
		trade.Caption += " Rows that served other calls than the best, or that have no price, are left out."
	}
	for _, f := range lists.First(c.families, maxBars) {
		trade.Series = append(trade.Series, series{Key: f.tradeKey(), Rows: priced(f.rows)})
	}
	cross := plot.Key{Label: "has more faults than the best", Mark: plot.Mark{Shape: plot.Cross, Color: plot.Ink, Radius: 5}}
	trade.Series = append(trade.Series, series{Key: cross, Rows: priced(c.ranked[c.verdict.Reliable:])})
	for i, r := range lists.Filter(c.ranked, func(r *row) bool { return r.chosen && len(r.family.keys) > 0 }) {
		ring := plot.Mark{Color: []plot.Color{plot.Ink, plot.Rust}[i%2], Radius: 6.5, Hollow: true}
		trade.Series = append(trade.Series, series{Key: plot.Key{Label: r.label, Mark: ring}, Rows: []*row{r}})
	}
	if bound := c.reference(replay.Clairvoyant); bound != nil {
		trade.Clairvoyant = []*row{bound}
	}
	return trade.Figure()
}

func (f *family) tradeKey() plot.Key {
	key := plot.Key{Label: f.label, Mark: plot.Mark{Shape: plot.Shape(f.hue % plot.FilledShapes), Color: f.color(), Radius: 3.6}}
	if f.rows[0].isRecording() {
		key.Mark = plot.Mark{Shape: plot.Square, Color: plot.Ink, Radius: 4.4, Hollow: true}
	} else if f.rows[0].is(replay.Clairvoyant) {
		key.Mark = plot.Mark{Shape: plot.Diamond, Color: plot.Ink, Radius: 4.4, Hollow: true}
	}
	if len(f.keys) > 0 {
		key.Label += ", by " + words.Join(f.keys)
	}
	if len(f.keys) == 1 {
		key.Line = plot.Solid(key.Mark.Color.Pale(), 1)
	}
	return key
}

// mainSweep is the swept setting that took the most values, if any was swept. The reserve wins a tie, as it is the usual question.
func (c *comparison) mainSweep() (main string, most []string) {
	for _, key := range lists.Distinct(slices.Concat(lists.Map(c.families, func(f *family) []string { return f.keys })...)) {
		if values := valuesOf(c.rows, key); len(values) > len(most) || len(values) == len(most) && key == "reserve" {
			main, most = key, values
		}
	}
	return main, most
}

// curves has a line for the rows of a family that differ only in one key. It also returns how many there were to choose from.
func (c *comparison) curves(key string) (shown []series, all int) {
	for _, f := range c.families {
		lines := lists.Group(f.rows, func(r *row) string { return r.labelWithout(key) })
		all += len(lines)
		lines = plot.Spread(lines, min(plot.FilledShapes, max(1, plot.MaxCurves/len(c.families))))
		for i, rows := range lines {
			color := f.color().Towards(plot.Ink, 0.9*float64(i)/float64(len(lines)))
			style := plot.Key{Label: rows[0].labelWithout(key), Line: plot.Dashed(color)}
			if slices.Contains(f.keys, key) {
				style.Line = plot.Solid(color, 1.3)
				style.Mark = plot.Mark{Shape: plot.Shape((f.hue + i) % plot.FilledShapes), Color: color, Radius: 2.4}
			} else if rows[0].is(replay.Clairvoyant) {
				style.Line = plot.Dotted(plot.Ink)
			}
			shown = append(shown, series{Key: style, Rows: rows})
		}
	}
	return lists.First(shown, plot.MaxCurves), all
}

// sweepFigure draws each headline metric across a swept setting. It is nil if none was swept.
func (c *comparison) sweepFigure() *plot.Figure {
	key, values := c.mainSweep()
	if len(values) == 0 {
		return nil
	}
	curves, all := c.curves(key)
	f := &plot.Figure{
		Name: "metrics", Title: "Headline metrics by " + key, Subtitle: c.title(), XLabel: key,
		Columns: [2]int{4, 2}, PanelHeight: 135, Legend: common.Legend(curves),
		Caption: "Read calls served first, where higher is better. In every other panel lower is better.",
		Panels:  lists.Map(c.plottedFields(), func(m field) *plot.Panel { return common.SweepPanel(m, plot.NewAxis(key, values), curves) }),
	}
	if key == "reserve" || key == "window" {
		f.XLabel += ", tokens"
	}
	if c.onlyGuards() {
		f.Caption += " The upright bars are 95% intervals."
	} else {
		f.Caption += " Cost, lost context and waiting are left out where a setting did not serve the same calls as the best."
	}
	if slices.ContainsFunc(curves, func(line series) bool { return line.Mark.Radius == 0 }) {
		f.Caption += " A dashed line is a policy or a reference that has no such setting in this run."
	}
	if len(curves) < all {
		f.Caption += fmt.Sprintf(" It shows %s lines.", words.OutOf(len(curves), all))
	}
	return f
}
