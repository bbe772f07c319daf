package adapters

import (
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/trim"
	"github.com/ctxbench/ctxbench/policies"
)

// trimming trims each tool result of a history once. The policy is shown the results with all their pointers,
// and withSources puts back the text of those whose source a prompt lacks.
type trimming[M any] struct {
	format  Format[M]
	numbers bool
	trimmer *trim.Trimmer
	// done has one for each message so far.
	done []*trimmed
}

// trimmed is what became of a message of the history. Its result is nil unless it is a tool result of text alone.
type trimmed struct {
	place    int
	original uint64
	result   trim.Result
	// shortest is the text with every pointer. If that is changed, measure and digest are its own.
	shortest string
	changed  bool
	measure  policies.Measure
	digest   uint64
}

// apply returns the history with its results trimmed.
func (t *trimming[M]) apply(history []message[M]) []message[M] {
	same := func(done *trimmed, m message[M]) bool { return done.original == m.digest }
	if t.trimmer == nil || len(history) < len(t.done) || !slices.EqualFunc(t.done, history[:len(t.done)], same) {
		t.trimmer, t.done = trim.New(t.numbers), nil // what lies before an edit comes out as it did
	}
	for i := len(t.done); i < len(history); i++ {
		t.done = append(t.done, t.add(history, i))
	}
	history = slices.Clone(history)
	for i, done := range t.done {
		if done.changed { // the agent's own message is used anew, since its cache marker may have moved
			history[i] = read(t.format, t.format.WithText(history[i].native, done.shortest))
			history[i].measure, history[i].digest = done.measure, done.digest
		}
		if done.result != nil {
			history[i].trimmed = done
		}
	}
	return history
}

func (t *trimming[M]) add(history []message[M], i int) *trimmed {
	c, done := &history[i].content, &trimmed{place: i, original: history[i].digest}
	if c.Role != estimator.Tool || len(c.Media)+len(c.RefersTo)+len(c.IDs) > 0 || c.Configures {
		return done
	}
	kind, _ := toolOf(history, i)
	text := strings.Join(c.Text, "\n")
	done.result = t.trimmer.Add(i, kind, text)
	done.shortest = done.result.Shortest()
	if done.changed = done.shortest != text && strings.TrimSpace(done.shortest) != ""; done.changed { // providers refuse an empty block
		shortened := t.format.Read(t.format.WithText(history[i].native, done.shortest))
		done.measure, done.digest = shortened.measure(), shortened.digest()
	}
	return done
}

// withSources returns a prompt in which no pointer lacks its source. A result that was cut is no longer marked as trimmed, and so is none.
func withSources[M any](format Format[M], prompt []message[M]) []message[M] {
	whole := map[int]bool{}
	for _, m := range unjoined(prompt) {
		if m.trimmed != nil {
			whole[m.trimmed.place] = true
		}
	}
	if len(whole) == 0 {
		return prompt
	}
	dangles := func(piece trim.Piece) bool { return piece.Pointer != "" && !whole[piece.Source] }
	var restore func(m message[M]) message[M]
	restore = func(m message[M]) message[M] {
		switch {
		case m.joined != nil:
			return adapterOf(format).Join(restore(m.joined[0]), restore(m.joined[1]))
		case m.trimmed != nil && slices.ContainsFunc(m.trimmed.result, dangles):
			return read(format, format.WithText(m.native, m.trimmed.result.Text(func(source int) bool { return whole[source] })))
		}
		return m
	}
	prompt = slices.Clone(prompt)
	for i := range prompt {
		prompt[i] = restore(prompt[i])
	}
	return prompt
}
