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

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// Write writes the answer, about a screen of tables, and then the caveats. Any format but Text has every table.
// Text leaves out the Warnings. CSV has a row for each item of the profile's lists.
func Write(w io.Writer, f doc.Format, p *profile.Profile) error {
	b, err := newBill(p, f == doc.Text)
	if err != nil {
		return err
	}
	return doc.Write(w, f, p, b.raw, func() doc.Document {
		d, caveats := slices.Concat(doc.Document{{Verdict: b.answer()}, b.groupTable()}, b.periodTables()), b.caveats()
		if !b.brief || len(b.Groups)+len(b.Periods) == 0 {
			d = append(d, b.contentTable(), b.missTable(), b.culprits(), b.adviceTable(), b.releaseGaps())
		}
		d = append(d, b.nameTables()...)
		if b.brief {
			caveats = append(caveats, "--verbose shows every table, and --out writes a report with plots.")
		} else {
			d = append(d, b.toolTable(), b.heaviestTable(), b.sessionMissTable(), b.compactions())
		}
		return append(d, common.Closing(f, &p.Provenance, caveats...)...)
	})
}

// Save writes a page with every table and its plots, result.json, and the bill as a pprof profile.
func Save(ctx context.Context, dir string, p *profile.Profile) error {
	b, err := newBill(p, false)
	if err != nil {
		return err
	}
	files, err := b.pprofFile()
	if err != nil {
		return err
	}
	caveats := append(b.caveats(),
		"Costs are the recorded token counts at list prices, or at those of your logs or your config file. They are not an invoice.",
		"A log gives the size of each prompt. That is shared out among its messages by the length of their text.",
		"Where a log does not say what a compaction kept, all that it left counts as summary.")
	d := slices.Concat(
		doc.Document{{Verdict: b.answer()}},
		doc.Section("Before and after", append(b.periodTables(), b.periodFigure())...),
		doc.Section("By "+p.By, b.groupFigure(), b.groupTable()),
		doc.Section("What would save most", b.adviceTable(), b.releaseGaps()),
		doc.Section("What the requests carried", doc.Prose(profileBackground), b.contentFigure(), b.contentTable(), b.toolTable(), b.heaviestTable()),
		doc.Section("Files and commands", b.nameTables()...),
		doc.Section("Cache misses and compactions", b.missTable(), b.culprits(), b.sessionMissTable(), b.compactions()),
		doc.Section("The costliest sessions", b.timelineFigures()...),
		doc.Section("Limits", common.Closing(doc.Page, &p.Provenance, caveats...)...),
		doc.Document{common.Inputs(&p.Provenance), common.Reproduce(&p.Provenance)},
	)
	return common.NewReport("Where does the bill go?", p, &p.Provenance, d).Save(ctx, dir, files...)
}

const profileBackground = "An LLM agent sends its whole history with every call, so it pays for a message again at each later call, until " +
	"a compaction replaces that message with a summary. This page charges each recorded request to what it carried: the cached start " +
	"of the prompt at the price of a cache read, and the rest at the full price."

// A bill is a profile to be shown.
type bill struct {
	*profile.Profile
	// brief cuts each table to its first few rows.
	brief bool
	// files has the name under which each session is shown, by its id.
	files map[string]string
}

func newBill(p *profile.Profile, brief bool) (bill, error) {
	if p == nil || len(p.Sessions) == 0 {
		return bill{}, errors.New("the profile has no session to report")
	}
	b := bill{p, brief, map[string]string{}}
	for i, name := range common.SessionNames(p.Sessions) {
		b.files[p.Sessions[i].ID] = name
	}
	if !b.priced() { // the few calls that have a price must not set the order
		byTokens := func(x, y profile.Content) int { return cmp.Compare(y.BilledTokens, x.BilledTokens) }
		b.Profile = new(*p)
		b.ByContent, b.ByTool = slices.SortedStableFunc(slices.Values(p.ByContent), byTokens), slices.SortedStableFunc(slices.Values(p.ByTool), byTokens)
	}
	return b, nil
}

func (b bill) sessionName(id string) string { return cmp.Or(b.files[id], id) }

// limit keeps as many rows of a table as there is room for.
func (b bill) limit(t doc.Block, briefRows int) doc.Block {
	if b.brief {
		return t.Limit(briefRows, "--verbose")
	}
	return t.Limit(common.MaxRows, "the JSON")
}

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
	return common.Share(c.BilledTokens, lists.Sum(b.ByContent, func(c profile.Content) int { return c.BilledTokens }))
}

