package serve

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator/tiktoken"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
)

func TestMessagesUsageAndBill(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{ReplyTokens: 100})
	marked := func(s string) []object {
		return []object{{"type": "text", "text": s, "cache_control": object{"type": "ephemeral"}}}
	}
	send := func(messages []object, headers ...string) answer {
		return c.post(messagesPath, object{"max_tokens": 500, "system": text("system", 2000), "messages": messages}, headers...)
	}
	first := c.expect(send([]object{say("user", marked(text(1, 1000)))}), 200, "stop_reason", "end_turn",
		"usage.input_tokens", 0, "usage.cache_creation_input_tokens", 3000, "usage.cache_read_input_tokens", 0, "usage.output_tokens", 100)
	// The marker moves on, and the first message becomes a plain string.
	history := []object{user(1, 1000), say("assistant", first.get("content")), say("user", marked(text(2, 400)))}
	c.expect(send(history, HeaderIdle, "4m"), 200, "usage.cache_read_input_tokens", 3000, "usage.cache_creation_input_tokens", 500)
	c.expect(send(history, HeaderIdle, "6m"), 200, "usage.cache_read_input_tokens", 0, "usage.cache_creation_input_tokens", 3500)
	c.expectStats("sessions", 1, "served", 3, "breaks", 0, "expiries", 1, "unmarked_requests", 0, "prices", "listed",
		"cost_usd", (7000*3.75+3000*0.30+300*15)/1e6)
}

func TestCacheControl(t *testing.T) {
	request := object{"max_tokens": 1, "messages": []object{user(1, 2000)}}
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
	c.expect(c.post(messagesPath, request), 200, "usage.input_tokens", 2000, "usage.cache_creation_input_tokens", 0)
	request["cache_control"] = object{"type": "ephemeral", "ttl": "1h"}
	c.expect(c.post(messagesPath, request, HeaderSession, "a"), 200, "usage.cache_creation.ephemeral_1h_input_tokens", 2000)
	c.expect(c.post(messagesPath, request, HeaderSession, "a", HeaderIdle, "59m"), 200, "usage.cache_read_input_tokens", 2000)
	c.expectStats("unmarked_requests", 1, "uncached_usd", 2000*3/1e6, "cache_write_usd", 2000*6/1e6)
}

func TestChatUsageAndBill(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "gpt-4o"}, Options{})
	history := append(c.talk([]object{system("s", 1000)}, "a", 1), user(2, 300))
	c.expect(c.chat(history), 200, "usage.prompt_tokens", 2500, "usage.total_tokens", 2700,
		"usage.prompt_tokens_details.cached_tokens", 2000/128*128, "choices.0.finish_reason", "stop")
	c.expectStats("uncached_tokens", 4500-1920, "cost_usd", (2580*2.5+1920*1.25+400*10)/1e6)
}

func TestUnknownPriceIsNull(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "in-house", Window: 8000}, Options{})
	for range 2 {
		if body := c.do(http.MethodGet, "/stats", "").Body.String(); !strings.Contains(body, `"cost_usd":null`) {
			t.Error(body)
		}
		c.talk(nil, "a", 1)
	}
}

func TestCheapRequestsAddUp(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "gpt-4o-mini"}, Options{ReplyTokens: 1})
	for range 100 {
		c.chat([]object{user(1, 1)})
	}
	c.expectStats("cost_usd", 75e-6) // 100 times 0.15 + 0.60 millionths
}

