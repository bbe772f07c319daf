package plot

import (
	"image/color"
	"math"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/ctxbench/ctxbench/internal/words"
)

// A Color is 0xRRGGBB.
type Color uint32

// RGBA implements color.Color.
func (c Color) RGBA() (r, g, b, a uint32) {
	return color.RGBA{R: uint8(c >> 16), G: uint8(c >> 8), B: uint8(c), A: 0xff}.RGBA()
}

// The colours of text, rules and marks.
const (
	Ink   Color = 0x1f2328
	Muted Color = 0x59636e
	Grey  Color = 0xa8b0b8
	Faint Color = 0xe9ecef
	Paper Color = 0xffffff
	Blue  Color = 0x0072b2
	Amber Color = 0xe69f00
	Rust  Color = 0xd55e00
)

// Hues are Okabe and Ito's colours, then Paul Tol's muted ones: both sets were made for colour-blind
// readers. No 16 colours are distinct to everyone, so a policy also has its name or its shape beside it.
var Hues = [...]Color{
	Amber, 0x56b4e9, 0x009e73, Rust, Blue, 0xcc79a7, 0x332288, 0x999933,
	0x882255, 0x44aa99, 0x117733, 0xaa4499, 0xc9b458, 0xcc6677, 0x6699cc, 0x777777,
}

// Hue is the colour of the nth series.
func Hue(n int) Color { return Hues[n%len(Hues)] }

// Towards moves a colour a share of the way to another.
func (c Color) Towards(other Color, share float64) (mixed Color) {
	for shift := 0; shift < 24; shift += 8 {
		from, to := float64(c>>shift&0xff), float64(other>>shift&0xff)
		mixed |= Color(math.Round(from+(to-from)*share)) << shift
	}
	return mixed
}

// Pale is the colour of what cannot be compared.
func (c Color) Pale() Color { return c.Towards(Paper, 0.6) }

// A Pen writes text.
type Pen struct{ text.Style }

// NewPen writes from a point to the right, centred on its height.
func NewPen(size vg.Length, c Color) Pen {
	return Pen{text.Style{
		Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		XAlign: draw.XLeft, YAlign: draw.YCenter, Handler: plot.DefaultTextHandler,
	}}
}

func (p Pen) bold() Pen {
	p.Font.Weight = xfont.WeightBold
	return p
}

// Aligned is the pen with another alignment.
func (p Pen) Aligned(x text.XAlignment) Pen {
	p.XAlign = x
	return p
}

// Put writes our own text. Users' text goes through a Figure's titles, keys and rows, which make it safe.
func (p Pen) Put(c draw.Canvas, x, y vg.Length, s string) {
	c.FillText(p.Style, vg.Point{X: x, Y: y}, s)
}

// fitted makes users' text safe to draw, and short enough for a width.
func (p Pen) fitted(s string, room vg.Length) string {
	s = words.Clip(words.Line(words.Clip(s, longestDrawn)), longestDrawn)
	short := s
	for limit := len([]rune(s)); limit > 5 && p.Width(short) > room; {
		limit = max(5, min(limit-1, int(vg.Length(limit+1)*room/p.Width(short))))
		short = words.Clip(s, limit)
	}
	return short
}

// longestDrawn is more characters than the widest plot has room for.
const longestDrawn = 160

// Solid is the line of a series.
func Solid(c Color, width vg.Length) draw.LineStyle { return draw.LineStyle{Color: c, Width: width} }

// Dashed is the line of a limit or a reference.
func Dashed(c Color) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: 1, Dashes: []vg.Length{5, 3}}
}

// Dotted is the line of a trigger.
func Dotted(c Color) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: 1, Dashes: []vg.Length{1.5, 2}}
}

// A Shape is a kind of mark.
type Shape uint8

// The shapes.
const (
	Dot Shape = iota
	Square
	Triangle
	Diamond
	Wedge
	Cross
	Upright
)

// FilledShapes is how many of the shapes, from the first, can be filled.
const FilledShapes = int(Cross)

// A Mark is drawn at a point. The zero mark is none.
type Mark struct {
	Shape  Shape
	Color  Color
	Radius vg.Length
	Hollow bool
}

// Put draws the mark.
func (m Mark) Put(c draw.Canvas, at vg.Point) {
	r := m.Radius
	var path vg.Path
	switch m.Shape {
	case Cross:
		c.StrokeLine2(Solid(m.Color, 1.3), at.X-r, at.Y-r, at.X+r, at.Y+r)
		c.StrokeLine2(Solid(m.Color, 1.3), at.X-r, at.Y+r, at.X+r, at.Y-r)
		return
	case Upright:
		c.StrokeLine2(Solid(m.Color, 1.5), at.X, at.Y-r, at.X, at.Y+r)
		return
	case Dot:
		path.Move(vg.Point{X: at.X + r, Y: at.Y})
		path.Arc(at, r, 0, 2*math.Pi)
	case Square:
		path = polygon(at, r*1.25, 4, math.Pi/4)
	case Triangle:
		path = polygon(at, r*1.3, 3, math.Pi/2)
	case Diamond:
		path = polygon(at, r*1.3, 4, 0)
	case Wedge:
		path = polygon(at, r*1.3, 3, -math.Pi/2)
	}
	path.Close()
	if m.Hollow {
		c.SetLineStyle(Solid(m.Color, 1.2))
		c.Stroke(path)
		return
	}
	c.SetColor(m.Color)
	c.Fill(path)
}

func polygon(centre vg.Point, radius vg.Length, corners int, start float64) (path vg.Path) {
	for i := range corners {
		sin, cos := math.Sincos(start + 2*math.Pi*float64(i)/float64(corners))
		corner := centre.Add(vg.Point{X: radius * vg.Length(cos), Y: radius * vg.Length(sin)})
		if i == 0 {
			path.Move(corner)
		} else {
			path.Line(corner)
		}
	}
	return path
}

func fill(c draw.Canvas, with Color, x0, y0, x1, y1 vg.Length) {
	c.SetColor(with)
	c.Fill(vg.Rectangle{Min: vg.Point{X: x0, Y: y0}, Max: vg.Point{X: x1, Y: y1}}.Path())
}
