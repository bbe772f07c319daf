package run

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot/vg/draw"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// A track is one session under one policy, call by call.
type track struct {
	*row
	session int
	points  []replay.Sample
}

// closeUp lists and plots the sessions on which the policies differ most. If windows or reserves were swept,
// it shows one of them. Only the main route has more than one session plotted.
func (c *comparison) closeUp(result *replay.Result, main bool) doc.Document {
	followed := c.followedSessions(result)
	if !main {
		followed = lists.First(followed, 1)
	}
	route := c.routes[len(c.routes)/2]
	if len(followed) > 0 {
		route = result.Route(followed[0][0].Route)
	}
	title, names := common.RouteTitle(c.name, route), common.SessionNames(result.Sessions)
	d := doc.Document{differingSessions(title, result.Sessions, lists.Filter(c.unpooled().rows, func(r *row) bool { return r.Route == route.Name }))}
	for i, tracks := range followed {
		s := tracks[0].session
		d = append(d, doc.Block{Figure: sessionFigure(i+1, names[s], result.Sessions[s].Calls, title, tracks)})
	}
	return append(d, doc.Block{Figure: estimateFigure(title, slices.Concat(followed...))})
}

func differingSessions(title string, sessions []replay.SessionInfo, rows []*row) doc.Block {
	const listed = 10
	t := doc.Table(title, "~session", ">calls", ">peak size", ">calls served", ">overflows", ">compactions", "~ended early under")
	t.Notes = []string{"Ranges are over the policies. The peak is the largest prompt if nothing is ever compacted, in tokens."}
	names := common.SessionNames(sessions)
	for _, s := range lists.First(bench.MostDifferent(lists.Map(rows, func(r *row) []replay.SessionScore { return r.sessions })), listed) {
		var served, overflows, compactions []int
		var early []string
		for _, r := range rows {
			score := &r.sessions[s]
			served, overflows, compactions = append(served, score.Served), append(overflows, score.Overflows), append(compactions, score.Compactions)
			if score.End != bench.Completed {
				early = append(early, r.labelWithout("window")+" ("+common.EndWords(score.End)+")")
			}
		}
		t.Add(names[s], units.Count(sessions[s].Calls), units.Count(sessions[s].Peak),
			words.Span(served), words.Span(overflows), words.Span(compactions), words.Some(early, 3))
	}
	return t
}

// followedSessions returns what the result followed on this route, for each session, the most telling first.
func (c *comparison) followedSessions(result *replay.Result) [][]track {
	rows := c.unpooled().rows
	var tracks []track
	for _, series := range result.Series {
		i := slices.IndexFunc(rows, func(r *row) bool {
			return r.Route == series.Route && r.Policy == series.Policy && r.Filter == series.Filter
		})
		session := slices.IndexFunc(result.Sessions, func(s replay.SessionInfo) bool { return s.ID == series.Session })
		if i >= 0 && session >= 0 && len(series.Points) > 0 {
			tracks = append(tracks, track{rows[i], session, plot.Spread(series.Points, common.MaxPoints)})
		}
	}
	bySession := lists.First(lists.Group(tracks, func(t track) int { return t.session }), common.MaxFollowed)
	return lists.Map(bySession, func(tracks []track) []track { return lists.First(tracks, plot.MaxCurves) })
}

var (
	compactionMark = plot.Mark{Shape: plot.Wedge, Color: plot.Ink, Radius: 2.6}
	overflowMark   = plot.Mark{Shape: plot.Cross, Color: plot.Ink, Radius: 3.2}
	stopMark       = plot.Mark{Shape: plot.Square, Color: plot.Ink, Radius: 3.2}
	falseStopMark  = plot.Mark{Shape: plot.Square, Color: plot.Ink, Radius: 3.2, Hollow: true}
)

// longestPanelTitle is the most characters that fit over a panel when four stand side by side.
const longestPanelTitle = 28

