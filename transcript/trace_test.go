package transcript_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/internal/tracefile"
	"github.com/ctxbench/ctxbench/transcript/recorder"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// firstReleaseSession sets every field that the first release stored.
func firstReleaseSession() *transcript.Session {
	measure := func(role estimator.Role) estimator.Measure {
		return estimator.Measure{Role: role, Bytes: 400, NonASCII: 3, Images: 1, Tokens: 90}
	}
	usage := session.Usage{Prompt: 200, CacheRead: 50, CacheWrite: 40, CacheWriteLong: 30, Output: 100, InputUSD: 0.3}
	return &transcript.Session{
		ID: "0123456789abcdef", Format: "pi", File: "/home/someone/log", Subagent: true, Window: 200_000,
		Prefix: session.Message{Measure: measure(estimator.System), Size: 100, Reasoning: 1},
		Messages: []session.Message{
			{Measure: measure(estimator.User), Size: 100},
			{Measure: measure(estimator.Assistant), Size: 100, Reasoning: 20},
			{Measure: measure(estimator.Tool), Size: 100},
			{Measure: measure(estimator.Assistant), Size: 100},
		},
		Calls: []session.Call{
			{Messages: 1, Replied: true, Model: "gpt-5", Usage: usage},
			{Messages: 3, At: 1500 * time.Microsecond, Model: "gpt-5", Usage: usage, DropsReasoning: true, Shrink: 7, Needs: [][]int32{{0, 2}, {1}}},
			{Messages: 3, Replied: true, At: 400*24*time.Hour + time.Millisecond},
		},
		Compactions: []session.Compaction{{Call: 2, Manual: true, Summarizer: usage}, {Call: 3}},
		Has:         session.Evidence{Usage: true, Cache: true, Times: true, Text: true, Tokens: true, Needs: true},
	}
}

// fullSession sets every field that a trace holds.
func fullSession() *transcript.Session {
	s := firstReleaseSession()
	s.Has.Triggers = true
	s.AgentVersion = "2.1.39"
	s.Traits = session.Traits{SummaryKeepsUsers: true, SummaryKeepsNoTail: true, InstructionsInFirstMessage: true, UsageOptional: true}
	s.Messages[1].ArgumentBytes = 40
	s.Messages[1].ThinkingBytes = 80
	result := &s.Messages[2]
	result.Kind, result.Error, result.SameFile = estimator.KindRead, true, 2
	result.Standing, result.Configures, result.RefersBack = true, true, 1
	s.Calls[1].MissReason = "tools_changed"
	s.Calls[1].Usage.Service = "fast+regional"
	s.Calls[1].Usage.CostUSD = 0.4
	usage := s.Calls[1].Usage
	s.Compactions[1] = session.Compaction{
		Call: 3, Kind: session.ServerSummary, Automatic: true, TriggerTokens: 500, Duration: time.Second,
		SummaryTokens: 60, KeptFrom: 1, Summarizer: usage, Model: "gpt-5-mini",
	}
	s.Side = []session.SideCall{{Call: 2, Kind: session.Warming, At: time.Second, Model: "gpt-5", Usage: usage}, {Call: 2, Kind: session.Search, Searches: 8}}
	s.ModelTags = map[string]string{"private": "7c1f"}
	s.Has.Edits, s.Calls[1].Edits = true, [][]int32{{0}}
	return s
}

