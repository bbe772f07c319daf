// Package sweagent reads SWE-agent's trajectories: TASK.traj.
//
// Its traps: usage exists only as totals, so sizes are estimated; "trajectory" repeats "history";
// a demonstration is part of the prompt but no call; and each agent of a run is sent only its own messages.
package sweagent

import (
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads SWE-agent trajectories.
var Format = &build.Format{
	Name:        "swe-agent",
	Description: "SWE-agent trajectories",
	Traits:      session.Traits{UsageOptional: true},
	Detect:      detect,
	NotUsage:    []string{"model_stats", "rloop_stats", "replay_config"},
	Read:        read,
}

type trajectory struct {
	History []struct {
		api.Item
		Agent string `json:"agent"`
		Demo  bool   `json:"is_demo"`
	} `json:"history"`
	// Attempts holds every try of a run with retries. History then repeats the best.
	Attempts []trajectory `json:"attempts"`
	// Config is an object, or a string of JSON.
	Config any `json:"replay_config"`
}

func detect(s input.Shape) bool {
	return s.Has("trajectory") && s.At("history").Has("role") || s.At("attempts").Has("trajectory", "history")
}

func read(src *build.Source) error {
	for t := range input.LineRecords[trajectory](src.File) {
		if len(t.Attempts) == 0 {
			readAttempt(src, t)
		}
		for i := range t.Attempts {
			readAttempt(src, &t.Attempts[i])
		}
	}
	return nil
}

func readAttempt(src *build.Source, t *trajectory) {
	model := content.AsObject(content.AsObject(content.AsObject(content.Decoded(t.Config))["agent"])["model"]).Str("name")
	// Each agent is sent only its own messages.
	var agents []*build.Builder
	byName := map[string]*build.Builder{}
	for i := range t.History {
		m := &t.History[i]
		b := byName[m.Agent]
		if b == nil {
			b = src.NewBuilder("")
			b.Subagent = len(agents) > 0
			byName[m.Agent] = b
			agents = append(agents, b)
		}
		switch {
		case m.Demo || b.Tip != nil && b.Tip.Call == nil && m.Role == "user":
			chat.Add(b, &m.Item)
		case m.Role == "assistant":
			chat.Add(b, &m.Item).SetCall(build.Call{Model: model})
		default:
			chat.AddObserved(b, &m.Item)
		}
	}
	for _, b := range agents {
		b.Finish()
	}
}
