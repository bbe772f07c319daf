// Package reporttest helps the tests of the reports.
package reporttest

import (
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Turns is a session whose call k has a prompt of 2,000 k tokens, so that call 26 is the first not to fit on small.
func Turns() []*session.Session {
	return []*session.Session{fixtures.Turns(60, 1000, 1000, 1000)}
}

// Small is a route with a window of 51,000 on input alone, and a reserve of 4,000.
func Small() []simulator.Spec {
	return []simulator.Spec{{Name: "small", Model: "claude-sonnet-4-5", Window: 51_000, Limit: "input", OutputReserve: new(4000),
		SummaryTokens: 2000}}
}

// Replayed runs some policies over sessions.
func Replayed(t testing.TB, sessions []*session.Session, options replay.Options, specs ...string) *replay.Result {
	t.Helper()
	var err error
	if options.Policies, err = replay.Contenders(specs...); err != nil {
		t.Fatal(err)
	}
	r, err := replay.Run(t.Context(), sessions, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// Output is the text that a writer of reports writes.
func Output(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// Says checks for phrases, whatever the spacing and wrapping. One that starts with ! must be absent.
func Says(t testing.TB, text string, phrases ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	for _, phrase := range phrases {
		if wanted, absent := strings.CutPrefix(phrase, "!"); strings.Contains(flat, wanted) == absent {
			t.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

// Records reads CSV into a map for each row.
func Records(t testing.TB, text string) []map[string]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll() // it fails unless the table is rectangular
	if err != nil {
		t.Fatal(err)
	}
	named := make([]map[string]string, len(rows)-1)
	for i, row := range rows[1:] {
		named[i] = map[string]string{}
		for c, cell := range row {
			named[i][rows[0][c]] = cell
		}
	}
	return named
}

// CheckTerminal fails if a line is too wide for a terminal, or has a control character.
func CheckTerminal(t testing.TB, text string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if utf8.RuneCountInString(line) > doc.LineWidth || strings.ContainsFunc(line, words.Hidden) {
			t.Errorf("line is too wide or not plain text: %q", line)
		}
	}
}

// Contents reads each file of a folder.
func Contents(t testing.TB, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = string(data)
	}
	return files
}

// SVGText checks that a plot is well-formed and only draws, and returns its text.
func SVGText(t testing.TB, svg string) string {
	t.Helper()
	var text strings.Builder
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text.String()
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			text.Write(token)
		case xml.StartElement:
			attributes := fmt.Sprint(token.Attr)
			if !slices.Contains([]string{"svg", "g", "path", "text"}, token.Name.Local) || strings.Contains(attributes, "NaN") ||
				strings.Contains(attributes, "Inf") {
				t.Fatalf("unexpected element %v", token)
			}
		}
	}
}

// Hostile is a name with the markup of every format in it.
const Hostile = "<img src=/leak>\"'&</text>|[a](b)```\x1b\u202e\n"
