package transcript_test

import (
	"path"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func corpusSessions(t *testing.T, name string) []*transcript.Session {
	t.Helper()
	in, err := transcript.Read(t.Context(), []string{corpus.Path(t, name)}, transcript.Options{Strict: true})
	if err != nil {
		t.Fatal(err)
	}
	logtest.WantSame(t, "unknown records", in.Unknown, nil)
	for _, s := range in.Sessions {
		logtest.CheckSizes(t, s)
	}
	return in.Sessions
}

// Each file is read alone, as the corpus sums it. There are no exceptions.
func TestCorpusOfOtherFormats(t *testing.T) {
	for _, row := range corpusRows(t) {
		if row.format == "pi" || row.format == "codex" || strings.HasPrefix(row.format, "claude-code") {
			continue
		}
		t.Run(row.file, func(t *testing.T) {
			sessions, want := corpusSessions(t, row.file), 1
			if path.Base(row.file) == "eval-output.jsonl" {
				want = 3
			}
			logtest.WantSame(t, "sessions", len(sessions), want)
			logtest.WantSame(t, "format", sessions[0].Format, row.format)
			logtest.WantSame(t, "totals", logtest.SumTotals(sessions), row.want)
		})
	}
}

func TestCorpusSessionsThatSpanFiles(t *testing.T) {
	for _, folder := range []string{"openai-chat/request-log", "atif/summarized"} {
		var want session.Totals
		for _, row := range corpusRows(t) {
			if path.Dir(row.file) == folder {
				want.Calls += row.want.Calls
				want.PromptTokens += row.want.PromptTokens
				want.OutputTokens += row.want.OutputTokens
				want.PeakPromptTokens = max(want.PeakPromptTokens, row.want.PeakPromptTokens)
				want.Compactions += row.want.Compactions
			}
		}
		sessions := corpusSessions(t, folder)
		logtest.WantSame(t, folder+": sessions", len(sessions), 1)
		logtest.WantSame(t, folder, sessions[0].Totals(), want)
	}
}

func TestCorpusWithoutUsage(t *testing.T) {
	// The first two are the api_calls that the logs state. The request has two replies in its history.
	for name, calls := range map[string]int{
		"swe-agent/text-actions.traj": 12, "swe-agent/function-calling.traj": 13, "anthropic-messages/request-trimmed.json": 2 + 1,
	} {
		s := corpusSessions(t, name)[0]
		logtest.WantSame(t, name, len(s.Calls), calls)
		logtest.WantSame(t, name+": format", s.Format, path.Dir(name))
		logtest.WantSame(t, name+": evidence", s.Has, session.Evidence{Text: true, Tokens: true, Needs: true, Edits: true})
	}
	// That log states only a sum of its prompts, by another tokenizer.
	const sent = 122_612
	if got := corpusSessions(t, "swe-agent/text-actions.traj")[0].Totals().PromptTokens; got < sent*98/100 || got > sent*102/100 {
		t.Errorf("estimated %d prompt tokens, and %d were sent", got, sent)
	}
}
