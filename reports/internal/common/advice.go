package common

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/tune"
)

// AnswersTable has a row for each answer, under one for what its agent or policy does today.
// Cost and lost context come first, so that a phone shows them.
func AnswersTable(advice []tune.AgentAdvice) doc.Block {
	t := doc.Table("", "answer", ">saves", ">lost context", ">saving's 95% interval", "~change")
	t.Notes = []string{"Lost context is how many of 100 calls needed something that a compaction had removed."}
	for _, a := range lists.Filter(advice, func(a tune.AgentAdvice) bool { return len(a.Answers) > 0 }) {
		today := "today"
		if len(advice) > 1 {
			today = AdviceName(&a) + " today"
		}
		t.Add(today, "-", lossRate(a.CurrentLoss), "-", "none")
		for _, answer := range a.Answers {
			t.Add(answer.Name, Saves(&answer), lossRate(answer.LostContext), Range(answer.Interval, words.Percent), Changes(&answer))
		}
	}
	return t
}

// CapCaveat goes with an answer that caps tool output.
const CapCaveat = "An agent may ask again for output that a cap cut off. How often it does was not measured."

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

// Saves is an answer's saving, in dollars too where those are known. An answer that was chosen for another merit may have none.
func Saves(answer *tune.Answer) string {
	switch {
	case answer.Saving <= 0:
		return "nothing"
	case answer.SavingUSD == 0:
		return words.Percent(answer.Saving)
	}
	return words.Dollars(answer.SavingUSD) + " (" + words.Percent(answer.Saving) + ")"
}

func lossRate(per100 *float64) string {
	return Optional(per100, func(rate float64) string { return fmt.Sprintf("%.1f", rate) }, Unknown)
}

// settingWords has plain words for a key, or for one value of it. The value takes the place of the %s.
var settingWords = map[string]string{
	"at": "compact at %s", "ratio": "compact at %s of the window", "keep": "keep the last %s tokens",
	"cache_ttl": "cache for %s", "cache_ttl=auto": "choose the cache's lifetime call by call",
	"keep_warm": "renew the cache for %s", "keep_warm=off": "stop renewing the cache",
	"idle": "compact in a pause from %s tokens", "idle=0": "never compact in a pause",
	"cap": "cap tool output at %s bytes", "cap_kind": "for %s commands only",
}

// Changes says in plain words what an answer sets.
func Changes(answer *tune.Answer) string {
	keys := append([]string{"at", "ratio", "keep"}, slices.Sorted(maps.Keys(answer.Values))...) // the trigger matters most
	keys = lists.Filter(lists.Distinct(keys), func(key string) bool { return answer.Values[key] != "" })
	return strings.Join(lists.Map(keys, func(key string) string {
		value := answer.Values[key]
		phrase := cmp.Or(settingWords[key+"="+value], settingWords[key], "set "+key+"=%s")
		if key == "at" && len(answer.Triggers) > 0 {
			value = words.Span(slices.Collect(maps.Values(answer.Triggers)))
		} else if n, err := strconv.Atoi(value); err == nil {
			value = units.Count(n)
		}
		return strings.Replace(phrase, "%s", value, 1)
	}), ", ")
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
	"other_compactions": "compacted where no known setting would",
	"unserved_calls":    "with calls that do not fit in the replay",
	"cache":             "cached differently from the replay",
}

// Unfitted says on which sessions no saving is claimed, and why, if there are any.
func Unfitted(a *tune.AgentAdvice) []string {
	causes := slices.Sorted(maps.Keys(a.Unfitted))
	total := lists.Sum(causes, func(cause string) int { return a.Unfitted[cause] })
	if total == 0 {
		return nil
	}
	counts := lists.Map(causes, func(cause string) string { return units.Count(a.Unfitted[cause]) + " " + unfittedCauses[cause] })
	return []string{fmt.Sprintf("No saving is claimed on %s sessions of %s (%s), because the replay is over 10%% off their bill: %s.",
		words.OutOf(total, a.Sessions), a.Agent, words.Dollars(a.UnfittedUSD), words.Join(counts))}
}
