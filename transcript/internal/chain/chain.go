// Package chain makes sessions of logged requests, each of which holds its whole history.
package chain

import (
	"cmp"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// link is a request that has its place in a session.
type link struct {
	*Request
	session *build.Builder
	// prompt is the hash of its messages.
	prompt uint64
	// end is its call and reply.
	end *build.Entry
	// echoed is the reply as the next request sent it back, or nil if none has come.
	echoed *build.Entry
	// summarizes is set when it only asked for a summary of its session. Its end is then its last message.
	summarizes bool
}

// chainer puts requests together into sessions.
type chainer struct {
	sessions []*build.Builder
	// whole finds a request by its prompt, placed or not.
	whole  map[uint64]*Request
	placed map[*Request]bool
	// links finds placed requests under the keys that a later one may know them by.
	links   map[linkKey][]*link
	seen    map[linkKey]bool
	repeats build.Repeats
	// summaries holds, for a session, the request for a summary that no later request has used yet.
	summaries map[*build.Builder]*Request
}

type linkKey struct {
	kind keyKind
	hash uint64
}

type keyKind int

const (
	byResponseID keyKind = iota
	byPromptAndReply
	byPrompt
	byReply
	byLastMessages
)

// Sessions makes sessions of requests that each hold their whole history.
// A request continues the one whose prompt it opens with. Where the agent rewrote
// its history, it continues the one whose reply it holds last.
func Sessions(requests []*Request) {
	c := &chainer{
		whole: map[uint64]*Request{}, placed: map[*Request]bool{},
		links: map[linkKey][]*link{}, seen: map[linkKey]bool{}, repeats: build.Repeats{},
		summaries: map[*build.Builder]*Request{},
	}
	// The names of files tell nothing of their order, but the lines of one do.
	opening := map[*build.Source]int{}
	for _, r := range slices.Backward(requests) {
		opening[r.Src] = len(r.Messages)
	}
	slices.SortStableFunc(requests, func(a, b *Request) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(opening[a.Src], opening[b.Src]))
	})
	for _, r := range slices.Backward(requests) {
		c.whole[r.prompts()[len(r.Messages)]] = r
	}
	for _, r := range requests {
		c.place(r)
	}
	for _, b := range c.sessions {
		c.dropSummary(b)
		b.NameByFirstCall()
		b.Finish()
	}
	c.repeats.Report()
}

// prompts hashes each opening of the messages. The system prompt is left out, since it may hold the time.
func (r *Request) prompts() []uint64 {
	prompts := append(make([]uint64, 0, len(r.Messages)+1), xxhash.Sum64String(r.Conversation))
	for i, m := range r.Messages {
		prompts = append(prompts, hashes.Mix(prompts[i], m.Digest+uint64(m.Role)+1))
	}
	return prompts
}

// replyKey ties a reply that could be anywhere, such as "Done.", to the opening of its conversation.
func replyKey(mark replyMark, prompts []uint64) linkKey {
	if mark.rare {
		return linkKey{byReply, hashes.Mix(prompts[0], mark.hash)}
	}
	return linkKey{byReply, hashes.Mix(prompts[min(1, len(prompts)-1)], mark.hash)}
}

// lastMessagesKey stands in for the reply where that is not logged. It needs two messages before end.
func (r *Request) lastMessagesKey(end int, prompts []uint64) linkKey {
	return linkKey{byLastMessages, hashes.Mix(hashes.Mix(prompts[0], r.Messages[end-2].Digest), r.Messages[end-1].Digest)}
}

func (c *chainer) place(r *Request) {
	if c.placed[r] {
		return
	}
	c.placed[r] = true
	prompts := r.prompts()
	if r.lastReply >= 0 {
		if before := c.whole[prompts[r.lastReply]]; before != nil {
			c.place(before)
		}
	}
	prompt := prompts[len(r.Messages)]
	identity := linkKey{byResponseID, hashes.Mix(xxhash.Sum64String(r.ID), cmp.Or(uint64(r.Usage.Prompt), prompt))}
	if r.ID == "" {
		identity = linkKey{byPrompt, hashes.Mix(hashes.Mix(prompt, r.mark.hash), uint64(r.At.UnixNano()))}
	}
	if c.seen[identity] {
		c.repeats[r.Src]++
		return
	}
	c.seen[identity] = true

	if r.Warms && c.addWarming(r, prompts) {
		return
	}
	l := c.extend(r, prompts)
	if l.summarizes {
		// Only a request that holds the summary goes on from here.
		key := replyKey(r.mark, prompts)
		c.links[key] = append(c.links[key], l)
		return
	}
	keys := []linkKey{{byPrompt, prompt}}
	if r.ID != "" {
		keys = append(keys, linkKey{byResponseID, xxhash.Sum64String(r.ID)})
	}
	if r.reply != nil {
		keys = append(keys, linkKey{byPromptAndReply, hashes.Mix(prompt, r.mark.hash)}, replyKey(r.mark, prompts))
	} else if len(r.Messages) > 2 {
		keys = append(keys, r.lastMessagesKey(len(r.Messages), prompts))
	}
	for _, key := range keys {
		c.links[key] = append(c.links[key], l)
	}
}

