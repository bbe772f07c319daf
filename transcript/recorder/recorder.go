// Package recorder writes the trace of a session while an agent runs.
//
// It links none of the log readers, so a production agent can afford to import it.
package recorder

import (
	"crypto/rand"
	"io"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/needs"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/internal/number"
	"github.com/ctxbench/ctxbench/transcript/internal/tracefile"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Recorder writes the trace of one session as an agent runs. It writes sizes and
// the numbers of messages, and never any text. It is a policies.Recorder.
//
// Each method writes one whole line at once, so the trace can be read at any
// time and there is nothing to flush. After a failed write, nothing more is
// written and Err reports it. A Recorder is safe for concurrent use.
type Recorder struct {
	mu       sync.Mutex
	out      *tracefile.Writer
	start    time.Time
	messages int
	needs    *needs.Live
}

// New starts a trace. The id tells the session from others: a hash of it is
// written if it is random, as a UUID is. In the place of one that could be guessed
// goes a random one. The prefix measures the system prompt and the tools.
func New(w io.Writer, id string, prefix estimator.Measure) *Recorder {
	if id != "" {
		if !names.IsRandom(id) {
			id = rand.Text()
		}
		id = names.SessionID(tracefile.LiveFormat, id)
	}
	prefix.Role = estimator.System
	r := &Recorder{out: tracefile.NewWriter(w)}
	r.out.Write(tracefile.Line{Version: tracefile.Version, ID: id, Prefix: new(tracefile.StoredMessage(session.Message{Measure: prefix}, 0))})
	return r
}

// Message records a message as it joins the history, whole and only once. A
// summary is no such message, and neither is a clipped copy.
func (r *Recorder) Message(m estimator.Measure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := tracefile.StoredMessage(session.Message{Measure: m}, r.messages)
	if r.needs != nil {
		line.Needs, line.Edits = r.needs.Add(m.Role)
	}
	r.out.Write(line)
	r.messages++
}

// FindNeeds makes the trace say which earlier messages each reply needed, without which a replay cannot tell what context a policy loses.
// Call it before the first message, with the text of the system prompt and the tools. As message i of the history
// is recorded, read is asked for its texts and for the arguments of each of its tool calls, as decoded JSON or as text.
func (r *Recorder) FindNeeds(prefix []string, read func(i int) (texts []string, arguments []any)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.needs = needs.NewLive(prefix, read)
}

// Call records a request that the provider accepted. Record its reply next, with
// Message. The time is when it was sent, or zero if unknown, and is written
// relative to the first call. The usage is the provider's, and so after a
// compaction is that of the compacted prompt.
func (r *Recorder) Call(model string, at time.Time, usage estimator.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	stored := &tracefile.Call{Usage: tracefile.StoredUsage(session.Usage{
		Prompt: usage.Prompt, CacheRead: usage.CacheRead, CacheWrite: usage.CacheWrite, CacheWriteLong: usage.CacheWriteLong, Output: usage.Output,
	})}
	if !at.IsZero() {
		if r.start.IsZero() {
			r.start = at
		}
		stored.AtMS = new(float64(at.Sub(r.start).Milliseconds()))
	}
	r.out.Call(model, stored)
}

// Compaction records that the history was rewritten before the next call: summarized, cut or clipped.
func (r *Recorder) Compaction() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.out.Write(tracefile.Line{Compaction: &tracefile.Compaction{}})
}

// Resume records that the session goes on from exactly these messages, which were recorded before: by this
// Recorder, after an edit or a rewind, or by an earlier one. Traces that are read together then make one session.
// For a new Recorder, lastCall is the time of the last call that the earlier one recorded, or zero if unknown.
func (r *Recorder) Resume(history []estimator.Measure, lastCall time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.start.IsZero() {
		r.start = lastCall
	}
	r.out.Write(tracefile.Line{Resume: &tracefile.Resume{Messages: number.Count(len(history))}})
	if r.needs != nil {
		r.needs.Reset()
	}
	for i, m := range history {
		if r.needs != nil {
			r.needs.Hold(m.Role)
		}
		r.out.Write(tracefile.StoredMessage(session.Message{Measure: m}, i))
	}
	r.messages = len(history)
}

// Err returns the first error in writing, if any.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.out.Err
}
