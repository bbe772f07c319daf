package tune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Comparison is what some later sessions saved, against a replay of them with the trigger and the cache lifetime of earlier ones.
type Comparison struct {
	// Verdict weighs the later settings as a change from the earlier ones, by total_usd.
	Verdict judge.Verdict `json:"-"`
	// Setups has those of the earlier sessions, and then those of the later ones.
	Setups [2][]Setup `json:"-"`
	// SavingUSD is on the recorded calls. Saving is its share of what they would have cost, with the 95% interval of that.
	SavingUSD float64         `json:"saving_usd"`
	Saving    float64         `json:"saving"`
	Interval  *judge.Interval `json:"saving_interval"`
	// NetSaving is that share by total_usd, which allows for the modelled calls that only read again what a compaction removed.
	NetSaving float64 `json:"net_saving"`
	// Changed counts the later sessions that the earlier settings would have changed. Nothing is claimed on the
	// Unfitted ones, whose bill a replay misses, or on the Unmatched ones, whose agent is unknown or whose model is in no earlier session.
	Changed   int `json:"changed_sessions"`
	Unfitted  int `json:"unfitted_sessions"`
	Unmatched int `json:"unmatched_sessions"`
}

// Setup is what the logs of a period show of an agent's settings on one model.
type Setup struct {
	Agent    string `json:"agent"`
	Model    string `json:"model"`
	Subagent bool   `json:"subagent,omitempty"`
	Sessions int    `json:"sessions"`
	// Trigger is the usual prompt just before an automatic compaction, or 0 if the logs show none. Peak is the largest prompt.
	Trigger int `json:"trigger"`
	Peak    int `json:"peak"`
	// CacheSeconds is the lifetime of the cache in most sessions, or 0 if it has none.
	CacheSeconds float64 `json:"cache_lifetime_seconds"`
}

