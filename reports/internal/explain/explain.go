// Package explain writes one replay call by call.
package explain

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// Write writes sessions call by call. Tables fold each stretch of calls
// at which nothing happened into one row, unless all is set. CSV and JSON have every call.
func Write(w io.Writer, f doc.Format, explanations []replay.Explanation, all bool) error {
	saved := struct {
		Schema       int                  `json:"schema"`
		Explanations []replay.Explanation `json:"explanations"`
	}{replay.Schema, append([]replay.Explanation{}, explanations...)}
	return doc.Write(w, f, saved, func() doc.Block { return rawSteps(explanations) }, func() (d doc.Document) {
		for _, e := range lists.Pointers(explanations) {
			d = append(d, explanation(e, all, f == doc.Text && !all)...)
		}
		return append(d, legend(explanations, all))
	})
}

func legend(explanations []replay.Explanation, all bool) doc.Block {
	sizes := "Sizes are tokens, as the request stood before the policy acted."
	if !all {
		sizes += " A row for a range of calls shows the last of them; --all shows every call."
	}
	notes := lists.Map(explanations, func(e replay.Explanation) string { return common.InputSummary([]replay.SessionInfo{e.Session}) })
	notes = append(lists.Distinct(notes), sizes)
	if slices.ContainsFunc(explanations, func(e replay.Explanation) bool { return e.Policy != replay.AsRecorded }) {
		notes = append(notes, common.MethodLimits)
	} else {
		notes = append(notes, "This is what the log recorded. --policy shows what a policy would have done.")
	}
	return doc.Prose(notes...)
}

// explanation says how a session ended, and then shows its calls. If short is set, it keeps to a screen.
func explanation(e *replay.Explanation, all, short bool) doc.Document {
	d := doc.Document{{
		Title:   fmt.Sprintf("%s (%s) under %s, route %s", e.Session.File, e.Session.ID, bench.WithFilter(e.Policy, e.Filter), e.Route),
		Verdict: append([]string{ending(e)}, lists.Map(e.Score.Findings, sentence)...),
	}}
	if f := e.Score.Filter; f != nil {
		note := fmt.Sprintf("The filter removes %s tokens of tool results.", words.OutOf(f.RemovedTokens, f.ResultTokens))
		if len(f.LossyCalls) > 0 {
			note += " These calls use text that it deleted: " + words.Some(lists.Map(f.LossyCalls, strconv.Itoa), common.MaxListed) + "."
		}
		d[0].Verdict = append(d[0].Verdict, note)
	}
	if e.Baseline != nil {
		d = append(d, fromBaseline(e))
	}
	t := doc.Table("", ">call", ">estimate", ">trigger", ">true size", "decision", "provider", ">cache read", "~why")
	var spans []span
	for from := 0; from < len(e.Steps); {
		to := from + 1
		for !all && quiet(e, from) && quiet(e, to) && e.Steps[to].Reason == e.Steps[from].Reason {
			to++
		}
		spans = append(spans, span{from, to})
		from = to
	}
	if shown := onScreen(e, spans); short && len(shown) < len(spans) {
		t.Notes = []string{fmt.Sprintf("These are the %s rows that tell most. --verbose shows the others.", words.OutOf(len(shown), len(spans)))}
		spans = shown
	}
	t.Rows = lists.Map(spans, func(s span) []string { return stepRow(e, s.from, s.to) })
	if e.Policy == replay.AsRecorded { // no log shows an estimate or a trigger
		t.Columns = slices.Delete(t.Columns, 1, 3)
		t.Rows = lists.Map(t.Rows, func(row []string) []string { return slices.Delete(row, 1, 3) })
	}
	return append(d, t)
}

// A span is the steps of one row, from one index up to another.
type span struct{ from, to int }

// onScreen picks the rows that tell most, as far as a screen has lines for them.
func onScreen(e *replay.Explanation, spans []span) (shown []span) {
	const screenLines, whyWidth = 36, 36
	lines := 0
	for _, s := range slices.SortedStableFunc(slices.Values(spans), func(a, b span) int { return b.weight(e) - a.weight(e) }) {
		row := stepRow(e, s.from, s.to)
		if lines += 1 + len(row[len(row)-1])/whyWidth; lines > screenLines && len(shown) > 0 {
			break
		}
		shown = append(shown, s)
	}
	slices.SortFunc(shown, func(a, b span) int { return a.from - b.from })
	return shown
}

