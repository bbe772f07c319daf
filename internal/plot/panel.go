package plot

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/ctxbench/ctxbench/internal/words"
)

// A Panel is one pair of axes in a figure.
type Panel struct {
	Title string
	X, Y  Scale
	Paint func(Area)
}

// A Scale is the range and the ticks of an axis. With no ticks, the axis is hidden.
type Scale struct {
	Low, High float64
	ticks     []plot.Tick
}

// Tame brings a value from a saved result into the range that can be drawn.
func Tame(value float64) float64 {
	if math.IsNaN(value) {
		return 0
	}
	return min(max(value, -1e15), 1e15)
}

// Linear is a scale over a range, with round ticks that are at least unit apart.
func Linear(low, high, unit float64, label func(float64) string) Scale {
	return Ticked(low, high, unit, 5, label)
}

// Ticked is Linear with up to a given number of steps.
func Ticked(low, high, unit, steps float64, label func(float64) string) Scale {
	low = Tame(low)
	high = max(Tame(high), low+unit, low+math.Abs(low)*1e-3)
	rough := max((high-low)/steps, unit)
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough {
			step *= factor
			break
		}
	}
	s := Scale{Low: low, High: high}
	for n := int(math.Ceil(low/step - 1e-9)); float64(n)*step <= high+step*1e-9; n++ {
		s.ticks = append(s.ticks, plot.Tick{Value: float64(n) * step, Label: label(float64(n) * step)})
	}
	return s
}

// Times is the scale in a unit that is a factor smaller, with the same labels.
func (s Scale) Times(factor float64) Scale {
	scaled := Scale{Low: s.Low * factor, High: s.High * factor}
	for _, tick := range s.ticks {
		scaled.ticks = append(scaled.ticks, plot.Tick{Value: tick.Value * factor, Label: tick.Label})
	}
	return scaled
}

// UpTo is a scale from 0 with some room above a value.
func UpTo(highest, unit float64, label func(float64) string) Scale {
	return Linear(0, 1.06*highest, unit, label)
}

// Ordinal is a scale with a place for each of some values, from 0, and labels on about as many as fit.
func Ordinal(values []string, fit int) Scale {
	s := Scale{Low: -0.5, High: float64(max(1, len(values))) - 0.5}
	for i := 0; i < len(values); i += (len(values) + fit - 1) / fit {
		s.ticks = append(s.ticks, plot.Tick{Value: float64(i), Label: ShortValue(values[i])})
	}
	return s
}

// ShortValue writes the value of a setting as a tick or a label.
func ShortValue(value string) string {
	if n, err := strconv.Atoi(value); err == nil && n >= 1000 {
		return words.Compact(math.Round(float64(n)/100) * 100)
	}
	return words.Clip(words.Line(words.Clip(value, 11)), 11)
}

func (s Scale) apply(axis *plot.Axis) {
	axis.Min, axis.Max = s.Low, s.High
	axis.Padding = 0
	axis.Color, axis.Tick.Color = Grey, Grey
	axis.Tick.Marker = plot.ConstantTicks(s.ticks)
	axis.Tick.Length = 3
	axis.Tick.Label.Font = NewPen(tickText, Muted).Font
	axis.Tick.Label.Color = Muted
	if len(s.ticks) == 0 {
		axis.Width = 0
	}
}

func (p *Panel) plot() *plot.Plot {
	chart := plot.New()
	chart.BackgroundColor = nil
	p.X.apply(&chart.X)
	p.Y.apply(&chart.Y)
	chart.Add(p)
	return chart
}

// Plot implements plot.Plotter.
func (p *Panel) Plot(c draw.Canvas, _ *plot.Plot) {
	a := Area{c, p.X, p.Y}
	for _, tick := range p.Y.ticks {
		a.Line(Solid(Faint, 0.5), XY{p.X.Low, tick.Value}, XY{p.X.High, tick.Value})
	}
	p.Paint(a)
}

// An XY is a point in the units of a panel's axes.
type XY struct{ X, Y float64 }

// Pt is short for an XY.
func Pt(x, y float64) XY { return XY{x, y} }

// An Area is the inside of a panel. What lies beyond its edges is drawn on them.
type Area struct {
	Canvas draw.Canvas
	X, Y   Scale
}

// At is where a point lies on the canvas.
func (a Area) At(p XY) vg.Point {
	place := func(s Scale, value float64) float64 { return min(max(Tame((value-s.Low)/(s.High-s.Low)), 0), 1) }
	return vg.Point{X: a.Canvas.X(place(a.X, p.X)), Y: a.Canvas.Y(place(a.Y, p.Y))}
}

// Holds reports whether a point is inside the panel.
func (a Area) Holds(p XY) bool {
	return p.X >= a.X.Low && p.X <= a.X.High && p.Y >= a.Y.Low && p.Y <= a.Y.High
}

// Line joins points, unless its style is the zero one.
func (a Area) Line(style draw.LineStyle, points ...XY) {
	if len(points) > 1 && style.Width > 0 {
		a.Canvas.StrokeLines(style, a.path(points))
	}
}

func (a Area) path(points []XY) []vg.Point {
	path := make([]vg.Point, len(points))
	for i, p := range points {
		path[i] = a.At(p)
	}
	return path
}

// Level draws a line across the panel.
func (a Area) Level(style draw.LineStyle, y float64) { a.Line(style, XY{a.X.Low, y}, XY{a.X.High, y}) }

// Fill fills the polygon with these corners.
func (a Area) Fill(with Color, corners ...XY) { a.Canvas.FillPolygon(with, a.path(corners)) }

// Box fills the rectangle between two corners.
func (a Area) Box(with Color, from, to XY) {
	p, q := a.At(from), a.At(to)
	if p.X != q.X && p.Y != q.Y {
		fill(a.Canvas, with, p.X, p.Y, q.X, q.Y)
	}
}

// Scatter marks points. It leaves out those that an earlier one would hide, which bounds the size of the plot.
func (a Area) Scatter(m Mark, points ...XY) {
	if m.Radius == 0 {
		return
	}
	taken := map[[2]int]bool{}
	for _, p := range points {
		at := a.At(p)
		if cell := [2]int{int(at.X / m.Radius), int(at.Y / m.Radius)}; !taken[cell] {
			taken[cell] = true
			m.Put(a.Canvas, at)
		}
	}
}
