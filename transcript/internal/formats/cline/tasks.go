package cline

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Tasks reads the files of a task. Either of the two lists is enough, but only both have text and the use of the cache.
var Tasks = &build.Format{
	Name:   Sessions.Name,
	Traits: session.Traits{UsageOptional: true},
	Detect: detectTask,
	Owns:   func(s input.Shape) bool { return s.Has("role", "content") || s.Has("ts", "type") },
	Read:   readTask,
	Join:   joinTasks,
}

var taskMetrics = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"metrics"\s*:\s*\{\s*"tokens"\s*:\s*\{\s*"prompt"`) })

func detectTask(s input.Shape) bool {
	if s.Str("role") != "user" {
		return s.Str("type") == "say" && s.Has("ts", "say") || s.Has("files_in_context", "model_usage")
	}
	opensTask := bytes.Contains(s.Fields["content"], []byte("<task>")) && bytes.Contains(s.Fields["content"], []byte("<environment_details>"))
	// With usage in a provider's own form, it is somebody's log of Cline's requests.
	return s.Raw[0] == '[' && (opensTask && !bytes.Contains(s.Raw, []byte(`"usage":`)) || taskMetrics().Match(s.Raw))
}

// taskRecord is an element of either list, or task_metadata.json.
type taskRecord struct {
	message
	uiMessage
	Models []modelChange `json:"model_usage"`
}

type modelChange struct {
	Time     float64 `json:"ts"`
	ID       string  `json:"model_id"`
	Provider string  `json:"model_provider_id"`
}

// task is what one file says of a task, or all of them.
type task struct {
	src    *build.Source
	folder string
	// history has the messages, and replies has each one's entry if it is a reply.
	history *history
	replies []*build.Entry
	ui      *timeline
	models  []modelChange
}

func readTask(src *build.Source) error {
	t := &task{src: src, folder: filepath.Dir(src.Path)}
	for r := range input.LineRecords[taskRecord](src.File) {
		switch {
		case r.Role != "":
			if t.history == nil {
				t.history = &history{Builder: src.NewBuilder("")}
			}
			t.replies = append(t.replies, t.history.add(&r.message))
		case r.Type == "say" || r.Type == "ask":
			if t.ui == nil {
				t.ui = &timeline{src: src}
			}
			t.ui.add(r)
		case r.Models != nil:
			t.models = append(t.models, r.Models...)
		default:
			src.Unknown(r.Type)
		}
	}
	src.Hold(t)
	src.Link(filepath.Base(t.folder))
	return nil
}

func joinTasks(sources []*build.Source) {
	for _, files := range build.GroupBy(build.HeldBy[*task](sources), func(t *task) string { return t.folder }) {
		var histories, timelines []*task
		var models []modelChange
		for _, t := range files {
			models = append(models, t.models...)
			if t.history != nil {
				histories = append(histories, t)
			} else if t.ui != nil {
				timelines = append(timelines, t)
			}
		}
		// In a folder of several tasks, nothing tells which files belong together.
		if len(histories) == 1 && len(timelines) == 1 {
			histories[0].ui = timelines[0].ui
			timelines = nil
		} else if len(histories) > 0 && len(timelines) > 0 {
			for _, t := range histories {
				t.src.Skip(skips.BadLine, 0, "its folder holds several tasks, so only their ui_messages.json are read: give each a folder")
			}
			histories = nil
		}
		for _, t := range slices.Concat(histories, timelines) {
			t.finish(models)
		}
	}
}

func (t *task) finish(models []modelChange) {
	if t.ui == nil {
		t.history.FinishBilled()
		return
	}
	requests := t.ui.billed(models)
	switch {
	case t.history != nil && len(requests) > 0:
		t.history.ID = t.ui.id
		t.history.CacheUnknown = !t.ui.knowsCache
		t.bill(requests)
		t.history.FinishBilled()
	case t.history != nil:
		t.history.FinishBilled()
	case len(requests) > 0:
		b := t.src.NewBuilder(t.ui.id)
		b.CacheUnknown = !t.ui.knowsCache
		b.KnowsTriggers = true
		var calls []build.UsageCall
		for _, r := range requests {
			calls = append(calls, r.UsageCall)
		}
		b.FinishFromUsage(calls)
	default:
		t.src.Skip(skips.NoCalls, 0, build.NoCallsReason)
	}
}

// bill gives each reply the last request that was sent before it. The other requests failed.
func (t *task) bill(requests []*request) {
	b := t.history
	before := map[*build.Entry][]*request{}
	next := 0
	for _, r := range requests {
		if r.index != nil {
			next = max(0, *r.index+1)
		}
		for next < len(t.replies) && t.replies[next] == nil {
			next++
		}
		var reply *build.Entry
		if next < len(t.replies) {
			reply = t.replies[next]
		}
		before[reply] = append(before[reply], r)
		next++
	}
	entries := b.Entries
	b.Entries, b.Tip = nil, nil
	for _, e := range append(entries, nil) { // requests after the last reply are filed under nil
		for i, r := range before[e] {
			if r.After != nil {
				b.Compacted(*r.After)
			}
			if e == nil || i < len(before[e])-1 {
				b.Failed(r.Call)
			} else {
				r.Model = cmp.Or(r.Model, e.Call.Model)
				e.SetCall(r.Call)
			}
		}
		if e != nil {
			b.Attach(e)
		}
	}
}
