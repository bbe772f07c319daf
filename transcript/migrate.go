package transcript

import (
	"os"

	"github.com/ctxbench/ctxbench/transcript/session"
)

// This file has what TraceDir must know to update a folder of traces that 843d0c0 wrote.
// The content of an older trace is upgraded as it is read, in internal/formats/trace/migrate.go.

// formerID is the session's FormerID if the folder has a trace under it. The trace keeps that id, since baselines know it by that.
func (u *updater) formerID(s *Session) string {
	if _, err := os.Stat(u.pathOf(s.FormerID)); err != nil {
		return ""
	}
	return s.FormerID
}

// formerCallPrompts lists the prompts that an older trace of the session may have as calls, though they are none:
// those of side calls and summary requests, and the sum of a call's passes.
func formerCallPrompts(s *Session) (prompts []int) {
	passes := map[int]int{}
	for _, side := range s.Side {
		prompts = append(prompts, side.Usage.Prompt)
		if side.Kind == session.Iteration && side.Call > 0 {
			passes[side.Call-1] += side.Usage.Prompt
		}
	}
	for call, tokens := range passes {
		prompts = append(prompts, s.Calls[call].Usage.Prompt+tokens)
	}
	for _, c := range s.Compactions {
		if c.Summarizer.Prompt > 0 {
			prompts = append(prompts, c.Summarizer.Prompt)
		}
	}
	return prompts
}
