// Package bill writes the report of profile: where the recorded bill goes.
package bill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

var errNoProfile = errors.New("the profile has no session to report")

// Write writes where the bill went, and what would save most. Text leaves out the Warnings, as Write does.
// CSV has a row for each kind of content, tool and cause of cache misses.
func Write(w io.Writer, f doc.Format, p *profile.Profile) error {
	switch {
	case p == nil || len(p.Sessions) == 0:
		return errNoProfile
	case f == doc.JSON:
		return doc.WriteJSON(w, p)
	case f == doc.CSV:
		return rawProfile(p).Write(w, f)
	}
	b := bill{p}
	return slices.Concat(common.Opening(f, &p.Provenance), doc.Document{{Verdict: b.answer()}},
		b.contentTables(), b.missTable(), b.compactions(), b.heaviestTable(), b.changes()).Write(w, f)
}

// Save is Save for a profile. Its plots are the bill by content, and the prompts of the dearest sessions over time.
func Save(ctx context.Context, dir string, p *profile.Profile) error {
	if p == nil || len(p.Sessions) == 0 {
		return errNoProfile
	}
	b := bill{p}
	d := slices.Concat(
		doc.Document{{Verdict: b.answer()}, doc.Prose(profileBackground), common.Warnings(&p.Provenance)},
		doc.Document{{Heading: "What would save most"}}, b.changes(),
		doc.Document{{Heading: "What the requests carried"}, {Figure: b.contentFigure()}}, b.contentTables(), b.heaviestTable(),
		doc.Document{{Heading: "The costliest sessions"}}, b.timelineFigures(),
		doc.Document{{Heading: "Cache misses and compactions"}}, b.missTable(), b.compactions(),
		doc.Document{common.Inputs(&p.Provenance), {Heading: "Limits of the method", Bullets: []string{
			"Costs are the recorded token counts at the catalog's prices. They are not a bill.",
			"A log gives the size of each prompt, and the sizes of the messages in it are apportioned from their text.",
			"Where a log does not say what a compaction kept, all that it left counts as summary.",
			"In trying a change, the agent's later actions are taken as recorded, and the quality of its work is not measured.",
		}}, common.Reproduce(&p.Provenance)})
	return common.NewReport("Where does the bill go?", p.Sessions, d).Save(ctx, dir, p)
}

const profileBackground = "An LLM agent sends its whole history with every call, so it pays for a message again at each later call, until " +
	"a compaction replaces that message with a summary. This page charges each recorded request to what it carried: the cached start " +
	"of the prompt at the price of a cache read, and the rest at the full price."

// A bill is a profile to be shown.
type bill struct{ *profile.Profile }

// priced reports whether dollars say anything. Where they do not, shares are of tokens.
func (b bill) priced() bool { return b.CostUSD > 0 && judge.MostlyPriced(b.UnpricedCalls, b.Calls) }

func (b bill) dollars(value float64) string {
	if b.UnpricedCalls > 0 && b.UnpricedCalls >= b.Calls {
		return common.Unknown
	}
	return common.FormatValue(metrics.Dollars, value)
}

func (b bill) share(c profile.Content) float64 {
	if b.priced() {
		return plot.Tame(c.CostUSD / b.CostUSD)
	}
	tokens := 0
	for _, content := range b.ByContent {
		tokens += content.BilledTokens
	}
	return common.Share(c.BilledTokens, tokens)
}

func (b bill) answer() []string {
	first := "These sessions cost " + b.dollars(b.CostUSD) + "."
	switch {
	case !b.priced():
		first = "Most calls are free or have no known price, so shares are of tokens."
	case b.UnpricedCalls > 0:
		first = fmt.Sprintf("These sessions cost at least %s: %s calls have no known price.", b.dollars(b.CostUSD),
			words.OutOf(b.UnpricedCalls, b.Calls))
	}
	largest := lists.Map(b.ByContent[:min(len(b.ByContent), 3)], func(c profile.Content) string {
		return fmt.Sprintf("%s (%s)", b.about(c.Name), words.WholePercent(b.share(c)))
	})
	if len(largest) == 0 {
		return []string{first}
	}
	answer := []string{first, "Most went to " + words.Join(largest) + "."}
	if advised := b.advised(); b.priced() && len(advised) > 0 {
		best := &advised[0]
		answer = append(answer, fmt.Sprintf("The best change that was tried would save %s (%s).", b.dollars(best.SavingUSD), words.WholePercent(best.Saving)))
	}
	return answer
}

