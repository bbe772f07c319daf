package adapters

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// upkeep is the background timer for what a policy with keep_warm or idle does between two calls.
type upkeep struct {
	// err is the first error of any upkeep. The conversation's lock guards it.
	err error
	// saved holds the conversation's state for as long as upkeep holds its lock, so that Save need not wait for the provider.
	saved chan []byte

	// mu is a lock of its own, since a call must be able to cancel upkeep that holds the conversation's.
	mu   sync.Mutex
	stop context.CancelFunc
}

// untilNextCall returns a context that has the values of a call's, and ends only when the next call comes.
func (u *upkeep) untilNextCall(call context.Context) context.Context {
	u.mu.Lock()
	defer u.mu.Unlock()
	ctx, stop := context.WithCancel(context.WithoutCancel(call))
	u.stop = stop
	return ctx
}

func (u *upkeep) cancel() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.stop != nil {
		u.stop()
	}
}

// scheduleUpkeep does the upkeep in the background, until none is due or the context ends. Its caller holds the lock.
func (c *Conversation[M]) scheduleUpkeep(ctx context.Context) {
	at, due := c.inner.NextUpkeep()
	if !due {
		return
	}
	go func() {
		for due && wait(ctx, time.Until(at)) == nil {
			at, due = c.runUpkeep(ctx)
		}
	}()
}

func (c *Conversation[M]) runUpkeep(ctx context.Context) (next time.Time, due bool) {
	if c.lock(ctx) != nil {
		return time.Time{}, false
	}
	defer c.unlock()
	if state, err := c.inner.Save(); err == nil {
		c.upkeep.saved <- state
		defer func() { <-c.upkeep.saved }()
	}
	if err := c.inner.Upkeep(ctx, c.history, time.Now()); ctx.Err() == nil {
		c.upkeep.err = cmp.Or(c.upkeep.err, err)
	}
	return c.inner.NextUpkeep()
}

func wait(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err()
}
