package common

import (
	"fmt"
	"slices"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// MethodLimits is the caveat that every report carries.
const MethodLimits = "Limits: a replay assumes that the agent goes on as recorded, and does not measure the quality of its work."

// Closing follows an answer with its caveats, and with what it rests on. A terminal gets the warnings on standard error instead.
func Closing(f doc.Format, p *replay.Provenance, caveats ...string) doc.Document {
	basis := doc.Prose(InputSummary(p.Sessions), MethodLimits)
	if f == doc.Text || f == doc.Verbose {
		basis.Notes = append(basis.Notes, skipSummary(lists.Filter(p.Skipped, isLost))...)
		return doc.Document{{Bullets: caveats}, basis}
	}
	if f == doc.Page { // whose head has the summary
		basis.Notes = basis.Notes[1:]
	}
	warnings := lists.Map(lists.First(p.Warnings, MaxListed), func(warning string) string { return "Warning: " + warning })
	more := words.Showing(MaxListed, len(p.Warnings), "warning", "the JSON")
	return doc.Document{{Bullets: slices.Concat(caveats, skipSummary(p.Skipped), warnings, more)}, basis}
}

// lostFirst orders skipped input so that what the figures lack comes before stray files and copies.
func lostFirst(skipped []session.Skip) []session.Skip {
	return append(lists.Filter(skipped, isLost), lists.Filter(skipped, func(s session.Skip) bool { return !isLost(s) })...)
}

func isLost(s session.Skip) bool { return !s.Kind.Harmless() }

// skipSummary says in a sentence what input was skipped, if any was.
func skipSummary(skipped []session.Skip) []string {
	skipped = lists.Filter(skipped, func(s session.Skip) bool { return s.Kind != skips.Recovered })
	if len(skipped) == 0 {
		return nil
	}
	places := lists.Map(lostFirst(skipped), func(s session.Skip) string {
		if s.Line > 0 {
			return fmt.Sprintf("%s:%d", words.Clip(s.File, LongestFile), s.Line)
		}
		return words.Clip(s.File, LongestFile)
	})
	text := "Skipped: " + words.Some(places, 2) + "."
	if lost := lists.Count(skipped, isLost); lost > 0 {
		text += fmt.Sprintf(" Of those, %s could not be read, so the figures may lack calls.", units.Count(lost))
	} else {
		text += " None of those held a call."
	}
	return []string{text}
}

// IsSynthetic reports whether a session was generated, and not recorded.
func IsSynthetic(s replay.SessionInfo) bool { return s.Format == "synthetic" }

// InputSummary says how much input there was, and how much of it was measured.
func InputSummary(sessions []replay.SessionInfo) string {
	var calls, measured int
	for _, s := range sessions {
		calls += s.Calls
		measured += s.CallsWithUsage
	}
	what, usage := words.Plural(len(sessions), "session"), "recorded usage"
	if synthetic := lists.Count(sessions, IsSynthetic); synthetic == len(sessions) {
		what, usage = words.Plural(synthetic, "synthetic session"), "synthetic usage"
	} else if synthetic > 0 {
		what += fmt.Sprintf(" (%s synthetic)", units.Count(synthetic))
	}
	sizes := fmt.Sprintf("%s have %s, and the sizes of the rest are estimated", units.Count(measured), usage)
	switch measured {
	case calls:
		sizes = "all have " + usage
	case 0:
		sizes = "none has " + usage + ", so sizes are estimated"
	}
	return fmt.Sprintf("%s, %s: %s. Costs are modelled.", what, words.Plural(calls, "call"), sizes)
}

// SupportNotes explains figures that the input supports only in part.
func SupportNotes(m *metrics.Metrics) []string {
	var notes []string
	note := func(calls int, all, part string) {
		if calls > 0 && calls >= m.Calls {
			notes = append(notes, all)
		} else if calls > 0 {
			notes = append(notes, fmt.Sprintf(part, words.OutOf(calls, m.Calls)))
		}
	}
	note(m.UnpricedCalls, "No price is known, so dollars are unknown and costs are compared in uncached prompt tokens.",
		"Costs are lower bounds ("+AtLeastMark+"): %s calls have no known price.")
	note(m.AssumedPriceCalls, AssumedMark+" marks a cost at assumed prices.",
		AssumedMark+" marks a cost in which %s calls have an assumed price.")
	note(m.CallsWithoutNeeds, "These logs cannot show lost context.",
		AtLeastMark+" on lost context is a lower bound: the logs of %s calls cannot show it.")
	note(m.CallsWithoutTimes, "These logs have no times, so the cache never expires.", "%s calls have no times, so their cache never expires.")
	note(m.CallsWithoutCache, "These logs record no cache reads, so caching is estimated from rules and measured evictions.",
		"%s calls record no cache reads, so their caching is estimated.")
	return notes
}
