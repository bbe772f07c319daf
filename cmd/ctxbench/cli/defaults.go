package cli

import (
	"slices"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
)

// presetsOf names the presets of the agents that wrote some sessions.
func presetsOf(sessions []*transcript.Session) []string {
	var presets []string
	for _, s := range sessions {
		if agent, _ := agents.Of(s.Format, s.AgentVersion); agent != nil && agent.Preset != "" {
			presets = append(presets, agent.Preset)
		}
	}
	slices.Sort(presets)
	return slices.Compact(presets)
}

// onRecordedRoute reports whether some of a replay is on the models, windows and reserves that the logs had.
func onRecordedRoute(options *replay.Options) bool {
	return len(options.Windows)+len(options.Reserves) == 0 && slices.Contains(options.Routes, simulator.Spec{})
}

// addRecording adds the row of what really happened: before the policies on its own route, or else last, if logs are replayed on named routes.
func addRecording(options *replay.Options, named bool) error {
	if slices.ContainsFunc(options.Policies, func(c replay.Contender) bool { return c.Spec == replay.AsRecorded }) {
		return nil
	}
	if !onRecordedRoute(options) {
		options.Recording = named
		return nil
	}
	recording, err := replay.Contenders(replay.AsRecorded)
	for i := range recording {
		recording[i].Route = simulator.Recorded
	}
	options.Policies = append(recording, options.Policies...)
	return err
}
