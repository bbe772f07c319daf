package serve

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// leastSummaryTokens is less than any agent allows for a summary, and more than it does for a title.
const leastSummaryTokens = 200

// classify settles a request's kind, and returns its session, or nil if it starts one.
//
// The agent's own requests extend each other, with one system prompt and one set of tools. A summary request
// has the same history in another setting: without the tools, under another system prompt, or written out as text.
// One that only adds an instruction to the live prompt looks like a user's turn. It is taken for one,
// and counted again once its reply comes back in place of the history. That instruction is then known.
func (e *engine) classify(r *provider.Request) *session {
	s := e.sessions.find(r)
	if s != nil && r.Kind != provider.UpkeepKind {
		e.checkPending(s, r)
	}
	if s == nil {
		if title := e.sessions.titleBefore(r); title != nil {
			e.recount(title, metrics.Side)
		}
	}
	if r.Kind != "" {
		return s
	}
	if same := e.sessions.sameRequest(r); s == nil && same != nil && same.isUpkeep(r) {
		s = same
	}
	r.Kind = e.sessions.clues(r, s).Kind()
	return s
}

// clues looks in a request for signs of what it is for. s is its session, or nil if it starts one.
func (t *sessions) clues(r *provider.Request, s *session) provider.Clues {
	known := s != nil && s.calls > 0
	clues := provider.Clues{OnlyWarms: known && s.isUpkeep(r)}
	if r.LastSaid().Role != estimator.User {
		return clues
	}
	// A request that has a summary and no other history tells the agent to go on from there, whatever its words.
	handedOver := !r.Tags.HoldsReplies() && slices.ContainsFunc(r.Last, filler.HoldsSummary)
	apartFromAgent := len(r.Tools) == 0 && (known && s.Prefix != r.PrefixID() || !known && t.sawTools)
	clues.OrdersSummary = !handedOver && provider.AsksForSummary(r.Instruction) || t.orders.Match(r) || apartFromAgent && r.BriefsSummarizer()
	clues.OtherSetting = known && s.changesSetting(r) || !known && t.isTitle(r)

	hasHistory := known && (len(r.Tags.Summaries) > 0 || r.Tags.HoldsReplies())
	allowsSummary := r.Schema == nil && (r.MaxTokens == 0 || r.MaxTokens >= leastSummaryTokens)
	clues.CanSummarize = clues.OrdersSummary || hasHistory && allowsSummary
	return clues
}

// changesSetting reports whether a request has a session's history in another setting than the agent's calls have it.
func (s *session) changesSetting(r *provider.Request) bool {
	if n := len(s.Last); n > 0 && s.Last[n-1].Hash == r.LastEntry().Hash && len(r.Tags.Own) > 0 { // it has no instruction
		return false
	}
	if s.offersTools {
		return len(r.Tools) == 0 || r.Choice == "none"
	}
	if len(r.Tools) > 0 {
		return false
	}
	prefix := r.PrefixID()
	hasLatest := func(tags []filler.Tag) bool {
		return slices.Contains(tags, filler.Tag{Session: s.id, Reply: s.lastReply})
	}
	if len(r.Tags.Own) == 0 { // one reply on its own may be a subagent's task, or a summary that was not recognized as one
		writtenOut := len(r.Tags.Quoted) > 1 || len(r.Tags.Quoted) == 1 && !hasLatest(r.Tags.Quoted)
		return writtenOut && (!s.writesOut || prefix != s.Prefix)
	}
	return prefix != s.Prefix && (prefix.Size == 0 || !hasLatest(r.Tags.Own))
}

// isUpkeep reports whether a request repeats the last one with no room for a reply.
func (s *session) isUpkeep(r *provider.Request) bool {
	return r.MaxTokens != s.maxTokens && r.OnlyWarms(&s.Accepted)
}

// isRetry reports whether an agent request is another attempt at one that was rejected.
// It is not if the user has spoken again, and nothing was done about the history.
func (s *session) isRetry(r *provider.Request) bool {
	if s.rejected == nil {
		return false
	}
	last, was := r.LastSaid(), s.rejected
	untouched := provider.CommonStart(s.Last, r.Entries) == len(s.Last) && len(r.Tags.Summaries) == s.summaries
	if !untouched || last.Role != estimator.User || last.Hash == was.last.Hash {
		return true
	}
	if len(r.Entries) > was.entries {
		return r.Entries[max(0, was.entries-1)].Hash != was.last.Hash
	}
	// A shorter message in the same place is the old one, clipped.
	return last.Size < was.last.Size || len(r.Entries) < was.entries
}

// checkPending corrects a session's pending call, if the request that follows shows that it was no call.
func (e *engine) checkPending(s *session, r *provider.Request) {
	if s.Pending == nil {
		return
	}
	if !s.Pending.Before.Served { // a named session's first request may have asked for its title
		if s.name != 0 && !s.offersTools && len(r.Tools) > 0 && !r.Tags.HoldsReplies() {
			e.recount(s, metrics.Side)
		}
		return
	}
	if r.PrefixID().Hash == s.Pending.Before.Prefix.Hash && s.replacesHistory(r) {
		e.recount(s, metrics.Summary)
	}
}

// replacesHistory reports whether a request uses the pending call's reply as a summary. The message that asked
// for the reply is then gone, and the reply is either quoted in a user message or stands before older replies.
func (s *session) replacesHistory(r *provider.Request) bool {
	latest := filler.Tag{Session: s.id, Reply: s.lastReply}
	if slices.ContainsFunc(r.Entries, func(e provider.Entry) bool { return e.Hash == s.Pending.Instruction }) {
		return false
	}
	if at := slices.Index(r.Tags.Own, latest); at >= 0 {
		return at < len(r.Tags.Own)-1
	}
	return !s.writesOut && slices.Contains(r.Tags.Quoted, latest) && (len(r.Tags.Quoted) == 1 || len(r.Tags.Own) > 0)
}

// recount scores a session's pending call as a request of another purpose, and takes the session back to before it.
func (e *engine) recount(s *session, purpose metrics.Purpose) {
	s.agent = s.beforePending
	e.add(s, scoreOf(&s.Recount(purpose).Exchange))
}
