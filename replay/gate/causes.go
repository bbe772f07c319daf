package gate

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/regression"
	"github.com/ctxbench/ctxbench/internal/words"
)

// The causes of a baseline that an earlier release wrote.
const (
	predatesEffects = "The baseline predates total_usd and lost_context, so cost_usd and context_misses stand in for them, " +
		"and a summary earns no credit. The simulator has changed since, which moves costs too: write it anew."
	predatesContents = "The baseline predates the counts of what a compaction must keep, so those are not gated: write it anew."
)

// causes has a sentence for each way in which a run differs from its baseline, and that does not keep them from being compared.
func causes(old, now *baseline, sessions *matching[session], setups *matching[setup]) (all []string) {
	changed := func(what, was, is string) {
		if was != is {
			all = append(all, fmt.Sprintf("The %s changed from %s to %s.", what, was, is))
		}
	}
	for _, p := range setups.pairs {
		was, is := &old.setups[p.old], &now.setups[p.now]
		changed("policy", was.Policy, is.Policy)
		switch {
		case was.Route != is.Route:
			changed("route", was.Route, is.Route)
		case was.Model != is.Model && was.Model != "" && is.Model != "":
			changed("model of route "+is.Route, was.Model, is.Model)
		case was.RouteDigest != is.RouteDigest && was.Model == "" && is.Model != "":
			all = append(all, fmt.Sprintf("The settings of route %s changed, and its model is now %s.", is.Route, is.Model))
		case was.RouteDigest != is.RouteDigest:
			all = append(all, fmt.Sprintf("The settings of route %s changed.", is.Route))
		}
	}
	if _, added := setups.unpaired(); len(added) > 0 {
		all = append(all, "The baseline lacks "+words.Some(added, regression.NamesListed)+", so that is held only to the config file's limits.")
	}
	if n := len(sessions.added); n > 0 {
		all = append(all, "The baseline lacks "+words.Plural(n, "session")+" of this run, so that part is held only to the config file's limits.")
	}
	if n := lists.Count(sessions.pairs, func(p pair) bool { return old.sessions[p.old].Digest != now.sessions[p.now].Digest }); n > 0 {
		all = append(all, "The sizes or the model of "+words.Plural(n, "session")+" differ from the baseline's, which this version may read differently.")
	}
	changed("model catalog", old.catalog, now.catalog)
	changed("version of ctxbench", old.tool, now.tool)
	return lists.Distinct(all) // several policies or routes may have the same
}

// obstacles has a clause for each thing that the baseline has and the run lacks, which could hide a regression.
func obstacles(sessions *matching[session], setups *matching[setup]) (all []string) {
	list := func(what string, names []string) {
		if len(names) > 0 {
			all = append(all, what+": "+words.Some(names, regression.NamesListed))
		}
	}
	removed, added := sessions.unpaired()
	isAdded := func(id string) bool {
		_, found := slices.BinarySearch(added, id) // a result's sessions are sorted by ID
		return found
	}
	list("sessions missing from this run", lists.Filter(removed, func(id string) bool { return !isAdded(id) }))
	list("sessions changed since the baseline", lists.Filter(removed, isAdded))
	removed, _ = setups.unpaired()
	list("policies missing from this run", removed)
	return all
}
