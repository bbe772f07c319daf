package textplay

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// noise is 500 tokens of o200k_base.
var noise = strings.Repeat(" noise", 500)

const quoted = "return the sum of both parts"

// synthetic is a prefix of 2,000 tokens and a task of 100. Each reply then weighs 100 and calls a tool, whose result weighs 1,000.
// The first result names pool_size and has a line that the last reply edits.
func synthetic(t testing.TB, model string, calls int) (*routed.Session, *logtext.Session) {
	t.Helper()
	s := &session.Session{ID: "synthetic", Prefix: session.Message{Size: 2000}, Has: session.Evidence{Usage: true, Cache: true, Times: true, Text: true, Needs: true}}
	s.Prefix.Role = estimator.System
	text := &logtext.Session{}
	add := func(role estimator.Role, size int, m logtext.Message) {
		s.Messages = append(s.Messages, session.Message{Measure: estimator.Measure{Role: role, Bytes: 4 * size}, Size: size})
		text.Messages = append(text.Messages, m)
	}
	add(estimator.User, 100, logtext.Message{Parts: []logtext.Part{{Text: "Mend the build."}}})
	for i := range calls {
		s.Calls = append(s.Calls, session.Call{
			Messages: len(s.Messages), Replied: true, At: time.Duration(i) * time.Second, Model: model, Usage: session.Usage{Prompt: 2100 + 1100*i, Output: 100},
		})
		usage := &s.Calls[i].Usage
		if i > 0 {
			usage.CacheRead = usage.Prompt - 1100
		}
		if strings.HasPrefix(model, "claude") {
			usage.CacheWrite = usage.Prompt - usage.CacheRead
		}
		call, result := []logtext.Part{{Kind: logtext.ToolCall, Tool: "bash", Text: `{"command":"make"}`}}, fmt.Sprint("step ", i, noise)
		switch i {
		case 0:
			result = "pool_size\n" + quoted + "\n" + noise
		case calls - 1:
			call[0] = logtext.Part{Kind: logtext.ToolCall, Tool: "edit", Text: `{"old_string":"` + quoted + `","new_string":"pool_size"}`}
		}
		add(estimator.Assistant, 100, logtext.Message{Parts: call})
		add(estimator.Tool, 1000, logtext.Message{Parts: []logtext.Part{{Text: result}}, Answers: &call[0]})
	}
	on, err := routed.New(s, simulator.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	return on, text
}

// A rewrite changes the body of the nth request, from 1.
type rewrite func(n int, body string) string

func replacing(from int, old, replacement string) rewrite {
	return func(n int, body string) string {
		if n < from {
			return body
		}
		return strings.ReplaceAll(body, old, replacement)
	}
}

// through is a proxy that rewrites each request on its way to the provider.
func through(upstream http.Handler, rewrites ...rewrite) http.Handler {
	n := 0
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n++
		data, _ := io.ReadAll(r.Body)
		body := string(data)
		for _, change := range rewrites {
			body = change(n, body)
		}
		upstream.ServeHTTP(w, httptest.NewRequest(r.Method, r.URL.Path, strings.NewReader(body)))
	})
}

func play(t testing.TB, s *routed.Session, text *logtext.Session, options Options, proxy func(http.Handler) http.Handler) (metrics.Metrics, routed.ProxyScore, error) {
	scorer := s.NewScorer()
	p := New(s, text, scorer, options)
	server := httptest.NewServer(proxy(p))
	defer server.Close()
	err := p.Play(t.Context(), server.URL)
	return scorer.Finish(), scorer.Proxy.Score, err
}

// fourCalls plays prompts of 2,100, 3,200, 4,300 and 5,400 tokens, which is 15,000 in all.
func fourCalls(t *testing.T, model string, options Options, rewrites ...rewrite) (metrics.Metrics, routed.ProxyScore) {
	t.Helper()
	s, text := synthetic(t, model, 4)
	m, score, err := play(t, s, text, options, func(upstream http.Handler) http.Handler { return through(upstream, rewrites...) })
	if err != nil {
		t.Fatal(err)
	}
	return m, score
}

func direct(upstream http.Handler) http.Handler { return upstream }

func promptTokens(m metrics.Metrics) int {
	return m.UncachedTokens + m.CacheReadTokens + m.CacheWriteTokens
}

const claude = "claude-sonnet-4-5"

