// Package usagerows reads tables of usage with a row for each call, as CSV or JSON.
//
// Its traps:
//   - "Input tokens" includes the cache for OpenAI and Google, and not for Anthropic. Each model's rows are judged apart.
//   - A date such as 3/4/26 is refused only if the order of day and month would change a gap within a session.
//   - Exports overlap, come newest first, and have titles, totals and repeated headers.
//   - Titles and subagents share the name of their session. See [build.Builder.FinishFromUsage].
//   - A file that is still being written ends in a row that is cut short, whose last number is too small.
package usagerows

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/internal/input"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// Table reads usage rows as a table.
var Table = &build.Format{
	Name:        "usage",
	Description: "usage-only rows, one for each call, as CSV or JSON",
	DetectText:  isUsageCSV,
	Read:        readUsageCSV,
	Join:        joinUsageRows,
}

// JSON reads usage rows as JSON.
var JSON = &build.Format{
	Name:     "usage",
	Detect:   isUsageJSON,
	Fallback: true,
	Read:     readUsageJSON,
	Join:     joinUsageRows,
}

const (
	// maxTitleRows is how many rows with something in them may come before the header.
	maxTitleRows = 12
	maxRowBytes  = 4 << 20
)

func newCSVReader(text io.Reader, head []byte, separator rune) *csv.Reader {
	if !bytes.Contains(head, []byte("\n")) {
		// Excel for Mac ends lines with a carriage return alone.
		text = transform.NewReader(text, runes.Map(func(r rune) rune {
			if r == '\r' {
				return '\n'
			}
			return r
		}))
	}
	r := csv.NewReader(text)
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.LazyQuotes = true
	r.TrimLeadingSpace = separator != '\t'
	return r
}

func isBlankRow(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// findHeader reads up to the header of usage rows. It returns nil if there is none.
func findHeader(r *csv.Reader) *layout {
	for titles := 0; titles <= maxTitleRows; {
		cells, err := r.Read()
		// A table inside Markdown is an example.
		if err != nil || strings.HasPrefix(cells[0], "```") || r.Comma == '|' && cells[0] == "" && len(cells) > 1 {
			break
		}
		if l := layoutOf(cells); l.isUsage() {
			return l
		}
		if !isBlankRow(cells) {
			titles++
		}
	}
	return nil
}

// usageSeparator is the separator under which a file opens with usage rows, or 0.
func usageSeparator(head []byte) rune {
	if start := bytes.TrimSpace(head); len(start) == 0 || start[0] == '{' || start[0] == '[' {
		return 0
	}
	for _, separator := range ",;\t|" {
		r := newCSVReader(bytes.NewReader(head), head, separator)
		if l := findHeader(r); l != nil {
			// The same headings are found over prompts and outputs as text.
			if rows, _ := r.ReadAll(); len(rows) == 0 || slices.ContainsFunc(rows, l.counts) {
				return separator
			}
		}
	}
	return 0
}

func isUsageCSV(head []byte) bool { return usageSeparator(head) != 0 }

func readUsageCSV(src *build.Source) error {
	head, _ := src.Text.Peek(input.HeadBytes) // detection has met any error
	limited := &io.LimitedReader{R: src.Text, N: maxRowBytes}
	r := newCSVReader(limited, head, usageSeparator(head))
	r.ReuseRecord = true
	l, table := findHeader(r), newTable(src)
	if l == nil {
		return input.ErrNoFormat
	}
	for !src.Refused {
		limited.N = maxRowBytes
		cells, err := r.Read()
		switch {
		case limited.N == 0:
			return fmt.Errorf("a row after line %d is over %d MiB, or a quote there is never closed", src.Line, maxRowBytes>>20)
		case errors.Is(err, io.EOF):
			return table.finish()
		case err != nil:
			return err
		case isBlankRow(cells) || strings.HasPrefix(cells[0], "#") && !l.counts(cells):
			continue
		}
		src.Line, _ = r.FieldPos(0)
		if !l.counts(cells) {
			// Files that were joined repeat their header.
			if again := layoutOf(cells); again.isUsage() {
				l = again
				continue
			}
		}
		if len(cells) > l.width && !isBlankRow(cells[l.width:]) {
			return fmt.Errorf("line %d has %d cells and the header %d: put quotes around any value with %q in it",
				src.Line, len(cells), l.width, r.Comma)
		}
		if l.lacksCounts(cells) && !isSumRow(l.cell(cells, colSession), "", cells[0]) {
			src.Bad("the row is cut short")
		} else if err := table.add(l, cells, nil); err != nil {
			return fmt.Errorf("line %d: %w", src.Line, err)
		}
	}
	return nil
}

// flatten lays out a JSON object as a header and a row. Fields such as
// usage.input_tokens_details.cache_write_tokens_details.ttl_12h_tokens are as deep as it goes.
func flatten(fields map[string]fastjson.RawMessage, scope string, header, cells []string) (_, _ []string) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		raw := bytes.TrimSpace(fields[key])
		text := string(raw)
		switch {
		case len(raw) == 0 || raw[0] == '[':
			continue
		case raw[0] == '{':
			if strings.Count(scope, ".") < 3 && (scope != "" || strings.Contains(strings.ToLower(key), "usage") || key == "tokens") {
				inner, _ := input.ShapeOf(raw)
				header, cells = flatten(inner.Fields, scope+key+".", header, cells)
			}
			continue
		case raw[0] == '"':
			_ = fastjson.Unmarshal(raw, &text) // the record was valid
		}
		header, cells = append(header, scope+key), append(cells, text)
	}
	return header, cells
}

