// Package replay drives recorded sessions through policies against the simulator, and keeps score.
package replay

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Options say what to replay sessions through. The zero value is DefaultPolicies on the recorded route.
type Options struct {
	Policies []Contender
	Routes   []simulator.Spec
	// Windows and Reserves override those of every route. More than one value is a sweep.
	Windows, Reserves []int
	// Recording adds a last row for what really happened, on its own models and windows whatever the Routes are.
	Recording bool
	// ScoresOnly leaves out the Series, which cost a second replay of a few sessions.
	ScoresOnly bool
	// Workers is how many sessions are played side by side. It defaults to the number of cores.
	Workers int
	// Progress, if set, is told of each finished replay. It may be called from several goroutines.
	Progress func(done, total int64)
}

// Run replays every session through every policy on every route, on all cores.
// The result is the same for the same input, on any number of them.
func Run(ctx context.Context, sessions []*session.Session, options Options) (*Result, error) {
	result := &Result{}
	assumed := bench.Assumptions{}
	prepared, err := options.eachRoute(ctx, sessions, func(run *routeRun) error {
		if err := run.play(ctx); err != nil {
			return err
		}
		series, err := run.series(ctx)
		result.Results = append(result.Results, run.outcomes...)
		result.Routes = append(result.Routes, run.info)
		result.Series = append(result.Series, series...)
		if !options.Recording || len(run.contenders) > 1 || run.contenders[0].Spec != AsRecorded { // the recording assumes no window
			assumed.Add(run.bench)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	result.Provenance = prepared.Provenance()
	assumed.Warn(&result.Provenance)
	return result, result.Judge()
}

// routeRun is every contender of one route, on every session.
type routeRun struct {
	prepared   *bench.Prepared
	bench      *bench.Bench
	info       RouteInfo
	contenders []Contender
	outcomes   []Outcome
	plotted    bool
	// samples holds, by contender and session, the series of each real agent, which is too slow to play twice.
	samples [][][]Sample
	workers int
	// played is told of each replay that has finished.
	played func()
}

// eachRoute prepares the sessions, and visits the run of each route in turn.
func (o *Options) eachRoute(ctx context.Context, sessions []*session.Session, visit func(*routeRun) error) (*bench.Prepared, error) {
	prepared, err := bench.Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	contenders := o.Policies
	if len(contenders) == 0 {
		contenders, _ = Contenders(DefaultPolicies()...) // these always parse
	}
	variants, err := bench.Grid(contenders, o.Routes, o.Windows, o.Reserves)
	if err != nil {
		return nil, err
	}
	if o.Recording {
		var route simulator.Spec
		if slices.ContainsFunc(variants, func(v bench.Variant) bool { return v.Spec.Title() == route.Title() }) {
			route.Name = AsRecorded
		}
		variants = append(variants, bench.Variant{Spec: route, Name: route.Title(), Contenders: []Contender{bench.Recorded(AsRecorded)}})
	}
	var done atomic.Int64
	var total int64
	for i := range variants {
		total += int64(len(variants[i].Contenders) * len(prepared.Inputs))
	}
	played := func() {
		if o.Progress != nil {
			o.Progress(done.Add(1), total)
		}
	}
	for i := range variants {
		v := &variants[i]
		run := &routeRun{prepared: prepared, contenders: v.Contenders, plotted: v.Plotted && !o.ScoresOnly, workers: o.Workers, played: played}
		if run.bench, err = prepared.On(ctx, v.Spec); err != nil {
			return nil, err
		}
		run.info = run.bench.Info()
		run.info.Name = v.Name
		for c := range v.Contenders {
			run.outcomes = append(run.outcomes, Outcome{Setup: setupOf(&v.Contenders[c], v), BySession: make([]SessionScore, len(prepared.Inputs))})
		}
		if err := visit(run); err != nil {
			return nil, err
		}
	}
	return prepared, nil
}

func setupOf(c *Contender, route *bench.Variant) Setup {
	name := c.Spec
	if c.Kind.IsProgram() { // a swept agent's spec has its settings too
		name, _, _ = strings.Cut(name, ":")
	}
	setup := Setup{Policy: c.Spec, Name: name, Route: route.Name, Kind: c.Kind, Swept: c.Swept}
	if c.Policy != nil {
		setup.Name = cmp.Or(c.Policy.Label, c.Policy.Name, "custom")
	}
	setup.Filter = bench.FilterName(c)
	setup.Name = bench.WithFilter(setup.Name, setup.Filter)
	// Where both sweep reserve, Swept has the route's: the spec already tells the policies apart.
	for key, value := range route.Swept {
		setup.Swept = bench.With(setup.Swept, key, value)
	}
	return setup
}

func (r *routeRun) play(ctx context.Context) error {
	r.samples = make([][][]Sample, len(r.contenders))
	for c := range r.contenders {
		if r.plotted && r.contenders[c].Kind.IsProgram() {
			r.samples[c] = make([][]Sample, len(r.bench.Sessions))
		}
	}
	batches := bench.Batches(r.contenders, len(r.bench.Sessions), r.workers)
	err := bench.Each(ctx, r.workers, len(r.bench.Sessions), len(batches), func(s, b int) error { return r.playBatch(ctx, s, batches[b]) })
	if err != nil {
		return err
	}
	for i := range r.outcomes {
		o := &r.outcomes[i]
		for s := range o.BySession {
			o.Add(&o.BySession[s].Metrics)
		}
		o.Round()
		o.Trigger = r.trigger(o.BySession)
		if o.Filter == "" {
			continue
		}
		if plain := slices.IndexFunc(r.outcomes, func(p Outcome) bool { return p.Policy == o.Policy && p.Filter == "" }); plain >= 0 {
			o.FilterEffect = bench.EffectOf(r.outcomes[plain].BySession, o.BySession)
		}
	}
	return nil
}

// playBatch scores one session under the contenders of a batch.
func (r *routeRun) playBatch(ctx context.Context, s int, batch bench.Batch) (err error) {
	if c := batch[0]; r.samples[c] != nil { // a real agent is in a batch of its own
		defer r.played()
		r.outcomes[c].BySession[s], err = r.bench.Play(ctx, &r.contenders[c], s, thinTo(&r.samples[c][s], len(r.bench.Sessions[s].Calls)))
		return err
	}
	err = r.bench.PlayBatch(ctx, r.contenders, batch, s, func(c int) *SessionScore { return &r.outcomes[c].BySession[s] })
	for range batch {
		r.played()
	}
	return err
}

// trigger is the mean trigger of the sessions whose main model is the route's most used, or of all if none has it as such.
func (r *routeRun) trigger(scores []SessionScore) int {
	model := &r.info.Models[0]
	var onModel, all []float64
	for i, s := range r.bench.Sessions {
		if trigger := float64(scores[i].Trigger); trigger > 0 {
			all = append(all, trigger)
			if route := s.MainRoute(); route.Name == model.Model && route.Capacity() == model.Window {
				onModel = append(onModel, trigger)
			}
		}
	}
	if len(onModel) == 0 {
		onModel = all
	}
	return int(floats.Sum(onModel)) / max(1, len(onModel))
}
