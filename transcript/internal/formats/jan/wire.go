package jan

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// isSummary knows the three ways in which Jan has opened what a compaction leaves.
func isSummary(text string) bool {
	return content.OpensWith(text, []string{
		"<SYSTEM>\n[Continuation state - compacted at turn ",
		"[Summary of earlier conversation, condensed to save context]",
		"[Earlier conversation was omitted to fit the model's context window.]",
	})
}

// wireLog reads session.jsonl, which holds the messages as they were sent. Each save is a batch: perhaps a cut, and then
// the messages from there on. Those that a batch only repeats must not become calls again, so it is held against what it cut off:
//
//   - If it has a new summary, it is a compaction. The messages that follow the summary and ended the old list are the kept tail.
//   - If it has the old list's last message in the same place, it edited earlier ones.
//   - Otherwise it is a rewind, and starts a branch.
type wireLog struct {
	*build.Builder
	// saved is the list as Jan has it, cutOff what the batch has cut from it, and batch what it appends.
	saved, cutOff, batch []wireMessage
}

type wireMessage struct {
	// message is nil once it has been added.
	message *api.Item
	hash    uint64
	// tip is the builder's after this message.
	tip *build.Entry
}

func sameMessage(a, b wireMessage) bool { return a.hash == b.hash }

func newWireLog(src *build.Source) *wireLog {
	w := &wireLog{Builder: src.NewBuilder("")}
	w.MayCopy = true // a fork copies the opening of its thread
	return w
}

func (w *wireLog) add(r *record) {
	switch r.Type {
	case "message":
		m := new(api.Item)
		if fastjson.Unmarshal(r.Message, m) != nil {
			w.Src.Bad("a message is not one of OpenAI's API")
		}
		w.batch = append(w.batch, wireMessage{message: m, hash: xxhash.Sum64(r.Message)})
	case "truncate":
		w.apply()
		kept := max(0, min(input.Count(input.AnyNumber(r.Messages)).Int(), len(w.saved)))
		w.cutOff = slices.Clone(w.saved[kept:])
		w.saved = w.saved[:kept]
	case "sync":
		w.apply()
	case "meta":
		w.Subagent = true
	case "display":
		w.Src.Ignore()
	default:
		w.Src.Unknown(r.Type)
	}
}

// apply adds the batch. The log may be nil.
func (w *wireLog) apply() {
	if w == nil {
		return
	}
	fresh := w.batch
	if len(w.cutOff) > 0 {
		fresh = w.batch[w.rewrite():]
	}
	for _, m := range fresh {
		if text := content.FirstText(m.message.Content); isSummary(text) {
			w.Compacted(build.Compaction{SummaryBytes: len(text)})
		} else if e := chat.Add(w.Builder, m.message); e != nil && m.message.Role == "assistant" {
			e.SetCall(build.Call{})
		}
		w.save(m, w.Tip)
	}
	w.cutOff, w.batch = nil, nil
}

func (w *wireLog) save(m wireMessage, tip *build.Entry) {
	w.saved = append(w.saved, wireMessage{hash: m.hash, tip: tip})
}

// rewrite works out what a batch that cut the list did. It saves the messages that are not new, and returns their number.
func (w *wireLog) rewrite() int {
	old := len(w.cutOff)
	summary := slices.IndexFunc(w.batch, func(m wireMessage) bool {
		return isSummary(content.FirstText(m.message.Content)) && !slices.ContainsFunc(w.cutOff, func(o wireMessage) bool { return sameMessage(m, o) })
	})
	switch {
	case summary >= 0:
		return w.compact(summary)
	case len(w.batch) >= old && sameMessage(w.batch[old-1], w.cutOff[old-1]):
		pruned := false
		for i, m := range w.batch[:old] {
			pruned = pruned || m.message.Role == "tool" && !sameMessage(m, w.cutOff[i])
			w.save(m, w.cutOff[i].tip)
		}
		if pruned {
			w.Compacted(build.Compaction{Kind: session.Pruning})
			w.saved[len(w.saved)-1].tip = w.Tip
		}
		return old
	case len(w.saved) == 0:
		w.Tip = nil
	default:
		w.Tip = w.saved[len(w.saved)-1].tip
	}
	return 0
}

// compact takes a batch that has a new summary at an index.
func (w *wireLog) compact(summary int) int {
	after := w.batch[summary+1:]
	kept := min(len(after), len(w.cutOff))
	for !slices.EqualFunc(after[:kept], w.cutOff[len(w.cutOff)-kept:], sameMessage) {
		kept--
	}
	c := build.Compaction{SummaryBytes: len(content.FirstText(w.batch[summary].message.Content))}
	if kept > 0 {
		c.KeptFrom = w.cutOff[len(w.cutOff)-kept].tip
	}
	w.Compacted(c)
	known := summary + 1 + kept
	for _, m := range w.batch[:known] {
		w.save(m, w.Tip)
	}
	return known
}
