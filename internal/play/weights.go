package play

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/simulator"
)

// playedTexts writes the filler of a recording, and weighs it when it comes back.
//
// Agents decide when to compact by the usage that they are told, and where to cut by the length
// of their text. Real sessions have anything from 1.4 to 3.6 bytes a token, so no filler can be
// right for both if it is tokenized. Instead it has the recorded length, and a message
// weighs its recorded size times the share of its filler that a request still has.
type playedTexts struct {
	session *routed.Session
	// truth has the sizes of the recorded messages as they are after the first advanced calls.
	truth    *simulator.Provider
	advanced int
	// texts is indexed by the ids in the filler: first the recorded messages, then the answers to other requests than calls.
	texts []playedText
	// renamed holds the messages, by hash, in which a recorded reply came back as a summary. There its filler has the summary's id.
	renamed map[uint64]renaming

	// prefixShift is added to the size of the agent's own prefix.
	prefixShift int
}

type playedText struct {
	// length is the bytes that were written, or 0 if none have been.
	length int
	// size is in tokens. A recorded message has its size in the session instead.
	size int
	// thought is set on a reply whose reasoning went out as a block of its own. Otherwise the text stands for that too.
	thought bool
	// unbound is set once its reasoning has been dropped, because the history before it was rewritten.
	unbound bool
}

type renaming struct{ from, to int }

func newPlayedTexts(s *routed.Session) playedTexts {
	return playedTexts{session: s, truth: s.NewProvider(), texts: make([]playedText, len(s.Messages)), renamed: map[uint64]renaming{}}
}

// advance brings the sizes up to a call.
func (t *playedTexts) advance(call int) {
	for ; t.advanced <= call; t.advanced++ {
		t.session.Advance(t.truth, t.advanced)
	}
}

// message writes a recorded message, shorter by the bytes of what goes out beside it.
func (t *playedTexts) message(id, beside int) string {
	m := &t.session.Messages[id]
	text := filler.Text(id, m.Bytes-beside, m.NonASCII)
	t.texts[id].length = len(text)
	return text
}

// answer writes the answer to a request that is not a call, and returns its id too.
func (t *playedTexts) answer(size int) (id int, text string) {
	id = len(t.texts)
	text = filler.Text(id, size*provider.BytesPerToken, 0)
	t.texts = append(t.texts, playedText{length: len(text), size: size})
	return id, text
}

func (t *playedTexts) isRecorded(id int) bool { return id < len(t.session.Messages) }

// bytesOf is how much of its text a piece holds. It is 0 for what only looks like filler.
func (t *playedTexts) bytesOf(piece filler.Piece) int {
	if piece.ID >= len(t.texts) {
		return 0
	}
	return max(0, min(piece.To, t.texts[piece.ID].length)-piece.From)
}

// sizeOf is what a recorded message weighs by now, and the part of that which is reasoning.
func (t *playedTexts) sizeOf(id int) (size, reasoning int) {
	m := &t.session.Messages[id]
	size = m.Size
	if sizes := t.truth.Sizes(); id < sizes.Len() {
		size = sizes.Range(id, id+1)
	}
	return size, max(0, min(size, m.Reasoning-(m.Size-size)))
}

// weigh adds the weight of their filler to some entries.
func (t *playedTexts) weigh(entries []provider.Entry) {
	for i := range entries {
		if len(entries[i].Pieces) > 0 {
			t.weighEntry(&entries[i])
		}
	}
}

func (t *playedTexts) weighEntry(e *provider.Entry) {
	if name, found := t.renamed[e.Hash]; found {
		e.Pieces = slices.Clone(e.Pieces)
		for i := range e.Pieces {
			if e.Pieces[i].ID == name.from {
				e.Pieces[i].ID = name.to
			}
		}
	}
	// One compaction may be several summary requests whose answers are all kept. Each answer has
	// the size of a whole summary, so those in one message weigh as one.
	summary, ownWords := 0, e.Size
	for pieces := e.Pieces; len(pieces) > 0; {
		id, bytes := pieces[0].ID, 0
		for ; len(pieces) > 0 && pieces[0].ID == id; pieces = pieces[1:] {
			bytes += t.bytesOf(pieces[0])
		}
		switch {
		case bytes == 0:
		case t.isRecorded(id):
			t.weighMessage(e, id, bytes)
		default:
			summary = max(summary, t.share(t.texts[id].size, id, bytes))
		}
	}
	e.Size += summary - min(ownWords, summary/framingShare)
}

