package transcript

import "github.com/ctxbench/ctxbench/transcript/session"

// Session is one recorded conversation, as if nothing had ever been compacted.
// Package session declares it, and the types of its parts.
type Session = session.Session
