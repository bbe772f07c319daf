package listing

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/internal/units"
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
	switch in := newInspection(input); format {
	case doc.JSON:
		return doc.WriteJSON(w, in)
	case doc.CSV:
		return in.rawTable().Write(w, format)
	default:
		sessions, skipped := in.sessionTable(), in.skipTable()
		if format == doc.Text && len(sessions.Rows) > screenSessions {
			sessions.Title = fmt.Sprintf("The %d largest sessions; --verbose lists all", screenSessions)
			sessions.Rows = in.largest(sessions.Rows)
		}
		if format == doc.Text {
			sessions.Notes, skipped.Notes = firstNotes(sessions.Notes), firstNotes(skipped.Notes)
		}
		return writeTables(w, format, in.summary(), sessions, skipped)
	}
}

func firstNotes(notes []string) []string {
	if len(notes) <= screenSkips+1 {
		return notes
	}
	return append(notes[:screenSkips], fmt.Sprintf("--verbose lists %s more.", units.Count(len(notes)-screenSkips)))
}

// largest picks, from a row for each session, those with most tokens.
func (in *inspection) largest(rows [][]string) (picked [][]string) {
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return in.Sessions[b].PromptTokens - in.Sessions[a].PromptTokens })
	for _, i := range order[:screenSessions] {
		picked = append(picked, rows[i])
	}
	return picked
}

// summary says how much was read, in which formats, and how much was not.
func (in *inspection) summary() doc.Table {
	calls, estimated, lost := 0, 0, 0
	byFormat := map[string]int{}
	for _, s := range in.Sessions {
		calls += s.Calls
		byFormat[s.Format]++
		if s.Sizes == "estimated" {
			estimated++
		}
	}
	for _, skip := range in.Skipped {
		if !skip.Kind.Harmless() {
			lost++
		}
	}
	var formats []string
	for _, format := range slices.Sorted(maps.Keys(byFormat)) {
		formats = append(formats, format+" "+units.Count(byFormat[format]))
	}
	return doc.Table{Notes: []string{
		fmt.Sprintf("Files: %s. Sessions: %s. Calls: %s. Files or lines that could not be read: %s.",
			units.Count(in.Files), units.Count(len(in.Sessions)), units.Count(calls), units.Count(lost)),
		"Sessions by format: " + strings.Join(formats, ", ") + ".",
		fmt.Sprintf("Sessions whose sizes are recorded: %s; estimated, and marked ~: %s.", units.Count(len(in.Sessions)-estimated), units.Count(estimated)),
	}}
}

func (in *inspection) rawTable() doc.Table {
	table := doc.Table{Columns: columns("id", "file", "format", "subagent", "model", "sizes",
		"calls", "prompt_tokens", "cache_read_tokens", "output_tokens", "peak_prompt_tokens", "compactions", "prunings", "truncations", "side_calls")}
	for _, s := range in.Sessions {
		row := []string{s.ID, s.File, s.Format, strconv.FormatBool(s.Subagent), s.Model, s.Sizes}
		for _, n := range []int{
			s.Calls, s.PromptTokens, s.CacheReadTokens, s.OutputTokens, s.PeakPromptTokens, s.Compactions, s.Prunings, s.Truncations, s.SideCalls,
		} {
			row = append(row, strconv.Itoa(n))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// shortID is enough of an id for explain --session.
const shortID = 6

func (in *inspection) sessionTable() doc.Table {
	table := doc.Table{Columns: columns("id", "~file", "format", "model", ">calls", ">tokens", ">peak", ">comp.")}
	var all session.Totals
	for _, s := range in.Sessions {
		file, about := filepath.Base(s.File), ""
		if s.Subagent {
			file += " (subagent)"
		}
		if s.Sizes == "estimated" {
			about = "~"
		}
		model, _ := catalog.Lookup(s.Model)
		table.Rows = append(table.Rows, []string{
			s.ID[:min(len(s.ID), shortID)], file, s.Format, model.Name, units.Count(s.Calls),
			about + strings.ReplaceAll(humanize.SIWithDigits(float64(s.PromptTokens+s.OutputTokens), 1, ""), " ", ""),
			about + units.Count(s.PeakPromptTokens), strconv.Itoa(s.Compactions),
		})
		all.Add(s.Totals)
	}
	table.Notes = []string{
		"tokens is all prompts and output, peak the largest prompt, and comp. the recorded compactions. CSV and JSON have exact sums.",
	}
	if all.Prunings > 0 {
		table.Notes = append(table.Notes, "Prunings, which removed history and wrote no summary: "+units.Count(all.Prunings)+".")
	}
	if all.SideCalls > 0 {
		table.Notes = append(table.Notes, "Side calls, which are billed but are no prompt of the conversation: "+units.Count(all.SideCalls)+".")
	}
	for _, s := range in.Sessions {
		if t := s.Truncated; t != nil {
			table.Notes = append(table.Notes, fmt.Sprintf("In %s the provider silently truncated %s. At the first, about %s tokens were sent and %s reported.",
				s.ID[:min(len(s.ID), shortID)], english.Plural(s.Truncations, "prompt", ""), units.Count(t.Sent), units.Count(t.Reported)))
		}
	}
	return table
}

func (in *inspection) skipTable() doc.Table {
	table := doc.Table{Title: "Skipped"}
	unselected := 0
	for _, skip := range in.Skipped {
		if skip.Kind == skips.Unselected {
			unselected++
		} else {
			table.Notes = append(table.Notes, skip.String())
		}
	}
	if unselected > 0 {
		table.Notes = append(table.Notes, "files with sessions outside the dates, or with no date: "+units.Count(unselected))
	}
	for _, kind := range slices.Sorted(maps.Keys(in.Unknown)) {
		table.Notes = append(table.Notes, fmt.Sprintf("records of the unknown type %s: %d", kind, in.Unknown[kind]))
	}
	if len(table.Notes) == 0 {
		table.Notes = []string{"Nothing."}
	}
	return table
}
