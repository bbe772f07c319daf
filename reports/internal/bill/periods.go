package bill

import (
	"fmt"
	"time"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/tune"
)

// comparisonAnswer words the verdict on the later settings, and gives the paired saving before the two bills.
func (b bill) comparisonAnswer() []string {
	c, v := b.Comparison, &b.Verdict[0]
	paired := v.Difference(judge.FromCurrent)
	perCall := fmt.Sprintf("A call cost %s before and %s after, but the work differs too.", b.perCall(b.Periods[0].PerCallUSD), b.perCall(b.Periods[1].PerCallUSD))
	switch {
	case c.Unmatched+c.Unfitted == b.Periods[1].Sessions:
		return []string{"Verdict: unknown, since no later session can be replayed under the earlier settings.", perCall}
	case c.Changed == 0 || paired == nil:
		return []string{"Verdict: the logs show no change of trigger or cache lifetime that affects the later sessions.", perCall}
	}
	verdict := "the later settings save nothing."
	switch {
	case v.Kind == judge.Change:
		verdict = "the later settings save money."
	case v.Kind == judge.Trade:
		verdict = "the later settings save money, and lose more context."
	case v.Reason == judge.NewFaults:
		verdict = "the later settings add faults."
	case paired.Cost.Changed < judge.MinSessions:
		verdict = fmt.Sprintf("too early to say. The settings affect %s, and it takes %d.", words.Plural(paired.Cost.Changed, "later session"), judge.MinSessions)
	case paired.Cost.Significant && paired.Cost.Change > 0:
		verdict = "the later settings cost more."
		if paired.Loss.Direction == judge.Better {
			verdict = "the later settings cost more, and lose less context."
		}
	case !paired.Cost.Significant:
		verdict = "the difference may be chance."
	}
	saving := common.Within(c.Saving, c.Interval, words.Percent)
	if v.Basis.InDollars() {
		saving = words.Dollars(c.SavingUSD) + ", or " + saving
	} else {
		saving += " of the uncached tokens"
	}
	answer := []string{"Verdict: " + verdict, "Against a replay of the later sessions under the earlier settings, the saving is " + saving + "."}
	if words.Percent(c.NetSaving) != words.Percent(c.Saving) {
		answer = append(answer, "With the modelled cost of reading again what compactions removed, it is "+words.Percent(c.NetSaving)+".")
	}
	if per100 := 100 / float64(max(1, b.Periods[1].Calls)); paired.Loss.Changed > 0 {
		answer = append(answer, fmt.Sprintf("Lost context goes from %.1f to %.1f for 100 calls.", paired.Loss.Before*per100, paired.Loss.After*per100))
	}
	return append(answer, perCall)
}

// perCall has more places than dollars, since cents would hide a change of a tenth.
func (b bill) perCall(usd float64) string {
	if b.CostUSD == 0 {
		return b.dollars(usd)
	}
	return fmt.Sprintf("$%.4f", usd)
}

func (b bill) periodTables() doc.Document {
	periods := doc.Table("", "period", ">cost", ">for a call (95% interval)", ">mean prompt", ">compactions", ">sessions", ">calls")
	setups := doc.Table("The settings that the logs show", "period", ">trigger", ">cache", ">sessions", "~agent and model")
	for _, p := range b.Periods {
		periods.Add(p.Name, b.dollars(p.CostUSD), common.Within(p.PerCallUSD, p.PerCallInterval, b.perCall), units.Count(p.PromptTokens),
			units.Count(p.Compactions), units.Count(p.Sessions), units.Count(p.Calls))
		periods.Notes = append(periods.Notes, "The sessions "+p.Name+" started from "+p.First.Format(time.DateOnly)+" to "+p.Last.Format(time.DateOnly)+".")
		if b.brief && len(p.Setups) > 5 {
			p.Setups, setups.Title = p.Setups[:5], "The settings that the logs show, on the busiest models"
		}
		for _, s := range lists.First(p.Setups, common.MaxRows) {
			setups.Add(setupRow(p.Name, &s)...)
		}
	}
	return doc.Document{periods, setups}
}

func setupRow(period string, s *tune.Setup) []string {
	trigger, lifetime, who := "over "+units.Count(s.Peak), "-", s.Agent+" "+s.Model
	if s.Trigger > 0 {
		trigger = "about " + units.Count(s.Trigger)
	}
	if s.CacheSeconds > 0 {
		lifetime = words.Seconds(s.CacheSeconds)
	}
	if s.Subagent {
		who += ", subagents"
	}
	return []string{period, trigger, lifetime, units.Count(s.Sessions), who}
}

func (b bill) comparisonCaveats() []string {
	notes := []string{"The replay undoes changes to the trigger and the cache lifetime only. Other settings, such as a cap on tool output, do not show in a log."}
	if n := b.Comparison.Unfitted; n > 0 {
		notes = append(notes, "No saving is claimed on "+words.Plural(n, "later session")+", because the replay is over 10% off the bill there.")
	}
	if n := b.Comparison.Unmatched; n > 0 {
		notes = append(notes, "No saving is claimed on "+words.Plural(n, "later session")+" of an unknown agent, or of a model that no earlier session used.")
	}
	if b.UnpricedCalls > 0 {
		notes = append(notes, "Costs are lower bounds: "+words.OutOf(b.UnpricedCalls, b.Calls)+" calls have no known price.")
	}
	return notes
}
