package replay

import (
	"context"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// These have moved to package bench, and stay only until their callers follow.
type (
	Bench = bench.Bench
	End   = bench.End
	Fit   = bench.Fit
	Point = Sample
)

// The ends.
const (
	Completed = bench.Completed
	Stopped   = bench.Stopped
	FalseStop = bench.FalseStop
	Failed    = bench.Failed
)

// Prepared is bench.Prepared.
type Prepared struct{ *bench.Prepared }

// Prepare is bench.Prepare.
func Prepare(ctx context.Context, sessions []*session.Session) (*Prepared, error) {
	p, err := bench.Prepare(ctx, sessions)
	return &Prepared{p}, err
}

// Only is some of the sessions.
func (p *Prepared) Only(sessions []int) *Prepared { return &Prepared{p.Prepared.Only(sessions)} }

// Run is [Run].
func (p *Prepared) Run(ctx context.Context, options Options) (*Result, error) {
	var sessions []*session.Session
	for _, input := range p.Inputs {
		sessions = append(sessions, input.Recording.Session)
	}
	return Run(ctx, sessions, options)
}

// MostDifferent is bench.MostDifferent.
func MostDifferent(outcomes []Outcome) []int {
	var scores [][]SessionScore
	for i := range outcomes {
		scores = append(scores, outcomes[i].BySession)
	}
	return bench.MostDifferent(scores)
}
