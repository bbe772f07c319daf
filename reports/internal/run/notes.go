package run

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// legend explains the marks and short names in a route's tables.
func (c *routeComparison) legend() []string {
	notes := lists.Filter(lists.Map(c.families, func(f *family) string { return f.note }), func(note string) bool { return note != "" })
	if c.pooled() {
		notes = append(notes, fmt.Sprintf("Each session was replayed at %s, and every count is summed over them.", words.Plural(c.windows(), "window")))
	}
	if c.verdict.Guard != nil {
		if c.best().CallsWithoutTurns > 0 {
			notes = append(notes, "Some logs do not say which calls follow a user's message, so missed and unchecked overflows are not fully known.")
		}
		notes = append(notes, "Ranges and ± are 95% intervals over sessions. A missed overflow passed a check; an unchecked one grew where "+
			"no check was made.")
	}
	if c.onlyGuards() {
		return notes
	}
	if !c.sideBySide() {
		notes = append(notes, "Cache breaks are planned/unplanned.")
	}
	if slices.ContainsFunc(c.rows, func(r *row) bool { return r.unequal }) {
		notes = append(notes, doc.UnequalMark+"Did not serve the same calls as the best, so these figures cannot be compared.")
	}
	best := c.best()
	if !c.basis.InDollars() && best.UnpricedCalls < best.Calls && best.Served > 0 {
		notes = append(notes, "Most calls are free or have no known price, so costs are compared in uncached prompt tokens.")
	}
	var played []string
	for _, r := range c.ranked {
		if r.Kind == replay.Agent && !slices.Contains(played, r.family.label) {
			played = append(played, r.family.label)
		}
	}
	if len(played) > 0 {
		notes = append(notes, "Only the requests of "+words.Join(played)+" were seen, so what a provider cannot see is unknown.")
	}
	support := *best.Metrics
	if best.unpriced { // the assumptions say so
		support.UnpricedCalls = 0
	}
	for _, r := range c.ranked {
		support.AssumedPriceCalls = max(support.AssumedPriceCalls, r.AssumedPriceCalls)
	}
	return lists.Distinct(append(notes, common.SupportNotes(&support)...))
}

// caveats reports what went wrong that the tables have no column for.
func (c *routeComparison) caveats(result *replay.Result) []string {
	notes, named := c.unfittable(result), 4
	if c.sideBySide() { // whose labels are long
		named = 2
	}
	for _, caveat := range []struct{ key, text string }{
		{"truncated_tokens", "Tokens that the provider dropped in silence, with no 400"},
		{"unpaired", "Requests rejected for parting a tool call from its result"},
		{"stale_thinking", "Requests rejected for thinking that was bound to rewritten history"},
		{"invalid_requests", "Requests of a shape that the provider refuses"},
		{"runaways", "Sessions ended for an endless loop"},
		{"prefix_losses", "Rewrites that lost part of the system prompt or the tools"},
		{"unsent_messages", "User messages and tool results that never reached the model"},
		{"unseen_drops", "User messages, standing messages and summaries that were dropped with no summary of them"},
		{"absent_requests", "Calls that lacked the user's running request word for word"},
		{"misordered", "Calls with messages out of order or repeated"},
		{"gutted_summaries", "Summaries that were capped or cut to a small part"},
		{"summarizer_failures", "Summarizer failures"},
		{"thrashes", "Thrashes (compactions that bought no room)"},
		{"truncated_replies", "Replies that would not have fitted the window"},
	} {
		if caveat.key == "truncated_replies" && (c.onlyGuards() || c.best().Swept["reserve"] != "") {
			continue // it has a column
		}
		if counts := c.counts(metrics.MustFind(caveat.key)); len(counts) > 0 {
			notes = append(notes, caveat.text+": "+words.Some(counts, named)+".")
		}
	}
	return notes
}

// counts lists the families in which a metric is not 0, with its highest value.
func (c *routeComparison) counts(k metrics.Metric) []string {
	var counts []string
	if c.sideBySide() { // the best rows come first, and each stands for itself
		for _, r := range c.ranked {
			if value, _ := k.Of(r.Metrics); value > 0 {
				counts = append(counts, common.FormatValue(k.Unit, value)+" under "+r.label)
			}
		}
		return counts
	}
	for _, f := range c.families {
		if slices.Contains([]string{"thrashes", "unseen_drops", "absent_requests"}, k.Key) && f.rows[0].is(replay.Clairvoyant) { // it drops a little at a time, by design
			continue
		}
		highest, settings := 0.0, 0
		for _, r := range f.rows {
			if value, _ := k.Of(r.Metrics); value > 0 {
				highest = max(highest, value)
				settings++
			}
		}
		if settings > 0 && len(f.rows) > 1 {
			counts = append(counts, fmt.Sprintf("up to %s under %s (at %s settings)", common.FormatValue(k.Unit, highest), f.label,
				words.OutOf(settings, len(f.rows))))
		} else if settings > 0 {
			counts = append(counts, common.FormatValue(k.Unit, highest)+" under "+f.label)
		}
	}
	return counts
}

func (c *routeComparison) unfittable(result *replay.Result) []string {
	own := map[string]bool{}
	for _, route := range c.routes {
		own[route.Name] = true
	}
	unfit := make([]bool, len(result.Sessions))
	for i := range result.Results {
		if o := &result.Results[i]; own[o.Route] && o.Unfittable > 0 {
			for s := range o.BySession {
				unfit[s] = unfit[s] || o.BySession[s].Unfittable > 0
			}
		}
	}
	var names []string
	for s, name := range common.SessionNames(result.Sessions) {
		if unfit[s] {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s policy could fit %s, as prefix, pending message and reserve exceed the window: %s.",
		words.Agree(len(c.routes), "No", "At one setting or more, no"), words.Plural(len(names), "session"), words.Some(names, 3))}
}
