package textplay

import (
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/estimator/toolkind"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/needs"
	"github.com/ctxbench/ctxbench/internal/provider"
)

// sentEntry is an entry of the client's request, with its part of the recorded weight.
type sentEntry struct {
	*provider.Entry
	of                *message
	tokens, reasoning int
	// arrived is set if it reached the provider as it was, and changed if it did in another form.
	arrived, changed bool
}

// weigh is the billed size of an entry that arrived. counted is the tokens of its text, sentCounted those of
// the text that the client sent, and recorded the size of that message in the log.
//
// The recorded size holds more than the logged text: framing, reminders and a tokenizer that is not public. That surplus
// stays with the message, so a proxy saves only the tokens of the text that it took out. Where the recorded size is the
// smaller, as when the agent cut a result after logging it, the text weighs in proportion.
func weigh(counted, sentCounted, recorded int) int {
	if recorded >= sentCounted || counted >= sentCounted {
		return counted + recorded - sentCounted
	}
	return counted * recorded / sentCounted
}

// sentEntries shares the weight of each message among its entries.
func sentEntries(prompt []*message) []sentEntry {
	sent := make([]sentEntry, 0, len(prompt))
	for _, m := range prompt {
		counted, tokens := provider.TotalSize(m.entries), m.tokens
		for i := range m.entries {
			e := sentEntry{Entry: &m.entries[i], of: m, tokens: tokens, reasoning: m.reasoningTokens}
			if i < len(m.entries)-1 {
				e.tokens = tokens * e.Size / max(1, counted)
			}
			counted, tokens = counted-e.Size, tokens-e.tokens
			sent = append(sent, e)
		}
	}
	return sent
}

// callID ties a tool result, or a reply that calls tools, to its original whatever its text. It is 0 for any other entry.
func callID(e *provider.Entry) uint64 {
	if len(e.Calls) > 0 {
		return e.Calls[0].ID + 1
	}
	return e.Answers
}

// comparison holds a request that arrived against the one that the client sent.
type comparison struct {
	sent []sentEntry
	// added lists the entries that arrived and were not sent. addsImages is set if one has an image that its original had not.
	added      []*provider.Entry
	addsImages bool
	// shortened is set if some entry was left out, or lost tokens.
	shortened bool
}

// compare finds the original of each entry that arrived, and gives the entry its weight.
func compare(prompt []*message, arrived []provider.Entry) *comparison {
	c := &comparison{sent: sentEntries(prompt)}
	byHash, byID := make(map[uint64][]int, len(c.sent)), make(map[uint64]int, len(c.sent))
	for i, e := range c.sent {
		byHash[e.Hash], byID[callID(e.Entry)] = append(byHash[e.Hash], i), i
	}
	originals := make([]int, len(arrived))
	for i := range arrived {
		originals[i] = -1
		if same := byHash[arrived[i].Hash]; len(same) > 0 {
			originals[i], byHash[arrived[i].Hash] = same[0], same[1:]
			c.sent[same[0]].arrived = true
		}
	}
	next := 0
	for i := range arrived {
		e, at := &arrived[i], originals[i]
		e.Thinking.Signed = false // a recorded signature says nothing of the history that it was bound to
		e.DropReasoning()
		if at < 0 {
			c.added = append(c.added, e)
			at = c.originalOf(e, byID, next)
		}
		if at < 0 {
			c.addsImages = c.addsImages || e.Images > 0
			continue
		}
		original := &c.sent[at]
		original.changed, next = !original.arrived, at+1
		c.addsImages = c.addsImages || e.Images > original.Images
		c.shortened = c.shortened || e.Size < original.Size
		if e.Thinking.Present || !original.Thinking.Present {
			e.Reasoning = original.reasoning
		}
		e.Size = weigh(e.Size, original.Size, original.tokens) + e.Reasoning
	}
	c.shortened = c.shortened || slices.ContainsFunc(c.sent, func(e sentEntry) bool { return !e.arrived && !e.changed })
	return c
}

// originalOf finds the entry that a changed one was made from: by the id of its call, or else by its place. It is -1 for a new one.
func (c *comparison) originalOf(e *provider.Entry, byID map[uint64]int, next int) int {
	if at, known := byID[callID(e)]; known && callID(e) != 0 {
		next = at
	}
	if next == len(c.sent) {
		return -1
	}
	if s := &c.sent[next]; s.arrived || s.changed || s.Role != e.Role || s.Images == 0 && len(e.Texts) == 0 && callID(e) == 0 {
		return -1
	}
	return next
}

