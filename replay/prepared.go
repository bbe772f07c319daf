package replay

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Prepared is sessions that have been checked and fitted once, for any number of replays. It is safe for concurrent use.
type Prepared struct {
	recordings []*recording
}

// recording is a session with its description and its fit.
type recording struct {
	*routed.Recording
	info SessionInfo
	fit  SessionFit
}

// Prepare takes the sessions that have a call, in the order of their IDs, which does not depend on where they lie.
func Prepare(ctx context.Context, sessions []*session.Session) (*Prepared, error) {
	sessions = slices.DeleteFunc(slices.Clone(sessions), func(s *session.Session) bool { return len(s.Calls) == 0 })
	if len(sessions) == 0 {
		return nil, errors.New("no session has a call to replay")
	}
	slices.SortStableFunc(sessions, func(a, b *session.Session) int { return cmp.Compare(a.ID, b.ID) })
	p := &Prepared{recordings: make([]*recording, len(sessions))}
	err := pool.Run(ctx, len(sessions), func(i int) (err error) {
		p.recordings[i], err = newRecording(sessions[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func newRecording(s *session.Session) (*recording, error) {
	r := &recording{fit: SessionFit{Mismatches: []Mismatch{}}}
	var err error
	if r.Recording, err = routed.NewRecording(s, r.fit.compare); err != nil {
		return nil, err
	}
	r.info = SessionInfo{
		ID: s.ID, FormerID: s.FormerID, File: filepath.Base(s.File), Format: s.Format, Subagent: s.Subagent, Model: r.MainModel(),
		Calls: len(s.Calls), Peak: r.Peak, Prefix: s.Prefix.Size, Digest: r.Digest(),
	}
	for i := range s.Calls {
		if s.Has.Usage && s.Calls[i].Usage.Prompt > 0 {
			r.info.CallsWithUsage++
		}
	}
	r.fit.describe(&r.info)
	return r, nil
}

// Bench is prepared sessions set on one route, for any number of replays. It is safe for concurrent use.
type Bench struct {
	sessions []*routed.Session
	name     string
	spec     simulator.Spec
}

// On sets the sessions on a route.
func (p *Prepared) On(ctx context.Context, route simulator.Spec) (*Bench, error) {
	b := &Bench{sessions: make([]*routed.Session, len(p.recordings)), name: route.Title(), spec: route}
	err := pool.Run(ctx, len(b.sessions), func(i int) (err error) {
		b.sessions[i], err = p.recordings[i].On(&b.spec)
		return err
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Score replays sessions through contenders on all cores, and keeps nothing. sessions holds indexes in the order of
// [Provenance.Sessions], and nil is all of them. visit is called from several goroutines, and must not keep the score.
func (b *Bench) Score(ctx context.Context, contenders []Contender, sessions []int, visit func(contender, session int, score *SessionScore)) error {
	n := len(sessions)
	if sessions == nil {
		n = len(b.sessions)
	}
	return b.each(ctx, 0, n, len(contenders), func(s, c int) error {
		if sessions != nil {
			s = sessions[s]
		}
		score, err := play(ctx, b.sessions[s], &contenders[c], nil)
		if err == nil {
			visit(c, s, &score)
		}
		return err
	})
}

// each runs a job for every pair. The contenders of one session run together, while it is in the processor's cache.
func (b *Bench) each(ctx context.Context, workers, sessions, contenders int, job func(session, contender int) error) error {
	return pool.RunOn(ctx, cmp.Or(workers, runtime.GOMAXPROCS(0)), sessions*contenders, func(i int) error {
		return job(i/contenders, i%contenders)
	})
}

// Windows lists the window that policies are told on each session's main model, in the order of [Provenance.Sessions].
func (b *Bench) Windows() []int {
	windows := make([]int, len(b.sessions))
	for i, s := range b.sessions {
		windows[i] = s.MainRoute().ConfiguredWindow
	}
	return windows
}

// Only is some of the sessions, by their places in [Provenance.Sessions], which must ascend.
func (p *Prepared) Only(sessions []int) *Prepared {
	some := &Prepared{recordings: make([]*recording, len(sessions))}
	for i, place := range sessions {
		some.recordings[i] = p.recordings[place]
	}
	return some
}

// Growth lists by how many of the route's tokens the prompt grew from each check to the next.
func (b *Bench) Growth(check policies.Point) []float64 {
	var growth []float64
	for _, s := range b.sessions {
		checked := 0
		s.Walk(func(i, size, pending int) {
			switch {
			case i == 0:
				checked = size
			case check != policies.EachRun || pending > 0 || i == len(s.Calls)-1:
				growth = append(growth, float64(max(0, size-checked)))
				checked = size
			}
		})
	}
	return growth
}