func TestAProxySavesTheTokensThatItTakesOutOverEveryAPI(t *testing.T) {
	for _, api := range []provider.API{provider.Messages, provider.Chat, provider.Responses} {
		for _, stream := range []bool{false, true} {
			options := Options{API: api, Stream: stream}
			plain, _ := fourCalls(t, "gpt-5", options)
			// The calls hold 0, 1, 2 and 3 results, and each loses 500 tokens.
			trimmed, score := fourCalls(t, "gpt-5", options, replacing(1, noise, ""))
			if promptTokens(plain) != 15_000 || plain.Acted != 0 || promptTokens(trimmed) != 12_000 || trimmed.Served != 4 {
				t.Errorf("%+v: %d tokens directly and %d trimmed, want 15,000 and 12,000", options, promptTokens(plain), promptTokens(trimmed))
			}
			if want := (routed.ProxyScore{ShortenedCalls: 3}); !reflect.DeepEqual(score, want) || trimmed.LostContext != 0 {
				t.Errorf("%+v: got %+v, want %+v and no loss", options, score, want)
			}
		}
	}
}

func TestDirectIsBilledByTheCacheRules(t *testing.T) {
	m, _ := fourCalls(t, claude, Options{})
	// Each call reads the prompt before it, so 5,400 tokens are written at $3.75 a million, and 9,600 read at $0.30. Output is $15.
	if want := (5400*3.75 + 9600*0.30 + 400*15) / 1e6; math.Abs(m.CostUSD-want) > 1e-6 {
		t.Errorf("it costs $%v, want $%v", m.CostUSD, want)
	}
}

var addingTool = replacing(3, `"tools":[`, `"tools":[{"name":"expand","input_schema":{"type":"object"}},`)

func TestABreakNamesItsCause(t *testing.T) {
	for _, tc := range []struct {
		change rewrite
		want   routed.ProxyBreak
	}{
		{addingTool, routed.ProxyBreak{Call: 3, Changed: "the tools", Tokens: 3200}},
		{replacing(3, `"system":[`, `"system":[{"type":"text","text":"Be brief."},`), routed.ProxyBreak{Call: 3, Changed: "the system prompt", Tokens: 3200}},
		// The first call's prompt of 2,100 tokens is still read.
		{replacing(4, "pool_size", "pool_size again"), routed.ProxyBreak{Call: 4, Changed: "message 3", Tokens: 4300 - 2100}},
		{replacing(4, `,"cache_control":{"type":"ephemeral"}`, ""), routed.ProxyBreak{Call: 4, Changed: "the cache markers", Tokens: 4300}},
	} {
		if _, score := fourCalls(t, claude, Options{}, tc.change); !reflect.DeepEqual(score.Breaks, []routed.ProxyBreak{tc.want}) {
			t.Errorf("got %+v, want %+v", score.Breaks, tc.want)
		}
	}
}

func TestLossIsMatchedByContent(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 50, 50))); err != nil {
		t.Fatal(err)
	}
	addingImage := replacing(1, `{"text":"Mend`,
		`{"type":"image","source":{"type":"base64","data":"`+base64.StdEncoding.EncodeToString(picture.Bytes())+`"}},{"text":"Mend`)
	noName, noLine := replacing(1, "pool_size", ""), replacing(1, quoted, "")
	for name, tc := range map[string]struct {
		rewrites []rewrite
		want     []routed.ProxyMiss
		// counts has lost_context, image_misses and fetchable_misses.
		counts [3]int
	}{
		"an identifier":   {[]rewrite{noName}, []routed.ProxyMiss{{Call: 4, Identifier: true, Where: routed.Gone}}, [3]int{1, 0, 0}},
		"an edited line":  {[]rewrite{noLine}, []routed.ProxyMiss{{Call: 4, Edit: true, Where: routed.Gone}}, [3]int{1, 0, 0}},
		"in an image":     {[]rewrite{noName, addingImage}, []routed.ProxyMiss{{Call: 4, Identifier: true, Where: routed.InImage}}, [3]int{0, 1, 0}},
		"behind a tool":   {[]rewrite{noName, addingTool}, []routed.ProxyMiss{{Call: 4, Identifier: true, Where: routed.Fetchable}}, [3]int{0, 0, 1}},
		"moved elsewhere": {[]rewrite{noName, replacing(1, "Mend the build.", "Mend the build. See pool_size.")}, nil, [3]int{}},
	} {
		m, score := fourCalls(t, claude, Options{}, tc.rewrites...)
		if counts := [3]int{int(m.LostContext), m.ImageMisses, m.FetchableMisses}; !reflect.DeepEqual(score.Misses, tc.want) || counts != tc.counts || m.AbsentRequests > 0 {
			t.Errorf("%s: got %+v and %v, want %+v and %v", name, score.Misses, counts, tc.want, tc.counts)
		}
	}
	for want, change := range []rewrite{noName, noLine} {
		if m, _ := fourCalls(t, claude, Options{}, change); m.ForcedRereads != want {
			t.Errorf("%d edits force a re-read, want %d", m.ForcedRereads, want)
		}
	}
	if m, _ := fourCalls(t, claude, Options{}, replacing(2, "Mend the build.", "Go on.")); m.AbsentRequests != 3 {
		t.Errorf("%d calls lack the user's request, want 3", m.AbsentRequests)
	}
}

