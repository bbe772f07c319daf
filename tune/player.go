package tune

import (
	"cmp"
	"context"
	"sync"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
)

// A setup is a contender, as a player needs it.
type setup struct {
	replay.Contender
	// family is its spec without the keys that only say when to compact and what to keep. Setups of one family
	// score alike on a session that none of them compacts. It is empty where code may read those keys in other ways.
	family string
	// renewing is its spec without keep_warm=off, if it has that. The two score alike on a session in which that one renews nothing.
	renewing string
}

// newSetup takes a contender. The rules of an agent's preset are trusted to leave the trigger's keys their meaning.
func newSetup(c replay.Contender, trustRules bool) *setup {
	written, err := spec.Split(c.Spec)
	if err != nil || c.Policy == nil || c.Policy.Planner != nil || c.Policy.Rules != nil && !trustRules {
		return &setup{Contender: c}
	}
	s := &setup{Contender: c}
	if written.Value("keep_warm") == "off" && !c.Policy.Cache.AutoLifetime {
		s.renewing = written.Without("keep_warm").String()
	}
	written = written.Without("ratio", "buffer", "at")
	if c.Policy.Cache.Idle == (policies.Amount{}) { // a compaction in a pause has a threshold of its own
		written = written.Without("keep")
	}
	s.family = written.String()
	return s
}

// setups parses each spec of an agent's preset once. It is safe for concurrent use.
type setups struct{ bySpec sync.Map }

func (s *setups) of(written spec.Spec) (*setup, error) {
	text := written.String()
	if known, found := s.bySpec.Load(text); found {
		return known.(*setup), nil //nolint:forcetypeassert // it holds nothing else
	}
	policy, err := policies.Parse(text)
	if err != nil {
		return nil, err
	}
	made := newSetup(replay.Contender{Policy: policy, Spec: text}, true)
	s.bySpec.Store(text, made)
	return made, nil
}

// A player replays one session under many setups, and skips those whose score it can tell. It is not safe for concurrent use.
type player struct {
	bench   *bench.Bench
	session int
	// kept has the replays that were asked to be kept, by spec. quiet has one for each family in which a setup never acted.
	kept, quiet map[string]*played
}

// played is a replay of the session.
type played struct {
	score
	// isQuiet is set if no request reached a threshold of the trigger, and peak is then the policy's highest estimate of a request.
	isQuiet bool
	trigger policies.Trigger
	peak    int
}

func newPlayer(b *bench.Bench, session int) *player {
	return &player{bench: b, session: session, kept: map[string]*played{}, quiet: map[string]*played{}}
}

// play scores a setup, from an earlier replay if it can. The score must not be written to.
func (p *player) play(ctx context.Context, s *setup, keep bool) (*score, error) {
	quiet := p.quiet[s.family]
	if p.kept[s.Spec] == nil && quiet != nil && quiet.covers(s.Policy.Trigger, p.bench.Sessions[p.session]) {
		return &quiet.score, nil
	}
	made, err := p.replay(ctx, s, keep)
	if err != nil {
		return nil, err
	}
	if quiet == nil && made.isQuiet {
		p.quiet[s.family] = new(*made)
		p.quiet[s.family].Trigger = 0 // it stands for other triggers too
	}
	return &made.score, nil
}

// replay scores a setup with its own trigger.
func (p *player) replay(ctx context.Context, s *setup, keep bool) (_ *played, err error) {
	if made := p.kept[s.Spec]; made != nil {
		return made, nil
	}
	if made := p.kept[s.renewing]; s.renewing != "" && made != nil && made.UpkeepCalls == 0 {
		return made, nil
	}
	// Watching slows a replay, so only a session that may stay under the trigger is watched.
	made := &played{isQuiet: s.family != "" && p.quiet[s.family] == nil && p.bench.Sessions[p.session].PeakFill < 1}
	var watch func(replay.Step)
	if made.isQuiet {
		made.trigger = s.Policy.Trigger
		watch = func(step replay.Step) {
			made.peak = max(made.peak, step.Estimate)
			made.isQuiet = made.isQuiet && (step.Threshold == 0 || step.Estimate < step.Threshold)
		}
	}
	if made.score, err = p.bench.Play(ctx, &s.Contender, p.session, watch); err != nil {
		return nil, err
	}
	made.isQuiet = made.isQuiet && !judge.Acted(&made.Metrics)
	if keep {
		p.kept[s.Spec] = made
	}
	return made, nil
}

// covers reports whether another trigger would not be reached either: each of its thresholds is the same, or is above the peak.
func (q *played) covers(t policies.Trigger, session *routed.Session) bool {
	if t.At != q.trigger.At && t.At != (policies.Amount{}) && t.At.Min <= q.peak {
		return false
	}
	t.At = q.trigger.At
	if t == q.trigger {
		return true
	}
	for _, m := range session.Models {
		ratio := cmp.Or(t.Ratio, 1)
		if t.RouteRatio {
			ratio = cmp.Or(m.Route.CompactRatio, policies.DefaultRatio)
		}
		if t.Buffer.Share > 0 || units.Share(ratio, m.Route.ConfiguredWindow)-t.Buffer.Min <= q.peak {
			return false
		}
	}
	return true
}
