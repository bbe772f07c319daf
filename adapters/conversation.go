package adapters

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/transcript/recorder"
)

// askTimeout bounds a request of the policy's own, which outlasts the context of the agent's call.
const askTimeout = 10 * time.Minute

// Conversation applies a policy to the requests of one conversation. Unlike a policies.Conversation,
// it finds its route in the catalog, runs the policy's cache upkeep on a timer, and is safe for concurrent use.
type Conversation[M any] struct {
	format  Format[M]
	options Options
	upkeep  upkeep

	// turn is a lock on the rest. It is a channel, so that a call can give up waiting for it.
	turn     chan struct{}
	inner    policies.Conversation[message[M]]
	recorder *recorder.Recorder
	// history is that of the last request, and needsUsage is Send.NeedsUsage for it.
	history    []message[M]
	trimming   trimming[M]
	needsUsage bool
	// events wait until the lock is released, so that OnEvent may call the conversation's methods.
	events []policies.Event
}

// New starts a conversation.
func New[M any](format Format[M], options Options) *Conversation[M] {
	c := &Conversation[M]{format: format, options: options, turn: make(chan struct{}, 1)}
	c.trimming = trimming[M]{format: format, numbers: options.TrimNumbers}
	c.upkeep.saved = make(chan []byte, 1)
	c.inner = policies.Conversation[message[M]]{
		Policy: options.Policy, Adapter: adapterOf(format), Concurrent: true, Wait: wait,
		OnEvent: func(e policies.Event) { c.events = append(c.events, e) },
	}
	return c
}

// Call makes a request whose reply comes whole. It calls send once for each attempt, and the last attempt's reply is the one to use.
// Its errors are those of policies.Conversation.Call.
func (c *Conversation[M]) Call(ctx context.Context, request Request[M], send func(context.Context, Send[M]) (policies.Usage, error)) error {
	if err := c.lockForCall(ctx); err != nil {
		return err
	}
	defer c.unlock()
	if err := c.prepare(&request); err != nil {
		return err
	}
	c.inner.Send = func(ctx context.Context, messages []message[M]) (message[M], policies.Usage, error) {
		usage, err := send(ctx, c.sendOf(messages))
		return message[M]{}, usage, err
	}
	if _, err := c.inner.Call(ctx, c.admitted(), time.Now()); err != nil {
		return err
	}
	c.scheduleUpkeep(c.upkeep.untilNextCall(ctx))
	return nil
}

// Begin makes a request whose reply is streamed. It calls open once for each attempt, which must wait for the first event with content.
// Call end when the stream is over, with its usage and any error that broke it off. A second call of end does nothing.
func (c *Conversation[M]) Begin(ctx context.Context, request Request[M], open func(context.Context, Send[M]) error) (end func(policies.Usage, error), err error) {
	if err := c.lockForCall(ctx); err != nil {
		return nil, err
	}
	defer c.unlock()
	if err := c.prepare(&request); err != nil {
		return nil, err
	}
	err = c.inner.Begin(ctx, c.admitted(), time.Now(), func(ctx context.Context, messages []message[M]) error {
		return open(ctx, c.sendOf(messages))
	})
	if err != nil {
		return nil, err
	}
	// A stream that ends after the next call has begun is ignored, or its usage would be recorded for that call.
	latest := c.upkeep.untilNextCall(ctx)
	var once sync.Once
	return func(usage policies.Usage, err error) {
		once.Do(func() {
			if c.lock(latest) == nil {
				defer c.unlock()
				c.inner.End(usage, err)
				c.scheduleUpkeep(latest)
			}
		})
	}, nil
}

// Save returns the conversation's state, to store beside its history. See policies.Conversation.Save.
// It waits for a call that is under way, but never for the upkeep of the cache.
func (c *Conversation[M]) Save() ([]byte, error) {
	select {
	case c.turn <- struct{}{}:
		defer c.unlock()
		return c.inner.Save()
	case state := <-c.upkeep.saved:
		c.upkeep.saved <- state
		return append([]byte{}, state...), nil
	}
}

