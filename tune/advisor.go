package tune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
)

// An advisor searches what the users of one agent can set, over all of that agent's sessions and models.
//
// It never replays a setting as such. It writes the block that a user would paste, and replays what the agent
// would read in it for each model, on today's release and on top of what the user had set already.
type advisor struct {
	*search
	route  simulator.Spec
	setups setups
	// recorded has what really happened in each session. fits is nil where the replay is not meant to match that.
	recorded []*replay.SessionScore
	fits     []*fit
	// models lists every model that was called, the busiest first.
	models []*usedModel
	// alike has for each session the first with the same models and settings.
	alike []int
	// byBlock has a row for the text of each block that was replayed, and written marks those that were put on the table.
	byBlock map[string]*row
	written map[string]bool
}

// usedModel is a model with the sessions whose main model it is.
type usedModel struct {
	agents.Model
	// route is the name under which results show it, and peak its largest prompt if nothing is compacted.
	route    string
	sessions []int
	calls    int
	peak     int
}

// run fills the table. own says that the sessions are the agent's own, on their own routes.
func (a *advisor) run(ctx context.Context, own bool) (err error) {
	asRecorded, _ := replay.Contenders(replay.AsRecorded) // it always parses
	if a.recorded, err = a.playAll(ctx, always(&setup{Contender: asRecorded[0]})); err != nil {
		return err
	}
	if own {
		if err := a.fitLogs(ctx); err != nil {
			return err
		}
		a.standIns = make([]*replay.SessionScore, len(a.fits))
		for i := range a.fits {
			if a.misfit(i) != "" {
				a.standIns[i] = a.recorded[i]
			}
		}
	}
	a.findModels()
	a.findAlike()
	if err := a.start(ctx, a.apply(agents.Block{})); err != nil {
		return err
	}
	a.space = &space{base: a.untuned, upkeep: a.agent.Settings.Upkeep, extras: a.agent.Settings.Extras}
	a.try, a.byBlock, a.written = a.tryBlocks, map[string]*row{}, map[string]bool{"": true}
	a.table.current = a.references[0]
	a.add([]*row{a.table.untuned})
	if err := a.chooseUpkeep(ctx); err != nil {
		return err
	}
	rows, err := a.tryBlocks(ctx, a.upkept, a.grid())
	if err != nil {
		return err
	}
	a.add(rows)
	return a.tryExtras(ctx)
}

// findModels gives each model the window and the spelling that most of its calls had.
func (a *advisor) findModels() {
	byRoute, uses := map[string]*usedModel{}, map[agents.Model]int{}
	for i, s := range a.bench.Sessions {
		for call := range s.Calls {
			route := s.Route(call)
			use := agents.Model{Name: route.Name, ID: route.Name, Window: route.ConfiguredWindow, MaxOutput: cmp.Or(route.MaxOutput, route.Reserve)}
			if a.route.Model == "" {
				use.ID = s.Calls[call].Model
			}
			if byRoute[route.Name] == nil {
				byRoute[route.Name] = &usedModel{route: route.Name}
				a.models = append(a.models, byRoute[route.Name])
			}
			m := byRoute[route.Name]
			m.calls++
			if uses[use]++; uses[use] > uses[m.Model] {
				m.Model = use
			}
		}
		main := byRoute[s.MainRoute().Name]
		main.sessions = append(main.sessions, i)
		main.peak = max(main.peak, int(s.PeakFill*float64(s.MainRoute().ConfiguredWindow)))
	}
	slices.SortStableFunc(a.models, func(x, y *usedModel) int { return y.calls - x.calls })
	hidden := 0
	for _, m := range a.models {
		if m.ID == "" || strings.Contains(m.ID, "private") { // the agent knows it by a name that no result may hold
			hidden++
			m.ID = fmt.Sprint(placeholder, hidden)
			m.Name = m.ID
		}
	}
}

// placeholder starts the id of a model whose own id is private.
const placeholder = "YOUR-MODEL-"