// weight ranks rows for a short table: the end and findings, then compactions and rejections, then the largest cache misses.
func (s span) weight(e *replay.Explanation) int {
	switch step := &e.Steps[s.to-1]; {
	case s.to == len(e.Steps) || len(findingsAt(e, step.Call)) > 0:
		return units.MaxCount + 1
	case step.Compactions+step.Overflows > 0 || step.Decision != bench.Send:
		return units.MaxCount
	case step.Miss != "" && s.to-s.from == 1:
		return step.Sent - step.CacheRead
	}
	return 0
}

func sentence(f finding.Finding) string {
	text := f.String()
	if f.Code.IsCause() {
		return "Likely cause: " + text + "."
	}
	if f.Count > max(1, f.Amount) || f.Count > 1 && f.Of > 0 {
		text += " (" + units.Count(f.Count) + " in all)"
	}
	return common.Capital(text) + "."
}

// fromBaseline shows what differs from the session's baseline.
func fromBaseline(e *replay.Explanation) doc.Block {
	t := doc.Table("Against the baseline", "metric", ">baseline", ">now")
	for _, c := range e.Baseline.Changes {
		unit := metrics.MustFind(c.Metric).Unit
		if was, is := common.FormatValue(unit, c.Old), common.FormatValue(unit, c.New); was != is {
			t.Add(c.Metric, was, is)
		}
	}
	if len(t.Rows) == 0 {
		return doc.Prose("No metric differs from the baseline.")
	}
	if f := e.Baseline.Difference; f != nil && f.Code != finding.SameCuts {
		t.Notes = append(t.Notes, "The first difference: "+f.String()+".")
	}
	if cuts := e.Baseline.Cuts; len(cuts) > 0 {
		calls := lists.Map(cuts, func(cut finding.Cut) string { return strconv.Itoa(cut.Call) })
		t.Notes = append(t.Notes, "The baseline's first compactions were at "+words.Agree(len(cuts), "call", "calls")+" "+words.Join(calls)+".")
	}
	return t
}

// quiet reports whether a call went through untouched, under the same limits as the one before.
// A cache miss that the recording brings with it, under any policy, is no event.
func quiet(e *replay.Explanation, i int) bool {
	steps := e.Steps
	if i == 0 || i >= len(steps) || e.Kind.IsProgram() && len(findingsAt(e, steps[i].Call)) > 0 || len(requestWords(e, &steps[i])) > 0 {
		return false
	}
	s := &steps[i]
	return s.Decision == bench.Send && s.Attempts == 1 && s.Changed == "" && len(s.Events) == 0 && s.End == "" && s.Limit == steps[i-1].Limit &&
		(s.Miss == "" || slices.Contains(routineMisses, s.Miss))
}

var routineMisses = []cachemiss.Cause{cachemiss.Evicted, cachemiss.Reasoning, cachemiss.Short}

// findingsAt words the findings that a call is the first to show.
func findingsAt(e *replay.Explanation, call int) []string {
	return lists.Map(lists.Filter(e.Score.Findings, func(f finding.Finding) bool { return f.Call == call }), finding.Finding.What)
}

// requestWords lists the requests of a real agent's call, unless that is just one which was served. A policy's events say as much.
func requestWords(e *replay.Explanation, s *replay.Step) []string {
	if !e.Kind.IsProgram() || len(s.Requests) == 1 && s.End == "" {
		return nil
	}
	return lists.Map(s.Requests, func(r routed.RequestScore) string {
		text := r.Kind + " request"
		if r.Size > 0 {
			text += " of " + units.Count(r.Size)
		}
		if r.Kind == "summary" && r.Answer == "ok" {
			return text + ": wrote " + units.Count(r.Output)
		}
		return text + ": " + r.Answer
	})
}

// stepRow is the row for the calls from one index up to another.
func stepRow(e *replay.Explanation, from, to int) []string {
	steps := e.Steps
	s := &steps[to-1]
	call := strconv.Itoa(s.Call)
	why := slices.Concat(requestWords(e, s), reasons(steps, to-1))
	if e.Kind.IsProgram() {
		why = append(why, findingsAt(e, s.Call)...)
	}
	if to-from > 1 {
		call = fmt.Sprintf("%d-%d", steps[from].Call, s.Call)
		why = []string{strings.TrimSuffix(words.Plural(to-from, "call")+": "+s.Reason, ": ")}
		for _, cause := range routineMisses {
			if n := lists.Count(steps[from:to], func(s replay.Step) bool { return s.Miss == cause }); n > 0 {
				why = append(why, words.Plural(n, "cache miss")+": "+string(cause))
			}
		}
	}
	if missed := lists.Count(steps[from:to], func(s replay.Step) bool { return s.ContextMiss }); missed > 0 {
		why = append(why, words.Plural(missed, "context miss"))
	}
	if forced := lists.Count(steps[from:to], func(s replay.Step) bool { return s.ForcedReread }); forced > 0 {
		why = append(why, words.Plural(forced, "forced re-read"))
	}
	cached := "-"
	if s.End == "" {
		cached = units.Count(s.CacheRead)
	}
	return []string{
		call, believed(s.Estimate, units.Count, "-"), believed(s.Threshold, units.Count, "-"), units.Count(s.Size), string(s.Decision),
		answer(s), cached, strings.Join(why, "; "),
	}
}

