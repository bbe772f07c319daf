package serve

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/simulator"
)

var lsTool = []object{{"type": "function", "function": object{"name": "ls"}}}

// work is talk by an agent that offers a tool.
func (c client) work(history []object, turns int) []object {
	c.Helper()
	for range turns {
		history = append(history, user(len(history), 1000))
		history = append(history, c.expect(c.post(chatPath, object{"messages": history, "tools": lsTool}), http.StatusOK).reply())
	}
	return history
}

func TestASummaryRequestIsToldByItsStructure(t *testing.T) {
	order := say("user", "请把以上内容压缩成要点。")
	for name, request := range map[string]func(history []object) object{
		"without the tools": func(h []object) object { return object{"messages": append(h, order)} },
		"with the tools barred": func(h []object) object {
			return object{"messages": append(h, order), "tools": lsTool, "tool_choice": "none"}
		},
		"written out": func(h []object) object {
			return object{"messages": []object{say("system", "Fasse zusammen."), say("user", fmt.Sprint(h[1:]))}}
		},
		"a part written out": func(h []object) object { return object{"messages": []object{say("user", fmt.Sprint(h[1:3], order))}} },
		"before a note of the harness": func(h []object) object {
			return object{"messages": append(h, say("user", "Summarize the conversation."), say("system", "9 tokens left")), "tools": lsTool}
		},
		"on the live prompt": func(h []object) object { return object{"messages": append(h, order), "tools": lsTool} },
	} {
		t.Run(name, func(t *testing.T) {
			c := small(t)
			history := c.work([]object{system("s", 500)}, 3)
			summary := c.expect(c.post(chatPath, request(slices.Clone(history))), 200).reply().Str("content")
			c.work([]object{history[0], say("user", "摘要："+summary)}, 1)
			c.expectStats("sessions", 1, "calls", 4, "summarizer_calls", 1, "planned_breaks", 1, "side_requests", 0)
		})
	}
}

func TestASummaryHasTheFormThatItsInstructionShows(t *testing.T) {
	for instruction, want := range map[string][]string{
		"Wrap it in <summary> tags.":                  {"<summary>\n", "\n</summary>"},
		"Leave out `<summary>`.\n## Goal":             {"\n## Goal\n"},
		"Produce the <state_snapshot>.":               {"<state_snapshot>\n", "\n</state_snapshot>"},
		"Use this:\n## Goal\n- [task]\n### Done\n- x": {"## Goal\n### Done\n"},
	} {
		c := small(t)
		history := append(c.work(nil, 2), say("user", instruction))
		summary := c.expect(c.chat(history), 200, "usage.completion_tokens", 400).reply().Str("content")
		for _, part := range want {
			if !strings.Contains(summary, part) || len(summary) != 4*400 {
				t.Errorf("%q got %d bytes: %.80q", instruction, len(summary), summary)
			}
		}
	}
}

func TestATitleIsNeitherACallNorASession(t *testing.T) {
	title := []object{say("system", "Name this chat."), user(1, 1000)}
	for _, titleFirst := range []bool{true, false} {
		c := small(t)
		if titleFirst {
			c.chat(title)
		}
		c.work([]object{system("s", 500)}, 1)
		if !titleFirst {
			c.chat(title)
		}
		c.expectStats("sessions", 1, "calls", 1, "side_requests", 1, "summarizer_calls", 0)
	}
}

func TestANewTurnAfterARejectionIsNoRetry(t *testing.T) {
	c := small(t)
	history := append(c.talk(nil, "a", 1), user("huge", 10_000))
	c.expect(c.chat(history), 400)
	c.expect(c.chat(history), 400)
	c.expect(c.chat(append(history, user("hello?", 10))), 400)
	c.expectStats("calls", 3, "overflows", 3, "retries", 1)
}

func TestWarmingRenewsTheCacheAndIsNoCall(t *testing.T) {
	for _, maxTokens := range []int{0, 1} {
		c := newClient(t, simulator.Spec{Model: sonnet}, Options{ToolRounds: 1})
		send := func(maxTokens int, idle string, history ...object) answer {
			return c.post(messagesPath, object{
				"max_tokens": maxTokens, "messages": history, "cache_control": object{"type": "ephemeral"},
			}, HeaderIdle, idle)
		}
		first := send(500, "0s", user(1, 2000))
		c.expect(send(maxTokens, "4m", user(1, 2000)), 200, "usage.output_tokens", maxTokens, "usage.cache_read_input_tokens", 2000)
		c.expect(send(500, "4m", user(1, 2000), say("assistant", first.get("content")), user(2, 10)), 200, "usage.cache_read_input_tokens", 2000)
		c.expectStats("sessions", 1, "calls", 2, "upkeep_calls", 1, "expiries", 0)
	}
}

func TestACallWithNoRoomLeftIsNoWarming(t *testing.T) {
	c := small(t)
	history := append(c.talk(nil, "a", 1), user(2, 100))
	c.post(chatPath, object{"max_tokens": 1, "messages": history})
	c.expectStats("calls", 2, "upkeep_calls", 0)
}

func TestUnknownPathsAreCounted(t *testing.T) {
	c := small(t)
	c.expect(c.post("/v1/embeddings", "{}"), http.StatusNotFound)
	c.expect(c.do(http.MethodGet, "/api/tags", ""), http.StatusNotFound)
	c.expectStats("unknown_paths", 2, "calls", 0, "invalid_requests", 0)
}
