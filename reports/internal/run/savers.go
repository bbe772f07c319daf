package run

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// onlySavers reports whether the answers for the proxies are all that there is to say: no policy was played, or no ranking can be relied on.
func (r *report) onlySavers() bool {
	isPolicy := func(o replay.Outcome) bool { return o.Kind != replay.Reference && o.BySession[0].Proxy == nil }
	return len(r.Savers) > 0 &&
		(!slices.ContainsFunc(r.Results, isPolicy) || slices.ContainsFunc(r.Verdict, func(v replay.Verdict) bool { return v.Kind == judge.NotJudged }))
}

func saverFields() []field {
	return fieldsOf("served", "cache_read_tokens", "cache_write_tokens", "uncached_tokens", "lost_context", "cost_usd")
}

// saverAnswers says of each proxy whether it pays, what it broke and what it lost.
func (r *report) saverAnswers() (d doc.Document) {
	for _, s := range lists.Pointers(r.Savers) {
		o := &r.Results[s.Difference.To.Index]
		name := s.Policy
		if len(r.Routes) > 1 {
			name += " on " + s.Route
		}
		lines := []string{"Verdict: " + name + " " + saverVerdict(s, o) + "."}
		if direct := &r.Results[s.Difference.From.Index]; o.Served != direct.Served {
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
	return fmt.Sprintf("%s, and %s a modelled %s (%s); counting what the agent would read again, the cost changes by %s.", text, verb(s.SavedUSD),
		words.Dollars(math.Abs(s.SavedUSD)), words.Percent(math.Abs(s.SavedUSDShare)), common.ShareChange(&s.Difference.Cost))
}

// An incident is a call at which a proxy did harm of some kind.
type incident struct {
	kind, session string
	call          int
}

// tally counts the incidents of each kind, and names the first.
func tally(title string, all []incident) string {
	if len(all) == 0 {
		return title + ": none."
	}
	counts := lists.Map(lists.Group(all, func(i incident) string { return i.kind }), func(same []incident) string {
		return units.Count(len(same)) + " " + same[0].kind
	})
	return fmt.Sprintf("%s: %s. The first is call %d of session %s.", title, words.Join(counts), all[0].call, all[0].session)
}

func proxied(o *replay.Outcome) []*replay.SessionScore {
	return lists.Filter(lists.Pointers(o.BySession), func(s *replay.SessionScore) bool { return s.Proxy != nil })
}

var whereabouts = map[routed.Whereabouts]string{
	routed.Gone: "with no way to get it back", routed.InImage: "that may find it in an image", routed.Fetchable: "that may fetch it with the proxy's tool",
}

func proxyDetails(o *replay.Outcome) []string {
	var breaks, misses []incident
	standInTokens, standInUSD := 0, 0.0
	for _, session := range proxied(o) {
		for _, b := range session.Proxy.Breaks {
			changed := b.Changed
			if strings.HasPrefix(changed, "message") {
				changed = "an earlier message"
			}
			breaks = append(breaks, incident{"from a change to " + changed, session.ID, b.Call})
		}
		for _, miss := range session.Proxy.Misses {
			misses = append(misses, incident{whereabouts[miss.Where], session.ID, miss.Call})
		}
		standInTokens += session.Proxy.StandInTokens
		standInUSD += session.Proxy.StandInUSD
	}
	lines := []string{tally("Cache breaks", breaks), tally("Calls that needed text which it took out", misses)}
	if standInTokens > 0 {
		lines = append(lines, fmt.Sprintf("Not counted: %s tokens (%s) saved on a stand-in for the system prompt; --proxy-prefix gives the real one.",
			units.Count(standInTokens), words.Dollars(standInUSD)))
	}
	return lines
}

// proxyBreaks lists the largest cache breaks that the proxies caused, up to a limit.
func (r *report) proxyBreaks(limit int) doc.Block {
	type listed struct {
		policy, session string
		routed.ProxyBreak
	}
	var all []listed
	for _, s := range r.Savers {
		for _, session := range proxied(&r.Results[s.Difference.To.Index]) {
			all = append(all, lists.Map(session.Proxy.Breaks, func(b routed.ProxyBreak) listed { return listed{s.Policy, session.ID, b} })...)
		}
	}
	slices.SortStableFunc(all, func(a, b listed) int { return b.Tokens - a.Tokens })
	t := doc.Table("Cache breaks by a proxy, the largest first", "~proxy", "~session", "~what changed", ">call", ">tokens sent again")
	for _, b := range all {
		t.Add(b.policy, b.session, b.Changed, units.Count(b.Call), units.Count(b.Tokens))
	}
	return t.Limit(limit, "the JSON")
}