// write gives the block for some values, in which only the given models get keys of their own.
// A model never gets a trigger that is earlier than cost can justify on its window.
func (a *advisor) write(values settings, models []*usedModel) (block agents.Block, triggers map[string]int) {
	choice, triggers := agents.Choice{Values: values}, map[string]int{}
	var notes []string
	for _, used := range models {
		m := used.Model
		if at, _ := strconv.Atoi(values["at"]); at > 0 && a.agent.Settings.Allows(max(at, judge.LeastTrigger(m.Window)), m.Window) {
			m.Trigger = max(at, judge.LeastTrigger(m.Window))
			triggers[used.route] = m.Trigger
		}
		if m.Trigger == 0 && values["keep"] == "" {
			continue
		}
		choice.Models = append(choice.Models, m)
		if strings.HasPrefix(m.ID, placeholder) {
			notes = append(notes, fmt.Sprintf("For %s, put the id of the model that is shown as %s.", m.ID, cmp.Or(used.route, "unnamed")))
		}
	}
	block = a.agent.Settings.Write(choice)
	block.Notes = append(notes, block.Notes...)
	return block, triggers
}

// apply reads a block back, and gives the setup under which the agent would then play each session.
func (a *advisor) apply(block agents.Block) picker {
	read := func(m agents.Model) map[bool]settings {
		asSubagent := m
		asSubagent.Subagent = true
		return map[bool]settings{false: a.agent.Settings.Read(block, m), true: a.agent.Settings.Read(block, asSubagent)}
	}
	everywhere, byRoute := read(agents.Model{}), map[string]map[bool]settings{}
	for _, m := range a.models {
		byRoute[m.route] = read(m.Model)
	}
	setUp := func(i int) (*setup, error) {
		s, present := a.bench.Sessions[i], a.untuned
		if a.fits != nil { // what the user states wins over what the logs show
			own := maps.Clone(a.fits[i].own)
			maps.DeleteFunc(own, func(key, _ string) bool { return present.Has(key) })
			present = with(present, own)
		}
		return a.setupOf(s, with(present, everywhere[s.Recording.Subagent]), func(route string) settings { return byRoute[route][s.Recording.Subagent] })
	}
	once := map[int]func() (*setup, error){}
	for i, first := range a.alike {
		if i == first {
			once[i] = sync.OnceValues(func() (*setup, error) { return setUp(i) })
		}
	}
	return func(i int) (*setup, error) { return once[a.alike[i]]() }
}

// findAlike notes which sessions read every block alike. On many short sessions, reading it for each would take as long as a replay.
func (a *advisor) findAlike() {
	first := map[string]int{}
	for i, s := range a.bench.Sessions {
		key := strconv.FormatBool(s.Recording.Subagent)
		for _, m := range s.Models {
			key += " " + m.Route.Name
		}
		if a.fits != nil {
			key += fmt.Sprint(a.fits[i].own)
		}
		if _, seen := first[key]; !seen {
			first[key] = i
		}
		a.alike = append(a.alike, first[key])
	}
}

// setupOf is one policy for a session, though its models may have different settings.
func (a *advisor) setupOf(s *routed.Session, shared spec.Spec, valuesOf func(route string) settings) (*setup, error) {
	each := perModel{}
	var specs []string
	var last *setup
	for _, m := range s.Models {
		var err error
		if last, err = a.setups.of(with(shared, valuesOf(m.Route.Name))); err != nil {
			return nil, err
		}
		each[m.Route.Name] = last.Policy
		specs = append(specs, last.Spec)
	}
	if len(slices.Compact(slices.Clone(specs))) == 1 {
		return last, nil
	}
	base, err := a.setups.of(shared)
	if err != nil {
		return nil, err
	}
	policy := *base.Policy
	policy.Trigger.At, policy.Planner = policies.Amount{}, each
	return &setup{Contender: replay.Contender{Policy: &policy, Spec: strings.Join(specs, " ")}}, nil
}

