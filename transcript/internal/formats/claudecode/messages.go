package claudecode

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// injected opens user-role text that the harness wrote.
var injected = []string{
	"<system-reminder>", "<task-notification>", "<local-command-", "<bash-stdout>", "<bash-stderr>",
	"<ide_", "<user-prompt-submit-hook>", "[Request interrupted by user",
}

// replyLines is an assistant message, which takes a line for each block.
type replyLines struct {
	*build.Entry
	// asked lists the ids of its tool calls. A proxy may use them again in another reply.
	asked []string
	// results are its tool results, wherever in the tree they hang.
	results []*build.Entry
	// stopped is set when its latest line says why it ended.
	stopped bool
	// tree and end are set once it has a place.
	tree *tree
	end  *build.Entry
}

// uniqueID is the least length of the provider's ids. A shorter one is from a relay that counts from 1, or never counts.
const uniqueID = 20

// isOver reports whether a line with the reply's id, and the given usage, is another call all the same.
// Tool results may come between the lines of one reply, and a relay may count its prompt only at the last.
func (r *replyLines) isOver(t *thread, shortID bool, usage session.Usage) bool {
	own := r.Call.Usage
	switch {
	case t.latest != nil && t.latest.reply == r:
		return false
	case own.Prompt == 0 || usage.Prompt == 0:
		return r.stopped && shortID
	}
	const placeholderOutput = 1
	return own.Prompt != usage.Prompt && (shortID || r.stopped || own.Output > placeholderOutput)
}

func (f *file) addUser(r *record, n *node) {
	if r.IsCompactSummary {
		n.summary = true
		for i := range r.Message.Content {
			n.summaryBytes += len(r.Message.Content[i].Text)
		}
		return
	}
	var rest *build.Entry
	for i := range r.Message.Content {
		block := &r.Message.Content[i]
		if block.Type == "tool_result" {
			result := f.Detached(estimator.Tool).Answers(block.ToolUseID, block.IsError)
			result.Content(block.Content)
			n.parts = append(n.parts, part{Entry: result, answers: f.keep(block.ToolUseID)})
			continue
		}
		if rest == nil {
			rest = f.Detached(estimator.System)
		}
		rest.Block(block)
		if !r.IsMeta && !content.OpensWith(block.Text, injected) {
			rest.Role = estimator.User
		}
	}
	if rest != nil {
		n.parts = append(n.parts, part{Entry: rest})
	}
}

func (f *file) addAssistant(r *record, n *node) {
	m := &r.Message
	if r.IsAPIErrorMessage {
		return
	}
	if m.Model == "<synthetic>" { // filler that is sent, but that no call made
		filler := f.Detached(estimator.Assistant)
		for i := range m.Content {
			filler.Block(&m.Content[i])
		}
		n.parts = []part{{Entry: filler}}
		return
	}
	reply, billed := f.replies[m.ID], chat.Call(&m.Usage)
	if reply == nil || m.ID == "" || reply.isOver(n.thread, len(m.ID) < uniqueID, billed.Usage) {
		reply = &replyLines{Entry: f.Detached(estimator.Assistant)}
		if m.Model != f.model {
			f.model = interned(m.Model)
		}
		id := f.keep(m.ID)
		c := build.Call{ID: id, Model: f.model}
		if len(m.ID) < uniqueID {
			c.ID = f.keep(id + r.UUID + r.Timestamp)
		}
		reply.SetCall(c)
		f.replies[id] = reply
	}
	n.reply = reply
	reply.stopped = m.StopReason != ""
	for i := range m.Content {
		block := &m.Content[i]
		reply.Block(block)
		if block.Type == "tool_use" {
			reply.asked = append(reply.asked, f.keep(block.ID))
		}
	}
	// Every line repeats the usage, and the early ones may understate the output.
	// Only the last may list the iterations.
	c := reply.Call
	billed.Usage = f.Checked(billed.Usage)
	if billed.Usage.Prompt > 0 && (len(m.Usage.Iterations) > 1 || c.Side == nil && c.Rewrite == nil) {
		billed.Usage.Output = max(billed.Usage.Output, c.Usage.Output)
		c.Usage = billed.Usage
		c.Summed = billed.Summed
		c.Side = billed.Side
		c.Rewrite = billed.Rewrite
		c.RewriteFollows = billed.RewriteFollows
	}
	c.Ended = n.at
	c.Searches = max(c.Searches, billed.Searches)
	m.AddTo(c)
}

func (f *file) addAttachment(r *record, n *node) {
	a := r.Attachment
	if a != nil && len(r.Rendered) > 0 {
		*a = attachment{Type: a.Type}
	}
	// Of what hooks print, only added context and blocking errors are sent.
	if a == nil || a.Type == "hook_system_message" || a.Type == "hook_cancelled" || a.Type == "hook_non_blocking_error" {
		return
	}
	m := f.Detached(estimator.System)
	for _, rendered := range r.Rendered {
		m.Content(rendered.Content)
	}
	m.Content(a.Prompt)
	if body := content.AsObject(a.Content); body.Str("type") == "image" || body.Str("type") == "pdf" {
		m.Image(content.AsObject(body["file"]).Str("base64"))
		a.Content = nil
	}
	for _, field := range []any{a.Content, a.Snippet, a.Filename, a.AddedLines, a.AddedBlocks, a.Files, a.Skills} {
		content.EachString(field, m.Text)
	}
	if m.Bytes > 0 || m.Images > 0 {
		n.parts = []part{{Entry: m}}
		n.attachment = a.Type != "queued_command"
	}
}