func TestSavingsOnAStandInAreNotCredited(t *testing.T) {
	instructions := regexp.MustCompile(`"instructions":"[^"]*"`)
	cutting := func(_ int, body string) string { return instructions.ReplaceAllString(body, `"instructions":"Go"`) }
	m, score := fourCalls(t, "gpt-5", Options{}, cutting)
	// The stand-in is nearly all of the 2,000 tokens of each of four calls.
	if promptTokens(m) != 15_000 || score.StandInTokens < 7400 || score.StandInTokens > 8000 {
		t.Errorf("%d tokens were billed and %d saved on the stand-in, want 15,000 and nearly 8,000", promptTokens(m), score.StandInTokens)
	}
	captured, err := ParsePrefix([]byte(`{"messages":[{"role":"system","content":"Go` + noise + `"},{"role":"user","content":"Hello"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	if m, score = fourCalls(t, "gpt-5", Options{Prefix: captured}, cutting); promptTokens(m) != 15_000-4*500 || score.StandInTokens != 0 {
		t.Errorf("with a captured prefix, %d tokens were billed and %d set apart, want 13,000 and 0", promptTokens(m), score.StandInTokens)
	}
}

func TestARefusedRequestIsAScore(t *testing.T) {
	if m, _ := fourCalls(t, claude, Options{}, replacing(3, `"tool_use_id":"`, `"tool_use_id":"x`)); m.Served != 2 || m.Unpaired != 1 {
		t.Errorf("%d calls were served and %d unpaired, want 2 and 1", m.Served, m.Unpaired)
	}
}

func TestNonsenseIsAnErrorThatQuotesNothing(t *testing.T) {
	s, text := synthetic(t, claude, 2)
	for want, answer := range map[string]func(upstream http.Handler, w http.ResponseWriter, r *http.Request){
		"without forwarding": func(_ http.Handler, w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) },
		"status 307": func(_ http.Handler, w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"not the provider's reply": func(upstream http.Handler, w http.ResponseWriter, r *http.Request) {
			upstream.ServeHTTP(httptest.NewRecorder(), r)
			_, _ = fmt.Fprint(w, `{"content":["Mend the build."]}`)
		},
		"closed the connection": func(http.Handler, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		_, _, err := play(t, s, text, Options{}, func(upstream http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { answer(upstream, w, r) })
		})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Mend") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestDirectCostsWhatRealSessionsDid(t *testing.T) {
	for _, agent := range []string{"claude-code", "codex"} {
		in, err := transcript.Read(t.Context(), []string{corpus.Path(t, agent)}, transcript.Options{IndexText: true})
		if err != nil {
			t.Fatal(err)
		}
		var recorded, played metrics.Metrics
		for _, logged := range in.Sessions {
			if len(logged.Calls) == 0 || len(logged.Calls) > 80 { // the time grows with the square of the length
				continue
			}
			text, err := in.Text(t.Context(), logged)
			if err != nil {
				t.Fatal(err)
			}
			s, err := routed.New(logged, simulator.Spec{})
			if err != nil {
				t.Fatal(err)
			}
			scorer := s.NewScorer()
			scorer.PlayRecorded()
			recorded.Add(new(scorer.Finish()))
			m, score, err := play(t, s, text, Options{}, direct)
			if err != nil || !reflect.DeepEqual(score, routed.ProxyScore{}) {
				t.Errorf("%s: with no proxy, got %+v and %v", logged.File, score, err)
			}
			played.Add(&m)
		}
		if played.Served == 0 || played.Served != recorded.Served || math.Abs(played.CostUSD/recorded.CostUSD-1) > 0.03 {
			t.Errorf("%s: %d calls for $%.2f, and %d were recorded for $%.2f", agent, played.Served, played.CostUSD, recorded.Served, recorded.CostUSD)
		}
	}
}

// BenchmarkCall plays prompts that grow from 2,000 tokens to 200,000, at 3 bytes a token. It has both ends, and HTTP between them.
func BenchmarkCall(b *testing.B) {
	const calls = 180
	s, text := synthetic(b, "claude-fable-5", calls)
	for b.Loop() {
		if m, _, err := play(b, s, text, Options{}, direct); err != nil || m.Served != calls {
			b.Fatal(m.Served, err)
		}
	}
	b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*calls), "ms/call")
}
