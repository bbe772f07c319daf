// Package replay drives recorded sessions through policies against the simulator, and keeps score.
package replay

import (
	"context"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Options say what to replay sessions through. The zero value is DefaultPolicies on the recorded route.
type Options struct {
	Policies []Contender
	Routes   []simulator.Spec
	// Windows and Reserves override those of every route. More than one value is a sweep.
	Windows, Reserves []int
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
	p, err := Prepare(ctx, sessions)
	if err != nil {
		return nil, err
	}
	return p.Run(ctx, options)
}

// Run is [Run] on sessions that are already prepared.
func (p *Prepared) Run(ctx context.Context, options Options) (*Result, error) {
	variants, err := options.grid()
	if err != nil {
		return nil, err
	}
	result := &Result{Provenance: p.Provenance()}
	progress := options.progress(variants, len(p.recordings))
	doubts := routeDoubts{}
	for i := range variants {
		v := &variants[i]
		bench, err := p.On(ctx, v.spec)
		if err != nil {
			return nil, err
		}
		bench.name = v.name
		run := newRouteRun(bench, v, !options.ScoresOnly && v.plotted)
		if err := run.play(ctx, options.Workers, progress); err != nil {
			return nil, err
		}
		series, err := run.series(ctx)
		if err != nil {
			return nil, err
		}
		result.Results = append(result.Results, run.outcomes...)
		result.Routes = append(result.Routes, bench.Info())
		result.Series = append(result.Series, series...)
		doubts.add(bench)
	}
	result.Warnings = append(result.Warnings, doubts.warnings()...)
	return result, result.Judge()
}

// progress returns the function to call after each replay.
func (o *Options) progress(variants []routeVariant, sessions int) func() {
	if o.Progress == nil {
		return func() {}
	}
	total := 0
	for i := range variants {
		total += len(variants[i].contenders) * sessions
	}
	var done atomic.Int64
	return func() { o.Progress(done.Add(1), int64(total)) }
}

// routeRun is every contender of one route, on every session.
type routeRun struct {
	bench      *Bench
	contenders []Contender
	outcomes   []Outcome
	plotted    bool
	// points holds, by contender and session, the series of each Player, which is too slow to play twice.
	points [][][]Point
}

func newRouteRun(bench *Bench, v *routeVariant, plotted bool) *routeRun {
	n := len(v.contenders)
	r := &routeRun{bench: bench, contenders: v.contenders, plotted: plotted, outcomes: make([]Outcome, n), points: make([][][]Point, n)}
	for i := range v.contenders {
		c := &v.contenders[i]
		r.outcomes[i] = Outcome{Setup: c.setup(v), BySession: make([]SessionScore, len(bench.sessions))}
		if plotted && c.Kind == Agent {
			r.points[i] = make([][]Point, len(bench.sessions))
		}
	}
	return r
}

func (r *routeRun) play(ctx context.Context, workers int, progress func()) error {
	err := r.bench.each(ctx, workers, len(r.bench.sessions), len(r.contenders), func(s, c int) (err error) {
		defer progress()
		var watch func(Step)
		if r.points[c] != nil {
			watch = thinTo(&r.points[c][s], len(r.bench.sessions[s].Calls))
		}
		r.outcomes[c].BySession[s], err = play(ctx, r.bench.sessions[s], &r.contenders[c], watch)
		return err
	})
	if err != nil {
		return err
	}
	main := r.bench.Info().Models[0]
	for i := range r.outcomes {
		o := &r.outcomes[i]
		for s := range o.BySession {
			o.Add(&o.BySession[s].Metrics)
		}
		o.Round()
		o.Trigger = r.bench.trigger(&main, o.BySession)
	}
	return nil
}

// trigger is the mean trigger of the sessions whose main model is the given one, or of all if none has it as such.
func (b *Bench) trigger(model *ModelInfo, scores []SessionScore) int {
	var onModel, all []float64
	for i, s := range b.sessions {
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
