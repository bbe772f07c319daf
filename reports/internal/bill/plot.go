package bill

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// contentFigure has a bar for each kind of content.
func (b bill) contentFigure() *plot.Figure {
	if len(b.ByContent) == 0 {
		return nil
	}
	f := &plot.Figure{
		Name: "content", Title: "Where the bill went", Subtitle: words.Plural(len(b.Sessions), "session") + ", as recorded",
		PanelHeight: plot.BarsHeight(len(b.ByContent)),
		Caption:     "Each bar is what one kind of content cost to write and to send, over every request that carried it.",
	}
	if !b.priced() {
		f.Title = "Where the tokens went"
	}
	var bars []plot.Bar
	for _, c := range b.ByContent {
		style := contentOf(c.Name)
		label := words.WholePercent(b.share(c))
		if b.priced() {
			label = b.dollars(c.CostUSD) + " (" + label + ")"
		}
		f.Rows = append(f.Rows, plot.Key{Label: c.Name, Patch: style.color})
		bars = append(bars, plot.Bar{Parts: []plot.Part{{Value: b.share(c), Color: style.color}}, Label: label})
	}
	f.Panels = []*plot.Panel{plot.Bars("", bars)}
	return f
}

// timelineFigures stack the prompt of each followed session by content, call by call.
func (b bill) timelineFigures() doc.Document {
	var d doc.Document
	for i, t := range b.Timelines[:min(len(b.Timelines), common.MaxFollowed)] {
		f := &plot.Figure{
			Name: fmt.Sprintf("prompt-%d", i+1), Title: "The prompt over " + b.sessionName(t.Session), Subtitle: "As recorded",
			XLabel: "call", YLabel: "prompt size, tokens", PanelHeight: 240,
			Caption: "The height is the size of the prompt at each call, and a cliff is a compaction. " +
				"The area of a band is the tokens that were sent for it, so a thick band that starts early is costly.",
		}
		if b.priced() {
			f.Subtitle += ": " + b.dollars(t.CostUSD)
		}
		points := plot.Spread(t.Points, 3*common.MaxPoints)
		top := lists.Map(points, func(p profile.Sample) plot.XY { return plot.Pt(float64(p.Call), 0) })
		var bands [][]plot.XY
		for _, style := range contentStyles {
			bottom := slices.Clone(top)
			for n, p := range points {
				top[n].Y += float64(p.Tokens[style.name])
			}
			if !slices.Equal(top, bottom) {
				slices.Reverse(bottom)
				bands = append(bands, slices.Concat(top, bottom))
				f.Legend = append(f.Legend, plot.Key{Label: style.name, Patch: style.color})
			}
		}
		if len(bands) == 0 {
			continue
		}
		highest := slices.Max(lists.Map(top, func(p plot.XY) float64 { return p.Y }))
		f.Panels = []*plot.Panel{{
			X: plot.Linear(1, top[len(top)-1].X, 1, words.Compact), Y: plot.UpTo(highest, 1, words.Compact),
			Paint: func(a plot.Area) {
				for n, band := range bands {
					a.Fill(f.Legend[n].Patch, band...)
				}
			},
		}}
		d = append(d, doc.Block{Figure: f})
	}
	return d
}
