package gemini

import (
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// patch rewrites the history. Messages keep the text that they were first sent with, so a patch is only classed:
// as a summary, a rewind, a pruning, or a respelling that changes no prompt.
type patch struct {
	Updates   []message `json:"updates"`
	RemoveIDs []string  `json:"removeIds"`
}

// leastPruning is the bytes that a patch must take out to be more than a respelling.
const leastPruning = 1000

func (g *log) apply(p *patch) {
	before := g.sizes.total
	for i := range p.Updates {
		g.sizes.update(&p.Updates[i])
	}
	removed := map[*node]bool{}
	removesReply := false
	for _, id := range p.RemoveIDs {
		if n := g.byID[id]; n != nil {
			g.sizes.remove(&n.message)
			removed[n] = true
			removesReply = removesReply || n.Type == "gemini"
		}
	}
	if summary := g.newSummary(removed); removesReply && summary != nil {
		g.foldFrom(summary)
		return
	}
	if start, ok := g.removedTail(removed); ok && removesReply {
		g.last = start
		return
	}
	if before-g.sizes.total >= leastPruning {
		g.addRewrite(&build.Compaction{Kind: session.Pruning, Automatic: true})
	}
}

// newSummary finds the summary among the messages that were logged since the last call and that stay.
// It is a user's message that opens as a snapshot does, or to which the agent wrote the answer itself.
func (g *log) newSummary(removed map[*node]bool) *node {
	var summary, next *node
	for n := g.last; n != nil && n.rewrite == nil && n.Tokens == nil && !removed[n]; n = n.parent {
		answered := next != nil && next.Type == "gemini"
		if n.Type == "user" && !isResult(n.Content) && (answered || strings.Contains(content.FirstText(n.Content), "<state_snapshot>")) {
			summary = n
		}
		next = n
	}
	return summary
}

// foldFrom puts a compaction in the place of a summary, and of the copies of kept messages that follow it.
func (g *log) foldFrom(summary *node) {
	for n := g.last; n != summary.parent; n = n.parent {
		n.copied = true
	}
	g.addRewrite(&build.Compaction{SummaryBytes: len(content.FirstText(summary.Content))})
}

// removedTail reports whether the removed messages are the last ones, and returns what they followed.
func (g *log) removedTail(removed map[*node]bool) (*node, bool) {
	n, left := g.last, len(removed)
	for ; n != nil && removed[n]; n = n.parent {
		left--
	}
	return n, left == 0
}

func isResult(body any) bool {
	return slices.ContainsFunc(content.Blocks(body), func(part any) bool { return content.AsObject(part)["functionResponse"] != nil })
}

// historySizes follows the bytes that the agent's own history holds. A result is logged in
// its tool call, in a message and in patches of both, so it is known by the id of the call.
type historySizes struct {
	total   int
	texts   map[string]int
	results map[string]int
}

func (h *historySizes) set(sizes map[string]int, id string, bytes int) {
	h.total += bytes - sizes[id]
	sizes[id] = bytes
}

// update takes a message as it is now. One from a patch may have only its content or only its tool calls.
func (h *historySizes) update(m *message) {
	if m.Content != nil {
		bytes := 0
		for _, part := range content.Blocks(m.Content) {
			bytes += len(content.FirstText(part))
		}
		h.set(h.texts, m.ID, bytes)
	}
	m.eachResult(func(id string, response any) {
		bytes := 0
		content.EachString(response, func(text string) { bytes += len(text) })
		h.set(h.results, id, bytes)
	})
}

func (h *historySizes) remove(m *message) {
	h.set(h.texts, m.ID, 0)
	m.eachResult(func(id string, _ any) { h.set(h.results, id, 0) })
}

func (m *message) eachResult(visit func(id string, response any)) {
	bodies := []any{m.Content}
	for _, tool := range m.ToolCalls {
		bodies = append(bodies, tool.Result)
	}
	for _, body := range bodies {
		for _, part := range content.Blocks(body) {
			if result := content.AsObject(part).Child("functionResponse"); result != nil {
				visit(result.Str("id"), result["response"])
			}
		}
	}
}
