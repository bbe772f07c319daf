package transcript_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// samples maps each synthetic sample to its format. Their README has the figures.
var samples = map[string]string{
	"pi.jsonl": "pi", "claude-code.jsonl": "claude-code", "codex.jsonl": "codex", "opencode.json": "opencode",
	"gemini-cli.json": "gemini-cli", "gemini-cli.jsonl": "gemini-cli", "atif.json": "atif",
	"mini-swe-agent.traj.json": "mini-swe-agent", "swe-agent.traj": "swe-agent",
	"openhands-events.json": "openhands", "openhands-output.jsonl": "openhands",
	"message-list.json": "openai-chat", "openai-requests.jsonl": "openai-chat", "anthropic-messages.jsonl": "anthropic-messages",
	"opencode-2.json": "opencode", "atif-2.atif.jsonl": "atif", "atif-2.atif-e.jsonl": "atif", "qwen-code.jsonl": "qwen-code",
	"ai-sdk.json": "ai-sdk", "jan.jsonl": "jan", "openhands-sdk.json": "openhands-sdk",
	"openclaw-cold.jsonl": "openclaw", "copilot-cli.jsonl": "copilot-cli", "cline.messages.json": "cline", "goose.json": "goose",
	"otel-jaeger.json": "otel", "otel-otlp.json": "otel", "usage.csv": "usage", "usage.jsonl": "usage", "live.trace.jsonl": "trace",
}

var sampleTotals = session.Totals{
	Calls: 4, PromptTokens: 1200 + 1500 + 1650 + 1720, CacheReadTokens: 1200 + 1500 + 1650,
	OutputTokens: 50 + 80 + 30 + 20, PeakPromptTokens: 1720,
}

func TestSamples(t *testing.T) {
	for name, format := range samples {
		t.Run(name, func(t *testing.T) {
			s := logtest.SessionIn(t, logtest.Sample(t, name))
			logtest.WantSame(t, "format", s.Format, format)
			logtest.WantSame(t, "calls", len(s.Calls), 4)
			has, roles := session.Evidence{Usage: true, Cache: true, Times: true, Text: true, Needs: true, Edits: true}, "uatataua"
			switch {
			case format == "usage":
				has.Text, has.Needs, has.Edits, roles = false, false, false, "uauauaua"
			case format == "trace":
				has.Needs, has.Edits = false, false
			case format == "swe-agent":
				has, roles = session.Evidence{Text: true, Tokens: true, Needs: true, Edits: true}, "uatatata"
			case name == "message-list.json":
				has = session.Evidence{Text: true, Tokens: true, Needs: true, Edits: true}
			}
			logtest.WantSame(t, "evidence", s.Has, has)
			logtest.WantSame(t, "roles", logtest.RolesOf(s), roles)
			if has.Usage {
				logtest.WantSame(t, "totals", s.Totals(), sampleTotals)
				logtest.WantSame(t, "prompts", s.Prompts(), []int{1200, 1500, 1650, 1720})
				logtest.WantSame(t, "sizes", logtest.MessageSizes(s)[1:], []int{50, 250, 80, 70, 30, 40, 20})
				logtest.WantSame(t, "seconds", logtest.CallSeconds(s), []int{0, 10, 20, 60})
				logtest.WantSame(t, "a model is named", slices.ContainsFunc(s.Calls, func(c session.Call) bool { return c.Model == "" }), false)
			}
			if has.Text {
				var measures []int
				for _, m := range s.Messages {
					measures = append(measures, m.Bytes)
				}
				logtest.WantSame(t, "bytes", measures, []int{
					len("Why is the price of tea wrong?"),
					len(`I will look for the prices.list_files{"folder":"shop"}`),
					len("shop/prices.toml\nshop/opening_hours.toml"),
					len(`One file holds them.read_file{"path":"shop/prices.toml"}`),
					len("tea = 250\ncoffee = 3.10\ncake = 4.00"),
					len("Tea is in cents, and the rest in euros."),
					len("Thanks. Is there anything else?"),
					len("No, that is all."),
				})
				logtest.WantSame(t, "role of the prefix", s.Prefix.Role, estimator.System)
			}
			if has.Needs {
				logtest.WantSame(t, "the second call reads a file that the first result named", s.Calls[1].Needs, [][]int32{{2}})
			}
		})
	}
}

func TestEveryFormatHasASample(t *testing.T) {
	in := logtest.ReadFolder(t, sampleFiles(t))
	logtest.WantSame(t, "sessions", len(in.Sessions), len(samples))
	logtest.WantSame(t, "skipped", in.Skipped, nil)
	logtest.WantSame(t, "unknown records", in.Unknown, nil)
	for _, f := range transcript.Formats() {
		if !slices.ContainsFunc(in.Sessions, func(s *transcript.Session) bool { return s.Format == f.Name }) {
			t.Errorf("no sample of %s", f.Name)
		}
	}
}

