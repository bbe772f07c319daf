package build

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/estimator/tiktoken"
	"github.com/ctxbench/ctxbench/estimator/toolkind"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/needs"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// draft is one branch of a log: measured and in order, but not yet sized,
// because another file may turn out to own some of its calls.
type draft struct {
	src *Source
	id  string
	// namelessID is set when id is the hash of a name that could be guessed. See hideNames.
	namelessID, formerID string
	// duplicate is set once all its calls prove to be counted in another session.
	duplicate bool
	// finished is set once the draft is sized, or from the start for a session that needs no sizing, as that of a trace.
	finished *session.Session
	counts   CountUse
	// text is nil unless it was asked for and the log has text.
	text *TextIndex

	Facts
	project string
	// anonymous is set when the log has no id of its own, and counted when Measure.Tokens is filled.
	anonymous, counted bool

	folder      string
	prefix      measured
	messages    []measured
	calls       []draftCall
	compactions []draftCompaction
	models      models
	// histories has, for an anonymous log, a hash of the history up to each entry. No trace holds it.
	histories []uint64
	// The first sharedCalls calls and sharedCompactions compactions are counted in another session.
	sharedCalls, sharedCompactions int
}

type draftCall struct {
	session.Call
	at, ended time.Time
	reasoning int
	searches  int
	side      []Side
	// summed is set when the usage is not that of one prompt. It then moves to sum.
	summed   bool
	sumsTurn bool
	sum      session.Usage
	// key is equal for copies of a call. No trace holds it.
	key uint64
}

type draftCompaction struct {
	session.Compaction
	// messages is the number of messages before it.
	messages     int
	key          uint64
	inferred     bool
	summaryBytes int
}

// maxSharedEntries bounds the history that the branches of one log repeat.
const maxSharedEntries = 2_000_000

// Finish turns the log into sessions. The branch with the last call is the
// session proper. Each abandoned branch that has calls is a session of its own,
// in which the history that it shares has none.
func (b *Builder) Finish() {
	counted := b.countIfNoUsage()
	b.assignSides()
	for _, e := range b.Entries {
		if e.Parent != nil {
			e.Parent.lastChild = e
		}
	}
	var drafts []*draft
	repeated := 0
	for _, e := range slices.Backward(b.Entries) {
		if e.Call == nil || e.Call.Copied || e.claimed {
			continue
		}
		for e.lastChild != nil {
			e = e.lastChild
		}
		path := e.Path()
		for _, e := range path {
			if e.claimed {
				repeated++
			}
		}
		if repeated > maxSharedEntries {
			b.Src.Refuse(fmt.Errorf("its branches repeat over %d messages of history", maxSharedEntries))
			return
		}
		d := b.layOut(path, len(drafts) > 0)
		if err := d.checkPlausible(); err != nil {
			b.Src.implausible = append(b.Src.implausible, err)
			return
		}
		d.counted = counted
		drafts = append(drafts, d)
	}
	if len(drafts) > 1 {
		slices.Reverse(drafts[1:])
	}
	for _, d := range drafts {
		b.Src.add(d)
	}
}

// Path lists the entries that lead to this one, oldest first and ending with itself. That of nil is empty.
func (e *Entry) Path() []*Entry {
	var path []*Entry
	for ; e != nil; e = e.Parent {
		path = append(path, e)
	}
	slices.Reverse(path)
	return path
}

// countIfNoUsage counts the text of a log that has no other source of sizes. It
// reports whether every message now has its count.
func (b *Builder) countIfNoUsage() bool {
	if b.Premeasured {
		uncounted := func(e *Entry) bool { return e.Bytes > 0 && e.Tokens == 0 }
		return !uncounted(b.Prefix) && !slices.ContainsFunc(b.Entries, uncounted)
	}
	if b.Src.batch.CountTokens {
		return true
	}
	if slices.ContainsFunc(b.Entries, func(e *Entry) bool { return e.builder.HasUsage }) {
		return false
	}
	for _, e := range append(slices.Clip(b.Entries), b.Prefix) {
		for _, held := range e.builder.uncounted {
			held.entry.Tokens += tiktoken.Count(held.text)
		}
		e.builder.uncounted = nil
	}
	return true
}

