package tune

import (
	"cmp"
	"context"
	"maps"
	"sync"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
)

type score = replay.SessionScore

// A setup is a contender, with what tells whether an earlier replay can stand for its own.
type setup struct {
	replay.Contender
	// family is its spec without the keys that only say when to compact and what to keep. Setups of one family
	// score alike on a session that none of them compacts. It is empty where code may read those keys in other ways.
	family string
	// withUpkeep is its spec without the keys that turn renewals and idle compactions off, if it has any.
	// The two score alike on a session in which that one sent no request of its own.
	withUpkeep string
}

// presets parses each spec of an agent's preset once. It is safe for concurrent use.
type presets struct{ bySpec sync.Map }

// of is the setup for a spec with some values set.
func (p *presets) of(base string, values settings) (*setup, error) {
	written, err := spec.Split(base)
	if err != nil {
		return nil, err
	}
	written = with(written, values)
	if known, found := p.bySpec.Load(written.String()); found {
		return known.(*setup), nil //nolint:forcetypeassert // it holds nothing else
	}
	s := &setup{Contender: replay.Contender{Spec: written.String()}}
	if s.Policy, err = policies.Parse(s.Spec); err != nil {
		return nil, err
	}
	off := lists.Filter([]string{"keep_warm", "idle"}, func(key string) bool { return written.Value(key) == "off" || written.Value(key) == "0" })
	if len(off) > 0 && !s.Policy.Cache.AutoLifetime {
		s.withUpkeep = written.Without(off...).String()
	}
	written = written.Without("ratio", "buffer", "at")
	if s.Policy.Cache.Idle == (policies.Amount{}) { // a compaction in a pause has a threshold of its own
		written = written.Without("keep")
	}
	s.family = written.String()
	p.bySpec.Store(s.Spec, s)
	return s, nil
}

// A player replays one session through the rounds of a search, and remembers what spares a later round a replay.
// It is not safe for concurrent use.
type player struct {
	bench   *bench.Bench
	session int
	// kept has the scores that were asked to be kept, by spec. quiet has an entry for each family in which a setup never acted.
	kept  map[string]*score
	quiet map[string]*quietReplay
}

// A quietReplay is one in which no request reached a threshold.
type quietReplay struct {
	trigger policies.Trigger
	// peak is the policy's highest estimate of a request.
	peak int
	// score has no Trigger, since it stands for other setups too.
	score score
}

func newPlayer(b *bench.Bench, session int) *player {
	return &player{b, session, map[string]*score{}, map[string]*quietReplay{}}
}

// play scores some setups. The scores must not be written to.
func (p *player) play(ctx context.Context, keep bool, setups ...*setup) ([]*score, error) {
	if !keep {
		defer func(kept map[string]*score) { p.kept = kept }(maps.Clone(p.kept))
	}
	for _, turnsOff := range []bool{false, true} { // those that turn upkeep off may be spared by the others
		fresh := lists.Filter(setups, func(s *setup) bool { return (s.withUpkeep != "") == turnsOff && p.known(s) == nil })
		if len(fresh) == 0 {
			continue
		}
		if err := p.replay(ctx, lists.Distinct(fresh)); err != nil {
			return nil, err
		}
	}
	return lists.Map(setups, p.known), nil
}

// known is the score of a setup if an earlier replay gives it, and otherwise nil.
func (p *player) known(s *setup) *score {
	if score := p.kept[s.Spec]; score != nil {
		return score
	}
	if score := p.kept[s.withUpkeep]; s.withUpkeep != "" && score != nil && score.UpkeepCalls+score.SummarizerCalls+score.Compactions == 0 {
		return score
	}
	if quiet := p.quiet[s.family]; quiet != nil && quiet.covers(s.Policy.Trigger, p.bench.Sessions[p.session]) {
		return &quiet.score
	}
	return nil
}

// replay plays setups together. It watches one that is alone, if the session may stay under its trigger.
func (p *player) replay(ctx context.Context, setups []*setup) error {
	if len(setups) != 1 || setups[0].family == "" || p.bench.Sessions[p.session].PeakFill >= 1 {
		scores, err := p.bench.PlayAll(ctx, lists.Map(setups, func(s *setup) replay.Contender { return s.Contender }), p.session)
		for i := range scores {
			p.kept[setups[i].Spec] = &scores[i]
		}
		return err
	}
	s, peak, reached := setups[0], 0, false
	played, err := p.bench.Play(ctx, &s.Contender, p.session, func(step replay.Step) {
		peak = max(peak, step.Estimate)
		reached = reached || step.Threshold > 0 && step.Estimate >= step.Threshold
	})
	p.kept[s.Spec] = &played
	if !reached && !judge.Acted(&played.Metrics) {
		p.quiet[s.family] = &quietReplay{s.Policy.Trigger, peak, score{ID: played.ID, End: played.End, Metrics: played.Metrics}}
	}
	return err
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
