package profile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Change is one change to the agent, tried by replaying each session with and without it.
// Both replays use the preset of the agent that wrote the log, on its own models.
type Change struct {
	About string `json:"change"`
	// Setting is what to add to the policy's spec, or to the route, to try it again.
	Setting string `json:"setting"`
	// Caveat is a harm that the replay cannot see.
	Caveat string `json:"caveat,omitempty"`
	// Formats names the agents in which it is made: those on whose sessions it saves, and is as safe.
	Formats []string `json:"formats"`
	// Sessions counts those of theirs that are served alike with and without it, and Changed those of them whose cost it changes.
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

// A trial is a change to try. Of the trials of one subject, only the best is reported, since their savings overlap.
type trial struct {
	subject, about, caveat string
	// setting is added to the preset's spec, unless the trial replaces the policy or shortens the prefix.
	setting string
	// replacesPolicy is tried only where there is no preset: the users of a shipped agent cannot replace its policy.
	replacesPolicy bool
	shortensPrefix bool
}

var trials = []trial{
	{subject: "cache", about: "Keep the cache for an hour", setting: "cache_ttl=1h"},
	{subject: "cache", about: "Keep the cache for 5 minutes", setting: "cache_ttl=5m"},
	{subject: "cache", about: "Keep the cache warm for 30 minutes after a call", setting: "keep_warm=30m"},
	// This is the earliest trigger that cost can justify: see judge.LeastTrigger.
	{subject: "policy", about: "Compact at 150,000 tokens, or at 60% of a smaller window", setting: "at=60%:max150000"},
	{subject: "policy", about: "Use the adaptive policy", setting: "adaptive", replacesPolicy: true},
	// That is some 500 lines of code, which most reads of a file stay under.
	{subject: "results", about: "Cap each tool result at 20 kB", setting: "cap=20000"},
	{
		subject: "prefix", about: "Cut the system prompt and tools by a quarter", shortensPrefix: true,
		caveat: "The replay does not count what the agent would miss of a shorter prefix.",
	},
}

func shortenedPrefix(s *session.Session) int { return s.Prefix.Size * 3 / 4 }

// presetOf is the model of the agent that wrote a log, or our own default for an agent that has none.
func presetOf(s *session.Session) (name string, found bool) {
	if agent, _ := agents.Of(s.Format, s.AgentVersion); agent != nil && agent.Preset != "" {
		return agent.Preset, true
	}
	return "guard-compaction", false
}

// mostMisfit is how many times the recorded cost a preset's replay may cost. Beyond that, the agent was
// set up otherwise than the preset, and a saving against the preset may be one that its user already has.
const mostMisfit = 1.25

// tryChanges scores the session under its agent's preset, and then under each trial.
func (p *part) tryChanges(ctx context.Context) error {
	s := p.session
	if len(s.Calls) == 0 {
		return nil
	}
	preset, hasPreset := presetOf(s)
	options := replay.Options{ScoresOnly: true, Routes: []simulator.Spec{p.route, p.route}}
	usual, shortened := &options.Routes[0], &options.Routes[1]
	usual.Name, shortened.Name = "usual", "shortened"
	shortened.PrefixTokens = new(shortenedPrefix(s))
	// labels has the name of each trial's result. One that does not apply has that of the preset itself.
	labels := make([]string, 1+len(trials))
	for i, t := range slices.Concat([]trial{{}}, trials) {
		labels[i] = "trial" + strconv.Itoa(i)
		policy, route := preset+":", usual
		switch {
		case t.replacesPolicy && hasPreset:
			labels[i] = labels[0]
			continue
		case t.replacesPolicy:
			policy = t.setting + ":"
		case t.shortensPrefix:
			route = shortened
		case t.setting != "":
			policy += t.setting + ","
		}
		contenders, err := replay.Contenders(policy + "label=" + labels[i])
		if err != nil {
			return err
		}
		contenders[0].Route = route.Name
		options.Policies = append(options.Policies, contenders[0])
	}
	result, err := replay.Run(ctx, []*session.Session{s}, options)
	if err != nil {
		return err
	}
	byLabel := map[string]*metrics.Metrics{}
	for i := range result.Results {
		byLabel[result.Results[i].Name] = &result.Results[i].Metrics
	}
	p.misfit = byLabel[labels[0]].CostUSD > mostMisfit*p.usage.usd
	for _, label := range labels {
		if p.misfit {
			label = labels[0]
		}
		p.scores = append(p.scores, *byLabel[label])
	}
	return nil
}

// usualPrefix is the median of the shortened prefixes.
func usualPrefix(parts []*part) int {
	sizes := make([]int, len(parts))
	for i := range parts {
		sizes[i] = shortenedPrefix(parts[i].session)
	}
	slices.Sort(sizes)
	return sizes[len(sizes)/2]
}

// changesListed is how many changes a profile puts forward.
const changesListed = 3

// bestChanges returns the trials that save most of a bill, and how many were tried.
func bestChanges(parts []part, billUSD float64) (best []Change, tried int) {
	byFormat := map[string][]*part{}
	for i := range parts {
		if p := &parts[i]; len(p.scores) > 0 {
			byFormat[p.session.Format] = append(byFormat[p.session.Format], p)
		}
	}
	bySubject := map[string]Change{}
	for i, t := range trials {
		change := t.judge(byFormat, i+1, billUSD)
		if change.Saving >= leastSaving && change.SavingUSD > bySubject[t.subject].SavingUSD {
			bySubject[t.subject] = change
		}
	}
	best = slices.AppendSeq([]Change{}, maps.Values(bySubject))
	slices.SortFunc(best, func(a, b Change) int {
		return cmp.Or(cmp.Compare(b.SavingUSD, a.SavingUSD), cmp.Compare(a.About, b.About))
	})
	return best[:min(len(best), changesListed)], len(trials)
}

// paired holds sessions without a change and with it.
type paired struct {
	// before and after have those that are served alike, whose costs can be compared.
	before, after []judge.Score
	waitSeconds   float64
}

// pair compares the scores at an index with the first. It reports whether the change saves, and is as safe.
func pair(parts []*part, index int) (p paired, helps bool) {
	basis := judge.Basis{Cost: "total_usd", Loss: "lost_context"}
	var allBefore, allAfter []judge.Score
	for _, one := range parts {
		was, is := basis.Score(&one.scores[0]), basis.Score(&one.scores[index])
		allBefore = append(allBefore, was)
		allAfter = append(allAfter, is)
		if was.Served == is.Served {
			p.before = append(p.before, was)
			p.after = append(p.after, is)
			p.waitSeconds += one.scores[index].WaitSeconds - one.scores[0].WaitSeconds
		}
	}
	return p, judge.Sum(p.after).Cost < judge.Sum(p.before).Cost && judge.NoNewFaults(judge.Sum(allAfter), judge.Sum(allBefore))
}

// judge adds up what a trial saves. Each agent is set up apart, so the change is made only in those that it helps.
func (t *trial) judge(byFormat map[string][]*part, index int, billUSD float64) Change {
	change := Change{About: t.about, Setting: t.setting, Caveat: t.caveat}
	var all paired
	var changed []*part
	for _, format := range slices.Sorted(maps.Keys(byFormat)) {
		if p, helps := pair(byFormat[format], index); helps {
			change.Formats = append(change.Formats, format)
			changed = append(changed, byFormat[format]...)
			all.before = append(all.before, p.before...)
			all.after = append(all.after, p.after...)
			change.WaitSeconds += p.waitSeconds
		}
	}
	if len(changed) == 0 || billUSD <= 0 {
		return Change{}
	}
	if t.shortensPrefix {
		change.Setting = fmt.Sprint("prefix_tokens: ", usualPrefix(changed))
	}
	c := judge.Pair(all.before, all.after)
	change.Sessions = c.Cost.Sessions
	change.Changed = c.Cost.Changed
	change.SavingUSD = -c.Cost.Change
	change.Saving = change.SavingUSD / billUSD
	if interval := c.Cost.ShareInterval; interval != nil {
		scale := c.Cost.Before / billUSD
		change.Interval = &judge.Interval{Low: metrics.Millionths(-interval.High * scale), High: metrics.Millionths(-interval.Low * scale)}
	}
	if c.Loss.Sessions > 0 {
		change.LostContext = new(metrics.Millionths(c.Loss.Change))
	}
	round(&change.SavingUSD, &change.Saving, &change.WaitSeconds)
	return change
}

// leastSaving is the share of a bill under which a change is not worth making.
const leastSaving = 0.005
