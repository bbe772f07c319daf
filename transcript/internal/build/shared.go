package build

import (
	"sync"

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
	k := entryKey{e.Digest, e.Measure, e.reasons, b.HasUsage, e.identifiers.UseCount(), e.answers}
	for _, use := range e.uses {
		k.toolIDs = hashes.Mix(k.toolIDs, use.id)
	}
	// The digest knows only the length of an image.
	shareable := e.Images == 0
	if known := b.Src.batch.shared.find(k); known != nil && shareable {
		return known
	}
	for _, text := range uncounted[e] {
		e.Tokens += tiktoken.Count(text)
	}
	e.builder = nil
	e.Parent = nil
	if shareable {
		b.Src.batch.shared.add(k, e)
	}
	return e
}

// sharedEntries holds the messages that requests repeat. It is no sync.Map, whose code
// the compiler would generate anew in the package of every reader.
type sharedEntries struct {
	mu    sync.RWMutex
	byKey map[entryKey]*Entry
}

type entryKey struct {
	digest   uint64
	measure  estimator.Measure
	reasons  bool
	hasUsage bool
	uses     int
	toolIDs  uint64
}

func (s *sharedEntries) find(key entryKey) *Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byKey[key]
}

func (s *sharedEntries) add(key entryKey, e *Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey == nil {
		s.byKey = map[entryKey]*Entry{}
	}
	s.byKey[key] = e
}
