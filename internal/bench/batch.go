package bench

import (
	"cmp"
	"context"
	"runtime"

	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/policies"
)

// Batch lists, by their indexes, contenders that replay a session together.
// They share the calls before each first acts, which changes no score.
type Batch []int

// Batches sorts contenders into batches. With few sessions those are smaller, so that each worker has one. 0 workers is one for each core.
func Batches(contenders []Contender, sessions, workers int) (all []Batch) {
	const largest = 100 // a larger batch saves next to nothing more
	size := min(largest, len(contenders)*sessions/cmp.Or(workers, runtime.GOMAXPROCS(0)))
	latest := map[any]int{}
	for i := range contenders {
		var group any
		if c := &contenders[i]; c.Policy != nil && c.filter == nil {
			group = (&policies.Follower{Policy: c.Policy}).Group()
		}
		if n, found := latest[group]; found && group != nil && len(all[n]) < size {
			all[n] = append(all[n], i)
		} else {
			latest[group] = len(all)
			all = append(all, Batch{i})
		}
	}
	return all
}

// PlayBatch replays one session through a batch of some contenders. into says where the score of each goes.
func (b *Bench) PlayBatch(ctx context.Context, contenders []Contender, batch Batch, session int, into func(contender int) *SessionScore) (err error) {
	if len(batch) == 1 {
		*into(batch[0]), err = b.Play(ctx, &contenders[batch[0]], session, nil)
		return err
	}
	members := make([]*member, len(batch))
	for n, c := range batch {
		members[n] = &member{Follower: policies.Follower{Policy: contenders[c].Policy}, score: into(c)}
	}
	return playTogether(ctx, b.Sessions[session], members)
}

// PlayAll replays one session through several contenders. It uses the cores that the bench has too few sessions to keep busy.
func (b *Bench) PlayAll(ctx context.Context, contenders []Contender, session int) ([]SessionScore, error) {
	scores, workers := make([]SessionScore, len(contenders)), max(1, runtime.GOMAXPROCS(0)/len(b.Sessions))
	batches := Batches(contenders, 1, workers)
	return scores, pool.RunOn(ctx, workers, len(batches), func(i int) error {
		return b.PlayBatch(ctx, contenders, batches[i], session, func(c int) *SessionScore { return &scores[c] })
	})
}
