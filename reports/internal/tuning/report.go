package tuning

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/tune"
)

// maxPlottedRoutes is higher than for a run, since each recorded model is a route.
const maxPlottedRoutes = 8

const background = "An LLM agent sends its whole history with every call, and compacts it, which replaces old messages with a " +
	"summary, when it grows too long. Compacting sooner costs less, and loses more. For this report, recorded sessions were replayed " +
	"under each setting, against a simulated provider. The verdict is the cheapest setting that loses no more context than the reference, " +
	"which is the present one. Where losing more would save more, that trade follows it. " + common.RouteBackground

// Save writes the page, its plots and the result into dir, with a config file and each route's spec.
func Save(ctx context.Context, dir string, r *tune.Result) error {
	r, searches, err := inWords(r)
	if err != nil {
		return err
	}
	files, err := tunedFiles(searches)
	if err != nil {
		return err
	}
	return page(r, searches).Save(ctx, dir, r, files...)
}

// tunedFiles are what a search leaves for use: a config file for run and check, and each route's spec.
func tunedFiles(searches []*search) ([]store.File, error) {
	type configRoute struct {
		simulator.Spec `yaml:",inline"`
		Policies       []string `yaml:"policies"`
	}
	routes := map[string]configRoute{}
	specs := "# A route, a tab, and a spec that policies.Parse takes.\n"
	for _, s := range searches {
		routes[s.Setting.Title()] = configRoute{s.Setting, []string{s.Spec}}
		specs += words.Line(s.Route.Route) + "\t" + words.Line(s.Spec) + "\n"
	}
	var config bytes.Buffer
	encoder := yaml.NewEncoder(&config)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(map[string]any{"routes": routes}), encoder.Close())
	return []store.File{{Name: "ctxbench.yaml", Data: config.Bytes()}, {Name: "specs.txt", Data: []byte(specs)}}, err
}

func page(r *tune.Result, searches []*search) *doc.Report {
	first := searches[0]
	d := append(doc.Document{{Heading: "Verdict"}}, answerFirst(r, searches, false)...)
	d = append(d, doc.Block{Bullets: caveats(r, searches)}, common.Warnings(&r.Provenance))
	findings := doc.Document{{Heading: "The question", Table: doc.Table{Notes: []string{background}}}, first.glossary(), {Heading: "What the search found"}}
	var routes []*replay.RouteInfo
	var specs []string
	for i, s := range searches[:min(len(searches), common.MaxRoutes)] {
		findings = append(findings, doc.Title(s.title()))
		if (s.tested() || i == 0) && i < maxPlottedRoutes {
			findings = append(findings, common.Numbered(i, doc.Document{{Figure: s.frontierFigure()}, {Figure: s.settingsFigure()}})...)
		}
		findings = append(findings, s.findings()...)
		routes = append(routes, &s.Info)
		specs = append(specs, s.searched())
	}
	if len(searches) > maxPlottedRoutes {
		findings = append(findings, doc.Prose(fmt.Sprintf("Plots are shown for the first %d routes, where a policy had to act.", maxPlottedRoutes)))
	}
	findings = append(findings, doc.Prose(common.LeftOut(len(searches), common.MaxRoutes, "route")...))
	findings = append(findings, common.MetricGlossary(append(first.fields(), common.FieldOf[row]("context_misses"))))
	title := "When should " + cmp.Or(r.For, "the agent") + " compact, and how much should it keep?"
	return common.NewReport(cmp.Or(r.Title, title), r.Sessions, slices.Concat(d, findings, common.Appendix(&r.Provenance, routes, specs)))
}

// glossary says in a line what each policy does, and what each key that was searched means.
func (s *search) glossary() doc.Block {
	var names, keys [][2]string
	for _, r := range slices.Concat(s.references(), s.answerRows(), rowsOf(s.Candidates[:min(1, len(s.Candidates))])) {
		names = append(names, [2]string{spec.Name(r.Policy), common.AboutPolicy(spec.Name(r.Policy))})
		if policy, err := policies.Parse(r.Policy); err == nil { // a policy of the author's own cannot be explained here
			for _, setting := range lists.Filter(policy.Settings(), func(setting policies.Setting) bool { return r.Swept[setting.Key] != "" }) {
				keys = append(keys, [2]string{setting.Key, setting.Help})
			}
		}
	}
	table := doc.Table{Title: "The policies and settings", Columns: []doc.Column{doc.Wrapped("name"), doc.Wrapped("what it does")}}
	entries := lists.Distinct(append(names, keys...))
	for _, entry := range entries[:min(len(entries), common.MaxListed)] {
		table.Rows = append(table.Rows, []string{entry[0], strings.TrimSuffix(entry[1], ".") + "."})
	}
	return doc.Block{Table: table}
}

func (s *search) searched() string {
	text := fmt.Sprintf("Searched on %s: %s", s.Route.Route, words.Plural(len(s.Candidates), "setting"))
	for _, axis := range s.Axes {
		if n := len(axis.Values); n > 0 {
			text += fmt.Sprintf("; %s from %s to %s", axis.Key, axis.Values[0], axis.Values[n-1])
		}
	}
	return text
}
