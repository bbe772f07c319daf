package common

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// MaxPoints is the most calls of one session that a plot draws. A result has more only if it was edited.
const MaxPoints = 400

// MaxFollowed is the most sessions that a report plots.
const MaxFollowed = 3

// FloorLabel names the cost that no policy can avoid in a legend.
const FloorLabel = "cost floor"

// ClairvoyantCaption explains the line at the cost of that reference.
const ClairvoyantCaption = " No real policy should expect to get under the line of clairvoyant without losing more context."

// Numbered adds a route's number to the file names of its figures, unless it is the first.
func Numbered(route int, d doc.Document) doc.Document {
	for _, b := range d {
		if b.Figure != nil && route > 0 {
			b.Figure.Name += fmt.Sprintf("-route-%d", route+1)
		}
	}
	return d
}

// unitScale is an axis whose ticks are written in a unit.
func unitScale(unit metrics.Unit, low, high, steps float64) plot.Scale {
	switch unit {
	case metrics.Dollars:
		return plot.Ticked(low, high, 1e-4, steps, words.CompactDollars)
	case metrics.Share:
		return plot.Linear(0, 1.03, 0.25, words.WholePercent)
	case metrics.Seconds:
		return timeScale(low, high, steps)
	default:
		return plot.Ticked(low, high, 1, steps, words.Compact)
	}
}

// timeScale has round ticks in the largest unit that gives it two or more.
func timeScale(low, high, steps float64) plot.Scale {
	size, name := 1.0, "s"
	if high >= 2*time.Hour.Seconds() {
		size, name = time.Hour.Seconds(), "h"
	} else if high >= 2*time.Minute.Seconds() {
		size, name = time.Minute.Seconds(), "min"
	}
	return plot.Ticked(low/size, high/size, 1, steps, func(value float64) string { return words.Compact(value) + name }).Times(size)
}

// A Series is rows that a plot draws alike: with the key's mark, its line or both. With no label it stays out of the legend.
type Series[R Row] struct {
	plot.Key
	Rows []R
}

// Legend has the key of each series that has a label and a row.
func Legend[R Row](all []Series[R]) []plot.Key {
	return lists.Map(lists.Filter(all, func(s Series[R]) bool { return s.Label != "" && len(s.Rows) > 0 }), func(s Series[R]) plot.Key { return s.Key })
}

// SweepPanel draws a field along a setting. A series with no mark does not have that setting, and is a level line.
func SweepPanel[R Row](f Field[R], along plot.Axis, all []Series[R]) *plot.Panel {
	place := func(r R) float64 { return along.Places[r.Values()[along.Key]] }
	shown := func(r R) bool { return f.Compares(r) && !math.IsNaN(f.Value(r)) }
	interval := func(r R) judge.Interval {
		if f.Interval == nil {
			return judge.Interval{}
		}
		return *cmp.Or(f.Interval(r), &judge.Interval{})
	}
	highest := 0.0
	for _, s := range all {
		for _, r := range lists.Filter(s.Rows, shown) {
			highest = max(highest, f.Value(r), interval(r).High)
		}
	}
	return &plot.Panel{Title: Capital(f.Title), X: along.Scale, Y: unitScale(f.Unit, 0, 1.06*highest, 5), Paint: func(a plot.Area) {
		for i, s := range all {
			var unbroken, points []plot.XY
			for _, r := range slices.SortedStableFunc(slices.Values(s.Rows), func(a, b R) int { return cmp.Compare(place(a), place(b)) }) {
				switch p := plot.Pt(place(r), f.Value(r)); {
				case !shown(r):
					a.Line(s.Line, unbroken...)
					unbroken = nil
				case s.Mark.Radius == 0:
					a.Level(s.Line, p.Y)
				default:
					unbroken, points = append(unbroken, p), append(points, p)
					if bounds := interval(r); bounds.High > bounds.Low && len(s.Rows) <= plot.MaxMarks {
						// Each line's bars stand a little apart, so that they do not hide the others'.
						x := p.X + (float64(i)-float64(len(all)-1)/2)*(a.X.High-a.X.Low)/150
						a.Line(plot.Solid(s.Mark.Color.Pale(), 1), plot.Pt(x, bounds.Low), plot.Pt(x, bounds.High))
					}
				}
			}
			a.Line(s.Line, unbroken...)
			if s.Line.Width > 0 { // the line shows the rest
				points = plot.Spread(points, plot.MaxMarks)
			}
			a.Scatter(s.Mark, points...)
		}
	}}
}

