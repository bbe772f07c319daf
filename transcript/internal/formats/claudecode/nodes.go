package claudecode

import (
	"strings"
	"sync"
)

// nodeStore holds the nodes of a file. They are many and none outlives its file, so the next file uses the same memory.
type nodeStore struct {
	nodes  []*node
	byUUID map[string]*node
	blocks []*[blockNodes]node
	ids    strings.Builder
}

const blockNodes = 64

var nodeStores = sync.Pool{New: func() any { return &nodeStore{byUUID: map[string]*node{}} }}

func newNodeStore() *nodeStore { return nodeStores.Get().(*nodeStore) }

// nextNode is the room for the node that is appended to nodes next.
func (s *nodeStore) nextNode() *node {
	i := len(s.nodes)
	if i == len(s.blocks)*blockNodes {
		s.blocks = append(s.blocks, new([blockNodes]node))
	}
	return &s.blocks[i/blockNodes][i%blockNodes]
}

// keep copies an id out of its record. Many ids share one allocation.
func (s *nodeStore) keep(id string) string {
	const chunk = 8 << 10
	if s.ids.Len()+len(id) > s.ids.Cap() {
		s.ids.Reset()
		s.ids.Grow(chunk)
	}
	s.ids.WriteString(id)
	return s.ids.String()[s.ids.Len()-len(id):]
}

// release empties the store for the next file. One that a huge file has grown would be slow to empty again and again, and is let go.
func (s *nodeStore) release() {
	const mostNodes = 20_000
	if len(s.nodes) > mostNodes {
		return
	}
	*s.nextNode() = node{}
	for _, n := range s.nodes {
		*n = node{}
	}
	s.nodes = s.nodes[:0]
	clear(s.byUUID)
	nodeStores.Put(s)
}
