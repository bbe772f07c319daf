package play

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/serve"
	"github.com/ctxbench/ctxbench/simulator"
	recorded "github.com/ctxbench/ctxbench/transcript/session"
)

var stepTool = []object{{"type": "function", "function": object{"name": "mcp__ctxbench__step"}}}

// playing is a client of a Player, whose summaries have 400 tokens.
type playing struct {
	client
	player *Player
	scorer *routed.Scorer
}

func play(t testing.TB, s *recorded.Session, options Options) playing {
	t.Helper()
	onRoute, err := routed.New(s, simulator.Spec{Model: sonnet, Window: 1_000_000, SummaryTokens: 400})
	if err != nil {
		t.Fatal(err)
	}
	scorer := onRoute.NewScorer()
	player := New(onRoute, scorer, options)
	return playing{client{t, player}, player, scorer}
}

func (p playing) turn() string {
	p.Helper()
	return p.expect(p.do(http.MethodGet, "/turn", ""), http.StatusOK).Body.String()
}

func (p playing) call(history []object) answer {
	return p.post(chatPath, object{"messages": history, "tools": stepTool})
}

func (p playing) turns(history []object, n int) []object {
	p.Helper()
	for range n {
		history = append(history, say("user", p.turn()))
		history = append(history, p.expect(p.call(history), http.StatusOK).reply())
	}
	return history
}

func (p playing) finish() (map[Note]int, metrics.Metrics) {
	p.Helper()
	p.expect(p.do(http.MethodGet, "/turn", ""), http.StatusGone)
	result, err := p.player.Result()
	if err != nil {
		p.Fatal(err)
	}
	return result, p.scorer.Finish()
}

// recording has a message for each letter: User, Assistant, Tool or System. Each has 1,000 tokens in 2,000 bytes, as has the prefix.
func recording(roles string) *recorded.Session {
	s := fixtures.Turns(0, 1000, 0, 0)
	s.Has = recorded.Evidence{Text: true, Times: true}
	for i, letter := range roles {
		role := map[rune]estimator.Role{'U': estimator.User, 'A': estimator.Assistant, 'T': estimator.Tool, 'S': estimator.System}[letter]
		s.Messages = append(s.Messages, recorded.Message{Measure: estimator.Measure{Role: role, Bytes: 2000}, Size: 1000})
		if role == estimator.Assistant {
			s.Calls = append(s.Calls, recorded.Call{Messages: i, Replied: true, Model: sonnet, At: time.Duration(i) * time.Second})
		}
	}
	return s
}

// apiShape is how an API takes a history of plain turns, and where its answer has the text and the prompt's size.
type apiShape struct {
	name, path, text, size string
	message                func(role, text string) object
	request                func(history []object) object
}

func plainMessage(role, text string) object { return say(role, text) }

var apis = []apiShape{
	{"chat", chatPath, "choices.0.message.content", "usage.prompt_tokens", plainMessage, func(h []object) object {
		return object{"messages": h, "tools": stepTool}
	}},
	{"messages", "/v1/messages", "content.0.text", "usage.input_tokens", plainMessage, func(h []object) object {
		return object{"max_tokens": 9000, "messages": h, "tools": []object{{"name": "step", "input_schema": object{}}}}
	}},
	{"responses", "/v1/responses", "output.0.content.0.text", "usage.input_tokens", plainMessage, func(h []object) object {
		return object{"input": h, "tools": []object{{"type": "function", "name": "step"}}}
	}},
	{
		"gemini", "/v1beta/models/m:generateContent", "candidates.0.content.parts.0.text", "usageMetadata.promptTokenCount",
		func(role, text string) object {
			return object{"role": strings.Replace(role, "assistant", "model", 1), "parts": []object{{"text": text}}}
		},
		func(h []object) object {
			return object{"contents": h, "tools": []object{{"functionDeclarations": []object{{"name": "step"}}}}}
		},
	},
}

func TestEveryAPIPlaysTheRecordedLengthsAndSizes(t *testing.T) {
	for _, api := range apis {
		t.Run(api.name, func(t *testing.T) {
			p := play(t, recording("UAUAUA"), Options{})
			var history []object
			for call := 1; call <= 3; call++ {
				history = append(history, api.message("user", p.turn()))
				reply, _ := p.expect(p.post(api.path, api.request(history)), 200, api.size, 2000*call).get(api.text).(string)
				if len(reply) != 2000 {
					t.Errorf("a reply of %d bytes", len(reply))
				}
				history = append(history, api.message("assistant", reply))
			}
			if _, m := p.finish(); m.Served != 3 || m.OutputTokens != 3000 || m.Compactions != 0 {
				t.Errorf("%+v", m)
			}
		})
	}
}

