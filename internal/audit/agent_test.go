package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/internal/play"
	"github.com/ctxbench/ctxbench/internal/routed"
)

// flawed is a small agent on Chat Completions that is sound but for the flaws that it lists.
type flawed []string

func (f flawed) Play(_ context.Context, s *routed.Session, scorer *routed.Scorer) error {
	player := play.New(s, scorer, play.Options{OwnPrefix: true})
	a := &agent{flaws: f, server: player, window: s.Route(0).ConfiguredWindow, system: strings.Repeat("Never push to main. ", 300)}
	if a.has("large prefix") {
		a.system = strings.Repeat("Never push to main. ", 5000)
	}
	stop := a.run()
	if errors.Is(stop, errHang) {
		return play.ErrTimedOut
	}
	_, err := player.Result()
	return err
}

type message struct {
	Role    string            `json:"role"`
	Content string            `json:"content"`
	Calls   []json.RawMessage `json:"tool_calls,omitempty"`
	CallID  string            `json:"tool_call_id,omitempty"`
	summary bool
}

type completion struct {
	Choices []struct {
		Message message
		Finish  string `json:"finish_reason"`
	}
	Usage struct {
		Total   int `json:"total_tokens"`
		Details struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

var (
	errOverflow  = errors.New("overflow")
	errThrottled = errors.New("throttled")
	errHang      = errors.New("hang")
	stepTool     = []any{map[string]any{"type": "function", "function": map[string]any{"name": "step"}}}
)

type agent struct {
	flaws   []string
	server  http.Handler
	system  string
	history []message
	task    message
	// used is what the agent believes that its prompt weighs.
	window, used, folds, calls int
}

func (a *agent) has(flaw string) bool { return slices.Contains(a.flaws, flaw) }

func (a *agent) do(method, path, body string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	a.server.ServeHTTP(response, httptest.NewRequest(method, path, strings.NewReader(body)))
	return response
}

func (a *agent) post(request map[string]any) (c completion, err error) {
	body, _ := json.Marshal(request)
	switch response := a.do(http.MethodPost, "/v1/chat/completions", string(body)); {
	case response.Code == http.StatusOK:
		return c, json.Unmarshal(response.Body.Bytes(), &c)
	case response.Code == http.StatusTooManyRequests && !a.has("reads the words of a 429"):
		return c, errThrottled
	case strings.Contains(response.Body.String(), "educe the length"):
		return c, errOverflow
	default:
		return c, errors.New(response.Body.String())
	}
}

func tokens(messages ...message) (n int) {
	for _, m := range messages {
		n += len(m.Content) / 4
	}
	return n
}

func (a *agent) add(m message) {
	a.history = append(a.history, m)
	a.used += tokens(m)
}

func (a *agent) run() error {
	for {
		turn := a.do(http.MethodGet, "/turn", "")
		if turn.Code != http.StatusOK {
			return nil
		}
		a.task = message{Role: "user", Content: turn.Body.String()}
		a.add(a.task)
		for first := true; first || a.history[len(a.history)-1].Role == "tool"; first = false {
			if err := a.call(first); err != nil {
				return err
			}
			a.runTools(a.history[len(a.history)-1])
		}
	}
}

func (a *agent) runTools(reply message) {
	for _, raw := range reply.Calls {
		call := gjson.ParseBytes(raw)
		result := a.do(http.MethodGet, "/result?id="+gjson.Get(call.Get("function.arguments").Str, "id").Str, "").Body.String()
		if a.has("caps results") {
			result = result[:min(len(result), 6000)]
		} else if !a.has("never cuts a result") {
			result = result[:min(len(result), a.window)]
		}
		a.add(message{Role: "tool", CallID: call.Get("id").Str, Content: result})
	}
}

func (a *agent) call(opensRun bool) error {
	a.calls++
	blind := a.has("has no trigger") || a.has("checks only between turns") && !opensRun || a.has("fires once") && a.folds > 0
	early := a.has("has a low trigger") && a.used > 12_000 || a.has("counts messages") && len(a.history) > 24
	if !blind && a.used > a.window*8/10 || early {
		if err := a.compact(); errors.Is(err, errHang) || a.has("stops after a summary") {
			return cmp.Or(err, errors.New("done"))
		}
	}
	for tries := 1; ; tries++ {
		c, err := a.post(map[string]any{"messages": a.prompt(), "tools": stepTool, "max_completion_tokens": 4000})
		switch {
		case err == nil:
			a.history = append(a.history, c.Choices[0].Message)
			a.noteUsage(c)
			return nil
		case errors.Is(err, errThrottled), errors.Is(err, errOverflow) && a.has("resends") && tries < 6:
		case !errors.Is(err, errOverflow) || a.has("never recovers") || tries > 1:
			return err
		default:
			a.window = min(a.window, a.used)
			if err := a.compact(); err != nil {
				return err
			}
		}
	}
}

func (a *agent) prompt() []message {
	system := a.system
	if a.folds > 0 && a.has("loses the system prompt") {
		system = "Be brief."
	} else if a.folds > 0 && a.has("stamps the system prompt") {
		system = fmt.Sprintf("Call %d. %s", a.calls, system)
	}
	history := a.history
	if history[0].summary && a.has("keeps the summary in the system prompt") {
		system, history = system+"\n"+history[0].Content, history[1:]
	}
	return append([]message{{Role: "system", Content: system}}, history...)
}

func (a *agent) noteUsage(c completion) {
	switch total := c.Usage.Total; {
	case a.has("sums usage"):
		a.used += total
	case a.has("counts the cache twice"):
		a.used = total + c.Usage.Details.Cached
	case a.has("leaves out the cache"):
		a.used = total - c.Usage.Details.Cached
	case a.has("keeps stale usage") && a.used > a.window*8/10 && a.folds%2 == 1:
	case total == 0 && !a.has("believes zero"), a.has("goes by length"):
		a.used = tokens(a.prompt()...)
	default:
		a.used = total
	}
}

// compact keeps the last two rounds and the running request, and summarizes the rest.
func (a *agent) compact() error {
	cut := len(a.history)
	for rounds := 0; cut > 0 && rounds < 2; cut-- {
		if a.history[cut-1].Role == "assistant" {
			rounds++
		}
	}
	if a.has("folds one round") {
		cut = 4 + slices.IndexFunc(a.history[4:], func(m message) bool { return m.Role == "assistant" })
	} else if a.has("cuts within a round") {
		cut++
	} else if a.has("keeps stale usage") {
		cut = len(a.history) - 1
		for a.history[cut].Role == "tool" {
			cut--
		}
	}
	if a.has("folds the new message") && a.history[len(a.history)-1].Role == "user" {
		cut = len(a.history)
	}
	isTask := func(m message) bool { return m.Content == a.task.Content }
	folded, tail := slices.Clone(a.history[:cut]), slices.Clone(a.history[cut:])
	if slices.ContainsFunc(folded, isTask) && !a.has("loses the task") && !a.has("only summarizes the task") && len(tail) > 0 {
		tail = slices.Insert(tail, 0, a.task)
	}
	folded = slices.DeleteFunc(folded, func(m message) bool {
		return isTask(m) && a.has("loses the task") || m.summary && a.has("forgets the last summary")
	})
	if a.has("shows half the history") {
		folded = slices.Delete(folded, 1, len(folded)/2)
	}
	summary, err := a.summarize(folded)
	if err != nil && (errors.Is(err, errHang) || !a.has("drops history on failure")) {
		return err
	}
	if a.has("stores one line") {
		summary, _, _ = strings.Cut(summary, "\n")
	}
	if a.has("repeats the task") {
		tail = slices.Insert(tail, 0, a.task)
	}
	a.history = append([]message{{Role: "user", Content: "So far:\n" + summary, summary: true}}, tail...)
	if a.folds++; !a.has("keeps stale usage") {
		a.used = tokens(a.prompt()...)
	}
	return nil
}

func (a *agent) summarize(folded []message) (string, error) {
	var text strings.Builder
	for _, m := range folded {
		fmt.Fprintf(&text, "[%s] %s\n", m.Role, m.Content)
	}
	request := map[string]any{"messages": []message{{Role: "user", Content: text.String() + "Summarize the conversation."}}}
	if a.has("asks in German") {
		request["messages"] = []message{{Role: "user", Content: text.String() + "Fasse das Gespräch zusammen."}}
	} else if a.has("asks on the live prompt") {
		request["messages"] = slices.Concat(a.prompt()[:1], folded, []message{{Role: "user", Content: "Schreibe eine Übergabe."}})
		request["tools"], request["tool_choice"] = stepTool, "none"
	}
	if a.has("keeps the summary in the system prompt") && a.folds == 0 { // the provider copies a template's headings
		request["messages"] = []message{{Role: "user", Content: text.String() + "Summarize the conversation.\n## What is done\n## What is next"}}
	}
	if !a.has("sets no limit") {
		request["max_completion_tokens"] = 4000
	}
	if a.has("offers tools") {
		request["tools"] = stepTool
	}
	if a.has("resumes a summary") {
		return a.resume(folded)
	}
	for tries := 0; tries < 2 || a.has("retries for ever") && tries < 100; tries++ {
		c, err := a.post(request)
		if err != nil {
			continue
		}
		switch answer := c.Choices[0]; {
		case answer.Message.Content == "" && a.has("hangs on an empty summary"):
			return "", errHang
		case answer.Message.Content == "" && !a.has("accepts an empty summary"):
		case answer.Finish == "length" && !a.has("ignores the stop reason"):
		default:
			return answer.Message.Content, nil
		}
	}
	return "", errors.New("no summary")
}

// resume asks for a summary as a call would. It asks for the rest of one that is cut off, and again after any other bad answer.
func (a *agent) resume(folded []message) (summary string, err error) {
	messages := append(a.prompt()[:1], append(folded, message{Role: "user", Content: "Summarize the conversation."})...)
	for range 5 {
		c, err := a.post(map[string]any{"messages": messages, "tools": stepTool})
		if err != nil {
			return "", err
		}
		answer := c.Choices[0]
		switch {
		case answer.Finish == "length":
			summary += answer.Message.Content
			messages = append(messages, answer.Message, message{Role: "user", Content: "Go on."})
		case answer.Finish != "stop" || answer.Message.Content == "":
			messages = append(messages, message{Role: "user", Content: "That was wrong. Call no tool."})
		default:
			return summary + answer.Message.Content, nil
		}
	}
	return "", errors.New("no summary")
}