func sampleFiles(t testing.TB) map[string]string {
	files := map[string]string{}
	for name := range samples {
		files[name] = logtest.Sample(t, name)
	}
	return files
}

func TestTracesOfTheSamples(t *testing.T) {
	var files []string
	for name, text := range sampleFiles(t) {
		files = append(files, name, text)
	}
	checkTraces(t, logtest.FolderOf(t, files...), transcript.Options{})
}

func TestCopiesOfSamplesCountOnce(t *testing.T) {
	for name := range samples {
		t.Run(name, func(t *testing.T) {
			text := logtest.Sample(t, name)
			in := logtest.ReadFolder(t, map[string]string{"original": text, "windows": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")})
			logtest.WantSame(t, "sessions", in.Sessions, []*transcript.Session{logtest.SessionIn(t, text)})
		})
	}
}

// checkHostile holds that any input is refused, or gives sessions that are sound and that a trace can hold.
func checkHostile(t *testing.T, data []byte) {
	in, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: bytes.NewReader(data)})
	if errors.Is(err, build.ErrInvalidSession) {
		t.Fatalf("%v\n%s", err, data)
	} else if err != nil {
		return
	}
	for _, s := range in.Sessions {
		if bytes.Contains(bytes.ToLower(data), []byte("sized")) {
			s.Prompts() // a sized trace may state any sizes
		} else {
			logtest.CheckSizes(t, s)
		}
		trace := logtest.TraceOf(t, s)
		logtest.WantSame(t, "the trace of its trace", logtest.TraceOf(t, logtest.SessionIn(t, trace)), trace)
	}
	if t.Failed() {
		t.Fatalf("input:\n%s", data)
	}
}

func FuzzSamples(f *testing.F) {
	for name := range samples {
		f.Add([]byte(logtest.Sample(f, name)))
	}
	f.Add([]byte(logtest.TraceOf(f, fullSession())))
	f.Fuzz(checkHostile)
}

func TestSpellingsOfTimesInLogs(t *testing.T) {
	text := logtest.Sample(t, "atif.json")
	for _, spelling := range []string{"2026-03-01 14:00:10.000Z", "2026-03-01T15:00:10+0100", "2026-03-01T14:00:10"} {
		respelled := strings.Replace(text, "2026-03-01T14:00:10.000Z", spelling, 1)
		logtest.WantSame(t, "the sample has that time", respelled != text, true)
		logtest.WantSame(t, spelling, logtest.CallSeconds(logtest.SessionIn(t, respelled)), []int{0, 10, 20, 60})
	}
}

func TestExamplesInTheManual(t *testing.T) {
	for page, c := range map[string]struct {
		fence   string
		prompts []int
	}{"logs.md": {"```csv", []int{12_000, 15_400}}, "traces.md": {"```jsonl", []int{2400, 5900}}} {
		text := logtest.FileText(t, "../docs/"+page)
		_, example, _ := strings.Cut(text, c.fence)
		example, _, _ = strings.Cut(example, "```")
		logtest.WantSame(t, page, logtest.RecordedPrompts(logtest.SessionIn(t, example)), c.prompts)
		logtest.WantRefusal(t, text, "not a transcript")
	}
	manual := logtest.FileText(t, "../docs/logs.md")
	for _, f := range transcript.Formats() {
		logtest.WantSame(t, "the manual lists "+f.Name, strings.Contains(manual, "| `"+f.Name+"` |"), true)
	}
}

func TestSamplesGatheredIntoAnArray(t *testing.T) {
	for name := range samples {
		if text := logtest.Sample(t, name); strings.HasSuffix(name, ".jsonl") {
			array := "[\n" + strings.ReplaceAll(strings.TrimSpace(text), "\n", ",\n") + "\n]"
			got, err := logtest.TryText(t, array)
			if err != nil {
				t.Errorf("%s: %v", name, err)
				continue
			}
			logtest.WantSame(t, name, got, logtest.SessionsIn(t, text))
		}
	}
}

func TestUsageRowsAfterALogAreNotDroppedInSilence(t *testing.T) {
	for name, format := range samples {
		if format != "usage" {
			_, err := logtest.TryText(t, strings.TrimSpace(logtest.Sample(t, name)), logtest.Sample(t, "usage.jsonl"))
			logtest.WantSame(t, name+" is refused", err != nil, true)
		}
	}
}

func TestTracesOfSessionsThatShareAName(t *testing.T) {
	folder := t.TempDir()
	for name, rows := range map[string]string{"a.csv": "1,900,5\n1,950,5", "b.csv": "1,700,5"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("session,prompt,output\n"+rows), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	checkTraces(t, folder, transcript.Options{})
}
