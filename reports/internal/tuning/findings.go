package tuning

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

// findings are the tables of a search, and the notes on how low its costs could go.
func (s *search) findings() doc.Document {
	var d doc.Document
	if s.advice != nil {
		d = append(d, doc.Block{Table: s.triedTable()})
	} else if s.tested() {
		d = append(d, doc.Block{Table: s.frontierTable()})
	}
	if s.Active > 0 && s.advice == nil || len(s.Savings) > 1 {
		d = append(d, doc.Block{Table: s.savingsTable()})
	}
	var notes []string
	if s.verdict.Basis.InDollars() && s.Floor > 0 && s.Reference.Cost > 0 {
		notes = append(notes, fmt.Sprintf("Cost floor: %s, or %s of the reference's cost, is beyond any policy.",
			words.Dollars(s.Floor), words.WholePercent(s.Floor/s.Reference.Cost)))
	}
	for _, r := range lists.Filter(s.references(), row.isClairvoyant) {
		notes = append(notes, fmt.Sprintf("No real policy should expect to pass %s, which knows the future: it costs %s, with %s of %s.",
			r.Policy, s.cost.Cell(r), s.loss.Title, s.loss.Cell(r)))
	}
	return append(d, doc.Block{Bullets: notes})
}

// longestFrontier is the most settings of a frontier that a table lists.
const longestFrontier = 10

func (s *search) frontierTable() doc.Table {
	others := lists.Filter(plot.Spread(rowsOf(s.Frontier), longestFrontier), func(r row) bool { return s.role(r) == "" })
	rows := append(others, s.answerRows()...)
	slices.SortStableFunc(rows, byCost)
	table := s.settingsTable(rows, s.Held)
	table.Title = "The frontier of cost against " + s.loss.Title + ", with the answers, cheapest first"
	if len(s.Frontier) > longestFrontier {
		table.Notes = append(table.Notes, "The frontier has "+words.Plural(len(s.Frontier), "point")+", and is thinned here. JSON and CSV have them all.")
	}
	return table
}

func (s *search) role(r row) string {
	switch {
	case r.Policy == s.Reference.Policy:
		return "reference"
	case r.Policy == s.Recommended.Policy:
		return "recommended"
	case s.Cheaper != nil && r.Policy == s.Cheaper.Candidate.Policy:
		return "cheaper"
	case s.advice != nil && slices.ContainsFunc(s.advice.Answers, func(a tune.Answer) bool { return maps.Equal(a.Values, r.Swept) }):
		return "balanced"
	}
	return ""
}

func (s *search) fields() []field {
	faults := field{Title: "faults", Help: "Faults of every kind", Cell: func(r row) string { return units.Count(judge.FaultCount(&r.Metrics)) }}
	return []field{s.cost, s.loss, common.FieldOf[row]("served"), faults, common.FieldOf[row]("wait_seconds")}
}

// settingsTable lists some settings. To keep their names short, it writes + for the values that the whole grid held.
func (s *search) settingsTable(rows []row, held map[string]string) doc.Table {
	var footnotes []string
	name := func(r row) []string {
		own := maps.Clone(r.Swept)
		maps.DeleteFunc(own, func(key, value string) bool { return held[key] == value })
		if len(held) == 0 || len(own) == 0 || len(own)+len(held) != len(r.Swept) {
			return []string{s.setting(r.Candidate)}
		}
		footnotes = append(footnotes, "+ stands for "+s.setting(&tune.Candidate{Swept: held})+".")
		return []string{s.setting(&tune.Candidate{Swept: own}) + " +"}
	}
	table := common.SettingsTable("", []doc.Column{doc.Wrapped("setting")}, rows, name, s.fields())
	table.Columns = append(table.Columns, doc.Left("note"))
	for i, r := range rows {
		note := s.role(r)
		if !r.Comparable {
			footnotes = append(footnotes, doc.UnequalMark+"Served fewer calls than other settings, so these figures cannot be compared.")
		}
		if len(r.Harms) > 0 {
			note += ", harms " + words.Plural(len(r.Harms), "model")
		} else if !r.Safe {
			note += ", unsafe"
			footnotes = append(footnotes, "An unsafe setting leaves calls unserved, has faults that others avoid, or thrashes.")
		}
		if r.Early {
			note += ", early"
			footnotes = append(footnotes, "An early setting compacts sooner than re-reads were measured, so its cost may be understated.")
		}
		table.Rows[i] = append(table.Rows[i], strings.TrimPrefix(note, ", "))
		table.Rows[i] = tradeFirst(table.Rows[i])
	}
	table.Columns = tradeFirst(table.Columns)
	table.Notes = lists.Distinct(footnotes)
	return table
}

// tradeFirst moves cost and lost context in front of the setting, whose long name would push them off a phone's screen.
func tradeFirst[T any](cells []T) []T { return slices.Concat(cells[1:3], cells[:1], cells[3:]) }

func (s *search) savingsTable() doc.Table {
	table := doc.Table{
		Title: "The best setting against each reference",
		Notes: []string{"A cross-validated saving scores each session under a setting that was chosen without it."},
		Columns: append([]doc.Column{doc.Wrapped("reference"), doc.Wrapped("best setting")},
			doc.Right("in-sample saving", "cross-validated saving", "95% interval", "extra "+s.loss.Title)...),
	}
	for _, saving := range s.Savings {
		if (row{&saving.Reference}).isClairvoyant() {
			continue
		}
		cells := []string{saving.Reference.Policy, "none", "-", "-", "-", "-"}
		if saving.Best != nil {
			cells[1], cells[2] = s.setting(saving.Best), words.Percent(saving.InSample)
		}
		if saving.Best != nil && s.Sessions > 1 {
			cells[3], cells[4] = words.Percent(saving.CrossValidated), words.Percent(saving.Low)+" to "+words.Percent(saving.High)
			cells[5] = common.FormatChange(s.loss.Unit, saving.ExtraLoss)
			if s.verdict.Cautions.Has(judge.LossUnknown) {
				cells[5] = common.Unknown
			}
		}
		table.Rows = append(table.Rows, cells)
	}
	return table
}

// rawCandidates has a row of CSV for each reference and each setting that was tried.
func rawCandidates(searches []*search) doc.Table {
	swept := map[string]string{}
	for _, s := range searches {
		for _, r := range rowsOf(s.Candidates) {
			maps.Copy(swept, r.Swept)
		}
	}
	keys := slices.Sorted(maps.Keys(swept))
	table := doc.Table{Columns: doc.Right(slices.Concat([]string{"policy", "route"}, keys,
		[]string{"reference", "recommended", "cheaper", "frontier", "safe", "comparable", "early", "currency", "cost"})...)}
	var scores []*metrics.Metrics
	for _, s := range searches {
		frontier := lists.Map(rowsOf(s.Frontier), func(r row) string { return r.Policy })
		for i, r := range append(s.references(), rowsOf(s.Candidates)...) {
			is, reference := strconv.FormatBool, i < len(s.Savings)
			table.Rows = append(table.Rows, slices.Concat([]string{r.Policy, s.Route.Route}, common.ValuesOf(r.Swept, keys), []string{
				is(reference), is(reference == s.Keep && r.Policy == s.Recommended.Policy),
				is(s.Cheaper != nil && !reference && r.Policy == s.Cheaper.Candidate.Policy), is(slices.Contains(frontier, r.Policy)),
				is(r.Safe), is(r.Comparable), is(r.Early), s.Currency, words.Raw(r.Cost),
			}))
			scores = append(scores, &r.Metrics)
		}
	}
	common.RawMetrics(&table, scores)
	return table
}