// withNestedCache adds the counts of the cache that a gateway keeps in a usage object further down, as in LiteLLM's metadata.usage_object.
// They come last, so that the row's own columns go first.
func withNestedCache(fields map[string]fastjson.RawMessage, header, cells []string) (_, _ []string) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !bytes.Contains(fields[key], []byte("usage")) || slices.Contains(header, key) {
			continue
		}
		inner, _ := input.ShapeOf(fields[key])
		names, values := flatten(inner.Fields, "", nil, nil)
		for i, name := range names {
			h, known := headingOf(name)
			if known && colCached <= h.column && h.column <= colCacheWriteShort && strings.Contains(name, ".") && !strings.Contains(name, "total") {
				header, cells = append(header, name), append(cells, values[i])
			}
		}
	}
	return header, cells
}

// severalPasses is the call that a usage object describes, if that is more than one prompt.
func severalPasses(object []byte) *build.Call {
	if !bytes.Contains(object, []byte(`"iterations"`)) && !bytes.Contains(object, []byte(`"server_tool_use"`)) {
		return nil
	}
	var usage api.Usage
	if fastjson.Unmarshal(object, &usage) != nil {
		return nil
	}
	if c := chat.Call(&usage); c.Summed || c.Side != nil || c.Rewrite != nil {
		return &c
	}
	return nil
}

func isUsageJSON(s input.Shape) bool {
	header, cells := flatten(s.Fields, "", nil, nil)
	l := layoutOf(header)
	return l.isUsage() && l.has(colSession) && l.has(colOutput) && l.counts(cells)
}

func readUsageJSON(src *build.Source) error {
	table := newTable(src)
	var l *layout
	var last []string
	for fields := range input.LineRecords[map[string]fastjson.RawMessage](src.File) {
		header, cells := flatten(*fields, "", nil, nil)
		header, cells = withNestedCache(*fields, header, cells)
		if l == nil || !slices.Equal(header, last) {
			l, last = layoutOf(header), header
		}
		if !l.isUsage() || !l.has(colSession) || !l.has(colOutput) {
			src.Bad("not a usage row: it needs session, prompt_tokens and output_tokens")
		} else if err := table.add(l, cells, severalPasses((*fields)["usage"])); err != nil {
			return fmt.Errorf("line %d: %w", src.Line, err)
		}
	}
	return table.finish()
}
