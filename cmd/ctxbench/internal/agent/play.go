package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/ctxbench/ctxbench/internal/play"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/policies/routes"
)

// Play runs the command on one session. An agent that never connects, hangs, or
// stops short with no rejection to explain it is an error, and never a score.
func (a *Agent) Play(ctx context.Context, s *routed.Session, scorer *routed.Scorer) error {
	player := play.New(s, scorer, a.Options)
	told := routes.Of(s.Route(0), false)
	reported := 0
	report := func(calls int) {
		if a.OnProgress != nil && calls > reported {
			a.OnProgress(calls - reported)
			reported = calls
		}
	}
	end, err := a.run(ctx, told, player, func() int {
		served, replies := player.Progress()
		report(served * len(s.Calls) / max(1, replies))
		return served
	})
	if err != nil {
		return fmt.Errorf("agent %s: %w", a.Name, err)
	}
	notes, err := player.Result()
	switch {
	case end.hung:
		err = a.hang(player, err)
	case err != nil && end.exit != nil:
		err = fmt.Errorf("%w (%w)", err, end.exit)
	}
	if err != nil {
		return &Error{Agent: a.Name, Session: s.ID, Err: err, Output: end.output}
	}
	report(len(s.Calls))
	a.mu.Lock()
	defer a.mu.Unlock()
	for note, count := range notes {
		a.notes[note] += count
	}
	return nil
}

func (a *Agent) hang(player *play.Player, fault error) error {
	switch served, replies := player.Progress(); {
	case fault != nil:
	case served == replies:
		fault = errors.New("the agent did not exit after the last call")
	default:
		fault = errors.New("the agent neither recovered from a rejection nor exited")
	}
	return fmt.Errorf("timed out after %v without progress (see --agent-timeout): %w", a.Timeout, fault)
}

// Warnings are what the agent did, in the sessions played so far, that its score does not show.
func (a *Agent) Warnings() (warnings []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, note := range play.Notes {
		if count := a.notes[note]; count > 0 {
			warnings = append(warnings, fmt.Sprintf("Under %s, %s: %s.", a.Name, note, humanize.Comma(int64(count))))
		}
	}
	return warnings
}