func TestTraceHoldsEveryField(t *testing.T) {
	set := map[string]bool{}
	var walk func(path string, v reflect.Value)
	walk = func(path string, v reflect.Value) {
		set[path] = set[path] || !v.IsZero()
		switch v.Kind() {
		case reflect.Struct:
			if v.Type() == reflect.TypeFor[time.Time]() {
				return
			}
			for field, value := range v.Fields() {
				walk(path+"."+field.Name, value)
			}
		case reflect.Slice:
			for _, item := range v.Seq2() {
				walk(path, item)
			}
		}
	}
	s := fullSession()
	walk("Session", reflect.ValueOf(*s))
	// No trace holds the first seven, and a prefix is neither a result nor a reply.
	leftOut := regexp.MustCompile(`\.(FormerID|PrivateModels|Prices|Start|Tool|Project|Subject|Prefix\.Measure\.(Kind|Error|SameFile|ArgumentBytes|ThinkingBytes|Standing|Configures|RefersBack))$`)
	for path, isSet := range set {
		if !isSet && !leftOut.MatchString(path) {
			t.Errorf("set %s in fullSession, and store it in traces", path)
		}
	}
	logtest.WantSame(t, "session", logtest.SessionIn(t, logtest.TraceOf(t, s)), s)
}

// Users store traces, so these lines must mean the same to every later release.
func TestTraceVersion1(t *testing.T) {
	const usage = `"prompt":200,"cache_read":50,"cache_write":40,"cache_write_long":30,"output":100,"input_usd":0.3`
	const measure = `"bytes":400,"non_ascii":3,"images":1,"tokens":90,"size":100`
	const stored = `{"ctxbench_trace":1,"id":"0123456789abcdef","format":"pi","subagent":true,"window":200000,` +
		`"prefix":{"role":"system",` + measure + `,"reasoning":1},` +
		`"sized":{"lines":9,"usage":true,"cache":true,"times":true,"text":true,"tokens":true,"needs":true}}
{"role":"user",` + measure + `}
{"call":{"at_ms":0,"model":"gpt-5",` + usage + `}}
{"role":"assistant",` + measure + `,"reasoning":20}
{"role":"tool",` + measure + `}
{"call":{"at_ms":1.5,` + usage + `,"failed":true,"drops_reasoning":true,"shrink":7,"needs":[[0,2],[1]]}}
{"compaction":{"manual":true,"summarizer":{` + usage + `}}}
{"call":{"at_ms":34560000001,"model":""}}
{"role":"assistant",` + measure + `}
{"compaction":{}}
`
	logtest.WantSame(t, "written", logtest.TraceOf(t, firstReleaseSession()), stored)
	logtest.WantSame(t, "read", logtest.SessionIn(t, stored), firstReleaseSession())
}

// checkTraces writes a folder's traces, reads them back, and returns their size.
func checkTraces(t *testing.T, folder string, opts transcript.Options) (size int) {
	logs, err := transcript.Read(t.Context(), []string{folder}, opts)
	if err != nil {
		t.Fatal(err)
	}
	// Every string in a trace is a key, or the value of one of these.
	named := regexp.MustCompile(`"(id|agent_version|format|model|role|kind|service|miss_reason)":"[^"]*"|"[a-z_]+":`)
	out, want := t.TempDir(), map[string]*transcript.Session{}
	for _, s := range logs.Sessions {
		trace := logtest.TraceOf(t, s)
		if rest := named.ReplaceAllString(trace, ""); strings.Contains(rest, `"`) {
			t.Errorf("the trace of %s holds text", s.File)
		}
		if err := os.WriteFile(filepath.Join(out, tracefile.FileName(s.ID)), []byte(trace), 0o600); err != nil {
			t.Fatal(err)
		}
		size += len(trace)
		want[s.ID] = logtest.AsTraced(s)
	}
	traces, err := transcript.Read(t.Context(), []string{out}, transcript.Options{Strict: true})
	if err != nil {
		t.Fatal(err)
	}
	logtest.WantSame(t, "traces", len(traces.Sessions), len(logs.Sessions))
	for _, s := range traces.Sessions {
		if !reflect.DeepEqual(s.Calls, want[s.ID].Calls) || !reflect.DeepEqual(s.Messages, want[s.ID].Messages) {
			logtest.WantSame(t, want[s.ID].File, s, want[s.ID])
		}
		s.Calls, s.Messages = nil, nil
		rest := *want[s.ID]
		rest.Calls, rest.Messages = nil, nil
		logtest.WantSame(t, rest.File, s, &rest)
	}
	both, err := transcript.Read(t.Context(), []string{folder, out}, opts)
	if err != nil {
		t.Fatal(err)
	}
	logtest.WantSame(t, "logs and traces together", logtest.SumTotals(both.Sessions), logtest.SumTotals(logs.Sessions))
	return size
}

