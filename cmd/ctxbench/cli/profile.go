package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/transcript"
)

func profileCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "profile [PATH...]",
		Short: "Show where the bill went, what would save most, and what a change did save",
		Long: `profile charges each recorded request to what it carried, such as the files that were read. It names
the cache misses and their causes, and the setting that would save most. With no PATH, it takes the
built-in synthetic sessions.`,
		Example: `  ctxbench profile
  ctxbench profile logs --by project --names
  ctxbench profile logs --out bill`,
	}}
	var windows countsFlag
	v.addConfig()
	v.Flags().Var(&windows, "window", "try settings at this context window (default: the one that each log shows)")
	var date dateFlag
	by := v.Flags().String("by", "", "split the bill by `KEY`: "+strings.Join(profile.Keys(), ", "))
	v.complete("by", profile.Keys)
	v.Flags().Var(&date, "compare", "say what a change of settings on `DATE` saved, by replaying the later sessions under the earlier settings")
	names := v.Flags().Bool("names", false, "show the names of files, commands and projects, which are hidden by default")
	v.addReading()
	v.addReport("also write a page, its plots, a flame graph's data and result.json to `DIR`")
	return v.runs(func() error {
		if err := v.config.load(); err != nil {
			return err
		}
		options := profile.Options{By: strings.ToLower(strings.TrimSpace(*by)), Compare: date.start, Names: *names}
		for _, options.Window = range windows {
			if len(windows) > 1 || options.Window < 1 {
				return errors.New("profile takes one --window above 0; `ctxbench run` compares several")
			}
		}
		if v.Flags().Changed("by") && !slices.Contains(profile.Keys(), options.By) {
			return fmt.Errorf("--by %q: choose from %s", *by, strings.Join(profile.Keys(), ", "))
		}
		if date.text != "" && len(windows) > 0 {
			return errors.New("--compare takes each window from the logs, so it takes no --window")
		}
		if err := v.read(transcript.Options{Projects: true, Names: *names}); err != nil {
			return err
		}
		v.priceAsRecorded()
		options.Progress = v.progress("profiling")
		p, err := profile.Run(v.Context(), v.input.Sessions, options)
		if err != nil {
			return err
		}
		v.recordSource(&p.Provenance)
		return show(v, p, &p.Provenance, reports.SaveProfile, reports.WriteProfile)
	})
}
