// Package openhandssdk reads the conversations of the OpenHands SDK: a folder with base_state.json
// and a file for each event, a list or a page of events, or the output of an evaluation.
//
// Traps:
//   - Events hold no usage. That is in base_state.json, and is matched by the id of the response.
//   - A reply with several tool calls is an event for each, with one such id.
//   - The usage of a subagent is in its parent's state too.
//   - An event is stamped when it is made, so a request starts at the time of the event before it.
//   - The default condenser counts events, so a compaction says nothing of the window.
//   - An agent that runs over ACP reports only the sum over each turn, and is refused.
package openhandssdk

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/openhands"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Format reads the OpenHands SDK's conversations.
var Format = &build.Format{
	Name:        "openhands-sdk",
	Description: "OpenHands SDK conversations, as a folder, a list of events or evaluation output",
	Detect:      detect,
	Owns:        func(s input.Shape) bool { return s.Has("kind") || s.Has("history") },
	Read:        read,
	Join:        join,
}

// record is an event, a base_state.json, a page of events or a run of an evaluation.
type record struct {
	event
	state
	Items   []event `json:"items"`
	History []event `json:"history"`
	Metrics metrics `json:"metrics"`
}

type state struct {
	Agent *struct {
		Kind string `json:"kind"`
		LLM  struct {
			Model string `json:"model"`
		} `json:"llm"`
	} `json:"agent"`
	Workspace struct {
		Folder string `json:"working_dir"`
	} `json:"workspace"`
	Stats struct {
		ByPurpose map[string]metrics `json:"usage_to_metrics"`
		// ByService is its name in early releases.
		ByService map[string]metrics `json:"service_to_metrics"`
	} `json:"stats"`
}

// usages lists the calls of each purpose.
func (s *state) usages() (lists []metrics) {
	for _, byName := range []map[string]metrics{s.Stats.ByPurpose, s.Stats.ByService} {
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			lists = append(lists, byName[name])
		}
	}
	return lists
}

type metrics struct {
	Usages []usage         `json:"token_usages"`
	Costs  openhands.Costs `json:"costs"`
}

func detect(s input.Shape) bool {
	isEvent := func(s input.Shape) bool {
		kind := s.Str("kind")
		return s.Has("id", "source") &&
			(strings.HasSuffix(kind, "Event") || strings.HasPrefix(kind, "Condensation") || kind == "UserRejectObservation")
	}
	isState := s.Has("id", "agent", "stats", "workspace") || s.At("stats").Has("usage_to_metrics")
	return isState || isEvent(s) || isEvent(s.At("items")) || isEvent(s.At("history"))
}

// piece is what a file, or a record of one, holds of a conversation. A reply can span files, so its text is measured only when they are joined.
type piece struct {
	src *build.Source
	// folder is that of the conversation, or empty if the piece is a whole one.
	folder string
	// index is the number in the name of an event's file.
	index  int
	events []event
	id     string
	state  *state
	usages []metrics
}

var errACP = errors.New("it is a conversation of the OpenHands SDK with an ACP agent, whose calls it does not record; read that agent's own log")

func read(src *build.Source) error {
	loose := &piece{src: src}
	loose.folder, loose.index = placeOf(src.Path)
	for r := range input.LineRecords[record](src.File) {
		switch {
		case r.Agent != nil || r.Stats.ByPurpose != nil:
			(&piece{src: src, folder: filepath.Dir(src.Path), id: r.ID, state: new(r.state), usages: r.usages()}).hold()
		case r.History != nil:
			(&piece{src: src, events: r.History, usages: []metrics{r.Metrics}}).hold()
		case r.Items != nil:
			loose.events = append(loose.events, r.Items...)
		case r.Kind != "":
			loose.events = append(loose.events, r.event)
		}
	}
	if len(loose.events) > 0 {
		loose.hold()
	}
	return nil
}

// hold links the piece by its folder, and by its responses, since those of a subagent are also in its parent's state.
func (p *piece) hold() {
	p.src.Hold(p)
	p.src.Link(cmp.Or(p.folder, p.src.Path))
	for i := range p.events {
		p.src.Link(p.events[i].ResponseID)
	}
	for _, m := range p.usages {
		for _, u := range m.Usages {
			p.src.Link(u.ResponseID)
		}
	}
}

// placeOf finds the conversation of a file of events, and its place among them. Their names are events/event-NUMBER-ID.json.
func placeOf(path string) (folder string, index int) {
	rest, isEvent := strings.CutPrefix(filepath.Base(path), "event-")
	number, _, _ := strings.Cut(rest, "-")
	index, err := strconv.Atoi(number)
	if !isEvent || err != nil {
		return "", 0
	}
	folder = filepath.Dir(path)
	if filepath.Base(folder) == "events" {
		folder = filepath.Dir(folder)
	}
	return folder, index
}

func join(sources []*build.Source) {
	pieces := build.HeldBy[*piece](sources)
	answered := map[string]bool{}
	for _, p := range pieces {
		for i := range p.events {
			answered[p.events[i].ResponseID] = true
		}
	}
	delete(answered, "")
	whole := 0
	for _, group := range build.GroupBy(pieces, func(p *piece) string {
		whole++
		return cmp.Or(p.folder, "\x00"+strconv.Itoa(whole))
	}) {
		slices.SortStableFunc(group, func(a, b *piece) int { return cmp.Compare(a.index, b.index) })
		assemble(group).finish(answered)
	}
}

// assemble joins the pieces of one conversation. It goes by the name of the state's file, if there is one.
func assemble(pieces []*piece) *piece {
	all := &piece{src: pieces[0].src, folder: pieces[0].folder, state: &state{}}
	for _, p := range pieces {
		all.events = append(all.events, p.events...)
		p.events = nil
		if p.state != nil || len(pieces) == 1 {
			all.usages = p.usages
		}
		if p.state != nil {
			all.src = p.src
			all.id = p.id
			all.state = p.state
		}
	}
	return all
}
