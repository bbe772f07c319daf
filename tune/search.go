package tune

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/stats"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// search replays settings on one route, and fills a table with them.
//
// It goes in three stages, since cache upkeep and the trigger hardly bear on each other. First it picks the upkeep,
// on the untuned policy. Then it replays the grid with that upkeep. Last it tries each extra, such as a cap on tool
// output, on the grid's answers.
type search struct {
	*checkedOptions
	*space
	table      *table
	bench      *bench.Bench
	players    []*player
	references []*row
	// replayed has a row for each policy so far, by its canonical spec.
	replayed map[string]*row
	// standIns, if not nil, has for some sessions a score that every row gets in place of its own.
	standIns []*score
	// windows has the window of each session, and window is the one that most calls had.
	windows []int
	window  int
	// held is the upkeep that every setting on the grid has.
	held settings
	// upkept is the untuned policy with that upkeep.
	upkept *row
	// try replays a row with each of some further settings, and returns those that change anything.
	try      func(ctx context.Context, base *row, options []settings) ([]*row, error)
	progress func(share float64)
}

// A picker gives the setup for a session. It is called from several goroutines.
type picker func(session int) (*setup, error)

func always(c replay.Contender) picker {
	s := &setup{Contender: c}
	return func(int) (*setup, error) { return s, nil }
}

func newSearch(o *checkedOptions, b *bench.Bench, progress func(share float64)) *search {
	s := &search{checkedOptions: o, bench: b, replayed: map[string]*row{}, progress: progress}
	for i := range b.Sessions {
		s.players = append(s.players, newPlayer(b, i))
	}
	return s
}

func (s *search) run(ctx context.Context) (err error) {
	if err := s.start(ctx, always(replay.Contender{Policy: s.policy, Spec: s.untuned.String()})); err != nil {
		return err
	}
	if s.space, err = s.newSpace(s.window); err != nil {
		return err
	}
	s.table.axes, s.try = s.space.axes, s.vary
	if err := s.chooseUpkeep(ctx); err != nil {
		return err
	}
	if err := s.searchGrid(ctx); err != nil {
		return err
	}
	if err := s.tryLimit(ctx); err != nil {
		return err
	}
	return s.tryExtras(ctx)
}

// start replays the untuned policy, whose totals show what the input can support, and then the references.
func (s *search) start(ctx context.Context, untuned picker) error {
	scores, err := s.playAll(ctx, untuned)
	if err != nil {
		return err
	}
	var total metrics.Metrics
	for _, score := range scores {
		total.Add(&score.Metrics)
	}
	basis := judge.BasisOf(&total)
	s.table = &table{byCell: map[int]int{}, require: s.require, basis: basis, lossUnknown: math.IsNaN(basis.Score(&total).Loss)}
	s.windows, s.window = s.bench.Windows(), s.bench.Info().Models[0].ConfiguredWindow
	rows, err := s.replay(ctx, untuned)
	if err != nil {
		return err
	}
	s.table.untuned = rows[0]
	s.table.untuned.Policy = s.untuned.String()
	s.replayed[s.policy.String()] = s.table.untuned
	s.references, err = s.score(ctx, s.checkedOptions.references)
	return err
}

// playAll gives each session's whole score, which the players keep.
func (s *search) playAll(ctx context.Context, pick picker) ([]*score, error) {
	scores := make([]*score, len(s.players))
	return scores, pool.Run(ctx, len(scores), func(i int) error {
		played, err := s.play(ctx, i, true, pick)
		copy(scores[i:], played)
		return err
	})
}

// play replays one session under what each picker gives for it.
func (s *search) play(ctx context.Context, session int, keep bool, pickers ...picker) (_ []*score, err error) {
	setups := make([]*setup, len(pickers))
	for i, pick := range pickers {
		if setups[i], err = pick(session); err != nil {
			return nil, err
		}
	}
	return s.players[session].play(ctx, keep, setups...)
}

// score gives each contender a row of its own. It replays no policy twice, however its spec is written.
func (s *search) score(ctx context.Context, contenders []replay.Contender) ([]*row, error) {
	identity := func(c *replay.Contender) string {
		if c.Policy == nil {
			return c.Spec
		}
		return c.Policy.String()
	}
	var fresh []replay.Contender
	var pickers []picker
	for i := range contenders {
		if _, known := s.replayed[identity(&contenders[i])]; !known {
			s.replayed[identity(&contenders[i])] = nil
			fresh = append(fresh, contenders[i])
			pickers = append(pickers, always(contenders[i]))
		}
	}
	played, err := s.replay(ctx, pickers...)
	if err != nil {
		return nil, err
	}
	for i, r := range played {
		s.replayed[identity(&fresh[i])] = r
	}
	rows := make([]*row, len(contenders))
	for i, c := range contenders {
		rows[i] = new(*s.replayed[identity(&c)])
		rows[i].Policy = c.Spec
		rows[i].Swept = c.Swept
	}
	return rows, nil
}

