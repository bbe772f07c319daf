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

	"github.com/ctxbench/ctxbench/internal/judge"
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
	rows   []row
	marked []markedRow
}

// plane passes through the first answer that is on the grid.
func (s *search) plane() plane {
	p := plane{axes: s.Axes[:min(2, len(s.Axes))], held: map[string]string{}}
	maps.Copy(p.held, s.Held)
	through := s.Candidates[0].Swept
	for _, m := range slices.Backward(s.markedAnswers()) {
		if m.Swept[s.Axes[0].Key] != "" {
			through = m.Swept
		}
	}
	for _, axis := range s.Axes[len(p.axes):] {
		p.held[axis.Key] = through[axis.Key]
	}
	p.rows = lists.Filter(rowsOf(s.Candidates), p.holds)
	p.marked = lists.Filter(s.markedAnswers(), func(m markedRow) bool { return p.holds(m.row) })
	return p
}

func (p *plane) holds(r row) bool {
	others := maps.Clone(r.Swept)
	for _, axis := range p.axes {
		delete(others, axis.Key)
	}
	return len(others)+len(p.axes) == len(r.Swept) && maps.Equal(others, p.held)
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
func (s *search) settingsFigure() *plot.Figure {
	if len(s.Axes) == 0 || len(s.Candidates) == 0 {
		return nil
	}
	p, sides := s.plane(), []field{s.cost, s.loss}
	if s.verdict.Cautions.Has(judge.LossUnknown) {
		sides = sides[:1]
	}
	f := &plot.Figure{
		Name: "heatmap", Subtitle: common.LabelAt(s.title(), common.SettingOf(p.held, slices.Sorted(maps.Keys(p.held)))),
		Title: common.Capital(words.Join(lists.Map(sides, func(side field) string { return side.Title }))) + " by " +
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
		f.Legend = append(f.Legend, plot.Key{Label: "reference: " + s.Reference.Policy, Line: plot.Dashed(plot.Amber)})
		f.Panels = lists.Map(sides, func(side field) *plot.Panel { return p.linePanel(side, row{&s.Reference}) })
		return f
	}
	f.YLabel = axisName(p.axes[1])
	f.Caption = "Each cell is a setting, and lighter is better. A safe choice lies inside a light patch, away from the crosses: " +
		"a single light cell is more likely luck. Grey cells served fewer calls, and cannot be compared."
	if len(p.rows) < len(p.axes[0].Values)*len(p.axes[1].Values) {
		f.Caption += " Blank cells were not replayed."
	}
	if max(len(p.axes[0].Values), len(p.axes[1].Values)) > maxCells {
		f.Caption += fmt.Sprintf(" An axis shows at most %d of its values.", maxCells)
	}
	f.Legend = append(f.Legend, plot.Key{Label: "served fewer calls", Patch: plot.Grey.Pale()})
	for i, side := range sides {
		f.Panels = append(f.Panels, p.heatPanel(side, heatHues[i]))
	}
	return f
}

func (p *plane) linePanel(side field, reference row) *plot.Panel {
	along := plot.NewAxis(p.axes[0].Key, p.axes[0].Values)
	place := func(r row) plot.XY { return plot.Pt(along.Places[r.Swept[along.Key]], valueOf(side, r)) }
	shown := lists.Filter(p.rows, row.comparable)
	line := lists.Map(shown, place)
	slices.SortStableFunc(line, func(a, b plot.XY) int { return cmp.Compare(a.X, b.X) })
	unsafe := lists.Map(lists.Filter(shown, row.unsafe), place)
	highest := slices.Max(valuesOf(side, append(shown, reference)))
	return &plot.Panel{Title: common.Capital(side.Title), X: along.Scale, Y: common.UnitScale(side.Unit, 0, 1.08*highest, 8), Paint: func(a plot.Area) {
		if reference.Comparable {
			a.Level(plot.Dashed(plot.Amber), valueOf(side, reference))
		}
		a.Line(plot.Solid(plot.Blue, 1.5), line...)
		a.Scatter(plot.Mark{Color: plot.Blue, Radius: 2.2}, line...)
		a.Scatter(plot.Mark{Shape: plot.Cross, Color: plot.Ink, Radius: 3}, unsafe...)
		for _, m := range p.marked {
			a.Scatter(m.Mark, place(m.row))
		}
	}}
}

// shownValues are at most maxCells of an axis's values that were replayed, and those of the answers.
func (p *plane) shownValues(axis tune.Axis) []string {
	replayed := lists.Filter(axis.Values, func(value string) bool {
		return slices.ContainsFunc(p.rows, func(r row) bool { return r.Swept[axis.Key] == value })
	})
	kept := slices.Concat(plot.Spread(replayed, maxCells), lists.Map(p.marked, func(m markedRow) string { return m.Swept[axis.Key] }))
	return lists.Filter(axis.Values, func(value string) bool { return slices.Contains(kept, value) })
}

func (p *plane) heatPanel(side field, hue plot.Color) *plot.Panel {
	xs, ys := p.shownValues(p.axes[0]), p.shownValues(p.axes[1])
	place := func(r row) plot.XY {
		return plot.Pt(float64(slices.Index(xs, r.Swept[p.axes[0].Key])), float64(slices.Index(ys, r.Swept[p.axes[1].Key])))
	}
	values := valuesOf(side, p.rows)
	low, high := slices.Min(values), slices.Max(values)
	// colours gives those of a cell, and of what is drawn over it.
	colours := func(r row) (fill, over plot.Color) {
		const darkFrom = 0.55
		depth := min(1, max(0, plot.Tame((valueOf(side, r)-low)/(high-low))))
		fill = hue.Towards(plot.Paper, 0.95*(1-depth))
		switch {
		case !r.Comparable:
			return plot.Grey.Pale(), plot.Ink
		case depth > darkFrom:
			return fill, plot.Paper
		}
		return fill, plot.Ink
	}
	title := fmt.Sprintf("%s: %s (light) to %s (dark)", common.Capital(side.Title), common.FormatValue(side.Unit, low), common.FormatValue(side.Unit, high))
	return &plot.Panel{Title: title, X: plot.Ordinal(xs, 8), Y: plot.Ordinal(ys, 12), Paint: func(a plot.Area) {
		cell := a.At(plot.Pt(0.5, 0.5)).Sub(a.Canvas.Min)
		digits := digitsThatFit(values, cell)
		for _, r := range p.rows {
			at := place(r)
			if at.X < 0 || at.Y < 0 {
				continue
			}
			fill, over := colours(r)
			a.Box(fill, plot.Pt(at.X-0.48, at.Y-0.48), plot.Pt(at.X+0.48, at.Y+0.48))
			switch {
			case !r.Comparable:
			case !r.Safe:
				a.Scatter(plot.Mark{Shape: plot.Cross, Color: over, Radius: min(3, cell.X/4, cell.Y/4)}, at)
			case digits > 0:
				pen := plot.NewPen(cellText, over).Aligned(draw.XCenter)
				pen.Put(a.Canvas, a.At(at).X, a.At(at).Y, words.Compact(significant(valueOf(side, r), digits)))
			}
		}
		for _, m := range p.marked {
			mark := m.Mark
			_, mark.Color = colours(m.row)
			mark.Radius = max(5, min(cell.X, cell.Y)*0.48)
			mark.Put(a.Canvas, a.At(place(m.row)))
		}
	}}
}

// heatHues are the darkest colours of the maps of cost and of lost context.
var heatHues = [2]plot.Color{0x084081, 0x8c2d04}

func valueOf(side field, r row) float64 {
	value, _ := side.Value(r)
	return value
}

// valuesOf lists a side's values at the rows that can be compared, or just 0 if none can.
func valuesOf(side field, rows []row) []float64 {
	if rows = lists.Filter(rows, row.comparable); len(rows) == 0 {
		return []float64{0}
	}
	return lists.Map(rows, func(r row) float64 { return valueOf(side, r) })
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
