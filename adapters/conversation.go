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

// Conversation applies a policy to the requests of one conversation. Unlike a policies.Conversation,
// it finds its route in the catalog, runs the policy's cache upkeep on a timer, and is safe for concurrent use.
type Conversation[M any] struct {
	format  Format[M]
	options Options
	upkeep  upkeep

	mu       sync.Mutex
	inner    policies.Conversation[message[M]]
	recorder *recorder.Recorder
	// history is that of the last request.
	history []message[M]
	// calls counts the calls that have begun. If it has moved on by the time a stream ends, that stream's usage
	// is ignored: it would otherwise be recorded for the later call.
	calls int
	// events wait until mu is released, so that OnEvent may call the conversation's methods.
	events []policies.Event
}

// New starts a conversation.
func New[M any](format Format[M], options Options) *Conversation[M] {
	c := &Conversation[M]{format: format, options: options}
	c.inner.Policy = options.Policy
	c.inner.Adapter = adapterOf(format)
	c.inner.OnEvent = func(e policies.Event) { c.events = append(c.events, e) }
	return c
}

// Call makes a request whose reply comes whole. It calls send once for each attempt, and the last attempt's reply is the one to use.
// Its errors are those of policies.Conversation.Call.
func (c *Conversation[M]) Call(ctx context.Context, request Request[M], send func(context.Context, Send[M]) (policies.Usage, error)) error {
	c.lockForCall()
	defer c.unlock()
	history, err := c.prepare(&request)
	if err != nil {
		return err
	}
	c.inner.Send = func(ctx context.Context, messages []message[M]) (message[M], policies.Usage, error) {
		usage, err := send(ctx, c.sendOf(messages))
		return message[M]{}, usage, err
	}
	if _, err := c.inner.Call(ctx, history, time.Now()); err != nil {
		return err
	}
	c.scheduleUpkeep(ctx, history)
	return nil
}

// Begin makes a request whose reply is streamed. It calls open once for each attempt, which must wait for the first event with content.
// Call end when the stream is over, with its usage and any error that broke it off. A second call of end does nothing.
func (c *Conversation[M]) Begin(ctx context.Context, request Request[M], open func(context.Context, Send[M]) error) (end func(policies.Usage, error), err error) {
	c.lockForCall()
	defer c.unlock()
	history, err := c.prepare(&request)
	if err != nil {
		return nil, err
	}
	err = c.inner.Begin(ctx, history, time.Now(), func(ctx context.Context, messages []message[M]) error {
		return open(ctx, c.sendOf(messages))
	})
	if err != nil {
		return nil, err
	}
	call := c.calls
	var once sync.Once
	return func(usage policies.Usage, err error) {
		once.Do(func() {
			c.mu.Lock()
			defer c.unlock()
			if c.calls == call {
				c.inner.End(usage, err)
				c.scheduleUpkeep(ctx, history)
			}
		})
	}, nil
}

// Save returns the conversation's state, to store beside its history. See policies.Conversation.Save.
func (c *Conversation[M]) Save() ([]byte, error) {
	c.mu.Lock()
	defer c.unlock()
	return c.inner.Save()
}

// Restore takes up a saved state. Call it before the first request.
func (c *Conversation[M]) Restore(state []byte) error {
	c.mu.Lock()
	defer c.unlock()
	return c.inner.Restore(state)
}

// Close says that the conversation is over, which ends the upkeep of its cache.
// It returns the first error in that upkeep and in writing the trace, neither of which fails a call.
func (c *Conversation[M]) Close() error {
	c.lockForCall()
	defer c.unlock()
	if c.recorder == nil {
		return c.upkeep.err
	}
	return errors.Join(c.upkeep.err, c.recorder.Err())
}

// lockForCall cancels any upkeep, so as not to wait for it, and takes the lock. Streams that are still open no longer count.
func (c *Conversation[M]) lockForCall() {
	c.upkeep.cancel()
	c.mu.Lock()
	c.upkeep.cancel() // the call that held the lock may have scheduled more
	c.calls++
}

func (c *Conversation[M]) unlock() {
	events := c.events
	c.events = nil
	c.mu.Unlock()
	if c.options.OnEvent == nil {
		return
	}
	for _, e := range events {
		c.options.OnEvent(e)
	}
}

// prepare tells the inner conversation of a request, and returns its history.
func (c *Conversation[M]) prepare(request *Request[M]) ([]message[M], error) {
	route, err := routeFor(&c.options, request)
	if err != nil {
		return nil, err
	}
	c.inner.Route = route
	c.inner.Prefix = estimator.Text(estimator.System, request.Prefix...)
	c.inner.PrefixContent = request.Prefix
	if c.options.Trace != nil && c.recorder == nil {
		c.recorder = recorder.New(c.options.Trace, c.options.ID, c.inner.Prefix)
		c.inner.Recorder = c.recorder
	}
	c.inner.Summarize = func(ctx context.Context, messages []message[M], summary policies.SummaryRequest) (string, policies.Usage, error) {
		send := c.sendOf(messages)
		if !summary.Warm {
			send = Send[M]{Messages: []M{c.format.User(transcript(messages))}, Bare: true}
		}
		send.MaxOutput = summary.MaxOutput
		return request.Ask(ctx, send)
	}
	c.inner.Warm = func(ctx context.Context, messages []message[M]) (policies.Usage, error) {
		send := c.sendOf(messages)
		send.MaxOutput = warmingOutput
		send.Warming = true
		_, usage, err := request.Ask(ctx, send)
		return usage, err
	}
	c.history = readAll(c.format, request.History, c.history)
	return c.history, nil
}

func (c *Conversation[M]) sendOf(messages []message[M]) Send[M] {
	return Send[M]{Messages: natives(messages), CacheLifetime: c.inner.CacheLifetime()}
}
