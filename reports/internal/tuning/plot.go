package tuning

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/tune"
)

type series = common.Series[row]

// answerMark is the same in every plot.
func (r row) answerMark() plot.Mark {
	shape := map[string]plot.Shape{"recommended": plot.Dot, "balanced": plot.Diamond, "cheaper": plot.Square}[r.role()]
	return plot.Mark{Shape: shape, Color: plot.Ink, Radius: 6.5, Hollow: true}
}

// marked has a series for the unsafe ones of some rows, and one for each answer among them.
func marked(rows []row) []series {
	cross := plot.Key{Label: "unsafe, or harms a model", Mark: plot.Mark{Shape: plot.Cross, Color: plot.Ink, Radius: 2.5}}
	all := []series{{Key: cross, Rows: lists.Filter(rows, func(r row) bool { return !r.Safe })}}
	for _, r := range lists.Filter(rows, row.isAnswer) {
		all = append(all, series{Key: plot.Key{Label: r.role(), Mark: r.answerMark()}, Rows: []row{r}})
	}
	return all
}

// tradeFigure plots cost against lost context. It is nil if the input cannot show both.
func (s *search) tradeFigure() *plot.Figure {
	const mostTriggers = 6
	all, frontier := s.rows(s.Candidates), s.rows(s.Frontier)
	trade := common.Trade[row]{
		Name: "frontier", Subtitle: s.title(), Basis: s.verdict.Basis, Clairvoyant: lists.Filter(s.references(), row.isClairvoyant),
		Caption: "Each mark is a setting, and lower left is better. The frontier joins those that no other beats on both counts. " +
			"A number is the size at which a setting compacts. Settings that served fewer calls are left out.",
		Series: append([]series{
			{Key: plot.Key{Label: "frontier", Line: plot.Solid(plot.Blue.Pale(), 1.5)}, Rows: frontier},
			{Key: plot.Key{Label: "safe setting", Mark: settingMark}, Rows: lists.Filter(all, func(r row) bool { return r.Safe })},
		}, marked(all)...),
		Named: slices.Concat(s.answerRows(), s.references(),
			plot.Spread(lists.Filter(frontier, func(r row) bool { return r.Trigger > 0 && r.role() == "" }), mostTriggers)),
		Label: func(r row) string {
			if r.isReference {
				return cmp.Or(r.role(), r.Policy)
			}
			return cmp.Or(r.role(), plot.ShortValue(strconv.Itoa(r.Trigger)))
		},
	}
	if s.Reference.Comparable && !s.ofAgent { // far below all that an agent's user can set, it would squash the marks
		trade.Floor = s.Floor
	}
	for i, r := range plot.Spread(s.references(), plot.MaxCurves) {
		mark := plot.Mark{Shape: plot.Shape(1 + i%(plot.FilledShapes-1)), Color: plot.Hue(i), Radius: 3.8}
		trade.Series = append(trade.Series, series{Key: plot.Key{Label: "to beat: " + r.Policy, Mark: mark}, Rows: []row{r}})
	}
	return trade.Figure()
}

var settingMark = plot.Mark{Color: plot.Blue, Radius: 2.2}

// plane is the part of the grid that a map can show: the first two axes, with every other setting held.
type plane struct {
	axes []tune.Axis
	held map[string]string
	rows []row
}

