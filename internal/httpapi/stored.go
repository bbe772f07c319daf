package httpapi

import (
	"sync"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/provider"
)

const (
	// maxStoredBytes holds the last few hundred replies of long conversations, and far more of short ones.
	maxStoredBytes = 64 << 20
	// entryBytes is about the memory of an entry, and of a tool with its schema toolBytes.
	entryBytes, toolBytes = 200, 4000
)

// storedReplies lets a request name an earlier reply, or one of its items, where it would otherwise repeat it.
// It keeps the prompt as hashes and sizes, and the reply as this server wrote it. Of a prompt to the Responses API it
// also keeps the user's messages, which a compaction gives back. The oldest are forgotten first.
type storedReplies struct {
	mu   sync.Mutex
	byID map[string]*storedReply
	// order has the oldest first. The first stripped of them have lost their prompts.
	order    []*storedReply
	stripped int
	// bytes is the memory of those with a prompt, and bareBytes of the others. Each is held under maxStoredBytes.
	bytes, bareBytes int
}

type storedReply struct {
	// ids are the reply's and its items'.
	ids           []string
	prompt        provider.Prompt
	prefixInInput bool
	tools         []provider.Tool
	userMessages  []fastjson.RawMessage
	// items is the JSON list of the reply's items or blocks.
	items string
}

func (s *storedReply) bytes() int {
	bytes := len(s.items) + entryBytes*(1+len(s.prompt.Prefix)+len(s.prompt.Entries)) + toolBytes*len(s.tools)
	for _, message := range s.userMessages {
		bytes += len(message)
	}
	return bytes
}

// output decodes the reply's items.
func (s *storedReply) output() (items []any) {
	_ = fastjson.Unmarshal([]byte(s.items), &items) // this server encoded them
	return items
}

// add stores a reply of the Responses or Messages API, with its prompt as the client sent it.
func (s *storedReplies) add(r *request, sent provider.Prompt, message object) {
	stored := &storedReply{ids: []string{message.Str("id")}, prompt: sent, prefixInInput: r.prefixInInput, userMessages: r.userMessages}
	items, isResponse := message["output"].([]object)
	if !isResponse {
		items, _ = message["content"].([]object)
		stored.tools = r.Tools // a thread keeps them
	}
	stored.items = content.Compact(items)
	for _, item := range items {
		if id := item.Str("id"); id != "" {
			stored.ids = append(stored.ids, id)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID == nil {
		s.byID = map[string]*storedReply{}
	}
	for _, id := range stored.ids {
		s.byID[id] = stored
	}
	s.order = append(s.order, stored)
	s.bytes += stored.bytes()
	s.forgetOldest()
}

// forgetOldest drops the prompts of old replies first, since only a request that continues from such a reply needs one.
// Their items stay longer: they are small, and a client may refer to every item of its history in each request.
func (s *storedReplies) forgetOldest() {
	for ; s.bytes > maxStoredBytes && s.stripped < len(s.order)-1; s.stripped++ {
		old := s.order[s.stripped]
		bare := &storedReply{ids: old.ids[1:], items: old.items}
		delete(s.byID, old.ids[0])
		for _, id := range bare.ids {
			s.byID[id] = bare
		}
		s.order[s.stripped] = bare
		s.bytes -= old.bytes()
		s.bareBytes += bare.bytes()
	}
	for ; s.bareBytes > maxStoredBytes; s.stripped-- {
		for _, id := range s.order[0].ids {
			delete(s.byID, id)
		}
		s.bareBytes -= s.order[0].bytes()
		s.order[0] = nil
		s.order = s.order[1:]
	}
}

func (s *storedReplies) holder(id string) *storedReply {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byID[id]
}

// find returns the reply with an id, if it can still be continued.
func (s *storedReplies) find(id string) *storedReply {
	if stored := s.holder(id); stored != nil && stored.ids[0] == id && stored.prompt.Entries != nil {
		return stored
	}
	return nil
}

// findItem returns the item with an id, or nil.
func (s *storedReplies) findItem(id string) object {
	if stored := s.holder(id); stored != nil {
		for _, item := range stored.output() {
			if content.AsObject(item).Str("id") == id {
				return content.AsObject(item)
			}
		}
	}
	return nil
}

// continueFrom starts the request's messages with the prompt of an earlier reply. Its cache markers were that request's own.
func (r *reader) continueFrom(earlier *storedReply) {
	r.Entries = earlier.prompt.Clone().Entries
	for i := range r.Entries {
		r.Entries[i].Marker = provider.Unmarked
	}
	r.Tags.Scan(earlier.ids[0], estimator.Assistant)
}