func TestOverflowBodiesRevealWhatTheRouteDoes(t *testing.T) {
	both := policies.Overflow{Limit: 8000, Prompt: 9000}
	for _, test := range []struct {
		model   string
		tokens  int
		want    policies.Overflow
		members []any
	}{
		{sonnet, 9000, both, []any{"error.message", "prompt is too long: 9000 tokens > 8000 maximum"}},
		{"claude-sonnet-4", 7500, policies.Overflow{Limit: 8000, Prompt: 7500}, nil},
		{"gpt-4o", 7500, policies.Overflow{Limit: 8000, Prompt: 7500},
			[]any{"error.code", "context_length_exceeded", "error.param", "messages"}},
		{"gpt-5", 9000, both, []any{"error.code", "context_length_exceeded", "error.message",
			"Input tokens exceed the configured limit of 8000 tokens. Your messages resulted in 9000 tokens. " +
				"Please reduce the length of the messages."}},
		{"gemini-3.8-flash", 9000, both, []any{"error.status", "INVALID_ARGUMENT", "error.code", 400}},
		{"vllm", 9000, policies.Overflow{Limit: 8000}, []any{"error.type", "BadRequestError", "error.code", 400}},
		{"llama.cpp", 9000, both, []any{"error.type", "exceed_context_size_error", "error.n_ctx", 8000, "error.n_prompt_tokens", 9000}},
		{"ollama", 9000, policies.Overflow{},
			[]any{"error.type", "invalid_request_error", "error.message", "the prompt is longer than the context length currently available to the model"}},
	} {
		t.Run(test.model, func(t *testing.T) {
			c := newClient(t, simulator.Spec{Model: test.model, Window: 8000}, Options{})
			for _, path := range []string{chatPath, messagesPath} {
				for _, stream := range []bool{false, true} {
					limit := map[string]string{chatPath: "max_completion_tokens", messagesPath: "max_tokens"}[path]
					a := c.post(path, object{limit: 1000, "stream": stream, "messages": []object{user(1, test.tokens)}})
					if got, ok := policies.ParseOverflow(a.Code, a.Body.Bytes()); !ok || got.Limit != test.want.Limit ||
						got.Prompt != test.want.Prompt {
						t.Errorf("read %+v, %v from %s", got, ok, a.Body)
					}
					if path == chatPath {
						c.expect(a, 400, test.members...)
					} else {
						c.expect(a, 400, "type", "error", "error.type", "invalid_request_error")
					}
				}
			}
			c.expectStats("overflows", 4, "retries", 3, "served", 0, "rejected_tokens", 4*test.tokens, "cost_usd", 0, "invalid_requests", 0)
		})
	}
}

func TestEveryModelsOverflowParsesAsItsRejection(t *testing.T) {
	for _, model := range catalog.All() {
		spec := simulator.Spec{Model: model.Name, Window: 4000}
		rejection := simulator.NewProvider(5000, nil, 0).Send(withChatErrors(resolve(t, spec)), simulator.Request{Output: 100}).Rejection
		a := newClient(t, spec, Options{}).post(chatPath, object{"max_completion_tokens": 100, "messages": []object{user(1, 5000)}})
		if got, ok := policies.ParseOverflow(a.Code, a.Body.Bytes()); !ok || got.Limit != rejection.Limit ||
			got.Prompt != rejection.Prompt {
			t.Errorf("%s: read %+v, %v from %s, want %+v", model.Name, got, ok, a.Body, rejection)
		}
	}
}

func TestRepliesAreCut(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet, Window: 8000}, Options{ReplyTokens: 500})
	for _, test := range []struct {
		prompt, maxTokens, output int
		stop, finish              string
	}{
		{100, 500, 500, "end_turn", "stop"},
		{100, 2, 2, "max_tokens", "length"},
		{7500, 600, 500, "end_turn", "stop"},
		{7700, 600, 300, "model_context_window_exceeded", "length"},
		{8000, 600, 0, "model_context_window_exceeded", "length"},
	} {
		request := object{"max_tokens": test.maxTokens, "messages": []object{user(1, test.prompt)}}
		c.expect(c.post(messagesPath, request), 200, "usage.output_tokens", test.output, "stop_reason", test.stop)
		a := c.expect(c.post(chatPath, request), 200, "usage.completion_tokens", test.output, "choices.0.finish_reason", test.finish)
		if got := len(a.reply().Str("content")); got != 4*test.output {
			t.Errorf("%d bytes for %d tokens", got, test.output)
		}
	}
	c.expectStats("truncated_replies", 4)
	c.expect(c.chat([]object{user(1, 1)}, HeaderReplyTokens, "2k"), 200, "usage.completion_tokens", 2000)
}

func TestSilentTruncation(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "ollama", Window: 4000}, Options{})
	history := []object{system("s", 500), user(1, 2000), scripted(1, 1000), user(2, 2000)}
	c.expect(c.chat(history), 200, "usage.prompt_tokens", 3500)
	c.expectStats("overflows", 0, "truncated_tokens", 2000)
}

