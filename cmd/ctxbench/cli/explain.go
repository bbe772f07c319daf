package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/transcript"
)

func explainCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "explain PATH",
		Short: "Show one session call by call",
		Long: `explain shows what happened at each call of one session: the size that the policy estimated, its
trigger, the true size, what it decided, and what the cache did. With no --policy, it shows what the
log recorded.`,
		Example: `  ctxbench explain logs/session.jsonl
  ctxbench explain logs/session.jsonl --policy guard-compaction --window 128k
  ctxbench explain logs/session.jsonl --policy hard-guard --format json
  ctxbench explain --session huge-result --policy reactive-only`,
		Args: cobra.MaximumNArgs(1),
	}}
	v.addReplay()
	v.addDetail()
	session := v.Flags().String("session", "", "show the session with this `ID`, or with an id that starts so, where PATH has several")
	all := v.Flags().Bool("all", false, "show every call, also those at which nothing happened")
	var baseline string
	v.Flags().Var(pathFlag{path: &baseline}, "baseline", "also show what differs from the baseline in `FILE`")
	return v.runs(func() error {
		if err := v.readForReplay(true); err != nil {
			return err
		}
		chosen, err := chooseSession(v.input.Sessions, *session)
		if err != nil {
			return err
		}
		if others := len(v.input.Sessions) - 1; others > 0 && *session == "" {
			v.note("other sessions there: %d; `ctxbench inspect` lists them, and --session picks one", others)
		}
		explanations, err := v.explain(chosen, len(v.paths) > 0 && baseline == "" && len(v.replays.filters.given) == 0)
		if err == nil && baseline != "" {
			err = gate.Explain(baseline, explanations)
		}
		if errors.Is(err, gate.ErrIncomparable) { // its calls are worth seeing all the same
			v.warn(err.Error())
			err = nil
		}
		if len(explanations) == 0 {
			return err
		}
		// An agent that could not be scored still shows what it sent.
		return errors.Join(err, reports.WriteExplanations(v.stdout(), v.format.Format, explanations, *all))
	})
}

// explain replays one session. Where no policy is named, a log gets what happened, or on another route what
// its agent would do. A baseline and the built-in sessions have neither, and get guard-compaction.
func (v *verb) explain(s *transcript.Session, log bool) ([]replay.Explanation, error) {
	sessions := []*transcript.Session{s}
	options, err := v.replayOptions("guard-compaction")
	if own := presetsOf(sessions); log && len(options.Routes) == 1 && onRecordedRoute(&options) {
		options, err = v.replayOptions(replay.AsRecorded)
	} else if log && len(own) > 0 {
		options, err = v.replayOptions(own...)
	}
	if err == nil {
		err = v.enterFilters(&options, sessions)
	}
	if err != nil {
		return nil, err
	}
	v.showProgress(&options, sessions)
	explanations, err := replay.Explain(v.Context(), sessions, options)
	warnings := slices.Concat(lists.Map(explanations, func(e replay.Explanation) []string { return e.Warnings })...)
	v.warn(lists.Distinct(append(warnings, agentWarnings(options.Policies)...))...)
	return explanations, err
}

// chooseSession finds the one session that an ID or a file name picks out. With neither, it is the only main one.
func chooseSession(sessions []*transcript.Session, name string) (*transcript.Session, error) {
	matches := lists.Filter(sessions, func(s *transcript.Session) bool {
		return strings.HasPrefix(s.ID, name) || filepath.Base(s.File) == name
	})
	if main := lists.Filter(matches, func(s *transcript.Session) bool { return !s.Subagent }); len(main) == 1 {
		return main[0], nil
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	const most = 8
	choices := lists.Map(firstOf(matches, sessions), func(s *transcript.Session) string { return s.ID + " (" + filepath.Base(s.File) + ")" })
	if len(choices) > most {
		choices = append(choices[:most], "and the others that `ctxbench inspect` lists")
	}
	return nil, fmt.Errorf("explain takes one session, and %d match: choose with --session from %s", len(matches), strings.Join(choices, ", "))
}
