package copilot

import (
	"cmp"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// conversation is that of the main agent or of one subagent.
type conversation struct {
	*build.Builder
	model string
	// turnStart is when the current call was sent. It is zero once that call has been added.
	turnStart time.Time
	// reply is that of the current call, to which more events may belong.
	reply      *build.Entry
	lastPrompt int
	replies    []loggedReply

	// started is the compaction that is being written, and startedAt the number of entries before it.
	started   build.Compaction
	startedAt int
	// completed is a compaction that ended during the current call, which may or may not have seen it.
	completed *build.Compaction
}

// loggedReply is what finds a call's row in the store.
type loggedReply struct {
	*build.Entry
	output int
	at     time.Time
}

// add reports whether the event is one of a conversation.
func (c *conversation) add(e *event) bool {
	d := &e.Data
	switch e.Type {
	case "system.message":
		if c.Prefix.Bytes == 0 {
			c.Prefix.Text(d.Content)
		}
	case "user.message":
		role := estimator.User
		if strings.HasPrefix(d.Source, "skill-") {
			role = estimator.System
		}
		m := c.message(role)
		m.Text(cmp.Or(d.Sent, d.Content))
		addImages(m, d.Attachments)
	case "system.notification", "skill.context_delivered":
		c.message(estimator.System).Text(d.Content)
	case "tool.execution_complete":
		role := estimator.Tool
		if d.ByUser {
			role = estimator.System
		}
		m := c.message(role).Answers(d.ToolCallID, d.Success != nil && !*d.Success)
		m.Text(cmp.Or(d.Result.Content, content.AsObject(d.Error).Str("message")))
		addImages(m, d.Result.Binaries)
	case "assistant.turn_start":
		c.endCall()
		c.turnStart = input.ParseTime(e.Timestamp)
	case "session.usage_record":
		c.addUsage(&d.Usage, input.ParseTime(e.Timestamp))
	case "assistant.message":
		c.addReply(d, input.ParseTime(e.Timestamp))
	case "session.compaction_start":
		c.started = build.Compaction{TriggerTokens: d.CurrentTokens.Int()}
		c.startedAt = len(c.Entries)
	case "session.compaction_complete":
		c.addCompaction(d, e.Timestamp)
	case "session.truncation":
		c.Pruned()
	case "session.context_cleared":
		c.endCall()
		c.Tip = nil
	default:
		return false
	}
	return true
}

func addImages(m *build.Entry, attachments []content.Object) {
	for _, a := range attachments {
		if strings.HasPrefix(a.Str("mimeType"), "image/") {
			m.Image(a.Str("data"))
		}
	}
}

func (c *conversation) message(role estimator.Role) *build.Entry {
	c.endCall()
	return c.Message(role)
}

func (c *conversation) endCall() {
	c.reply = nil
	c.placeCompaction()
}

func (c *conversation) placeCompaction() {
	if c.completed != nil {
		c.Compacted(*c.completed)
		c.completed = nil
	}
}

// startCall adds a call that has no reply yet. The prompt is 0 if it is not known.
func (c *conversation) startCall(id string, prompt int, logged time.Time) {
	if prompt < c.lastPrompt || prompt == 0 {
		c.placeCompaction()
	}
	c.reply = c.Reply(build.Call{ID: id, At: cmp.Or(c.turnStart, logged), Model: c.model})
	c.reply.Unsent = true
	c.turnStart = time.Time{}
}

func (c *conversation) addUsage(u *usage, logged time.Time) {
	if u.Input == 0 && (u.Tokens() != session.Usage{} || u.Model+u.CallID+u.Purpose+u.ParentCall == "") {
		c.Src.Bad("a usage record has no inputTokens where that format keeps them")
	}
	switch u.Purpose {
	case "conversation-compaction":
		c.started.Summarizer = u.Tokens()
	case "", "conversation-agent", "conversation-subagent", "conversation-user":
		if c.reply != nil && c.reply.Call.ID == u.CallID && c.reply.Call.Usage == u.Tokens() {
			return
		}
		if c.reply == nil || c.reply.Call.Usage.Prompt > 0 {
			c.startCall(u.CallID, u.Input.Int(), logged)
		}
		bill(c.reply, u)
		c.lastPrompt = u.Input.Int()
	default:
		c.Side(session.OtherSide, build.Call{At: logged, Model: u.Model, Usage: u.Tokens()})
	}
}

func bill(reply *build.Entry, u *usage) {
	call := *reply.Call
	call.Model = cmp.Or(u.Model, call.Model)
	call.Usage = u.Tokens()
	call.Reasoning = u.Reasoning.Int()
	reply.SetCall(call)
}

func (c *conversation) addReply(d *data, logged time.Time) {
	if d.OutputTokens > 0 && d.InputTokens == 0 {
		c.Src.Ignore() // that count only finds the call's row in the store
	}
	if c.reply == nil || !c.reply.Unsent && c.reply.Call.ID != d.CallID && d.CallID != "" {
		c.startCall(d.CallID, 0, logged)
	}
	if c.reply.Unsent {
		c.reply.Unsent = false
		c.reply.Call.ID = cmp.Or(d.CallID, c.reply.Call.ID)
		c.replies = append(c.replies, loggedReply{Entry: c.reply, at: logged})
	}
	last := &c.replies[len(c.replies)-1]
	last.output = max(last.output, d.OutputTokens.Int())
	c.reply.Call.Model = cmp.Or(d.Model, c.reply.Call.Model)
	if d.Reasoning != "" || d.Opaque != "" {
		c.reply.Reasoning(d.Reasoning)
	}
	c.reply.Text(d.Content)
	for _, request := range d.ToolRequests {
		c.reply.ToolCallWithID(request.ID, request.Name, request.Arguments)
	}
}

func (c *conversation) addCompaction(d *data, timestamp string) {
	done, startedAt := c.started, c.startedAt
	c.started, c.startedAt = build.Compaction{}, 0
	done.Summarizer = cmp.Or(d.Summarizer.Tokens(), done.Summarizer)
	done.Model = d.Summarizer.Model
	if d.Success != nil && !*d.Success {
		c.Side(session.OtherSide, build.Call{At: input.ParseTime(timestamp), Model: done.Model, Usage: done.Summarizer})
		return
	}
	done.ID = timestamp
	done.SummaryBytes = len(d.Summary)
	done.Manual = d.Trigger == "manual"
	done.Automatic = d.Trigger != "" && !done.Manual
	if startedAt > 0 && startedAt < len(c.Entries) {
		done.KeptFrom = c.Entries[startedAt]
	}
	c.placeCompaction()
	c.completed = &done
}
