package httpclient_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/policies/routes"
)

func TestWhatNeedsNoCompactionPassesByteForByte(t *testing.T) {
	const calls = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"n","input":{}},{"type":"tool_use","id":"b","name":"n","input":{}}]}`
	result := func(id string) string { return `{"type":"tool_result","tool_use_id":"` + id + `"}` }
	for name, c := range map[string]struct{ path, members string }{
		"odd spelling": {messagesPath, "\n\"messages\" :\t[ {\"content\":\"\\u00e9 <\",  \"role\":\"user\"} ]\r\n, \"n\":1.50"},
		"a field beside results": {messagesPath, `"messages":[{"role":"user","content":"t"},` + calls +
			`,{"new":1,"role":"user","content":[` + result("a") + ", " + result("b") + `,{"type":"text","text":"x"}]}]`},
		"neighbours": {messagesPath, `"messages":[{"role":"user","content":"t"},` + calls + `,{"role":"user","content":[` + result("a") +
			`]},{"role":"user","content":[` + result("b") + `]},{"role":"user","content":[{"type":"hologram"}]}]`},
		"a nested list of that name": {chatPath, `"metadata":{"messages":[1]},"user":"messages","messages":[{"role":"user","content":"t"}]`},
		"a stream":                   {chatPath, `"stream":true,"messages":[{"role":"system","content":"s"},{"role":"user","content":"t"}]`},
		"only instructions":          {chatPath, `"messages":[{"role":"system","content":"s"}]`},
		"a string":                   {responsesPath, `"input":"t"`},
		"no list":                    {responsesPath, `"prompt":{"id":"p"}`},
		"an empty list":              {messagesPath, `"messages":[]`},
		"a list of numbers":          {messagesPath, `"messages":[1,2]`},
		"damaged JSON":               {messagesPath, `"messages":[{"role":"user",]`},
	} {
		t.Run(name, func(t *testing.T) {
			s, body := newScene(t, "guard-compaction", routes.Spec{}), ` {"model":"`+sonnet+`",`+c.members+`} `
			for i := range 2 { // the second time, its messages are known
				s.expect("error", s.send(t.Context(), c.path, body), nil)
				s.expect("body", s.bodies[i], body)
				s.expect("headers", s.headers[i], http.Header{"Idempotency-Key": {"once"}})
			}
		})
	}
}

func TestAClipKeepsTheFieldsBesideItsResult(t *testing.T) {
	results := with(say("user", list{toolResult("a", words("a", 900)), toolResult("b", "short")}), object{"new": 1})
	s := newScene(t, "none:cap=200", routes.Spec{})
	sent := s.post(messagesPath, messagesRequest(list{task, say("assistant", list{toolUse("a"), toolUse("b")}), results}))
	s.expect("shape", sent.Get("[messages.#,messages.2.new,messages.2.content.#]"), "[3,1,2]")
	s.expectIn(sent, "removed to fit")
}

func TestMarkersSurviveFoldsAndClips(t *testing.T) {
	long, breakpoint := words("long", 2000), object{"prompt_cache_breakpoint": object{"mode": "explicit"}}
	var fourNested list
	for _, id := range []string{"a", "b", "c", "d"} {
		fourNested = append(fourNested, say("assistant", list{toolUse(id)}), say("user", list{toolResult(id, list{marked(text("out"))})}))
	}
	chatCall := object{"role": "assistant", "tool_calls": list{object{"id": "a", "function": object{"name": "read", "arguments": "{}"}}}}
	for name, c := range map[string]struct {
		spec, path string
		request    object
		// where is the place of one marker, and count is the number of them.
		where string
		count int
	}{
		"a clipped nested block": {"none:cap=1k", messagesPath,
			messagesRequest(list{task, say("assistant", list{toolUse("a")}), say("user", list{toolResult("a", list{marked(text(long))})})}),
			"messages.2.content.0.cache_control", 1},
		"a clipped chat result": {"none:cap=1k", chatPath,
			object{"model": sonnet, "messages": list{task, chatCall, object{"role": "tool", "tool_call_id": "a", "content": list{marked(text(long))}}}},
			"messages.2.content.0.cache_control", 1},
		"a clipped output": {"none:cap=1k", responsesPath, object{"model": "gpt-5.6-sol", "input": list{task,
			object{"type": "function_call", "call_id": "a", "name": "read", "arguments": "{}"},
			object{"type": "function_call_output", "call_id": "a", "output": list{with(object{"type": "input_text", "text": long}, breakpoint)}},
		}}, `input.2.output.#(type=="input_text").prompt_cache_breakpoint`, 1},
		"a folded message": {"guard-compaction", messagesPath,
			messagesRequest(list{say("user", list{marked(text(long))}), say("assistant", "ok")}, turns(30)), "messages.0.content.0.cache_control", 1},
		"no fifth": {"none:cache_ttl=1h", messagesPath, messagesRequest(list{task}, fourNested),
			`messages.2.content.0.content.0.cache_control.ttl`, 4},
		"a block on Bedrock, and not the request": {"none:cache_ttl=1h", messagesPath, messagesRequest(list{task}), "messages.0.content.0.cache_control.ttl", 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.spec, small)
			sent := s.post(c.path, c.request)
			s.expect("a marker at "+c.where, sent.Get(c.where).Exists(), true)
			s.expect("markers", strings.Count(sent.Raw, "cache_control")+strings.Count(sent.Raw, "prompt_cache_breakpoint"), c.count)
		})
	}
}