// A contentStyle is how one kind of content is named and drawn.
type contentStyle struct {
	name, about string
	color       plot.Color
}

// contentStyles are in the order in which they are stacked. What is not a tool's result has a quiet colour.
var contentStyles = []contentStyle{
	{"prefix", "the system prompt and tool definitions", 0x66788a},
	{"summary", "summaries", 0x222b35},
	{"system", "reminders and side requests", 0xb4c2cf},
	{"user", "the user's messages", 0x009e73},
	{"reasoning", "the model's reasoning", 0xa6d3f0},
	{"assistant", "replies and tool calls", plot.Blue},
	{"tool:read", "files that were read", plot.Amber},
	{"tool:search", "searches and listings", 0xf0e442},
	{"tool:shell", "the output of commands", plot.Rust},
	{"tool:edit", "receipts of edits", 0xcc79a7},
	{"tool:web", "pages and web searches", 0x332288},
	{"tool:agent", "reports of subagents", 0x882255},
	{"tool:plan", "receipts of plans", 0x999933},
	{"tool:other", "results of other or unnamed tools", 0x8c6d46},
}

func contentOf(name string) contentStyle {
	for _, style := range contentStyles {
		if style.name == name {
			return style
		}
	}
	return contentStyle{name, name, plot.Grey}
}

// about says what a kind of content is.
func (b bill) about(name string) string {
	switch {
	case name != "user" || b.WithoutRoles == 0:
		return contentOf(name).about
	case b.WithoutRoles == len(b.Sessions):
		return "the user's messages or tool results, which the logs do not tell apart"
	}
	return "the user's messages, with the tool results of " + words.Plural(b.WithoutRoles, "session")
}

// toolsListed is how many tools a table names. The rest are a long tail.
const toolsListed = 10

func (b bill) contentTables() doc.Document {
	figures := func(c profile.Content) []string {
		return []string{b.dollars(c.CostUSD), words.Percent(b.share(c)), common.FormatValue(metrics.Tokens, float64(c.BilledTokens))}
	}
	columns := doc.Right("cost", "share", "tokens billed")
	d := doc.Document{{Table: doc.Table{
		Title:   "By content, counting every request that carried it",
		Columns: slices.Concat([]doc.Column{doc.Left("content")}, columns, []doc.Column{doc.Wrapped("what it is")}),
		Rows: lists.Map(b.ByContent, func(c profile.Content) []string {
			return slices.Concat([]string{c.Name}, figures(c), []string{b.about(c.Name)})
		}),
	}}}
	if len(b.ByTool) > 0 {
		d = append(d, doc.Block{Table: doc.Table{
			Title: "Tool results, by tool", Columns: append([]doc.Column{doc.Wrapped("tool")}, columns...),
			Rows: lists.Map(b.ByTool[:min(len(b.ByTool), toolsListed)], func(c profile.Content) []string {
				return append([]string{words.Clip(c.Name, common.LongestFile)}, figures(c)...)
			}),
		}})
	}
	if more := len(b.ByTool) - toolsListed; more > 0 {
		d[1].Notes = []string{"JSON and CSV have " + words.Plural(more, "more tool") + "."}
	}
	return d
}

// missCauses explains the causes whose names do not.
var missCauses = map[cachemiss.Cause]string{
	cachemiss.Expired:   "a pause outlasted the cache",
	cachemiss.Evicted:   "the log shows no reason",
	"compaction":        "the agent rewrote its history",
	cachemiss.Reasoning: "the provider left out earlier turns' reasoning",
	cachemiss.Shrink:    "something left the prompt, and the log does not say what",
	cachemiss.Model:     "each model has a cache of its own",
	cachemiss.Short:     "the prompt was too short to be cached",
	cachemiss.Lookback:  "more blocks were added than the provider searches",
	cachemiss.Lifetime:  "entries of the shorter lifetime were written again",
	cachemiss.Truncated: "the provider dropped part of the prompt",
}

