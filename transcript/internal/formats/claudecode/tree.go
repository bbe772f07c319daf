package claudecode

import (
	"slices"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// node is a record's place in the tree, and what it adds to the prompt.
type node struct {
	uuid, parentUUID string
	thread           *thread
	at               time.Time
	// previous is the record before it in its thread. It stands in for a parent that is lost.
	previous *node

	reply                       *replyLines
	parts                       []part
	boundary                    *build.Entry
	summary, attachment, prunes bool
	summaryBytes                int

	// The rest is worked out by assemble.
	parent  *node
	visited bool
	ordered bool
	// round is the nearest reply at or above it.
	round *replyLines
	// restoring is set from a compaction to the next real message.
	restoring bool
	tree      *tree
	tip       *build.Entry
}

// firstEntry is nil if the record adds nothing to the prompt.
func (n *node) firstEntry() *build.Entry {
	switch {
	case n.reply != nil:
		return n.reply.Entry
	case len(n.parts) > 0:
		return n.parts[0].Entry
	}
	return nil
}

type part struct {
	*build.Entry
	// answers is the id of the tool call, for a result.
	answers string
}

// isSummarizer reports whether the thread is a summary request, whose history is implied.
func (t *thread) isSummarizer() bool {
	return t.sidechain && strings.HasPrefix(t.agent, "acompact")
}

// tree is one conversation: the main thread, or a subagent.
type tree struct {
	*build.Builder
	root *node
	// thread is that of its last record. A resumed copy opens under the old session's id.
	thread *thread
}

// assemble links the records, and finishes a builder for each tree.
func (f *file) assemble() {
	nodes := f.parentsFirst()
	gatherResults(nodes)
	var trees []*tree
	for _, n := range nodes {
		if n.parent == nil {
			n.tree = &tree{Builder: f.Src.NewBuilder(""), root: n, thread: n.thread}
			trees = append(trees, n.tree)
		} else {
			n.tree = n.parent.tree
			n.tip = n.parent.tip
			n.restoring = n.parent.restoring
		}
		n.place()
	}
	named := map[string]bool{}
	for _, t := range trees {
		if t.thread.isSummarizer() {
			t.emitSummarizer()
			continue
		}
		if !slices.ContainsFunc(t.Entries, func(e *build.Entry) bool { return e.Call != nil }) {
			continue
		}
		t.ID = t.thread.session
		if t.thread.sidechain || named[t.ID] {
			t.ID += " " + t.thread.agent + " " + t.root.uuid
		}
		named[t.ID] = true
		opening := t.root.thread.opening
		t.Prefix = opening.Prefix
		t.WholePrefix = opening.WholePrefix
		t.AgentVersion = opening.AgentVersion
		t.Family = t.thread.session
		t.Subagent = t.thread.sidechain
		t.MayCopy = true
		t.Midway = t.root.parentUUID != ""
		t.UsualPrefix = usualPrefix
		t.Finish()
	}
}

// parentsFirst resolves each record's parent, cuts cycles, and otherwise keeps the order of the file.
func (f *file) parentsFirst() []*node {
	ordered := make([]*node, 0, len(f.nodes))
	for _, n := range f.nodes {
		start := len(ordered)
		for ; n != nil && !n.visited; n = n.parent {
			n.visited = true
			ordered = append(ordered, n)
			n.parent = n.previous // nearly always, and then there is no need to look it up
			if n.parent == nil || n.parent.uuid != n.parentUUID || n.parentUUID == "" {
				n.parent = f.byUUID[n.parentUUID]
			}
			if n.parent != nil && n.parent.thread.sidechain != n.thread.sidechain {
				n.parent = nil
			}
			// What hangs from a boundary's own summary cannot be its history.
			if n.parent != nil && n.boundary != nil && !n.parent.ordered {
				n.parent = nil
			}
			if lost := n.parentUUID != "" || n.boundary != nil || n.uuid == ""; n.parent == nil && lost {
				n.parent = n.previous
			}
			if n.parent != nil && n.parent.visited && !n.parent.ordered {
				n.parent = n.previous
				if n.parent != nil && !n.parent.ordered {
					n.parent = nil
				}
			}
		}
		slices.Reverse(ordered[start:])
		for _, n := range ordered[start:] {
			n.ordered = true
		}
	}
	return ordered
}

// gatherResults hands tool results to their replies. Parallel calls fork the
// chain of parents, so a walk up from the next reply would miss some.
func gatherResults(nodes []*node) {
	for _, n := range nodes {
		n.round = n.reply
		if n.round == nil && n.parent != nil {
			n.round = n.parent.round
		}
		n.parts = slices.DeleteFunc(n.parts, func(p part) bool {
			if p.Role != estimator.Tool {
				return false
			}
			if n.round == nil || !slices.Contains(n.round.asked, p.answers) {
				p.Role = estimator.System
				return false
			}
			n.round.results = append(n.round.results, p.Entry)
			return true
		})
	}
}

// place adds what the record holds to its tree, after what its parent held.
func (n *node) place() {
	t, written := n.tree, n.at
	t.Tip = n.tip
	if n.parent != nil && n.parent.at.After(n.at) {
		n.at = n.parent.at
	}
	switch r := n.reply; {
	case r != nil && r.tree == nil:
		// A reply is stamped when a block ends. The request left once all before it was there.
		r.Call.At = written
		if n.parent != nil && !n.parent.at.IsZero() && n.parent.at.Before(written) {
			r.Call.At = n.parent.at
		}
		t.Attach(r.Entry)
		for _, result := range r.results {
			t.Attach(result)
		}
		r.tree = t
		r.end = t.Tip
		n.restoring = false
	case r != nil && (n.parent == nil || n.parent.round != r):
		t = r.tree
		n.tree = t
		t.Tip = r.end
	case n.boundary != nil:
		t.Attach(n.boundary)
		n.restoring = true
	case n.prunes:
		t.Pruned()
	case n.summary && !n.restoring: // old versions wrote no boundary
		t.Compacted(build.Compaction{ID: n.uuid, Automatic: true, SummaryBytes: n.summaryBytes})
		n.restoring = true
	case n.summary && t.Tip.Compaction != nil:
		t.Tip.Compaction.SummaryBytes = n.summaryBytes
	case n.attachment && n.restoring: // files read again only because of the compaction
	default:
		for _, p := range n.parts {
			t.Attach(p.Entry)
			n.restoring = n.restoring && p.Role == estimator.System
		}
	}
	n.tip = t.Tip
	t.thread = n.thread
}

// emitSummarizer keeps the usage of a summary request. Its prompt is the parent's
// history, which the parent's log replays, so there is nothing to replay here.
func (t *tree) emitSummarizer() {
	s := &session.Session{
		ID:     names.SessionID(t.Src.Format.Name, t.thread.session+" "+t.thread.agent),
		Format: t.Src.Format.Name, Traits: t.Src.Format.Traits, Subagent: true, Has: session.Evidence{Usage: true, Cache: true},
	}
	s.Prefix.Role = estimator.System
	// Some versions copy the parent's history, calls and all, before the request.
	for _, e := range slices.Backward(t.Entries) {
		if e.Call != nil && e.Call.Usage.Prompt > 0 {
			s.Start = e.Call.At
			s.Compactions = []session.Compaction{{Summarizer: e.Call.Usage}}
			t.Src.Emit(s)
			return
		}
	}
}
