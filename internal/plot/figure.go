// Package plot draws figures of small panels with gonum/plot, as SVG and PNG. It knows nothing of what they show.
package plot

import (
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Figure is a title, a legend, and under them a grid of panels. It is laid out anew for each width.
type Figure struct {
	// Name is the stem of its files.
	Name            string
	Title, Subtitle string
	Caption         string
	Legend          []Key

	Panels []*Panel
	// Columns is how many panels stand side by side on a wide page and on a narrow one.
	Columns     [2]int
	PanelHeight vg.Length
	// XLabel and YLabel name the axes that the panels share.
	XLabel, YLabel string
	// Rows, in a bar chart, name the bars down the left of each row of panels. Each has a label and a patch, and they set the height.
	Rows []Key
}

// A Key is one item of a legend: a patch, or a line, a mark or both.
type Key struct {
	Label string
	Patch Color
	Line  draw.LineStyle
	Mark  Mark
}

// The widths of a figure, and the heights of its parts, in points.
const (
	WideWidth   vg.Length = 680
	NarrowWidth vg.Length = 320
	margin      vg.Length = 8
	textLine    vg.Length = 15
	barHeight   vg.Length = 16
	keyWidth    vg.Length = 22
)

// The sizes of text, in points.
const (
	titleText = 12
	labelText = 9.5
	tickText  = 9
)

// A layout is a figure at one width.
type layout struct {
	Figure
	width, height vg.Length
	across        int
	// keys has the place of each key: across from the margin, and down from the legend's first line.
	keys []vg.Point
	// head is the height of all that is above the panels.
	head vg.Length
}

func (f *Figure) layOut(width vg.Length) layout {
	l := layout{Figure: *f, width: width, across: f.Columns[0], head: margin + 2*textLine + 6}
	if width < WideWidth {
		l.across = f.Columns[1]
	}
	if len(f.Rows) > 0 {
		l.PanelHeight = vg.Length(len(f.Rows))*barHeight + textLine + 8
	}
	l.across = max(1, min(l.across, len(f.Panels)))
	var at vg.Point
	for i, k := range f.Legend {
		needs := keyWidth + NewPen(labelText, Ink).Width(l.keyLabel(k))
		if at.X > 0 && at.X+needs > width-2*margin {
			at = vg.Point{Y: at.Y + textLine}
		}
		l.keys = append(l.keys, at)
		at.X += needs + 12
		if i == len(f.Legend)-1 {
			l.head += at.Y + textLine + 4
		}
	}
	l.height = l.head + vg.Length((len(f.Panels)+l.across-1)/l.across)*l.PanelHeight + margin
	if f.XLabel != "" {
		l.height += textLine
	}
	return l
}

func (l layout) keyLabel(k Key) string {
	return NewPen(labelText, Ink).fitted(k.Label, l.width-2*margin-keyWidth)
}

func (l layout) draw(c draw.Canvas) {
	fill(c, Paper, 0, 0, l.width, l.height)
	title, subtitle := NewPen(titleText, Ink).bold(), NewPen(labelText, Muted)
	y := l.height - margin - textLine/2
	title.Put(c, margin, y, title.fitted(l.Title, l.width-2*margin))
	subtitle.Put(c, margin, y-textLine, subtitle.fitted(l.Subtitle, l.width-2*margin))
	for i, k := range l.Legend {
		x, y := margin+l.keys[i].X, y-2*textLine-4-l.keys[i].Y
		if k.Patch != 0 {
			fill(c, k.Patch, x+2, y-4, x+keyWidth-6, y+4)
		}
		if k.Line.Width > 0 {
			c.StrokeLine2(k.Line, x, y, x+keyWidth-4, y)
		}
		if k.Mark.Radius > 0 {
			k.Mark.Put(c, vg.Point{X: x + keyWidth/2 - 2, Y: y})
		}
		NewPen(labelText, Ink).Put(c, x+keyWidth, y, l.keyLabel(k))
	}
	l.drawPanels(l.drawAxisLabels(draw.Crop(c, margin, -margin, margin, -l.head)))
}

// drawAxisLabels returns what is left of the canvas.
func (l layout) drawAxisLabels(c draw.Canvas) draw.Canvas {
	label := NewPen(labelText, Muted).Aligned(draw.XCenter)
	if l.XLabel != "" {
		label.Put(c, c.Center().X, c.Min.Y+textLine/2, label.fitted(l.XLabel, c.Size().X))
		c.Min.Y += textLine
	}
	if l.YLabel != "" {
		label.Rotation = math.Pi / 2
		label.Put(c, c.Min.X+textLine/3, c.Center().Y, label.fitted(l.YLabel, c.Size().Y))
		c.Min.X += textLine + 3
	}
	return c
}

func (l layout) drawPanels(c draw.Canvas) {
	const swatch, gap = 12, 12
	const nameShare = 0.36 // of the width, at most, for the names of rows
	names, heading := NewPen(labelText, Ink), NewPen(labelText, Ink).bold()
	var gutter vg.Length
	for _, e := range l.Rows {
		gutter = max(gutter, swatch+names.Width(names.fitted(e.Label, nameShare*l.width))+6)
	}
	each := (c.Size().X - gutter + gap) / vg.Length(l.across)
	for i, p := range l.Panels {
		x, top := c.Min.X+gutter+vg.Length(i%l.across)*each, c.Max.Y-vg.Length(i/l.across)*l.PanelHeight
		cell := draw.Canvas{Canvas: c.Canvas, Rectangle: vg.Rectangle{
			Min: vg.Point{X: x, Y: top - l.PanelHeight + 6}, Max: vg.Point{X: x + each - gap, Y: top},
		}}
		if p.Title != "" {
			heading.Put(c, x, top-textLine/2, heading.fitted(p.Title, each-4))
			cell.Max.Y -= textLine + 2
		}
		p.plot().Draw(cell)
		if i%l.across > 0 {
			continue
		}
		for row, e := range l.Rows {
			y := cell.Y(1 - (float64(row)+0.5)/float64(len(l.Rows)))
			fill(c, e.Patch, c.Min.X, y-4, c.Min.X+8, y+4)
			names.Put(c, c.Min.X+swatch, y, names.fitted(e.Label, nameShare*l.width))
		}
	}
}
