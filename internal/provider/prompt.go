package provider

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/hashes"
)

// Prompt is what a request gives the model to read.
type Prompt struct {
	// Prefix has an entry for each tool, and then for each block of the system prompt.
	Prefix  []Entry
	Entries []Entry
}

// Entry is one position of a prompt: a reply, a tool result, or a block of any other message.
type Entry struct {
	Role   estimator.Role
	Marker Marker
	// compaction is set on a summary that the provider wrote, and supersedes if the provider ignores all before it.
	compaction, supersedes bool
	// Continues is set on a later block of the message before. Paused is set on a reply that ends in the work of a server tool.
	Continues, Paused bool
	// Hash is equal for equal content. It leaves out reasoning, which providers drop.
	Hash  uint64
	Bytes int
	// Size is in tokens, and Reasoning is a part of it.
	Size, Reasoning int
	Thinking        Thinking
	// Message is the place in the request's own list, by which an error names it.
	Message int

	// Calls are a reply's, and Answers is the id of the call that a tool result answers.
	Calls   []CallEntry
	Answers uint64
	// Pieces is the filler of a played recording. It is no part of size until the player has weighed it.
	Pieces []filler.Piece
	// Texts is empty unless the counter keeps text. It leaves out reasoning. Images counts the entry's images and files.
	Texts  []string
	Images int
}

// CallEntry is a tool call in a reply: the hashes of its id and its tool's name, and the size of its arguments.
type CallEntry struct {
	ID, Name uint64
	Size     int
}

// Marker asks for the prompt to be cached up to an entry.
type Marker uint8

// The markers, from the weakest.
const (
	Unmarked Marker = iota
	ShortLived
	LongLived
)

// PrefixID identifies the tools and the system prompt.
type PrefixID struct {
	Hash uint64
	Size int
}

// PrefixID is equal for equal tools and system prompts.
func (p *Prompt) PrefixID() PrefixID {
	return PrefixID{Hash: chain(0, p.Prefix), Size: TotalSize(p.Prefix)}
}

// Size is in tokens.
func (p *Prompt) Size() int { return TotalSize(p.Prefix) + TotalSize(p.Entries) }

// LastEntry is the zero entry if the prompt is all prefix.
func (p *Prompt) LastEntry() *Entry {
	if len(p.Entries) == 0 {
		return &Entry{Role: estimator.System}
	}
	return &p.Entries[len(p.Entries)-1]
}

// LastSaid is the last entry that is not a system message. Claude Code ends its requests with one, even after an order to summarize.
func (p *Prompt) LastSaid() *Entry {
	for i := len(p.Entries) - 1; i >= 0; i-- {
		if p.Entries[i].Role != estimator.System {
			return &p.Entries[i]
		}
	}
	return p.LastEntry()
}

// Clone makes a copy that the provider's edits do not change.
func (p *Prompt) Clone() Prompt {
	return Prompt{Prefix: slices.Clone(p.Prefix), Entries: slices.Clone(p.Entries)}
}

// AnswersTool reports whether a tool result has come since the last reply.
func (p *Prompt) AnswersTool() bool {
	for _, e := range slices.Backward(p.Entries) {
		if e.Role == estimator.Tool || e.Role == estimator.Assistant {
			return e.Role == estimator.Tool
		}
	}
	return false
}

// DropReasoning returns the tokens that the entry loses.
func (e *Entry) DropReasoning() int {
	dropped := e.Reasoning
	e.Size -= dropped
	e.Reasoning = 0
	return dropped
}

// TotalSize adds up the tokens of some entries.
func TotalSize(entries []Entry) int {
	size := 0
	for i := range entries {
		size += entries[i].Size
	}
	return size
}

// CommonStart counts the entries with which both lists begin.
func CommonStart(a, b []Entry) int {
	n := 0
	for n < min(len(a), len(b)) && a[n].Hash == b[n].Hash {
		n++
	}
	return n
}

// chain extends a hash by some entries, in order.
func chain(hash uint64, entries []Entry) uint64 {
	for i := range entries {
		hash = hashes.Mix(hash, entries[i].Hash)
	}
	return hash
}
