package run

import (
	"maps"
	"slices"

	"gonum.org/v1/plot/vg/draw"

	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// mostNotes is how many values of a setting can be written along its line and still be read.
const mostNotes = 12

// farthestFloor is how many times their own spread the marks may lie above the floor, before drawing it would squash them.
const farthestFloor = 3

// tradeFigure plots cost against lost context. It is nil unless two rows that did the same work can be placed.
func (c *routeComparison) tradeFigure() *plot.Figure {
	cost, loss := c.costField(), c.lossField()
	places := map[*row]plot.XY{}
	for _, e := range c.rows {
		x, knowsLoss := loss.value(e)
		y, knowsCost := cost.value(e)
		if knowsLoss && knowsCost && !e.unequal {
			places[e] = plot.Pt(x, y)
		}
	}
	if len(lists.Distinct(slices.Collect(maps.Values(places)))) < 2 {
		return nil
	}
	f := &plot.Figure{
		Name: "trade", Title: common.Capital(cost.title) + " against " + loss.title, Subtitle: c.title(), PanelHeight: 260,
		XLabel: loss.title, YLabel: cost.title,
		Caption: "Each mark is a policy or one setting of it, and lower left is better. Between two marks of which neither is both " +
			"lower and further left, there is a trade to make.",
	}
	if len(places) < len(c.rows) {
		f.Caption += " Those that served other calls than the best are left out."
	}
	placed := func(e *row) bool {
		_, ok := places[e]
		return ok
	}
	var paints []func(plot.Area)
	for _, family := range c.families {
		rows := lists.Filter(family.rows, placed)
		points := lists.Map(rows, func(e *row) plot.XY { return places[e] })
		if len(points) == 0 || len(paints) > maxBars {
			continue
		}
		mark := plot.Mark{Shape: plot.Shape(family.hue % plot.FilledShapes), Color: family.color(), Radius: 3.6}
		if first := family.rows[0]; first.is(replay.AsRecorded) {
			mark = plot.Mark{Shape: plot.Square, Color: plot.Ink, Radius: 4.4, Hollow: true}
		} else if first.is(replay.Clairvoyant) {
			mark = plot.Mark{Shape: plot.Diamond, Color: plot.Ink, Radius: 4.4, Hollow: true}
		}
		key := plot.Key{Label: family.label, Mark: mark}
		if len(family.keys) > 0 {
			key.Label += ", by " + words.Join(family.keys)
		}
		f.Legend = append(f.Legend, key)
		paints = append(paints, func(a plot.Area) {
			if len(family.keys) == 1 {
				a.Line(plot.Solid(mark.Color.Pale(), 1), points...)
				for _, e := range plot.Spread(rows, mostNotes) {
					a.Note(places[e], e.Swept[family.keys[0]])
				}
			}
			a.Scatter(mark, points...)
		})
	}
	faulty := lists.Filter(c.ranked[len(c.sound):], placed)
	if len(faulty) > 0 {
		cross := plot.Mark{Shape: plot.Cross, Color: plot.Ink, Radius: 5}
		f.Legend = append(f.Legend, plot.Key{Label: "has more faults", Mark: cross})
		f.Caption += " A crossed mark has more faults than the best, which neither axis shows."
		paints = append(paints, func(a plot.Area) { a.Scatter(cross, lists.Map(faulty, func(e *row) plot.XY { return places[e] })...) })
	}
	for i, e := range lists.Filter(c.ranked, func(e *row) bool { return e.chosen }) {
		if place, ok := places[e]; ok && len(e.family.keys) > 0 {
			ring := plot.Mark{Color: []plot.Color{plot.Ink, plot.Rust}[i%2], Radius: 6.5, Hollow: true}
			f.Legend = append(f.Legend, plot.Key{Label: e.label, Mark: ring})
			paints = append(paints, func(a plot.Area) { a.Scatter(ring, place) })
		}
	}

	var losses, costs []float64
	for _, place := range places {
		losses = append(losses, place.X)
		costs = append(costs, place.Y)
	}
	level := func(label string, line draw.LineStyle, y float64) {
		costs = append(costs, y)
		f.Legend = append(f.Legend, plot.Key{Label: label, Line: line})
		paints = append(paints, func(a plot.Area) { a.Level(line, y) })
	}
	if place, ok := places[c.reference(replay.Clairvoyant)]; ok {
		level(c.reference(replay.Clairvoyant).label+common.NoRealPolicy, plot.Dashed(plot.Blue), place.Y)
		f.Caption += " No real policy should expect to get under the line of clairvoyant without losing more context."
	}
	if c.basis.InDollars() {
		f.Caption += " The floor, which these calls cost under any policy, is " + common.Show("floor_usd", c.floor().Metrics) + "."
		low, high := slices.Min(costs), slices.Max(costs)
		if floor := plot.Tame(c.floor().FloorUSD); low-floor <= farthestFloor*(high-low) || c.reference(replay.Clairvoyant) != nil {
			level(common.FloorLabel, plot.Dashed(plot.Rust), floor)
		}
	}
	f.Panels = []*plot.Panel{{X: paddedScale(loss.unit, losses), Y: paddedScale(cost.unit, costs), Paint: func(a plot.Area) {
		for _, paint := range paints {
			paint(a)
		}
	}}}
	return f
}

// paddedScale covers some values, with room for the marks at either end.
func paddedScale(unit metrics.Unit, values []float64) plot.Scale {
	low, high := slices.Min(values), slices.Max(values)
	pad := max(high-low, high/10) / 20
	return common.UnitScale(unit, low-pad, high+pad, 8)
}
