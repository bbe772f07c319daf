package tuning

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

// plane is the part of the grid that a map can show: the first two axes, with every other setting held.
type plane struct {
	axes   []tune.Axis
	held   map[string]string
	points []tune.Point
	marked []markedPoint
}

// plane passes through the first answer that is on the grid.
func (t search) plane() plane {
	p := plane{axes: t.Axes[:min(2, len(t.Axes))], held: map[string]string{}}
	maps.Copy(p.held, t.Held)
	through := t.Points[0].Swept
	for _, m := range slices.Backward(t.markedAnswers()) {
		if m.Swept[t.Axes[0].Key] != "" {
			through = m.Swept
		}
	}
	for _, axis := range t.Axes[len(p.axes):] {
		p.held[axis.Key] = through[axis.Key]
	}
	p.points = lists.Filter(t.Points, func(point tune.Point) bool { return p.holds(&point) })
	p.marked = lists.Filter(t.markedAnswers(), func(m markedPoint) bool { return p.holds(m.Point) })
	return p
}

func (p *plane) holds(point *tune.Point) bool {
	others := maps.Clone(point.Swept)
	for _, axis := range p.axes {
		delete(others, axis.Key)
	}
	return len(others)+len(p.axes) == len(point.Swept) && maps.Equal(others, p.held)
}

// maxCells is the most values of one axis that a heat map shows.
const maxCells = 32

// axisName is an axis's key, unless that would not read as a name.
func axisName(axis tune.Axis) string {
	if axis.Key == "at" {
		return "trigger (at)"
	}
	return axis.Key
}

// settingsFigure maps cost and lost context over the first two axes, or draws them along the only one.
func (t search) settingsFigure() *plot.Figure {
	p := t.plane()
	layers := t.layers()
	f := &plot.Figure{
		Name: "heatmap", Subtitle: common.LabelAt(t.title(), common.SettingOf(p.held, slices.Sorted(maps.Keys(p.held)))),
		Title: common.Capital(words.Join(lists.Map(layers, func(l layer) string { return l.title }))) + " by " +
			strings.Join(lists.Map(p.axes, axisName), " and "),
		XLabel: axisName(p.axes[0]), Columns: [2]int{2, 1}, PanelHeight: 250,
		Legend: []plot.Key{{Label: unsafeLabel, Mark: plot.Mark{Shape: plot.Cross, Color: plot.Ink, Radius: 2.5}}},
	}
	for _, m := range p.marked {
		f.Legend = append(f.Legend, m.Key)
	}
	if len(p.axes) == 1 {
		f.PanelHeight = 200
		f.Caption = "Lower is better. The dashed line is the reference. Settings that served fewer calls are left out."
		f.Legend = append(f.Legend, plot.Key{Label: "reference: " + t.Reference.Policy, Line: plot.Dashed(plot.Amber)})
		f.Panels = lists.Map(layers, func(l layer) *plot.Panel { return p.linePanel(l, &t.Reference) })
		return f
	}
	f.YLabel = axisName(p.axes[1])
	f.Caption = "Each cell is a setting, and lighter is better. A safe choice lies inside a light patch, away from the crosses: " +
		"a single light cell is more likely luck. Grey cells served fewer calls, and cannot be compared."
	if len(p.points) < len(p.axes[0].Values)*len(p.axes[1].Values) {
		f.Caption += " Blank cells were not replayed."
	}
	if max(len(p.axes[0].Values), len(p.axes[1].Values)) > maxCells {
		f.Caption += fmt.Sprintf(" An axis shows at most %d of its values.", maxCells)
	}
	f.Legend = append(f.Legend, plot.Key{Label: "served fewer calls", Patch: plot.Grey.Pale()})
	f.Panels = lists.Map(layers, p.heatPanel)
	return f
}

func (p *plane) linePanel(l layer, reference *tune.Point) *plot.Panel {
	along := plot.NewAxis(p.axes[0].Key, p.axes[0].Values)
	place := func(point tune.Point) plot.XY { return plot.Pt(along.Places[point.Swept[along.Key]], l.of(&point)) }
	shown := lists.Filter(p.points, func(point tune.Point) bool { return point.Comparable })
	line := lists.Map(shown, place)
	slices.SortStableFunc(line, func(a, b plot.XY) int { return cmp.Compare(a.X, b.X) })
	unsafe := lists.Map(lists.Filter(shown, func(point tune.Point) bool { return !point.Safe }), place)
	_, highest := extent(l.valuesIn(append(shown, *reference)...))
	return &plot.Panel{Title: common.Capital(l.title), X: along.Scale, Y: common.UnitScale(l.unit, 0, 1.08*highest, 8), Paint: func(a plot.Area) {
		if reference.Comparable {
			a.Level(plot.Dashed(plot.Amber), l.of(reference))
		}
		a.Line(plot.Solid(plot.Blue, 1.5), line...)
		a.Scatter(plot.Mark{Color: plot.Blue, Radius: 2.2}, line...)
		a.Scatter(plot.Mark{Shape: plot.Cross, Color: plot.Ink, Radius: 3}, unsafe...)
		for _, m := range p.marked {
			a.Scatter(m.Mark, place(*m.Point))
		}
	}}
}