// perModel gives each call the trigger, the tail and the cache lifetime of its own model's policy.
type perModel map[string]*policies.Policy

func (each perModel) Plan(view policies.View, plan policies.Plan) policies.Plan {
	p := each[view.Route().Model]
	plan.Keep = view.Tokens(p.Fold.Keep)
	if at := view.Tokens(p.Trigger.At); at > 0 {
		plan.Threshold = min(plan.Threshold, at)
	}
	if buffer := view.Tokens(p.Trigger.Buffer); buffer > 0 {
		plan.Threshold = min(plan.Threshold, max(policies.Always, view.Window()-buffer))
	}
	return plan
}

func (each perModel) PlanCache(view policies.View, plan policies.CachePlan) policies.CachePlan {
	plan.Lifetime = each[view.Route().Model].Cache.Lifetime
	return plan
}

// tryBlocks adds each option to a row's values, and replays the block. It leaves out those that change nothing, or compact early.
func (a *advisor) tryBlocks(ctx context.Context, base *row, options []settings) ([]*row, error) {
	var rows []*row
	for n, option := range options {
		r, err := a.bestBlock(ctx, merge(base.Swept, option))
		if err != nil {
			return nil, err
		}
		if text := r.block.Text + r.block.Environment; !a.written[text] && r.Metrics != base.Metrics && a.earliness(r) <= 0 {
			a.written[text] = true
			a.findHarm(r)
			rows = append(rows, r)
		}
		a.progress(float64(n) / float64(len(options)))
	}
	return rows, nil
}

// bestBlock replays some values. Where the agent has keys for single models, only those models get them on which they save.
func (a *advisor) bestBlock(ctx context.Context, values settings) (*row, error) {
	without, err := a.replayBlock(ctx, values, nil)
	if err != nil || !a.agent.Settings.PerModel {
		return without, err
	}
	all, err := a.replayBlock(ctx, values, a.models)
	if err != nil {
		return nil, err
	}
	gainers := slices.DeleteFunc(slices.Clone(a.models), func(m *usedModel) bool {
		saves := judge.Cost.Difference(pick(without.scores, m.sessions), pick(all.scores, m.sessions)).Change < 0
		return !saves || judge.Harms(pick(without.actual, m.sessions), pick(all.actual, m.sessions))
	})
	return a.replayBlock(ctx, values, gainers)
}

func (a *advisor) replayBlock(ctx context.Context, values settings, models []*usedModel) (*row, error) {
	block, triggers := a.write(values, models)
	if a.agent.Settings.PerModel && len(triggers) == 0 {
		values = maps.Clone(values)
		delete(values, "at")
	}
	text := block.Text + block.Environment
	if a.byBlock[text] == nil {
		rows, err := a.replay(ctx, a.apply(block))
		if err != nil {
			return nil, err
		}
		a.byBlock[text] = rows[0]
	}
	r := new(*a.byBlock[text])
	r.Policy, r.Swept, r.block, r.byModel = with(a.untuned, values).String(), values, block, triggers
	if at, _ := strconv.Atoi(values["at"]); at > 0 {
		r.Trigger = at
	}
	return r, nil
}

// findHarm holds a row against the reference on each model, in all sessions: also in those on which no saving is claimed.
func (a *advisor) findHarm(r *row) {
	reference := a.references[0]
	r.mayLoseMore = !judge.LosesNoMore(reference.scores, r.scores)
	for _, m := range a.models {
		before, after := pick(reference.actual, m.sessions), pick(r.actual, m.sessions)
		if judge.Harms(before, after) {
			r.Harms = append(r.Harms, m.route)
		}
		r.mayLoseMore = r.mayLoseMore || new(judge.Pair(before, after)).LosesMore()
	}
}

func pick(scores []judge.Score, sessions []int) []judge.Score {
	some := make([]judge.Score, len(sessions))
	for i, s := range sessions {
		some[i] = scores[s]
	}
	return some
}
