package run

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// assumptions says what a comparison of routes or windows takes for granted.
func (c *comparison) assumptions() (notes []string) {
	if c.verdict.Cautions.Has(judge.OtherModel) {
		notes = append(notes, "Every model is assumed to take the recorded agent's actions, though another would act otherwise. "+
			"Tokens are converted between models by one factor.")
	}
	if c.verdict.Cautions.Has(judge.OtherSummarizer) {
		notes = append(notes, "A summary is assumed to keep as much, whichever model writes it.")
	}
	if c.pooled() {
		notes = append(notes, fmt.Sprintf("Each session was replayed at %s, and every count is summed over them.", words.Plural(c.windows(), "window")))
	} else if c.windows() > 1 {
		notes = append(notes, "Each window is a replay of its own. A model is assumed to work as well with a longer prompt.")
	}
	unpriced := lists.Distinct(lists.Map(lists.Filter(c.ranked, func(r *row) bool { return r.unpriced }), func(r *row) string { return r.base }))
	if len(unpriced) > 0 {
		notes = append(notes, "Free or not fully priced, and so not ranked on cost: "+words.Some(unpriced, 4)+". The config file can state prices.")
	}
	return notes
}

// legend explains the marks and short names in a route's tables.
func (c *comparison) legend() []string {
	notes, best := lists.Filter(lists.Map(c.families, func(f *family) string { return f.note }), func(note string) bool { return note != "" }), c.best()
	if c.onlyGuards() {
		if best.CallsWithoutTurns > 0 {
			notes = append(notes, "Some logs do not say which calls follow a user's message, so missed and unchecked overflows are not fully known.")
		}
		return append(notes, "Ranges and ± are 95% intervals. A missed overflow passed the guard's check; an unchecked one came where it makes none.")
	}
	if !c.sideBySide() {
		notes = append(notes, "Cache breaks are those that the policy planned / those that an overflow forced.")
	}
	if slices.ContainsFunc(c.rows, func(r *row) bool { return r.unequal }) {
		notes = append(notes, common.UnequalNote)
	}
	if !c.basis.InDollars() && best.UnpricedCalls < best.Calls && best.Served > 0 {
		notes = append(notes, "Most calls are free or have no known price, so costs are compared in uncached prompt tokens.")
	}
	if agents := lists.Filter(c.families, func(f *family) bool { return f.rows[0].Kind.IsProgram() }); len(agents) > 0 {
		names := lists.Distinct(lists.Map(agents, func(f *family) string { return f.label }))
		notes = append(notes, "Only the requests of "+words.Join(names)+" were seen, so what a provider cannot see is unknown.")
	}
	support := *best.Metrics
	if best.unpriced { // the assumptions say so
		support.UnpricedCalls = 0
	}
	support.AssumedPriceCalls = slices.Max(lists.Map(c.ranked, func(r *row) int { return r.AssumedPriceCalls }))
	return lists.Distinct(append(notes, common.SupportNotes(&support)...))
}

// unlisted names the things that go wrong, and that the tables have no column for.
var unlisted = []struct{ key, name string }{
	{"truncated_tokens", "Tokens that the provider dropped without an error"},
	{"unpaired", "Requests rejected for parting a tool call from its result"},
	{"stale_thinking", "Requests rejected for keeping signed thinking after earlier messages changed"},
	{"invalid_requests", "Requests in a form that the provider refuses"},
	{"runaways", "Sessions ended for an endless loop"},
	{"prefix_losses", "Compactions that lost part of the system prompt or the tools"},
	{"unsent_messages", "User messages and tool results that never reached the model"},
	{"unseen_drops", "User messages, standing messages and summaries removed without being summarized"},
	{"absent_requests", "Calls that lacked the user's newest message word for word"},
	{"misordered", "Calls with messages out of order or repeated"},
	{"gutted_summaries", "Summaries that were capped or cut to a small part"},
	{"summarizer_failures", "Summary requests that failed"},
	{"thrashes", "Compactions that freed too little (thrashing)"},
	{"truncated_replies", "Replies that were cut short by the window"},
}

// otherFaults has a sentence for each of those that some row has. It names the best few families that do.
func (c *comparison) otherFaults() (notes []string) {
	named := 4
	if c.sideBySide() { // whose labels are long
		named = 2
	}
	for _, fault := range unlisted {
		if fault.key == "truncated_replies" && (c.onlyGuards() || c.best().Swept["reserve"] != "") {
			continue // it has a column
		}
		f, byDesign := fieldOf(fault.key), slices.Contains([]string{"thrashes", "unseen_drops", "absent_requests"}, fault.key)
		having := lists.Filter(c.withReferences(c.ranked), func(r *row) bool {
			return f.Value(r) > 0 && (!byDesign || !r.is(replay.Clairvoyant)) // which drops a little at a time
		})
		counts := lists.Map(lists.Group(having, func(r *row) *family { return r.family }), func(rows []*row) string {
			highest, family := common.FormatValue(f.Unit, slices.Max(lists.Map(rows, f.Value))), rows[0].family
			if len(rows) == 1 {
				return highest + " under " + rows[0].label
			}
			return fmt.Sprintf("up to %s under %s (at %s settings)", highest, family.label, words.OutOf(len(rows), len(family.rows)))
		})
		if len(counts) > 0 {
			notes = append(notes, fault.name+": "+words.Some(counts, named)+".")
		}
	}
	return notes
}

// unfittable names the sessions that no policy could fit.
func (c *comparison) unfittable(result *replay.Result) []string {
	rows := lists.Filter(c.rows, func(r *row) bool { return r.Unfittable > 0 })
	if len(rows) == 0 {
		return nil
	}
	var names []string
	for s, name := range common.SessionNames(result.Sessions) {
		if slices.ContainsFunc(rows, func(r *row) bool { return r.sessions[s].Unfittable > 0 }) {
			names = append(names, name)
		}
	}
	return []string{fmt.Sprintf("%s policy could fit %s, as the prefix, one user message and the reserve exceed the window: %s.",
		words.Agree(len(c.routes), "No", "At one setting or more, no"), words.Plural(len(names), "session"), words.Some(names, 3))}
}
