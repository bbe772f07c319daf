package tuning

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

// maxPlottedTunings is higher than for a run, since each recorded model is a route.
const maxPlottedTunings = 8

const tuningBackground = "An LLM agent sends its whole history with every call, and compacts it, which replaces old messages with a " +
	"summary, when it grows too long. Compacting sooner costs less, and loses more. For this report, recorded sessions were replayed " +
	"under each setting, against a simulated provider. The verdict is the cheapest setting that loses no more context than the reference, " +
	"which is the present one. Where losing more would save more, that trade follows it. " + common.RouteBackground

func Report(r *tune.Result) (*doc.Report, error) {
	if r == nil || len(r.Routes) == 0 {
		return nil, errNoTuning
	}
	first := search{&r.Routes[0]}
	d := doc.Document{{Heading: "The question", Table: doc.Table{Notes: []string{tuningBackground}}}, first.glossary(), {Heading: "Verdict"}}
	findings := doc.Document{{Heading: "What the search found", Table: doc.Table{Notes: []string{savingsMethod}}}}
	var routes []*replay.RouteInfo
	var specs []string
	for i := range r.Routes[:min(len(r.Routes), common.MaxRoutes)] {
		t := search{&r.Routes[i]}
		answers := t.answers()
		answers[0].Title = t.title()
		answers[0].Verdict = common.Headed(answers[0].Verdict)
		if len(r.Routes) > fewRoutes {
			findings = append(findings, answers...)
		} else {
			d = append(d, answers...)
			findings = append(findings, doc.Title(t.title()))
		}
		if (t.tested() || i == 0) && len(t.Points) > 0 && i < maxPlottedTunings {
			findings = append(findings, common.Numbered(i, t.figures())...)
		}
		findings = append(findings, t.findings()...)
		routes = append(routes, &t.Info)
		specs = append(specs, t.searched())
	}
	if len(r.Routes) > maxPlottedTunings {
		findings = append(findings, doc.Prose(fmt.Sprintf("Plots are shown for the first %d routes, where a policy had to act.", maxPlottedTunings)))
	}
	if len(r.Routes) > fewRoutes {
		d = append(d, doc.Block{Table: tuningSummary(r.Routes[:min(len(r.Routes), common.MaxRows)], len(r.Sessions))})
	}
	d = append(d, doc.Prose(common.LeftOut(len(r.Routes), common.MaxRoutes, "route")...), agentHint(r), common.Warnings(&r.Provenance))
	findings = append(findings, common.MetricGlossary([]metrics.Metric{
		metrics.MustFind("served"), metrics.MustFind("context_misses"), first.loss(), metrics.MustFind("wait_seconds"),
		common.CostMetric(judge.BasisOf(&first.Reference.Metrics).Cost),
	}))
	title := "When should " + cmp.Or(r.For, "the agent") + " compact, and how much should it keep?"
	return common.NewReport(title, r.Sessions, slices.Concat(d, findings, common.Appendix(&r.Provenance, routes, specs))), nil
}

// glossary says in a line what each policy does, and what each setting that was searched means.
func (t search) glossary() doc.Block {
	table := doc.Table{Title: "The policies and settings", Columns: []doc.Column{doc.Wrapped("name"), doc.Wrapped("what it does")}}
	seen := map[string]bool{}
	add := func(name, help string) {
		if !seen[name] && len(table.Rows) < common.MaxListed {
			seen[name] = true
			table.Rows = append(table.Rows, []string{name, strings.TrimSuffix(help, ".") + "."})
		}
	}
	points := append(t.references(), t.answerPoints()...)
	if len(t.Points) > 0 {
		points = append(points, &t.Points[0])
	}
	for _, p := range points {
		add(spec.Name(p.Policy), common.AboutPolicy(spec.Name(p.Policy)))
	}
	for _, p := range points {
		if policy, err := policies.Parse(p.Policy); err == nil { // a policy of the author's own cannot be explained here
			for _, s := range lists.Filter(policy.Settings(), func(s policies.Setting) bool { return p.Swept[s.Key] != "" }) {
				add(s.Key, s.Help)
			}
		}
	}
	return doc.Block{Table: table}
}

func (t search) figures() doc.Document {
	var d doc.Document
	if layers := t.layers(); len(layers) > 1 {
		d = append(d, doc.Block{Figure: t.frontierFigure(layers[0], layers[1])})
	}
	if len(t.Axes) > 0 {
		d = append(d, doc.Block{Figure: t.settingsFigure()})
	}
	return d
}

func (t search) searched() string {
	text := fmt.Sprintf("Searched on %s: %s", t.Route.Route, words.Plural(len(t.Points), "setting"))
	for _, axis := range t.Axes {
		if n := len(axis.Values); n > 0 {
			text += fmt.Sprintf("; %s from %s to %s", axis.Key, axis.Values[0], axis.Values[n-1])
		}
	}
	return text
}
