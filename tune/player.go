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
}

// newSetup takes a contender. The rules of an agent's preset are trusted to leave the trigger's keys their meaning.
func newSetup(c replay.Contender, trustRules bool) *setup {
	written, err := spec.Split(c.Spec)
	if err != nil || c.Policy == nil || c.Policy.Planner != nil || c.Policy.Rules != nil && !trustRules {
		return &setup{Contender: c}
	}
	written = written.Without("ratio", "buffer", "at")
	if c.Policy.Cache.Idle == (policies.Amount{}) { // a compaction in a pause has a threshold of its own
		written = written.Without("keep")
	}
	return &setup{c, written.String()}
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
	// scored has the scores that were asked to be kept, by spec. quiet has an entry for each family in which a setup never acted.
	scored map[string]*replay.SessionScore
	quiet  map[string]*quietReplay
}

// A quietReplay is one in which no request reached a threshold.
type quietReplay struct {
	trigger policies.Trigger
	// peak is the policy's highest estimate of a request.
	peak int
	// score has no Trigger, since it stands for other setups too.
	score replay.SessionScore
}

func newPlayers(b *bench.Bench) []player {
	players := make([]player, len(b.Sessions))
	for i := range players {
		players[i] = player{bench: b, session: i, scored: map[string]*replay.SessionScore{}, quiet: map[string]*quietReplay{}}
	}
	return players
}

// play scores a setup. The score must not be written to.
func (p *player) play(ctx context.Context, s *setup, keep bool) (*replay.SessionScore, error) {
	if score := p.scored[s.Spec]; score != nil {
		return score, nil
	}
	session, quiet := p.bench.Sessions[p.session], p.quiet[s.family]
	if quiet != nil && quiet.covers(s.Policy.Trigger, session) {
		return &quiet.score, nil
	}
	// Watching slows a replay, so only a session that may stay under the trigger is watched.
	var watch func(replay.Step)
	peak, reached := 0, false
	if quiet == nil && s.family != "" && session.PeakFill < 1 {
		watch = func(step replay.Step) {
			peak = max(peak, step.Estimate)
			reached = reached || step.Threshold > 0 && step.Estimate >= step.Threshold
		}
	}
	score, err := p.bench.Play(ctx, &s.Contender, p.session, watch)
	if err != nil {
		return nil, err
	}
	if watch != nil && !reached && !judge.Acted(&score.Metrics) {
		p.quiet[s.family] = &quietReplay{s.Policy.Trigger, peak, replay.SessionScore{ID: score.ID, End: score.End, Metrics: score.Metrics}}
	}
	if keep {
		p.scored[s.Spec] = &score
	}
	return &score, nil
}

// covers reports whether another trigger would not be reached either: each of its thresholds is the same, or is above the peak.
func (q *quietReplay) covers(t policies.Trigger, session *routed.Session) bool {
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
