package provider

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/simulator"
)

// Thinking is what is known of the reasoning in a reply that was sent back.
type Thinking struct {
	Present, Signed bool
	// Unbound is set once it is found after another history than the one that it was written for.
	Unbound bool
	// Block is its place in the message.
	Block int
	// History is the hash of that history, or 0 if the signature is not this server's.
	History uint64
}

// signaturePrefix opens a signature, which goes on with the hash of the history and the size of the reasoning.
const signaturePrefix = "ctxbench"

// Sign makes the signature of a reply's reasoning, which has so many tokens.
func Sign(history uint64, tokens int) string {
	return fmt.Sprintf("%s%016x%08x", signaturePrefix, history, tokens)
}

// ReadSignature undoes Sign. own is false for the signature of a real provider.
func ReadSignature(signature string) (history uint64, tokens int, own bool) {
	const historyDigits = 16
	digits, own := strings.CutPrefix(signature, signaturePrefix)
	if !own || len(digits) <= historyDigits {
		return 0, 0, false
	}
	history, err1 := strconv.ParseUint(digits[:historyDigits], 16, 64)
	size, err2 := strconv.ParseUint(digits[historyDigits:], 16, 30)
	return history, int(size), err1 == nil && err2 == nil
}

// ThinkingPath is how Anthropic's errors name the entry's thinking block.
func (e *Entry) ThinkingPath() string {
	return fmt.Sprintf("messages.%d.content.%d", e.Message, e.Thinking.Block)
}

// history is the hash to which the reasoning of a reply to this prompt is bound.
func (p *Prompt) history() uint64 { return chain(chain(0, p.Prefix), p.Entries) }

// checkThinking applies the rule of models whose reasoning is bound to all that came before it.
// Reasoning that follows a change is dropped or, if the request does not allow that, is an error.
//
// This server's signatures state their history. Any other is judged by the conversation: it is
// unbound if it follows the point at which the request parts from the last accepted one.
func (c *Conversation) checkThinking(r *Request, route *simulator.Route) *Failure {
	if !route.Reasoning.IsBound() || len(r.Entries) == 0 {
		return nil
	}
	if r.Entries[0].compaction { // the provider keeps reasoning valid across its own compactions
		return nil
	}
	shared, rewritten := c.Compare(r, route)
	history := chain(0, r.Prefix)
	for i := range r.Entries {
		e := &r.Entries[i]
		switch t := &e.Thinking; {
		case !t.Signed:
		case t.History != 0:
			t.Unbound = t.History != history
		case len(r.Management.Edits) > 0: // the last request is known only as the provider edited it
		case i < shared:
			t.Unbound = c.Last[i].Thinking.Unbound
		default:
			t.Unbound = rewritten
		}
		if e.Thinking.Unbound && !r.DropsUnbound && route.Reasoning == catalog.ReasoningBound {
			return Invalid("%s: Invalid `signature` in `thinking` block. The block is bound to a different conversation. "+
				"Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\".", e.ThinkingPath())
		}
		if e.Thinking.Unbound {
			e.DropReasoning()
		}
		history = hashes.Mix(history, e.Hash)
	}
	return nil
}

// DropOldReasoning applies the rule of models that keep reasoning only until the user next speaks.
func (p *Prompt) DropOldReasoning(route *simulator.Route) {
	if route.Reasoning != catalog.ReasoningTurn {
		return
	}
	old := false
	for i := len(p.Entries) - 1; i >= 0; i-- {
		if old {
			p.Entries[i].DropReasoning()
		}
		old = old || p.Entries[i].Role == estimator.User
	}
}
