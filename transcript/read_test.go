package transcript_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func ExampleRead() {
	log := `{"type":"session","id":"demo","cwd":"/app"}
{"type":"message","message":{"role":"user","content":"Why does the build fail?"}}
{"type":"message","message":{"role":"assistant","content":"Let me look.","usage":{"input":1206,"output":4}}}
{"type":"message","message":{"role":"toolResult","content":"undefined: parseHeader"}}
{"type":"message","message":{"role":"assistant","content":"A name is wrong.","usage":{"input":12,"cacheRead":1206,"output":5}}}`

	in, err := transcript.Read(context.Background(), []string{"-"}, transcript.Options{Stdin: strings.NewReader(log)})
	if err != nil {
		fmt.Println(err)
		return
	}
	s := in.Sessions[0]
	fmt.Println(s.Format, "with a prefix of", s.Prefix.Size, "and prompts of", s.Prompts())
	// Output: pi with a prefix of 1200 and prompts of [1206 1218]
}

func gzipped(t testing.TB, text string, times int) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	for range times {
		if _, err := io.WriteString(w, text); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestWaysToSaveALog(t *testing.T) {
	p := logtest.NewPiScript("s").Turns(1, 3).User("naïve 日本語 "+logtest.Prose(2*input.BufferBytes)).Reply(8000, 10)
	plain := p.String()
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(plain)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	packer, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	want := logtest.OnlySession(t, p)
	for name, content := range map[string]string{
		"gzip": gzipped(t, plain, 1), "zstd": string(packer.EncodeAll([]byte(plain), nil)),
		"UTF-8 mark": "\uFEFF" + plain, "UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE in gzip": gzipped(t, utf16(unicode.BigEndian), 1),
		"CRLF and blank lines": "\r\n" + strings.ReplaceAll(plain, "\n", "\r\n \r\n"),
		"no last line end":     strings.TrimSpace(plain),
		"indented":             strings.ReplaceAll(plain, `{"`, "{\n  \""),
		"one array":            "[" + strings.Join(p.Lines, ",") + "]",
		"an indented array":    "[\n " + strings.Join(p.Lines, ",\n ") + "\n]\n",
		"counts as floats":     strings.ReplaceAll(plain, `"output":1000`, `"output":1000.0`),
	} {
		t.Run(name, func(t *testing.T) {
			in := logtest.InputOf(t, "log", content)
			in.Sessions[0].File = want.File
			logtest.WantSame(t, "input", in, &transcript.Input{Sessions: []*transcript.Session{want}, Files: 1, Unknown: map[string]int{}})
		})
	}
}

func TestBrokenCharactersAreText(t *testing.T) {
	log := logtest.NewPiScript("s").User("MARK").Reply(1000, 10).String()
	for _, broken := range []string{"\xff", `\ud800`} {
		m := logtest.InputOf(t, "log", strings.Replace(log, "MARK", "a"+broken+"b", 1)).Sessions[0].Messages[0]
		logtest.WantSame(t, "bytes and characters, with a replacement character", []int{m.Bytes, m.NonASCII}, []int{5, 1})
	}
}

func TestDamagedLines(t *testing.T) {
	// Line 1 is the header, and lines 3, 5 and 7 are the calls.
	l := logtest.NewPiScript("s").Turns(1, 3).Lines
	usage := func(value string) string { return strings.Replace(l[4], `"input":4000`, `"input":`+value, 1) }
	deep := strings.Repeat("[", input.MaxNesting+1) + strings.Repeat("]", input.MaxNesting+1)
	for _, tc := range []struct {
		name, rest, skip string
		calls            int
	}{
		{"joined", l[4] + l[5] + "\n" + l[6], "log:5 recovered", 3},
		{"cut, with the next appended", l[5][:90] + l[4] + "\n" + l[6], "log:5 bad-line", 3},
		{"still being written", l[4] + "\n" + l[5] + "\n" + l[6][:90], "log:7 unfinished", 2},
		{"not JSON", "SECRET\n" + l[6], "log:5 bad-line", 2},
		{"not an object", `"SECRET"` + "\n" + l[6], "log:5 bad-line", 2},
		{"negative usage", usage("-5") + "\n" + l[6], "log:5 bad-line", 3},
		{"absurd usage", usage("1e300") + "\n" + l[6], "log:5 bad-line", 3},
		{"usage as text", usage(`"SECRET"`) + "\n" + l[6], "log:5 bad-line", 3},
		{"too deep", `{"type":"custom","data":` + deep + "}\n" + l[6], "log:5 bad-line", 2},
	} {
		t.Run(tc.name, func(t *testing.T) {
			log := strings.Join(l[:4], "\n") + "\n" + tc.rest
			in := logtest.InputOf(t, "log", log)
			logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{tc.skip})
			logtest.WantSame(t, "calls", len(in.Sessions[0].Calls), tc.calls)
			_, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: strings.NewReader(log), Strict: true})
			if err == nil || strings.Contains(err.Error(), "SECRET") || !strings.HasPrefix(err.Error(), "-:") {
				t.Errorf("strict reading gives %v, want the line and none of its text", err)
			}
		})
	}
}