func TestUnpairedToolCalls(t *testing.T) {
	use := func(id string) object {
		return say("assistant", []object{{"type": "tool_use", "id": id, "name": "ls", "input": object{}}})
	}
	answers := func(id string) object { return object{"type": "tool_result", "tool_use_id": id, "content": "ok"} }
	note, u := object{"type": "text", "text": "note"}, user(1, 5)
	for name, test := range map[string]struct {
		path     string
		messages []object
		fault    string
	}{
		"results in any order": {chatPath, []object{u, calls("a", "b"), result("b", 5), result("a", 5), u}, ""},
		"a stranded result":    {chatPath, []object{u, result("a", 5)}, "messages.1"},
		"one result missing":   {chatPath, []object{u, calls("a", "b"), result("a", 5), u}, "messages.1"},
		"a call at the end":    {chatPath, []object{u, calls("a")}, "messages.1"},
		"another id":           {chatPath, []object{u, calls("a"), result("b", 5)}, "messages.2"},
		"a result twice":       {chatPath, []object{u, calls("a"), result("a", 5), result("a", 5)}, "messages.3"},
		"a result, then text":  {messagesPath, []object{u, use("a"), say("user", []object{answers("a"), note})}, ""},
		"neighbours are joined": {messagesPath,
			[]object{u, use("a"), use("b"), say("user", []object{answers("a")}), say("user", []object{answers("b")})}, ""},
		"text before the result": {messagesPath, []object{u, use("a"), say("user", []object{note, answers("a")})}, "messages.1"},
		"a stranded block":       {messagesPath, []object{say("user", []object{answers("a")})}, "messages.0"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
			a := c.post(test.path, object{"max_tokens": 10, "messages": test.messages})
			if test.fault == "" {
				c.expect(a, 200)
				return
			}
			if _, overflow := policies.ParseOverflow(a.Code, a.Body.Bytes()); overflow ||
				!strings.Contains(a.Body.String(), test.fault+":") {
				t.Error(a.Body)
			}
			c.expectStats("unpaired", 1, "overflows", 0, "served", 0, "invalid_requests", 0)
		})
	}
}

func TestToolCalls(t *testing.T) {
	const schema = `{"type":"object","required":["path","mode","range","tags"],"$defs":{"n":{"type":"integer","minimum":3}},"properties":{
		"path":{"type":"string"},"mode":{"enum":["r","w"]},"range":{"anyOf":[{"$ref":"#/$defs/n"},{"type":"null"}]},
		"tags":{"type":"array","items":{"type":"boolean"}},"optional":{"type":"string"}}}`
	function := func(name, schema string) object {
		return object{"type": "function", "function": object{"name": name, "parameters": json.RawMessage(schema)}}
	}
	tools := []object{function("read", schema), function("loop", `{"type":"object","required":["a"],"properties":{"a":{"$ref":"#"}}}`)}
	const call = "choices.0.message.tool_calls.0."
	history := []object{user(1, 10)}

	c := newClient(t, simulator.Spec{Model: "gpt-4o"}, Options{})
	send := func(choice any) answer {
		return c.post(chatPath, object{"messages": history, "tools": tools, "tool_choice": choice})
	}
	c.expect(send("auto"), 200, "choices.0.finish_reason", "stop")
	c.expect(send("required"), 200, call+"function.arguments", `{"mode":"r","path":"ctxbench-filler","range":3,"tags":[false]}`)
	c.expect(send(function("loop", "{}")), 200, call+"function.name", "loop")
	c.expect(send(function("absent", "{}")), 400)

	c = newClient(t, simulator.Spec{Model: "gpt-4o"}, Options{ToolRounds: 2, Tool: "loop", ToolArguments: `{"a": "é"}`})
	c.expect(send("none"), 200, "choices.0.finish_reason", "stop")
	for _, finish := range []string{"tool_calls", "tool_calls", "stop", "tool_calls"} {
		a := c.expect(send(nil), 200, "choices.0.finish_reason", finish, "usage.completion_tokens", DefaultReplyTokens)
		if id, ok := a.get(call + "id").(string); ok {
			c.expect(a, 200, call+"function.arguments", `{"a":"é"}`)
			history = append(history, a.reply(), result(id, 100))
		} else {
			history = append(history, a.reply(), user(2, 10))
		}
	}
}

