// Package bench replays sessions through contenders: it hosts a policy's loop against the simulator, and keeps the score.
// Packages replay, tune and profile are built on it.
//
// [Prepare] checks and fits the sessions once, [Prepared.On] sets them on a route, and [Bench.Play] or [Bench.PlayAll] plays them.
package bench

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Prepared is sessions that have been checked and fitted once, for any number of replays. It is safe for concurrent use.
type Prepared struct {
	// Inputs is sorted by ID, and so is every list that has an entry for each.
	Inputs []*Input
}

// Input is one prepared session.
type Input struct {
	Recording *routed.Recording
	Info      SessionInfo
	Fit       SessionFit
	// onOwnModels sets it on the recorded route just once, since both the bill and the advice of a profile need that.
	onOwnModels func() (*routed.Session, error)
}

// Prepare takes the sessions that have a call, in the order of their IDs, which does not depend on where they lie.
func Prepare(ctx context.Context, sessions []*session.Session) (*Prepared, error) {
	sessions = slices.DeleteFunc(slices.Clone(sessions), func(s *session.Session) bool { return len(s.Calls) == 0 })
	if len(sessions) == 0 {
		return nil, errors.New("no session has a call to replay")
	}
	slices.SortStableFunc(sessions, func(a, b *session.Session) int { return cmp.Compare(a.ID, b.ID) })
	p := &Prepared{Inputs: make([]*Input, len(sessions))}
	err := pool.Run(ctx, len(sessions), func(i int) (err error) {
		p.Inputs[i], err = newInput(sessions[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func newInput(s *session.Session) (*Input, error) {
	r := &Input{Fit: SessionFit{Mismatches: []Mismatch{}}}
	var err error
	if r.Recording, err = routed.NewRecording(s, r.Fit.compare); err != nil {
		return nil, err
	}
	r.onOwnModels = sync.OnceValues(func() (*routed.Session, error) { return r.Recording.On(&simulator.Spec{}) })
	r.Info = SessionInfo{
		ID: s.ID, FormerID: s.FormerID, File: filepath.Base(s.File), Format: s.Format, Subagent: s.Subagent, Model: r.Recording.MainModel(),
		Calls: len(s.Calls), Peak: r.Recording.Peak, Prefix: s.Prefix.Size, Digest: r.Recording.Digest(),
	}
	for i := range s.Calls {
		if s.Has.Usage && s.Calls[i].Usage.Prompt > 0 {
			r.Info.CallsWithUsage++
		}
	}
	r.Fit.ID, r.Fit.File, r.Fit.Format, r.Fit.Model, r.Fit.Calls = s.ID, r.Info.File, s.Format, r.Info.Model, r.Info.CallsWithUsage
	r.Fit.LoggedUSD, r.Fit.CatalogUSD = r.Recording.LoggedUSD, r.Recording.CatalogUSD
	r.Fit.Finish()
	return r, nil
}

// Bench is prepared sessions set on one route, for any number of replays. It is safe for concurrent use.
type Bench struct {
	// Sessions has one for each input.
	Sessions []*routed.Session
	spec     simulator.Spec
}

// On sets the sessions on a route.
func (p *Prepared) On(ctx context.Context, route simulator.Spec) (*Bench, error) {
	b := &Bench{Sessions: make([]*routed.Session, len(p.Inputs)), spec: route}
	return b, pool.Run(ctx, len(b.Sessions), func(i int) (err error) {
		if route == (simulator.Spec{}) {
			b.Sessions[i], err = p.Inputs[i].onOwnModels()
		} else {
			b.Sessions[i], err = p.Inputs[i].Recording.On(&b.spec)
		}
		return err
	})
}

// Play replays one session through a contender. watch, if not nil, gets the account of each call.
func (b *Bench) Play(ctx context.Context, c *Contender, session int, watch func(Step)) (SessionScore, error) {
	return c.play(ctx, b.Sessions[session], watch)
}

// Each runs a job for every pair of a session and a contender, with some workers or else one for each core.
// The contenders of one session run together, while it is in the processor's cache.
func Each(ctx context.Context, workers, sessions, contenders int, job func(session, contender int) error) error {
	return pool.RunOn(ctx, cmp.Or(workers, runtime.GOMAXPROCS(0)), sessions*contenders, func(i int) error {
		return job(i/contenders, i%contenders)
	})
}

// Windows lists the window that policies are told on each session's main model, in the order of [Provenance.Sessions].
func (b *Bench) Windows() []int {
	windows := make([]int, len(b.Sessions))
	for i, s := range b.Sessions {
		windows[i] = s.MainRoute().ConfiguredWindow
	}
	return windows
}

// Only is some of the sessions, by their places in [Provenance.Sessions], which must ascend.
func (p *Prepared) Only(sessions []int) *Prepared {
	some := &Prepared{Inputs: make([]*Input, len(sessions))}
	for i, place := range sessions {
		some.Inputs[i] = p.Inputs[place]
	}
	return some
}
