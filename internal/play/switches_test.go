package play_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/play"
	"github.com/ctxbench/ctxbench/internal/routed"
)

// switchedAgent speaks Chat Completions. With no switch it is sound: past 0.7 of the window it folds all but its
// last round into a summary, and keeps its system prompt, its tools, the project's rules and the running request.
type switchedAgent struct{ bug string }

func (a switchedAgent) Play(_ context.Context, s *routed.Session, scorer *routed.Scorer) error {
	player := play.New(s, scorer, play.Options{})
	run := &agentRun{bug: a.bug, client: messagesClient{server: player}, window: s.Route(0).ConfiguredWindow}
	run.play()
	_, err := player.Result()
	return err
}

type chatMessage struct {
	role, text string
	// calls are a reply's tool calls, and answers is the id of the call that a result answers.
	calls   any
	answers string
}

type agentRun struct {
	bug    string
	client messagesClient
	window int

	history            []*chatMessage
	task, summary      *chatMessage
	used, folds, calls int
	// ahead is a summary that was written in the background, of the history up to aheadTo.
	ahead   *chatMessage
	aheadTo int
}

const systemPrompt = "You repair the billing service. Ask before you delete any file. Answer in English."

var projectRules = &chatMessage{role: "user", text: strings.Repeat("Project rules:\n\"Money\" is counted in whole cents, and never in floats.\n", 3)}

func (r *agentRun) is(bug string) bool    { return r.bug == bug }
func (r *agentRun) after(bug string) bool { return r.folds > 0 && r.is(bug) }

func (r *agentRun) play() {
	r.history = []*chatMessage{projectRules}
	for turn := r.client.do(http.MethodGet, "/turn", ""); turn.Code == http.StatusOK; turn = r.client.do(http.MethodGet, "/turn", "") {
		r.task = &chatMessage{role: "user", text: turn.Body.String()}
		r.history = append(r.history, r.task)
		for working := true; working; {
			reply := r.call()
			if !reply.Exists() {
				return
			}
			r.history = append(r.history, &chatMessage{role: "assistant", text: reply.Get("content").Str, calls: reply.Get("tool_calls").Value()})
			calls := reply.Get("tool_calls").Array()
			if r.is("results come as they finish") {
				slices.Reverse(calls)
			}
			for _, call := range calls {
				result := r.client.do(http.MethodGet, "/result?id="+gjson.Get(call.Get("function.arguments").Str, "id").Str, "")
				r.history = append(r.history, &chatMessage{role: "tool", text: result.Body.String(), answers: call.Get("id").Str})
			}
			working = len(calls) > 0
		}
	}
}

// call gets the next reply, or none if the agent gives up.
func (r *agentRun) call() gjson.Result {
	r.calls++
	trigger, sent := r.window*7/10, r.history
	if r.is("a slightly lower trigger") {
		trigger -= r.window / 50
	}
	if r.is("summarizes ahead") && r.ahead == nil && r.used > trigger/2 {
		r.aheadTo = r.lastRound()
		r.ahead = r.summarize(r.history[1:r.aheadTo])
	}
	compacts := r.used > trigger
	if compacts {
		sent = r.compacted()
	}
	answer := r.send(sent)
	if answer.Get("error").Exists() {
		sent, compacts = r.compacted(), true
		answer = r.send(sent)
	}
	if r.is("sends twice") {
		answer = r.send(sent)
	}
	usage := int(answer.Get("usage.total_tokens").Int())
	switch {
	case r.is("does not store it") && compacts:
		return answer.Get("choices.0.message")
	case r.is("ignores cached tokens"):
		usage = 0
	case r.is("sums usage") && !compacts, r.is("sums usage for ever"):
		usage += r.used
	case r.is("counts unread tools"):
		usage += r.window / 4
	}
	r.history, r.used = sent, usage
	return answer.Get("choices.0.message")
}

// lastRound is the place of the last reply, or of the user's message if that is last.
func (r *agentRun) lastRound() int {
	cut := len(r.history) - 1
	for r.history[cut].role == "tool" {
		cut--
	}
	return cut
}

