package build

import (
	"fmt"

	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format is a reader, and the way to recognise its files.
type Format struct {
	Name, Description string
	// Traits are stated on every session of this format.
	Traits session.Traits
	// Detect is shown the first records of a JSON file, one by one.
	Detect func(input.Shape) bool
	// DetectText is shown the first bytes of a text file, for a format that is not JSON.
	DetectText func(head []byte) bool
	// DetectBinary is shown the first bytes of any file. The reader may open the source's Path itself.
	DetectBinary func(head []byte) bool
	// Owns recognises the format's other records, which are too plain to detect a file by.
	// A file is refused if one of its records is not its format's own, and another format detects it.
	// If a format has no Owns, records on a line that only a Fallback format detects are let through.
	Owns func(input.Shape) bool
	// Fallback is set for a wide format, which gets a file only if no other detects one of its first records.
	Fallback bool
	// Checked refuses a file that has no usage if the reader measured only a small part of its text.
	Checked bool
	// NotUsage lists the keys under which the format keeps numbers of tokens that are no call's usage.
	// Any other count that the reader leaves may refuse the file: see [Source.checkCounts].
	NotUsage []string
	// Read feeds builders from the source and finishes them. An error refuses the file.
	Read func(*Source) error
	// Join, if Read calls Hold, gets the sources that hold something, in order.
	// It is called for each group that [Source.Link] ties together, on all cores.
	Join func([]*Source)
}

// detect sets the format of the file.
func (src *Source) detect(head []byte) error {
	isText := input.MayBeText(head)
	head = head[:min(len(head), input.HeadBytes)]
	for _, f := range src.batch.Formats {
		if f.DetectBinary != nil && f.DetectBinary(head) || isText && f.DetectText != nil && f.DetectText(head) {
			src.Format = f
			return nil
		}
	}
	if !isText {
		return input.ErrNoFormat
	}
	var found *Format
	var first input.Shape
	err := src.DetectJSON(func(s input.Shape) input.Claim {
		f := src.batch.formatOf(s)
		switch {
		case f == nil:
			return input.NoClaim
		case f.Fallback:
			if found == nil {
				found = f
				first = s
			}
			return input.WeakClaim
		case found != nil && !f.claims(first) && (f.Owns != nil || src.IsIndented()):
			return input.FirmClaim // it is a second format, and reading will refuse the file at this record
		}
		found = f
		return input.FirmClaim
	})
	if err == nil {
		src.Format = found
	}
	return err
}

func (f *Format) claims(s input.Shape) bool {
	return f.Detect != nil && f.Detect(s) || f.Owns != nil && f.Owns(s)
}

func (b *Batch) formatOf(s input.Shape) *Format {
	for _, f := range b.Formats {
		if f.Detect != nil && f.Detect(s) {
			return f
		}
	}
	return nil
}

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
