// Package tuning writes the report of tune.
package tuning

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

// Write writes the answers, and then the caveats. Any format but Text has what the search found between them.
func Write(w io.Writer, f doc.Format, r *tune.Result) error {
	r, searches, err := inWords(r)
	switch {
	case err != nil:
		return err
	case f == doc.JSON:
		return doc.WriteJSON(w, r)
	case f == doc.CSV:
		return rawCandidates(searches).Write(w, f)
	}
	d := answerFirst(r, searches, f == doc.Text)
	for _, s := range searches {
		if f != doc.Text {
			d = append(append(d, doc.Block{Heading: s.title()}), s.findings()...)
		}
	}
	notes := caveats(r, searches)
	if f == doc.Text {
		notes = append(notes, "--verbose shows what was tried, and --out writes a report with plots.")
	}
	if f == doc.Verbose {
		f = doc.Text
	}
	return slices.Concat(d, doc.Document{{Bullets: notes}}, common.Opening(f, &r.Provenance)).Write(w, f)
}

// answerFirst opens a report. For a policy on several routes, it has a table of them, and then
// each one's whole answers, unless the report is brief and those would not fit a screen.
func answerFirst(r *tune.Result, searches []*search, brief bool) doc.Document {
	if len(r.Advice) > 0 {
		return adviceFirst(r, searches)
	}
	if len(searches) == 1 {
		return searches[0].answers("Verdict: ")
	}
	told := lists.Filter(searches, func(s *search) bool { return !s.scarce() })
	changes := lists.Count(searches, func(s *search) bool { return !s.Keep })
	verdict := "Verdict: keep what you have, if no more context may be lost."
	if changes > 0 {
		verdict = "Verdict: change the setting on " + words.OutOf(changes, len(searches)) + " routes."
	}
	d := doc.Document{{Verdict: []string{verdict}}, {Table: summary(told[:min(len(told), common.MaxRows)])}}
	if scarce := lists.Filter(searches, (*search).scarce); len(scarce) > 0 {
		names := lists.Map(scarce, func(s *search) string { return s.Route.Route })
		d[1].Notes = []string{"Too few sessions reach a trigger on " + words.Some(names, 3) + "."}
		if searches[0].Sessions < len(r.Sessions) {
			d[1].Notes = append(d[1].Notes, "Each recorded model was tuned on its own sessions. To pool them, pass --route recorded.")
		}
	}
	for i, s := range told {
		if i < common.MaxRoutes && (!brief || len(told) <= fewRoutes) {
			d = append(d, s.answers("On "+s.Route.Route+": ")...)
		}
	}
	return d
}

// caveats are the limits of the answers, each said once.
func caveats(r *tune.Result, searches []*search) []string {
	var notes []string
	var total metrics.Metrics
	for _, s := range searches {
		total.Add(&s.Reference.Metrics)
		if s.advice != nil {
			notes = append(notes, s.adviceCaveats(len(searches) == 1)...)
		}
	}
	capped := func(s *search) bool {
		return s.verdict.Cautions.Has(judge.CapUnproven) || s.Cheaper != nil && s.Cheaper.Candidate.Swept["cap"] != ""
	}
	if slices.ContainsFunc(searches, capped) {
		notes = append(notes, "How often an agent asks again for output that a cap cut off was not measured.")
	}
	if r.WrittenBy != "" {
		notes = append(notes, "These logs are mostly from "+r.WrittenBy+". For lines to paste into its own settings, run again with --for "+r.WrittenBy+".")
	}
	return append(notes, common.SupportNotes(&total)...)
}

// fewRoutes is how many routes' whole answers fit a screen.
const fewRoutes = 2

// summary has a row for each route's reference, and one under it for each answer.
func summary(searches []*search) (table doc.Table) {
	for _, s := range searches {
		table.Columns = slices.Concat([]doc.Column{doc.Left("route")}, doc.Right("saves", s.loss.Title), []doc.Column{doc.Wrapped("setting")})
		present := "as it is, on " + words.Plural(s.Sessions, "session")
		if s.verdict.Cautions.Has(judge.BestUnusable) {
			present += ", where no setting is enough"
		}
		table.Rows = append(table.Rows, []string{s.Route.Route, "-", s.loss.Cell(row{&s.Reference}), present})
		add := func(name string, c *tune.Candidate, saving, low float64) {
			saves := "-" // it was chosen for its service, or for a requirement
			if low > 0 {
				saves = words.Percent(saving)
			}
			table.Rows = append(table.Rows, []string{name, saves, s.loss.Cell(row{c}), s.setting(c)})
		}
		if !s.Keep {
			add("- recommended", &s.Recommended, s.Savings[0].CrossValidated, s.Savings[0].Low)
		}
		if s.Cheaper != nil {
			add("- cheaper", &s.Cheaper.Candidate, s.Cheaper.Saving, s.Cheaper.Low)
		}
	}
	return table
}

