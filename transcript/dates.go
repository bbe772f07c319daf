package transcript

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/session"
)

const (
	outsideDates = "outside the dates that were asked for"
	noDate       = "no date to select by; a trace holds none, so select when you write it"
)

// selectByDate keeps the sessions that started at since or later and before until, and notes for each file how many did not.
// If that leaves none, the error says when they started.
func (in *Input) selectByDate(since, until time.Time) error {
	if since.IsZero() && until.IsZero() {
		return nil
	}
	var selected []*Session
	var left []session.Skip
	var starts []time.Time
	for _, s := range in.Sessions {
		reason := outsideDates
		switch {
		case s.Start.IsZero() && len(s.Calls) > 0:
			reason = "with " + noDate
		case s.Start.IsZero():
		case s.Start.Before(since) || !until.IsZero() && !s.Start.Before(until):
			starts = append(starts, s.Start)
		default:
			selected = append(selected, s)
			continue
		}
		left = append(left, session.Skip{File: s.File, Reason: reason, Kind: skips.Unselected})
	}
	for _, alike := range build.GroupBy(left, func(skip session.Skip) session.Skip { return skip }) {
		skip := alike[0]
		skip.Reason = english.Plural(len(alike), "session", "") + " " + skip.Reason
		in.Skipped = append(in.Skipped, skip)
	}
	in.Sessions = selected
	if len(selected) == 0 {
		return fmt.Errorf("started %s; %s", describePeriod(since, until), describeStarts(starts))
	}
	return nil
}

func describePeriod(since, until time.Time) string {
	const layout = "2006-01-02 15:04 UTC"
	var bounds []string
	if !since.IsZero() {
		bounds = append(bounds, "on or after "+since.UTC().Format(layout))
	}
	if !until.IsZero() {
		bounds = append(bounds, "before "+until.UTC().Format(layout))
	}
	return strings.Join(bounds, " and ")
}

func describeStarts(starts []time.Time) string {
	if len(starts) == 0 {
		return "they have " + noDate
	}
	first, last := slices.MinFunc(starts, time.Time.Compare), slices.MaxFunc(starts, time.Time.Compare)
	return fmt.Sprintf("the first is of %s and the last of %s, %s", first.Format(time.DateOnly), last.Format(time.DateOnly), outsideDates)
}
