package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies/internal/fingerprint"
)

// Adapter teaches a Conversation the host's message type. One value serves every conversation.
// None of its functions may change the message that it is given.
type Adapter[M any] struct {
	// Measure measures a message. It is called once for each, and again if that is edited.
	Measure func(m M) Measure
	// User makes a user message: a summary, or the instruction that asks for one.
	User func(text string) M
	// Clip returns a copy of m with no images and at most limit bytes of text; see ClipText.
	Clip func(m M, limit int) M

	// The rest are optional.

	// ClipArguments returns a copy of a reply whose tool arguments have at most limit bytes of values; see ClipJSON.
	ClipArguments func(m M, limit int) M
	// DropThinking returns a copy of a reply without its thinking. A host that sends thinking back needs it.
	DropThinking func(m M) M
	// Join makes one user message of two. It is asked only where the policy has made them neighbours,
	// as a summary and the message after it are: some models refuse two user messages in a row.
	Join func(first, second M) M
	// Reply makes a plain reply. One is put between a tool result and a user message that the policy has made neighbours.
	Reply func(text string) M
	// RefersBack gives Measure.RefersBack for history[i], where that cannot be told from the message alone.
	RefersBack func(history []M, i int) int
	// Tool says what kind of tool made the result history[i], and which single file it read or edited, if any.
	Tool func(history []M, i int) (kind estimator.Kind, file string)
	// Content returns the part of m that tells whether it was edited. By default that is all of m, but for
	// times and pointers to other messages. Leave out what changes and is not content, such as a cache marker.
	Content func(m M) any
	// FormerContent is what Content was when a state was saved, if it has changed since. It is used once after Restore.
	FormerContent func(m M) any
}

// Conversation applies a policy to one conversation of the host's own messages. Fill in its fields,
// and use Call in place of the provider's API. Any field may be changed between calls. It is not safe for concurrent use.
type Conversation[M any] struct {
	// Policy is guard-compaction if nil.
	Policy *Policy
	Route  Route
	// Prefix measures the system prompt and the tools, which Send adds itself.
	Prefix Measure
	// PrefixContent is optional: the system prompt and tools themselves, so that a change which keeps their length is noticed.
	PrefixContent any
	Adapter       Adapter[M]

	// Send makes the agent's request for Call. It must not change the messages.
	Send func(ctx context.Context, messages []M) (reply M, usage Usage, err error)
	// Summarize returns the model's answer to messages, the last of which is the instruction. It must allow
	// request.MaxOutput tokens, set Usage.Finish from the stop reason, and give an error for a stream that ends without one.
	Summarize func(ctx context.Context, messages []M, request SummaryRequest) (string, Usage, error)
	// Warm sends messages as Send does, with an output limit of RenewalOutput and no other change. Upkeep needs it for keep_warm.
	// It must report Usage.CacheRead, since renewals stop when one reads less than half of its prompt from the cache.
	Warm func(ctx context.Context, messages []M) (Usage, error)

	// Concurrent says that Summarize may run in a goroutine of its own, beside Send and after Call has returned.
	// A summary then outlasts the context of its call, so Summarize needs a time limit of its own. Call Close at the end.
	// A policy with a size for background runs Summarize that way whatever this says.
	Concurrent bool
	// Wait, if set, waits for some time or until the context ends. A summarizer that asks for a pause
	// of up to a minute is then tried again after it.
	Wait func(ctx context.Context, pause time.Duration) error

	// Instruction replaces DefaultInstruction, and is sent as it is.
	Instruction string
	// OnEvent, if set, is called for each event, during the call. Recorder, if set, is told of all that a replay needs.
	// Set Route.Model too, or the trace cannot be priced.
	OnEvent  func(Event)
	Recorder Recorder

	loop *Loop
	// route is Route as it was when the last call began.
	route  Route
	state  conversationState
	hasher fingerprint.Hasher
	// files has, for each message that Adapter.Tool was asked about, the file that it read or edited.
	files []string
	// restored is set from Restore until the next call, and streaming from Begin until End.
	restored, streaming bool
}

