package bill

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// barFigure has a labelled bar for each of some names. One bar would show nothing, so it takes two.
func barFigure(f *plot.Figure, names []string, bars []plot.Bar) doc.Block {
	if len(bars) < 2 {
		return doc.Block{}
	}
	for i, name := range names {
		f.Rows = append(f.Rows, plot.Key{Label: name, Patch: bars[i].Parts[0].Color})
	}
	f.Panels = []*plot.Panel{plot.Bars("", bars)}
	return doc.Block{Figure: f}
}

// shareFigure draws each of some contents as its share of the bill.
func (b bill) shareFigure(f *plot.Figure, contents []profile.Content, color func(name string) plot.Color) doc.Block {
	f.Subtitle = words.Plural(len(b.Sessions), "session") + ", as recorded"
	bars := lists.Map(contents, func(c profile.Content) plot.Bar {
		label := words.WholePercent(b.share(c))
		if b.priced() {
			label = b.dollars(c.CostUSD) + " (" + label + ")"
		}
		return plot.Bar{Parts: []plot.Part{{Value: b.share(c), Color: color(c.Name)}}, Label: label}
	})
	return barFigure(f, lists.Map(contents, func(c profile.Content) string { return c.Name }), bars)
}

func (b bill) contentFigure() doc.Block {
	f := &plot.Figure{
		Name: "content", Title: "Where the bill went",
		Caption: "Each bar is what one kind of content cost to write and to send, over every request that carried it.",
	}
	if !b.priced() {
		f.Title = "Where the tokens went"
	}
	return b.shareFigure(f, b.ByContent, func(name string) plot.Color { return contentOf(name).color })
}

func (b bill) groupFigure() doc.Block {
	f := &plot.Figure{Name: "groups", Title: "The bill by " + b.By, Caption: strings.Join(words.Showing(mostBars, len(b.Groups), "group", "the table"), "")}
	return b.shareFigure(f, lists.Map(b.someGroups(mostBars), b.asContent), func(string) plot.Color { return plot.Blue })
}

// mostBars is a month of days.
const mostBars = 31

// periodFigure has the cost of a call in each period, and in the later one under the earlier settings.
func (b bill) periodFigure() doc.Block {
	if len(b.Periods) != 2 || b.Comparison == nil || !b.priced() {
		return doc.Block{}
	}
	bar := func(usd float64, color plot.Color) plot.Bar {
		return plot.Bar{Parts: []plot.Part{{Value: usd, Color: color}}, Label: b.perCall(usd)}
	}
	after := &b.Periods[1]
	return barFigure(&plot.Figure{
		Name: "periods", Title: "The cost of a call", Subtitle: "The last two bars are the same work",
		Caption: "The first two bars are recorded, and differ in their work too. The third is modelled: the later sessions under the earlier settings.",
	}, []string{"before", "after", "after, old settings"}, []plot.Bar{
		bar(b.Periods[0].PerCallUSD, plot.Blue), bar(after.PerCallUSD, plot.Blue),
		bar((after.CostUSD+b.Comparison.SavingUSD)/float64(max(1, after.Calls)), plot.Grey),
	})
}

// timelineFigures stack the prompt of each followed session by content, call by call.
func (b bill) timelineFigures() doc.Document {
	var d doc.Document
	for i, t := range lists.First(b.Timelines, common.MaxFollowed) {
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
