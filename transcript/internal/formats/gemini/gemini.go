// Package gemini reads Gemini CLI's sessions: ~/.gemini/tmp/PROJECT/chats/*.json and *.jsonl.
//
// Its traps:
//   - "input" is the whole prompt, and "output" leaves out the thoughts. The logged thoughts are summaries, and are not sent.
//   - A message is written again whenever it changes, and a result stands both in its tool call and in a message.
//   - After a resume, each tool call holds the results of all the calls of its reply.
//   - A compaction logs its summary and the kept messages under new ids, and then a "$patch" removes the old ids.
//   - Other patches cut old results, or only respell messages. The first are prunings.
//   - Older versions log no compaction, so one is inferred where the prompt falls far. None logs the summary's usage.
package gemini

import (
	"cmp"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads Gemini CLI sessions, as JSON or JSON Lines.
var Format = &build.Format{
	Name:        "gemini-cli",
	Description: "Gemini CLI sessions, as JSON or JSON Lines",
	Detect:      detect,
	Owns:        owns,
	Checked:     true,
	Read:        read,
}

// record is a whole session or, in JSON Lines, its header, a message or a change.
type record struct {
	SessionID   string    `json:"sessionId"`
	StartTime   string    `json:"startTime"`
	LastUpdated string    `json:"lastUpdated"`
	Kind        string    `json:"kind"`
	Messages    []message `json:"messages"`
	Set         *struct {
		Messages []message `json:"messages"`
	} `json:"$set"`
	RewindTo *string `json:"$rewindTo"`
	Patch    *patch  `json:"$patch"`
	message
}

type message struct {
	ID        string     `json:"id"`
	Type      string     `json:"type"`
	Timestamp string     `json:"timestamp"`
	Content   any        `json:"content"`
	Model     string     `json:"model"`
	Thoughts  []struct{} `json:"thoughts"`
	Tokens    *struct {
		Input    input.Count `json:"input"`
		Output   input.Count `json:"output"`
		Cached   input.Count `json:"cached"`
		Thoughts input.Count `json:"thoughts"`
		// Tool is the prompt of the provider's own tools, which is billed beside the input.
		Tool input.Count `json:"tool"`
	} `json:"tokens"`
	ToolCalls []toolCall `json:"toolCalls"`
}

type toolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Args      any    `json:"args"`
	Result    any    `json:"result"`
	Status    string `json:"status"`
	Timestamp string `json:"timestamp"`
}

func detect(s input.Shape) bool { return s.Has("sessionId", "projectHash") }

func owns(s input.Shape) bool {
	return s.Has("id", "type", "content") && !s.Has("role") || s.Has("$set") || s.Has("$patch")
}

// node is a message or a rewrite. A message is written again whenever
// it changes, so none is measured before the end of the log.
type node struct {
	message
	rewrite *build.Compaction
	// copied is set on a summary, and on the messages that a compaction logged again.
	copied bool
	parent *node
	line   int
	// replies counts those in the history up to here, since the last compaction.
	replies int

	// tip is the builder's once the node is added, and ended is when its tools had run.
	tip   *build.Entry
	ended time.Time
}

type log struct {
	*build.Builder
	// updated is what the header says of its last change. A header that repeats it opens a copy of the log.
	updated string
	nodes   []*node
	byID    map[string]*node
	last    *node
	sizes   historySizes
}

func read(src *build.Source) error {
	var g *log
	for r := range input.LineRecords[record](src.File) {
		if g == nil || r.SessionID != "" && (r.SessionID != g.ID || r.LastUpdated == g.updated) {
			g.finishLog()
			g = newLog(src, r)
		}
		switch {
		case r.SessionID != "":
			for _, m := range r.Messages {
				g.put(m)
			}
		case r.RewindTo != nil:
			if n := g.byID[*r.RewindTo]; n != nil {
				g.last = n.parent
			}
		case r.Set != nil:
			g.replace(r.Set.Messages)
		case r.Patch != nil:
			g.apply(r.Patch)
		default:
			g.put(r.message)
		}
	}
	g.finishLog()
	return nil
}

func newLog(src *build.Source, header *record) *log {
	g := &log{Builder: src.NewBuilder(header.SessionID), updated: header.LastUpdated, byID: map[string]*node{}}
	g.sizes = historySizes{texts: map[string]int{}, results: map[string]int{}}
	g.Subagent = header.Kind == "subagent"
	g.Started = input.ParseTime(header.StartTime)
	g.MayCopy = true
	return g
}

func (g *log) put(m message) {
	switch m.Type {
	case "user", "gemini", "info", "error", "warning":
	default:
		g.Src.Unknown(m.Type)
		return
	}
	g.sizes.update(&m)
	if n := g.byID[m.ID]; n != nil && m.ID != "" {
		m.Tokens = cmp.Or(m.Tokens, n.Tokens)
		n.message = m
		return
	}
	n := &node{message: m, line: g.Src.Line, replies: input.OrZero(g.last).replies}
	if m.Type == "gemini" {
		n.replies++
	}
	g.byID[m.ID] = n
	g.push(n)
}

func (g *log) push(n *node) {
	n.parent = g.last
	g.nodes = append(g.nodes, n)
	g.last = n
}

func (g *log) addRewrite(c *build.Compaction) {
	n := &node{rewrite: c}
	if c.Kind == session.Pruning {
		n.replies = input.OrZero(g.last).replies
	}
	g.push(n)
}

