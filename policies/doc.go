// Package policies keeps an LLM agent's history inside its model's window.
//
// A [Policy] is a value: an estimator, triggers, what to fold or clip, and how
// to recover from an overflow. Get one from [Parse], with the very spec that
// ctxbench measured, and hand it to a [Conversation], which works on your own
// message type and runs the send loop: check, compact, send, classify the
// error, retry or stop. A [Streamer] does the same for streamed replies. Package
// adapters has all of this ready for several SDKs and frameworks.
//
// A policy of your own is a [Planner], or [Rules] with a name and keys of their own.
//
// A [Loop] is that loop without any text. A Conversation and ctxbench's
// replay are its two hosts, so the policy that was measured is the one that runs.
//
// The package uses the standard library only, and has no clock, file or network.
// Conversations share nothing but the list of presets that [Register] adds to.
package policies

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/finish"
)

// The estimator's types that every host needs.
type (
	// Measure is all that a policy knows of one message.
	Measure = estimator.Measure
	// Usage is a provider's account of one request.
	Usage = estimator.Usage
)

// FinishOf reads a provider's stop reason, such as end_turn, length, MAX_TOKENS or model_context_window_exceeded, for Usage.Finish.
func FinishOf(reason string) finish.Reason { return finish.Of(reason) }
