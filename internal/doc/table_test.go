package doc

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/ctxbench/ctxbench/internal/words"
)

func written(t testing.TB, table Block, f Format) string {
	t.Helper()
	var b strings.Builder
	if err := Write(&b, f, nil, func() Block { return table }, func() Document { return Document{table} }); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func CheckTerminal(t testing.TB, text string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if ansi.StringWidth(line) > LineWidth || strings.ContainsFunc(line, words.Hidden) {
			t.Errorf("line is too wide or not plain text: %q", line)
		}
	}
}

func TestTableLayout(t *testing.T) {
	table := Block{
		Title: "Title", Columns: []string{"name", ">n"},
		Rows: [][]string{{"a", "1,000"}, {"longer"}, {"b", "2", "extra"}}, Notes: []string{"One.", "Two."},
	}
	for f, want := range map[Format]string{
		Text:     "Title\n\nname        n\n------  -----\na       1,000\nlonger\nb           2\n\nOne.\nTwo.\n",
		Markdown: "### Title\n\n| name | n |\n| --- | --: |\n| a | 1,000 |\n| longer |  |\n| b | 2 |\n\nOne.\n\nTwo.\n",
		CSV:      "name,n\na,\"1,000\"\nlonger,\nb,2\n",
	} {
		if got := written(t, table, f); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", f, got, want)
		}
	}
}

func TestWideTableWrapsAndLosesNothing(t *testing.T) {
	table := Block{
		Columns: []string{"a", "~b", ">c"},
		Rows:    [][]string{{strings.Repeat("x", 150), strings.Repeat("語y ", 90), "1,234,567"}},
	}
	got := written(t, table, Text)
	CheckTerminal(t, got)
	if strings.Count(got, "x") != 150 || strings.Count(got, "語") != 90 || !strings.Contains(got, "1,234,567") {
		t.Errorf("text was lost:\n%s", got)
	}
}

func TestTextStaysText(t *testing.T) {
	if got, want := words.Line("a\x1b[2J\n\u202eb\u009b\xff"), `a\x1b[2J\n\u202eb\u009b`+"\ufffd"; got != want {
		t.Errorf("Line = %q, want %q", got, want)
	}
	for text, want := range map[string]string{
		"<b>a|b</b>": `&lt;b&gt;a\|b&lt;/b&gt;`, "![x](http://e.test)": `!\[x\](http\://e.test)`, "_a_ false_stops": `\_a\_ false_stops`,
		"- item": `\- item`, "1. item": `1\. item`, "-1.5": "-1.5", "1.5": "1.5", "www.e.test": `www\.e.test`, "`a` *b*": "\\`a\\` \\*b\\*",
	} {
		if got := markdownText(text); got != want {
			t.Errorf("markdownText(%q) = %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"=1+1": "'=1+1", " @x": "' @x", "-1+1": "'-1+1", "+Inf": "'+Inf", "\t=1": `\t=1`, "-0.25": "-0.25", "-3": "-3", "a=b": "a=b",
	} {
		rows, err := csv.NewReader(strings.NewReader(written(t, Block{Columns: []string{"c"}, Rows: [][]string{{text}}}, CSV))).ReadAll()
		if err != nil || rows[1][0] != want {
			t.Errorf("CSV of %q = %q, %v; want %q", text, rows, err, want)
		}
	}
}

func TestJSONEscapesWithoutChangingValues(t *testing.T) {
	const name = "é\u202e\u009b\x1b<x>"
	var b strings.Builder
	var back string
	if err := WriteJSON(&b, name); err != nil {
		t.Fatal(err)
	}
	CheckTerminal(t, b.String())
	if err := json.Unmarshal([]byte(b.String()), &back); err != nil || back != name {
		t.Errorf("read back %q, %v", back, err)
	}
}

func TestALimitedTableSaysWhatItLeavesOutAndAnEmptyOneIsNotShown(t *testing.T) {
	table := Table("Title", "name")
	if got := written(t, table, Text); got != "" || Section("Heading", table, Prose()) != nil {
		t.Errorf("a table with no rows gives %q, or a section", got)
	}
	table.Add("a")
	table.Add("b")
	if got, want := written(t, table.Limit(1, "CSV"), Text), "Title (1 of 2; CSV has all)\n\nname\n----\na\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if title := table.Limit(2, "CSV").Title; title != "Title" {
		t.Errorf("a whole table has the title %q", title)
	}
}