// believed writes a policy's own estimate or threshold. A recording or a real agent has none, which must not be shown as 0.
func believed(tokens int, format func(int) string, absent string) string {
	if tokens <= 0 {
		return absent
	}
	return format(tokens)
}

// answer is what the provider said to the agent's requests.
func answer(s *replay.Step) string {
	switch {
	case s.Attempts == 0:
		return "not sent"
	case s.End != "":
		return "rejected"
	case s.Attempts > 1:
		return "ok at try " + strconv.Itoa(s.Attempts)
	}
	return "ok"
}

func reasons(steps []replay.Step, i int) []string {
	s := &steps[i]
	var why []string
	if s.Reason != "" && (s.Decision == bench.Send || len(s.Events) == 0) {
		why = append(why, s.Reason)
	}
	if s.Overflows > 0 {
		why = append(why, words.Plural(s.Overflows, "overflow")+": the provider accepts up to "+units.Count(s.Limit))
	}
	why = append(why, s.Events...)
	if s.End == "" && s.Sent != s.Size {
		why = append(why, "sent "+units.Count(s.Sent))
	}
	switch {
	case s.End == bench.FalseStop:
		why = append(why, "a false stop: the provider accepts up to "+units.Count(s.Limit))
	case s.End != "":
	case s.Miss == cachemiss.Expired && i > 0:
		pause := time.Duration(s.Seconds-steps[i-1].Seconds) * time.Second
		why = append(why, fmt.Sprintf("cache miss: expired after %s", pause))
	case s.Miss == cachemiss.Model:
		why = append(why, "cache miss: model changed to "+s.Model)
	case s.Miss != "":
		why = append(why, "cache miss: "+string(s.Miss))
	}
	if s.Changed != "" {
		why = append(why, s.Changed+" changed first")
	}
	return why
}

func ending(e *replay.Explanation) string {
	m := &e.Score.Metrics
	figures := lists.Map([]string{"context_misses", "lost_context", "wait_seconds", "reread_calls", "reread_usd", "total_usd"}, func(key string) string {
		return metrics.MustFind(key).Title + " " + common.Show(key, m)
	})
	return fmt.Sprintf("The session %s: %s calls served, %s, %s; %s.", common.EndWords(e.Score.End), words.OutOf(m.Served, m.Calls),
		words.Plural(m.Overflows, "overflow"), words.Plural(m.Compactions, "compaction"), strings.Join(figures, ", "))
}

func rawSteps(explanations []replay.Explanation) doc.Block {
	t := doc.Table("", "session", "file", "policy", "route", "call", "seconds", "model", "estimate", "size", "threshold", "limit",
		"decision", "reason", "attempts", "overflows", "summarizer_calls", "compactions", "sent", "end", "cache_read", "miss",
		"context_miss", "lost_context", "wait_seconds", "cost_usd", "events", "changed", "requests", "findings")
	n := strconv.Itoa
	for i := range explanations {
		e := &explanations[i]
		known := func(key string, value float64) string {
			if !common.IsKnown(key, &e.Score.Metrics) {
				return ""
			}
			return words.Raw(value)
		}
		for _, s := range e.Steps {
			t.Add(e.Session.ID, e.Session.File, e.Policy, e.Route, n(s.Call), words.Raw(s.Seconds), s.Model, believed(s.Estimate, n, ""), n(s.Size),
				believed(s.Threshold, n, ""), n(s.Limit), string(s.Decision), s.Reason, n(s.Attempts), n(s.Overflows), n(s.SummarizerCalls),
				n(s.Compactions), n(s.Sent), string(s.End), n(s.CacheRead), string(s.Miss), strconv.FormatBool(s.ContextMiss),
				known("lost_context", s.LostContext), known("wait_seconds", s.WaitSeconds), known("cost_usd", s.CostUSD),
				strings.Join(s.Events, "; "), s.Changed, strings.Join(requestWords(e, &s), "; "), strings.Join(findingsAt(e, s.Call), "; "))
		}
	}
	return t
}
