package httpapi

import (
	"fmt"
	"iter"
	"net/http"
	"unicode/utf8"

	"github.com/ctxbench/ctxbench/internal/content"
)

// deltas splits text into the pieces of a stream.
func deltas(text string) iter.Seq[string] {
	// Several pieces show whether a client joins them. Thousands would only cost it time.
	const leastBytes, mostPieces = 64, 16
	size := max(leastBytes, len(text)/mostPieces)
	return func(yield func(string) bool) {
		for text != "" {
			cut := min(len(text), size)
			for cut < len(text) && !utf8.RuneStart(text[cut]) {
				cut++
			}
			if !yield(text[:cut]) {
				return
			}
			text = text[cut:]
		}
	}
}

// eventWriter writes server-sent events, and stops at the first that fails.
type eventWriter struct {
	w   http.ResponseWriter
	err error
}

func startEvents(w http.ResponseWriter) *eventWriter {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	w.Header().Set("Cache-Control", "no-cache")
	return &eventWriter{w: w}
}

// data writes an event with no name.
func (e *eventWriter) data(data string) {
	if e.err == nil {
		_, e.err = fmt.Fprintf(e.w, "data: %s\n\n", data)
	}
}

// named writes an event that has its name as its type too.
func (e *eventWriter) named(name string, event object) {
	event["type"] = name
	if e.err == nil {
		_, e.err = fmt.Fprintf(e.w, "event: %s\ndata: %s\n\n", name, content.Compact(event))
	}
}
