package policies

import (
	"context"
	"iter"
	"time"
)

// Streamer makes streamed calls whose events are of type E. One value serves every conversation.
type Streamer[M, E any] struct {
	// Open makes the agent's request. An event that reports a failure, such as response.failed, must come as an error.
	Open func(ctx context.Context, messages []M) iter.Seq2[E, error]
	// Usage, if set, updates usage with what an event says. Providers send it last.
	Usage func(event E, usage *Usage)
	// Preamble, if set, reports whether an event only announces a reply, as message_start and response.created do.
	// Such events are held back until one with content comes, since an overflow can still follow them.
	Preamble func(event E) bool
}

// Call is Conversation.Call as a stream. An overflow is retried until the first event has been yielded,
// so the caller sees the events of one reply alone. An error, if there is one, is the last thing yielded.
func (s Streamer[M, E]) Call(ctx context.Context, c *Conversation[M], history []M, now time.Time) iter.Seq2[E, error] {
	return func(yield func(E, error) bool) {
		var stream *pulledStream[E]
		defer func() { stream.close() }()
		var none E
		err := c.Begin(ctx, history, now, func(ctx context.Context, messages []M) error {
			stream.close()
			stream = pull(s.Open(ctx, messages))
			return stream.awaitContent(s.Preamble)
		})
		if err != nil {
			yield(none, err)
			return
		}
		var usage Usage
		for event, ok := stream.next(); ok; event, ok = stream.next() {
			if s.Usage != nil {
				s.Usage(event, &usage)
			}
			if !yield(event, nil) {
				usage.Output = 0 // what the caller keeps of the reply is not known
				c.End(usage, nil)
				return
			}
		}
		c.End(usage, stream.err)
		if stream.err != nil {
			yield(none, stream.err)
		}
	}
}

// pulledStream is a stream that can be read ahead.
type pulledStream[E any] struct {
	read  func() (E, error, bool)
	stop  func()
	ahead []E
	err   error
}

func pull[E any](events iter.Seq2[E, error]) *pulledStream[E] {
	read, stop := iter.Pull2(events)
	return &pulledStream[E]{read: read, stop: stop}
}

// awaitContent reads ahead to the first event that is no preamble, or to the end, and returns any error on the way.
func (p *pulledStream[E]) awaitContent(preamble func(E) bool) error {
	for {
		event, err, ok := p.read()
		if !ok || err != nil {
			return err
		}
		p.ahead = append(p.ahead, event)
		if preamble == nil || !preamble(event) {
			return nil
		}
	}
}

// next returns the next event. If there is none, err says why.
func (p *pulledStream[E]) next() (event E, ok bool) {
	if len(p.ahead) > 0 {
		event, p.ahead = p.ahead[0], p.ahead[1:]
		return event, true
	}
	event, p.err, ok = p.read()
	return event, ok && p.err == nil
}

func (p *pulledStream[E]) close() {
	if p != nil {
		p.stop()
	}
}