// sessionFigure follows the size of the prompt over one session, in a panel for each policy.
func sessionFigure(n int, name string, calls int, route string, tracks []track) *plot.Figure {
	f := &plot.Figure{
		Name: fmt.Sprintf("session-%d", n), Title: "Prompt size over " + name, Subtitle: route, XLabel: "call", YLabel: "true prompt size, tokens",
		Columns: [2]int{3, 1}, PanelHeight: 135,
		Caption: "Each panel replays the same session under one policy. The line climbs as history grows, and drops at a " +
			"compaction. The window is the largest prompt that the provider accepts. A policy acts when its estimate reaches the " +
			"trigger, so a line that passes the trigger shows an estimate that is too low, or growth that was not checked. Grey is the " +
			"part of the session that was never served.",
		Legend: []plot.Key{
			{Label: "window", Line: plot.Dashed(plot.Ink)}, {Label: "trigger", Line: plot.Dotted(plot.Muted)}, {Label: "compaction", Mark: compactionMark},
			{Label: "overflow", Mark: overflowMark}, {Label: "stop", Mark: stopMark}, {Label: "false stop", Mark: falseStopMark},
			{Label: "not served", Patch: plot.Faint},
		},
	}
	if n > 1 {
		f.Caption = "Another session, to be read as the one above: each panel is a policy, and each drop a compaction."
	}
	switch {
	case len(tracks) > 9:
		f.Columns = [2]int{4, 2}
		f.PanelHeight = 115
	case len(tracks) == 2 || len(tracks) == 4:
		f.Columns[0] = 2
	}
	var largest, limit float64
	for _, track := range tracks {
		for _, p := range track.points {
			largest, limit = max(largest, float64(p.Size)), max(limit, float64(p.Limit))
		}
	}
	if largest > 2*limit {
		f.Caption += " Sizes above twice the window are drawn at the top edge."
	}
	x, y := plot.Linear(0, float64(calls), 1, words.Compact), plot.UpTo(min(max(largest, limit), 2*limit)*1.03, 1, words.Compact)
	for _, track := range tracks {
		title := track.labelWithout("window")
		if len(title) > longestPanelTitle {
			f.Columns = [2]int{2, 1}
		}
		f.Panels = append(f.Panels, &plot.Panel{Title: title, X: x, Y: y, Paint: track.paint})
	}
	return f
}

func (t track) paint(a plot.Area) {
	var sizes, window, trigger, compactions, overflows []plot.XY
	step := func(line []plot.XY, call float64, level int) []plot.XY {
		if len(line) == 0 {
			return []plot.XY{{Y: float64(level)}}
		}
		if last := line[len(line)-1].Y; last != float64(level) {
			return append(line, plot.Pt(call, last), plot.Pt(call, float64(level)))
		}
		return line
	}
	for _, p := range t.points {
		at := plot.Pt(float64(p.Call), float64(p.Size))
		sizes = append(sizes, at)
		if p.End == "" && p.Sent != p.Size {
			sizes = append(sizes, plot.Pt(at.X, float64(p.Sent)))
		}
		window = step(window, at.X, p.Limit)
		if p.Threshold > 0 {
			trigger = step(trigger, at.X, p.Threshold)
		}
		if p.Overflows > 0 {
			overflows = append(overflows, at)
		}
		if p.Compactions > 0 && p.End == "" {
			compactions = append(compactions, plot.Pt(at.X, float64(p.Sent)))
		}
	}
	last := t.points[len(t.points)-1]
	end := plot.Pt(float64(last.Call), float64(last.Size))
	if last.End != "" {
		a.Box(plot.Faint, plot.Pt(end.X, a.Y.Low), plot.Pt(a.X.High, a.Y.High))
	}
	a.Line(plot.Dashed(plot.Ink), append(window, plot.Pt(a.X.High, window[len(window)-1].Y))...)
	// A trigger far above the window never fires, and at the top edge it would look as if it could.
	if slices.ContainsFunc(trigger, func(p plot.XY) bool { return p.Y <= a.Y.High }) {
		a.Line(plot.Dotted(plot.Muted), append(trigger, plot.Pt(a.X.High, trigger[len(trigger)-1].Y))...)
	}
	a.Line(plot.Solid(t.family.color(), 1.5), sizes...)
	a.Scatter(compactionMark, plot.Spread(compactions, 3*plot.MaxMarks)...)
	a.Scatter(overflowMark, overflows...)
	if m, stopped := markOfStop(last.End); stopped {
		a.Scatter(m, end)
	}
}

func markOfStop(end bench.End) (plot.Mark, bool) {
	if end == bench.FalseStop {
		return falseStopMark, true
	}
	return stopMark, end == bench.Stopped
}

// maxSlopes bounds the lines of exact estimates: there is one for each proportion of reserve to window.
const maxSlopes = 4

// maxDots is the most calls in one panel. Those that stopped or were rejected are marked besides.
const maxDots = 2400