// replay makes a row for each picker, and keeps of each session only what a choice needs.
func (s *search) replay(ctx context.Context, pickers ...picker) ([]*row, error) {
	rows, n := make([]*row, len(pickers)), len(s.players)
	for i := range rows {
		rows[i] = &row{cell: offGrid, scores: make([]judge.Score, n), triggers: make([]int32, n)}
		if rows[i].actual = rows[i].scores; cmp.Or(s.standIns...) != nil {
			rows[i].actual = make([]judge.Score, n)
		}
	}
	var totals sync.Mutex
	err := pool.Run(ctx, n, func(session int) error {
		// An agent's blocks often read alike for a model, so its scores are worth keeping.
		played, err := s.play(ctx, session, s.agent != nil, pickers...)
		if err != nil {
			return err
		}
		for i, r := range rows {
			score := played[i]
			r.actual[session] = s.table.reduce(&score.Metrics)
			r.scores[session] = r.actual[session]
			if s.standIns != nil && s.standIns[session] != nil {
				score = s.standIns[session]
				r.scores[session] = s.table.reduce(&score.Metrics)
				r.scores[session].Acted = false
			}
			r.triggers[session] = int32(score.Trigger)
			totals.Lock()
			r.Add(&score.Metrics)
			totals.Unlock()
		}
		return nil
	})
	for _, r := range rows {
		r.Round() // sums of floats depend on the order in which the sessions finished
		r.total = judge.Sum(r.scores)
		r.Cost = metrics.Millionths(r.total.Cost)
		r.Trigger = s.usualTrigger(r)
	}
	return rows, err
}

func (s *search) add(rows []*row) {
	for _, r := range rows {
		r.Early = s.earliness(r) > 0
	}
	s.table.add(rows...)
}

// usualTrigger is the median of a row's triggers in the sessions that have the main window.
func (s *search) usualTrigger(r *row) int {
	var triggers []float64
	for session, trigger := range r.triggers {
		if trigger > 0 && s.windows[session] == s.window {
			triggers = append(triggers, float64(trigger))
		}
	}
	return int(stats.Quantiles(triggers, 0.5)[0])
}

// earliness is the share by which a setting's triggers fall short of the least at which re-reads were measured.
// It is 0 or less if they do not. A trigger that the untuned policy has too is not held against it.
func (s *search) earliness(r *row) float64 {
	idle, _ := strconv.Atoi(r.Swept["idle"])
	shortfalls := make([]float64, len(r.triggers))
	for session, trigger := range r.triggers {
		shortfall := judge.Shortfall(int(trigger), s.windows[session])
		if trigger == s.table.untuned.triggers[session] && s.policy.Trigger != (policies.Trigger{}) {
			shortfall = min(0, shortfall)
		}
		if idle > 0 {
			shortfall = max(shortfall, judge.Shortfall(idle, s.windows[session]))
		}
		shortfalls[session] = shortfall
	}
	return judge.Earliness(shortfalls, r.scores)
}

// chooseUpkeep picks the cache upkeep that saves most, for the whole grid to use.
// An option that sets more keys must also save enough over the simpler ones.
func (s *search) chooseUpkeep(ctx context.Context) error {
	rows, err := s.try(ctx, s.table.untuned, s.upkeep)
	if err != nil {
		return err
	}
	best := s.table.untuned
	for _, r := range rows {
		c := judge.Pair(s.table.untuned.scores, r.scores)
		if !c.Cost.WorthChanging || c.LosesMore() || len(r.Harms) > 0 || r.Cost >= best.Cost {
			continue
		}
		if len(r.Swept) <= len(best.Swept) || judge.Cost.Difference(best.scores, r.scores).WorthChanging {
			best = r
		}
	}
	s.held, s.upkept = best.Swept, best
	// Drop the options that were rejected above. Otherwise the final choice would take one for a negligible saving.
	s.add(slices.DeleteFunc(rows, func(r *row) bool {
		return best != s.table.untuned && r.Cost < best.Cost && len(r.Swept) > len(best.Swept)
	}))
	return nil
}

// addCells replays those of some cells that are new.
// It leaves out one with a setting that can have no effect, unless the user asked for it.
func (s *search) addCells(ctx context.Context, cells []int) error {
	var contenders []replay.Contender
	var added []int
	for _, cell := range slices.Compact(slices.Sorted(slices.Values(cells))) {
		if _, replayed := s.table.byCell[cell]; replayed {
			continue
		}
		values := merge(valuesAt(s.space.axes, cell), s.held)
		text := s.spec(s.base, values)
		policy, err := policies.Parse(text)
		if _, noEffect := errors.AsType[*policies.NoEffectError](err); noEffect && len(s.checkedOptions.axes) == 0 {
			continue
		}
		if err != nil {
			return err
		}
		contenders = append(contenders, replay.Contender{Policy: policy, Spec: text, Swept: values})
		added = append(added, cell)
	}
	rows, err := s.score(ctx, contenders)
	if err != nil {
		return err
	}
	for i, r := range rows {
		r.cell = added[i]
	}
	s.add(rows)
	s.progress(s.shareDone())
	return nil
}

