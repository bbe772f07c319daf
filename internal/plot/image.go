package plot

import (
	"bytes"
	"fmt"
	"image/png"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// dotsPerInch is twice a point, which is sharp on dense screens.
const dotsPerInch = 144

// PNG draws the figure at its wide width.
func (f *Figure) PNG() ([]byte, error) {
	l := f.layOut(WideWidth)
	canvas := vgimg.NewWith(vgimg.UseWH(l.width, l.height), vgimg.UseDPI(dotsPerInch))
	l.draw(draw.New(canvas))
	var b bytes.Buffer
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&b, canvas.Image())
	return b.Bytes(), err
}

// SVG draws the figure at a width. Text is placed for Liberation Sans, which a reader may
// not have, so each text states its length and stays in its place under any font.
func (f *Figure) SVG(width vg.Length) ([]byte, error) {
	l := f.layOut(width)
	canvas := &measuringCanvas{Canvas: vgsvg.New(l.width, l.height)}
	l.draw(draw.New(canvas))
	var b bytes.Buffer
	_, err := canvas.WriteTo(&b)
	parts := bytes.SplitAfter(b.Bytes(), []byte("<text "))
	svg := bytes.Clone(parts[0])
	for i, part := range parts[1:] {
		svg = fmt.Appendf(svg, `textLength="%.1f" lengthAdjust="spacingAndGlyphs" `, canvas.lengths[i].Points())
		svg = append(svg, bytes.Replace(part, []byte("Liberation Sans;"), []byte("Liberation Sans,Arial,Helvetica,sans-serif;"), 1)...)
	}
	return svg, err
}

// measuringCanvas notes the length of each text that is drawn on it.
type measuringCanvas struct {
	*vgsvg.Canvas
	lengths []vg.Length
}

func (c *measuringCanvas) FillString(face font.Face, at vg.Point, text string) {
	c.lengths = append(c.lengths, face.Width(text))
	c.Canvas.FillString(face, at, text)
}