// find prefers a request that nothing has continued yet, as when a task is run twice.
func (c *chainer) find(key linkKey) *link {
	links := c.links[key]
	if len(links) == 0 {
		return nil
	}
	for len(links) > 1 && links[0].echoed != nil {
		links = links[1:]
	}
	c.links[key] = links
	return links[0]
}

// predecessor returns the request that r continues, if any, and the index in r.messages of its reply.
func (c *chainer) predecessor(r *Request, prompts []uint64) (*link, int) {
	if l := c.find(linkKey{byResponseID, xxhash.Sum64String(r.Previous)}); l != nil {
		return l, -1
	}
	last := r.lastReply
	if last < 0 {
		return nil, -1
	}
	keys := []linkKey{{byPromptAndReply, hashes.Mix(prompts[last], r.echo.hash)}, {byPrompt, prompts[last]}, replyKey(r.echo, prompts)}
	if r.holdsSummary {
		keys = slices.Insert(keys, 0, replyKey(r.echo, prompts))
	}
	if last >= 2 {
		keys = append(keys, r.lastMessagesKey(last, prompts))
	}
	for _, key := range keys {
		if l := c.find(key); l != nil {
			return l, last
		}
	}
	// Some requests are missing from the log.
	for i := last - 1; i >= 0; i-- {
		if l := c.find(linkKey{byPrompt, prompts[i]}); l != nil && r.Messages[i].Role == estimator.Assistant {
			return l, i
		}
	}
	return nil, -1
}

// extend adds what is new in r to its session.
func (c *chainer) extend(r *Request, prompts []uint64) *link {
	before, at := c.predecessor(r, prompts)
	var b *build.Builder
	if before == nil {
		b = r.Src.NewBuilder("")
		b.Prefix = b.CopyOf(r.prefix)
		b.WholePrefix = r.hasTools
		b.CacheUnknown = true
		b.Midway = r.Previous != "" || r.holdsSummary
		c.sessions = append(c.sessions, b)
	} else {
		b = before.session
		at = c.follow(before, r, at, prompts)
	}
	for _, m := range r.Messages[at+1:] {
		// With no usage anywhere, as in a single request, the replies in the history are the calls.
		if e := b.Attach(b.CopyOf(m)); e.Role == estimator.Assistant && r.Usage.Prompt == 0 && !b.HasUsage {
			e.SetCall(build.Call{Model: r.Model})
		}
	}
	b.Window = max(b.Window, r.Window)
	b.CacheUnknown = b.CacheUnknown && !r.KnowsCache
	if r.AsksForSummary && before != nil {
		c.dropSummary(b)
		c.summaries[b] = r
		return &link{Request: r, session: b, end: b.Tip, summarizes: true}
	}
	if r.gotSummary && r.Rewrite == nil && !r.AsksForSummary {
		// The usage does not list that pass. It came first if the prompt is already the short one.
		r.Rewrite = &build.Compaction{Kind: session.ServerSummary, Automatic: true}
		r.RewriteFollows = before == nil || !build.FellFar(before.Usage.Prompt, r.Usage.Prompt)
	}
	end := b.Reply(r.Call)
	end.Unsent = true
	if r.reply != nil {
		end.Fill(r.reply)
	}
	return &link{Request: r, session: b, prompt: prompts[len(r.Messages)], end: end}
}

// follow moves the tip of the session to where r goes on, given the index of the
// link's reply in r.messages, or -1. It returns the index of the last message that is in place.
func (c *chainer) follow(l *link, r *Request, at int, prompts []uint64) int {
	b := l.session
	b.Tip = l.end
	if l.summarizes {
		c.compacted(b, build.Compaction{})
		return at
	}
	if at < 0 {
		l.echoed = l.end
		return at
	}
	echo := r.Messages[at]
	if l.echoed != nil && l.echoed.Digest != echo.Digest && (at != r.lastReply || l.reply == nil || l.mark != r.echo) {
		// It got another reply to the same prompt.
		b.Tip = l.end.Parent
		return at - 1
	}
	l.echoed = echo
	if l.end.Unsent {
		l.end.Fill(echo)
	}
	// After a summary of the provider's, a client may leave out what that covers.
	if prompts[at] != l.prompt && l.Rewrite == nil {
		if done := l.rewrite(r, at); done != nil {
			c.compacted(b, *done)
		}
	}
	return at
}