// held narrows the recorded prompt to what arrived. Text that may be in an image is not known to be lost, and counts as held.
func (c *comparison) held(recorded estimator.Prompt, measures []estimator.Measure) estimator.Prompt {
	if c.addsImages {
		return recorded
	}
	// lacks has the messages that did not arrive word for word, and present those of which something arrived.
	lacks, present := map[int]bool{}, map[int]bool{}
	for _, e := range c.sent {
		whole := e.arrived || e.Role == estimator.User && len(e.Texts) > 0 && anyHolds(c.added, e.Texts[0])
		if !whole {
			lacks[e.of.index] = true
		}
		if whole || e.changed {
			present[e.of.index] = true
		}
	}
	if len(lacks) == 0 {
		return recorded
	}
	var held estimator.Prompt
	for _, span := range recorded {
		if span.Form == estimator.Summary {
			held = append(held, span)
			continue
		}
		for i := span.From; i < span.To; i++ {
			one := estimator.Span{From: i, To: i + 1, Form: span.Form, Limit: span.Limit}
			if lacks[i] {
				one.Form, one.Limit = estimator.Shortened, 0
			}
			if (present[i] || !lacks[i]) && !span.Omits(measures[i]) {
				held = held.Append(one)
			}
		}
	}
	return held
}

func anyHolds(entries []*provider.Entry, text string) bool {
	text = strings.TrimSpace(text)
	return slices.ContainsFunc(entries, func(e *provider.Entry) bool {
		return slices.ContainsFunc(e.Texts, func(held string) bool { return strings.Contains(held, text) })
	})
}

// contents looks for what a reply needs in the text of entries. It scans each distinct entry once.
type contents struct {
	scanner needs.Scanner
	known   map[uint64]*entryContent
	// edited holds the entries that the proxy removed, and from which a later edit quotes a line. The agent would read each again once.
	edited map[uint64]bool
}

type entryContent struct {
	// texts has the strings of any JSON among the entry's texts, since a reply quotes them unescaped.
	texts       []string
	identifiers needs.Set
}

func stringsOf(text string) (all []string) {
	content.EachString(content.Decoded(text), func(value string) { all = append(all, value) })
	return all
}

func (c *contents) of(e *provider.Entry) *entryContent {
	if c.known[e.Hash] == nil {
		found := &entryContent{}
		for _, text := range e.Texts {
			if e.Role != estimator.Assistant && content.OpensWith(text, []string{"{", "["}) { // a file of JSON is quoted as it stands
				found.texts = append(found.texts, text)
			}
			found.texts = append(found.texts, stringsOf(text)...)
		}
		found.identifiers = c.scanner.SetOf(found.texts)
		c.known[e.Hash] = found
	}
	return c.known[e.Hash]
}

// leastQuoted is the length from which a line is taken to be quoted. Any text holds the shorter ones, such as a closing brace.
const leastQuoted = 16

// misses reports whether a reply uses an identifier, or edits a line, that the client sent and the model did not get.
func (c *contents) misses(reply *message, sent []sentEntry, seen *provider.Prompt, folder needs.Set) (identifier, edit bool) {
	hashes := make(map[uint64]bool, len(seen.Entries))
	for i := range seen.Entries {
		hashes[seen.Entries[i].Hash] = true
	}
	var removed, kept []*provider.Entry
	for _, e := range sent {
		if !hashes[e.Hash] {
			removed = append(removed, e.Entry)
		}
	}
	if len(removed) == 0 {
		return false, false
	}
	for _, entries := range [][]provider.Entry{seen.Prefix, seen.Entries} {
		for i := range entries {
			kept = append(kept, &entries[i])
		}
	}
	holder := func(entries []*provider.Entry, line string) *provider.Entry {
		for _, e := range slices.Backward(entries) {
			if slices.ContainsFunc(c.of(e).texts, func(text string) bool { return strings.Contains(text, line) }) {
				return e
			}
		}
		return nil
	}
	var arguments []string
	for _, call := range reply.calls {
		values := stringsOf(call.Arguments)
		arguments = append(arguments, values...)
		if toolkind.Of(call.Name, content.Decoded(call.Arguments)).Kind != estimator.KindEdit {
			continue
		}
		for line := range strings.Lines(strings.Join(values, "\n")) {
			line = strings.TrimSpace(strings.TrimPrefix(line, "-")) // as a patch marks the old text
			if len(line) < leastQuoted {
				continue
			}
			if latest := holder(removed, line); latest != nil && holder(kept, line) == nil {
				edit, c.edited[latest.Hash] = true, true
			}
		}
	}
	sets := func(entries []*provider.Entry) (all []needs.Set) {
		for _, e := range entries {
			all = append(all, c.of(e).identifiers)
		}
		return all
	}
	return c.scanner.OnlyIn(arguments, sets(removed), append(sets(kept), folder)), edit
}