// batch is how many settings of a whole grid are replayed between two reports of progress.
const batch = 32

// sparseReplays is about how many a sparse search takes.
const sparseReplays = 12

func (s *search) shareDone() float64 {
	done := float64(len(s.table.byCell))
	if s.sparse {
		return done / max(done+1, sparseReplays)
	}
	return done / float64(cells(s.space.axes))
}

func (s *search) searchGrid(ctx context.Context) error {
	if len(s.space.axes) == 0 {
		return nil
	}
	if s.sparse {
		return s.searchSparsely(ctx)
	}
	all := make([]int, cells(s.space.axes))
	for cell := range all {
		all[cell] = cell
	}
	for some := range slices.Chunk(all, batch) {
		if err := s.addCells(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

// answers are the rows that are picked so far: the best against each reference, and the cheapest.
func (s *search) answers() []*row {
	var rows []*row
	if len(s.table.rows) == 0 {
		return nil
	}
	for i, reference := range s.references {
		c := newChooser(s.table, reference)
		rows = append(rows, c.best(noFold))
		if i == 0 {
			rows = append(rows, c.cheapest(noFold))
		}
	}
	return slices.DeleteFunc(rows, func(r *row) bool { return r == nil })
}

// tryLimit bounds the trigger in tokens, with each tail, where sessions have windows of very different sizes.
// No ratio will do there: one that suits the large windows is early on the small ones.
func (s *search) tryLimit(ctx context.Context) error {
	smallest, largest := slices.Min(s.windows), slices.Max(s.windows)
	if !s.takesLimit || smallest == largest || largest <= usualWindow {
		return nil
	}
	limited := merge(s.held, settings{"at": strconv.Itoa(judge.LeastTrigger(largest))})
	all := []settings{limited}
	for _, tail := range combinations(tails(s.window, policyTails...)) {
		all = append(all, merge(limited, tail))
	}
	rows, err := s.vary(ctx, s.table.untuned, all)
	s.add(rows)
	return err
}

// tryExtras adds each extra to the untuned policy, and to each answer. What an extra does to the
// agent's later actions was never measured, so it stays only where it saves enough to be worth that risk, or mends faults.
func (s *search) tryExtras(ctx context.Context) error {
	for _, r := range lists.Distinct(append([]*row{s.table.untuned}, s.answers()...)) {
		rows, err := s.try(ctx, r, s.extras)
		if err != nil {
			return err
		}
		s.add(slices.DeleteFunc(rows, func(extra *row) bool {
			return !judge.Cost.Difference(r.scores, extra.scores).WorthChanging && judge.AsReliable(r.total, extra.total)
		}))
	}
	return nil
}

// vary is try for a policy. It leaves out the settings that the policy cannot take, and those that the spec states.
func (s *search) vary(ctx context.Context, base *row, options []settings) ([]*row, error) {
	written, err := spec.Split(base.Policy)
	if err != nil {
		return nil, err
	}
	var contenders []replay.Contender
	for _, values := range options {
		if slices.ContainsFunc(slices.Collect(maps.Keys(values)), s.untuned.Has) {
			continue
		}
		text := s.spec(written, values)
		if policy, err := policies.Parse(text); err == nil {
			contenders = append(contenders, replay.Contender{Policy: policy, Spec: text, Swept: merge(base.Swept, values)})
		}
	}
	rows, err := s.score(ctx, contenders)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rows, func(r *row) bool { return r.Metrics == base.Metrics }), nil
}

// credit says where a setting's saving comes from: what its cache upkeep saves alone, and what a rule of the policy's own
// adds to the settings that it is built on. Without that, a rule could take the credit for a longer cache lifetime.
func (s *search) credit(ctx context.Context, route *Route, chosen *row) ([]judge.Comparison, error) {
	var parts []judge.Comparison
	if untuned := s.table.untuned; s.upkept != untuned && chosen != untuned {
		parts = append(parts, judge.Pair(untuned.scores, s.upkept.scores).
			Named(judge.ToUpkeep, *route.row(&untuned.Candidate), *route.row(&s.upkept.Candidate)))
	}
	preset, _ := policies.Lookup(s.untuned.Name)
	if s.policy.Rules == nil || preset.Source != "" { // the rules of an agent's preset are not the user's to drop
		return parts, nil
	}
	base, err := policies.Parse(chosen.Policy)
	if err != nil {
		return nil, err
	}
	base.Rules = nil
	rows, err := s.replay(ctx, always(replay.Contender{Policy: base, Spec: chosen.Policy + " without its rule"}))
	if err != nil {
		return nil, err
	}
	from := judge.Row{Policy: preset.Base, Route: route.Route, Index: -1}
	return append(parts, judge.Pair(rows[0].scores, chosen.scores).Named(judge.FromBase, from, *route.row(&chosen.Candidate))), nil
}
