package policies

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies/internal/rewrite"
	"github.com/ctxbench/ctxbench/policies/internal/upkeep"
)

// stateVersion is that of what Save writes. Restore upgrades an older state: see conversation_migrate.go.
const stateVersion = 2

type savedConversation struct {
	Version int `json:"version"`
	loopState
	upkeep.Cache
	Answered int              `json:"answered"`
	Prompt   estimator.Prompt `json:"prompt"`
	Gauge    *estimator.Gauge `json:"gauge"`
	conversationState
}

// Save returns the conversation's state, so that its compactions and what it has learned survive a restart.
// It holds the text of the latest summaries and a hash of each message, but no message: store the history yourself.
// A summary that is still being written is not in it.
func (c *Conversation[M]) Save() ([]byte, error) {
	if err := c.start(); err != nil {
		return nil, err
	}
	if c.loop.state.Draft.ready() {
		_ = c.loop.awaitDraft(context.Background()) // it need not wait
	}
	l := c.loop
	saved := savedConversation{stateVersion, l.state, l.state.Cache, l.history.Answered, l.prompt, l.gauge, c.state}
	saved.Rules = map[string]json.RawMessage{}
	maps.Copy(saved.Rules, l.state.Rules)
	for _, value := range l.rulesState {
		var err error
		if saved.Rules[reflect.TypeOf(value).String()], err = json.Marshal(value); err != nil {
			return nil, fmt.Errorf("saving the policy's own state: %w", err)
		}
	}
	return json.Marshal(saved)
}

// Restore continues from what Save returned. Call it on a new Conversation that has its Policy.
// The next call treats any difference from the history that was saved as an edit.
func (c *Conversation[M]) Restore(data []byte) error {
	if c.loop != nil {
		return errors.New("only a Conversation that has not been used can be restored")
	}
	fresh := *c
	if err := fresh.start(); err != nil {
		return err
	}
	l := fresh.loop
	saved := savedConversation{Gauge: l.gauge, conversationState: fresh.state}
	err := json.Unmarshal(data, &saved)
	switch {
	case saved.Version > stateVersion:
		return fmt.Errorf("the state has version %d, and this release reads up to %d", saved.Version, stateVersion)
	case err != nil:
		return fmt.Errorf("reading the state: %w", err)
	case saved.Version <= 0 || saved.Gauge != l.gauge:
		return errDamagedState
	case saved.Version == 1:
		saved.migrate(c.policy())
	}
	if !saved.sound() {
		return errDamagedState
	}
	l.state, l.prompt, l.history = saved.loopState, saved.Prompt, rewrite.NewHistory(l.gauge)
	l.state.Cache, l.history.Answered = saved.Cache, saved.Answered
	fresh.state = saved.conversationState
	fresh.restored = true
	*c = fresh
	return nil
}

var errDamagedState = errors.New("the state is damaged, or was not written by Save")

// sound reports whether the state can be used without sending a message twice, or reading past the log.
func (v *savedConversation) sound() bool {
	n := v.Gauge.Len()
	outside := func(i int) bool { return i < 0 || i > n }
	if slices.ContainsFunc([]int{v.Cut, v.Clipped, v.Answered, v.ImagesFrom, v.Thinking.ChangedFrom, v.Thinking.Dropped}, outside) {
		return false
	}
	if !v.Gauge.Covers(v.Sent) || !v.Gauge.Covers(v.Limit.Rejected) || v.Gauge.Summaries() != v.Handles || v.Summaries == nil {
		return false
	}
	if d := v.Draft; d != nil && (outside(d.Read.From) || outside(d.Read.To) ||
		d.Written && (v.Summaries[d.Handle] == "" || d.Handle < 0 || d.Handle >= v.Handles)) {
		return false
	}
	lastCut := 0
	for _, f := range v.Folds {
		if f.Cut < lastCut || f.Read.To < f.Cut || outside(f.Read.To) || !v.soundPrompt(f.Kept, f.Cut, f.Cut) {
			return false
		}
		lastCut = f.Cut
	}
	return lastCut == v.Cut && (len(v.Hashes) == n || len(v.Hashes) == 0) && v.soundPrompt(v.Prompt, v.Cut, n)
}

// soundPrompt reports whether a prompt's messages are in order, and all there from a cut up to an end.
func (v *savedConversation) soundPrompt(p estimator.Prompt, cut, end int) bool {
	next := 0
	for _, span := range p {
		switch {
		case span.Form == estimator.Summary:
			if v.Summaries[span.Handle] == "" || span.To > cut {
				return false
			}
		case span.From < next, span.To > cut && (span.From > max(next, cut) || !span.Complete()):
			return false
		default:
			next = span.To
		}
	}
	return v.Gauge.Covers(p) && max(next, cut) == end
}

// hashes are saved as one string, since many readers of JSON cannot hold a number of 64 bits.
type hashes []uint64

func (h hashes) MarshalText() ([]byte, error) {
	packed, err := binary.Append(nil, binary.LittleEndian, []uint64(h))
	return base64.StdEncoding.AppendEncode(nil, packed), err
}

func (h *hashes) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*h = make(hashes, len(packed)/binary.Size(uint64(0)))
	_, err = binary.Decode(packed, binary.LittleEndian, []uint64(*h))
	return err
}
