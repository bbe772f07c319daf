package explain

import (
	"encoding/json"
	"io"
	"regexp"
	"testing"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/reporttest"
)

func TestExplanations(t *testing.T) {
	policies, err := replay.Contenders("reactive-only", "hard-guard", "guard-compaction")
	if err != nil {
		t.Fatal(err)
	}
	explanations, err := replay.Explain(t.Context(), reporttest.Turns(), replay.Options{Routes: reporttest.Small(), Policies: policies})
	if err != nil {
		t.Fatal(err)
	}
	write := func(f doc.Format, all bool) string {
		return reporttest.Output(t, func(w io.Writer) error { return Write(w, f, explanations, all) })
	}
	folded := write(doc.Text, false)
	reporttest.CheckTerminal(t, folded)
	reporttest.Says(t, folded, "2-25 50,000 - 50,000 send ok", "26 52,000 - 52,000 send ok at try 2", "24 48,000 47,001 48,000 stop not sent",
		"21 42,000 40,800 42,000 compact ok")
	const calls = 60 + 24 + 60
	if rows := regexp.MustCompile(`(?m)^ *\d+ .* (send|stop|compact) `).FindAllString(write(doc.Text, true), -1); len(rows) != calls {
		t.Errorf("%d rows unfolded, want %d", len(rows), calls)
	}
	if rows := reporttest.Records(t, write(doc.CSV, false)); len(rows) != calls {
		t.Errorf("%d rows of CSV, want %d", len(rows), calls)
	}
	var back struct {
		Schema       int
		Explanations []struct{ Steps []any }
	}
	if err := json.Unmarshal([]byte(write(doc.JSON, false)), &back); err != nil || back.Schema != 1 || len(back.Explanations[2].Steps) != 60 {
		t.Errorf("JSON: %+v, %v", back, err)
	}
}