// A route's summary_tokens is the size of a whole message, as logs show it, with the words that the agent puts around
// the summary. So those words weigh nothing extra, up to one token for every framingShare tokens of the summary.
const framingShare = 10

// weighMessage adds some bytes of a recorded message to an entry.
func (t *playedTexts) weighMessage(e *provider.Entry, id, bytes int) {
	size, reasoning := t.sizeOf(id)
	e.Size += t.share(size-reasoning, id, bytes)
	switch text := &t.texts[id]; {
	case text.unbound, text.thought && !e.Thinking.Present:
		reasoning = 0
	case !text.thought:
		reasoning = t.share(reasoning, id, bytes)
	}
	e.Size += reasoning
	e.Reasoning += reasoning

	if m := &t.session.Messages[id]; len(e.Calls) > 0 {
		e.Calls = slices.Clone(e.Calls)
		for i := range e.Calls {
			e.Calls[i].Size = (size - reasoning) * m.ArgumentBytes / max(1, m.Bytes) / len(e.Calls)
		}
	}
}

// share is the part of some tokens that so many bytes of a text stand for.
func (t *playedTexts) share(tokens, id, bytes int) int {
	return int(int64(tokens) * int64(bytes) / int64(t.texts[id].length))
}

// unbind drops reasoning from the entries that follow a rewrite, on a route that would refuse it there.
// It drops only reasoning that the agent was never sent as a block, and so could not have removed itself.
func (t *playedTexts) unbind(route *simulator.Route, entries []provider.Entry) {
	if !route.Reasoning.IsBound() {
		return
	}
	for i := range entries {
		if e := &entries[i]; e.Reasoning > 0 && !e.Thinking.Present {
			e.DropReasoning()
			for _, piece := range e.Pieces {
				if t.bytesOf(piece) > 0 {
					t.texts[piece.ID].unbound = true
				}
			}
		}
	}
}

// shiftPrefix resizes the parts of the agent's prefix in proportion.
func (t *playedTexts) shiftPrefix(prefix []provider.Entry) {
	own := provider.TotalSize(prefix)
	wanted := max(0, own+t.prefixShift)
	before, placed := 0, 0
	for i := range prefix {
		before += prefix[i].Size
		end := int(int64(before) * int64(wanted) / int64(max(1, own)))
		prefix[i].Size = end - placed
		placed = end
	}
}

// keptBytes gives the bytes that a prompt has of each text, by id.
type keptBytes []int

func (t *playedTexts) keptBytes(prompt provider.Prompt) keptBytes {
	held := make(keptBytes, len(t.texts))
	for _, list := range [][]provider.Entry{prompt.Prefix, prompt.Entries} {
		for i := range list {
			for _, piece := range list[i].Pieces {
				if bytes := t.bytesOf(piece); bytes > 0 {
					held[piece.ID] = min(held[piece.ID]+bytes, t.texts[piece.ID].length)
				}
			}
		}
	}
	return held
}

// has reports whether there is any part of a text.
func (h keptBytes) has(id int) bool { return id >= 0 && id < len(h) && h[id] > 0 }

// spans lists the recorded messages that are held, of the first n, as the scorer takes them.
func (t *playedTexts) spans(held keptBytes, n int) (spans estimator.Prompt) {
	for id, bytes := range held[:n] {
		switch bytes {
		case 0:
		case t.texts[id].length:
			spans = spans.Append(estimator.Span{From: id, To: id + 1})
		default:
			spans = spans.Append(estimator.Span{From: id, To: id + 1, Form: estimator.Shortened})
		}
	}
	return spans
}
