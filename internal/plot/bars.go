package plot

import "gonum.org/v1/plot/vg"

// A Bar is one row of a bar chart: parts laid end to end, and a label after them.
type Bar struct {
	Parts []Part
	Label string
	// Ticks are upright lines across the bar, each at its Value.
	Ticks []Part
}

// A Part is a length in a colour.
type Part struct {
	Value float64
	Color Color
}

func (b Bar) length() (sum float64) {
	for _, part := range b.Parts {
		sum += Tame(part.Value)
	}
	return sum
}

// Half the thickness of a bar and half the height of a tick, in rows.
const (
	halfBar  = 0.36
	halfTick = 0.46
)

// Bars is a panel with a row for each bar. Figure.Rows names them.
func Bars(title string, bars []Bar) *Panel {
	labels := NewPen(tickText, Ink)
	longest := 1e-9 // a scale needs a length
	var room vg.Length
	for _, bar := range bars {
		longest = max(longest, bar.length())
		for _, tick := range bar.Ticks {
			longest = max(longest, Tame(tick.Value))
		}
		room = max(room, labels.Width(bar.Label)+4)
	}
	paint := func(a Area) {
		c := &a.Canvas
		c.StrokeLine2(Solid(Grey, 0.5), c.Min.X, c.Min.Y, c.Min.X, c.Max.Y)
		c.Max.X = max(c.Max.X-room, c.Min.X+1)
		for i, bar := range bars {
			y := float64(len(bars)-i) - 0.5
			end := 0.0
			for _, part := range bar.Parts {
				a.Box(part.Color, XY{end, y - halfBar}, XY{end + Tame(part.Value), y + halfBar})
				end += Tame(part.Value)
			}
			for _, tick := range bar.Ticks {
				a.Line(Solid(tick.Color, 1.5), XY{tick.Value, y - halfTick}, XY{tick.Value, y + halfTick})
				end = max(end, Tame(tick.Value))
			}
			at := a.At(XY{end, y})
			labels.Put(*c, at.X+3, at.Y, bar.Label)
		}
	}
	return &Panel{Title: title, X: Scale{High: longest}, Y: Scale{High: float64(len(bars))}, Paint: paint}
}
