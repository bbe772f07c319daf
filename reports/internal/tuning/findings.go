package tuning

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// maxPlottedRoutes is higher than for a run, since each recorded model is a route.
const maxPlottedRoutes = 8

// findings has the tables of each search, the notes on how low its costs could go, and on a page its plots.
func (r *report) findings(f doc.Format) (d doc.Document) {
	for i, s := range lists.First(r.searches, common.MaxRoutes) {
		d = append(d, doc.Block{Title: s.title()})
		if f == doc.Page && (s.tested() || i == 0) && i < maxPlottedRoutes {
			d = append(d, common.Numbered(i, doc.Document{{Figure: s.tradeFigure()}, {Figure: s.settingsFigure()}})...)
		}
		if s.ofAgent || s.tested() {
			d = append(d, s.settingsTable())
		}
		if s.Active > 0 && !s.ofAgent || len(s.Savings) > 1 {
			d = append(d, s.savingsTable())
		}
		d = append(d, doc.Block{Bullets: s.bounds()})
	}
	return append(d, doc.Prose(words.Showing(common.MaxRoutes, len(r.searches), "route", "the JSON")...))
}

func (s *search) bounds() (notes []string) {
	if s.verdict.Basis.InDollars() && s.Floor > 0 && s.Reference.Cost > 0 {
		notes = append(notes, fmt.Sprintf("Cost floor: %s, or %s of today's cost, is paid under any policy.",
			words.Dollars(s.Floor), words.WholePercent(s.Floor/s.Reference.Cost)))
	}
	for _, r := range lists.Filter(s.references(), row.isClairvoyant) {
		notes = append(notes, fmt.Sprintf("No real policy should expect to pass %s, which knows the future: it costs %s, with %s of %s.",
			r.Policy, s.cost.Cell(r), s.loss.Title, s.loss.Cell(r)))
	}
	return notes
}

func (s *search) fields() []field {
	return []field{s.cost, s.loss, common.FieldOf[row]("served"), common.FaultsField[row](), common.FieldOf[row]("wait_seconds")}
}

// settingsTable lists all that was tried for an agent. A policy has too many, and gets its answers and some of the frontier.
func (s *search) settingsTable() doc.Block {
	const mostOthers = 10
	title, rows := "What was tried, cheapest first", s.rows(s.Candidates)
	if !s.ofAgent {
		title = "The answers, and some settings that no other beats on both cost and " + s.loss.Title
		rows = lists.Filter(plot.Spread(s.rows(s.Frontier), mostOthers), func(r row) bool { return r.role() == "" })
		rows = slices.Concat(rows, s.answerRows(), []row{s.row(&s.Reference)})
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.Cost, b.Cost) })
	var footnotes []string
	note := func(r row) string {
		text := r.role()
		if !r.Comparable {
			footnotes = append(footnotes, common.UnequalNote)
		}
		if len(r.Harms) > 0 {
			text += ", harms " + words.Plural(len(r.Harms), "model")
		} else if !r.Safe {
			text += ", unsafe"
			footnotes = append(footnotes, "An unsafe setting leaves calls unserved, has faults that others avoid, or thrashes.")
		}
		if r.Early {
			text += ", early"
			footnotes = append(footnotes, "An early setting compacts sooner than the cost of reading again was measured, so it may really cost more.")
		}
		return strings.TrimPrefix(text, ", ")
	}
	// Cost and lost context stand before the setting, whose long name would push them off a phone's screen.
	fields := slices.Insert(s.fields(), 2, field{Title: "setting", Words: true, Cell: row.setting})
	t := common.TableOf(title, rows, append(fields, field{Title: "note", Words: true, Cell: note}))
	t.Notes = lists.Distinct(footnotes)
	return t
}

func (s *search) savingsTable() doc.Block {
	t := doc.Table("The best setting against each policy to beat",
		"~to beat", "~best setting", ">saving where it was chosen", ">held-out saving", ">95% interval", ">extra "+s.loss.Title)
	t.Notes = []string{"A held-out saving scores each session under a setting that was chosen without it. Expect that one of other sessions."}
	for _, saving := range s.Savings {
		extra := common.FormatChange(s.loss.Unit, saving.ExtraLoss)
		if s.has(judge.LossUnknown) {
			extra = common.Unknown
		}
		switch against := s.row(&saving.Reference); {
		case against.isClairvoyant():
		case saving.Best == nil:
			t.Add(against.Policy, "none")
		case s.Sessions <= 1:
			t.Add(against.Policy, s.row(saving.Best).setting(), words.Percent(saving.InSample))
		default:
			t.Add(against.Policy, s.row(saving.Best).setting(), words.Percent(saving.InSample), words.Percent(saving.CrossValidated),
				common.Range(&judge.Interval{Low: saving.Low, High: saving.High}, words.Percent), extra)
		}
	}
	return t
}

// searched says how far the search went.
func (s *search) searched() string {
	text := fmt.Sprintf("Searched on %s: %s", s.Route.Route, words.Plural(len(s.Candidates), "setting"))
	for _, axis := range s.Axes {
		if n := len(axis.Values); n > 0 {
			text += fmt.Sprintf("; %s from %s to %s", axis.Key, axis.Values[0], axis.Values[n-1])
		}
	}
	return text
}

// raw has a row of CSV for each reference and each setting that was tried.
func (r *report) raw() doc.Block {
	var rows []row
	for _, s := range r.searches {
		rows = slices.Concat(rows, s.references(), s.rows(s.Candidates))
	}
	is := func(name string, holds func(row) bool) field {
		return common.Raw(name, func(r row) string { return strconv.FormatBool(holds(r)) })
	}
	return common.RawTable(rows, []field{
		common.Raw("policy", func(r row) string { return r.Policy }),
		common.Raw("route", func(r row) string { return r.search.Route.Route }),
	}, []field{
		is("reference", func(r row) bool { return r.isReference }),
		is("recommended", func(r row) bool { return r.isReference == r.search.Keep && r.Policy == r.search.Recommended.Policy }),
		is("cheaper", func(r row) bool { return !r.isReference && r.role() == "cheaper" }),
		is("frontier", func(r row) bool {
			return slices.ContainsFunc(r.search.rows(r.search.Frontier), func(other row) bool { return other.Policy == r.Policy })
		}),
		is("safe", func(r row) bool { return r.Safe }),
		is("comparable", func(r row) bool { return r.Comparable }),
		is("early", func(r row) bool { return r.Early }),
		common.Raw("currency", func(r row) string { return r.search.Currency }),
		common.Raw("cost", func(r row) string { return words.Raw(r.Cost) }),
	})
}
