package common

import (
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// A Trade is the plot of cost against lost context, which run and tune both draw.
type Trade struct {
	// Name is the stem of its files, and Caption says what is particular to its marks.
	Name, Subtitle, Caption string
	Basis                   judge.Basis
	// Series are drawn in order. The X of a point is its lost context, and the Y its cost.
	Series []Series
	// Named has the points whose Notes are names, which are kept clear of each other.
	Named Series
	// Floor is what the calls cost under any policy, in dollars, or 0.
	Floor float64
	// Clairvoyant, if it has a point, is drawn as a line at that cost.
	Clairvoyant Series
}

// A Series is points that share a mark, and a line if the key has one. With no label it stays out of the legend.
type Series struct {
	plot.Key
	Points []plot.XY
	// Notes has a short text for each point, or is empty.
	Notes []string
}

// mostNotes is how many notes can be written along one series and still be read.
const mostNotes = 12

// farthestFloor bounds the gap between the floor and the lowest mark, as a multiple of the marks' own spread.
// A floor that lies further down is not drawn, since it would squash the marks together.
const farthestFloor = 3

// SeriesOf places rows on a Trade. It leaves out those that are not Placed.
func SeriesOf[R Row](basis judge.Basis, key plot.Key, rows ...R) Series {
	s := Series{Key: key}
	for _, r := range rows {
		if score := basis.Score(totals(r)); Placed(basis, r) {
			s.Points = append(s.Points, plot.Pt(plot.Tame(score.Loss), plot.Tame(score.Cost)))
		}
	}
	return s
}

// Placed reports whether a Trade can show a row: it did the same work as the best, and its cost and lost context are known.
func Placed(basis judge.Basis, r Row) bool {
	m, same := r.Totals()
	score := basis.Score(m)
	return same && !math.IsNaN(score.Loss+score.Cost)
}

// Figure draws the trade. It is nil if the series have fewer than two distinct points.
func (t *Trade) Figure() *plot.Figure {
	cost, loss := metrics.MustFind(t.Basis.Cost), metrics.MustFind(t.Basis.Loss)
	f := &plot.Figure{
		Name: t.Name, Title: Capital(cost.Title) + " against " + loss.Title, Subtitle: t.Subtitle, PanelHeight: 280,
		XLabel: loss.Title, YLabel: cost.Title, Caption: t.Caption,
	}
	if t.Basis.InDollars() {
		f.YLabel += ", modelled"
	}
	var points []plot.XY
	for _, s := range t.Series {
		points = append(points, s.Points...)
		if s.Label != "" && len(s.Points) > 0 {
			f.Legend = append(f.Legend, s.Key)
		}
	}
	if len(lists.Distinct(points)) < 2 {
		return nil
	}
	losses := lists.Map(points, func(p plot.XY) float64 { return p.X })
	costs := lists.Map(points, func(p plot.XY) float64 { return p.Y })

	var levels []Series
	if bound := t.Clairvoyant; len(bound.Points) > 0 {
		levels = append(levels, level(bound.Label+": no real policy should expect to pass it", plot.Blue, bound.Points[0].Y))
		f.Caption += " No real policy should expect to get under the line of clairvoyant without losing more context."
	}
	if floor := plot.Tame(t.Floor); t.Basis.InDollars() && floor > 0 {
		f.Caption += " The floor, which these calls cost under any policy, is " + FormatValue(metrics.Dollars, floor) + "."
		if low, high := slices.Min(costs), slices.Max(costs); low-floor <= farthestFloor*(high-low) || len(levels) > 0 {
			levels = append(levels, level(FloorLabel, plot.Rust, floor))
		}
	}
	for _, l := range levels {
		f.Legend = append(f.Legend, l.Key)
		costs = append(costs, l.Points[0].Y)
	}
	f.Panels = []*plot.Panel{{X: paddedScale(loss.Unit, losses), Y: paddedScale(cost.Unit, costs), Paint: func(a plot.Area) {
		for _, l := range levels {
			a.Level(l.Line, l.Points[0].Y)
		}
		for _, s := range t.Series {
			s.paint(a)
		}
		a.Label(t.Named.Points, t.Named.Notes)
	}}}
	return f
}

func level(label string, color plot.Color, cost float64) Series {
	return Series{Key: plot.Key{Label: label, Line: plot.Dashed(color)}, Points: []plot.XY{{Y: cost}}}
}

func (s Series) paint(a plot.Area) {
	if s.Line.Width > 0 {
		a.Line(s.Line, s.Points...)
	}
	noted := plot.Spread(s.Points, mostNotes)
	for i, note := range plot.Spread(s.Notes, mostNotes) {
		a.Note(noted[i], note)
	}
	if s.Mark.Radius > 0 {
		a.Scatter(s.Mark, s.Points...)
	}
}

// paddedScale covers some values, with room for the marks at either end.
func paddedScale(unit metrics.Unit, values []float64) plot.Scale {
	low, high := slices.Min(values), slices.Max(values)
	pad := max(high-low, high/10) / 20
	return UnitScale(unit, low-pad, high+pad, 8)
}