// plane passes through the first answer that is on the grid.
func (s *search) plane() plane {
	p := plane{axes: lists.First(s.Axes, 2), held: map[string]string{}}
	maps.Copy(p.held, s.Held)
	onGrid := lists.Filter(s.answerRows(), func(r row) bool { return r.Swept[s.Axes[0].Key] != "" })
	through := append(onGrid, s.row(&s.Candidates[0]))[0]
	for _, axis := range s.Axes[len(p.axes):] {
		p.held[axis.Key] = through.Swept[axis.Key]
	}
	p.rows = lists.Filter(s.rows(s.Candidates), func(r row) bool {
		others := maps.Clone(r.Swept)
		for _, axis := range p.axes {
			delete(others, axis.Key)
		}
		return len(others)+len(p.axes) == len(r.Swept) && maps.Equal(others, p.held)
	})
	return p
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
	if s.has(judge.LossUnknown) {
		sides = sides[:1]
	}
	f := &plot.Figure{
		Name: "heatmap", Subtitle: common.LabelAt(s.title(), common.SettingOf(p.held, slices.Sorted(maps.Keys(p.held)))),
		Title: common.Capital(words.Join(lists.Map(sides, func(side field) string { return side.Title }))) + " by " +
			strings.Join(lists.Map(p.axes, axisName), " and "),
		XLabel: axisName(p.axes[0]), Columns: [2]int{2, 1}, PanelHeight: 250,
	}
	if len(p.axes) == 1 {
		lines := append([]series{
			{Key: plot.Key{Label: "to beat: " + s.Reference.Policy, Line: plot.Dashed(plot.Amber)}, Rows: []row{s.row(&s.Reference)}},
			{Key: plot.Key{Line: plot.Solid(plot.Blue, 1.5), Mark: settingMark}, Rows: p.rows},
		}, marked(p.rows)...)
		along := plot.NewAxis(p.axes[0].Key, p.axes[0].Values)
		f.Caption, f.Legend = "Lower is better. Settings that served fewer calls are left out.", common.Legend(lines)
		f.Panels = lists.Map(sides, func(side field) *plot.Panel { return common.SweepPanel(side, along, lines) })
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
	f.Legend = append(common.Legend(marked(p.rows)), plot.Key{Label: "served fewer calls", Patch: plot.Grey.Pale()})
	for i, side := range sides {
		f.Panels = append(f.Panels, p.heatPanel(side, heatHues[i]))
	}
	return f
}

// shownValues are at most maxCells of an axis's values that were replayed, and those of the answers.
func (p *plane) shownValues(axis tune.Axis) []string {
	replayed := lists.Filter(axis.Values, func(value string) bool {
		return slices.ContainsFunc(p.rows, func(r row) bool { return r.Swept[axis.Key] == value })
	})
	kept := slices.Concat(plot.Spread(replayed, maxCells), lists.Map(lists.Filter(p.rows, row.isAnswer), func(r row) string { return r.Swept[axis.Key] }))
	return lists.Filter(axis.Values, func(value string) bool { return slices.Contains(kept, value) })
}

func (p *plane) heatPanel(side field, hue plot.Color) *plot.Panel {
	xs, ys := p.shownValues(p.axes[0]), p.shownValues(p.axes[1])
	place := func(r row) plot.XY {
		return plot.Pt(float64(slices.Index(xs, r.Swept[p.axes[0].Key])), float64(slices.Index(ys, r.Swept[p.axes[1].Key])))
	}
	values := lists.Map(lists.Filter(p.rows, side.Compares), func(r row) float64 { return plot.Tame(side.Value(r)) })
	if len(values) == 0 {
		values = []float64{0}
	}
	low, high := slices.Min(values), slices.Max(values)
	// colours gives those of a cell, and of what is drawn over it.
	colours := func(r row) (fill, over plot.Color) {
		const darkFrom = 0.55
		depth := min(1, max(0, plot.Tame((side.Value(r)-low)/(high-low))))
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
				pen.Put(a.Canvas, a.At(at).X, a.At(at).Y, words.Compact(significant(side.Value(r), digits)))
			}
		}
		for _, r := range lists.Filter(p.rows, row.isAnswer) {
			mark := r.answerMark()
			_, mark.Color = colours(r)
			mark.Radius = max(5, min(cell.X, cell.Y)*0.48)
			mark.Put(a.Canvas, a.At(place(r)))
		}
	}}
}

// heatHues are the darkest colours of the maps of cost and of lost context.
var heatHues = [2]plot.Color{0x084081, 0x8c2d04}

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
