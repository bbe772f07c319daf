package serve

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
)

const cached = "usage.prompt_tokens_details.cached_tokens"

func small(t *testing.T) client {
	return newClient(t, simulator.Spec{Model: sonnet, Window: 10_000, SummaryTokens: 400}, Options{})
}

func TestIdenticalAgentsAtOnce(t *testing.T) {
	const agents, turns = 8, 6
	c := small(t)
	var group sync.WaitGroup
	for range agents {
		group.Go(func() {
			history := c.talk([]object{system("s", 2000)}, "same", turns)
			c.talk(slices.Delete(history, 1, 5), "same", 1)
			c.do(http.MethodGet, "/stats", "")
		})
	}
	group.Wait()
	c.expectStats("sessions", agents, "served", agents*(turns+1), "planned_breaks", agents, "unplanned_breaks", 0)
}

func TestNewSessionsShareTheCacheUnlessNamed(t *testing.T) {
	c, s := small(t), system("s", 2000)
	c.expect(c.chat([]object{s, user(1, 500)}), 200, cached, 0)
	c.expect(c.chat([]object{s, user(1, 500)}), 200, cached, 2500)
	c.expect(c.chat([]object{s, user(2, 500)}), 200, cached, 2000)
	c.expect(c.chat([]object{s, user(3, 500)}, HeaderIdle, "6m"), 200, cached, 0)
	c.expect(c.chat([]object{s, user(1, 500)}, HeaderSession, "a"), 200, cached, 0)
	c.expectStats("sessions", 5, "breaks", 0, "expiries", 0)
}

func TestScriptedHistories(t *testing.T) {
	c, s := small(t), system("s", 2000)
	a, b := []object{s, user("a", 1000)}, []object{s, user("b", 1000)}
	for i := range 3 {
		c.chat(a)
		c.chat(b)
		a = append(a, scripted(fmt.Sprint("a", i), 100), user(fmt.Sprint("a", i), 1000))
		b = append(b, scripted(fmt.Sprint("b", i), 100), user(fmt.Sprint("b", i), 1000))
	}
	c.expect(c.chat(a), 200, cached, 5200)
	// Only b's last message is left of what the server has seen.
	c.expect(c.chat(slices.Concat([]object{s, user("digest", 300)}, b[5:])), 200, cached, 2000)
	c.expectStats("sessions", 2, "planned_breaks", 1)
}

func TestBreakAfterARejectionIsUnplanned(t *testing.T) {
	c := small(t)
	history := append(c.talk([]object{system("s", 2000)}, "a", 6), user("last", 1000))
	c.expect(c.chat(history), 400)
	c.expect(c.chat(history), 400)
	c.expect(c.chat([]object{history[0], history[len(history)-1]}), 200, cached, 2000)
	c.expectStats("sessions", 1, "calls", 7, "served", 7, "overflows", 2, "retries", 2, "planned_breaks", 0, "unplanned_breaks", 1)
}

func TestAClippedResultBreaksButStaysPaired(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: "llama.cpp"}, Options{})
	history := []object{user(1, 100), calls("a", "b"), result("a", 1000), result("b", 1000)}
	c.expect(c.chat(history, HeaderSession, "a"), 200)
	history[3] = result("b", 10)
	c.expect(c.chat(history, HeaderSession, "a"), 200, cached, 100+2+1000)
	c.expectStats("planned_breaks", 1, "unpaired", 0)
}

func TestANewPrefixIsABreak(t *testing.T) {
	c := small(t)
	history := append(c.talk([]object{system("monday", 2000)}, "a", 2), user("b", 100))
	history[0] = system("tuesday", 9000)
	c.expect(c.chat(history), 400)
	history[0] = system("monday", 2000)
	c.expect(c.chat(history), 200, cached, 4200)
	c.expect(c.post(chatPath, object{"messages": history, "tools": []object{{"type": "function"}}}), 200, cached, 0)
	c.expectStats("sessions", 1, "planned_breaks", 1, "unplanned_breaks", 0, "prefix_changes", 1)
	c.expect(c.chat(history), 200, cached, 4500) // the earlier prefix is still cached
	c.expectStats("prefix_changes", 2)
}

func TestASubagentIsASessionOfItsOwn(t *testing.T) {
	c := small(t)
	parent := c.talk([]object{system("s", 2000)}, "a", 1)
	child := c.talk([]object{system("t", 2000), say("user", parent[2]["content"])}, "b", 2)
	c.talk(append(parent, say("user", child[len(child)-1]["content"])), "a", 1)
	c.expectStats("sessions", 2, "breaks", 0)
}

func TestSummaryRequests(t *testing.T) {
	instruction := say("user", fmt.Sprintf(policies.DefaultInstruction, 400))
	flat := func(history []object) object { return say("user", fmt.Sprint(history)) }
	for name, test := range map[string]struct {
		request func(history []object) []object
		headers []string
		cached  int
	}{
		"warm": {func(h []object) []object { return append(h, instruction) }, nil, 2000 + 3*1000 + 2*200},
		"cold": {func(h []object) []object { return append(h[1:5], instruction) }, nil, 0},
		"written out": {func(h []object) []object {
			return []object{say("system", "You condense things. Write a summary of the conversation."), flat(h[1:])}
		}, nil, 0},
		"by header": {func(h []object) []object { return []object{flat(h[1:]), say("user", "总结")} }, []string{HeaderKind, "Summary"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c := small(t)
			history := c.talk([]object{system("s", 2000)}, "a", 3)
			a := c.expect(c.chat(test.request(slices.Clone(history)), test.headers...), 200, "usage.completion_tokens", 400, cached,
				test.cached)
			if got := a.Header().Get(HeaderKind); got != "summary" {
				t.Errorf("taken as %s", got)
			}
			c.talk(history, "a", 1)
			c.expectStats("summarizer_calls", 1, "served", 4, "breaks", 0)
			// Nothing but the summary is kept.
			c.expect(c.chat([]object{history[0], say("user", "This is the summary of the conversation: "+a.reply().Str("content"))}),
				200, cached, 2000)
			c.expectStats("sessions", 1, "summarizer_calls", 1, "planned_breaks", 1)
		})
	}
}

