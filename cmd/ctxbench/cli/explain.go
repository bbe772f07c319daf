package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/transcript"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain PATH",
		Short: "Show one session call by call: estimate, threshold, true size, decision, cache",
		Example: `  ctxbench explain logs/session.jsonl
  ctxbench explain logs/session.jsonl --policy guard-compaction --window 128k
  ctxbench explain logs/session.jsonl --policy hard-guard --format json
  ctxbench explain --session huge-result --policy reactive-only`,
		Args: cobra.MaximumNArgs(1),
	}
	var flags replayFlags
	flags.add(cmd)
	reader, format := addReader(cmd), addFormat(cmd)
	format.addVerbose(cmd)
	session := cmd.Flags().String("session", "", "the session's `ID`, or the start of it, where PATH has several")
	all := cmd.Flags().Bool("all", false, "show quiet stretches too")
	var baseline string
	cmd.Flags().Var(pathFlag{path: &baseline}, "baseline", "also show what differs from the baseline in `FILE`")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		input, err := flags.read(cmd, reader, paths)
		if err != nil {
			return err
		}
		defer warnOfSkips(cmd, input.Skipped)
		chosen, err := chooseSession(input.Sessions, *session)
		if err != nil {
			return err
		}
		options, err := explainOptions(&flags, chosen, len(paths) > 0 && baseline == "" && len(flags.filters.given) == 0)
		if err == nil {
			err = flags.filters.addTo(cmd, &options, input, []*transcript.Session{chosen})
		}
		if err != nil {
			return err
		}
		if others := len(input.Sessions) - 1; others > 0 && *session == "" {
			defer tell(cmd, "other sessions there: %d; `ctxbench inspect` lists them, and --session picks one", others)
		}
		explanations, err := explain(cmd, chosen, options)
		if err == nil {
			defer warn(cmd, explainWarnings(explanations, options.Policies))
		}
		if err == nil && baseline != "" {
			err = gate.Explain(baseline, explanations)
		}
		if errors.Is(err, gate.ErrIncomparable) { // its calls are worth seeing all the same
			warn(cmd, []string{err.Error()})
			err = nil
		}
		if len(explanations) == 0 {
			return err
		}
		// An agent that could not be scored still shows what it sent.
		return errors.Join(err, reports.WriteExplanations(cmd.OutOrStdout(), format.Format, explanations, *all))
	}
	return cmd
}

// explainOptions says what to explain where no policy is named. Of a log, that is what happened, or on another route
// what its agent would do. A baseline and the built-in sessions have neither, and get guard-compaction.
func explainOptions(flags *replayFlags, s *transcript.Session, log bool) (replay.Options, error) {
	options, _, err := flags.options("guard-compaction")
	if err != nil || !log {
		return options, err
	}
	specs := firstOf(presetsOf([]*transcript.Session{s}), []string{"guard-compaction"})
	if len(options.Routes) == 1 && onRecordedRoute(&options) {
		specs = []string{replay.AsRecorded}
	}
	options, _, err = flags.options(specs...)
	return options, err
}

func explain(cmd *cobra.Command, s *transcript.Session, options replay.Options) ([]replay.Explanation, error) {
	sessions := []*transcript.Session{s}
	bar := newProgress(cmd, "replaying")
	defer bar.finish()
	showProgress(bar, &options, sessions)
	return replay.Explain(cmd.Context(), sessions, options)
}

// explainWarnings has each warning of some explanations once.
func explainWarnings(explanations []replay.Explanation, contenders []replay.Contender) []string {
	warnings := agentWarnings(contenders)
	for i := range explanations {
		warnings = append(warnings, explanations[i].Warnings...)
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// chooseSession finds the one session that an ID or a file name picks out. With neither, it is the only main one.
func chooseSession(sessions []*transcript.Session, name string) (*transcript.Session, error) {
	matches := slices.DeleteFunc(slices.Clone(sessions), func(s *transcript.Session) bool {
		return !strings.HasPrefix(s.ID, name) && filepath.Base(s.File) != name
	})
	if main := slices.DeleteFunc(slices.Clone(matches), func(s *transcript.Session) bool { return s.Subagent }); len(main) == 1 {
		return main[0], nil
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	const most = 8
	var choices []string
	for _, s := range firstOf(matches, sessions) {
		choices = append(choices, fmt.Sprintf("%s (%s)", s.ID, filepath.Base(s.File)))
	}
	if len(choices) > most {
		choices = append(choices[:most], "and the others that `ctxbench inspect` lists")
	}
	return nil, fmt.Errorf("explain takes one session, and %d match: choose with --session from %s", len(matches), strings.Join(choices, ", "))
}
