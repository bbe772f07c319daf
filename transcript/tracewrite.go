package transcript

import (
	"bufio"
	"fmt"
	"io"

	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/internal/tracefile"
)

// WriteTrace writes the session as JSON Lines that hold no text, path, user name
// or hash of content. [Read] gives the same session back, except for its File, FormerID, PrivateModels
// and Start, the names of tools, and any name that could identify a user: a model
// that is named by a path or an account is renamed to one with the same facts in the catalog.
func WriteTrace(w io.Writer, s *Session) error {
	if err := s.Validate(); err != nil {
		return fmt.Errorf("writing a trace: %w", err)
	}
	buffered := bufio.NewWriter(w)
	out := tracefile.NewWriter(buffered)
	out.Write(tracefile.Line{
		Version: tracefile.Version, ID: tracefile.PlainID(s.ID), Format: tracefile.PlainFormat(s.Format), Subagent: s.Subagent,
		AgentVersion: names.PlainVersion(s.AgentVersion), Traits: tracefile.Traits(s.Traits), ModelTags: names.PlainTags(s.ModelTags),
		Window: input.Count(s.Window), Prefix: new(tracefile.StoredMessage(s.Prefix, 0)),
		Sized: &tracefile.Sized{
			Lines:    input.Count(len(s.Messages) + len(s.Calls) + len(s.Compactions) + len(s.Side)),
			Evidence: tracefile.Evidence(s.Has),
		},
	})
	written := 0
	compactions, sides := s.Compactions, s.Side
	// upTo writes what comes before a call, whose prompt has this many messages.
	upTo := func(call, messages int) {
		for ; written < messages; written++ {
			out.Write(tracefile.StoredMessage(s.Messages[written], written))
		}
		for ; len(sides) > 0 && sides[0].Call == call; sides = sides[1:] {
			out.Side(sides[0])
		}
		for ; len(compactions) > 0 && compactions[0].Call == call; compactions = compactions[1:] {
			out.Compaction(compactions[0])
		}
	}
	for i, c := range s.Calls {
		upTo(i, c.Messages)
		stored := &tracefile.Call{
			Usage: tracefile.StoredUsage(c.Usage), Failed: !c.Replied,
			DropsReasoning: c.DropsReasoning, Shrink: input.Count(c.Shrink), Needs: c.Needs, Edits: c.Edits, MissReason: c.MissReason,
		}
		if s.Has.Times || c.At != 0 {
			stored.AtMS = new(tracefile.ToMilliseconds(c.At))
		}
		out.Call(c.Model, stored)
	}
	upTo(len(s.Calls), len(s.Messages))
	if out.Err != nil {
		return out.Err
	}
	return buffered.Flush()
}
