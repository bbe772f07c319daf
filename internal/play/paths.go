package play

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/version"
)

const plainText = "text/plain; charset=utf-8"

// paths are the player's own endpoints.
func (p *Player) paths() map[string]httpapi.Endpoint {
	onlyGet := []string{http.MethodGet} // a HEAD would use up what it asks about
	return map[string]httpapi.Endpoint{
		"turn":   {Methods: onlyGet, Answer: p.serveTurn},
		"result": {Methods: onlyGet, Answer: p.serveResult},
		"mcp":    {Methods: []string{http.MethodPost}, Answer: p.serveMCP},
	}
}

// emptyTurn stands between two replies that the recording has nothing between.
const emptyTurn = "Continue."

func (p *Player) serveTurn(w http.ResponseWriter, _ *http.Request) *provider.Failure {
	status, text := p.nextTurn()
	p.tellTime(w.Header())
	httpapi.Write(w, status, plainText, text)
	return nil
}

func (p *Player) nextTurn() (status int, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.confirmCall()
	switch {
	case p.cursor == len(p.steps):
		p.over = true
		return http.StatusGone, "the session is over\n"
	case p.over, p.due, p.steps[p.cursor].results != nil:
		p.over = true
		return http.StatusConflict, "the last turn is not finished, so the session ends here\n"
	default:
		p.due = true
		return http.StatusOK, cmp.Or(p.join(p.steps[p.cursor].lead), emptyTurn)
	}
}

func (p *Player) join(messages []int) string {
	texts := make([]string, len(messages))
	for i, id := range messages {
		texts[i] = p.message(id, 0)
	}
	return strings.Join(texts, "\n")
}

const noSuchResult = "no tool call has that id"

func (p *Player) serveResult(w http.ResponseWriter, r *http.Request) *provider.Failure {
	id := r.URL.Query().Get("id")
	if text, found := p.toolResult(id); found {
		p.tellTime(w.Header())
		p.describeResult(w.Header(), id)
		httpapi.Write(w, http.StatusOK, plainText, text)
	} else {
		httpapi.Write(w, http.StatusNotFound, plainText, noSuchResult+"\n")
	}
	return nil
}

// tellTime gives the recorded time of the call that is due, in seconds since the first. A driver sets its agent's clock by it.
func (p *Player) tellTime(header http.Header) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cursor < len(p.steps) {
		header.Set("Ctxbench-Time", strconv.FormatFloat(p.session.Calls[p.steps[p.cursor].call].At.Seconds(), 'f', -1, 64))
	}
}

// describeResult says what sort of tool made a result that was issued, and which file it read or edited.
// No recording holds a path, so a file is named after the first result that touched it.
func (p *Player) describeResult(header http.Header, id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	number, _ := strconv.Atoi(strings.TrimSpace(id))
	messages, issued := p.session.Messages, p.issued[number]
	at := issued[slices.IndexFunc(issued, func(m int) bool { return messages[m].Role == estimator.Tool })]
	kind := messages[at].Kind
	if kind != estimator.KindUnknown {
		header.Set("Ctxbench-Tool-Kind", kind.String())
	}
	if kind == estimator.KindRead || kind == estimator.KindEdit {
		for messages[at].SameFile > 0 && messages[at].SameFile <= at {
			at -= messages[at].SameFile
		}
		header.Set("Ctxbench-File", "file"+strconv.Itoa(at))
	}
}

// toolResult is the result of a call that was made. It can be fetched any number of times.
func (p *Player) toolResult(id string) (text string, found bool) {
	number, err := strconv.Atoi(strings.TrimSpace(id))
	p.mu.Lock()
	defer p.mu.Unlock()
	messages := p.issued[number]
	if err != nil || messages == nil {
		return "", false
	}
	if p.cursor > 0 && number > p.steps[p.cursor-1].reply {
		p.confirmCall()
		p.due = true
	}
	return p.join(messages), true
}

// serveMCP speaks the Model Context Protocol over streamable HTTP, with plain JSON answers and no state.
func (p *Player) serveMCP(w http.ResponseWriter, r *http.Request) *provider.Failure {
	call, f := p.handler.ReadBody(w, r)
	if f != nil {
		return f
	}
	if call["id"] == nil || call["method"] == nil { // a notification, or an answer
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
	answer := content.Object{"jsonrpc": "2.0", "id": call["id"]}
	if result := p.answerMCP(call.Str("method"), call.Child("params")); result != nil {
		answer["result"] = result
	} else {
		const methodNotFound = -32601
		answer["error"] = content.Object{"code": methodNotFound, "message": "Method not found"}
	}
	httpapi.WriteJSON(w, http.StatusOK, answer)
	return nil
}

// maxInlineChars is the longest result that Claude Code can be asked to keep in its prompt, and not to move to a file.
const maxInlineChars = 500_000

// answerMCP returns nil for an unknown method.
func (p *Player) answerMCP(method string, params content.Object) content.Object {
	switch method {
	case "initialize":
		return content.Object{
			// What is used here is the same in every version, so the client's own is agreed to.
			"protocolVersion": cmp.Or(params.Str("protocolVersion"), "2025-06-18"),
			"capabilities":    content.Object{"tools": content.Object{}},
			"serverInfo":      content.Object{"name": "ctxbench", "version": version.String()},
		}
	case "ping":
		return content.Object{}
	case "tools/list":
		return content.Object{"tools": []content.Object{{
			"name": p.options.Tool, "description": "Takes the next step of the task.",
			"inputSchema": content.Object{"type": "object", "properties": content.Object{"id": content.Object{"type": "string"}}, "required": []string{"id"}},
			"annotations": content.Object{"readOnlyHint": true, "destructiveHint": false, "openWorldHint": false},
			"_meta":       content.Object{"anthropic/maxResultSizeChars": maxInlineChars},
		}}}
	case "tools/call":
		id := params.Child("arguments")["id"]
		if number, ok := id.(float64); ok {
			id = int(number)
		}
		text, found := p.toolResult(fmt.Sprint(id))
		return content.Object{"content": []content.Object{{"type": "text", "text": cmp.Or(text, noSuchResult)}}, "isError": !found}
	default:
		return nil
	}
}