func TestStreams(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{ReplyTokens: 50})
	read := func(path, delta string, request object) (names []string, bytes int, last answer) {
		request["stream"], request["max_tokens"], request["messages"] = true, 100, []object{user(1, 10)}
		for event := range strings.SplitSeq(strings.TrimSpace(c.post(path, request).Body.String()), "\n\n") {
			name, data, _ := strings.Cut(event, "data: ")
			names = append(names, strings.TrimSpace(strings.TrimPrefix(name, "event:")))
			var a answer
			if err := json.Unmarshal([]byte(data), &a.body); err != nil {
				names[len(names)-1] = data
			} else if a.get("usage") != nil {
				last = a
			}
			piece, _ := a.get(delta).(string)
			bytes += len(piece)
		}
		return names, bytes, last
	}
	names, size, last := read(messagesPath, "delta.text", object{})
	want := "message_start content_block_start " + strings.Repeat("content_block_delta ", 4) +
		"content_block_stop message_delta message_stop"
	if got := strings.Join(names, " "); got != want || size != 200 || last.get("usage.output_tokens") != 50.0 ||
		last.get("delta.stop_reason") != "end_turn" {
		t.Errorf("%s: %d bytes, %v", got, size, last.body)
	}
	for _, usage := range []bool{false, true} {
		names, size, last = read(chatPath, "choices.0.delta.content", object{"stream_options": object{"include_usage": usage}})
		if names[len(names)-1] != "[DONE]" || size != 200 || (last.get("usage.total_tokens") == 60.0) != usage {
			t.Errorf("%q: %d bytes, %v", names, size, last.body)
		}
	}
}

func TestTrueSizes(t *testing.T) {
	prose := strings.Repeat("窗口已满，请开始新的会话。 func main() { return } ", 30_000) // over one counted part
	for model, factor := range map[string]float64{"gpt-4o": 1, sonnet: 1.18, "claude-opus-5-5": 1.53} {
		c := client{t, NewHandler(resolve(t, simulator.Spec{Model: model, Window: 900_000}), Options{ReplyTokens: 333})}
		want := math.Round(float64(tiktoken.Count(prose)) * factor)
		c.expect(c.post(messagesPath+"/count_tokens", object{"messages": []object{say("user", prose)}}), 200, "input_tokens", want)
		a := c.expect(c.chat([]object{say("user", prose)}), 200, "usage.prompt_tokens", want, "usage.completion_tokens", 333)
		if got := float64(tiktoken.Count(a.reply().Str("content"))) * factor; math.Abs(got-333) > 1 {
			t.Errorf("%s: the reply weighs %.1f", model, got)
		}
	}
}

func TestImagesAreNotText(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 560, 280))); err != nil {
		t.Fatal(err)
	}
	data := base64.StdEncoding.EncodeToString(file.Bytes())
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
	for _, test := range []struct {
		block object
		want  int
	}{
		{object{"type": "image", "source": object{"type": "base64", "data": data}}, 20 * 10},
		{object{"type": "image_url", "image_url": object{"url": "data:image/png;base64," + data}}, 20 * 10},
		{object{"type": "image_url", "image_url": object{"url": "https://example.invalid/a.png"}}, 1120},
		{object{"type": "document", "source": object{"type": "base64", "data": strings.Repeat("QUJD", 50_000)}}, 1120},
		{object{"type": "document", "source": object{"type": "text", "data": text(1, 70)}}, 70},
	} {
		c.expect(c.chat([]object{say("user", []object{test.block})}), 200, "usage.prompt_tokens", test.want)
	}
}

func TestOldReasoningFollowsTheRoute(t *testing.T) {
	thought := say("assistant", []object{{"type": "thinking", "thinking": text("t", 500), "signature": "s"},
		{"type": "text", "text": text(1, 100)}})
	for model, want := range map[string]int{sonnet: 300, "claude-sonnet-4-6": 800} {
		c := newClient(t, simulator.Spec{Model: model}, Options{})
		c.expect(c.post(messagesPath, object{"max_tokens": 1, "messages": []object{user(1, 100), thought, user(2, 100)}}), 200,
			"usage.input_tokens", want)
	}
}

