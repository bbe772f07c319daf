package play_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/play"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// goAgent is an agent on package policies that speaks the Messages API. Of the session it knows only
// what a real one would know of itself: its route, the size of its prefix and its cache's lifetime.
type goAgent struct{ policy *policies.Policy }

type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Result    string          `json:"content,omitempty"`
	Marker    any             `json:"cache_control,omitempty"`
}

func userMessage(text string) message {
	return message{Role: "user", Content: []block{{Type: "text", Text: text}}}
}

var adapter = policies.Adapter[message]{
	Measure: func(m message) policies.Measure {
		role := estimator.User
		var texts []string
		for _, b := range m.Content {
			texts = append(texts, b.Text, b.Name, string(b.Input), b.Result)
			if b.Type == "tool_result" {
				role = estimator.Tool
			}
		}
		if m.Role == "assistant" {
			role = estimator.Assistant
		}
		return estimator.Text(role, texts...)
	},
	User: userMessage,
	Clip: func(m message, limit int) message {
		m.Content = append([]block(nil), m.Content...)
		m.Content[0].Text = policies.ClipText(m.Content[0].Text, limit)
		m.Content[0].Result = policies.ClipText(m.Content[0].Result, limit)
		return m
	},
}

func (g goAgent) Play(ctx context.Context, s *routed.Session, scorer *routed.Scorer) error {
	player := play.New(s, scorer, play.Options{})
	stop := g.run(ctx, s, player)
	_, err := player.Result()
	if _, stopped := errors.AsType[*policies.StopError](stop); stopped || err == nil {
		return nil
	}
	return errors.Join(err, stop)
}

func (g goAgent) run(ctx context.Context, s *routed.Session, player *play.Player) error {
	client := &messagesClient{server: player}
	conversation := &policies.Conversation[message]{
		Policy: g.policy, Prefix: s.Prefix.Measure, Adapter: adapter,
		Send: func(_ context.Context, messages []message) (message, policies.Usage, error) {
			return client.send(messages, client.reserve, true)
		},
		Summarize: func(_ context.Context, messages []message, request policies.SummaryRequest) (string, policies.Usage, error) {
			reply, usage, err := client.send(messages, request.MaxOutput, request.Warm)
			if err != nil || len(reply.Content) == 0 {
				return "", usage, err
			}
			return reply.Content[0].Text, usage, nil
		},
	}
	var history []message
	call := 0
	for {
		turn := client.do(http.MethodGet, "/turn", "")
		if turn.Code != http.StatusOK {
			return nil
		}
		history = append(history, userMessage(turn.Body.String()))
		for working := true; working; call++ {
			call = min(call, len(s.Calls)-1)
			client.reserve = s.Route(call).Reserve
			client.longLife = s.LongLife(call)
			conversation.Route = routes.Of(s.Route(call), client.longLife)
			reply, err := conversation.Call(ctx, history, time.Unix(0, int64(s.Calls[call].At)))
			if err != nil {
				return err
			}
			results := client.runTools(reply)
			history = append(append(history, reply), results...)
			working = len(results) > 0
		}
	}
}

type messagesClient struct {
	server   http.Handler
	reserve  int
	longLife bool
}

func (c *messagesClient) do(method, path, body string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	c.server.ServeHTTP(response, httptest.NewRequest(method, path, strings.NewReader(body)))
	return response
}

func (c *messagesClient) runTools(reply message) (results []message) {
	for _, b := range reply.Content {
		var input struct{ ID string }
		if b.Type == "tool_use" && json.Unmarshal(b.Input, &input) == nil {
			result := c.do(http.MethodGet, "/result?id="+input.ID, "").Body.String()
			results = append(results, message{Role: "user", Content: []block{{Type: "tool_result", ToolUseID: b.ID, Result: result}}})
		}
	}
	return results
}

// send makes a request. A live one has the agent's tool, and cache markers after that and at its end.
func (c *messagesClient) send(messages []message, maxTokens int, live bool) (message, policies.Usage, error) {
	request := map[string]any{"max_tokens": max(2, maxTokens), "messages": messages}
	if live {
		marker := map[string]string{"type": "ephemeral"}
		if c.longLife {
			marker["ttl"] = "1h"
		}
		request["cache_control"] = marker
		request["tools"] = []any{map[string]any{"name": "step", "input_schema": map[string]string{"type": "object"}, "cache_control": marker}}
	}
	body, err := json.Marshal(request)
	if err != nil {
		return message{}, policies.Usage{}, err
	}
	response := c.do(http.MethodPost, "/v1/messages", string(body))
	if response.Code != http.StatusOK {
		err := fmt.Errorf("%d %s", response.Code, response.Body)
		if overflow, ok := policies.ParseOverflow(response.Code, response.Body.Bytes()); ok {
			err = &policies.OverflowError{Overflow: overflow, Err: err}
		}
		return message{}, policies.Usage{}, err
	}
	var reply struct {
		message
		Usage struct {
			Input  int `json:"input_tokens"`
			Read   int `json:"cache_read_input_tokens"`
			Write  int `json:"cache_creation_input_tokens"`
			Output int `json:"output_tokens"`
		}
	}
	err = json.Unmarshal(response.Body.Bytes(), &reply)
	u := reply.Usage
	return reply.message, policies.Usage{Prompt: u.Input + u.Read + u.Write, CacheRead: u.Read, CacheWrite: u.Write, Output: u.Output}, err
}
