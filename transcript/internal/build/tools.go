package build

import (
	"slices"
	"strings"
	"unique"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/estimator/toolkind"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/logtext"
)

// toolUse is what a result takes over from the call that it answers.
type toolUse struct {
	// id is a hash of the log's id for the call, or 0.
	id   uint64
	name string
	kind estimator.Kind
	file string
	// subject is empty unless names were asked for.
	subject string
	// number counts the calls of the reply, from 1.
	number int
}

// ToolCall adds a call of a tool that has no id. Results answer such calls in order.
// The arguments are decoded JSON, or a string of JSON or of free text.
func (e *Entry) ToolCall(name string, arguments any) { e.ToolCallWithID("", name, arguments) }

// ToolCallWithID adds a call of a tool, which a result names with [Entry.Answers].
func (e *Entry) ToolCallWithID(id, name string, arguments any) {
	e.measure(name)
	name = unique.Make(name).Value() // the strings may be borrowed from the record
	written, isText := arguments.(string)
	if !isText {
		written = content.Compact(arguments)
	} else if strings.HasPrefix(written, "{") {
		arguments = content.Decoded(written)
	}
	e.measure(written)
	e.note(logtext.ToolCall, name, written)
	content.EachString(arguments, func(text string) { e.builder.Src.scanner.Scan(&e.identifiers, text, true) })
	e.identifiers.ScanEdits(arguments)

	call := toolkind.Of(name, arguments)
	e.ArgumentBytes += call.ArgumentBytes
	use := toolUse{id: hashID(id), name: name, kind: call.Kind, file: strings.Clone(call.File), number: len(e.uses) + 1}
	if e.builder.Src.batch.Names {
		use.subject = strings.Clone(toolkind.Subject(name, arguments))
	}
	e.uses = append(e.uses, use)
}

// Answers ties a tool result to the call that has this id, and says whether the tool failed. It returns e.
func (e *Entry) Answers(id string, failed bool) *Entry {
	e.answers = hashID(id)
	e.Error = failed
	return e
}

func hashID(id string) uint64 {
	if id == "" {
		return 0
	}
	return xxhash.Sum64String(id)
}

// toolMatcher gives each result on a branch the kind and the file of its call.
type toolMatcher struct {
	files toolkind.Files
	// unanswered lists calls of the last reply.
	unanswered []toolUse
}

// describe completes m, which is the measure of e as the message at an index.
func (t *toolMatcher) describe(e *Entry, m *measured, index int) {
	if m.Role == estimator.Assistant {
		t.unanswered = append(t.unanswered[:0], e.uses...)
	} else {
		m.ArgumentBytes = 0
		m.ThinkingBytes = 0
	}
	if m.Role != estimator.Tool {
		m.Error = false
		return
	}
	if len(t.unanswered) == 0 {
		return
	}
	i := max(0, slices.IndexFunc(t.unanswered, func(use toolUse) bool { return use.id == e.answers }))
	use := t.unanswered[i]
	t.unanswered = slices.Delete(t.unanswered, i, i+1)
	m.tool, m.subject = use.name, use.subject
	if use.subject != "" && use.file != "" {
		m.subject = t.files.Path(use.file)
	}
	m.answeredCall = use.number
	m.Kind = use.kind
	m.SameFile = t.files.SameFile(index, use.file)
}
