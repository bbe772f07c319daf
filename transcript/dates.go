package transcript

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/session"
)

const outsideDates = "outside the dates that were asked for"

// selects reports whether a session that started at this time, or at none that is known, is wanted.
func (opts *Options) selects(start time.Time) bool {
	if start.IsZero() {
		return opts.Since.IsZero() && opts.Until.IsZero()
	}
	return !start.Before(opts.Since) && (opts.Until.IsZero() || start.Before(opts.Until))
}

// selectByDate keeps the sessions that started within the dates of opts, and notes for each file how many did not.
func (in *Input) selectByDate(opts Options) {
	if opts.Since.IsZero() && opts.Until.IsZero() {
		return
	}
	type group struct{ file, why string }
	var groups []group
	counts := map[group]int{}
	in.Sessions = slices.DeleteFunc(in.Sessions, func(s *Session) bool {
		g := group{s.File, outsideDates}
		switch {
		case s.Start.IsZero() && len(s.Calls) > 0:
			g.why = "with no date to select by; a trace holds none, so select when you write it"
		case opts.selects(s.Start):
			return false
		}
		if counts[g] == 0 {
			groups = append(groups, g)
		}
		counts[g]++
		return true
	})
	for _, g := range groups {
		reason := fmt.Sprintf("%s %s", english.Plural(counts[g], "session", ""), g.why)
		in.Skipped = append(in.Skipped, session.Skip{File: g.file, Reason: reason, Kind: skips.Unselected})
	}
}