func (b bill) missTable() doc.Document {
	var notes []string
	if b.WithoutCache > 0 {
		notes = []string{fmt.Sprintf("Misses are modelled in %s with no record of the cache.", words.Plural(b.WithoutCache, "session"))}
	}
	if len(b.CacheMisses) == 0 {
		return doc.Document{doc.Prose(append([]string{"No cache miss was found."}, notes...)...)}
	}
	return doc.Document{{Table: doc.Table{
		Title: "Cache misses, and what they cost beyond hits", Notes: notes,
		Columns: slices.Concat([]doc.Column{doc.Wrapped("cause")}, doc.Right("calls", "cost", "share"), []doc.Column{doc.Wrapped("what happened")}),
		Rows: lists.Map(b.CacheMisses, func(m profile.CacheMiss) []string {
			share := "-"
			if b.priced() {
				share = words.Percent(m.CostUSD / b.CostUSD)
			}
			return []string{m.Cause, units.Count(m.Calls), b.dollars(m.CostUSD), share, missCauses[cachemiss.Cause(m.Cause)]}
		}),
	}}}
}

func (b bill) compactions() doc.Document {
	c := &b.Compactions
	if c.Summaries+c.Prunings == 0 {
		return doc.Document{doc.Prose("The logs show no compaction.")}
	}
	what := words.Plural(c.Summaries, "compaction")
	if c.Prunings > 0 {
		what += " and " + words.Plural(c.Prunings, "pruning")
	}
	text := fmt.Sprintf("%s took %s of waiting", what, common.FormatValue(metrics.Seconds, c.WaitSeconds))
	if b.priced() {
		text += fmt.Sprintf(", and cost %s: %s for summary requests, %s to fill the cache again, and %s to read again what was removed",
			b.dollars(c.CostUSD), b.dollars(c.SummaryUSD), b.dollars(c.RefillUSD), b.dollars(c.RereadUSD))
	}
	return doc.Document{doc.Prose(text + ". Reading again is modelled, as is whatever else a log does not record.")}
}

// sessionName is the name of the session with an id.
func (b bill) sessionName(id string) string {
	if i := slices.IndexFunc(b.Sessions, func(s replay.SessionInfo) bool { return s.ID == id }); i >= 0 {
		return common.SessionNames(b.Sessions)[i]
	}
	return id
}

func (b bill) heaviestTable() doc.Document {
	if len(b.Heaviest) == 0 {
		return nil
	}
	return doc.Document{{Table: doc.Table{
		Title:   "The heaviest tool results",
		Columns: append([]doc.Column{doc.Wrapped("session"), doc.Wrapped("tool")}, doc.Right("at call", "tokens", "times sent", "cost")...),
		Rows: lists.Map(b.Heaviest, func(r profile.Result) []string {
			return []string{
				b.sessionName(r.Session), words.Clip(cmp.Or(r.Tool, r.Content), common.LongestFile), units.Count(r.Call), units.Count(r.Tokens),
				units.Count(r.Calls), b.dollars(r.CostUSD),
			}
		}),
	}}}
}