// answer is the first few lines: the answer to --compare or --by, or else the bill, its misses and the advice.
func (b bill) answer() []string {
	if len(b.Periods) == 2 && b.Comparison != nil && len(b.Verdict) > 0 {
		return b.comparisonAnswer()
	}
	answer := []string{"These sessions cost " + b.dollars(b.CostUSD) + "."}
	switch {
	case !b.priced():
		answer[0] = "Most calls are free or have no known price, so shares are of tokens."
	case b.UnpricedCalls > 0:
		answer[0] = fmt.Sprintf("These sessions cost at least %s: %s calls have no known price.", b.dollars(b.CostUSD), words.OutOf(b.UnpricedCalls, b.Calls))
	}
	if len(b.Groups) > 0 {
		return append(answer, b.groupAnswer()...)
	}
	largest := lists.Map(lists.First(b.ByContent, 3), func(c profile.Content) string {
		return fmt.Sprintf("%s (%s)", b.about(c.Name), words.WholePercent(b.share(c)))
	})
	if len(largest) > 0 {
		answer = append(answer, "Most went to "+words.Join(largest)+".")
	}
	return slices.Concat(answer, b.missAnswer(), b.adviceAnswer())
}

// caveats are the limits of the figures, each said once.
func (b bill) caveats() (notes []string) {
	if b.WithoutCache > 0 {
		notes = append(notes, fmt.Sprintf("Misses are modelled in %s with no record of the cache.", words.Plural(b.WithoutCache, "session")))
	}
	if b.Comparison != nil {
		return append(notes, b.comparisonCaveats()...)
	}
	if b.brief && len(b.Groups) > 0 {
		return notes
	}
	return append(notes, b.adviceCaveats()...)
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
	{"tool:edit", "what edits returned", 0xcc79a7},
	{"tool:web", "pages and web searches", 0x332288},
	{"tool:agent", "reports of subagents", 0x882255},
	{"tool:plan", "what plans and to-do lists returned", 0x999933},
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

// costTable has a row for each of some contents.
func (b bill) costTable(title, name string, contents []profile.Content) doc.Block {
	t := doc.Table(title, name, ">cost", ">share", ">tokens billed")
	for _, c := range contents {
		t.Add(words.Clip(c.Name, longestName), b.dollars(c.CostUSD), words.Percent(b.share(c)), units.Count(c.BilledTokens))
	}
	return t
}

// longestName leaves room for three columns of figures in a terminal.
const longestName = 60

func (b bill) contentTable() doc.Block {
	t := b.costTable("By content, counting every request that carried it", "content", b.ByContent)
	t.Columns = append(t.Columns, "~what it is")
	for i, c := range b.ByContent {
		t.Rows[i] = append(t.Rows[i], b.about(c.Name))
	}
	return b.limit(t, 5)
}

func (b bill) toolTable() doc.Block {
	return b.costTable("Tool results, by tool", "~tool", b.ByTool).Limit(10, "the JSON") // the rest are a long tail
}

// nameTables are those that --names adds.
func (b bill) nameTables() doc.Document {
	losses := doc.Table("Examples of lost context: results that a compaction removed, and later calls needed", "~result of", ">calls", ">first call", "~session")
	for _, l := range b.LostContext {
		losses.Add(words.Clip(l.Subject, longestName), units.Count(l.Calls), units.Count(l.Call), b.sessionName(l.Session))
	}
	return doc.Document{
		b.limit(b.costTable("The costliest files, to read and to send again", "~file", b.ByFile), 5),
		b.limit(b.costTable("The costliest commands, by their output", "~command", b.ByCommand), 5),
		b.limit(losses, 3),
	}
}

func (b bill) compactions() doc.Block {
	c := &b.Compactions
	if c.Summaries+c.Prunings == 0 {
		return doc.Prose("The logs show no compaction.")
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
	return doc.Prose(text + ". Reading again is modelled, as is whatever else a log does not record.")
}

func (b bill) heaviestTable() doc.Block {
	t := doc.Table("The costliest tool results", "~result of", ">cost", ">tokens", ">times sent", ">at call", "~session")
	for _, r := range b.Heaviest {
		t.Add(words.Clip(cmp.Or(r.Subject, r.Tool, r.Content), longestName), b.dollars(r.CostUSD), units.Count(r.Tokens), units.Count(r.Calls),
			units.Count(r.Call), b.sessionName(r.Session))
	}
	return b.limit(t, 0)
}

func (b bill) raw() doc.Block {
	t := doc.Table("", "list", "name", "cost_usd", "billed_tokens", "calls")
	cost := func(usd float64) string {
		if b.dollars(usd) == common.Unknown {
			return ""
		}
		return words.Raw(usd)
	}
	for i, contents := range [][]profile.Content{b.ByContent, b.ByTool, b.ByFile, b.ByCommand} {
		for _, c := range contents {
			t.Add([]string{"by_content", "by_tool", "by_file", "by_command"}[i], c.Name, cost(c.CostUSD), strconv.Itoa(c.BilledTokens))
		}
	}
	for _, g := range b.Groups {
		t.Add("groups", g.Name, cost(g.CostUSD), strconv.Itoa(g.BilledTokens), strconv.Itoa(g.Calls))
	}
	for _, period := range b.Periods {
		t.Add("periods", period.Name, cost(period.CostUSD), "", strconv.Itoa(period.Calls))
	}
	for _, m := range b.CacheMisses {
		t.Add("cache_misses", m.Cause, cost(m.CostUSD), "", strconv.Itoa(m.Calls))
	}
	return t
}
