package run

import (
	"strings"

	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// tradeFigure plots cost against lost context. It is nil unless two rows that did the same work can be placed.
func (c *routeComparison) tradeFigure() *plot.Figure {
	placed := func(r *row) bool { return common.Placed(c.basis, r) && !r.unpriced }
	series := func(key plot.Key, rows ...*row) common.Series {
		return common.SeriesOf(c.basis, key, lists.Filter(rows, placed)...)
	}
	trade := common.Trade{
		Name: "trade", Subtitle: c.title(), Basis: c.basis, Floor: c.floor().FloorUSD,
		Caption: "Each mark is a policy or one setting of it, and lower left is better. Between two marks of which neither is both " +
			"lower and further left, there is a trade to make.",
	}
	if lists.Count(c.rows, placed) < len(c.rows) {
		trade.Caption += " Those that served other calls than the best, or that have no price, are left out."
	}
	if c.sideBySide() { // each route has a floor of its own
		trade.Floor = 0
		trade.Caption = strings.Replace(trade.Caption, "a policy or one setting of it", "a row of the table", 1)
	}
	// Marks have their names, but those of a swept setting have only its value.
	named := lists.Filter(c.withReferences(c.leaders(screenRows)), placed)
	if !c.sideBySide() {
		named = lists.Filter(c.sample(), func(r *row) bool { return placed(r) && len(r.family.keys) == 0 })
	}
	trade.Named = series(plot.Key{}, named...)
	trade.Named.Notes = lists.Map(named, func(r *row) string { return r.label })
	for _, f := range c.families[:min(len(c.families), maxBars)] {
		s := series(f.tradeKey(), f.rows...)
		if len(f.keys) == 1 {
			s.Line = plot.Solid(s.Mark.Color.Pale(), 1)
		}
		if len(f.keys) == 1 && !c.sideBySide() {
			s.Notes = lists.Map(lists.Filter(f.rows, placed), func(r *row) string { return r.Swept[f.keys[0]] })
		}
		trade.Series = append(trade.Series, s)
	}
	cross := plot.Key{Label: "has more faults", Mark: plot.Mark{Shape: plot.Cross, Color: plot.Ink, Radius: 5}}
	if faulty := series(cross, c.ranked[c.verdict.Reliable:]...); len(faulty.Points) > 0 {
		trade.Series = append(trade.Series, faulty)
		trade.Caption += " A crossed mark has more faults than the best, which neither axis shows."
	}
	for i, r := range lists.Filter(c.ranked, func(r *row) bool { return r.chosen && len(r.family.keys) > 0 }) {
		ring := plot.Mark{Color: []plot.Color{plot.Ink, plot.Rust}[i%2], Radius: 6.5, Hollow: true}
		trade.Series = append(trade.Series, series(plot.Key{Label: r.label, Mark: ring}, r))
	}
	if bound := c.reference(replay.Clairvoyant); bound != nil {
		trade.Clairvoyant = series(plot.Key{Label: bound.label}, bound)
	}
	return trade.Figure()
}

func (f *family) tradeKey() plot.Key {
	key := plot.Key{Label: f.label, Mark: plot.Mark{Shape: plot.Shape(f.hue % plot.FilledShapes), Color: f.color(), Radius: 3.6}}
	if f.rows[0].is(replay.AsRecorded) {
		key.Mark = plot.Mark{Shape: plot.Square, Color: plot.Ink, Radius: 4.4, Hollow: true}
	} else if f.rows[0].is(replay.Clairvoyant) {
		key.Mark = plot.Mark{Shape: plot.Diamond, Color: plot.Ink, Radius: 4.4, Hollow: true}
	}
	if len(f.keys) > 0 {
		key.Label += ", by " + words.Join(f.keys)
	}
	return key
}