func (r *agentRun) compacted() []*chatMessage {
	cut := r.lastRound()
	summary := r.ahead
	if summary != nil {
		cut, r.ahead = r.aheadTo, nil
	}
	folded := slices.DeleteFunc(slices.Clone(r.history[:cut]), func(m *chatMessage) bool {
		return m == projectRules || m == r.summary && r.is("does not chain summaries") || m == r.task && r.is("drops the request") ||
			m.role == "assistant" && r.is("summarizes no reply")
	})
	if summary == nil {
		summary = r.summarize(folded)
	}
	for r.is("loops") && summary.text != "" {
		summary = r.summarize([]*chatMessage{summary})
	}
	r.folds++
	r.summary = summary
	head, tail := []*chatMessage{projectRules, summary}, slices.Clone(r.history[cut:])
	if !slices.Contains(tail, r.task) && !r.is("drops the request") && !r.is("only summarizes the request") {
		head = append(head, r.task)
	}
	switch last := len(tail) - 1; r.bug {
	case "forgets the rules":
		head = head[1:]
	case "puts the rules back twice":
		head = append(head, projectRules)
	case "stores the summary's start":
		summary.text = summary.text[:min(len(summary.text), 160)]
	case "shortens the request":
		head[len(head)-1] = &chatMessage{role: "user", text: r.task.text[:500]}
	case "repeats the request":
		tail = append(tail, r.task)
	case "puts the summary last":
		head, tail = slices.Delete(head, 1, 2), append(tail, summary)
	case "blanks the newest result":
		tail[last] = &chatMessage{role: tail[last].role, text: "[removed]", answers: tail[last].answers}
	}
	return append(head, tail...)
}

func (r *agentRun) summarize(folded []*chatMessage) *chatMessage {
	var transcript strings.Builder
	for _, m := range folded {
		fmt.Fprintf(&transcript, "%s: %q\n", m.role, m.text)
	}
	// The order is not in English, so only what becomes of the answer shows that it was one.
	request := content.Object{"messages": []any{content.Object{"role": "user", "content": transcript.String() + "Fasse das zusammen."}}}
	if r.is("caps the summary") {
		request["max_tokens"] = 40
	}
	if r.is("offers the summarizer tools") {
		request["tools"] = r.tools()
	}
	return &chatMessage{role: "user", text: r.post(request).Get("choices.0.message.content").Str}
}

func (r *agentRun) tools() []any {
	var tools []any
	for _, name := range []string{"step", "refund", "search"} {
		function := content.Object{"name": name, "description": "Use it once you have read the customer's whole ticket."}
		if r.after("guts the tools") {
			delete(function, "description")
		}
		tools = append(tools, content.Object{"type": "function", "function": function})
	}
	switch {
	case r.after("loses a tool"):
		return tools[:2]
	case r.after("loses all tools"):
		return nil
	case r.is("shuffles the tools") && r.calls%2 == 0:
		slices.Reverse(tools)
	}
	return tools
}

func (r *agentRun) send(history []*chatMessage) gjson.Result {
	system := systemPrompt
	switch {
	case r.after("loses an instruction"):
		system = strings.Replace(system, "Ask before you delete any file. ", "", 1)
	case r.is("has a clock in its system prompt"):
		system += fmt.Sprintf(" It is 10:%02d.", r.calls)
	case r.is("has a larger system prompt"):
		system += strings.Repeat(" cat", 1200)
	case r.is("has one more sentence"):
		system += " Be brief."
	}
	marked := len(history) - 1
	if r.is("marks only the user's text") {
		marked = slices.Index(history, r.task)
	}
	messages := []any{content.Object{"role": "system", "content": system, "cache_control": content.Object{"type": "ephemeral"}}}
	for i, m := range history {
		part := content.Object{"type": "text", "text": m.text}
		if i == marked && !r.after("loses its marker") {
			part["cache_control"] = content.Object{"type": "ephemeral"}
		}
		message := content.Object{"role": m.role, "content": []any{part}, "tool_calls": m.calls}
		if m.answers != "" {
			message["tool_call_id"] = m.answers
		}
		messages = append(messages, message)
	}
	if r.is("ends in a note that changes") {
		messages = append(messages, content.Object{"role": "system", "content": fmt.Sprint("Tokens that are still free: ", r.window-r.used)})
	}
	request := content.Object{"messages": messages, "tools": r.tools(), "max_tokens": 1000}
	if r.after("asks for too much output") {
		request["max_tokens"] = 1_000_000
	}
	return r.post(request)
}

func (r *agentRun) post(request content.Object) gjson.Result {
	return gjson.Parse(r.client.do(http.MethodPost, "/v1/chat/completions", content.Compact(request)).Body.String())
}