// Compare replays the later sessions under the settings that the earlier ones show. Each list needs a session with a call.
func Compare(ctx context.Context, earlier, later []*session.Session) (*Comparison, error) {
	was, err := observe(ctx, earlier)
	if err != nil {
		return nil, err
	}
	now, err := observe(ctx, later)
	if err != nil {
		return nil, err
	}
	c := &Comparison{Setups: [2][]Setup{setupsOf(was), setupsOf(now)}}
	pasts := pastsOf(was, now)
	before, after := make([]*metrics.Metrics, len(now)), make([]*metrics.Metrics, len(now))
	err = pool.Run(ctx, len(now), func(i int) (err error) {
		before[i], after[i], err = now[i].rerun(ctx, pasts[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, o := range now {
		if pasts[i] == nil {
			c.Unmatched++
		} else if !o.canRerun(pasts[i]) {
			c.Unfitted++
		}
	}
	c.weigh(before, after)
	return c, nil
}

func (c *Comparison) weigh(before, after []*metrics.Metrics) {
	var total metrics.Metrics
	for _, m := range after {
		total.Add(m)
	}
	basis := judge.BasisOf(&total)
	c.Verdict = judge.Weigh(basis, judge.Row{Policy: "earlier", Index: -1}, judge.Row{Policy: "later", Index: -1}, basis.Scores(before), basis.Scores(after))
	c.NetSaving, _, _ = saved(c.Verdict.Difference(judge.FromCurrent).Cost)
	if basis.InDollars() {
		basis.Cost = "cost_usd"
	}
	billed := judge.Cost.Difference(basis.Scores(before), basis.Scores(after))
	var interval judge.Interval
	c.Saving, interval.Low, interval.High = saved(billed)
	c.Changed = billed.Changed
	if billed.ShareInterval != nil {
		c.Interval = &interval
	}
	if basis.InDollars() {
		c.SavingUSD = metrics.Millionths(0 - billed.Change)
	}
}

// A setupKey names the sessions that share their settings. Subagents often have a cache lifetime of their own.
type setupKey struct {
	agent, model string
	subagent     bool
}

// observed is one session, with what its log shows of its agent's settings.
type observed struct {
	setupKey
	session  *routed.Session
	recorded *metrics.Metrics
	// shown and evidence are what shownTrigger gives. longLife is set if any call used the cache's long lifetime.
	shown, evidence int
	longLife        bool
	// fit is nil for an agent that is not among Agents. misfit is why its replay cannot stand for the session, if it cannot.
	fit     *fit
	misfit  string
	presets *presets
}

// observe fits the sessions of one period, as a search for advice does.
func observe(ctx context.Context, sessions []*session.Session) (all []*observed, err error) {
	prepared, err := bench.Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	for _, l := range byWriter(prepared) {
		b, err := prepared.Only(l.sessions).On(ctx, simulator.Spec{})
		if err != nil {
			return nil, err
		}
		agent, _ := findAgent(l.name) // nil for any other writer, whose sessions are only described
		a := &advisor{search: newSearch(&checkedOptions{agent: agent}, b, nil)}
		if err := a.observe(ctx, agent != nil); err != nil {
			return nil, err
		}
		for i, s := range b.Sessions {
			r := s.Recording
			o := &observed{setupKey: setupKey{cmp.Or(l.name, r.Format), r.MainModel(), r.Subagent}, session: s, recorded: &a.recorded[i].Metrics}
			o.shown, o.evidence = shownTrigger(r)
			o.longLife = usesLongLife(s)
			if agent != nil {
				o.fit, o.misfit, o.presets = a.fits[i], a.misfit(i), &a.presets
			}
			all = append(all, o)
		}
	}
	return all, nil
}

// setupsOf has a setup for each agent and model, the one with most sessions first.
func setupsOf(period []*observed) (all []Setup) {
	for _, peers := range lists.Group(period, func(o *observed) setupKey { return o.setupKey }) {
		o := peers[0]
		s := Setup{Agent: o.agent, Model: o.model, Subagent: o.subagent, Sessions: len(peers), CacheSeconds: o.lifetime(mostlyLong(peers)).Seconds()}
		var triggers []int
		for _, peer := range peers {
			if peer.evidence > 0 {
				triggers = append(triggers, peer.shown-1)
			}
			s.Peak = max(s.Peak, largestPrompt(peer.session.Recording))
		}
		if len(triggers) > 0 { // if more sessions grew past it, the user asked for those compactions
			usual := median(triggers)
			past := lists.Count(peers, func(o *observed) bool { return o.evidence == 0 && float64(o.shown) > sameTrigger*float64(usual) })
			if past <= len(triggers) {
				s.Trigger = usual
			}
		}
		all = append(all, s)
	}
	slices.SortStableFunc(all, func(a, b Setup) int { return b.Sessions - a.Sessions })
	return all
}

func mostlyLong(peers []*observed) bool {
	return 2*lists.Count(peers, func(o *observed) bool { return o.longLife }) > len(peers)
}

// lifetime is the long or the short lifetime of the cache of the session's main model.
func (o *observed) lifetime(long bool) time.Duration {
	cache := &o.session.MainRoute().Cache
	if long {
		return cmp.Or(cache.LongLifetime, cache.Lifetime)
	}
	return cache.Lifetime
}

// A past is how a later session would have been set up in the earlier period.
type past struct {
	// trigger is an earlier session with the usual trigger, or nil if that is not shown to differ.
	trigger  *fit
	longLife bool
}

// pastsOf has a past for each later session, or nil if its agent is unknown or no earlier session had its model.
func pastsOf(was, now []*observed) []*past {
	type question struct {
		setupKey
		trigger int
	}
	answers := map[question]*past{}
	return lists.Map(now, func(o *observed) *past {
		if o.fit == nil {
			return nil
		}
		q := question{o.setupKey, o.fit.trigger() / 1000 * 1000}
		if _, asked := answers[q]; !asked {
			answers[q] = nil
			if earlier := lists.Filter(was, func(e *observed) bool { return e.setupKey == o.setupKey }); earlier != nil {
				answers[q] = &past{otherTrigger(earlier, float64(q.trigger)), mostlyLong(earlier)}
			}
		}
		return answers[q]
	})
}

// otherTrigger returns an earlier session whose trigger is the usual one among those that show theirs, if that is not a later one's own.
// A session shows its trigger by compacting, or by going past the later one. Sessions that stayed small say nothing of it.
func otherTrigger(earlier []*observed, own float64) *fit {
	var showing []*fit
	for _, e := range earlier {
		if e.evidence > 0 && e.misfit == "" || float64(e.shown) > sameTrigger*own {
			showing = append(showing, e.fit)
		}
	}
	if len(showing) == 0 {
		return nil
	}
	slices.SortStableFunc(showing, func(a, b *fit) int { return a.trigger() - b.trigger() })
	usual := showing[len(showing)/2]
	if other := float64(usual.trigger()); max(own, other) <= sameTrigger*min(own, other) {
		return nil
	}
	return usual
}

// rerun scores a session under its past settings, and under its own.
// Both scores are the recorded one where the past settings change nothing, or nothing can be claimed.
func (o *observed) rerun(ctx context.Context, then *past) (before, after *metrics.Metrics, err error) {
	if !o.canRerun(then) {
		return o.recorded, o.recorded, nil
	}
	s, release, own := o.session, o.fit.release, merge(o.fit.own, nil)
	if o.recorded.UpkeepCalls == 0 && o.fit.score.UpkeepCalls > 0 { // a fit may overlook that, but it weighs more on larger prompts
		own["keep_warm"] = "off"
	}
	if after, err = o.play(ctx, s, release, own); err != nil {
		return nil, nil, err
	}
	if lifetime := o.lifetime(then.longLife); lifetime != o.lifetime(o.longLife) {
		own["cache_ttl"] = fmt.Sprintf("%.0fm", lifetime.Minutes())
	}
	if other := then.trigger; other != nil {
		release = other.release
		for _, key := range []string{"at", "buffer", "ratio"} {
			own[key] = other.own[key]
		}
		if s, err = inWindowOf(s, other.session.MainRoute()); err != nil {
			return nil, nil, err
		}
	}
	before, err = o.play(ctx, s, release, own)
	switch {
	case err != nil || before.TotalUSD == after.TotalUSD && judge.PromptTokens(before) == judge.PromptTokens(after):
		return o.recorded, o.recorded, err
	case before.Compactions == after.Compactions && o.misfit == "": // two replays differ by the settings alone
		return before, after, nil
	}
	// What other compactions cost is better taken from the log, which has the real summaries. Its calls include
	// those that read again what the summaries left out, and fewer compactions would have needed fewer of those.
	if spared := o.recorded.Compactions - before.Compactions; spared > 0 {
		o.session.Recorded(func(r *routed.RecordedRequest) {
			before.TotalUSD -= r.RereadUSD * float64(spared) / float64(o.recorded.Compactions)
		})
	}
	return before, o.recorded, nil
}

// canRerun reports whether a replay under the past settings can stand for the session. One that moves
// the trigger undoes the session's compactions, so it is enough that its own replay compacts too, wherever that is.
func (o *observed) canRerun(then *past) bool {
	return then != nil && (o.misfit == "" || then.trigger != nil && o.misfit == "other_compactions" && o.fit.score.Compactions > 0)
}

func (o *observed) play(ctx context.Context, s *routed.Session, release string, own settings) (*metrics.Metrics, error) {
	maps.DeleteFunc(own, func(_, value string) bool { return value == "" })
	policy, err := o.presets.of(release, own)
	if err != nil {
		return nil, err
	}
	score, err := bench.PlayPolicy(ctx, s, policy.Policy, nil)
	return &score.Metrics, err
}

// inWindowOf sets a session on the window of an earlier one, since early compactions pass for a smaller window.
func inWindowOf(s *routed.Session, was *simulator.Route) (*routed.Session, error) {
	if was.ConfiguredWindow == s.MainRoute().ConfiguredWindow {
		return s, nil
	}
	route := simulator.Spec{ConfiguredWindow: was.ConfiguredWindow}
	if was.Window != s.MainRoute().Window {
		route.Window = was.Window
	}
	return s.Recording.On(&route)
}
