package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/reports"
)

func profileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "profile [PATH...]",
		Short: "Show where the bill went, what would save most, and what a change did save",
		Example: `  ctxbench profile
  ctxbench profile logs --by project --names
  ctxbench profile logs --out bill`,
	}
	var configFile configFlag
	var windows countsFlag
	configFile.add(cmd)
	cmd.Flags().Var(&windows, "window", "context window at which to try changes (default: the one that each log shows)")
	var date dateFlag
	by := cmd.Flags().String("by", "", "split the bill by `KEY`: "+strings.Join(profile.Keys(), ", "))
	complete(cmd, "by", profile.Keys)
	cmd.Flags().Var(&date, "compare", "hold the sessions from `DATE` on against the earlier ones, and say what their settings saved")
	names := cmd.Flags().Bool("names", false, "allow paths, commands and projects in the output")
	reader, format := addReader(cmd), addFormat(cmd)
	format.addVerbose(cmd)
	out := addReport(cmd, "also write a page, its plots, a pprof profile and result.json to `DIR`")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if _, err := configFile.load(); err != nil {
			return err
		}
		options := profile.Options{By: strings.ToLower(strings.TrimSpace(*by)), Compare: date.start, Names: *names}
		for _, options.Window = range windows {
			if len(windows) > 1 || options.Window < 1 {
				return errors.New("profile takes one --window above 0; `ctxbench run` compares several")
			}
		}
		if cmd.Flags().Changed("by") && !slices.Contains(profile.Keys(), options.By) {
			return fmt.Errorf("--by %q: choose from %s", *by, strings.Join(profile.Keys(), ", "))
		}
		if date.text != "" && len(windows) > 0 {
			return errors.New("--compare takes each window from the logs, so it takes no --window")
		}
		reader.projects, reader.names = true, *names
		input, err := reader.read(cmd, paths, false)
		if err != nil {
			return err
		}
		configFile.priceAsRecorded(cmd, input.Sessions)
		bar := newProgress(cmd, "profiling")
		options.Progress = bar.set
		p, err := profile.Run(cmd.Context(), input.Sessions, options)
		bar.finish()
		if err != nil {
			return err
		}
		recordSource(cmd, paths, input, &p.Provenance)
		return showResult(cmd, p, &p.Provenance, format, *out, reports.SaveProfile, reports.WriteProfile)
	}
	return cmd
}
