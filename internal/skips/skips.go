// Package skips describes what was left out of the input, for the readers that note it and the reports that show it.
package skips

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Skip is something that was left out of the input, or had to be repaired.
type Skip struct {
	File string `json:"file"`
	// Line counts from 1. It is 0 for the whole file.
	Line int `json:"line,omitempty"`
	// Reason never quotes the log, and holds no path.
	Reason string `json:"reason"`
	Kind   Kind   `json:"kind"`
}

// String is "file:line: reason".
func (s Skip) String() string {
	if s.Line == 0 {
		return fmt.Sprintf("%s: %s", Printable(s.File), s.Reason)
	}
	return fmt.Sprintf("%s:%d: %s", Printable(s.File), s.Line, s.Reason)
}

// Kind tells a stray file from damaged input.
type Kind string

// The kinds of Skip.
const (
	NotTranscript Kind = "not-transcript" // a file in no known format
	NoCalls       Kind = "no-calls"       // a transcript in which the model was never called
	Duplicate     Kind = "duplicate"      // a session whose calls were all read elsewhere
	Recovered     Kind = "recovered"      // a line of several whole records, all of which were read
	Unfinished    Kind = "unfinished"     // a last line that is cut short, as in a log still being written
	BadLine       Kind = "bad-line"       // a record that is lost, in whole or in part
	Unselected    Kind = "unselected"     // sessions outside the dates that were asked for, or with no date
	Unreadable    Kind = "unreadable"     // a file that cannot be opened, is damaged, or is past a limit
)

// Harmless reports whether the sessions that were read are complete in spite of it.
func (k Kind) Harmless() bool { return k != BadLine && k != Unreadable }

// Printable quotes a name that would break a line or drive a terminal.
func Printable(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}