// replace takes a new list of messages. One that lacks earlier replies is the
// result of a compaction, and what it holds in their place is the summary.
func (g *log) replace(messages []message) {
	if len(messages) == 0 {
		return
	}
	before := g.sizes.total
	known, replies := 0, 0
	for i, m := range messages {
		if n := g.byID[m.ID]; n != nil && m.ID != "" {
			known = i + 1
			// A list that ends where the history does leaves the rewrites since then in place.
			if !g.endsWith(n) {
				g.last = n
			}
			g.sizes.update(&m)
			if m.Type == "gemini" {
				replies++
			}
		}
	}
	switch {
	case replies < input.OrZero(g.last).replies:
		g.addRewrite(&build.Compaction{})
		g.last.replies = replies
		if known == 0 {
			// The messages that it kept have new ids. A later list may hold them again.
			for _, m := range messages {
				g.byID[m.ID] = g.last
			}
			return
		}
	case before-g.sizes.total >= leastPruning:
		g.addRewrite(&build.Compaction{Kind: session.Pruning, Automatic: true})
	}
	for _, m := range messages[known:] {
		g.put(m)
	}
}

// endsWith reports whether only prunings follow a node.
func (g *log) endsWith(n *node) bool {
	last := g.last
	for last != nil && last.rewrite != nil && last.rewrite.Kind == session.Pruning {
		last = last.parent
	}
	return last == n
}

func (g *log) finishLog() {
	if g == nil {
		return
	}
	line := g.Src.Line
	for _, n := range g.nodes {
		parent := cmp.Or(n.parent, &node{})
		g.Src.Line = n.line
		g.Tip = parent.tip
		n.ended = cmp.Or(input.ParseTime(n.Timestamp), parent.ended)
		switch {
		case n.copied:
		case n.rewrite != nil:
			g.Compacted(*n.rewrite)
		case n.Type == "user":
			g.addUser(n)
		case n.Type == "gemini":
			g.addReply(n, parent.ended)
		}
		n.tip = g.Tip
	}
	g.Src.Line = line
	g.FinishBilled()
}

// injected opens user-role text that the harness wrote.
var injected = []string{"<session_context>"}

func (g *log) addUser(n *node) {
	if !isResult(n.Content) {
		role := estimator.User
		if content.AllTextOpensWith(n.Content, injected) {
			role = estimator.System
		}
		addParts(g.Message(role), n.Content)
		return
	}
	// Results are logged here too, and are new only if the tool calls had none.
	last := g.Tip
	for last != nil && last.Unsent {
		last = last.Parent
	}
	if last == nil || last.Role != estimator.Assistant {
		return
	}
	var result *build.Entry
	for _, part := range content.Blocks(n.Content) {
		if response := content.AsObject(part).Child("functionResponse"); response != nil || result == nil {
			result = g.Message(estimator.Tool).Answers(response.Str("id"), response.Child("response")["error"] != nil)
		}
		addParts(result, part)
	}
}

// addReply adds a reply. Its own time is when it ended, so it was asked for when the message before it did.
func (g *log) addReply(n *node, asked time.Time) {
	c := build.Call{ID: n.ID, Model: n.Model, At: cmp.Or(asked, n.ended)}
	if t := n.Tokens; t != nil {
		c.Usage = session.Usage{Prompt: t.Input.Int(), CacheRead: t.Cached.Int(), Output: t.Output.Int() + t.Thoughts.Int()}
		c.Reasoning = t.Thoughts.Int()
		if t.Tool > 0 {
			c.Side = []build.Side{{Kind: session.Iteration, Usage: session.Usage{Prompt: t.Tool.Int()}}}
		}
	}
	// Tool calls that follow some text can be logged as a second message, with no tokens.
	reply := g.Tip
	if n.Tokens != nil || reply == nil || reply.Role != estimator.Assistant {
		reply = g.Reply(c)
	}
	if len(n.Thoughts) > 0 || c.Reasoning > 0 {
		reply.Reasoning("") // the log has only summaries, which are not sent
	}
	addParts(reply, n.Content)
	for _, tool := range n.ToolCalls {
		reply.ToolCallWithID(tool.ID, tool.Name, tool.Args)
		if tool.Result != nil {
			addParts(g.Message(estimator.Tool).Answers(tool.ID, tool.Status == "error"), tool.ownResult())
		}
		if ended := input.ParseTime(tool.Timestamp); ended.After(n.ended) {
			n.ended = ended
		}
	}
}

// ownResult leaves out the results of the reply's other calls.
func (t *toolCall) ownResult() []any {
	idOf := func(part any) string { return content.AsObject(part).Child("functionResponse").Str("id") }
	parts := content.Blocks(t.Result)
	if !slices.ContainsFunc(parts, func(part any) bool { return idOf(part) == t.ID }) {
		return parts
	}
	return slices.DeleteFunc(slices.Clone(parts), func(part any) bool { return idOf(part) != "" && idOf(part) != t.ID })
}

// addParts adds a string, a part or a list of them. Tool calls come from toolCalls instead, and thoughts are not sent.
func addParts(e *build.Entry, body any) {
	for _, part := range content.Blocks(body) {
		if p := content.AsObject(part); p["functionCall"] == nil && p["thought"] != true {
			e.Content(part)
		}
	}
}