// search is one route with its verdict, and the two sides of its trade.
type search struct {
	*tune.Route
	verdict *judge.Verdict
	// advice is set in a search for an agent.
	advice     *tune.AgentAdvice
	cost, loss field
}

// A row is a setting in a table or a plot.
type row struct{ *tune.Candidate }

func (r row) Totals() (*metrics.Metrics, bool) { return &r.Metrics, r.Comparable }

type field = common.Field[row]

func byCost(a, b row) int { return cmp.Compare(a.Cost, b.Cost) }

func rowsOf(candidates []tune.Candidate) []row {
	rows := make([]row, len(candidates))
	for i := range candidates {
		rows[i] = row{&candidates[i]}
	}
	return rows
}

// inWords checks that the parts of a result agree. It returns a copy that has each verdict's sentences, and that copy's routes.
func inWords(r *tune.Result) (*tune.Result, []*search, error) {
	if r == nil || len(r.Routes) == 0 || len(r.Verdicts) != len(r.Routes) || len(r.Advice) > 0 && len(r.Advice) != len(r.Routes) {
		return nil, nil, errors.New("the tuning has no route to report, or not a verdict for each")
	}
	r = new(*r)
	r.Routes = slices.Clone(r.Routes)
	var searches []*search
	for i := range r.Routes {
		s := &search{Route: &r.Routes[i], verdict: &r.Verdicts[i]}
		if len(r.Advice) > 0 {
			s.advice = &r.Advice[i]
		}
		_, noCost := metrics.Find(s.verdict.Basis.Cost)
		_, noLoss := metrics.Find(s.verdict.Basis.Loss)
		if noCost != nil || noLoss != nil || len(s.Savings) == 0 || s.advice != nil && !s.Keep && len(s.advice.Answers) == 0 {
			return nil, nil, fmt.Errorf("the verdict on route %q has no basis or no comparison", s.Route.Route)
		}
		s.cost, s.loss = common.CostField[row](s.verdict.Basis), common.FieldOf[row](s.verdict.Basis.Loss)
		if s.verdict.Reason != "" { // otherwise the sentences that were stored are all there is
			s.fillSentences()
		}
		searches = append(searches, s)
	}
	return r, searches, nil
}

func (s *search) title() string {
	if s.advice != nil {
		return common.AdviceName(s.advice) + ", " + words.Plural(s.Sessions, "session")
	}
	return common.RouteTitle(s.Route.Route, &s.Info) + ", " + words.Plural(s.Sessions, "session")
}

// scarce reports whether the search has nothing to say, for want of sessions that reach a trigger.
func (s *search) scarce() bool {
	return s.Keep && s.verdict.Cautions.Has(judge.TooFewSessions) && !s.verdict.Cautions.Has(judge.BestUnusable) &&
		s.Reference.Comparable && (s.Cheaper == nil || !s.Cheaper.Holds)
}

// tested reports whether any session tells an answer from the reference.
func (s *search) tested() bool { return s.Active > 0 || s.Cheaper != nil }

// setting is what tells a candidate from the others: its place on the axes, and then the rest.
func (s *search) setting(c *tune.Candidate) string {
	if len(c.Swept) == 0 {
		return c.Policy
	}
	keys := append(lists.Map(s.Axes, func(axis tune.Axis) string { return axis.Key }), slices.Sorted(maps.Keys(c.Swept))...)
	return common.SettingOf(c.Swept, lists.Filter(lists.Distinct(keys), func(key string) bool { return c.Swept[key] != "" }))
}

func (r row) isClairvoyant() bool { return spec.Name(r.Policy) == replay.Clairvoyant }

// references returns the main reference, then the others.
func (s *search) references() []row {
	return lists.Map(s.Savings, func(saving tune.Saving) row { return row{&saving.Reference} })
}

// answerRows are the cheaper answer, the recommended one and the reference, as far as they differ.
func (s *search) answerRows() []row {
	var rows []row
	if s.Cheaper != nil {
		rows = append(rows, row{&s.Cheaper.Candidate})
	}
	if !s.Keep {
		rows = append(rows, row{&s.Recommended})
	}
	return append(rows, row{&s.Reference})
}
