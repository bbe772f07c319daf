package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/listing"
	"github.com/ctxbench/ctxbench/reports"
)

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect PATH...",
		Short: "List what was read, and what was skipped",
		Example: `  ctxbench inspect logs
  ctxbench inspect logs --strict --format json`,
		Args: needsPaths,
	}
	reader, format := addReader(cmd), addFormat(cmd)
	format.addVerbose(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		reader.quiet = format.Format != reports.CSV && format.Format != reports.JSON
		input, err := reader.read(cmd, paths, false)
		if err != nil {
			return err
		}
		return listing.WriteInput(cmd.OutOrStdout(), format.Format, input)
	}
	return cmd
}
