// Package tuning writes the report of tune.
package tuning

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

var errNoTuning = errors.New("the tuning has no route to report")

// Write writes, for each route, what the search found and its two answers.
// Text leaves out the Warnings, as Write does. CSV has a row for every setting that was tried.
func Write(w io.Writer, f doc.Format, r *tune.Result) error {
	switch {
	case r == nil || len(r.Routes) == 0:
		return errNoTuning
	case f == doc.JSON:
		return doc.WriteJSON(w, r)
	case f == doc.CSV:
		return rawPoints(r).Write(w, f)
	}
	var details doc.Document
	many, folded := len(r.Routes) > fewRoutes, 0
	for i := range r.Routes {
		t := search{&r.Routes[i]}
		if many && t.scarce() && i > 0 {
			folded++
			continue
		}
		details = append(details, doc.Block{Heading: t.title()})
		if r.For == "" {
			details = append(details, t.findings()...)
		} else {
			details = append(details, doc.Block{Table: t.answersTable(), Bullets: common.SupportNotes(&t.Reference.Metrics)})
		}
		details = append(details, t.answers()...)
	}
	d := common.Opening(f, &r.Provenance)
	if len(details) > 0 {
		d = slices.Concat(d, doc.Document{doc.Prose(savingsMethod)}, details)
	}
	if many {
		summary := tuningSummary(r.Routes, len(r.Sessions))
		if folded > 0 {
			summary.Notes = append(summary.Notes, "--out and --format json have the details of routes with too few sessions.")
		}
		d = append(d, doc.Block{Heading: "Every route", Table: summary})
	}
	return append(d, agentHint(r)).Write(w, f)
}

const savingsMethod = "Savings are cross-validated: each session is scored under a setting that was chosen without it. " +
	"Lost context counts the calls that needed something which was removed, and which no summary is likely to cover. " +
	"Ranges are 95% intervals."

func agentHint(r *tune.Result) doc.Block {
	if r.WrittenBy == "" {
		return doc.Block{}
	}
	return doc.Prose("These logs are mostly from " + r.WrittenBy + ". For lines to paste into its own settings, run again with --for " +
		r.WrittenBy + ".")
}

// fewRoutes is how many verdicts can be taken in without a table of them.
const fewRoutes = 3

func tuningSummary(routes []tune.Route, sessions int) doc.Table {
	table := doc.Table{Columns: []doc.Column{
		doc.Left("route"), doc.Right("sessions")[0], doc.Wrapped("losing no more context"), doc.Wrapped("cheaper, losing more"),
	}}
	scarce := 0
	for i := range routes {
		t := search{&routes[i]}
		verdict := t.setting(&t.Recommended)
		switch {
		case t.scarce():
			verdict = "too few sessions"
			scarce++
		case t.Keep:
			verdict = "keep what you have"
		case len(t.Comparisons) > 0 && t.Comparisons[0].Low > 0:
			verdict += " saves " + words.Percent(t.Comparisons[0].CrossValidated)
		}
		cheaper := "-"
		if t.Cheaper != nil && t.Cheaper.Holds {
			cheaper = t.setting(&t.Cheaper.Point) + " saves " + words.Percent(t.Cheaper.Saving)
		}
		table.Rows = append(table.Rows, []string{t.Route.Route, units.Count(t.Sessions), verdict, cheaper})
	}
	if scarce > 1 && routes[0].Sessions < sessions {
		table.Notes = []string{"Each recorded model was tuned on its own sessions. To tune on all of them together, pass --route recorded."}
	}
	return table
}

// search is the answer for one route.
type search struct{ *tune.Route }

func (t search) title() string {
	return common.RouteTitle(t.Route.Route, &t.Info) + ", " + words.Plural(t.Sessions, "session")
}

// scarce reports whether the search has nothing to say, for want of sessions that reach a trigger.
func (t search) scarce() bool {
	return t.Keep && t.Active < judge.MinSessions && t.Reference.Comparable && !t.failing() && (t.Cheaper == nil || !t.Cheaper.Holds)
}

// tested reports whether any session tells an answer from the reference.
func (t search) tested() bool { return t.Active > 0 || t.Cheaper != nil }

func (t search) inTokens() bool { return t.Currency == tune.UncachedTokens }

// loss is the metric of lost context. In what the first release saved, that is the plain misses.
func (t search) loss() metrics.Metric {
	return metrics.MustFind(judge.BasisOf(&t.Reference.Metrics).Loss)
}

func (t search) cost(p *tune.Point) string {
	if t.inTokens() {
		return common.FormatValue(metrics.Tokens, p.Cost)
	}
	return common.Show(judge.BasisOf(&t.Reference.Metrics).Cost, &p.Metrics)
}

// setting is what tells a point from the others that were searched: its place on the axes, and then the rest.
func (t search) setting(p *tune.Point) string {
	if len(p.Swept) == 0 {
		return p.Policy
	}
	keys := lists.Filter(t.axisKeys(), func(key string) bool { return p.Swept[key] != "" })
	others := lists.Filter(slices.Sorted(maps.Keys(p.Swept)), func(key string) bool { return !slices.Contains(keys, key) })
	return common.SettingOf(p.Swept, append(keys, others...))
}

func (t search) axisKeys() []string {
	return lists.Map(t.Axes, func(axis tune.Axis) string { return axis.Key })
}

func isClairvoyant(p *tune.Point) bool { return spec.Name(p.Policy) == replay.Clairvoyant }

// references returns the main reference, then the others.
func (t search) references() []*tune.Point {
	points := []*tune.Point{&t.Reference}
	for i := 1; i < len(t.Comparisons); i++ {
		points = append(points, &t.Comparisons[i].Reference)
	}
	return points
}
