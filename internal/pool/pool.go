// Package pool runs numbered jobs side by side.
package pool

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Run runs jobs 0 to n-1, one at a time on each core. See RunOn.
func Run(ctx context.Context, n int, job func(i int) error) error {
	return RunOn(ctx, runtime.GOMAXPROCS(0), n, job)
}

// RunOn runs jobs 0 to n-1 on a number of workers, and waits for them. Once a job fails or the
// context ends, no more are started. Jobs start in order, so the error that it returns is that of
// the lowest job that fails, whatever the timing. The context's own error comes first.
func RunOn(ctx context.Context, workers, n int, job func(i int) error) error {
	var (
		next  atomic.Int64
		group sync.WaitGroup
		mu    sync.Mutex
		first error
	)
	firstJob := n
	work := func() {
		for ctx.Err() == nil {
			i := int(next.Add(1)) - 1
			if i >= n {
				return
			}
			if err := job(i); err != nil {
				next.Store(int64(n))
				mu.Lock()
				if i < firstJob {
					firstJob, first = i, err
				}
				mu.Unlock()
			}
		}
	}
	for range min(n, workers) - 1 {
		group.Go(work)
	}
	work() // the caller is a worker too, so that a single job starts no goroutine
	group.Wait()
	return cmp.Or(ctx.Err(), first)
}