func TestASummaryThatEndsAtTheCutIsMarkedThere(t *testing.T) {
	s := newScene(t, "guard-compaction:summary=prefix,at=20k,keep=2k", routes.Spec{})
	s.post(messagesPath, messagesRequest(turns(25), list{say("assistant", "ok"), say("user", list{marked(text("last"))})}))
	blocks := s.summary().Get("messages.#.content|@flatten").Array()
	s.expect("markers", strings.Count(s.summary().Raw, "cache_control"), 1)
	s.expect("the block before the instruction is marked", blocks[len(blocks)-2].Get("cache_control").Exists(), true)
}

func TestResponsesIsAskedForALifetime(t *testing.T) {
	for spec, want := range map[string]string{"none:cache_ttl=12h": `{"ttl":"12h"}`, "none:cache_ttl=30m": ""} {
		s := newScene(t, spec, routes.Spec{})
		s.expect(spec, s.post(responsesPath, object{"model": "gpt-5.6-sol", "input": "hi"}).Get("prompt_cache_options").Raw, want)
	}
}

func TestWhatTheProviderDoesNotCountWeighsNothing(t *testing.T) {
	blob := strings.Repeat("QUJD", 100_000)
	tools := list{readTool}
	for i := range 200 {
		tools = append(tools, object{"name": fmt.Sprint("t", i), "description": words("d", 200), "defer_loading": true})
	}
	afterServerTool := func(result object) object {
		return messagesRequest(list{task, say("assistant", list{object{"type": "server_tool_use", "id": "s"}, with(result, object{"tool_use_id": "s"})}), task})
	}
	for name, c := range map[string]struct {
		path    string
		request object
	}{
		"deferred tools": {messagesPath, with(messagesRequest(list{task}), object{"tools": tools})},
		"a namespace":    {responsesPath, object{"model": "gpt-5.5", "input": "hi", "tools": list{object{"type": "namespace", "tools": tools}}}},
		"ciphertext":     {messagesPath, afterServerTool(object{"type": "web_search_tool_result", "content": list{object{"encrypted_content": blob}}})},
		"a fetched PDF":  {messagesPath, afterServerTool(object{"type": "web_fetch_tool_result", "content": object{"source": object{"data": blob}}})},
		"a drawn image":  {responsesPath, object{"model": "gpt-5", "input": list{task, object{"type": "image_generation_call", "result": blob}, task}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "guard-compaction", small)
			s.expect("unchanged", s.post(c.path, c.request).Raw == jsonOf(c.request), true)
		})
	}
}

func TestUsageThatAddsUpPassesCausesNoCompaction(t *testing.T) {
	s := newScene(t, "guard-compaction", small)
	s.answer = func(w http.ResponseWriter, _ *http.Request, body string) bool {
		_, _ = io.WriteString(w, jsonOf(object{"type": "message", "content": list{object{"type": "mcp_tool_use"}}, "usage": object{"input_tokens": len(body) * 3 / 4}}))
		return true
	}
	for n := 9; n < 14; n++ { // three passes over 9,000 tokens look like a full window
		s.post(messagesPath, messagesRequest(turns(n)))
	}
	s.expect("requests", len(s.bodies), 5)
}

func TestTheLastCountOfAStreamStands(t *testing.T) {
	s := newScene(t, "guard-compaction:at=14k,keep=2k", routes.Spec{})
	s.answer = func(w http.ResponseWriter, _ *http.Request, body string) bool {
		return !isSummary(body) && stream(w, object{"type": "message_start", "message": object{"usage": object{"input_tokens": 10_000}}},
			object{"type": "message_delta", "delta": object{"stop_reason": "end_turn"}, "usage": object{"input_tokens": 14_000}})
	}
	for n := 10; n < 12; n++ {
		s.post(messagesPath, with(messagesRequest(turns(n)), object{"stream": true}))
	}
	s.expect("summaries", len(s.sent(isSummary)), 1)
}

