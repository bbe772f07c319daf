package policies

import "github.com/ctxbench/ctxbench/estimator"

// These stand where a fold has removed a turn that the provider's rules on roles call for.
const (
	missingUser  = "[Earlier messages were removed to fit the context window.]"
	missingReply = "[No reply is recorded here.]"
)

// turns puts a prompt's messages in a sequence that providers accept, wherever the policy has made two of them neighbours.
// The first is the user's, user messages and replies alternate, and system messages stand between a user's turn and a reply.
// Messages that are neighbours in the history are left as they are.
type turns[M any] struct {
	adapter  *Adapter[M]
	messages []M
	// last is the role of the last of them that is no system message, or System if there is none.
	last estimator.Role
	// system is the system messages that wait for their place.
	system []M
	// strict is set while one of them is a rule, for which a provider may have a place, and no mere reminder.
	strict bool
	// next is the message that would follow in the history, and seam is set from a gap until the next turn.
	next int
	seam bool
}

// add appends message i of the history.
func (t *turns[M]) add(i int, measure *Measure, m M) {
	role := measure.Role
	t.seam = t.seam || i != t.next
	t.next = i + 1
	switch {
	case role == estimator.System && len(t.messages) == i && t.last == estimator.System && !t.seam: // part of the system prompt
		t.messages = append(t.messages, m)
	case role == estimator.System:
		t.system = append(t.system, m)
		t.strict = t.strict || measure.Standing || measure.Configures
	case t.seam && role == estimator.User && len(t.system) == 0:
		t.addUser(m)
	case t.seam && role == estimator.User && (t.strict || t.adapter.Reply != nil):
		t.closeTurn() // if it cannot, the system messages go after this one
		t.addUser(m)
	default:
		if t.seam && role == estimator.Assistant {
			t.openTurn()
		}
		t.put(role, m)
	}
	t.seam = t.seam && role == estimator.System
}

// addSummary appends a summary. System messages wait until it is through, as it belongs to the user's turn.
func (t *turns[M]) addSummary(text string) {
	t.addUser(t.adapter.User(text))
	t.seam = true
}

// addUser appends a user message at a seam, ahead of the system messages that wait.
func (t *turns[M]) addUser(m M) {
	switch a, last := t.adapter, len(t.messages)-1; {
	case t.last == estimator.User && a.Join != nil:
		t.messages[last] = a.Join(t.messages[last], m)
	case t.last == estimator.Tool && a.Reply != nil:
		t.messages = append(t.messages, a.Reply(missingReply), m)
	default:
		t.messages = append(t.messages, m)
	}
	t.last = estimator.User
}

// put appends the system messages that wait, and then m.
func (t *turns[M]) put(role estimator.Role, m M) {
	t.messages = append(append(t.messages, t.system...), m)
	t.last, t.system, t.strict = role, t.system[:0], false
}

// openTurn sees to it that a user message or a tool result comes before the next reply.
func (t *turns[M]) openTurn() {
	if t.last != estimator.User && t.last != estimator.Tool && t.adapter.User != nil {
		t.addUser(t.adapter.User(missingUser))
	}
}

// closeTurn appends a reply, if the adapter can make one, so that a user message may follow.
func (t *turns[M]) closeTurn() {
	if t.adapter.Reply != nil {
		t.openTurn()
		t.put(estimator.Assistant, t.adapter.Reply(missingReply))
	}
}

// end returns the messages.
func (t *turns[M]) end() []M {
	if t.seam && len(t.system) > 0 {
		t.openTurn()
	}
	return append(t.messages, t.system...)
}

// instruct returns the messages of a summary request. The instruction is the last, or on the live prompt the end of the last.
func (t *turns[M]) instruct(instruction string, warm, alternating bool) []M {
	m := t.adapter.User(instruction)
	joins := warm && t.last == estimator.User && t.adapter.Join != nil
	if len(t.system) > 0 || alternating && t.last != estimator.Assistant && !joins {
		t.closeTurn()
	}
	if joins && len(t.system) == 0 {
		t.addUser(m)
		return t.messages
	}
	return append(t.end(), m)
}
