package transcript

import (
	"os"
	"path/filepath"

	"github.com/ctxbench/ctxbench/transcript/internal/tracefile"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// This file has what TraceDir must know to update a folder of traces that 843d0c0 wrote.
// The content of an older trace is upgraded as it is read, in internal/formats/trace/migrate.go.

// hasFormerTrace reports whether the folder has the session's trace under its FormerID. It keeps that id, since baselines know it by that.
func (u *updater) hasFormerTrace(s *Session) bool {
	if s.FormerID == "" {
		return false
	}
	_, err := os.Stat(filepath.Join(u.dir, tracefile.FileName(s.FormerID)))
	return err == nil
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
