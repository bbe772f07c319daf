package trace

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/internal/tracefile"
)

// epoch is where the clock of a live trace starts.
var epoch = time.Unix(0, 0)

// liveTrace is what an agent wrote as it ran. It is sized as any log is.
type liveTrace struct {
	b     *build.Builder
	model string
	// waiting is a call whose reply has not come yet.
	waiting *build.Call
	// misplaced is set when the last message was a reply with no call before it.
	misplaced bool
	// calls stands in for the conversation if the trace turns out to have no messages.
	calls       []build.UsageCall
	compaction  *build.Compaction
	hasMessages bool
	messages    int
	// replies counts those that follow a call, and withNeeds and withEdits those of them that say what they and their edits needed.
	replies, withNeeds, withEdits int

	// restated is the history after a resume line, of which toRestate messages are still to come.
	restated  []estimator.Measure
	toRestate int
	// opening is the restated history that the trace opens with, if any, and openingTip its end.
	opening    []estimator.Measure
	openingTip *build.Entry
	// absorbed names the later parts that it has taken in.
	absorbed map[string]bool
}

func newLiveTrace(src *build.Source, header *tracefile.Line) *liveTrace {
	b := src.NewBuilder(header.ID)
	b.Subagent, b.Window = header.Subagent, header.Window.Int()
	b.Premeasured, b.CacheUnknown = true, true
	if header.Prefix != nil {
		prefix, _ := header.Prefix.Message(0)
		prefix.Role = estimator.System
		if prefix.Validate() != nil {
			src.Bad("the size of the prefix is negative or absurd")
		} else {
			b.Prefix.Measure, b.WholePrefix = prefix.Measure, prefix.Bytes > 0
		}
	}
	return &liveTrace{b: b, absorbed: map[string]bool{}}
}

func (t *liveTrace) add(line *tracefile.Line) error {
	switch {
	case t.toRestate > 0:
		return t.restate(line)
	case line.Resume != nil:
		t.endCall()
		t.restated, t.toRestate = nil, line.Resume.Messages.Int()
		if t.toRestate <= 0 {
			t.goOnFrom(nil)
		}
	case line.Call != nil:
		t.endCall()
		t.addCall(line.Call)
	case line.Compaction != nil:
		t.endCall()
		c := line.Compaction.Loaded(0)
		t.compaction = &build.Compaction{
			Kind: c.Kind, Manual: c.Manual, Automatic: c.Automatic, TriggerTokens: c.TriggerTokens, Duration: c.Duration,
			Summarizer: c.Summarizer, Model: c.Model,
		}
		t.b.Compacted(*t.compaction)
	case line.Side != nil:
		t.addSide(line.Side)
	default:
		return t.addMessage(line)
	}
	return nil
}

func (t *liveTrace) restate(line *tracefile.Line) error {
	m, ok := line.Message(len(t.restated))
	if !ok || m.Validate() != nil {
		return fmt.Errorf("the resume line before this one announces %d more messages", t.toRestate)
	}
	t.restated = append(t.restated, m.Measure)
	t.hasMessages = true
	t.toRestate--
	if t.toRestate == 0 {
		t.goOnFrom(t.restated)
	}
	return nil
}

func (t *liveTrace) addCall(stored *tracefile.Call) {
	if stored.Model != nil {
		t.model = *stored.Model
	}
	c := build.Call{Model: t.model, MissReason: stored.MissReason, Usage: t.b.Checked(stored.Loaded())}
	if stored.AtMS != nil {
		c.At = epoch.Add(input.FromMilliseconds(*stored.AtMS))
	}
	if stored.CacheRead != nil || stored.CacheWrite > 0 {
		t.b.CacheUnknown = false
	}
	if stored.Failed {
		t.b.Failed(c)
	} else {
		t.waiting = &c
	}
	if !t.hasMessages {
		t.calls = append(t.calls, build.UsageCall{Call: c, Failed: stored.Failed, After: t.compaction})
		t.compaction = nil
	}
}

func (t *liveTrace) addSide(stored *tracefile.Side) {
	c := stored.Loaded(0)
	side := build.Side{Kind: c.Kind, Model: c.Model, Usage: c.Usage}
	if stored.AtMS != nil {
		side.At = epoch.Add(c.At)
	}
	if n := len(t.calls); n > 0 {
		t.calls[n-1].Side = append(t.calls[n-1].Side, side)
	}
	if t.waiting != nil {
		t.waiting.Side = append(t.waiting.Side, side)
	} else {
		t.b.Side(side.Kind, build.Call{At: side.At, Model: side.Model, Usage: side.Usage})
	}
}

// endCall settles a call that no reply followed.
func (t *liveTrace) endCall() {
	if t.waiting != nil {
		t.b.Failed(*t.waiting)
		t.waiting = nil
	}
}

func (t *liveTrace) addMessage(line *tracefile.Line) error {
	m, ok := line.Message(t.messages)
	t.messages++
	reasoning := m.Reasoning
	m.Reasoning = 0
	switch {
	case !ok:
		t.b.Src.Bad(notATraceLine)
		return nil
	case m.Validate() != nil:
		t.b.Src.Bad("a size is negative or absurd")
		return nil
	case t.waiting != nil && t.misplaced && m.Role != estimator.Assistant:
		return errors.New(`the call before this line follows its reply: write each call before its reply, or mark it "failed":true`)
	}
	var e *build.Entry
	if t.waiting != nil && m.Role == estimator.Assistant {
		t.waiting.Reasoning, t.waiting.Needs, t.waiting.Edits = reasoning, line.Needs, line.Edits
		if t.replies++; line.Needs != nil {
			t.withNeeds++
		}
		if line.Edits != nil {
			t.withEdits++
		}
		e, t.waiting = t.b.Reply(*t.waiting), nil
	} else {
		t.endCall()
		e = t.b.Message(m.Role)
	}
	continuesReply := e.Parent != nil && e.Parent.Role == estimator.Assistant && m.Role == estimator.Assistant
	if !continuesReply || e.Call != nil {
		t.misplaced = m.Role == estimator.Assistant && e.Call == nil
	}
	e.SetMeasure(m.Measure)
	t.hasMessages = true
	t.calls = nil
	return nil
}

func (t *liveTrace) finish() error {
	t.endCall()
	if t.hasMessages {
		t.hold()
		return nil
	}
	b := t.b.Src.NewBuilder(t.b.ID)
	b.Facts = build.Facts{Subagent: t.b.Subagent, Window: t.b.Window, CacheUnknown: t.b.CacheUnknown}
	b.FinishFromUsage(slices.DeleteFunc(t.calls, func(c build.UsageCall) bool { return c.Usage.Prompt == 0 }))
	return nil
}
