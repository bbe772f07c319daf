package profile

import (
	"context"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay"
)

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

func shortenedPrefix(s *routed.Recording) int { return s.Prefix.Size * 3 / 4 }

// presetOf is the model of the agent that wrote a log, or our own default for an agent that has none.
func presetOf(s *routed.Recording) (name string, found bool) {
	if agent, _ := agents.Of(s.Format, s.AgentVersion); agent != nil && agent.Preset != "" {
		return agent.Preset, true
	}
	return "guard-compaction", false
}

// spec is the policy with which the trial plays a session.
func (t *trial) spec(s *routed.Recording) string {
	preset, found := presetOf(s)
	switch {
	case t.replacesPolicy && !found:
		return t.setting
	case t.replacesPolicy, t.setting == "":
		return preset
	default:
		return preset + ":" + t.setting
	}
}

// play scores every session under the trial. The zero trial is each agent's preset as it is.
func (t *trial) play(ctx context.Context, b *bench.Bench, progress func()) ([]bench.SessionScore, error) {
	sessionsOf := map[string][]int{}
	for i, s := range b.Sessions {
		spec := t.spec(s.Recording)
		sessionsOf[spec] = append(sessionsOf[spec], i)
	}
	scores := make([]bench.SessionScore, len(b.Sessions))
	for spec, sessions := range sessionsOf {
		contenders, err := replay.Contenders(spec)
		if err != nil {
			return nil, err
		}
		err = b.Score(ctx, contenders, sessions, func(_, session int, score *bench.SessionScore) {
			scores[session] = *score
			progress()
		})
		if err != nil {
			return nil, err
		}
	}
	return scores, nil
}
