package adapters

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/estimator/toolkind"
	"github.com/ctxbench/ctxbench/policies"
)

// Format reads and writes a framework's messages. No method may change the message that it is given.
// A policy sees one message for each reply and one for each tool result, as it does in a replay.
//
// Some models demand that the user and the model take turns. To serve those, add the methods
// Join(first, second M) M and Reply(text string) M, which are as in policies.Adapter.
type Format[M any] interface {
	Read(m M) Content
	// User makes a user message.
	User(text string) M
	// WithText returns a user message or a tool result with this text in place of all its content.
	WithText(m M, text string) M
	// WithArguments returns a reply with the arguments of each tool call replaced. Both are JSON.
	WithArguments(m M, replace func(arguments string) string) M
	// WithoutThinking returns a reply without its thinking blocks or reasoning items.
	WithoutThinking(m M) M
}

// turnTaker is a Format that can make messages take turns.
type turnTaker[M any] interface {
	Join(first, second M) M
	Reply(text string) M
}

// message is one of the framework's, with what was read from it.
type message[M any] struct {
	native  M
	content Content
	// measure and digest are set in a message of the history. They are worked out once, and not at every call.
	measure policies.Measure
	digest  uint64
	// own marks a message that the policy wrote, and joined lists those that this one was made of.
	own    bool
	joined []message[M]
	// trimmed is set on a tool result that passed the trimmer, for as long as it is not cut.
	trimmed *trimmed
}

func read[M any](format Format[M], m M) message[M] {
	return message[M]{native: m, content: format.Read(m)}
}

// readAll reads a history, and takes what it can from the last one.
func readAll[M any](format Format[M], natives []M, last []message[M]) []message[M] {
	messages := make([]message[M], len(natives))
	for i, native := range natives {
		m := read(format, native)
		if i < len(last) && m.content.equal(&last[i].content) {
			m.measure, m.digest = last[i].measure, last[i].digest
		} else {
			m.measure, m.digest = m.content.measure(), m.content.digest()
		}
		messages[i] = m
	}
	return messages
}

func natives[M any](messages []message[M]) []M {
	all := make([]M, len(messages))
	for i := range messages {
		all[i] = messages[i].native
	}
	return all
}

// adapterOf teaches package policies a format.
func adapterOf[M any](format Format[M]) policies.Adapter[message[M]] {
	own := func(m M) message[M] { return message[M]{native: m, content: format.Read(m), own: true} }
	adapter := policies.Adapter[message[M]]{
		Measure: func(m message[M]) policies.Measure {
			if m.digest != 0 {
				return m.measure
			}
			return m.content.measure()
		},
		Content:       func(m message[M]) any { return m.digest },
		FormerContent: func(m message[M]) any { return m.content.former() },
		User:          func(text string) message[M] { return own(format.User(text)) },
		Clip: func(m message[M], limit int) message[M] {
			if m.trimmed != nil && m.trimmed.changed { // what is left of it must hold no pointer
				m.content.Text = []string{m.trimmed.result.Longest()}
			}
			text := policies.ClipText(m.content.plainText(), limit)
			if m.content.Role != estimator.Assistant {
				return read(format, format.WithText(m.native, text))
			}
			// Only a cold summary request clips a reply, and that is written out from the content.
			return message[M]{native: m.native, content: Content{Role: estimator.Assistant, Text: []string{text}}}
		},
		ClipArguments: func(m message[M], limit int) message[M] {
			each := limit / max(1, len(m.content.Calls))
			return read(format, format.WithArguments(m.native, func(arguments string) string { return policies.ClipJSON(arguments, each) }))
		},
		DropThinking: func(m message[M]) message[M] { return read(format, format.WithoutThinking(m.native)) },
		Tool:         toolOf[M],
		RefersBack:   refersBack[M],
	}
	if turns, ok := format.(turnTaker[M]); ok {
		adapter.Reply = func(text string) message[M] { return own(turns.Reply(text)) }
		adapter.Join = func(first, second message[M]) message[M] {
			m := read(format, turns.Join(first.native, second.native))
			m.joined = []message[M]{first, second}
			return m
		}
	}
	return adapter
}

// toolOf describes the call that result i answers.
func toolOf[M any](history []message[M], i int) (estimator.Kind, string) {
	id := history[i].content.CallID
	for j := i - 1; j >= 0; j-- {
		for _, call := range history[j].content.Calls {
			if call.ID == id {
				tool := toolkind.Of(call.Name, call.Arguments)
				return tool.Kind, tool.File
			}
		}
	}
	return estimator.KindUnknown, ""
}

// refersBack is how far before message i lies the earliest one whose id it names.
func refersBack[M any](history []message[M], i int) (distance int) {
	c := &history[i].content
	for _, id := range append(slices.Clip(c.RefersTo), c.CallID) {
		replies := 0
		for j := i; j >= 0 && id != ""; j-- {
			if history[j].content.has(id) {
				if id != c.CallID || replies > 0 { // a policy knows that a result belongs to the reply just before it
					distance = max(distance, i-j)
				}
				break
			}
			if history[j].content.Role == estimator.Assistant {
				replies++
			}
		}
	}
	return distance
}