func TestSummaryWording(t *testing.T) {
	for text, want := range map[string]bool{
		"Summarize the conversation so far.":                                              true,
		"Please write a detailed summary of our conversation, with file names.":           true,
		"This is a context checkpoint. Create a handoff summary for the next model.":      true,
		"The messages above are being dropped; summarise them.":                           true,
		text("log", 5000) + "\nCondense the chat history above into one summary message.": true,
		"Summarize README.md.":                                false,
		"Write a summary of the failing tests.":               false,
		"Summary of the earlier conversation:\n\nthe old cat": false,
		"The conversation was compacted into the following summary: " + filler.Tag{Session: 7, Reply: 1}.Text(filler.SummaryMark):                                                                false,
		"Update the summary below with the new messages above: " + filler.Tag{Session: 7, Reply: 1}.Text(filler.SummaryMark) + " and " + filler.Tag{Session: 7, Reply: 2}.Text(filler.ReplyMark): true,
	} {
		c := small(t)
		if got := c.chat([]object{say("user", text)}).Header().Get(HeaderKind); (got == "summary") != want {
			t.Errorf("%.70q is taken as %s", text, got)
		}
	}
	c := small(t)
	c.talk([]object{say("system", "If asked, summarize the conversation.")}, "a", 3)
	c.chat([]object{say("user", "Summarize our conversation.")}, HeaderKind, "agent")
	c.expectStats("served", 4, "summarizer_calls", 0)
}

func TestSummarizerFollowsItsRoute(t *testing.T) {
	ask := func(z simulator.SummarizerSpec) (client, func(tokens int) answer) {
		c := newClient(t, simulator.Spec{Model: sonnet, SummaryTokens: 400, Summarizer: z}, Options{})
		return c, func(tokens int) answer {
			return c.chat([]object{user(1, tokens), user(2, 100)}, HeaderKind, "summary", HeaderSession, "a")
		}
	}
	c, send := ask(simulator.SummarizerSpec{Faults: simulator.Faults{Fail: 1}})
	c.expect(send(900), 500)
	c.expectStats("summarizer_failures", 1, "cost_usd", 0)

	c, send = ask(simulator.SummarizerSpec{Faults: simulator.Faults{Empty: 1}})
	c.expect(send(900), 200, "choices.0.message.content", "")

	c, send = ask(simulator.SummarizerSpec{Faults: simulator.Faults{Oversize: 1}})
	c.expect(send(900), 200, "usage.completion_tokens", 1000)

	c, send = ask(simulator.SummarizerSpec{Faults: simulator.Faults{Growth: 0.5}})
	for _, want := range []int{400, 600, 900} {
		c.expect(send(900), 200, "usage.completion_tokens", want)
	}

	c, send = ask(simulator.SummarizerSpec{Model: "gpt-4o", Window: 4000})
	c.expect(send(5000), 400, "error.code", "context_length_exceeded")
	c.expect(send(900), 200)
	c.expectStats("overflows", 1, "retries", 0, "sessions", 0, "summarizer_usd", (1000*2.5+400*10)/1e6)
}

func TestStatsByNameAndReset(t *testing.T) {
	c := small(t)
	c.talk(nil, "secret", 2, HeaderSession, "test one")
	c.talk(nil, "secret", 3, HeaderSession, "two")
	c.expect(c.do(http.MethodGet, "/stats?session=test+one", ""), 200, "served", 2, "output_tokens", 400)
	c.expect(c.do(http.MethodDelete, "/stats?session=two", ""), 200, "served", 3)
	c.expect(c.do(http.MethodGet, "/stats?session=two", ""), 404)
	all := c.expect(c.do(http.MethodDelete, "/stats", ""), 200, "served", 5)
	for _, key := range observed {
		if all.get(key) == nil {
			t.Errorf("%s is missing", key)
		}
	}
	if strings.Contains(all.Body.String(), "secret") {
		t.Error(all.Body)
	}
	c.expectStats("served", 0, "sessions", 0)
}

func TestMemoryIsBounded(t *testing.T) {
	route := resolve(t, simulator.Spec{Model: sonnet, Window: 10_000})
	e := newEngine(route, Options{MaxSessions: 5, MaxMessages: 3000, CountByLength: true}.withDefaults())
	c, table := client{t, e.handler()}, e.sessions
	for i := range 50 {
		c.talk(nil, fmt.Sprint(i, "-"), 1)
	}
	c.expectStats("sessions", 50, "forgotten_sessions", 45)

	// A sliding window enters every message again at every call.
	var history []object
	for i := range 300 {
		history = append(history[max(0, len(history)-40):], user(i, 2))
		history = append(history, c.chat(history, HeaderReplyTokens, "10").reply())
	}
	c.expectStats("sessions", 51, "planned_breaks", 300-21, "forgotten_sessions", 46)
	for i := range 400 { // rejected requests count too
		c.chat(append(slices.Repeat([]object{user(i, 2)}, 20), user(i, 11_000)), HeaderSession, "a")
		if table.load > 3000 || len(table.byID) > 5 || len(table.byFingerprint) > 5*5 {
			t.Fatalf("%d messages, %d sessions, %d fingerprints", table.load, len(table.byID), len(table.byFingerprint))
		}
	}
}
