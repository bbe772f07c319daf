package listing

import (
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

type inspection struct {
	Schema   int                `json:"schema"`
	Files    int                `json:"files"`
	Sessions []inspectedSession `json:"sessions"`
	Skipped  []session.Skip     `json:"skipped"`
	Unknown  map[string]int     `json:"unknown_records,omitempty"`
}

type inspectedSession struct {
	ID       string `json:"id"`
	File     string `json:"file"`
	Format   string `json:"format"`
	Subagent bool   `json:"subagent"`
	// Model is that of the last call, and Sizes is "recorded" or "estimated".
	Model string `json:"model"`
	Sizes string `json:"sizes"`
	session.Totals
	// Started is left out if the log has no dates.
	Started   time.Time   `json:"started,omitzero"`
	Truncated *truncation `json:"first_truncation,omitempty"`
}

type truncation struct {
	Sent     int `json:"sent_tokens"`
	Reported int `json:"reported_tokens"`
}

func firstTruncation(s *transcript.Session) *truncation {
	for _, c := range s.Compactions {
		if c.Kind == session.Truncation && c.Call < len(s.Calls) {
			return &truncation{Sent: c.TriggerTokens, Reported: s.Calls[c.Call].Usage.Prompt}
		}
	}
	return nil
}

func newInspection(input *transcript.Input) *inspection {
	in := &inspection{
		Schema: replay.Schema, Files: input.Files, Skipped: append([]session.Skip{}, input.Skipped...), Unknown: input.Unknown,
	}
	for _, s := range input.Sessions {
		row := inspectedSession{
			ID: s.ID, File: s.File, Format: s.Format, Subagent: s.Subagent, Sizes: "estimated", Totals: s.Totals(),
			Started: s.Start, Truncated: firstTruncation(s),
		}
		if s.Has.Usage {
			row.Sizes = "recorded"
		}
		if n := len(s.Calls); n > 0 {
			row.Model = s.Calls[n-1].Model
		}
		in.Sessions = append(in.Sessions, row)
	}
	return in
}

// The most sessions and skips that a terminal shows unasked.
const screenSessions, screenSkips = 20, 10

// WriteInput writes what was read, and what was skipped. Of many sessions, Text lists the largest.
func WriteInput(w io.Writer, format doc.Format, input *transcript.Input) error {
	in := newInspection(input)
	return doc.Write(w, format, in, in.rawTable, func() doc.Document {
		sessions, notes := math.MaxInt, math.MaxInt
		if format == doc.Text {
			sessions, notes = screenSessions, screenSkips
		}
		firstNotes := func(all []string) []string {
			return append(lists.First(all, notes), words.Showing(notes, len(all), "note", "--verbose")...)
		}
		return doc.Document{in.summary(), in.sessionTable(sessions), doc.Prose(firstNotes(in.sessionNotes())...), {Title: "Skipped", Notes: firstNotes(in.skips())}}
	})
}

// summary says how much was read, in which formats, and how much was not.
func (in *inspection) summary() doc.Block {
	calls := lists.Sum(in.Sessions, func(s inspectedSession) int { return s.Calls })
	estimated := lists.Count(in.Sessions, func(s inspectedSession) bool { return s.Sizes == "estimated" })
	lost := lists.Count(in.Skipped, func(skip session.Skip) bool { return !skip.Kind.Harmless() })
	formats := lists.Map(lists.Group(in.Sessions, func(s inspectedSession) string { return s.Format }), func(same []inspectedSession) string {
		return same[0].Format + " " + units.Count(len(same))
	})
	slices.Sort(formats)
	return doc.Prose(
		fmt.Sprintf("Files: %s. Sessions: %s. Calls: %s. Files or lines that could not be read: %s.",
			units.Count(in.Files), units.Count(len(in.Sessions)), units.Count(calls), units.Count(lost)),
		"Sessions by format: "+strings.Join(formats, ", ")+".",
		fmt.Sprintf("Sessions whose sizes are recorded: %s; estimated, and marked ~: %s.", units.Count(len(in.Sessions)-estimated), units.Count(estimated)),
	)
}

func (in *inspection) rawTable() doc.Block {
	table := doc.Table("", "id", "file", "format", "subagent", "model", "sizes",
		"calls", "prompt_tokens", "cache_read_tokens", "output_tokens", "peak_prompt_tokens", "compactions", "prunings", "truncations", "side_calls")
	for _, s := range in.Sessions {
		row := []string{s.ID, s.File, s.Format, strconv.FormatBool(s.Subagent), s.Model, s.Sizes}
		for _, n := range []int{
			s.Calls, s.PromptTokens, s.CacheReadTokens, s.OutputTokens, s.PeakPromptTokens, s.Compactions, s.Prunings, s.Truncations, s.SideCalls,
		} {
			row = append(row, strconv.Itoa(n))
		}
		table.Add(row...)
	}
	return table
}

// shortID is enough of an id for explain --session.
const shortID = 6

// sessionTable lists the sessions, or the largest ones if there are more than a limit.
func (in *inspection) sessionTable(limit int) doc.Block {
	table, shown := doc.Table("", "id", "~file", "format", "model", ">calls", ">tokens", ">peak", ">comp."), in.Sessions
	if len(shown) > limit {
		table.Title = fmt.Sprintf("The %d largest sessions; --verbose lists all", limit)
		shown = slices.SortedStableFunc(slices.Values(shown), func(a, b inspectedSession) int { return b.PromptTokens - a.PromptTokens })[:limit]
	}
	for _, s := range shown {
		file, about := filepath.Base(s.File), ""
		if s.Subagent {
			file += " (subagent)"
		}
		if s.Sizes == "estimated" {
			about = "~"
		}
		model, _ := catalog.Lookup(s.Model)
		table.Add(s.ID[:min(len(s.ID), shortID)], file, s.Format, model.Name, units.Count(s.Calls),
			about+strings.ReplaceAll(humanize.SIWithDigits(float64(s.PromptTokens+s.OutputTokens), 1, ""), " ", ""),
			about+units.Count(s.PeakPromptTokens), strconv.Itoa(s.Compactions))
	}
	table.Notes = []string{"tokens is all prompts and output, peak the largest prompt, and comp. the recorded compactions. CSV and JSON have exact sums."}
	return table
}

func (in *inspection) sessionNotes() (notes []string) {
	var all session.Totals
	for _, s := range in.Sessions {
		all.Add(s.Totals)
	}
	if all.Prunings > 0 {
		notes = append(notes, "Prunings, which removed history and wrote no summary: "+units.Count(all.Prunings)+".")
	}
	if all.SideCalls > 0 {
		notes = append(notes, "Side calls, which are billed but are not part of the conversation: "+units.Count(all.SideCalls)+".")
	}
	for _, s := range in.Sessions {
		if t := s.Truncated; t != nil {
			notes = append(notes, fmt.Sprintf("In %s the provider silently truncated %s. At the first, about %s tokens were sent and %s reported.",
				s.ID[:min(len(s.ID), shortID)], words.Plural(s.Truncations, "prompt"), units.Count(t.Sent), units.Count(t.Reported)))
		}
	}
	return notes
}

func (in *inspection) skips() (notes []string) {
	unselected := 0
	for _, skip := range in.Skipped {
		if skip.Kind == skips.Unselected {
			unselected++
		} else {
			notes = append(notes, skip.String())
		}
	}
	if unselected > 0 {
		notes = append(notes, "files with sessions outside the dates, or with no date: "+units.Count(unselected))
	}
	for _, kind := range slices.Sorted(maps.Keys(in.Unknown)) {
		notes = append(notes, fmt.Sprintf("records of the unknown type %s: %d", kind, in.Unknown[kind]))
	}
	if len(notes) == 0 {
		notes = []string{"Nothing."}
	}
	return notes
}