func TestStrayAndDamagedFiles(t *testing.T) {
	log := logtest.NewPiScript("s").Turns(1, 3).String()
	packed := gzipped(t, log, 1)
	in := logtest.InputOf(t,
		".git/log", logtest.NewPiScript("hidden").Turns(1, 1).String(),
		"a-log", log,
		"b-binary", "\x7fELF\x00\x00"+log,
		"c-empty", "",
		"c-endless", logtest.Prose(input.BufferBytes)+"\n"+log,
		"d-readme", "# Logs\nA line looks like this:\n"+`{"role":"user","content":"hi"}`+"\n",
		"e-config", "{\n // a comment\n \"strict\": true\n}",
		"f-idle", logtest.NewPiScript("idle").User("hello").String(),
		"g-cut-gzip", packed[:len(packed)-20],
		"h-cut-document", "[\n"+`{"role":"user","content":"hi"},`+"\n"+`{"role":"assis`,
		"i-noise", log+strings.Repeat("{x}\n", input.MaxBadLines+1),
	)
	logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{
		"b-binary:0 not-transcript", "c-empty:0 not-transcript", "c-endless:0 not-transcript",
		"d-readme:0 not-transcript", "e-config:0 not-transcript",
		"f-idle:0 no-calls", "g-cut-gzip:0 unreadable", "h-cut-document:0 unreadable", "i-noise:0 unreadable",
	})
	logtest.WantSame(t, "sessions and files", []int{len(in.Sessions), in.Files}, []int{1, 10})
}

// endless repeats a byte for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestLimitsAreRefusals(t *testing.T) {
	header := logtest.NewPiScript("s").String()
	bomb := gzipped(t, header, 1) + strings.Repeat(gzipped(t, strings.Repeat(" ", 1<<20)+"\n", 4), 1000)
	for want, stdin := range map[string]io.Reader{
		"over 256 MiB":      io.MultiReader(strings.NewReader(header), endless('x')),
		"over 500 times it": strings.NewReader(bomb),
	} {
		if _, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: stdin}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

func TestPathErrors(t *testing.T) {
	dir := logtest.FolderOf(t, "notes/todo.txt", "milk", "log", logtest.NewPiScript("s").Turns(1, 1).String(), "idle", logtest.NewPiScript("s").String())
	at := func(name string) string { return filepath.Join(dir, name) }
	for want, paths := range map[string][]string{
		at("gone") + ": ": {at("log"), at("gone")},
		"todo.txt: not a transcript; the formats are ": {at("log"), at("notes/todo.txt")},
		"no session in " + at("notes"):                 {at("notes")},
		"no call to a model":                           {at("idle")},
	} {
		_, err := transcript.Read(t.Context(), paths, transcript.Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, want)
		}
	}
}

func TestLinks(t *testing.T) {
	dir := logtest.FolderOf(t, "logs/log", logtest.NewPiScript("s").Turns(1, 1).String())
	for link, target := range map[string]string{"named": "logs", "logs/loop": ".", "logs/self": "self", "logs/again": "log"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip("no symbolic links here:", err)
		}
	}
	in, err := transcript.Read(t.Context(), []string{filepath.Join(dir, "named")}, transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{"log:0 duplicate", "loop:0 not-transcript", "self:0 not-transcript"})
}

