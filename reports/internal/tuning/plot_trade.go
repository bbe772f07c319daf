package tuning

import (
	"math"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

// A markedRow has the same label and mark in every plot.
type markedRow struct {
	row
	plot.Key
}

// markedAnswers are the answers that differ from the reference.
func (s *search) markedAnswers() []markedRow {
	var marked []markedRow
	mark := func(c *tune.Candidate, label string, shape plot.Shape) {
		marked = append(marked, markedRow{row{c}, plot.Key{Label: label, Mark: plot.Mark{Shape: shape, Color: plot.Ink, Radius: 6.5, Hollow: true}}})
	}
	shapes := map[string]plot.Shape{"recommended": plot.Dot, "balanced": plot.Diamond, "cheaper": plot.Square}
	for _, r := range rowsOf(s.Candidates) {
		if shape, isAnswer := shapes[s.role(r)]; isAnswer {
			mark(r.Candidate, s.role(r), shape)
		}
	}
	return marked
}

const unsafeLabel = "unsafe, or harms a model"

func (r row) safe() bool       { return r.Safe }
func (r row) unsafe() bool     { return !r.Safe }
func (r row) comparable() bool { return r.Comparable }

// noted writes a text beside the point of a series, if it has one.
func noted(s common.Series, text string) common.Series {
	s.Notes = slices.Repeat([]string{text}, len(s.Points))
	return s
}

// triggerNotes writes the trigger beside those settings of the frontier that are far enough from any other text.
func (s *search) triggerNotes() (notes common.Series) {
	place := func(rows ...row) []plot.XY { return common.SeriesOf(s.verdict.Basis, plot.Key{}, rows...).Points }
	taken := place(append(lists.Map(s.markedAnswers(), func(m markedRow) row { return m.row }), s.references()...)...)
	losses := lists.Map(append(place(rowsOf(s.Candidates)...), plot.XY{}), func(p plot.XY) float64 { return p.X })
	room := slices.Max(losses) / 9
	for _, r := range rowsOf(s.Frontier) {
		for _, at := range place(r) {
			if r.Trigger > 0 && !slices.ContainsFunc(taken, func(other plot.XY) bool { return math.Abs(other.X-at.X) <= room }) {
				taken = append(taken, at)
				notes.Points, notes.Notes = append(notes.Points, at), append(notes.Notes, strconv.Itoa(r.Trigger))
			}
		}
	}
	return notes
}

// frontierFigure plots cost against lost context. It is nil if the input cannot show both.
func (s *search) frontierFigure() *plot.Figure {
	series := func(key plot.Key, rows ...row) common.Series { return common.SeriesOf(s.verdict.Basis, key, rows...) }
	all := rowsOf(s.Candidates)
	trade := common.Trade{
		Name: "frontier", Subtitle: s.title(), Basis: s.verdict.Basis,
		Caption: "Each mark is a setting, and lower left is better. No setting beats those on the frontier on both counts. " +
			"A number is the size at which a setting compacts. " +
			"A setting below a reference and not to its right saves money without losing more context. " +
			"Settings and references that served fewer calls are left out.",
		Series: []common.Series{
			series(plot.Key{Label: "frontier", Line: plot.Solid(plot.Blue.Pale(), 1.5)}, rowsOf(s.Frontier)...),
			s.triggerNotes(),
			series(plot.Key{Label: "safe setting", Mark: plot.Mark{Color: plot.Blue, Radius: 2.2}}, lists.Filter(all, row.safe)...),
			series(plot.Key{Label: unsafeLabel, Mark: plot.Mark{Shape: plot.Cross, Color: plot.Muted, Radius: 2}}, lists.Filter(all, row.unsafe)...),
		},
	}
	if s.Reference.Comparable && s.advice == nil { // far below all that an agent's user can set, it would squash the marks
		trade.Floor = s.Floor
	}
	for i, r := range plot.Spread(s.references(), plot.MaxCurves) {
		mark := plot.Mark{Shape: plot.Shape(1 + i%(plot.FilledShapes-1)), Color: plot.Hue(i), Radius: 3.8}
		trade.Series = append(trade.Series, noted(series(plot.Key{Label: "reference: " + r.Policy, Mark: mark}, r), "reference"))
		if r.isClairvoyant() {
			trade.Clairvoyant = series(plot.Key{Label: r.Policy}, r)
		}
	}
	for _, m := range s.markedAnswers() {
		trade.Series = append(trade.Series, noted(series(m.Key, m.row), m.Label))
	}
	return trade.Figure()
}
