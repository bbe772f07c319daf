package common

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
	"github.com/ctxbench/ctxbench/tune"
)

// AnswersTable has a row for each answer, under one for what its agent does today. It has no columns if there is no answer.
// Cost and lost context come first, so that a phone shows them.
func AnswersTable(advice []tune.AgentAdvice) doc.Table {
	var t doc.Table
	for _, a := range lists.Filter(advice, func(a tune.AgentAdvice) bool { return len(a.Answers) > 0 }) {
		today := "today"
		if len(advice) > 1 {
			today = AdviceName(&a) + " today"
		}
		t.Columns = slices.Concat([]doc.Column{doc.Left("answer")}, doc.Right("saves", "lost context", "saving's 95% interval"), []doc.Column{doc.Wrapped("change")})
		t.Notes = []string{"Lost context is for 100 calls: how many needed something that a compaction had removed."}
		t.Rows = append(t.Rows, []string{today, "-", lossRate(a.CurrentLoss), "-", "none"})
		for _, answer := range a.Answers {
			interval := "-"
			if i := answer.Interval; i != nil {
				interval = words.Percent(i.Low) + " to " + words.Percent(i.High)
			}
			t.Rows = append(t.Rows, []string{answer.Name, Saves(&a, &answer), lossRate(answer.LostContext), interval, Changes(&answer)})
		}
	}
	return t
}

// AdviceName is the agent, with the route if that is not its own.
func AdviceName(a *tune.AgentAdvice) string {
	if a.Route == "" || a.Route == "recorded" {
		return a.Agent
	}
	return a.Agent + " on " + a.Route
}

// Bill says what an agent's savings are shares of.
func Bill(a *tune.AgentAdvice) string {
	sessions := words.Plural(a.Sessions, "session")
	switch {
	case a.Currency == judge.UncachedTokens:
		return "Savings are shares of the uncached prompt tokens of " + sessions + "."
	case a.Route != "":
		return "This is not your bill: " + sessions + " would cost " + words.Dollars(a.CurrentUSD) + " under this agent on route " + a.Route + "."
	}
	return "The recorded bill of " + sessions + " is " + words.Dollars(a.RecordedUSD) + ", and its replay comes to " + words.Dollars(a.ReferenceUSD) + "."
}

// Saves is an answer's saving, in dollars too where those are known.
func Saves(a *tune.AgentAdvice, answer *tune.Answer) string {
	if a.Currency == judge.UncachedTokens {
		return words.Percent(answer.Saving)
	}
	return words.Dollars(answer.SavingUSD) + " (" + words.Percent(answer.Saving) + ")"
}

func lossRate(per100 *float64) string {
	if per100 == nil {
		return Unknown
	}
	return fmt.Sprintf("%.1f", *per100)
}

// Changes says in plain words what an answer sets.
func Changes(answer *tune.Answer) string {
	count := func(value string) string {
		n, _ := units.ParseCount(value)
		return units.Count(n)
	}
	var all []string
	for _, key := range slices.Sorted(maps.Keys(answer.Values)) {
		switch value := answer.Values[key]; key {
		case "at":
			size := count(value)
			if len(answer.Triggers) > 0 {
				size = words.Span(slices.Collect(maps.Values(answer.Triggers)))
			}
			all = append(all, "compact at "+size)
		case "ratio":
			all = append(all, "compact at "+value+" of the window")
		case "keep":
			all = append(all, "keep a tail of "+count(value))
		case "cache_ttl":
			all = append(all, "cache for "+value)
		case "idle":
			all = append(all, "never compact in a pause")
		case "cap":
			all = append(all, "cap tool output at "+count(value)+" bytes")
		case "keep_warm":
			if value == "off" {
				all = append(all, "stop renewing the cache")
			} else {
				all = append(all, "renew the cache for "+value)
			}
		}
	}
	return strings.Join(all, ", ")
}

// ReleaseGap says what today's release would change on the sessions of older ones, unless that is too little to count.
// If the user stated a setting, the gap is that setting's, and it says so.
func ReleaseGap(a *tune.AgentAdvice) []string {
	if a.Against != "" && a.Currency != judge.UncachedTokens {
		return []string{"Savings are against " + a.Against + ", which would cost " + words.Dollars(a.CurrentUSD) + "."}
	}
	gap := a.ReferenceUSD - a.CurrentUSD
	if a.OlderSessions == 0 || math.Abs(gap) <= judge.LeastCostChange*a.ReferenceUSD {
		return nil
	}
	effect := "save " + words.Dollars(gap)
	if gap < 0 {
		effect = "cost " + words.Dollars(-gap) + " more"
	}
	text := fmt.Sprintf("Older releases of %s wrote some logs. Today's defaults would %s, for a bill of %s",
		a.Agent, effect, words.Dollars(a.CurrentUSD))
	if a.ReferenceLoss != nil {
		text += fmt.Sprintf(", and take lost context from %s to %s", lossRate(a.ReferenceLoss), lossRate(a.CurrentLoss))
	}
	if len(a.Answers) > 0 {
		text += ". The answers save on top of that"
	}
	return []string{text + "."}
}

var unfittedCauses = map[string]string{
	"manual_compaction": "compacted by the user",
	"pruning":           "pruned, as a plugin does",
	"other_compactions": "compacted elsewhere than any known setting does",
	"unserved_calls":    "served calls that the replay cannot fit",
	"cache":             "cached otherwise than the replay",
}

// Unfitted says on which sessions nothing is claimed, and why, if there are any.
func Unfitted(a *tune.AgentAdvice) []string {
	var causes []string
	total := 0
	for _, cause := range slices.Sorted(maps.Keys(a.Unfitted)) {
		total += a.Unfitted[cause]
		causes = append(causes, units.Count(a.Unfitted[cause])+" "+unfittedCauses[cause])
	}
	if total == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Nothing is claimed on %s sessions of %s (%s), whose bill the replay misses by over 10%%: %s.",
		words.OutOf(total, a.Sessions), a.Agent, words.Dollars(a.UnfittedUSD), words.Join(causes))}
}