func TestTracesOfTheCorpus(t *testing.T) {
	folder := corpus.Path(t, ".")
	traced, raw := checkTraces(t, folder, transcript.Options{CountTokens: true}), 0
	err := filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			raw += int(info.Size())
		}
		return err
	})
	if err != nil || raw < 20*traced {
		t.Errorf("traces of %d bytes for logs of %d (%v), want 20 times smaller", traced, raw, err)
	}
	t.Logf("logs: %d bytes; traces: %d", raw, traced)
}

func TestTraceRefusals(t *testing.T) {
	trace := logtest.TraceOf(t, firstReleaseSession())
	lines := strings.SplitAfter(trace, "\n")
	logtest.WantRefusal(t, `{"ctxbench_trace":2,"id":{"new":"shape"}}`, "version 2", "upgrade ctxbench")
	logtest.WantRefusal(t, strings.Join(lines[:4], ""), "counts 9 lines, but 3 follow")
	logtest.WantRefusal(t, strings.Replace(trace, lines[3], "{oops\n", 1), "line 4")
	logtest.WantRefusal(t, strings.Replace(trace, "[[0,2],[1]]", "[[9]]", 1), "call 1", "need")
	logtest.WantRefusal(t, strings.Replace(trace, `"role":"tool"`, `"role":"robot"`, 1), "line 5", "role")
	logtest.WantRefusal(t, `{"ctxbench_trace":1}
{"role":"user","bytes":4}
{"role":"assistant","bytes":4}
{"call":{"prompt":9}}
{"role":"tool","bytes":4}`, "line 5", "before its reply")
	if err := transcript.WriteTrace(&bytes.Buffer{}, &transcript.Session{}); err == nil {
		t.Error("an invalid session was written")
	}
}

func TestConcatenatedTraces(t *testing.T) {
	other := fullSession()
	other.ID = "other"
	logtest.WantSame(t, "sessions", logtest.SessionsIn(t, logtest.TraceOf(t, fullSession()), logtest.TraceOf(t, other)), []*transcript.Session{fullSession(), other})
}

func TestTraceNameIsSafe(t *testing.T) {
	logtest.WantSame(t, "name", tracefile.FileName(fullSession().ID), "0123456789abcdef.trace.jsonl")
	safe, seen := regexp.MustCompile(`^[0-9a-f]{16}\.trace\.jsonl$`), map[string]bool{}
	for _, id := range []string{"../../etc/passwd", `C:\x`, "con", "CON", "a\nb", ".", strings.Repeat("x", 999), "0123456789ABCDEF"} {
		s := fullSession()
		s.ID = id
		name := tracefile.FileName(s.ID)
		if !safe.MatchString(name) || seen[name] {
			t.Errorf("id %q has the name %q", id, name)
		}
		seen[name] = true
		logtest.WantSame(t, "name of the trace's trace", tracefile.FileName(logtest.SessionIn(t, logtest.TraceOf(t, s)).ID), name)
	}
}