// conversationState is what a Conversation saves beside its loop.
type conversationState struct {
	// Hashes has one for each message of the loop's log, and PrefixHash is that of Prefix and PrefixContent.
	Hashes     hashes `json:"hashes"`
	PrefixHash uint32 `json:"prefix_hash"`
	// Summaries holds the text of those that are in use or that an edit can go back to. Handles counts all that were made.
	Summaries map[int]string `json:"summaries"`
	Handles   int            `json:"handles"`
	// The messages from Head up to ImagesFrom are sent without their images.
	Head       int `json:"head,omitempty"`
	ImagesFrom int `json:"images_from,omitempty"`
}

// Call sends the conversation, compacted as the policy says, and returns the reply.
//
// history is the whole conversation as it now stands, which Call never changes. It usually grows by the reply and
// what follows that, but it may be edited, rewound or replaced. now is the time of the call.
//
// The error is a *StopError, an *OverflowError, a *SummaryError, the context's, or any other of Send as it is.
func (c *Conversation[M]) Call(ctx context.Context, history []M, now time.Time) (M, error) {
	var reply, none M
	if c.Send == nil {
		return none, errors.New("a Conversation needs Send")
	}
	usage, err := c.send(ctx, history, now, func(ctx context.Context, messages []M) (usage Usage, err error) {
		reply, usage, err = c.Send(ctx, messages)
		return usage, err
	})
	if err != nil {
		return none, err
	}
	c.loop.report(usage)
	return reply, nil
}

// Begin is the first half of Call, for a reply that is streamed or is not an M. It calls open in place of Send.
//
// open makes the request and waits for the first event that has content. If it returns an overflow, it is called
// again with fewer messages. Once Begin has returned nil, hand the stream on, and call End when that is over.
func (c *Conversation[M]) Begin(ctx context.Context, history []M, now time.Time, open func(ctx context.Context, messages []M) error) error {
	_, err := c.send(ctx, history, now, func(ctx context.Context, messages []M) (Usage, error) { return Usage{}, open(ctx, messages) })
	c.streaming = err == nil
	return err
}

// End finishes the call that Begin began, with the usage of its last event and the error that broke it off, if any.
// It is too late to retry an overflow, but the next call learns from it.
func (c *Conversation[M]) End(usage Usage, err error) {
	if !c.streaming {
		return
	}
	c.streaming = false
	if overflow := asOverflow(err); overflow != nil {
		c.loop.learnFromRejection(overflow.Overflow)
	} else {
		c.loop.report(&usage)
	}
}

// send runs the loop on a history, and again with fewer images for as long as the request has too many bytes.
func (c *Conversation[M]) send(ctx context.Context, history []M, now time.Time, send sendFunc[M]) (*Usage, error) {
	if err := c.configure(); err != nil {
		return nil, err
	}
	c.read(history)
	defer c.dropUnusedSummaries()
	host := conversationHost[M]{c, history, send}
	imagesFrom, st := c.state.ImagesFrom, &c.loop.state
	if st.Stop != nil && st.StoppedOn == c.conditions() {
		return nil, st.Stop
	}
	for {
		usage, err := c.loop.send(ctx, host, &c.route, now)
		if st.Stop != nil {
			st.StoppedOn = c.conditions()
		}
		if !exceedsBytes(err) {
			return usage, err
		}
		if !c.shedImages(history) {
			c.sendImagesFrom(history, imagesFrom) // they were not the cause
			return nil, err
		}
	}
}

// conditions describes all but the history that a stop depends on.
func (c *Conversation[M]) conditions() string { return fmt.Sprint(c.loop.policy, c.route) }

// CacheLifetime is the lifetime that Send, Summarize and Warm should ask of the cache, as cache_ttl has chosen it.
// It is 0 if the policy leaves that to the host.
func (c *Conversation[M]) CacheLifetime() time.Duration {
	if c.loop == nil {
		return 0
	}
	return c.loop.call.offer.Lifetime
}

// NextUpkeep returns when keep_warm or idle next has something to do. Call Upkeep then, unless a call comes first, and ask again.
func (c *Conversation[M]) NextUpkeep() (at time.Time, due bool) {
	if c.loop == nil || c.streaming {
		return time.Time{}, false
	}
	return c.loop.NextUpkeep()
}

