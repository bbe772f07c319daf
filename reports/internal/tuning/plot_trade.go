package tuning

import (
	"slices"

	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

// A layer is one of the two things that tuning trades.
type layer struct {
	title string
	unit  metrics.Unit
	hue   plot.Color
	of    func(*tune.Point) float64
}

// layers are cost, and then lost context if the input can show it.
func (t search) layers() []layer {
	cost := layer{"modelled cost", metrics.Dollars, 0x084081, func(p *tune.Point) float64 { return plot.Tame(p.Cost) }}
	if t.inTokens() {
		cost.title = "uncached prompt tokens"
		cost.unit = metrics.Tokens
	}
	loss := t.loss()
	if _, certainty := loss.Of(&t.Reference.Metrics); certainty == metrics.Unknown {
		return []layer{cost}
	}
	return []layer{cost, {loss.Title, loss.Unit, 0x8c2d04, func(p *tune.Point) float64 {
		value, _ := loss.Of(&p.Metrics)
		return plot.Tame(value)
	}}}
}

// valuesIn are the layer's values at the points that can be compared.
func (l layer) valuesIn(points ...tune.Point) (values []float64) {
	for i := range points {
		if points[i].Comparable {
			values = append(values, l.of(&points[i]))
		}
	}
	return values
}

// extent is the range of some values, or 0 to 0.
func extent(values []float64) (low, high float64) {
	if len(values) == 0 {
		return 0, 0
	}
	return slices.Min(values), slices.Max(values)
}

// A markedPoint has the same label and mark in every plot.
type markedPoint struct {
	*tune.Point
	plot.Key
}

// markedAnswers are the answers that differ from the reference.
func (t search) markedAnswers() []markedPoint {
	var marked []markedPoint
	if !t.Keep {
		ring := plot.Mark{Shape: plot.Dot, Color: plot.Ink, Radius: 6.5, Hollow: true}
		marked = append(marked, markedPoint{&t.Recommended, plot.Key{Label: "recommended", Mark: ring}})
	}
	if t.Cheaper != nil {
		frame := plot.Mark{Shape: plot.Square, Color: plot.Ink, Radius: 6.5, Hollow: true}
		marked = append(marked, markedPoint{&t.Cheaper.Point, plot.Key{Label: "cheaper", Mark: frame}})
	}
	return marked
}

func (t search) markedReferences() []markedPoint {
	var marked []markedPoint
	hues := slices.DeleteFunc(slices.Clone(plot.Hues[:]), func(c plot.Color) bool { return c == plot.Blue })
	for i, p := range plot.Spread(t.references(), plot.MaxCurves) {
		key := plot.Key{
			Label: "reference: " + p.Policy,
			Mark:  plot.Mark{Shape: plot.Shape(1 + i%(plot.FilledShapes-1)), Color: hues[i%len(hues)], Radius: 3.8},
		}
		if !p.Comparable {
			key.Label += " (serves fewer calls; not shown)"
		}
		marked = append(marked, markedPoint{p, key})
	}
	return marked
}

const unsafeLabel = "unsafe: faults, unserved calls or thrashing"

// frontierFigure plots cost against lost context.
func (t search) frontierFigure(cost, loss layer) *plot.Figure {
	setting := plot.Mark{Color: plot.Blue.Pale(), Radius: 2.2}
	frontier := plot.Mark{Color: plot.Blue, Radius: 2.8}
	unsafe := plot.Mark{Shape: plot.Cross, Color: plot.Grey, Radius: 2}
	f := &plot.Figure{
		Name: "frontier", Title: "Cost against " + loss.title, Subtitle: t.title(), XLabel: loss.title, YLabel: cost.title,
		Columns: [2]int{1, 1}, PanelHeight: 300,
		Caption: "Each mark is a setting, and lower left is better. No setting beats those on the frontier on both counts. " +
			"A setting below a reference and not to its right saves money without losing more context. " +
			"Settings that served fewer calls are left out.",
		Legend: []plot.Key{
			{Label: "frontier", Line: plot.Solid(plot.Blue, 1.5), Mark: frontier}, {Label: "safe setting", Mark: setting},
			{Label: unsafeLabel, Mark: unsafe},
		},
	}
	if cost.unit == metrics.Dollars {
		f.YLabel += ", US dollars"
	}
	marked := append(t.markedReferences(), t.markedAnswers()...)
	shown := slices.Clone(t.Points)
	for _, m := range marked {
		f.Legend = append(f.Legend, m.Key)
		shown = append(shown, *m.Point)
	}
	costs := cost.valuesIn(shown...)
	floored := !t.inTokens() && t.Floor > 0 && t.Reference.Comparable
	if floored {
		costs = append(costs, t.Floor)
		f.Legend = append(f.Legend, plot.Key{Label: common.FloorLabel, Line: plot.Dashed(plot.Rust)})
		f.Caption += " The lowest dashed line is the part of the cost that no policy can touch."
	}

	bounds := lists.Filter(t.references(), func(p *tune.Point) bool { return isClairvoyant(p) && p.Comparable })
	if len(bounds) > 0 {
		f.Legend = append(f.Legend, plot.Key{Label: bounds[0].Policy + common.NoRealPolicy, Line: plot.Dashed(plot.Blue)})
	}

	cheapest, dearest := extent(costs)
	least, most := extent(loss.valuesIn(shown...))
	xPad, yPad := max(0.5, (most-least)/25), max(dearest/100, (dearest-cheapest)/16)
	x := plot.Linear(max(-xPad, least-xPad), most+xPad, 1, words.Compact)
	y := common.UnitScale(cost.unit, max(0, cheapest-yPad), dearest+yPad, 10)
	place := func(points ...tune.Point) []plot.XY {
		return lists.Map(lists.Filter(points, func(p tune.Point) bool { return p.Comparable }), func(p tune.Point) plot.XY {
			return plot.Pt(loss.of(&p), cost.of(&p))
		})
	}
	isSafe := func(p tune.Point) bool { return p.Safe }
	isUnsafe := func(p tune.Point) bool { return !p.Safe }
	f.Panels = []*plot.Panel{{X: x, Y: y, Paint: func(a plot.Area) {
		if floored {
			a.Level(plot.Dashed(plot.Rust), t.Floor)
		}
		if len(bounds) > 0 {
			a.Level(plot.Dashed(plot.Blue), bounds[0].Cost)
		}
		a.Scatter(unsafe, place(lists.Filter(t.Points, isUnsafe)...)...)
		a.Scatter(setting, place(lists.Filter(t.Points, isSafe)...)...)
		a.Line(plot.Solid(plot.Blue, 1.5), place(t.Frontier...)...)
		a.Scatter(frontier, place(lists.Filter(t.Frontier, isSafe)...)...)
		a.Scatter(plot.Mark{Shape: plot.Cross, Color: plot.Blue, Radius: 2.4}, place(lists.Filter(t.Frontier, isUnsafe)...)...)
		for _, m := range marked {
			a.Scatter(m.Mark, place(*m.Point)...)
		}
	}}}
	return f
}