func TestCancelLeavesABlockedRead(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close() //nolint:errcheck // it cannot fail
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(w, "{") // returns once Read is waiting for more
		cancel()
	}()
	if _, err := transcript.Read(ctx, []string{"-"}, transcript.Options{Stdin: r}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestOrderAndProgressOnAnyCores(t *testing.T) {
	var files []string
	size := 0
	for i := range 30 {
		files = append(files, fmt.Sprint("log", i), logtest.NewPiScript(fmt.Sprint(i%20)).Turns(1, 1+i%7).String())
		size += len(files[len(files)-1])
	}
	dir := logtest.FolderOf(t, files...)
	read := func(cores int) *transcript.Input {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		var last [2]int64
		in, err := transcript.Read(t.Context(), []string{dir}, transcript.Options{Progress: func(done, total int64) { last = [2]int64{done, total} }})
		if err != nil {
			t.Fatal(err)
		}
		logtest.WantSame(t, "last progress", last, [2]int64{int64(size), int64(size)})
		return in
	}
	logtest.WantSame(t, "input", read(8), read(1))
}

func TestValidateFindsFaults(t *testing.T) {
	for want, spoil := range map[string]func(*transcript.Session){
		"no id":              func(s *transcript.Session) { s.ID = "" },
		"no calls":           func(s *transcript.Session) { s.Calls = nil },
		"negative":           func(s *transcript.Session) { s.Messages[0].Size = -1 },
		"reasoning":          func(s *transcript.Session) { s.Messages[1].Reasoning = 1001 },
		"follows no reply":   func(s *transcript.Session) { s.Messages[0].Role = 2 },
		"lacks messages":     func(s *transcript.Session) { s.Calls[1].Messages = 1 },
		"past the last":      func(s *transcript.Session) { s.Calls[1].Messages = 4 },
		"not an assistant":   func(s *transcript.Session) { s.Calls[1].Messages = 2 },
		"time":               func(s *transcript.Session) { s.Calls[1].At = -1 },
		"impossible":         func(s *transcript.Session) { s.Calls[0].Usage.CacheRead = 2001 },
		"not in the prompt":  func(s *transcript.Session) { s.Calls[0].Needs = [][]int32{{1}} },
		"compaction 0: its ": func(s *transcript.Session) { s.Compactions = []session.Compaction{{Call: 3}} },
	} {
		s := logtest.OnlySession(t, logtest.NewPiScript("s").Turns(1, 2))
		spoil(s)
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// FuzzRead holds that any input gives an error that blames the input, or sessions that add up.
func FuzzRead(f *testing.F) {
	pi := logtest.NewPiScript("s").User("a_b.go").Reply(900, 9, logtest.Fields{"type": "thinking"},
		logtest.PiToolCall(logtest.Fields{"p": "a_b.go"})).Result("x").Stop("aborted", 950, 1)
	claude := logtest.NewClaudeScript().User("a").Block("m", logtest.ClaudeUsage(900, 9), logtest.ToolUse("t")).Result("t", 2).Compaction("auto").Reply(500, 2)
	codex := logtest.NewCodexScript("gpt-5.4").Turn(2, 900, 9, 7).Asks().Output("x").Usage(950, 5, 1).Record("compacted", logtest.Fields{}).Turn(1, 300, 2, 1)
	for _, seed := range []string{
		pi.String() + pi.Fork("f").Compaction().Reply(400, 1).String(), claude.String(), codex.String(),
		strings.Replace(claude.String(), `"parentUuid":null`, `"parentUuid":"u2"`, 1),
		strings.ReplaceAll(codex.String(), "00:00:1", "00:00:0"),
		strings.ReplaceAll(pi.String(), "900", "99999999"),
		"[\n" + `{"traj":[{"role":"tool","content":"x"},{"role":"assistant","content":[{"type":"image_url"}]}]}]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		in, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: bytes.NewReader(data)})
		if errors.Is(err, build.ErrInvalidSession) {
			t.Fatal(err)
		}
		if err != nil {
			return
		}
		ids := map[string]bool{}
		for _, s := range in.Sessions {
			if ids[s.ID] {
				t.Errorf("two sessions are %s", s.ID)
			}
			// A trace states its own sizes.
			if ids[s.ID] = true; !bytes.Contains(data, []byte("ctxbench")) {
				logtest.CheckSizes(t, s)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	for _, format := range []string{"pi", "claude-code", "codex"} {
		b.Run(format, func(b *testing.B) {
			paths := []string{corpus.Path(b, format)}
			opts := transcript.Options{Progress: func(_, total int64) { b.SetBytes(total) }}
			for b.Loop() {
				if _, err := transcript.Read(b.Context(), paths, opts); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