func TestTraceHidesUsersInModelNames(t *testing.T) {
	for model, want := range map[string]string{
		"litellm_proxy/anthropic/claude-sonnet-4-20250514": "litellm_proxy/anthropic/claude-sonnet-4-20250514",
		"some-new-model:7b":      "private",
		"alice/llama-3":          "llama-3",
		"ollama/alice/qwen3:32b": "ollama/qwen3:32b",
		"arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-sonnet-4-5-20250929-v1:0": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
		"arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/k2x9mqzt7rwp":                     "private",
		"projects/alice/locations/us/publishers/google/models/gemini-2.5-pro":                                   "us/google/models/gemini-2.5-pro",
		"/home/alice/models/alice.bin":  "private",
		"hosted_vllm//home/alice/tuned": "vllm/private",
		`C:\Users\alice\claude.bin`:     "claude-private",
		"ft:gpt-4o-mini:alice::9x":      "gpt-private",
	} {
		s := fullSession()
		s.Calls[0].Model = model
		got := logtest.SessionIn(t, logtest.TraceOf(t, s)).Calls[0].Model
		logtest.WantSame(t, model, got, want)
		before, _ := catalog.Lookup(model)
		after, known := catalog.Lookup(got)
		if !known {
			after.Name = before.Name
		}
		if !reflect.DeepEqual(before, after) {
			t.Errorf("%s resolves to other facts than %s", got, model)
		}
	}

	s := fullSession()
	s.ModelTags = nil // those mark the models that are replaced here
	s.Calls[0].Model, s.Calls[1].Model, s.Calls[2].Model = "/home/alice/merger", "/home/alice/payroll", "/home/alice/merger"
	trace := logtest.TraceOf(t, s)
	calls := logtest.SessionIn(t, trace).Calls
	logtest.WantSame(t, "models", []string{calls[0].Model, calls[1].Model, calls[2].Model}, []string{"private", "2/private", "private"})
	logtest.WantSame(t, "the trace's trace", logtest.TraceOf(t, logtest.SessionIn(t, trace)), trace)
}

func ExampleRecorder() {
	r := recorder.New(os.Stdout, "", estimator.Text(estimator.System, "You fix bugs."))
	r.Message(estimator.Text(estimator.User, "Why does the login test fail?"))
	r.Call("claude-sonnet-4-5", time.Now(), estimator.Usage{Prompt: 25, Output: 6})
	r.Message(estimator.Text(estimator.Assistant, "The token has expired."))
	if err := r.Err(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// {"ctxbench_trace":1,"prefix":{"role":"system","bytes":13}}
	// {"role":"user","bytes":29}
	// {"call":{"at_ms":0,"model":"claude-sonnet-4-5","prompt":25,"output":6}}
	// {"role":"assistant","bytes":22}
}

func TestRecordedTraceUndoesCompactions(t *testing.T) {
	var trace strings.Builder
	r := recorder.New(&trace, "alice@example.com", estimator.Measure{Bytes: 4000})
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	// Every message is 1,000 tokens at 4 bytes a token. The fourth prompt is a compacted one.
	for turn, prompt := range []int{2000, 4000, 6000, 2500, 4500} {
		r.Message(estimator.Measure{Role: estimator.User, Bytes: 4000})
		if turn == 3 {
			r.Compaction()
		}
		r.Call("gpt-5", start.Add(time.Duration(turn)*time.Minute), estimator.Usage{Prompt: prompt, CacheRead: 1000, Output: 1000})
		r.Message(estimator.Measure{Role: estimator.Assistant, Bytes: 4000})
	}
	if text := trace.String(); r.Err() != nil || strings.Contains(text, "alice") || strings.Contains(text, fmt.Sprint(start.Unix())) {
		t.Errorf("error %v, or a name or a date in:\n%s", r.Err(), text)
	}
	s := logtest.SessionIn(t, trace.String())
	logtest.WantSame(t, "prompts", s.Prompts(), []int{2000, 4000, 6000, 8000, 10_000})
	logtest.WantSame(t, "prefix", s.Prefix, session.Message{Measure: estimator.Measure{Role: estimator.System, Bytes: 4000}, Size: 1000})
	logtest.WantSame(t, "compactions", s.Compactions, []session.Compaction{{Call: 3}})
	logtest.WantSame(t, "last time", s.Calls[4].At, 4*time.Minute)
	logtest.WantSame(t, "evidence", s.Has, session.Evidence{Usage: true, Cache: true, Times: true, Text: true})
	logtest.WantSame(t, "its sized trace", logtest.SessionIn(t, logtest.TraceOf(t, s)), logtest.AsTraced(s))
}

type fullDisk struct{ writes int }

func (d *fullDisk) Write([]byte) (int, error) {
	d.writes++
	return 0, fs.ErrPermission
}

func TestWriteErrorsAreKept(t *testing.T) {
	disk := &fullDisk{}
	r := recorder.New(disk, "id", estimator.Measure{})
	r.Compaction()
	if !errors.Is(r.Err(), fs.ErrPermission) || disk.writes != 1 {
		t.Errorf("error %v after %d writes", r.Err(), disk.writes)
	}
	if err := transcript.WriteTrace(disk, fullSession()); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("WriteTrace: %v", err)
	}
}

