package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/profile"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/tune"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report RESULT",
		Short: "Render a saved result of run, tune or profile again",
		Example: `  ctxbench report report/result.json --out again
  ctxbench report report/result.json --format markdown`,
		Args: cobra.ExactArgs(1),
	}
	format, out := addFormat(cmd), addReport(cmd, "write the report and its plots to `DIR`")
	format.addVerbose(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		data, err := readSaved(cmd, args[0])
		if err != nil {
			return err
		}
		if tuning, err := tune.ReadResult(bytes.NewReader(data)); err == nil {
			return showResult(cmd, tuning, &tuning.Provenance, format, *out, reports.SaveTuning, reports.WriteTuning)
		}
		if p, err := profile.Read(bytes.NewReader(data)); err == nil {
			return showResult(cmd, p, &p.Provenance, format, *out, reports.SaveProfile, reports.WriteProfile)
		}
		result, err := replay.ReadResult(bytes.NewReader(data))
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return showResult(cmd, result, &result.Provenance, format, *out, reports.Save, reports.Write)
	}
	return cmd
}

// readSaved reads a file, the result.json of a folder, or standard input.
func readSaved(cmd *cobra.Command, path string) ([]byte, error) {
	if path == "-" {
		return io.ReadAll(cmd.InOrStdin())
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "result.json")
	}
	return os.ReadFile(path)
}