// Restore takes up a saved state. Call it before the first request.
func (c *Conversation[M]) Restore(state []byte) error {
	c.turn <- struct{}{}
	defer c.unlock()
	return c.inner.Restore(state)
}

// Close says that the conversation is over, which ends the upkeep of its cache and cancels a summary that is being written.
// It returns the first error in that upkeep and in writing the trace, neither of which fails a call.
func (c *Conversation[M]) Close() error {
	_ = c.lockForCall(context.Background()) // only a context that ends gives an error
	defer c.unlock()
	c.inner.Close()
	if c.recorder == nil {
		return c.upkeep.err
	}
	return errors.Join(c.upkeep.err, c.recorder.Err())
}

// lock takes the lock, unless the context ends first.
func (c *Conversation[M]) lock(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		if ctx.Err() == nil {
			return nil
		}
		<-c.turn
	case <-ctx.Done():
	}
	return ctx.Err()
}

// lockForCall cancels any upkeep, so as not to wait for it, and takes the lock.
func (c *Conversation[M]) lockForCall(ctx context.Context) error {
	c.upkeep.cancel()
	if err := c.lock(ctx); err != nil {
		return err
	}
	c.upkeep.cancel() // the call that held the lock may have scheduled more
	return nil
}

func (c *Conversation[M]) unlock() {
	events := c.events
	c.events = nil
	<-c.turn
	if c.options.OnEvent == nil {
		return
	}
	for _, e := range events {
		c.options.OnEvent(e)
	}
}

// prepare tells the inner conversation of a request.
func (c *Conversation[M]) prepare(request *Request[M]) error {
	route, truncates, err := routeFor(&c.options, request)
	if err != nil {
		return err
	}
	c.history = readAll(c.format, request.History, c.history)
	c.inner.Route = route
	c.inner.Prefix = estimator.Text(estimator.System, request.Prefix...)
	c.inner.PrefixContent = request.Prefix
	if c.options.Trace != nil && c.recorder == nil {
		c.recorder = recorder.New(c.options.Trace, c.options.ID, c.inner.Prefix)
		c.recorder.FindNeeds(request.Prefix, func(i int) ([]string, []any) { return c.history[i].content.words() })
		c.inner.Recorder = c.recorder
	}
	c.needsUsage = c.recorder != nil || truncates || c.fills(route.Window/2)

	ask := func(ctx context.Context, send Send[M]) (string, policies.Usage, error) {
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		send.NeedsUsage = true
		return request.Ask(ctx, send)
	}
	// A summary is written in a goroutine of its own, without the lock.
	c.inner.Summarize = func(ctx context.Context, messages []message[M], summary policies.SummaryRequest) (string, policies.Usage, error) {
		messages = withSources(c.format, messages)
		if summary.Warm {
			return ask(ctx, Send[M]{Messages: natives(messages), CacheLifetime: summary.CacheLifetime, MaxOutput: summary.MaxOutput})
		}
		return ask(ctx, Send[M]{Messages: []M{c.format.User(transcript(messages))}, MaxOutput: summary.MaxOutput, Bare: true})
	}
	c.inner.Warm = func(ctx context.Context, messages []message[M]) (policies.Usage, error) {
		send := c.sendOf(messages)
		send.MaxOutput, send.Warming = policies.RenewalOutput, true
		_, usage, err := ask(ctx, send)
		return usage, err
	}
	return nil
}

// admitted is the history as the policy gets it.
func (c *Conversation[M]) admitted() []message[M] {
	if !c.options.Trim && !c.options.TrimNumbers {
		return c.history
	}
	return c.trimming.apply(c.history)
}

// fills reports whether the prefix and the history come to some tokens, by a rough count.
func (c *Conversation[M]) fills(tokens int) bool {
	const bytesPerToken = 4
	bytes := c.inner.Prefix.Bytes
	for _, m := range c.history {
		bytes += m.measure.Bytes
	}
	return bytes/bytesPerToken >= tokens
}

func (c *Conversation[M]) sendOf(messages []message[M]) Send[M] {
	return Send[M]{Messages: natives(withSources(c.format, messages)), CacheLifetime: c.inner.CacheLifetime(), NeedsUsage: c.needsUsage}
}
