package cli

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// recordSource notes in a result the command that made it, and the input that was skipped.
func recordSource(cmd *cobra.Command, paths []string, input *transcript.Input, p *replay.Provenance) {
	p.Command = commandLine(cmd, paths)
	p.Skipped = skippedInput(input)
}

// skippedInput is what was left out, with no folder in any name. A file that is no log could be anything, and is not named.
func skippedInput(input *transcript.Input) []session.Skip {
	skipped := slices.Clone(input.Skipped)
	for i := range skipped {
		skipped[i].File = filepath.Base(skipped[i].File)
		if skipped[i].Kind == skips.NotTranscript {
			skipped[i].File = "(another file)"
		}
	}
	return skipped
}

// showResult saves a result's report if out names a folder, and writes it to standard output. Its warnings come after the answer.
func showResult[T any](cmd *cobra.Command, result T, p *replay.Provenance, format *formatFlag, out string,
	save func(context.Context, string, T) error, write func(io.Writer, reports.Format, T) error) error {
	defer warn(cmd, p.Warnings)
	if cmd.Flags().Changed("title") {
		p.Title = strings.TrimSpace(cmd.Flags().Lookup("title").Value.String())
	}
	if out != "" {
		if err := save(cmd.Context(), out, result); err != nil {
			return err
		}
	}
	return write(cmd.OutOrStdout(), format.Format, result)
}
