package profile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Change is one change to the agent, tried by replaying each session with and without it.
// Both replays use the preset of the agent that wrote the log, on its own models.
type Change struct {
	About string `json:"change"`
	// Setting is what to add to the policy's spec, or to the route, to try it again.
	Setting string `json:"setting"`
	// Caveat is a harm that the replay cannot see.
	Caveat string `json:"caveat,omitempty"`
	// Formats names the agents in which it is made: those on whose own sessions the judge finds it worth making.
	Formats []string `json:"formats"`
	// Sessions counts those of theirs whose costs can be compared, and Changed those of them whose cost it changes.
	Sessions int `json:"sessions"`
	Changed  int `json:"changed_sessions"`
	// SavingUSD is in total_usd. Saving is its share of the recorded bill.
	SavingUSD float64         `json:"saving_usd"`
	Saving    float64         `json:"saving"`
	Interval  *judge.Interval `json:"saving_interval"`
	// LostContext and WaitSeconds are what it adds. LostContext is nil where the logs cannot show it.
	LostContext *float64 `json:"added_lost_context"`
	WaitSeconds float64  `json:"added_wait_seconds"`
}

// changesListed is how many changes a profile puts forward.
const changesListed = 3

// basis is what changes are judged in. A saving is always in dollars.
var basis = judge.Basis{Cost: "total_usd", Loss: "lost_context"}

// A study tries changes on the sessions of a profile.
type study struct {
	// usual has the sessions on their own routes, and shortened the same with a shorter prefix.
	usual, shortened *bench.Bench
	parts            []part
	progress         func()
}

// tryChanges judges every trial, and lists the changes that are worth making and save most.
func (p *Profile) tryChanges(ctx context.Context, s *study) error {
	before, err := (&trial{}).play(ctx, s.usual, s.progress)
	if err != nil {
		return err
	}
	var misfits []int
	byFormat := map[string][]int{}
	for i := range s.parts {
		byFormat[p.Sessions[i].Format] = append(byFormat[p.Sessions[i].Format], i)
		if judge.Misfit(before[i].CostUSD, s.parts[i].usage.usd) {
			misfits = append(misfits, i)
		}
	}
	bySubject := map[string]Change{}
	for _, t := range trials {
		b := s.usual
		if t.shortensPrefix {
			b = s.shortened
		}
		after, err := t.play(ctx, b, s.progress)
		if err != nil {
			return err
		}
		for _, i := range misfits {
			after[i] = before[i]
		}
		verdict, formats := (&outcome{t, s.usual, before, after}).decide(byFormat)
		p.Verdict = append(p.Verdict, verdict)
		if verdict.Kind == judge.Keep || p.CostUSD <= 0 {
			continue
		}
		if change := t.change(&verdict, formats, p.CostUSD); change.SavingUSD > bySubject[t.subject].SavingUSD {
			bySubject[t.subject] = change
		}
	}
	best := slices.SortedFunc(maps.Values(bySubject), func(a, b Change) int {
		return cmp.Or(cmp.Compare(b.SavingUSD, a.SavingUSD), cmp.Compare(a.About, b.About))
	})
	p.Changes = append([]Change{}, best[:min(len(best), changesListed)]...)
	p.Tried, p.Untried = len(trials), len(misfits)
	return nil
}

// An outcome is the score of every session without a trial and with it.
type outcome struct {
	trial         trial
	bench         *bench.Bench
	before, after []bench.SessionScore
}

// decide gives the verdict on the trial. Each agent is set up apart, so each is judged on its own sessions, and the change
// is made in the formats where it is worth making. If there is none, the verdict is that of the one where it saves most.
func (o *outcome) decide(byFormat map[string][]int) (verdict judge.Verdict, formats []string) {
	var sessions []int
	var refused []judge.Verdict
	for _, format := range slices.Sorted(maps.Keys(byFormat)) {
		if v := o.weigh(byFormat[format]); v.Kind == judge.Keep {
			refused = append(refused, v)
			continue
		}
		formats = append(formats, format)
		sessions = append(sessions, byFormat[format]...)
	}
	if len(formats) > 0 {
		return o.weigh(sessions), formats
	}
	return slices.MinFunc(refused, func(a, b judge.Verdict) int {
		return cmp.Compare(a.Difference(judge.FromCurrent).Cost.Change, b.Difference(judge.FromCurrent).Cost.Change)
	}), nil
}

// weigh asks the judge about some of the sessions.
func (o *outcome) weigh(sessions []int) judge.Verdict {
	var before, after []judge.Score
	var shortfalls []float64
	var prefixes []int
	var total metrics.Metrics
	for _, i := range sessions {
		s := o.bench.Sessions[i]
		before = append(before, basis.Score(&o.before[i].Metrics))
		after = append(after, basis.Score(&o.after[i].Metrics))
		shortfalls = append(shortfalls, judge.Shortfall(o.after[i].Trigger, s.MainRoute().ConfiguredWindow))
		prefixes = append(prefixes, shortenedPrefix(s.Recording))
		total.Add(&o.after[i].Metrics)
	}
	candidate := judge.Row{Policy: o.trial.setting, Index: -1}
	if o.trial.shortensPrefix {
		slices.Sort(prefixes)
		candidate.Policy = fmt.Sprint("prefix_tokens: ", prefixes[len(prefixes)/2])
	}
	verdict := judge.Weigh(basis, current, candidate, before, after)
	verdict.RefuseIf(judge.Unusable(&total), judge.NotUsable)
	verdict.RefuseIf(o.trial.subject == "policy" && judge.Earliness(shortfalls, after) > 0, judge.TooEarly)
	return verdict
}

// current is the agent as it is, in a verdict.
var current = judge.Row{Policy: "current", Index: -1}

// change states what a verdict found, as a share of the whole bill.
func (t *trial) change(verdict *judge.Verdict, formats []string, billUSD float64) Change {
	paired := verdict.Difference(judge.FromCurrent)
	cost := &paired.Cost
	change := Change{
		About: t.about, Setting: paired.To.Policy, Caveat: t.caveat, Formats: formats, Sessions: cost.Sessions, Changed: cost.Changed,
		SavingUSD: -cost.Change, Saving: metrics.Millionths(-cost.Change / billUSD), WaitSeconds: paired.Wait.Change,
	}
	if share := cost.ShareInterval; share != nil {
		scale := cost.Before / billUSD
		change.Interval = (&judge.Interval{Low: -share.High * scale, High: -share.Low * scale}).Rounded()
	}
	if paired.Loss.Sessions > 0 {
		change.LostContext = &paired.Loss.Change
	}
	return change
}
