package adapters

import (
	"io"

	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// Options set up one conversation. The zero value applies guard-compaction on the model that each request names.
type Options struct {
	// Policy is the spec that you measured. One value serves any number of conversations.
	Policy *policies.Policy
	// Route overrides the catalog, with the keys of the config file. Its Model defaults to the request's.
	Route routes.Spec
	// Trim shortens tool results as they arrive, as --filter trim does, and TrimNumbers as --filter trim-numbers does.
	// Their effect on the agent's work has not been measured.
	Trim, TrimNumbers bool
	// OnEvent is told of each event once the reply has come, or has begun to stream. It may call Save.
	OnEvent func(policies.Event)
	// Trace, if set, is written the conversation's trace, which holds no text.
	Trace io.Writer
	// ID tells this conversation's trace from others, and joins its parts after a Restore. Give a random one, such as a UUID.
	ID string
}
