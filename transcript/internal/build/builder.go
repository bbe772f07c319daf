package build

import (
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Builder takes one recorded conversation from a reader, in order:
//
//	b := src.NewBuilder(id)
//	b.Prefix.Text(systemPrompt)
//	b.Message(estimator.User).Text(question)
//	reply := b.Reply(build.Call{Usage: usage})
//	reply.ToolCallWithID(id, name, arguments)
//	b.Message(estimator.Tool).Answers(id, failed).Content(result)
//	b.Finish()
//
// Text is measured as it comes and then let go. Entries form a tree: each hangs
// from the tip, which a reader may move back to start a branch.
type Builder struct {
	Src *Source
	// ID is the log's own name for the session. Without one, its opening sizes name it.
	ID string
	Facts
	// Prefix takes what is logged of the system prompt and the tools.
	Prefix *Entry

	// Tip is the entry that the next one follows; nil is the start.
	Tip     *Entry
	Entries []*Entry
	// HasUsage is set once sizes need not be estimated. Until then, uncounted holds the text.
	HasUsage  bool
	uncounted []heldText
	sides     []looseSide
}

// Facts are what a reader states of a conversation as a whole.
type Facts struct {
	// Family is shared by the conversations that an [ExternalRequest] may belong to. It is optional.
	Family   string
	Subagent bool
	// AgentVersion is the version of the agent, as the log states it.
	AgentVersion string
	// Window is the context window that the log states.
	Window int
	// WholePrefix is set when the system prompt and the tools are both logged in full.
	WholePrefix bool
	// Midway is set when the first prompt holds history that the log lacks.
	Midway bool
	// UsualPrefix is the format's typical prefix in tokens, for a log that starts midway.
	UsualPrefix int
	// CacheUnknown is set when the usage does not say what was read from the cache.
	CacheUnknown bool
	// textless is set when there is only usage. Messages are then added empty.
	textless bool
	// KnowsTriggers is set when a log with only usage says what led to each call.
	KnowsTriggers bool
	// Premeasured is set when the log has the measures of messages, and not their text.
	Premeasured bool
	// KnowsNeeds is set when such a log says what each reply needed, and KnowsEdits when it says so of edits too.
	KnowsNeeds, KnowsEdits bool
	// MayCopy is set when the opening calls may also be in a log with another
	// id. The log that started first keeps them.
	MayCopy bool
	// Started is when the log was created, if that is not the time of its first call.
	Started time.Time
}

type heldText struct {
	entry *Entry
	text  string
}

// Call is a request as a reader knows it.
type Call struct {
	// Needs and Edits are those of a session.Call, as a premeasured log states them.
	Needs, Edits [][]int32
	// ID is what a copy of this call shares with it and no other call does, such
	// as the provider's id of the response. It may be empty.
	ID string
	// At is the start of the request, as best the log tells.
	At time.Time
	// Ended is when the reply was complete, if the log says.
	Ended time.Time
	Model string
	Usage session.Usage
	// Reasoning is the part of usage.Output that was reasoning, where the log says.
	Reasoning int
	// Copied is set when another log counts the call, and this one has it only as history.
	Copied bool
	// Summed is set when Usage adds up several passes of the model, as when the provider ran a search.
	Summed bool
	// SumsTurn is set when the log says that Usage adds up this call and those with no usage just before it.
	SumsTurn bool
	// Searches counts the web searches that the provider ran, each of which has a fee.
	Searches int
	// ClearedResults is how many tool results the provider has cleared from the prompt, in all.
	ClearedResults int
	// MissReason is the provider's word for why the cache missed.
	MissReason string
	// Side lists the other requests that were billed with it.
	Side []Side
	// Rewrite is a compaction that the provider made within the call. It came before the reply, unless RewriteFollows is set.
	Rewrite        *Compaction
	RewriteFollows bool
}

// Identity is equal for two records of one call. An id alone is not enough, since some relays give every response the same one.
type Identity struct {
	id     string
	prompt int
}

// Identity is that of the call. It tells the call from others only if the call has an ID.
func (c *Call) Identity() Identity { return Identity{c.ID, c.Usage.Prompt} }

// Compaction is one that the recorded agent made. Its summary is never added as a message.
type Compaction struct {
	// ID tells it from another at the same point of a copied history. It may be empty.
	ID   string
	Kind session.CompactionKind
	// Manual and Automatic are set only where the log shows which it was.
	Manual, Automatic bool
	// Inferred is set when the log does not record it, and only the sizes of prompts suggest it.
	Inferred bool
	// TriggerTokens is the size of the history that set it off, if the log says.
	TriggerTokens int
	Duration      time.Duration
	// Summarizer is the usage of the summary request, and Model its model if that is not the one of the call before.
	Summarizer session.Usage
	Model      string
	// SummaryBytes is the length of the summary, where the log has its text.
	SummaryBytes int
	// KeptFrom is the first message that it kept word for word, if the log says.
	KeptFrom *Entry
	// Copied is set when it belongs to another log.
	Copied bool
}

// NewBuilder starts a conversation. The id is the log's own name for it, and may be empty.
func (src *Source) NewBuilder(id string) *Builder {
	b := &Builder{Src: src, ID: id}
	b.Prefix = b.Detached(estimator.System)
	return b
}

// Detached starts a message that has no place yet: see Attach.
func (b *Builder) Detached(role estimator.Role) *Entry {
	return &Entry{builder: b, measured: measured{Measure: estimator.Measure{Role: role}}}
}

// Attach puts an entry after the tip. It may come from another builder, which is then never finished.
func (b *Builder) Attach(e *Entry) *Entry {
	e.Parent, b.Tip = b.Tip, e
	b.Entries = append(b.Entries, e)
	return e
}

// Message adds a message that is not the reply to a call of this log.
func (b *Builder) Message(role estimator.Role) *Entry { return b.Attach(b.Detached(role)) }

// Instructions is the entry for a system message: the prefix if nothing came before it, or else a new message.
func (b *Builder) Instructions() *Entry {
	if len(b.Entries) == 0 {
		return b.Prefix
	}
	return b.Message(estimator.System)
}

// Inherit makes the conversation go on from an entry of another builder, which must be finished first.
func (b *Builder) Inherit(from *Builder, tip *Entry) {
	for _, e := range b.Entries {
		if e.Parent == nil {
			e.Parent = tip
		}
	}
	b.Prefix = from.Prefix
	b.WholePrefix = from.WholePrefix
	b.Midway = from.Midway
}

// Absorb takes over the entries of a later part of the same conversation, which goes on from tip. The part must not be finished afterwards.
func (b *Builder) Absorb(part *Builder, tip *Entry) {
	part.Inherit(b, tip)
	b.Entries = append(b.Entries, part.Entries...)
	b.sides = append(b.sides, part.sides...)
	b.HasUsage = b.HasUsage || part.HasUsage
	b.Window = max(b.Window, part.Window)
	b.CacheUnknown = b.CacheUnknown && part.CacheUnknown
}

// Reply adds a call, and returns its reply to be filled.
func (b *Builder) Reply(c Call) *Entry {
	e := b.Message(estimator.Assistant)
	e.SetCall(c)
	return e
}

// Failed adds a call that failed or was aborted. It counts only if it was billed.
func (b *Builder) Failed(c Call) {
	c.Usage = b.Checked(c.Usage)
	if c.Usage.Prompt > 0 {
		b.Reply(c).Unsent = true
	}
}

// Pruned notes that the agent dropped, cut or masked messages here. Edits with no call between them are one pruning.
func (b *Builder) Pruned() {
	if b.Tip == nil || b.Tip.Compaction == nil {
		b.Compacted(Compaction{Kind: session.Pruning})
	}
}

// Compacted notes that the agent compacted its history here.
func (b *Builder) Compacted(c Compaction) { b.Attach(b.DetachedCompaction(c)) }

// DetachedCompaction is a compaction that has no place yet: see Attach.
func (b *Builder) DetachedCompaction(c Compaction) *Entry {
	b.Src.takeUsage(c.Summarizer)
	return &Entry{builder: b, Compaction: &c, Unsent: true}
}

// SetCall makes a message the reply to a call, or updates that call.
func (e *Entry) SetCall(c Call) {
	c.Usage = e.builder.Checked(c.Usage)
	if e.Call == nil {
		e.builder.Src.takeCall(e)
	}
	e.Call = &c
}

// Checked takes the usage of a call. It reports usage that cannot be true, and treats it as absent.
func (b *Builder) Checked(u session.Usage) session.Usage {
	u.CacheWriteLong = min(u.CacheWriteLong, u.CacheWrite)
	if !u.Possible() {
		b.Src.Bad("impossible token counts; the call is read without them")
		b.Src.Disregard(u) // it is reported, and need not refuse the file
		return session.Usage{}
	}
	if u.Prompt == 0 {
		b.Src.Evidence.Taken.Call = true
		return session.Usage{}
	}
	b.HasUsage = true
	b.Src.takeUsage(u)
	b.uncounted = nil
	return u
}

// WorkingDirectory notes the folder that the agent worked in. The system prompt names it, so a reply that uses it needs no earlier message.
func (b *Builder) WorkingDirectory(path string) {
	b.Prefix.folder = strings.Clone(path)
	b.Src.scanner.ScanFolder(&b.Prefix.identifiers, path)
}
