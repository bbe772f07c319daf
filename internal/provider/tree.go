package provider

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/simulator"
)

// messageTree turns the requests that share one prefix into spans over a Provider's log.
//
// The Provider needs spans that rise through the log, but a summary is newer than
// the tail that follows it. So the log is a tree: an entry is reused only after
// the very entries that it first followed, and a tail kept after a rewrite is
// entered again. A prefix cache sees no difference.
type messageTree struct {
	provider *simulator.Provider
	prefix   PrefixID
	// nodes gives each entry its place in the log.
	nodes map[node]int
	// requests counts those sent, each of which may leave a checkpoint behind.
	requests int

	// cached is the last request that was left in the cache.
	// ends are its length and those of the earlier requests that it extends, which is where the cache has checkpoints.
	cached []Entry
	ends   []int
	// route and sent are where and how it went.
	route *simulator.Route
	sent  simulator.Request
}

type node struct {
	parent int
	hash   uint64
}

// newMessageTree starts an empty log in the same session as another provider's.
func newMessageTree(beside *simulator.Provider, prefix PrefixID) *messageTree {
	return &messageTree{provider: beside.Sibling(prefix.Size), prefix: prefix, nodes: map[node]int{}}
}

// load is the tree's memory, in messages.
func (t *messageTree) load() int {
	if t == nil {
		return 0
	}
	return t.provider.Sizes().Len() + t.requests
}

// spans enters what is new among the entries, and returns them all as spans.
// An entry that has lost tokens, such as its reasoning, is the same message and keeps its place.
func (t *messageTree) spans(entries []Entry) estimator.Prompt {
	t.requests++
	sizes := t.provider.Sizes()
	var spans estimator.Prompt
	parent := -1
	for i := range entries {
		e := &entries[i]
		key := node{parent, e.Hash}
		at, known := t.nodes[key]
		if !known || sizes.Range(at, at+1) < e.Size {
			at = sizes.Len()
			t.nodes[key] = at
			t.provider.Append(estimator.Measure{Role: e.Role, Bytes: e.Bytes}, e.Size, 0)
		} else if lost := sizes.Range(at, at+1) - e.Size; lost > 0 {
			t.provider.Shrink(lost, at+1)
		}
		spans = spans.Append(estimator.Span{From: at, To: at + 1})
		parent = at
	}
	return spans
}

// accept notes a request that was left in the cache.
func (t *messageTree) accept(route *simulator.Route, entries []Entry, request *simulator.Request, miss cachemiss.Cause) {
	shared := 0
	if miss != cachemiss.Expired {
		shared = min(CommonStart(entries, t.cached), max(0, len(entries)-1))
	}
	kept, _ := slices.BinarySearch(t.ends, shared+1)
	t.ends = append(t.ends[:kept], len(entries))
	t.cached = entries
	t.route = route
	t.sent = simulator.Request{At: request.At, LongLife: request.LongLife, Paired: true}
}

// slack is how many entries a tree may hold beyond twice its last request. It keeps pruning rare.
const slack = 1024

// pruned returns the tree itself while it is small. Once most of it is history that has since
// been rewritten, it returns a new tree that has the same cache, and only the last request's messages.
func (t *messageTree) pruned() *messageTree {
	if t.route == nil || t.load() <= 2*len(t.cached)+slack {
		return t
	}
	fresh := *t
	fresh.provider = t.provider.Sibling(t.prefix.Size)
	fresh.nodes = map[node]int{}
	fresh.requests = 0
	whole, request := fresh.spans(t.cached), t.sent
	for _, end := range t.ends {
		request.Prompt = whole.Slice(0, end)
		fresh.provider.Send(t.route, request)
	}
	return &fresh
}
