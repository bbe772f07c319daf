package filler

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
)

// Every reply opens with a tag that names its session. A client sends replies back, whole or
// inside a summary, so the tag returns with them. Tags have a fixed size in bytes and in tokens.
const (
	ReplyMark   = "sim_"
	SummaryMark = "sum_"

	sessionDigits, replyDigits = 12, 6
	SessionRange               = 1_000_000_000_000
	ReplyRange                 = 1_000_000
)

// Tag names a reply. Without the reply's number, all summaries of a session would be one text, and would hit the cache.
type Tag struct {
	Session uint64
	Reply   int
}

// Text writes the tag after ReplyMark or SummaryMark.
func (t Tag) Text(mark string) string {
	return fmt.Sprintf("%s%0*d_%0*d", mark, sessionDigits, t.Session, replyDigits, t.Reply)
}

// Tags lists those that a request holds, in order.
type Tags struct {
	// Own come from the request's assistant messages, and Summaries from a summary anywhere in it.
	Own, Summaries []Tag
	// Quoted are replies in the words of the user or the harness: history written out for a summarizer, but also a subagent's task.
	Quoted []Tag
}

// Scan adds the tags in the text of a message.
func (t *Tags) Scan(text string, role estimator.Role) {
	switch role {
	case estimator.Tool: // a subagent's report names another conversation
		return
	case estimator.Assistant:
		t.Own = appendTags(t.Own, text, ReplyMark)
	default:
		t.Quoted = appendTags(t.Quoted, text, ReplyMark)
	}
	t.Summaries = appendTags(t.Summaries, text, SummaryMark)
}

// HoldsReplies reports whether the request has any history that this server wrote.
func (t *Tags) HoldsReplies() bool { return len(t.Own)+len(t.Quoted) > 0 }

func appendTags(tags []Tag, text, mark string) []Tag {
	for {
		var found bool
		if _, text, found = strings.Cut(text, mark); !found || len(text) < sessionDigits+1+replyDigits {
			return tags
		}
		session, err1 := strconv.ParseUint(text[:sessionDigits], 10, 64)
		reply, err2 := strconv.Atoi(text[sessionDigits+1:][:replyDigits])
		if t := (Tag{session, reply}); err1 == nil && err2 == nil && (len(tags) == 0 || tags[len(tags)-1] != t) {
			tags = append(tags, t)
		}
	}
}

// HoldsSummary reports whether a text has a summary's tag.
func HoldsSummary(text string) bool { return len(appendTags(nil, text, SummaryMark)) > 0 }
