// Package agent plays recorded sessions through a real agent: a command that talks to the simulated provider over HTTP.
package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/play"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
)

// DefaultTimeout is several times what the slowest agent that we know takes to start on a busy machine.
const DefaultTimeout = 2 * time.Minute

// Agent is a command that plays one session each time that it is run. It is a bench.Player.
type Agent struct {
	Command
	// Timeout is how long it may take to send its next request, or to exit after its last.
	Timeout time.Duration
	Options play.Options
	// OnProgress, if set, is told of each advance, in recorded calls. It may be called from several goroutines.
	OnProgress func(calls int)

	mu sync.Mutex
	// notes and causes add up those of the sessions played so far, and compacting counts those that compacted or overflowed.
	notes      map[play.Note]int
	causes     map[finding.Code]seenCause
	compacting int
}

// pollInterval is often enough for a progress bar, and for a timeout of a second.
const pollInterval = 50 * time.Millisecond

// stalls waits until ctx ends, the work is over, or a count has stood still for the timeout, and reports whether it was the last.
func stalls(ctx context.Context, timeout time.Duration, progress func() (count int, over bool)) bool {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	last, changed := 0, time.Now()
	for time.Since(changed) < timeout {
		select {
		case <-ctx.Done():
			return false
		case <-ticker.C:
		}
		if now, over := progress(); over {
			return false
		} else if now != last {
			last = now
			changed = time.Now()
		}
	}
	return true
}

// Play runs the command on one session. An agent that never connects, hangs, or
// stops short with no rejection to explain it is an error, and never a score.
func (a *Agent) Play(ctx context.Context, s *routed.Session, scorer *routed.Scorer) error {
	player := play.New(s, scorer, a.Options)
	reported := 0
	report := func(calls int) {
		if a.OnProgress != nil && calls > reported {
			a.OnProgress(calls - reported)
			reported = calls
		}
	}
	var end ending
	var hung bool
	err := serveWhile(ctx, s, player, func(ctx context.Context, _ string, env []string) {
		running, stop := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() {
			defer stop()
			hung = stalls(running, a.Timeout, func() (int, bool) {
				now := player.Progress()
				report(now.Served * len(s.Calls) / max(1, now.Replies))
				return now.Requests, now.RanAway
			})
		})
		end = a.run(running, env)
		stop()
		watcher.Wait()
	})
	if err != nil {
		return fmt.Errorf("agent %s: %w", a.Name, err)
	}
	notes, err := player.Result()
	switch {
	case hung:
		err = a.hang(player, err)
	case err != nil && end.exit != nil:
		err = fmt.Errorf("%w (%w)", err, end.exit)
	}
	if err != nil {
		return &Error{Who: "agent " + a.Name, Session: s.ID, Err: err, Output: end.output}
	}
	report(len(s.Calls))
	a.mu.Lock()
	defer a.mu.Unlock()
	for note, count := range notes {
		a.notes[note] += count
	}
	a.noteCauses(s.ID, scorer)
	return nil
}

// warnedOf lists the causes that are worth a warning with no baseline. No table shows them.
var warnedOf = []finding.Code{
	finding.TriggerIgnoresCache, finding.TriggerSumsUsage, finding.TriggerEarly, finding.NotStored,
	finding.MarkersLost, finding.LoopUncached, finding.CacheBroken,
}

// seenCause is a cause in the session with the lowest id that shows it, so that the order of playing does not matter.
type seenCause struct {
	finding.Finding
	session  string
	sessions int
}

func (a *Agent) noteCauses(session string, scorer *routed.Scorer) {
	a.compacting += min(1, scorer.Metrics.Compactions+scorer.Metrics.Overflows)
	for _, f := range scorer.Findings {
		seen := a.causes[f.Code]
		if seen.sessions++; seen.sessions == 1 || session < seen.session {
			seen.Finding, seen.session = f, session
		}
		a.causes[f.Code] = seen
	}
}

func (a *Agent) hang(player *play.Player, fault error) error {
	switch now := player.Progress(); {
	case fault != nil:
	case now.Served == now.Replies:
		fault = errors.New("the agent did not exit after the last call")
	default:
		fault = errors.New("the agent neither recovered from a rejection nor exited")
	}
	return fmt.Errorf("%w after %v without progress (see --agent-timeout): %w", play.ErrTimedOut, a.Timeout, fault)
}

// Warnings are what the agent did, in the sessions played so far, that its score does not show.
func (a *Agent) Warnings() (warnings []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, code := range warnedOf {
		if seen := a.causes[code]; code.HoldsIn(seen.sessions, a.compacting) {
			warnings = append(warnings, fmt.Sprintf("Under %s, in session %s, %s. That shows in %s.",
				a.Name, seen.session, seen.Finding, words.Plural(seen.sessions, "session")))
		}
	}
	for _, note := range play.Notes {
		if count := a.notes[note]; count > 0 {
			warnings = append(warnings, fmt.Sprintf("Under %s, %s: %s.", a.Name, note, units.Count(count)))
		}
	}
	return warnings
}
