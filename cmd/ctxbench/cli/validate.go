package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports"
)

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Hold the simulator, its defaults, the estimators and the presets against your logs",
		Example: `  ctxbench validate logs
  ctxbench validate logs --format json`,
		Args: needsPaths,
	}
	var configFile configFlag
	configFile.add(cmd)
	reader, format := addReader(cmd), addFormat(cmd)
	format.addVerbose(cmd)
	reader.quiet = true
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if _, err := configFile.load(); err != nil {
			return err
		}
		input, err := reader.read(cmd, paths, true)
		if err != nil {
			return err
		}
		defer warnOfSkips(cmd, input.Skipped)
		configFile.priceAsRecorded(cmd, input.Sessions)
		validation, err := replay.Validate(cmd.Context(), input.Sessions)
		if err != nil {
			return err
		}
		validation.Skipped = skippedInput(input)
		defer warn(cmd, validation.Warnings)
		return reports.WriteValidation(cmd.OutOrStdout(), format.Format, validation)
	}
	return cmd
}
