package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/transcript"
)

// checker is the verb check, with its flags.
type checker struct {
	flags    replayFlags
	reader   *reader
	out      *string
	baseline string
	update   bool
	// warnings are those of the replay, which come after the answer.
	warnings []string
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PATH...] --baseline FILE",
		Short: "Gate CI: exit with status 1 if a policy got worse than its baseline",
		Example: `  ctxbench check traces --policy guard-compaction --window 128k --baseline baseline.json --update
  ctxbench check traces --policy guard-compaction --window 128k --baseline baseline.json --format markdown`,
	}
	c := &checker{}
	c.flags.add(cmd)
	c.reader = addReader(cmd)
	format := addFormat(cmd)
	format.addVerbose(cmd)
	c.out = addOut(cmd, "also write the run's report to `DIR`")
	cmd.Flags().Var(pathFlag{path: &c.baseline}, "baseline", "the baseline `FILE`")
	cmd.Flags().BoolVar(&c.update, "update", false, "write the baseline from this run, and show what that accepts")
	cobra.CheckErr(cmd.MarkFlagRequired("baseline"))
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		comparison, err := c.compare(cmd, paths)
		defer warn(cmd, c.warnings)
		if err != nil {
			if format.Format == reports.Markdown {
				// An empty job summary would read as a pass.
				failure := doc.Document{{Heading: "ctxbench check: could not compare", Notes: []string{err.Error()}}}
				err = errors.Join(err, failure.Write(cmd.OutOrStdout(), doc.Markdown))
			}
			return err
		}
		if err := reports.WriteComparison(cmd.OutOrStdout(), format.Format, comparison); err != nil {
			return err
		}
		if comparison.Acted == 0 && !comparison.Updated {
			tell(cmd, "warning: nothing was tested: no session made a policy act")
		}
		if !comparison.Passed {
			return errRegression
		}
		return nil
	}
	return cmd
}

func (c *checker) compare(cmd *cobra.Command, paths []string) (*gate.Comparison, error) {
	options, config, err := c.flags.options(replay.DefaultPolicies()...)
	if err != nil {
		return nil, err
	}
	input, err := c.reader.read(cmd, paths, replay.CountsTokens(options.Policies))
	if err != nil {
		return nil, err
	}
	c.flags.price(cmd, input.Sessions, false) // a baseline knows the routes by name
	if err := input.Whole(); err != nil {
		return nil, err
	}
	if len(paths) == 0 && !onlyOf(c.baseline, input.Sessions) {
		return nil, fmt.Errorf("name the PATH of the sessions: %s was not made from the built-in synthetic ones", c.baseline)
	}
	if err := c.flags.filters.addTo(cmd, &options, input, input.Sessions); err != nil {
		return nil, err
	}
	options.ScoresOnly = *c.out == ""
	result, err := replayAll(cmd, paths, input, options)
	if err != nil {
		return nil, err
	}
	c.warnings = result.Warnings
	if *c.out != "" {
		if err := reports.Save(cmd.Context(), *c.out, result); err != nil {
			return nil, err
		}
	}

	hold := gate.Check
	if c.update {
		hold = gate.Update
	}
	comparison, err := hold(c.baseline, result, config.Check)
	switch {
	case !c.update && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, gate.ErrIncomparable)):
		return nil, fmt.Errorf("%w; --update writes the baseline from this run", err)
	case err != nil:
		return nil, err
	case c.update:
		tell(cmd, "wrote %s", c.baseline)
	}
	comparison.Warnings, comparison.WarningCodes = result.Warnings, result.WarningCodes
	addExplainCommands(cmd, comparison, result, sourcesOf(input.Sessions, paths))
	return comparison, nil
}

// onlyOf reports whether a baseline holds none but these sessions. One that does not exist holds none.
func onlyOf(path string, sessions []*transcript.Session) bool {
	ids, err := gate.SessionIDs(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return !slices.ContainsFunc(ids, func(id string) bool {
		return !slices.ContainsFunc(sessions, func(s *transcript.Session) bool { return s.ID == id })
	})
}
