// Package trace reads ctxbench's own traces: the sized ones of WriteTrace, and those that an agent wrote as it ran.
package trace

import (
	"errors"
	"fmt"

	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/internal/tracefile"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads ctxbench's own text-free traces.
var Format = &build.Format{
	Name:        tracefile.LiveFormat,
	Description: "ctxbench's own text-free traces",
	Detect:      detect,
	Owns:        owns,
	NotUsage:    []string{"tokens"},
	Read:        read,
	Join:        join,
}

func detect(s input.Shape) bool { return s.Has("ctxbench_trace") }

func owns(s input.Shape) bool { return s.Has("role") || s.Has("call") }

// body takes the lines that follow a header.
type body interface {
	add(*tracefile.Line) error
	finish() error
}

// read reads a trace, or several that were concatenated.
func read(src *build.Source) error {
	var body body
	for line := range input.LineRecords[tracefile.Line](src.File) {
		switch {
		case line.Version == 0 && body == nil:
			return fmt.Errorf(`line %d: a trace must open with a header such as {"ctxbench_trace":%d}`, src.Line, tracefile.Version)
		case line.Version == 0:
			if err := body.add(line); err != nil {
				return fmt.Errorf("line %d: %w", src.Line, err)
			}
			continue
		case line.Version != tracefile.Version:
			return fmt.Errorf("line %d: this trace has version %v, and this ctxbench reads only version %d: upgrade ctxbench",
				src.Line, line.Version, tracefile.Version)
		case body != nil:
			if err := body.finish(); err != nil {
				return err
			}
		}
		if line.Sized != nil {
			src.Evidence.Off = true // ctxbench wrote it
			body = newSizedTrace(src, line)
		} else {
			body = newLiveTrace(src, line)
		}
	}
	if body == nil {
		return errors.New("the header of the trace is damaged")
	}
	return body.finish()
}

const notATraceLine = "not a call, a compaction, or a message whose role is user, assistant, tool or system"

// sizedTrace is what WriteTrace wrote. Its lines depend on each other, so it is read whole or not at all.
type sizedTrace struct {
	src     *build.Source
	session *session.Session
	model   string
	// header is the line of the header, and badBefore the number of bad lines before it.
	header, badBefore int
	lines             int
}

func newSizedTrace(src *build.Source, header *tracefile.Line) *sizedTrace {
	s := &session.Session{
		ID: tracefile.PlainID(header.ID), Format: tracefile.PlainFormat(header.Format), Subagent: header.Subagent, Window: header.Window.Int(),
		AgentVersion: names.PlainVersion(header.AgentVersion), Traits: session.Traits(header.Traits),
		Has: session.Evidence(header.Sized.Evidence), ModelTags: names.PlainTags(header.ModelTags),
	}
	if header.Prefix != nil {
		s.Prefix, _ = header.Prefix.Message(0)
	}
	// Nearly every line is a message or a call, and most calls add two messages. The bound is for a header that is damaged.
	lines := max(0, min(header.Sized.Lines.Int(), 100_000))
	s.Messages, s.Calls = make([]session.Message, 0, lines*3/4), make([]session.Call, 0, lines/3+1)
	return &sizedTrace{src: src, session: s, header: src.Line, badBefore: src.BadLines, lines: header.Sized.Lines.Int()}
}

func (t *sizedTrace) add(line *tracefile.Line) error {
	s := t.session
	switch c := line.Call; {
	case c != nil:
		if c.Model != nil {
			t.model = *c.Model
		}
		s.Calls = append(s.Calls, session.Call{
			Messages: len(s.Messages), Replied: !c.Failed, At: input.FromMilliseconds(input.OrZero(c.AtMS)), Model: t.model,
			Usage: c.Loaded(), DropsReasoning: c.DropsReasoning, Shrink: c.Shrink.Int(), MissReason: names.PlainWord(c.MissReason),
			Needs: c.Needs, Edits: c.Edits,
		})
	case line.Compaction != nil:
		s.Compactions = append(s.Compactions, line.Compaction.Loaded(len(s.Calls)))
	case line.Side != nil:
		s.Side = append(s.Side, line.Side.Loaded(len(s.Calls)))
	default:
		m, ok := line.Message(len(s.Messages))
		if !ok {
			return errors.New(notATraceLine)
		}
		s.Messages = append(s.Messages, m)
	}
	return nil
}

func (t *sizedTrace) finish() error {
	const fix = "write it again with ctxbench trace"
	s := t.session
	if t.src.BadLines > t.badBefore {
		last := t.src.Skips[len(t.src.Skips)-1]
		return fmt.Errorf("line %d: %s: %s", last.Line, last.Reason, fix)
	}
	if found := len(s.Messages) + len(s.Calls) + len(s.Compactions) + len(s.Side); found != t.lines {
		return fmt.Errorf("line %d: the header counts %d lines, but %d follow: the trace was cut short or edited; %s", t.header, t.lines,
			found, fix)
	}
	if err := s.Validate(); err != nil {
		return fmt.Errorf("line %d: in the trace that starts here, %w", t.header, err)
	}
	migrate(s)
	t.src.Emit(s)
	return nil
}
