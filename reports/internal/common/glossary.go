package common

import (
	"cmp"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
)

const RouteBackground = "A route is the model and its limits, and the one called recorded gives each call the model that it really had. " +
	"The reserve is the part of the window that is kept free for the reply."

func AboutPolicy(name string) string {
	switch name {
	case replay.AsRecorded:
		return "No policy, but what really happened: the recorded requests, re-reads among them, at the catalog's prices"
	case replay.Clairvoyant:
		return "No real policy: it knows which messages will be needed and when the pauses come, and shows how much room is left to improve"
	}
	preset, _ := policies.Lookup(name)
	if preset.Source != "" {
		return "Modelled on " + preset.Source + ". " + preset.About
	}
	return cmp.Or(preset.About, "A policy that the author of this report supplied")
}

// MetricGlossary says in a line what each column means.
func MetricGlossary[R Row](fields []Field[R]) doc.Block {
	t := doc.Table{Columns: []doc.Column{doc.Left("metric"), doc.Wrapped("what it counts")}, Notes: []string{
		"A fault is an overflow, a false stop, a truncated reply or prompt, or another request that the provider refused. " +
			"A compaction thrashes if it buys no room.",
		"A 95% interval is where the figure would probably lie on as many other sessions of the same kind. If that of a change " +
			"includes 0, the change may be chance.",
	}}
	seen := map[string]bool{}
	for _, f := range fields {
		if !seen[f.Title] {
			seen[f.Title] = true
			t.Rows = append(t.Rows, []string{f.Title, f.Help + "."})
		}
	}
	return doc.Block{Heading: "What the metrics mean", Table: t}
}
