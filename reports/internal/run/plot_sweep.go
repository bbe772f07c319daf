package run

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// mainSweep is the swept setting that took the most values, if any was swept. The reserve wins a tie, as it is the usual question.
func (c *routeComparison) mainSweep() (plot.Axis, bool) {
	var main string
	var most []string
	for _, key := range lists.Distinct(slices.Concat(lists.Map(c.families, func(f *family) []string { return f.keys })...)) {
		values := lists.Filter(lists.Distinct(lists.Map(c.rows, func(r *row) string { return r.Swept[key] })), func(value string) bool { return value != "" })
		if len(values) > len(most) || len(values) == len(most) && key == "reserve" {
			main, most = key, values
		}
	}
	return plot.NewAxis(main, most), len(most) > 0
}

// A curve is the rows of a family that differ only along a sweep. One that was not swept has a single row.
type curve struct {
	plot.Key
	rows []*row
}

// curves returns the lines of a sweep, and how many there were to choose from.
func (c *routeComparison) curves(along plot.Axis) (shown []*curve, all int) {
	for _, f := range c.families {
		others := slices.DeleteFunc(slices.Clone(f.keys), func(key string) bool { return key == along.Key })
		var own []*curve
		index := map[string]*curve{}
		for _, r := range f.rows {
			label := common.LabelAt(f.label, common.SettingOf(r.Swept, others))
			if index[label] == nil {
				index[label] = &curve{Key: plot.Key{Label: label}}
				own = append(own, index[label])
			}
			index[label].rows = append(index[label].rows, r)
		}
		all += len(own)
		own = plot.Spread(own, min(plot.FilledShapes, max(1, plot.MaxCurves/len(c.families))))
		for i, line := range own {
			slices.SortStableFunc(line.rows, func(a, b *row) int {
				return cmp.Compare(along.Places[a.Swept[along.Key]], along.Places[b.Swept[along.Key]])
			})
			with := f.color().Towards(plot.Ink, 0.9*float64(i)/float64(len(own)))
			line.Line = plot.Dashed(with)
			if f.rows[0].is(replay.Clairvoyant) {
				line.Line = plot.Dotted(plot.Ink)
			}
			if len(others) < len(f.keys) {
				line.Line = plot.Solid(with, 1.3)
				line.Mark = plot.Mark{Shape: plot.Shape((f.hue + i) % plot.FilledShapes), Color: with, Radius: 2.4}
			}
		}
		shown = append(shown, own...)
	}
	return shown[:min(len(shown), plot.MaxCurves)], all
}

// sweepFigure draws each headline metric across a swept setting.
func (c *routeComparison) sweepFigure(along plot.Axis) *plot.Figure {
	curves, all := c.curves(along)
	f := &plot.Figure{
		Name: "metrics", Title: "Headline metrics by " + along.Key, Subtitle: c.title(), XLabel: along.Key,
		Columns: [2]int{4, 2}, PanelHeight: 135,
		Caption: "Read calls served first, where higher is better. In every other panel lower is better.",
	}
	if along.Key == "reserve" || along.Key == "window" {
		f.XLabel += ", tokens"
	}
	for _, line := range curves {
		f.Legend = append(f.Legend, line.Key)
	}
	for _, m := range c.plottedFields() {
		f.Panels = append(f.Panels, sweepPanel(m, along, curves))
	}
	if c.onlyGuards() {
		f.Caption += " The upright bars are 95% intervals."
	} else {
		f.Caption += " Cost, lost context and waiting are left out where a setting did not serve the same calls as the best."
	}
	if c.pooled() {
		f.Caption += " Counts and dollars are summed over the windows."
	}
	if slices.ContainsFunc(curves, func(line *curve) bool { return line.Mark.Radius == 0 }) {
		f.Caption += " A dashed line is a policy or a reference that has no such setting in this run."
	}
	if len(curves) < all {
		f.Caption += fmt.Sprintf(" It shows %s lines.", words.OutOf(len(curves), all))
	}
	return f
}

func sweepPanel(m field, along plot.Axis, curves []*curve) *plot.Panel {
	value := func(r *row) (float64, bool) {
		v, known := m.Value(r)
		return v, known && (!m.GrowsWithWork || !r.unequal)
	}
	interval := func(r *row) judge.Interval {
		if m.Interval != nil {
			if bounds := m.Interval(r); bounds != nil {
				return *bounds
			}
		}
		return judge.Interval{}
	}
	highest := 0.0
	for _, line := range curves {
		for _, r := range line.rows {
			if v, ok := value(r); ok {
				highest = max(highest, v, interval(r).High)
			}
		}
	}
	return &plot.Panel{Title: common.Capital(m.Title), X: along.Scale, Y: common.UnitScale(m.Unit, 0, 1.06*highest, 5), Paint: func(a plot.Area) {
		for i, line := range curves {
			var run, points []plot.XY
			for _, r := range line.rows {
				v, ok := value(r)
				p := plot.Pt(along.Places[r.Swept[along.Key]], v)
				switch {
				case !ok:
					a.Line(line.Line, run...)
					run = nil
				case line.Mark.Radius == 0:
					a.Level(line.Line, v)
				default:
					run = append(run, p)
					points = append(points, p)
					if bounds := interval(r); bounds.High > bounds.Low && len(line.rows) <= plot.MaxMarks {
						// Each line's bars stand a little apart, so that they do not hide the others'.
						x := p.X + (float64(i)-float64(len(curves)-1)/2)*(a.X.High-a.X.Low)/150
						a.Line(plot.Solid(line.Mark.Color.Pale(), 1), plot.Pt(x, bounds.Low), plot.Pt(x, bounds.High))
					}
				}
			}
			a.Line(line.Line, run...)
			a.Scatter(line.Mark, plot.Spread(points, plot.MaxMarks)...)
		}
	}}
}
