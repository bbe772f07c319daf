package run

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// WriteWithSavers is Write, but it opens with the answer for each proxy, if any was played.
func WriteWithSavers(w io.Writer, f doc.Format, result *replay.Result) error {
	if result == nil || f == doc.JSON || f == doc.CSV || !slices.ContainsFunc(result.Results, playedText) {
		return Write(w, f, result)
	}
	result, err := judged(result)
	if err != nil {
		return err
	}
	d, listed := saverAnswers(result), common.MaxListed
	if f == doc.Text {
		listed = breaksOnAScreen
	}
	if ranksOthers(result) {
		return cmp.Or(append(d, proxyBreaks(result, listed)...).Write(w, f), Write(w, f, result))
	}
	for _, c := range compareRoutes(result) {
		if !c.acrossRoutes() {
			d = append(d, policyTable(c.title(), c.rows, saverFields()))
		}
	}
	return slices.Concat(doc.Document{{Heading: result.Title}}, d, proxyBreaks(result, listed), common.Closing(f, &result.Provenance)).Write(w, f)
}

func playedText(o replay.Outcome) bool { return len(o.BySession) > 0 && o.BySession[0].Proxy != nil }

// ranksOthers reports whether the verdicts say more than the answers for the proxies do, and can be relied on.
func ranksOthers(result *replay.Result) bool {
	return slices.ContainsFunc(result.Results, func(o replay.Outcome) bool { return o.Kind != replay.Reference && !playedText(o) }) &&
		!slices.ContainsFunc(result.Verdict, func(v replay.Verdict) bool { return v.Kind == judge.NotJudged })
}

func saverFields() []field {
	return []field{
		fieldOf("served"), fieldOf("cache_read_tokens"), fieldOf("cache_write_tokens"), fieldOf("uncached_tokens"),
		fieldOf("lost_context"), fieldOf("cost_usd"),
	}
}

// saverAnswers says of each proxy whether it pays, what it broke and what it lost. It is empty for a run with none.
func saverAnswers(result *replay.Result) doc.Document {
	var d doc.Document
	for i := range result.Savers {
		s := &result.Savers[i]
		o := &result.Results[s.Difference.To.Index]
		name := s.Policy
		if len(result.Routes) > 1 {
			name += " on " + s.Route
		}
		lines := []string{"Verdict: " + name + " " + saverVerdict(s, o) + "."}
		if direct := &result.Results[s.Difference.From.Index]; o.Served != direct.Served {
			lines = append(lines, fmt.Sprintf("It serves %s calls and direct serves %s, so their bills cannot be compared.",
				units.Count(o.Served), units.Count(direct.Served)))
		} else {
			lines = append(lines, savings(s, o))
		}
		d = append(d, doc.Block{Verdict: slices.Concat(lines, proxyDetails(o))})
	}
	return d
}

var saverReasons = map[judge.Reason]string{
	judge.NoSaving:       "does not pay",
	judge.FewSessions:    "costs less here, but changes too few sessions to tell whether it pays",
	judge.WithinNoise:    "costs less here, but by no more than chance",
	judge.NeedsToolCalls: "is not judged on savings: it adds tools and takes nothing out, and a recorded model never calls them",
	judge.NeedsModel:     "is not judged on savings: it asks the model for text, and a replay can only make that up",
}

func saverVerdict(s *judge.Saver, o *replay.Outcome) string {
	switch {
	case s.Kind == judge.Change:
		return "pays"
	case s.Kind == judge.Trade:
		return "is a trade: it costs less, and loses context"
	case s.Kind == judge.Unclear:
		return "costs less, but a replay cannot show what it loses"
	case s.Reason == judge.NewFaults:
		return "adds faults: it has " + common.Faults(judge.Faults(&o.Metrics))
	case o.Acted == 0 || s.SavedTokens == 0 && s.SavedUSD == 0:
		return "changed nothing that is billed"
	}
	return saverReasons[s.Reason]
}