func TestBadRequests(t *testing.T) {
	const secret = "hunter2"
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{MaxBodyBytes: 8 << 20})
	with := func(members string) string {
		return fmt.Sprintf(`{"messages":[{"role":"user","content":%q}],%s}`, secret, members)
	}
	for _, test := range []struct {
		body    string
		status  int
		message string
		headers []string
	}{
		{"", 400, "not valid JSON", nil},
		{`{"messages":[` + secret, 400, "not valid JSON", nil},
		{with(`"max_tokens":1`) + secret, 400, "not valid JSON", nil},
		{`["` + secret + `"]`, 400, "JSON object", nil},
		{strings.Repeat("[", 1<<20), 400, "nested more than 200", nil},
		{"[" + strings.Repeat("0,", 3_000_000) + "0]", 400, "JSON values", nil},
		{strings.Repeat(" ", 9<<20), 413, "over the limit of 8388608 bytes", nil},
		{`{"max_tokens":1}`, 400, "at least one", nil},
		{`{"max_tokens":1,"messages":["` + secret + `"]}`, 400, "messages.0: must be an object", nil},
		{`{"max_tokens":1,"messages":[{"role":"` + secret + `","content":""}]}`, 400, "messages.0.role", nil},
		{`{"max_tokens":1,"messages":[{"role":"user","content":[` + strings.Repeat(`"a",`, 100_000) + `"a"]}]}`, 400,
			"more than 100000", nil},
		{with(`"max_tokens":1e18`), 400, "max_tokens: must be a whole number", nil},
		{with(`"max_tokens":-1`), 400, "max_tokens: must be a whole number", nil},
		{with(`"max_tokens":"5"`), 400, "max_tokens: must be a whole number", nil},
		{with(`"max_tokens":64001`), 400, "64001 > 64000", nil},
		{with(`"max_tokens":1`), 400, HeaderKind, []string{HeaderKind, secret}},
		{with(`"max_tokens":1`), 400, HeaderIdle, []string{HeaderIdle, "5"}},
		{with(`"max_tokens":1`), 400, HeaderReplyTokens, []string{HeaderReplyTokens, "2000000"}},
		{with(`"max_tokens":1`), 415, "compressed", []string{"Content-Encoding", "gzip"}},
	} {
		for _, path := range []string{chatPath, messagesPath} {
			a := c.expect(c.post(path, test.body, test.headers...), test.status)
			_, overflow := policies.ParseOverflow(a.Code, a.Body.Bytes())
			if body := a.Body.String(); !strings.Contains(body, test.message) || strings.Contains(body, secret) || overflow {
				t.Errorf("%.60s: %s (taken for an overflow: %v)", test.body, body, overflow)
			}
		}
	}
	c.expectStats("invalid_requests", 38, "calls", 0, "overflows", 0)
	c.expect(c.post(messagesPath, with(`"n":1`)), 400, "error.message", "max_tokens: Field required")
	c.expect(c.post(chatPath, with(`"n":2`)), 400)
	c.expect(c.post("/v1/embeddings", "{}"), 404)
	c.expect(c.do(http.MethodGet, chatPath, ""), 405)
	c.expect(c.do(http.MethodGet, "/v1/models", ""), 200, "data.0.id", sonnet)
	// Brackets inside strings are no nesting, and a saved file may have a byte order mark.
	c.expect(c.post("/chat/completions", "\ufeff"+with(`"user":"\\\"`+strings.Repeat("[", 300)+`\\"`)+"\r\n"), 200)
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"max_tokens":9,"stream":true,"system":[{"type":"text","text":"a\u00e9"}],"tool_choice":{"type":"any"},` +
		`"tools":[{"name":"t","input_schema":{"const":[1],"enum":[{}],"anyOf":[{}]}}],"messages":[{"role":"user","content":[]}]}`)
	f.Add(`{"messages":[{"role":"system","content":"Summarize the conversation"},{"role":"assistant","tool_calls":[{"id":"a"}]},` +
		`{"role":"tool","tool_call_id":"a","content":[{"type":"image_url","image_url":{"url":"data:,"}}]}]}`)
	f.Add(`{"input":[{"type":"reasoning"},{"type":"compaction"},{"type":"compaction_trigger"}],"truncation":"auto",` +
		`"contents":[{"role":"model","parts":[{"functionCall":{}}]},{"parts":[{"functionResponse":{}}]}]}`)
	c := newClient(f, simulator.Spec{Model: "ollama", Window: 16}, Options{ToolRounds: 1, MaxSessions: 4})
	f.Fuzz(func(t *testing.T, body string) {
		for _, path := range []string{chatPath, messagesPath, responsesPath, responsesPath + "/compact", geminiPath + ":generateContent"} {
			a := c.post(path, body)
			if a.Code != 200 && a.Code != 400 || a.body == nil && a.Header().Get("Content-Type") == "application/json" {
				t.Errorf("%d %s", a.Code, a.Body)
			}
		}
	})
}
