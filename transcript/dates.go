package transcript

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/session"
)

const (
	outsideDates = "outside the dates that were asked for"
	noDate       = "no date to select by; a trace holds none, so select when you write it"
)

// selects reports whether a session that started at this time, or at none that is known, is wanted.
func (opts *Options) selects(start time.Time) bool {
	if start.IsZero() {
		return opts.Since.IsZero() && opts.Until.IsZero()
	}
	return !start.Before(opts.Since) && (opts.Until.IsZero() || start.Before(opts.Until))
}

// period words the dates that were asked for.
func (opts *Options) period() string {
	const layout = "2006-01-02 15:04 UTC"
	var bounds []string
	if !opts.Since.IsZero() {
		bounds = append(bounds, "on or after "+opts.Since.UTC().Format(layout))
	}
	if !opts.Until.IsZero() {
		bounds = append(bounds, "before "+opts.Until.UTC().Format(layout))
	}
	return strings.Join(bounds, " and ")
}

// describeStarts says when the sessions that were found started, for a user whose dates selected none.
func describeStarts(starts []time.Time) string {
	starts = slices.DeleteFunc(starts, time.Time.IsZero)
	if len(starts) == 0 {
		return "they have " + noDate
	}
	first, last := slices.MinFunc(starts, time.Time.Compare), slices.MaxFunc(starts, time.Time.Compare)
	return fmt.Sprintf("the first is of %s and the last of %s, %s", first.Format(time.DateOnly), last.Format(time.DateOnly), outsideDates)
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
			g.why = "with " + noDate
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
