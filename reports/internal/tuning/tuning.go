// Package tuning writes the report of tune.
package tuning

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/tune"
)

// Write writes the answers, and then the caveats. Any format but Text has what the search found between them.
func Write(w io.Writer, f doc.Format, result *tune.Result) error {
	r, err := newReport(result)
	if err != nil {
		return err
	}
	return doc.Write(w, f, r.Result, r.raw, func() doc.Document {
		d, caveats := r.answers(f), r.caveats(f)
		if f == doc.Text {
			caveats = append(caveats, "--verbose shows what was tried, and --out writes a report with plots.")
		} else {
			d = append(d, r.findings(f)...)
		}
		return append(d, common.Closing(f, &r.Provenance, caveats...)...)
	})
}

// Save writes the page, its plots and the result into dir, with a config file and each route's spec.
func Save(ctx context.Context, dir string, result *tune.Result) error {
	r, err := newReport(result)
	if err != nil {
		return err
	}
	files, err := r.tunedFiles()
	if err != nil {
		return err
	}
	first, shown := r.searches[0], lists.First(r.searches, common.MaxRoutes)
	setups := lists.Map(slices.Concat(first.references(), first.answerRows()), func(r row) replay.Setup { return replay.Setup{Policy: r.Policy} })
	d := slices.Concat(
		doc.Section("The answer", r.answers(doc.Page)...), common.Closing(doc.Page, &r.Provenance, r.caveats(doc.Page)...),
		doc.Section("What the search found", r.findings(doc.Page)...),
		common.Glossary(setups, append(first.fields(), common.FieldOf[row]("context_misses"))),
		common.Appendix(&r.Provenance, lists.Map(shown, func(s *search) *replay.RouteInfo { return &s.Info }), lists.Map(shown, (*search).searched)),
	)
	title := "When should " + cmp.Or(r.For, "the agent") + " compact, and how much should it keep?"
	return common.NewReport(title, r.Result, &r.Provenance, d).Save(ctx, dir, files...)
}

// A report is a copy of a result, to which each verdict's sentences have been added.
type report struct {
	*tune.Result
	searches []*search
}

// newReport checks that the parts of a result agree.
func newReport(result *tune.Result) (*report, error) {
	r := &report{Result: new(*cmp.Or(result, &tune.Result{}))}
	if len(r.Routes) == 0 || len(r.Verdicts) != len(r.Routes) || len(r.Advice) > 0 && len(r.Advice) != len(r.Routes) {
		return nil, errors.New("the tuning has no route to report, or not a verdict for each")
	}
	r.Routes = slices.Clone(r.Routes)
	for i := range r.Routes {
		s := &search{Route: &r.Routes[i], verdict: &r.Verdicts[i], ofAgent: len(r.Advice) > 0}
		_, noCost := metrics.Find(s.verdict.Basis.Cost)
		_, noLoss := metrics.Find(s.verdict.Basis.Loss)
		if noCost != nil || noLoss != nil || len(s.Savings) == 0 || s.ofAgent && !s.Keep && len(r.Advice[i].Answers) == 0 {
			return nil, fmt.Errorf("the verdict on route %q has no basis or no comparison", s.Route.Route)
		}
		s.cost, s.loss = common.CostField[row](s.verdict.Basis), common.FieldOf[row](s.verdict.Basis.Loss)
		if s.advice = s.policyAdvice(); s.ofAgent {
			s.advice = r.Advice[i]
		}
		if s.verdict.Reason != "" { // otherwise the sentences that were stored are all there is
			s.fillSentences()
		}
		r.searches = append(r.searches, s)
	}
	return r, nil
}

// tunedFiles are what a search leaves for use: a config file for run and check, and each route's spec.
func (r *report) tunedFiles() ([]store.File, error) {
	type configRoute struct {
		simulator.Spec `yaml:",inline"`
		Policies       []string `yaml:"policies"`
	}
	routes := map[string]configRoute{}
	specs := "# A route, a tab, and a spec that policies.Parse takes.\n"
	for _, s := range r.searches {
		routes[s.Setting.Title()] = configRoute{s.Setting, []string{s.Spec}}
		specs += words.Line(s.Route.Route) + "\t" + words.Line(s.Spec) + "\n"
	}
	var config bytes.Buffer
	encoder := yaml.NewEncoder(&config)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(map[string]any{"routes": routes}), encoder.Close())
	return []store.File{{Name: "ctxbench.yaml", Data: config.Bytes()}, {Name: "specs.txt", Data: []byte(specs)}}, err
}

// search is one route with its verdict, and the two sides of its trade.
type search struct {
	*tune.Route
	verdict *judge.Verdict
	// advice is the result's own in a search for an agent. For a policy it is made from the route.
	advice     tune.AgentAdvice
	ofAgent    bool
	cost, loss field
}

// A row is a setting of a search, in a table or a plot.
type row struct {
	*tune.Candidate
	search      *search
	isReference bool
}

func (r row) Totals() (*metrics.Metrics, bool) { return &r.Metrics, r.Comparable }
func (r row) Values() map[string]string        { return r.Swept }
func (r row) isClairvoyant() bool              { return spec.Name(r.Policy) == replay.Clairvoyant }

type field = common.Field[row]

func (s *search) row(c *tune.Candidate) row { return row{Candidate: c, search: s} }

func (s *search) rows(candidates []tune.Candidate) []row {
	return lists.Map(lists.Pointers(candidates), s.row)
}

// references returns the main reference, then the others.
func (s *search) references() []row {
	return lists.Map(s.Savings, func(saving tune.Saving) row { return row{&saving.Reference, s, true} })
}

// answerRows are the settings that are put forward.
func (s *search) answerRows() []row { return lists.Filter(s.rows(s.Candidates), row.isAnswer) }

func (r row) isAnswer() bool { return r.role() != "" && r.role() != today }

// today is the role of the main reference.
const today = "today"

// role is the name of the answer that a row is, if any.
func (r row) role() string {
	switch s := r.search; {
	case r.Policy == s.Reference.Policy:
		return today
	case r.Policy == s.Recommended.Policy:
		return "recommended"
	case s.Cheaper != nil && r.Policy == s.Cheaper.Candidate.Policy:
		return "cheaper"
	case s.ofAgent && slices.ContainsFunc(s.advice.Answers, func(a tune.Answer) bool { return maps.Equal(a.Values, r.Swept) }):
		return "balanced"
	}
	return ""
}

// setting is what tells a row from the others: its place on the axes, and then the rest.
func (r row) setting() string {
	keys := append(lists.Map(r.search.Axes, func(axis tune.Axis) string { return axis.Key }), slices.Sorted(maps.Keys(r.Swept))...)
	return cmp.Or(common.SettingOf(r.Swept, lists.Filter(lists.Distinct(keys), func(key string) bool { return r.Swept[key] != "" })), r.Policy)
}

func (s *search) title() string {
	if s.ofAgent {
		return common.AdviceName(&s.advice) + ", " + words.Plural(s.Sessions, "session")
	}
	return common.RouteTitle(s.Route.Route, &s.Info) + ", " + words.Plural(s.Sessions, "session")
}

// tested reports whether any session tells an answer from the reference.
func (s *search) tested() bool { return s.Active > 0 || s.Cheaper != nil }

func (s *search) has(caution judge.Code) bool { return s.verdict.Cautions.Has(caution) }