// Upkeep does what is due by now: it renews the cache with Warm, or compacts while the cache is still warm.
// It does nothing if it comes early or too late, or if what the last call sent has been edited since.
func (c *Conversation[M]) Upkeep(ctx context.Context, history []M, now time.Time) error {
	if _, due := c.NextUpkeep(); !due {
		return nil
	}
	if err := c.configure(); err != nil {
		return err
	}
	if !c.startsWithLog(history) {
		c.loop.state.Cache.Cancel()
	}
	defer c.dropUnusedSummaries()
	return c.loop.Upkeep(ctx, conversationHost[M]{c, history, nil}, now)
}

// Close cancels a summary that is still being written. The conversation can be saved afterwards.
func (c *Conversation[M]) Close() {
	if c.loop != nil {
		c.loop.state.Cache.Cancel()
		c.loop.stopDraft()
	}
}

var defaultPolicy = sync.OnceValue(func() *Policy { return MustParse("guard-compaction") })

func (c *Conversation[M]) policy() *Policy { return cmp.Or(c.Policy, defaultPolicy()) }

func (c *Conversation[M]) prefixHash() uint32 {
	return uint32(c.hasher.Of([]any{c.Prefix, c.PrefixContent}))
}

// start makes the loop, if there is none yet.
func (c *Conversation[M]) start() (err error) {
	if c.loop == nil {
		c.state = conversationState{PrefixHash: c.prefixHash(), Summaries: map[int]string{}}
		c.loop, err = NewLoop(c.policy(), c.Prefix, Options{})
	}
	return err
}

// configure hands the loop the conversation's fields as they are now.
func (c *Conversation[M]) configure() error {
	c.End(Usage{}, nil) // of a stream that was abandoned
	p := c.policy()
	if err := c.check(p); err != nil {
		return err
	}
	if err := c.start(); err != nil {
		return err
	}
	c.route = c.Route
	c.loop.configure(p, &c.route, Options{
		OnEvent: c.OnEvent, Recorder: c.Recorder,
		wholeArguments: c.Adapter.ClipArguments == nil, wholeThinking: c.Adapter.DropThinking == nil,
		detaches: c.Concurrent, serial: !c.Concurrent, wait: c.Wait,
	})
	if prefixHash := c.prefixHash(); prefixHash != c.state.PrefixHash {
		c.state.PrefixHash = prefixHash
		c.loop.setPrefix(c.Prefix)
	}
	return nil
}

// check names what the conversation lacks to run a policy.
func (c *Conversation[M]) check(p *Policy) error {
	if err := p.Validate(); err != nil {
		return fmt.Errorf("policy %s: %w", p.Name, err)
	}
	switch a := &c.Adapter; {
	case p.Estimator.Method == estimator.Exact:
		return errNoTruth
	case a.Measure == nil:
		return errors.New("a Conversation needs Adapter.Measure")
	case p.summarizes() && (c.Summarize == nil || a.User == nil):
		return fmt.Errorf("policy %s summarizes, so its Conversation needs Summarize and Adapter.User", p.Name)
	case (p.folds() || p.Clip.When != Off || p.Cap.Bytes > 0) && a.Clip == nil:
		return fmt.Errorf("policy %s may clip, so its Conversation needs Adapter.Clip", p.Name)
	}
	return nil
}

// dropUnusedSummaries keeps the state small, and free of text that was drawn from messages which are gone.
func (c *Conversation[M]) dropUnusedSummaries() {
	if len(c.state.Summaries) == 0 {
		return
	}
	used := map[int]string{}
	for _, f := range c.loop.state.Folds {
		for _, span := range f.Kept {
			if span.Form == estimator.Summary {
				used[span.Handle] = c.state.Summaries[span.Handle]
			}
		}
	}
	if d := c.loop.state.Draft; d != nil && d.Written {
		used[d.Handle] = c.state.Summaries[d.Handle]
	}
	c.state.Summaries = used
}
