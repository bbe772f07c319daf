package serve

import (
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/provider"
)

// fingerprints are the hashes by which a session is known to a request that has none of its tags.
type fingerprints struct {
	// served and rejected stand for the last messages of its latest served and rejected requests.
	// opening stands for the first lines of its first request.
	served, rejected, opening []uint64
	// system is the hash of its first system prompt, without the tools.
	system uint64
}

func (f *fingerprints) all() []uint64 { return slices.Concat(f.served, f.rejected, f.opening) }

// pairFingerprint is a hash of entry i and of the entry before it, or of the prefix if there is none.
func pairFingerprint(r *provider.Request, prefix uint64, i int) uint64 {
	if i == 0 {
		return hashes.Mix(prefix, r.Entries[0].Hash)
	}
	return hashes.Mix(r.Entries[i-1].Hash, r.Entries[i].Hash)
}

// entryFingerprint stands for entry i alone, under its prefix.
func entryFingerprint(r *provider.Request, prefix uint64, i int) uint64 {
	return hashes.Mix(r.Entries[i].Hash, prefix)
}

// distinctiveBytes is the length from which a message on its own is taken to identify a conversation.
const distinctiveBytes = 32

// matching finds a session by how an earlier request ended. This serves tests that script their own replies.
func (t *sessions) matching(r *provider.Request) *session {
	if t.sameRequest(r) != nil {
		return nil
	}
	prefix, last := r.PrefixID().Hash, len(r.Entries)-1
	for i := last; i >= 0; i-- {
		if s := t.byFingerprint[pairFingerprint(r, prefix, i)]; s != nil {
			return s
		}
	}
	for i := last; i >= 0; i-- {
		answered := i < last && r.Entries[i+1].Role == estimator.Assistant && r.Entries[i].Bytes >= distinctiveBytes
		if s := t.byFingerprint[entryFingerprint(r, prefix, i)]; s != nil && (answered || i == last && s.rejected != nil) {
			return s
		}
	}
	return nil
}

// sameRequest is the session that was just served this very request. The sender may be another
// agent with the same task, so it gets a session of its own.
func (t *sessions) sameRequest(r *provider.Request) *session {
	if len(r.Entries) == 0 || r.Name != 0 {
		return nil
	}
	prefix := r.PrefixID()
	s := t.byFingerprint[pairFingerprint(r, prefix.Hash, len(r.Entries)-1)]
	if s == nil || s.rejected != nil || s.Prefix != prefix || len(s.Last) != len(r.Entries) || provider.CommonStart(s.Last, r.Entries) < len(s.Last) {
		return nil
	}
	return s
}

// samePrefix is the last session that was served with the request's tools and system prompt.
func (t *sessions) samePrefix(r *provider.Request) *session {
	return t.byFingerprint[r.PrefixID().Hash]
}

// leaveFingerprints lets later requests find a session by one that it has just sent.
func (t *sessions) leaveFingerprints(s *session, r *provider.Request) {
	t.sawTools = t.sawTools || len(r.Tools) > 0
	if s.name != 0 {
		return
	}
	t.dropFingerprints(s)
	prefix := r.PrefixID().Hash
	var ends []uint64
	if last := len(r.Entries) - 1; last >= 0 {
		ends = append(ends, pairFingerprint(r, prefix, last), entryFingerprint(r, prefix, last))
	}
	f := &s.fingerprints
	if s.rejected != nil {
		f.rejected = ends
	} else {
		f.served = append(ends, prefix)
		f.rejected = nil
	}
	if s.calls == 1 && f.opening == nil {
		f.opening = lineFingerprints(r, len(r.Tools) > 0)
		f.system = systemHash(r)
	}
	for _, fingerprint := range f.all() {
		t.byFingerprint[fingerprint] = s
	}
}

func (t *sessions) dropFingerprints(s *session) {
	for _, fingerprint := range s.fingerprints.all() {
		if t.byFingerprint[fingerprint] == s {
			delete(t.byFingerprint, fingerprint)
		}
	}
}

// An agent asks for a conversation's title at about the time of its first call, before or after. That request has
// no tools and a system prompt of its own, and quotes the user's first message. So the two share a line.

// openingLines is how many lines of each text are compared. A request for a title has two or three of its own before the user's.
const openingLines = 4

// lineFingerprints stands for the first lines of what the user says last, in a request with tools or in one without.
func lineFingerprints(r *provider.Request, withTools bool) (found []uint64) {
	if r.Tags.HoldsReplies() || !withTools && len(r.Tools) == 0 && len(r.System) == 0 {
		return nil
	}
	kind := hashes.Text("without tools")
	if withTools {
		kind = hashes.Text("with tools")
	}
	for _, text := range r.Last[max(0, len(r.Last)-2):] {
		lines := 0
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); line != "" {
				found = append(found, hashes.Mix(kind, hashes.Text(line)))
				lines++
			}
			if lines == openingLines {
				break
			}
		}
	}
	return found
}

func systemHash(r *provider.Request) (hash uint64) {
	for _, text := range r.System {
		hash = hashes.Mix(hash, hashes.Text(text))
	}
	return hash
}

// sharingALine finds the session, with tools or without, that opened with a line of this request under another system prompt.
func (t *sessions) sharingALine(r *provider.Request, withTools bool) *session {
	for _, fingerprint := range lineFingerprints(r, withTools) {
		if s := t.byFingerprint[fingerprint]; s != nil && s.fingerprints.system != systemHash(r) {
			return s
		}
	}
	return nil
}

// isTitle reports whether a request asks for the title of a conversation that has begun.
func (t *sessions) isTitle(r *provider.Request) bool {
	return len(r.Tools) == 0 && len(r.System) > 0 && t.sharingALine(r, true) != nil
}

// titleBefore finds the session that is nothing but a request for the title of the conversation that r begins.
func (t *sessions) titleBefore(r *provider.Request) *session {
	if len(r.Tools) == 0 {
		return nil
	}
	if s := t.sharingALine(r, false); s != nil && s.calls == 1 && s.Pending != nil {
		return s
	}
	return nil
}
