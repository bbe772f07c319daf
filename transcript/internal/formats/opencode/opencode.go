// Package opencode reads OpenCode 1 and 2: their SQLite store, and what each exports.
//
// Traps:
//   - Input leaves out what was read from the cache or written to it. Whether output includes reasoning depends on the version.
//   - In version 1, each step-finish part is a call, and the message repeats the last. The summary request is a message too.
//   - A result that version 1 has pruned is stored whole, with the time at which it was pruned.
//   - Version 2 copies the sessions of version 1 into tables of its own, under the same ids, and leaves the old tables.
//     The copy lacks the usage of summary requests.
//   - Version 2 keeps the parts of a reply in its row, or else in a table of parts. Requests for a title are only in the session's totals.
//   - The first release with a database copied the older files into it, and left them too.
//   - A fork has new ids for the messages that it copies, but keeps their times.
package opencode

import (
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads OpenCode's store and exports.
var Format = &build.Format{
	Name:        "opencode",
	Description: "OpenCode's SQLite store and exports, versions 1 and 2",
	Detect:      detect,
	Owns:        func(s input.Shape) bool { return s.Has("info", "messages") },
	Read:        read,
}

func detect(s input.Shape) bool {
	first := s.At("messages")
	return s.Has("info") && (first.Has("info", "parts") || first.Has("type") && s.At("info").Has("id") && !first.Has("role"))
}

func read(src *build.Source) error {
	for c := range input.LineRecords[conversation](src.File) {
		c.add(src)
	}
	return nil
}

// conversation is one session, as it is exported.
type conversation struct {
	Info     sessionInfo `json:"info"`
	Messages []message   `json:"messages"`
}

type sessionInfo struct {
	ID        string `json:"id"`
	ParentID  string `json:"parentID"`
	Version   string `json:"version"`
	Directory string `json:"directory"`
	Location  struct {
		Directory string `json:"directory"`
	} `json:"location"`
	Time   times  `json:"time"`
	Tokens tokens `json:"tokens"`
}

// message is one of either version. Only version 2 gives it a type.
type message struct {
	messageV1
	messageV2
}

// times are Unix times in milliseconds.
type times struct {
	Created   float64 `json:"created"`
	Completed float64 `json:"completed"`
	End       float64 `json:"end"`
	Compacted float64 `json:"compacted"`
}

type tokens struct {
	Total     input.Count `json:"total"`
	Input     input.Count `json:"input"`
	Output    input.Count `json:"output"`
	Reasoning input.Count `json:"reasoning"`
	Cache     struct {
		Read  input.Count `json:"read"`
		Write input.Count `json:"write"`
	} `json:"cache"`
}

// billed is the account of one request.
type billed struct {
	Tokens tokens  `json:"tokens"`
	Cost   float64 `json:"cost"`
}

// usage counts reasoning apart from output, as all but older releases of version 1 do.
func (b *billed) usage() session.Usage {
	t := &b.Tokens
	u := session.Usage{CacheRead: t.Cache.Read.Int(), CacheWrite: t.Cache.Write.Int(), Output: t.Output.Int() + t.Reasoning.Int()}
	u.Prompt = t.Input.Int() + u.CacheRead + u.CacheWrite
	u.CostUSD = max(0, b.Cost)
	return u
}

// callAt starts a call. Its time is its id, being all that a fork and a copy by the other version both keep.
func callAt(milliseconds float64, provider, model string) build.Call {
	c := build.Call{At: input.AnyTime(milliseconds), Model: catalog.Qualified(provider, model)}
	if milliseconds > 0 {
		c.ID = strconv.FormatFloat(milliseconds, 'f', 0, 64)
	}
	return c
}

// log is a session that is being built.
type log struct {
	*build.Builder
	// firstEntry finds where a message starts, by its id.
	firstEntry map[string]*build.Entry
}

func (c *conversation) add(src *build.Source) {
	if len(c.Messages) == 0 {
		return
	}
	l := &log{Builder: src.NewBuilder(c.Info.ID), firstEntry: map[string]*build.Entry{}}
	l.Subagent = c.Info.ParentID != ""
	l.AgentVersion = c.Info.Version
	l.Started = input.AnyTime(c.Info.Time.Created)
	l.WorkingDirectory(c.Info.Directory + c.Info.Location.Directory)
	first := &c.Messages[0]
	l.MayCopy = max(first.Info.Time.Created, first.Time.Created) < c.Info.Time.Created
	if first.Type == "" {
		if !strings.HasPrefix(l.AgentVersion, "0.") && !strings.HasPrefix(l.AgentVersion, "1.") {
			l.AgentVersion = "" // Kilo's own version would pass for a release of OpenCode 2
		}
		l.addV1(c.Messages)
	} else {
		l.addV2(c)
	}
	l.FinishBilled()
}

// noteStart notes the first of the entries that a message has added, given how many there were before.
func (l *log) noteStart(id string, before int) {
	if id != "" && before < len(l.Entries) {
		l.firstEntry[id] = l.Entries[before]
	}
}