// savings puts the tokens beside the dollars.
func savings(s *judge.Saver, o *replay.Outcome) string {
	verb := func(saved float64) string {
		if saved < 0 {
			return "adds"
		}
		return "saves"
	}
	text := fmt.Sprintf("It %s %s prompt tokens (%s)", verb(float64(s.SavedTokens)),
		units.Count(max(s.SavedTokens, -s.SavedTokens)), words.Percent(math.Abs(s.SavedTokenShare)))
	if !common.IsKnown("cost_usd", &o.Metrics) {
		return text + "; the price is not known."
	}
	return fmt.Sprintf("%s, and %s a modelled %s (%s); with re-reads, the cost changes by %s.", text, verb(s.SavedUSD),
		words.Dollars(math.Abs(s.SavedUSD)), words.Percent(math.Abs(s.SavedUSDShare)), shareChange(&s.Difference.Cost))
}

// tally counts the calls of each kind, and remembers the first.
type tally struct {
	kinds  []string
	counts map[string]int
	first  string
	total  int
}

func (t *tally) add(kind, session string, call int) {
	if t.total == 0 {
		t.counts, t.first = map[string]int{}, fmt.Sprintf("call %d of session %s", call, session)
	}
	if t.counts[kind] == 0 {
		t.kinds = append(t.kinds, kind)
	}
	t.counts[kind]++
	t.total++
}

func (t *tally) sentence(title string) string {
	if t.total == 0 {
		return title + ": none."
	}
	var parts []string
	for _, kind := range t.kinds {
		parts = append(parts, units.Count(t.counts[kind])+" "+kind)
	}
	return fmt.Sprintf("%s: %s. The first is %s.", title, words.Join(parts), t.first)
}

var whereabouts = map[routed.Whereabouts]string{
	routed.Gone: "where it was gone", routed.InImage: "where it may be in an image", routed.Fetchable: "where the proxy's tool may fetch it",
}

func proxyDetails(o *replay.Outcome) []string {
	var breaks, misses tally
	standInTokens, standInUSD := 0, 0.0
	for i := range o.BySession {
		session := &o.BySession[i]
		if session.Proxy == nil {
			continue
		}
		for _, b := range session.Proxy.Breaks {
			changed := b.Changed
			if strings.HasPrefix(changed, "message") {
				changed = "an earlier message"
			}
			breaks.add("from a change to "+changed, session.ID, b.Call)
		}
		for _, miss := range session.Proxy.Misses {
			misses.add(whereabouts[miss.Where], session.ID, miss.Call)
		}
		standInTokens += session.Proxy.StandInTokens
		standInUSD += session.Proxy.StandInUSD
	}
	lines := []string{breaks.sentence("Cache breaks"), misses.sentence("Calls that needed text which it took out")}
	if standInTokens > 0 {
		lines = append(lines, fmt.Sprintf("Not counted: %s tokens (%s) saved on a stand-in for the system prompt; --proxy-prefix gives the real one.",
			units.Count(standInTokens), words.Dollars(standInUSD)))
	}
	return lines
}

// breaksOnAScreen is how many cache breaks a terminal gets without --verbose.
const breaksOnAScreen = 8

// proxyBreaks lists the largest cache breaks that the proxies caused, up to a limit.
func proxyBreaks(result *replay.Result, limit int) doc.Document {
	type listed struct {
		policy, session string
		routed.ProxyBreak
	}
	var all []listed
	for _, s := range result.Savers {
		for _, session := range result.Results[s.Difference.To.Index].BySession {
			for i := 0; session.Proxy != nil && i < len(session.Proxy.Breaks); i++ {
				all = append(all, listed{s.Policy, session.ID, session.Proxy.Breaks[i]})
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	slices.SortStableFunc(all, func(a, b listed) int { return b.Tokens - a.Tokens })
	t := doc.Table{
		Title:   "Cache breaks by a proxy",
		Columns: slices.Concat([]doc.Column{doc.Wrapped("proxy"), doc.Wrapped("session"), doc.Wrapped("what changed")}, doc.Right("call", "tokens sent again")),
	}
	for _, b := range all[:min(len(all), limit)] {
		t.Rows = append(t.Rows, []string{b.policy, b.session, b.Changed, units.Count(b.Call), units.Count(b.Tokens)})
	}
	if len(t.Rows) < len(all) {
		t.Notes = []string{fmt.Sprintf("These are the largest %s. The JSON has them all, and every call that lost something.", words.OutOf(len(t.Rows), len(all)))}
	}
	return doc.Document{{Table: t}}
}
