package plot

import (
	"slices"

	"gonum.org/v1/plot/vg"

	"github.com/ctxbench/ctxbench/internal/words"
)

// Label writes a name beside each point, where it covers no other name, no mark and none of the levels. Points that coincide share one name.
// A name that has to stand further off gets a line to its point, and one that finds no room is left to the legend.
func (a Area) Label(points []XY, names []string, marks []XY, levels ...float64) {
	const gap, height, mostLines = 10, tickText + 2, 5
	pen := NewPen(tickText, Ink)
	var places []vg.Point
	var texts [][]string
	var taken []vg.Rectangle
	for i, p := range points {
		at := a.At(p)
		if same := slices.Index(places, at); same >= 0 {
			texts[same] = append(texts[same], names[i])
			continue
		}
		places, texts = append(places, at), append(texts, []string{names[i]})
	}
	for _, p := range marks {
		at := a.At(p)
		taken = append(taken, vg.Rectangle{Min: at.Sub(vg.Point{X: 4, Y: 4}), Max: at.Add(vg.Point{X: 4, Y: 4})})
	}
	for _, y := range levels {
		taken = append(taken, vg.Rectangle{Min: a.At(XY{a.X.Low, y}), Max: a.At(XY{a.X.High, y})})
	}
	free := func(r vg.Rectangle) bool {
		return a.Canvas.Contains(r.Min) && a.Canvas.Contains(r.Max) && !slices.ContainsFunc(taken, func(t vg.Rectangle) bool {
			return r.Min.X < t.Max.X && t.Min.X < r.Max.X && r.Min.Y < t.Max.Y && t.Min.Y < r.Max.Y
		})
	}
	for i, at := range places {
		text := pen.fitted(words.Some(texts[i], 1), 0.7*a.Canvas.Size().X)
		width := pen.Width(text)
		// Each line is tried to the right and to the left: the point's own, then by turns those above and below it.
		for try := range 4 * mostLines {
			lines := vg.Length((try + 2) / 4 * (try/2%2*2 - 1))
			end := vg.Point{X: at.X + gap, Y: at.Y + lines*height}
			left := end.X
			if try%2 == 1 {
				end.X = at.X - gap
				left = end.X - width
			}
			box := vg.Rectangle{Min: vg.Point{X: left, Y: end.Y - height/2}, Max: vg.Point{X: left + width, Y: end.Y + height/2}}
			if free(box) {
				if lines != 0 {
					a.Canvas.StrokeLine2(Solid(Grey, 0.5), at.X, at.Y, end.X, end.Y)
				}
				pen.Put(a.Canvas, left, end.Y, text)
				taken = append(taken, box)
				break
			}
		}
	}
}
