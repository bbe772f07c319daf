package adapters

import (
	"context"
	"sync"
	"time"
)

// warmingOutput is the output limit of a request that only renews the cache. OpenAI's Responses API refuses a lower one.
const warmingOutput = 16

// upkeep is the background timer for what a policy with keep_warm or idle does between two calls.
type upkeep struct {
	// err is the first error of any upkeep. The conversation's lock guards it.
	err error

	// mu is a lock of its own, since a call must be able to cancel upkeep that holds the conversation's.
	mu   sync.Mutex
	stop context.CancelFunc
}

// start returns a context for new upkeep. It has the values of the call's context, but does not end with it.
func (u *upkeep) start(call context.Context) context.Context {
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

// scheduleUpkeep does the upkeep in the background, until none is due or the next call comes. Its caller holds the lock.
func (c *Conversation[M]) scheduleUpkeep(call context.Context, history []message[M]) {
	at, due := c.inner.NextUpkeep()
	if !due {
		return
	}
	ctx := c.upkeep.start(call)
	go func() {
		for due {
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(at)):
				at, due = c.runUpkeep(ctx, history)
			}
		}
	}()
}

func (c *Conversation[M]) runUpkeep(ctx context.Context, history []message[M]) (next time.Time, due bool) {
	c.mu.Lock()
	defer c.unlock()
	if ctx.Err() != nil {
		return time.Time{}, false
	}
	err := c.inner.Upkeep(ctx, history, time.Now())
	if ctx.Err() == nil && c.upkeep.err == nil {
		c.upkeep.err = err
	}
	return c.inner.NextUpkeep()
}
