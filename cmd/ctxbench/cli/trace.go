package cli

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/transcript"
)

func traceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace PATH... --out DIR",
		Short: "Write text-free copies of sessions that are safe to commit",
		Example: `  ctxbench trace logs --out traces
  ctxbench trace logs --out traces --since 2026-01`,
		Args: needsPaths,
	}
	reader, out := addReader(cmd), addOut(cmd, "the `DIR` to write to")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		bar := newProgress(cmd, "reading")
		options, err := reader.options(cmd, bar)
		if err != nil {
			return err
		}
		done, err := transcript.TraceDir{Path: *out, TagFile: tagFileFor(*out)}.Update(cmd.Context(), paths, options)
		bar.finish()
		if done == nil {
			return err
		}
		warnOfSkips(cmd, done.Skipped)
		tell(cmd, "traces written to %s: %d", *out, done.Written)
		if done.Current > 0 {
			tell(cmd, "traces that were up to date: %d", done.Current)
		}
		if done.Kept > 0 {
			tell(cmd, "traces that were kept, since they have more calls than their logs: %d", done.Kept)
		}
		return err
	}
	return cmd
}

// tagFileFor names the file that has the tags of the private models in a folder of traces.
func tagFileFor(out string) string {
	dir, err := filepath.Abs(out)
	if err != nil {
		return ""
	}
	sum := sha256.Sum256([]byte(dir))
	return inCache(fmt.Sprintf("model-tags-%x.json", sum[:8]))
}