func TestLeastLiveTraces(t *testing.T) {
	const header = `{"ctxbench_trace":1}`
	t.Run("no usage", func(t *testing.T) {
		trace := strings.Join([]string{header, `{"role":"user","bytes":400}`, `{"call":{}}`, `{"role":"assistant","bytes":80}`}, "\n")
		in, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: strings.NewReader(trace), CountTokens: true})
		if err != nil {
			t.Fatal(err)
		}
		logtest.WantSame(t, "sizes", logtest.MessageSizes(in.Sessions[0]), []int{100, 20})
		logtest.WantSame(t, "evidence", in.Sessions[0].Has, session.Evidence{Text: true})
	})
	t.Run("no messages", func(t *testing.T) {
		s := logtest.SessionIn(t, header, `{"call":{"prompt":1000,"output":50}}`, `{"call":{"prompt":1300,"output":20}}`)
		logtest.WantSame(t, "sizes", logtest.MessageSizes(s), []int{0, 50, 250, 20})
		logtest.WantSame(t, "evidence", s.Has, session.Evidence{Usage: true})
	})
	t.Run("a call with no reply", func(t *testing.T) {
		s := logtest.SessionIn(t, header, `{"role":"user","bytes":400}`,
			`{"call":{"at_ms":1767225600000,"prompt":1000,"cache_read":0}}`,
			`{"call":{"at_ms":1767225602500,"prompt":1000,"output":20}}`, `{"role":"assistant","bytes":80}`)
		logtest.WantSame(t, "calls", s.Calls, []session.Call{
			{Messages: 1, Usage: session.Usage{Prompt: 1000}},
			{Messages: 1, Replied: true, At: 2500 * time.Millisecond, Usage: session.Usage{Prompt: 1000, Output: 20}},
		})
		logtest.WantSame(t, "cache known", s.Has.Cache, true)
	})
}

func BenchmarkReadTraces(b *testing.B) {
	logs, err := transcript.Read(b.Context(), []string{corpus.Path(b, "claude-code")}, transcript.Options{})
	if err != nil {
		b.Fatal(err)
	}
	var traces strings.Builder
	for _, s := range logs.Sessions {
		traces.WriteString(logtest.TraceOf(b, s))
	}
	b.SetBytes(int64(traces.Len()))
	b.ReportAllocs()
	for b.Loop() {
		logtest.SessionsIn(b, traces.String())
	}
}

// A trace that an earlier release wrote states no traits, and the first release marked only manual compactions.
func TestOlderTracesAreUpgradedAsTheyAreRead(t *testing.T) {
	for format, want := range map[string]session.Traits{
		"claude-code": {SummaryKeepsNoTail: true, InstructionsInFirstMessage: true},
		"codex":       {SummaryKeepsUsers: true, SummaryKeepsNoTail: true},
		"atif":        {UsageOptional: true},
		"pi":          {},
	} {
		old := firstReleaseSession()
		old.Format = format
		s := logtest.SessionIn(t, logtest.TraceOf(t, old))
		logtest.WantSame(t, format+": traits", s.Traits, want)
		logtest.WantSame(t, format+": automatic", []bool{s.Compactions[0].Automatic, s.Compactions[1].Automatic}, []bool{false, format == "claude-code"})
	}
}
