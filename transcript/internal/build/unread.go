package build

import (
	"fmt"

	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// foreign is an error if a record belongs to another format than the file's. Read as one of its own, it would be lost or misread.
func (src *Source) foreign(s input.Shape) error {
	own := src.Format
	if own.claims(s) {
		return nil
	}
	other := src.batch.formatOf(s)
	if other == nil || other.Fallback && own.Owns == nil && !own.Fallback && !src.IsIndented() {
		return nil
	}
	return fmt.Errorf("it opens as %s, but line %d is %s: give each log a file of its own", own.Name, src.Line, other.Name)
}

// checkText is an error if a file with no usage holds text that its reader passed over.
// Such a file is in some other format, and would be replayed as a small session.
func (src *Source) checkText() error {
	// Less text than this is no session. A list of messages may hold some beside them, and an agent's log repeats much for display.
	const leastText = 4000
	mostRepeats := 20
	if src.Format.Fallback {
		mostRepeats = 4
	}
	e, t := &src.Evidence, &src.taken
	if e.TookUsage || !src.Format.Checked || len(t.replies) == 0 || e.TextBytes <= max(leastText, mostRepeats*t.textBytes) {
		return nil
	}
	return fmt.Errorf("it resembles %s, but only %d of its %d bytes of text are where that format keeps text", src.Format.Name, t.textBytes, e.TextBytes)
}