func TestAnUnknownModelIsSentUntilItsWindowIsLearned(t *testing.T) {
	s := newScene(t, "guard-compaction", routes.Spec{})
	rejections := 0
	s.answer = func(w http.ResponseWriter, _ *http.Request, body string) bool {
		if len(body)/4 <= 16_000 {
			return false
		}
		rejections++
		http.Error(w, fmt.Sprintf(`{"error":{"message":"prompt is too long: %d tokens > 16000 maximum"}}`, len(body)/4), http.StatusBadRequest)
		return true
	}
	for n := range 50 {
		s.post(chatPath, object{"model": "my-deployment", "messages": turns(n + 1)[:2*n+1]})
	}
	s.expect("rejections", rejections, 1)
}

func TestACompressedAnswerIsRead(t *testing.T) {
	s := newScene(t, "guard-compaction", small)
	s.answer = func(w http.ResponseWriter, r *http.Request, body string) bool {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		answerWith(packed, r.URL.Path, body)
		return packed.Close() == nil
	}
	s.expectIn(s.post(messagesPath, messagesRequest(turns(30))), "SUMMARY")
}

func TestRulesAndToolsOutliveAFold(t *testing.T) {
	withdrawn := say("system", list{text("READ-ONLY"), object{"type": "tool_removal", "tool": object{"type": "tool_reference", "name": "read"}}})
	found := list{say("assistant", list{toolUse("f")}), say("user", list{toolResult("f", list{object{"type": "tool_reference", "tool_name": "rare"}})})}
	reminder := with(say("system", "FOR ONE TURN"), object{"clear_at": "next_user_message"})
	s := newScene(t, "guard-compaction:keep_system=0", small)
	sent := s.post(messagesPath, messagesRequest(list{task, withdrawn}, found, rounds("q", 1), list{reminder}, rounds("r", 29)))
	s.expectIn(sent, "SUMMARY", "the task", "READ-ONLY", "tool_removal", `"rare"`)
	s.expect("a reminder for one turn is sent", strings.Contains(sent.Raw, "FOR ONE TURN"), false)

	s = newScene(t, "guard-compaction", small)
	changes := list{task, say("developer", "NO PRICES"), object{"type": "additional_tools", "tools": list{readTool}},
		object{"type": "configuration_update", "reasoning": object{"effort": "low"}}, say("assistant", "ok")}
	s.expectIn(s.post(responsesPath, object{"model": "gpt-5", "input": slices.Concat(changes, turns(30))}),
		"SUMMARY", "NO PRICES", "additional_tools", "configuration_update")
}

func TestABlockIsNeverPartedFromTheOneThatItNames(t *testing.T) {
	for between := range 12 {
		opens := list{say("assistant", list{object{"type": "future_use", "id": "OPENED"}, toolUse("a")}), say("user", list{toolResult("a", "x")})}
		closes := list{say("assistant", list{object{"type": "future_result", "use_id": "OPENED"}, toolUse("b")}), say("user", list{toolResult("b", "x")})}
		s := newScene(t, "guard-compaction:keep=4k", small)
		sent := s.post(messagesPath, messagesRequest(list{task}, rounds("r", 28-between), opens, rounds("s", between), closes))
		s.expectIn(sent, "SUMMARY", "future_use", "future_result")
	}
}

func TestASummaryHoldsWhenTheHistoryIsLoadedWithItsKeysInAnotherOrder(t *testing.T) {
	image := object{"type": "image", "source": object{"type": "url", "url": "https://example.com/a.png"}}
	request := jsonOf(messagesRequest(list{say("user", list{image, text("look")})}, rounds("r", 30)))
	first := newScene(t, "guard-compaction", small)
	first.expect("error", first.send(t.Context(), messagesPath, request), nil)
	state, _ := first.Save()

	second := newScene(t, "guard-compaction", small)
	second.expect("error", second.Restore(state), nil)
	reordered := strings.NewReplacer(`"limit":9,`, "", `"},"name":"read"`, `", "limit":9},"name":"read"`,
		`{"type":"url","url":"https://example.com/a.png"}`, `{"url":"https:\/\/example.com\/a.png","type":"url"}`).Replace(request)
	second.expect("error", second.send(t.Context(), messagesPath, reordered), nil)
	second.expect("requests", len(second.bodies), 1)
	second.expectIn(gjson.Parse(second.bodies[0]), "SUMMARY", `", "limit":9}`)
}