func (p playing) mcp(method string, params object) answer {
	return p.post("/mcp", object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

func TestResultsComeByMCPAndByGET(t *testing.T) {
	p := play(t, recording("UATSTA"), Options{})
	p.expect(p.mcp("initialize", object{"protocolVersion": "2025-03-26"}), 200, "result.protocolVersion", "2025-03-26")
	p.expect(p.post("/mcp", object{"method": "notifications/initialized"}), http.StatusAccepted)
	p.expect(p.do(http.MethodGet, "/mcp", ""), http.StatusMethodNotAllowed)
	p.expect(p.mcp("tools/list", nil), 200, "result.tools.0.name", "step")
	p.expect(p.do(http.MethodGet, "/result?id=2", ""), http.StatusNotFound) // no call has asked for it yet

	history := p.turns(nil, 1)
	calls := gjson.Parse(content.Compact(history[1]["tool_calls"]))
	first := p.mcp("tools/call", object{"arguments": object{"id": "2"}}).get("result.content.0.text").(string)
	second := p.do(http.MethodGet, "/result?id=4", "").Body.String()
	if calls.Get("1.function.arguments").Str != `{"id":"4"}` || len(first) != 2*2000+1 || len(second) != 2000 {
		t.Errorf("the calls %v got %d and %d bytes", calls, len(first), len(second))
	}
	history = append(history,
		object{"role": "tool", "tool_call_id": calls.Get("0.id").Str, "content": first},
		object{"role": "tool", "tool_call_id": calls.Get("1.id").Str, "content": second[:1000]})
	p.expect(p.call(history), 200, "usage.prompt_tokens", 5500)
	if result, m := p.finish(); !maps.Equal(result, map[Note]int{cutResults: 1}) || m.Compactions != 0 {
		t.Errorf("%+v, with %d compactions", result, m.Compactions)
	}
}

func TestARequestIsASummaryIfItsAnswerComesBack(t *testing.T) {
	p := play(t, recording("UAUAUA"), Options{})
	history := p.turns(nil, 2)
	ask := func(about []object) string {
		return p.chat([]object{say("user", fmt.Sprint(about, "总结"))}).reply().Str("content")
	}
	ask(history[:1]) // a title
	both := "So far: " + ask(history[:2]) + "\n" + ask(history[2:])
	p.expect(p.call([]object{say("user", both), say("user", p.turn())}), 200, "usage.prompt_tokens", 1000+400+1000)
	if _, m := p.finish(); m.OutputTokens != 3*1000+2*400+20 || m.SummarizerCalls != 2 || m.Compactions != 1 || m.Served != 3 {
		t.Errorf("%+v", m)
	}
}

func TestWordsOnTheLivePromptAreAReminderOrAnOrderToSummarize(t *testing.T) {
	for _, summarizes := range []bool{false, true} {
		p := play(t, recording("UAUAUA"), Options{})
		history := append(p.turns(nil, 1), say("user", p.turn()), say("user", "Fasse alles zusammen."))
		reply := p.call(history).reply()
		history = append(history, reply)
		want := 0
		if summarizes {
			history = []object{say("user", reply["content"]), history[2]}
			history = append(history, p.expect(p.call(history), 200, "usage.prompt_tokens", 1000+400+1000).reply())
			want = 1
		}
		p.turns(history, 1)
		if _, m := p.finish(); m.Served != 3 || m.SummarizerCalls != want || m.Compactions != want {
			t.Errorf("summarizes %v: %+v", summarizes, m)
		}
	}
}

func TestANoteOfTheHarnessHidesNoInstruction(t *testing.T) {
	p := play(t, recording("UAUA"), Options{})
	history, turn := p.turns(nil, 1), say("user", p.turn())
	note := say("system", "9 tokens left")
	summary := p.call(append(history, say("user", "Summarize the conversation in <summary> tags."), note)).reply().Str("content")
	p.call([]object{say("user", summary), turn, note})
	if _, m := p.finish(); !strings.HasPrefix(summary, "<summary>") || m.SummarizerCalls != 1 || m.Compactions != 1 {
		t.Errorf("%.20q: %+v", summary, m)
	}
}

func TestACallThatTheRecordingLacksLeavesItsPlace(t *testing.T) {
	p := play(t, recording("UAUA"), Options{})
	history := p.turns(nil, 1)
	p.expect(p.call(history), 200, "choices.0.message.content", briefReply)
	p.turns(history, 1)
	if result, m := p.finish(); result[extraCalls] != 1 || m.Served != 2 {
		t.Errorf("%+v\n%+v", result, m)
	}
}

func TestTheAgentsOwnPrefixWeighsAtLeastTheRecordings(t *testing.T) {
	for _, c := range []struct {
		words  int
		asIs   bool
		padded bool
	}{{words: 100, padded: true}, {words: 100, asIs: true}, {words: 5000}} {
		p := play(t, recording("UA"), Options{OwnPrefix: c.asIs})
		size := int(p.call([]object{say("system", strings.Repeat(" cat", c.words)), say("user", p.turn())}).get("usage.prompt_tokens").(float64))
		_, m := p.finish()
		want := 1000 + m.OwnPrefixTokens
		if c.padded {
			want = 2000
		}
		if size != want || m.OwnPrefixTokens < c.words || m.OwnPrefixTokens > 2*c.words {
			t.Errorf("%+v: %d tokens, of which %d are its own", c, size, m.OwnPrefixTokens)
		}
	}
}

func TestAnUnfinishedSessionIsAnError(t *testing.T) {
	p := play(t, recording("UATA"), Options{})
	if _, err := p.player.Result(); !errors.Is(err, ErrNeverConnected) {
		t.Error(err)
	}
	p.turns(nil, 1)
	p.post("/v1/embeddings", nil)
	p.expect(p.do(http.MethodGet, "/turn", ""), http.StatusConflict)
	_, err := p.player.Result()
	if !errors.Is(err, ErrUnfinished) || !strings.Contains(err.Error(), "did not run the tool") || !strings.Contains(err.Error(), "embeddings") {
		t.Error(err)
	}
}

// BenchmarkAPI times the server's own share of a call, over sessions that grow evenly to twice the size named.
// Its peer is decoding the same bodies and doing nothing else.
func BenchmarkAPI(b *testing.B) {
	for _, turns := range []int{4, 200} {
		turnsOnly := fixtures.Turns(turns, 0, 500, 500)
		for _, api := range apis {
			for _, mode := range []string{"play", "serve"} {
				b.Run(fmt.Sprintf("%dk-tokens/%s/%s", turns/2, api.name, mode), func(b *testing.B) {
					var own, decoding time.Duration
					for b.Loop() {
						p := play(b, turnsOnly, Options{})
						server := p.handler
						if mode == "serve" {
							server = serve.NewHandler(p.player.session.Route(0), serve.Options{ReplyTokens: 500})
						}
						timed := client{b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
							start := time.Now()
							server.ServeHTTP(w, r)
							own += time.Since(start)
						})}
						var history []object
						for i := range turns {
							turn := fmt.Sprint("turn ", i) + strings.Repeat(" cat", 495)
							if mode == "play" {
								turn = p.turn()
							}
							history = append(history, api.message("user", turn))
							body := content.Compact(api.request(history))
							reply := timed.expect(timed.do(http.MethodPost, api.path, body), http.StatusOK).get(api.text).(string)
							history = append(history, api.message("assistant", reply))

							start := time.Now()
							_, _ = httpapi.Decode([]byte(body))
							decoding += time.Since(start)
						}
					}
					b.ReportMetric(own.Seconds()*1000/float64(b.N*turns), "ms/call")
					b.ReportMetric(own.Seconds()/decoding.Seconds(), "x-decoding")
				})
			}
		}
	}
}

func TestCuttingAResultIsACompactionOnlyIfItWouldNotFit(t *testing.T) {
	// With its result whole, the second call has 4,000 tokens and asks for 500 more.
	for window, want := range map[int]int{4500: 0, 4499: 1} {
		onRoute, err := routed.New(recording("UATA"), simulator.Spec{Model: sonnet, Window: window, OutputReserve: new(500)})
		if err != nil {
			t.Fatal(err)
		}
		scorer := onRoute.NewScorer()
		player := New(onRoute, scorer, Options{})
		p := playing{client{t, player}, player, scorer}
		history := p.turns(nil, 1)
		half := p.do(http.MethodGet, "/result?id=2", "").Body.String()[:1000]
		p.expect(p.call(append(history, object{"role": "tool", "tool_call_id": "call_step_2", "content": half})), http.StatusOK)
		if notes, m := p.finish(); m.Compactions != want || notes[cutResults] != 1 {
			t.Errorf("window %d: %d compactions, and %v", window, m.Compactions, notes)
		}
	}
}