// shownValues are at most maxCells of an axis's values that were replayed, and those of the answers.
func (p *plane) shownValues(axis tune.Axis) []string {
	replayed := lists.Filter(axis.Values, func(value string) bool {
		return slices.ContainsFunc(p.points, func(point tune.Point) bool { return point.Swept[axis.Key] == value })
	})
	kept := slices.Concat(plot.Spread(replayed, maxCells), lists.Map(p.marked, func(m markedPoint) string { return m.Swept[axis.Key] }))
	return lists.Filter(axis.Values, func(value string) bool { return slices.Contains(kept, value) })
}

func (p *plane) heatPanel(l layer) *plot.Panel {
	xs, ys := p.shownValues(p.axes[0]), p.shownValues(p.axes[1])
	place := func(point *tune.Point) plot.XY {
		return plot.Pt(float64(slices.Index(xs, point.Swept[p.axes[0].Key])), float64(slices.Index(ys, point.Swept[p.axes[1].Key])))
	}
	values := l.valuesIn(p.points...)
	low, high := extent(values)
	// colours gives those of a cell, and of what is drawn over it.
	colours := func(point *tune.Point) (fill, over plot.Color) {
		const darkFrom = 0.55
		depth := min(1, max(0, plot.Tame((l.of(point)-low)/(high-low))))
		fill = l.hue.Towards(plot.Paper, 0.95*(1-depth))
		switch {
		case !point.Comparable:
			return plot.Grey.Pale(), plot.Ink
		case depth > darkFrom:
			return fill, plot.Paper
		}
		return fill, plot.Ink
	}
	title := fmt.Sprintf("%s: %s (light) to %s (dark)", common.Capital(l.title), common.FormatValue(l.unit, low), common.FormatValue(l.unit, high))
	return &plot.Panel{Title: title, X: plot.Ordinal(xs, 8), Y: plot.Ordinal(ys, 12), Paint: func(a plot.Area) {
		cell := a.At(plot.Pt(0.5, 0.5)).Sub(a.Canvas.Min)
		digits := digitsThatFit(values, cell)
		for i := range p.points {
			point := &p.points[i]
			at := place(point)
			if at.X < 0 || at.Y < 0 {
				continue
			}
			fill, over := colours(point)
			a.Box(fill, plot.Pt(at.X-0.48, at.Y-0.48), plot.Pt(at.X+0.48, at.Y+0.48))
			switch {
			case !point.Comparable:
			case !point.Safe:
				a.Scatter(plot.Mark{Shape: plot.Cross, Color: over, Radius: min(3, cell.X/4, cell.Y/4)}, at)
			case digits > 0:
				pen := plot.NewPen(cellText, over).Aligned(draw.XCenter)
				pen.Put(a.Canvas, a.At(at).X, a.At(at).Y, words.Compact(significant(l.of(point), digits)))
			}
		}
		for _, m := range p.marked {
			mark := m.Mark
			_, mark.Color = colours(m.Point)
			mark.Radius = max(5, min(cell.X, cell.Y)*0.48)
			mark.Put(a.Canvas, a.At(place(m.Point)))
		}
	}}
}

const cellText = 7.5

// digitsThatFit is how many significant figures every cell has room for, or 0.
func digitsThatFit(values []float64, cell vg.Point) int {
	for digits := 3; digits >= 2 && cell.Y > 1.5*cellText; digits-- {
		if !slices.ContainsFunc(values, func(v float64) bool {
			return plot.NewPen(cellText, plot.Ink).Width(words.Compact(significant(v, digits))) > cell.X-3
		}) {
			return digits
		}
	}
	return 0
}

func significant(value float64, digits int) float64 {
	if value <= 0 {
		return 0
	}
	step := math.Pow(10, math.Floor(math.Log10(value))+1-float64(digits))
	if value < 1000 {
		step = min(step, 1) // 106 takes no more room than 110
	}
	return plot.Tame(math.Round(value/step) * step)
}