// A Trade is the plot of cost against lost context, which run and tune both draw.
// It leaves out the rows that did other work than the best, and those whose cost or lost context is unknown.
type Trade[R Row] struct {
	// Name is the stem of its files, and Caption says what is particular to its marks.
	Name, Subtitle, Caption string
	Basis                   judge.Basis
	// Series are drawn in order.
	Series []Series[R]
	// Named rows have their Label beside them, as far as there is room. The first get the best places.
	Named []R
	Label func(R) string
	// Floor is what the calls cost under any policy, in dollars, or 0. The costs of Clairvoyant rows are drawn as lines too.
	Floor       float64
	Clairvoyant []R
}

// farthestFloor bounds the gap between the floor and the lowest mark, as a multiple of the marks' own spread.
// A floor that lies further down is not drawn, since it would squash the marks together.
const farthestFloor = 3

// Shows reports whether a row has a place on the plot.
func (t *Trade[R]) Shows(r R) bool {
	m, sameCalls := r.Totals()
	score := t.Basis.Score(m)
	return sameCalls && !math.IsNaN(score.Loss+score.Cost)
}

func (t *Trade[R]) points(rows []R) []plot.XY {
	return lists.Map(lists.Filter(rows, t.Shows), func(r R) plot.XY {
		score := t.Basis.Score(totals(r))
		return plot.Pt(plot.Tame(score.Loss), plot.Tame(score.Cost))
	})
}

// Figure draws the trade. It is nil if the series have fewer than two distinct points.
func (t *Trade[R]) Figure() *plot.Figure {
	var points []plot.XY
	for i, s := range t.Series {
		t.Series[i].Rows = lists.Filter(s.Rows, t.Shows)
		points = append(points, t.points(s.Rows)...)
	}
	if len(lists.Distinct(points)) < 2 {
		return nil
	}
	cost, loss := metrics.MustFind(t.Basis.Cost), metrics.MustFind(t.Basis.Loss)
	f := &plot.Figure{
		Name: t.Name, Title: Capital(cost.Title) + " against " + loss.Title, Subtitle: t.Subtitle, PanelHeight: 280,
		XLabel: loss.Title, YLabel: cost.Title + ", modelled", Caption: t.Caption, Legend: Legend(t.Series),
	}
	losses := lists.Map(points, func(p plot.XY) float64 { return p.X })
	costs := lists.Map(points, func(p plot.XY) float64 { return p.Y })

	var levels []float64
	var colors []plot.Color
	level := func(label string, color plot.Color, cost float64) {
		f.Legend, costs = append(f.Legend, plot.Key{Label: label, Line: plot.Dashed(color)}), append(costs, cost)
		levels, colors = append(levels, cost), append(colors, color)
	}
	if bound := t.points(t.Clairvoyant); len(bound) > 0 {
		level("clairvoyant: no real policy should expect to pass it", plot.Blue, bound[0].Y)
		f.Caption += ClairvoyantCaption
	}
	if floor := plot.Tame(t.Floor); t.Basis.InDollars() && floor > 0 {
		f.Caption += " The floor, which these calls cost under any policy, is " + FormatValue(metrics.Dollars, floor) + "."
		if low, high := slices.Min(costs), slices.Max(costs); low-floor <= farthestFloor*(high-low) || len(levels) > 0 {
			level(FloorLabel, plot.Rust, floor)
		}
	}
	f.Panels = []*plot.Panel{{X: paddedScale(loss.Unit, losses), Y: paddedScale(cost.Unit, costs), Paint: func(a plot.Area) {
		for i, cost := range levels {
			a.Level(plot.Dashed(colors[i]), cost)
		}
		for _, s := range t.Series {
			a.Line(s.Line, t.points(s.Rows)...)
			a.Scatter(s.Mark, t.points(s.Rows)...)
		}
		a.Label(t.points(t.Named), lists.Map(lists.Filter(t.Named, t.Shows), t.Label), points, levels...)
	}}}
	return f
}

// paddedScale covers some values, with room for the marks at either end.
func paddedScale(unit metrics.Unit, values []float64) plot.Scale {
	low, high := slices.Min(values), slices.Max(values)
	pad := max(high-low, high/10) / 20
	return unitScale(unit, low-pad, high+pad, 8)
}
