package build

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/estimator/tiktoken"
	"github.com/ctxbench/ctxbench/internal/hashes"
)

// CopyOf starts a message with the content of a shared one.
func (b *Builder) CopyOf(shared *Entry) *Entry {
	e := b.Detached(shared.Role)
	e.Fill(shared)
	return e
}

// Fill gives an entry the content of another.
func (e *Entry) Fill(from *Entry) {
	e.measured = from.measured
	e.Digest = from.Digest
	e.identifiers = from.identifiers
	e.uses = from.uses
	e.answers = from.answers
	e.Unsent = false
}

// TakeShared empties the builder for the next request, and returns its prefix and its messages as shared entries.
func (b *Builder) TakeShared() (prefix *Entry, messages []*Entry) {
	uncounted := map[*Entry][]string{}
	for _, held := range b.uncounted {
		uncounted[held.entry] = append(uncounted[held.entry], held.text)
	}
	prefix = b.shared(b.Prefix, uncounted)
	messages = make([]*Entry, len(b.Entries))
	for i, e := range b.Entries {
		messages[i] = b.shared(e, uncounted)
	}
	*b = Builder{Src: b.Src, Entries: b.Entries[:0]}
	b.Prefix = b.Detached(estimator.System)
	return prefix, messages
}

// shared returns the one entry that stands for every copy of a message, in any
// file. Each request repeats its history, so without it memory would follow the
// size of the logs and not of the sessions.
func (b *Builder) shared(e *Entry, uncounted map[*Entry][]string) *Entry {
	type key struct {
		digest   uint64
		measure  estimator.Measure
		reasons  bool
		hasUsage bool
		uses     int
		toolIDs  uint64
	}
	k := key{e.Digest, e.Measure, e.reasons, b.HasUsage, e.identifiers.UseCount(), e.answers}
	for _, use := range e.uses {
		k.toolIDs = hashes.Mix(k.toolIDs, use.id)
	}
	// The digest knows only the length of an image.
	shareable := e.Images == 0
	if known, ok := b.Src.batch.sharedEntries.Load(k); ok && shareable {
		return known.(*Entry)
	}
	for _, text := range uncounted[e] {
		e.Tokens += tiktoken.Count(text)
	}
	e.builder = nil
	e.Parent = nil
	if shareable {
		b.Src.batch.sharedEntries.Store(k, e)
	}
	return e
}
