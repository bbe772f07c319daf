// Package filter passes the tool results of a recorded session through a filter, and measures what comes back.
// The text stays in memory: what it returns holds none, and neither does any error.
package filter

import (
	"context"
	"math"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/estimator/tiktoken"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/needs"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/trim"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Result is a tool result, as a filter gets it.
type Result struct {
	Session string         `json:"session"`
	Tool    string         `json:"tool"`
	Kind    estimator.Kind `json:"kind"`
	// Arguments is those of the call: decoded JSON, or free text.
	Arguments any    `json:"arguments"`
	Text      string `json:"text"`

	// message is its place in the session.
	message   int
	hasImages bool
}

// Filter rewrites the results of one session, and answers each.
type Filter func(ctx context.Context, results []Result) ([]trim.Result, error)

// Own has our own filters, by name.
var Own = map[string]Filter{"trim": trimmer(false), "trim-numbers": trimmer(true)}

func trimmer(numbers bool) Filter {
	return func(_ context.Context, results []Result) ([]trim.Result, error) {
		t, answers := trim.New(numbers), make([]trim.Result, len(results))
		for i, r := range results {
			if r.hasImages { // an adapter cannot replace its text alone
				answers[i] = trim.Result{{Text: r.Text}}
			} else {
				answers[i] = t.Add(r.message, r.Kind, r.Text)
			}
		}
		return answers, nil
	}
}

// Apply filters a session that has the given text.
func (filter Filter) Apply(ctx context.Context, s *session.Session, text *logtext.Session) (*routed.Filtering, error) {
	results := resultsOf(s, text)
	answers, err := filter(ctx, results)
	if err != nil {
		return nil, err
	}
	f := &routed.Filtering{Messages: slices.Clone(s.Messages)}
	// A pointer stands only while the prompt has its source, so a message supplies all that it would with no pointers.
	supplied := map[int]string{}
	for i, r := range results {
		if answers[i].Shortest() != r.Text {
			resize(f, r, answers[i])
		}
		if longest := answers[i].Longest(); longest != r.Text {
			supplied[r.message] = longest
		}
	}
	f.Calls = findNeeds(s, text, supplied)
	return f, nil
}

func resultsOf(s *session.Session, text *logtext.Session) (results []Result) {
	for i, m := range text.Messages {
		if s.Messages[i].Role != estimator.Tool || len(m.Parts) == 0 && m.Answers == nil {
			continue
		}
		r := Result{Session: s.ID, Kind: s.Messages[i].Kind, Text: m.Text(), message: i, hasImages: s.Messages[i].Images > 0}
		if m.Answers != nil {
			r.Tool, r.Arguments = m.Answers.Tool, content.Decoded(m.Answers.Text)
		}
		results = append(results, r)
	}
	return results
}

// resize gives a result the size of its answer. No provider has counted that, so the recorded size changes as the o200k_base count does.
func resize(f *routed.Filtering, r Result, answer trim.Result) {
	// leastTokens is the text under which the framing of a message says more about its size than the text does.
	const leastTokens = 100
	m, sent := &f.Messages[r.message], answer.Shortest()
	before, after := tiktoken.Count(r.Text), tiktoken.Count(sent)
	rate := 1.0
	if before >= leastTokens && !r.hasImages {
		logged := min(1, float64(len(r.Text))/float64(m.Bytes)) // a log may have only a part of the text
		rate = logged * float64(m.Size) / float64(before)
	}
	atRate := func(tokens int) int { return int(math.Round(rate * float64(tokens))) }
	was, is := estimator.Text(m.Role, r.Text), estimator.Text(m.Role, sent)
	m.Size = max(min(1, m.Size), m.Size+atRate(after-before))
	m.Bytes = max(0, m.Bytes+is.Bytes-was.Bytes)
	m.NonASCII = max(0, m.NonASCII+is.NonASCII-was.NonASCII)
	if m.Tokens > 0 {
		m.Tokens = max(0, m.Tokens+after-before)
	}
	for _, piece := range answer {
		if piece.Pointer != "" {
			tokens := atRate(tiktoken.Count(piece.Text) - tiktoken.Count(piece.Pointer))
			f.Pointers = append(f.Pointers, routed.Pointer{Message: r.message, Source: piece.Source, Tokens: tokens})
		}
	}
}

// findNeeds finds what each reply needs in the original text, and then checks whether the filtered text still has it.
// supplied has the new text of each message that the filter changed.
func findNeeds(s *session.Session, text *logtext.Session, supplied map[int]string) []needs.Filtered {
	calls := make([]needs.Filtered, len(s.Calls))
	for i, call := range s.Calls {
		calls[i] = needs.Filtered{Needs: call.Needs, Edits: call.Edits}
	}
	if len(supplied) == 0 {
		return calls
	}
	var scanner needs.Scanner
	prefix, messages := scan(&scanner, text.Prefix.Parts), make([]*needs.Message, len(text.Messages))
	scanner.ScanFolder(prefix, text.Folder)
	for i := range messages {
		messages[i] = scan(&scanner, text.Messages[i].Parts)
	}
	original, sent := needs.NewFinder(prefix, messages), needs.NewFinder(prefix, messages)
	next := 0
	for i, call := range s.Calls {
		for ; next < call.Messages; next++ {
			m := messages[next]
			original.Note(next, s.Messages[next].Role, m)
			if other, changed := supplied[next]; changed {
				part := logtext.Part{Text: other}
				if slices.ContainsFunc(text.Messages[next].Parts, func(p logtext.Part) bool { return p.Kind == logtext.Data }) {
					part.Kind = logtext.Data
				}
				m = scan(&scanner, []logtext.Part{part})
			}
			sent.Note(next, s.Messages[next].Role, m)
		}
		if call.Replied {
			calls[i] = original.Filtered(sent, messages[call.Messages])
		}
	}
	return calls
}

// scan reads a message as the readers of logs do.
func scan(scanner *needs.Scanner, parts []logtext.Part) *needs.Message {
	m := &needs.Message{}
	for _, part := range parts {
		switch part.Kind {
		case logtext.Text, logtext.Reasoning:
			scanner.Scan(m, part.Text, false)
		case logtext.Data, logtext.ToolCall:
			value := content.Decoded(part.Text)
			content.EachString(value, func(text string) { scanner.Scan(m, text, part.Kind == logtext.ToolCall) })
			if part.Kind == logtext.ToolCall {
				m.ScanEdits(value)
			}
		case logtext.Image:
		}
	}
	return m
}