func (b bill) changes() doc.Document {
	if !b.priced() {
		return doc.Document{doc.Prose("No saving can be worked out without prices.")}
	}
	if b.Untried == len(b.Sessions) {
		return doc.Document{doc.Prose(b.untried()...)}
	}
	if len(b.advised()) == 0 {
		none := fmt.Sprintf("None of the %s that were tried by replay shows a saving to act on.", words.Plural(b.Tried, "change"))
		return doc.Document{doc.Prose(slices.Concat([]string{none}, b.refused(), b.untried())...)}
	}
	t := doc.Table{
		Title:   "Changes that would save most, each tried by replay",
		Columns: append([]doc.Column{doc.Wrapped("change")}, doc.Right("saving", "share (95% interval)", "lost context", "waiting")...),
		Notes: []string{fmt.Sprintf("Each of %s was replayed alone, against our model of the agent that wrote the log. Savings include "+
			"reading again, and do not add up.", words.Plural(b.Tried, "change")),
			"Lost context is the added number of calls that would need something that the agent no longer has."},
	}
	for _, c := range b.advised() {
		saving, lost := words.Percent(c.Saving), common.Unknown
		if c.Interval != nil {
			saving += fmt.Sprintf(" (%s to %s)", words.Percent(c.Interval.Low), words.Percent(c.Interval.High))
		}
		if c.LostContext != nil {
			lost = common.FormatChange(metrics.Expected, *c.LostContext)
		}
		t.Rows = append(t.Rows, []string{
			c.About + b.where(c) + " (" + c.Setting + ")", b.dollars(c.SavingUSD), saving, lost, common.FormatChange(metrics.Seconds, c.WaitSeconds),
		})
		if c.Caveat != "" {
			t.Notes = append(t.Notes, c.Caveat)
		}
	}
	t.Notes = slices.Concat(t.Notes, b.refused(), b.untried(), []string{"`ctxbench tune --for AGENT` searches an agent's own settings, and gives the lines to paste."})
	return doc.Document{{Table: t}}
}

// advised lists the changes that a verdict is for. Only a profile of an earlier release lists others.
func (b bill) advised() []profile.Change {
	return lists.Filter(b.Changes, func(c profile.Change) bool {
		return slices.ContainsFunc(b.Verdict, func(v judge.Verdict) bool { return v.Kind != judge.Keep && v.Best != nil && v.Best.Policy == c.Setting })
	})
}

// refused names the changes that saved money on these sessions, but not surely enough to be advised.
func (b bill) refused() (notes []string) {
	for _, v := range b.Verdict {
		switch compared := v.Difference(judge.FromCurrent); {
		case compared == nil:
		case v.Reason == judge.FewSessions:
			notes = append(notes, fmt.Sprintf("Not advised: %s would save %s, but only %s of one agent can show it, and it takes %d.",
				compared.To.Policy, b.dollars(-compared.Cost.Change), words.Plural(compared.Cost.Changed, "session"), judge.MinSessions))
		case v.Reason == judge.WithinNoise:
			notes = append(notes, fmt.Sprintf("Not advised: %s would save %s, which may be chance.", compared.To.Policy, b.dollars(-compared.Cost.Change)))
		}
	}
	return notes
}

// where names the agents that a change is for, unless that is all of them.
func (b bill) where(c profile.Change) string {
	const mostNamed = 4
	if len(c.Formats) == 0 || !slices.ContainsFunc(b.Sessions, func(s replay.SessionInfo) bool { return !slices.Contains(c.Formats, s.Format) }) {
		return ""
	}
	if len(c.Formats) > mostNamed {
		return ", in " + words.Plural(len(c.Formats), "agent")
	}
	return ", in " + words.Join(c.Formats)
}

func (b bill) untried() []string {
	if b.Untried == 0 {
		return nil
	}
	return []string{fmt.Sprintf("No saving is claimed on %s, on which our model of the agent costs far more than the log shows. If the window differs, give --window.",
		words.Plural(b.Untried, "session"))}
}

func rawProfile(p *profile.Profile) doc.Table {
	t := doc.Table{Columns: doc.Right("list", "name", "cost_usd", "billed_tokens", "calls")}
	cost := func(usd float64) string {
		if p.UnpricedCalls > 0 && p.UnpricedCalls >= p.Calls {
			return ""
		}
		return words.Raw(usd)
	}
	for _, c := range p.ByContent {
		t.Rows = append(t.Rows, []string{"by_content", c.Name, cost(c.CostUSD), strconv.Itoa(c.BilledTokens)})
	}
	for _, c := range p.ByTool {
		t.Rows = append(t.Rows, []string{"by_tool", c.Name, cost(c.CostUSD), strconv.Itoa(c.BilledTokens)})
	}
	for _, m := range p.CacheMisses {
		t.Rows = append(t.Rows, []string{"cache_misses", m.Cause, cost(m.CostUSD), "", strconv.Itoa(m.Calls)})
	}
	return t
}
