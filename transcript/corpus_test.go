package transcript_test

import (
	"encoding/csv"
	"os"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// corpusRow is a line of the corpus's own sums.
type corpusRow struct {
	file, format string
	want         session.Totals
}

func corpusRows(t testing.TB) []corpusRow {
	t.Helper()
	f, err := os.Open(corpus.Path(t, "expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close() //nolint:errcheck // it was only read
	reader := csv.NewReader(f)
	reader.Comma = '\t'
	table, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var rows []corpusRow
	for _, fields := range table[1:] {
		var n [6]int
		for i := range n {
			if n[i], err = strconv.Atoi(fields[2+i]); err != nil {
				t.Fatal(err)
			}
		}
		rows = append(rows, corpusRow{fields[0], fields[1], session.Totals{
			Calls: n[0], PromptTokens: n[1], CacheReadTokens: n[2], OutputTokens: n[3], PeakPromptTokens: n[4], Compactions: n[5],
		}})
	}
	return rows
}

func TestCorpusOfAgentLogs(t *testing.T) {
	// Where our sums are more right. The figures are from the logs' own records.
	exceptions := map[string]func(*session.Totals){
		// The last line holds a call and a compaction with no line end between them.
		"pi/v1-opus-images-joined-line.jsonl": func(t *session.Totals) {
			t.Calls++
			t.PromptTokens += 131_117
			t.CacheReadTokens += 130_604
			t.OutputTokens += 23
			t.Compactions++
		},
		// In four calls that searched the web, the usage is more than the next prompt.
		"codex/two-compactions-joined-line.jsonl": func(t *session.Totals) { t.SideCalls = 4 },
		// The file opens with a copy of its parent's history, whose last running total is this.
		"codex/forked-subagent.jsonl": func(t *session.Totals) {
			t.Calls -= 103
			t.PromptTokens -= 14_039_154
			t.CacheReadTokens -= 13_107_456
			t.OutputTokens -= 42_698
		},
	}
	for _, row := range corpusRows(t) {
		switch row.format {
		case "pi", "claude-code", "claude-code-subagent", "codex":
		default:
			continue
		}
		t.Run(row.file, func(t *testing.T) {
			in, err := transcript.Read(t.Context(), []string{corpus.Path(t, row.file)}, transcript.Options{})
			if err != nil {
				t.Fatal(err)
			}
			var counted []*transcript.Session
			for _, s := range in.Sessions {
				logtest.CheckSizes(t, s)
				// The row of a main log leaves out the subagents in it.
				if row.format != "claude-code" || !s.Subagent {
					counted = append(counted, s)
				}
			}
			if len(counted) != 1 || len(in.Unknown) > 0 {
				t.Errorf("%d sessions and unknown records %v, want 1 and none", len(counted), in.Unknown)
			}
			if except := exceptions[row.file]; except != nil {
				except(&row.want)
			}
			if diff := cmp.Diff(row.want, logtest.SumTotals(counted)); diff != "" {
				t.Errorf("totals (-want +got):\n%s", diff)
			}
		})
	}
}