// layOut makes a draft of one path through the tree. It claims the entries, so that the next branch counts none of their calls.
func (b *Builder) layOut(path []*Entry, abandoned bool) *draft {
	d := &draft{Facts: b.Facts, anonymous: b.ID == "", folder: b.Prefix.folder, prefix: b.Prefix.measured, messages: make([]measured, 0, len(path))}
	d.AgentVersion = names.PlainVersion(d.AgentVersion)
	if folder := b.Prefix.folder; b.Src.batch.Names {
		d.project = folder
	} else if folder != "" {
		d.project = names.SessionID("project", folder)
	}
	calls := 0
	for _, e := range path {
		if e.Call != nil {
			calls++
		}
	}
	d.calls = make([]draftCall, 0, calls)
	if d.Window < 0 || d.Window > session.MaxTokens {
		d.Window = 0
	}
	identifiersOnPath := make([]*needs.Message, len(path))
	for i, e := range path {
		identifiersOnPath[i] = &e.identifiers
	}
	finder := needs.NewFinder(&b.Prefix.identifiers, identifiersOnPath)
	// history is a hash of all entries so far, and lastKey is the key of the last call.
	history, lastKey := b.Prefix.Digest, uint64(0)
	var firstOwn *Call
	cleared := 0
	// open is set while a tool result would still follow a reply.
	open := false
	tools := toolMatcher{files: toolkind.Files{Folder: b.Prefix.folder}}
	for place, e := range path {
		history = hashes.Mix(history, e.Digest+uint64(e.Role))
		if c := e.Call; c != nil {
			if c.Rewrite != nil && !c.RewriteFollows {
				d.addCompaction(c.Rewrite, nil, lastKey)
			} else if c.ClearedResults > cleared {
				d.addCompaction(&Compaction{Kind: session.Pruning, Automatic: true}, nil, lastKey)
			}
			cleared = c.ClearedResults
			dc := draftCall{
				Call: session.Call{Messages: len(d.messages), Replied: !e.Unsent, Model: c.Model, Usage: c.Usage, MissReason: names.PlainWord(c.MissReason)},
				side: c.Side, summed: c.Summed, sumsTurn: c.SumsTurn,
				at: c.At, ended: c.Ended, searches: min(c.Searches, session.MaxTokens), reasoning: max(0, c.Reasoning), key: xxhash.Sum64String(c.ID),
			}
			if c.ID == "" {
				dc.key = hashes.Mix(history, uint64(c.At.UnixMilli()))
			}
			// An id alone is no proof of a copy, since some relays give every response the same one.
			dc.key = hashes.Mix(dc.key, cmp.Or(uint64(c.Usage.Prompt), e.Digest))
			if firstOwn == nil && (e.claimed || c.Copied) {
				d.sharedCalls++
				d.sharedCompactions = len(d.compactions)
			} else {
				if firstOwn == nil {
					firstOwn = c
				}
				dc.Needs = append(finder.Needs(&e.identifiers), needs.Within(c.Needs, len(d.messages))...)
				dc.Edits = append(finder.Edits(&e.identifiers), needs.Within(c.Edits, len(d.messages))...)
			}
			d.calls = append(d.calls, dc)
			lastKey = dc.key
			history = hashes.Mix(history, dc.key)
		}
		if c := e.Compaction; c != nil {
			d.addCompaction(c, path[:place], lastKey)
			if firstOwn == nil && (e.claimed || c.Copied) {
				d.sharedCompactions = len(d.compactions)
			}
		}
		if !e.Unsent {
			m := e.measured
			if m.Role == estimator.Tool && !open {
				m.Role = estimator.System
			}
			open = m.Role == estimator.Assistant || open && m.Role != estimator.User
			if !b.Premeasured {
				tools.describe(e, &m, len(d.messages))
			}
			finder.Note(len(d.messages), m.Role, &e.identifiers)
			d.messages = append(d.messages, m)
		}
		if c := e.Call; c != nil && c.Rewrite != nil && c.RewriteFollows {
			d.addCompaction(c.Rewrite, nil, lastKey)
		}
		e.claimed = true
		if d.anonymous {
			d.histories = append(d.histories, history)
		}
	}
	if d.Started.IsZero() {
		d.Started = d.calls[0].at
	}

	d.setID(b, firstOwn, abandoned)
	return d
}

// addCompaction adds one that follows the given entries, and the call that has lastKey.
func (d *draft) addCompaction(c *Compaction, before []*Entry, lastKey uint64) {
	added := draftCompaction{
		Compaction: session.Compaction{
			Call: len(d.calls), Kind: c.Kind, Manual: c.Manual, Automatic: c.Automatic && !c.Manual, Model: c.Model,
			Duration: max(0, c.Duration).Truncate(time.Millisecond),
		},
		messages: len(d.messages), key: hashes.Mix(lastKey, xxhash.Sum64String(c.ID)),
		inferred: c.Inferred, summaryBytes: min(max(c.SummaryBytes, 0), session.MaxTokens),
	}
	if c.Summarizer.Prompt > 0 && c.Summarizer.Possible() {
		added.Summarizer = c.Summarizer
	}
	if c.TriggerTokens > 0 && c.TriggerTokens <= session.MaxTokens {
		added.TriggerTokens = c.TriggerTokens
	}
	if c.KeptFrom != nil {
		index := len(d.messages)
		for _, e := range slices.Backward(before) {
			if !e.Unsent {
				index--
			}
			if e == c.KeptFrom {
				added.KeptFrom = index
				break
			}
		}
	}
	d.compactions = append(d.compactions, added)
}