// estimateFigure holds each estimate against the true size, both as shares of their limits.
// It is nil if no estimate is known, as of a real agent.
func estimateFigure(route string, tracks []track) *plot.Figure {
	tracks = lists.Filter(tracks, func(t track) bool { return t.Kind == "" })
	if len(tracks) == 0 {
		return nil
	}
	falseStops, missed := plot.Amber.Towards(plot.Paper, 0.85), plot.Blue.Towards(plot.Paper, 0.88)
	f := &plot.Figure{
		Name: "estimate", Title: "Estimate against truth", Subtitle: route,
		XLabel: "true size, as a share of what the provider accepts", YLabel: "estimate, as a share of window less reserve",
		Columns: [2]int{2, 1}, PanelHeight: 270,
		Caption: "Each dot is a call of the sessions above, before the policy acted; long sessions are thinned. Upper left, a " +
			"guard would stop a request that the provider accepts: a false stop. Lower right, it would pass one that the provider " +
			"rejects: a missed overflow. An exact estimate lies on a dashed line, so false stops along it are the reserve's doing, and " +
			"those above it the estimate's.",
		Legend: []plot.Key{
			{Label: "false stops", Patch: falseStops}, {Label: "missed overflows", Patch: missed}, {Label: "exact estimate", Line: plot.Dashed(plot.Muted)},
			{Label: "overflow", Mark: overflowMark}, {Label: "stop", Mark: stopMark}, {Label: "false stop", Mark: falseStopMark},
		},
	}
	var marks []plot.Mark
	points := map[plot.Mark][]plot.XY{}
	var slopes []float64
	for _, track := range tracks {
		own := plot.Mark{Shape: plot.Shape(track.family.hue % plot.FilledShapes), Color: track.family.color(), Radius: 1.6}
		if !slices.Contains(marks, own) {
			marks = append(marks, own)
			f.Legend = append(f.Legend, plot.Key{Label: track.family.label, Mark: plot.Mark{Shape: own.Shape, Color: own.Color, Radius: 3}})
		}
		for _, p := range track.points {
			if p.Limit <= 0 || p.Allowed <= 0 {
				continue
			}
			at := plot.Pt(float64(p.Size)/float64(p.Limit), float64(p.Estimate)/float64(p.Allowed))
			points[own] = append(points[own], at)
			if slope := float64(p.Limit) / float64(p.Allowed); len(slopes) < maxSlopes && !slices.Contains(slopes, slope) {
				slopes = append(slopes, slope)
			}
			if m, stopped := markOfStop(p.End); stopped {
				points[m] = append(points[m], at)
			} else if p.Overflows > 0 {
				points[overflowMark] = append(points[overflowMark], at)
			}
		}
	}
	paint := func(a plot.Area) {
		a.Box(falseStops, plot.Pt(a.X.Low, 1), plot.Pt(1, a.Y.High))
		a.Box(missed, plot.Pt(1, a.Y.Low), plot.Pt(a.X.High, 1))
		for _, m := range marks {
			a.Scatter(m, plot.Spread(lists.Filter(points[m], a.Holds), maxDots/len(marks))...)
		}
		for _, slope := range slopes {
			if from, to := max(a.X.Low, a.Y.Low/slope), min(a.X.High, a.Y.High/slope); from < to {
				a.Line(plot.Dashed(plot.Muted), plot.Pt(from, from*slope), plot.Pt(to, to*slope))
			}
		}
		for _, m := range []plot.Mark{overflowMark, stopMark, falseStopMark} {
			a.Scatter(m, lists.Filter(points[m], a.Holds)...)
		}
		regions := plot.NewPen(9, plot.Muted)
		regions.Put(a.Canvas, a.Canvas.Min.X+4, a.Canvas.Max.Y-8, "false stops")
		regions.Aligned(draw.XRight).Put(a.Canvas, a.Canvas.Max.X-4, a.Canvas.Min.Y+18, "missed")
		regions.Aligned(draw.XRight).Put(a.Canvas, a.Canvas.Max.X-4, a.Canvas.Min.Y+8, "overflows")
	}
	whole, near := plot.Linear(0, 1.5, 0.25, words.WholePercent), plot.Linear(0.85, 1.15, 0.05, words.WholePercent)
	f.Panels = []*plot.Panel{
		{Title: "Up to 150% of the limit", X: whole, Y: whole, Paint: paint},
		{Title: "Near the limit", X: near, Y: near, Paint: paint},
	}
	return f
}
