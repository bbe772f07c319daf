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
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/routed"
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
	route   simulator.Spec
	presets presets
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
func (a *advisor) run(ctx context.Context, own bool) error {
	if err := a.observe(ctx, own); err != nil {
		return err
	}
	a.findModels()
	a.findAlike()
	if err := a.start(ctx, a.apply(agents.Block{})); err != nil {
		return err
	}
	a.space = &space{base: a.untuned, upkeep: a.agent.Settings.Upkeep, extras: a.agent.Settings.Extras}
	a.try, a.byBlock, a.written = a.tryBlocks, map[string]*row{"": new(*a.table.untuned)}, map[string]bool{"": true}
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

// observe scores what really happened. With fit, it also finds each session's settings, and
// has the recording stand in for the replay wherever those cannot reproduce it.
func (a *advisor) observe(ctx context.Context, fit bool) (err error) {
	if a.recorded, err = a.playAll(ctx, always(bench.Recorded(replay.AsRecorded))); err != nil || !fit {
		return err
	}
	if err := a.fitLogs(ctx); err != nil {
		return err
	}
	a.standIns = make([]*score, len(a.fits))
	for i := range a.fits {
		if a.misfit(i) != "" {
			a.standIns[i] = a.recorded[i]
		}
	}
	return nil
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
		return a.setupOf(s, with(present, everywhere[s.Recording.Subagent]).String(), func(route string) settings { return byRoute[route][s.Recording.Subagent] })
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
func (a *advisor) setupOf(s *routed.Session, shared string, valuesOf func(route string) settings) (*setup, error) {
	each := perModel{}
	var specs []string
	var last *setup
	for _, m := range s.Models {
		var err error
		if last, err = a.presets.of(shared, valuesOf(m.Route.Name)); err != nil {
			return nil, err
		}
		each[m.Route.Name] = last.Policy
		specs = append(specs, last.Spec)
	}
	if len(slices.Compact(slices.Clone(specs))) == 1 {
		return last, nil
	}
	base, err := a.presets.of(shared, nil)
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
	values := lists.Map(options, func(option settings) settings { return merge(base.Swept, option) })
	rows, err := a.replayBlocks(ctx, values, func(int) []*usedModel { return nil })
	if err == nil && a.agent.Settings.PerModel {
		rows, err = a.onGainers(ctx, values, rows)
	}
	return lists.Filter(rows, func(r *row) bool {
		if a.written[r.blockText()] || r.Metrics == base.Metrics || a.earliness(r) > 0 {
			return false
		}
		a.written[r.blockText()] = true
		a.findHarm(r)
		return true
	}), err
}

// onGainers is for an agent that has keys for single models, which only those models get on which they save.
// without has the rows in which no model has any.
func (a *advisor) onGainers(ctx context.Context, values []settings, without []*row) ([]*row, error) {
	all, err := a.replayBlocks(ctx, values, func(int) []*usedModel { return a.models })
	if err != nil {
		return nil, err
	}
	return a.replayBlocks(ctx, values, func(i int) []*usedModel {
		return lists.Filter(a.models, func(m *usedModel) bool {
			saves := judge.Cost.Difference(pick(without[i].scores, m.sessions), pick(all[i].scores, m.sessions)).Change < 0
			return saves && !judge.Harms(pick(without[i].actual, m.sessions), pick(all[i].actual, m.sessions))
		})
	})
}

// replayBlocks has a row for the block of each of some values, with keys for the models that go with it. It replays no block twice.
func (a *advisor) replayBlocks(ctx context.Context, values []settings, models func(int) []*usedModel) ([]*row, error) {
	rows := make([]*row, len(values))
	var fresh []*row
	for i := range rows {
		rows[i] = &row{}
		rows[i].block, rows[i].byModel = a.write(values[i], models(i))
		if a.byBlock[rows[i].blockText()] == nil {
			a.byBlock[rows[i].blockText()], fresh = rows[i], append(fresh, rows[i])
		}
	}
	played, err := a.replay(ctx, lists.Map(fresh, func(r *row) picker { return a.apply(r.block) })...)
	if err != nil {
		return nil, err
	}
	for i, r := range fresh {
		a.byBlock[r.blockText()] = played[i]
	}
	for i, r := range rows {
		block, byModel := r.block, r.byModel
		*r = *a.byBlock[r.blockText()]
		r.block, r.byModel, r.Swept = block, byModel, maps.Clone(values[i])
		if a.agent.Settings.PerModel && len(byModel) == 0 {
			delete(r.Swept, "at")
		}
		at, _ := strconv.Atoi(r.Swept["at"])
		r.Policy, r.Trigger = with(a.untuned, r.Swept).String(), cmp.Or(at, r.Trigger)
	}
	a.progress(float64(len(a.byBlock)) / float64(len(a.byBlock)+sparseReplays))
	return rows, nil
}

func (r *row) blockText() string { return r.block.Text + r.block.Environment }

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
	return lists.Map(sessions, func(s int) judge.Score { return scores[s] })
}
