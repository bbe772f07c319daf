package estimator

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// Role says who wrote a message.
type Role uint8

const (
	// User is a message from the person or program that drives the agent. It starts a run.
	User Role = iota
	// Assistant is a reply of the model, with its tool calls and reasoning.
	Assistant
	// Tool is a tool result. It answers the nearest earlier run of Assistant messages.
	Tool
	// System is text that the harness adds to the history, such as a reminder. It starts no run.
	System
)

var roleNames = []string{"user", "assistant", "tool", "system"}

func (r Role) String() string {
	if int(r) >= len(roleNames) {
		return fmt.Sprintf("role(%d)", uint8(r))
	}
	return roleNames[r]
}

// MarshalText writes the role's name.
func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a role's name.
func (r *Role) UnmarshalText(text []byte) error {
	i := slices.Index(roleNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown role %q: use user, assistant, tool or system", text)
	}
	*r = Role(i)
	return nil
}

// Measure is all that a policy knows of one message. It holds no text.
type Measure struct {
	Role Role `json:"role"`
	// Bytes is the UTF-8 length of the text, tool names and arguments included, image data left out.
	Bytes int `json:"bytes"`
	// NonASCII is the number of characters in that text above U+007F.
	NonASCII int `json:"non_ascii,omitempty"`
	Images   int `json:"images,omitempty"`
	// Tokens is the host's own count of the text, or 0 if it has none.
	Tokens int `json:"tokens,omitempty"`

	// The rest is optional: a host leaves out what it does not know.

	// Standing marks a rule in the history, such as a system or developer message. Every policy keeps it over a fold, while there is room.
	Standing bool `json:"standing,omitempty"`
	// Configures marks a message that adds, withdraws or discovers tools, or changes a setting.
	// It is never folded or cut, and the rest of its round stays with it.
	Configures bool `json:"configures,omitempty"`
	// RefersBack is how many messages before this one lies the earliest that it cannot be sent without, such as the call
	// of a server tool whose result it holds. No fold cuts between them. A tool result is tied to its call without it.
	RefersBack int `json:"refers_back,omitempty"`
	// Kind says what sort of tool made a tool result.
	Kind Kind `json:"kind,omitempty"`
	// Error is set on a tool result that reports a failure.
	Error bool `json:"error,omitempty"`
	// SameFile is how many messages before this tool result lies the latest
	// one that read or edited the same single file, or 0 if there is none.
	SameFile int `json:"same_file,omitempty"`
	// ArgumentBytes is the part of a reply's Bytes that is the values of tool arguments.
	ArgumentBytes int `json:"argument_bytes,omitempty"`
	// ThinkingBytes is the part of a reply's Bytes that is reasoning, which some routes drop.
	ThinkingBytes int `json:"thinking_bytes,omitempty"`
}

// Text measures a message that is made of the given pieces of text.
func Text(role Role, pieces ...string) Measure {
	m := Measure{Role: role}
	for _, text := range pieces {
		m.Bytes += len(text)
		m.NonASCII += countNonASCII(text)
	}
	return m
}

// countNonASCII counts the bytes that open a character above ASCII, which are those with both top bits set. It takes eight at a time.
func countNonASCII(text string) (n int) {
	const topBits = 0x8080808080808080
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64([]byte(text[:8]))
		n += bits.OnesCount64(word & (word << 1) & topBits)
	}
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf && utf8.RuneStart(text[i]) {
			n++
		}
	}
	return n
}
