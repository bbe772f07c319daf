package needs

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
)

// Live finds needs as a conversation grows, where a Finder is given a whole branch.
type Live struct {
	read     func(i int) (texts []string, arguments []any)
	scanner  Scanner
	prefix   Message
	messages []*Message
	roles    []estimator.Role
}

// NewLive starts a conversation. read gives the texts of a message and the decoded arguments of each of its tool calls.
func NewLive(prefix []string, read func(i int) (texts []string, arguments []any)) *Live {
	l := &Live{read: read}
	for _, text := range prefix {
		l.scanner.Scan(&l.prefix, text, false)
	}
	return l
}

// Reset forgets the messages.
func (l *Live) Reset() { l.messages, l.roles = nil, nil }

// Hold takes in the next message, whose own needs are not wanted.
func (l *Live) Hold(role estimator.Role) {
	m := &Message{}
	texts, arguments := l.read(len(l.messages))
	for _, text := range texts {
		l.scanner.Scan(m, text, false)
	}
	content.EachString(arguments, func(text string) { l.scanner.Scan(m, text, true) })
	m.ScanEdits(arguments)
	l.messages, l.roles = append(l.messages, m), append(l.roles, role)
}

// Add takes in the next message, and returns its needs and those of its edits. They are nil only if it is no reply.
func (l *Live) Add(role estimator.Role) (needs, edits [][]int32) {
	earlier := l.messages
	l.Hold(role)
	if role != estimator.Assistant {
		return nil, nil
	}
	reply := l.messages[len(earlier)]
	finder := NewFinder(&l.prefix, []*Message{reply})
	for i := 0; i < len(earlier) && len(reply.uses)+len(reply.oldLines) > 0; i++ {
		finder.Note(i, l.roles[i], earlier[i])
	}
	return append([][]int32{}, finder.Needs(reply)...), append([][]int32{}, finder.Edits(reply)...)
}

// Within copies needs that a trace states, less any that are not a rising list of indexes into a prompt of some messages.
func Within(needs [][]int32, messages int) (valid [][]int32) {
	for _, holders := range needs {
		if len(holders) > 0 && slices.IsSorted(holders) && holders[0] >= 0 && int(holders[len(holders)-1]) < messages {
			valid = append(valid, slices.Compact(slices.Clone(holders)))
		}
	}
	return valid
}
