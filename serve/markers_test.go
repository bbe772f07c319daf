package serve

import (
	"fmt"
	"testing"

	"github.com/ctxbench/ctxbench/simulator"
)

func markedText(label any, tokens int) []object {
	return []object{{"type": "text", "text": text(label, tokens), "cache_control": object{"type": "ephemeral"}}}
}

func expectCache(c client, a answer, uncached, read, written int) {
	c.Helper()
	c.expect(a, 200, "usage.input_tokens", uncached, "usage.cache_read_input_tokens", read, "usage.cache_creation_input_tokens", written)
}

func TestOnlyWhatStandsBeforeAMarkerIsCached(t *testing.T) {
	// The second call has 2,000 tokens of system prompt, and then messages of 1,000, 200 and 500.
	for name, test := range map[string]struct {
		system, first, last     any
		uncached, read, written int
	}{
		"no marker":            {text("s", 2000), text(1, 1000), text(2, 500), 3700, 0, 0},
		"on the system prompt": {markedText("s", 2000), text(1, 1000), text(2, 500), 1700, 2000, 0},
		"on the first message": {text("s", 2000), markedText(1, 1000), text(2, 500), 700, 3000, 0},
		"on the last as well":  {text("s", 2000), markedText(1, 1000), markedText(2, 500), 0, 3000, 700},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
			history := []object{say("user", test.first)}
			first := c.post(messagesPath, object{"max_tokens": 500, "system": test.system, "messages": history})
			history = append(history, say("assistant", first.get("content")), say("user", test.last))
			second := c.post(messagesPath, object{"max_tokens": 500, "system": test.system, "messages": history})
			expectCache(c, second, test.uncached, test.read, test.written)
		})
	}
}

func TestAMarkerLooksBackTwentyBlocks(t *testing.T) {
	for turns, read := range map[int]int{9: 2000, 11: 0} {
		c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
		send := func(history []object) answer {
			request := object{"max_tokens": 500, "cache_control": object{"type": "ephemeral"}, "messages": history}
			return c.post(messagesPath, request, HeaderSession, "a")
		}
		history := []object{user(0, 2000)}
		send(history)
		for i := range turns {
			history = append(history, scripted(i, 50), user(i, 50))
		}
		expectCache(c, send(history), 0, read, 2000+100*turns-read)
	}
}

func TestMarkersHaveAMinimumAndALimit(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
	expectCache(c, c.post(messagesPath, object{"max_tokens": 9, "messages": []object{say("user", markedText(1, 1000))}}), 1000, 0, 0)
	var five []object
	for i := range 5 {
		five = append(five, markedText(i, 10)...)
	}
	c.expect(c.post(messagesPath, object{"max_tokens": 9, "messages": []object{say("user", five)}}), 400)
}

func TestWhatTheModelDoesNotReadIsNoPartOfThePrefix(t *testing.T) {
	c := newClient(t, simulator.Spec{Model: sonnet}, Options{})
	history := []object{user(1, 100)}
	for i, read := range []int{0, 2000} {
		header := object{"type": "text", "text": fmt.Sprint("x-anthropic-billing-header: cch=", i)}
		a := c.post(messagesPath, object{
			"max_tokens": 500, "system": append([]object{header}, markedText("s", 1999)...), "messages": history,
			"tools": []object{{}, {"name": "rare", "description": text("d", 900), "input_schema": object{}, "defer_loading": true}},
		})
		expectCache(c, a, 100+300*i, read, 2000-read)
		history = append(history, say("assistant", a.get("content")), user(2, 100))
	}
	c.expectStats("prefix_changes", 0, "breaks", 0)
}
