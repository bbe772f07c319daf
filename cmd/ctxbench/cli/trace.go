package cli

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/transcript"
)

func traceCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "trace PATH... --out DIR",
		Short: "Write copies of sessions without their text, which are safe to commit",
		Long: `A trace has the size and the time of each message and call, and none of the text. Every verb takes
traces in place of logs, except where a flag needs the text. Run it again to add new sessions to the
same folder.`,
		Example: `  ctxbench trace logs --out traces
  ctxbench trace logs --out traces --since 2026-01`,
		Args: needsPaths,
	}}
	v.addReading()
	v.addOut("write the traces to `DIR`")
	v.require("out")
	return v.runs(func() error {
		options, err := v.readOptions(transcript.Options{})
		if err != nil {
			return err
		}
		done, err := transcript.TraceDir{Path: v.out, TagFile: tagFileFor(v.out)}.Update(v.Context(), v.paths, options)
		if done == nil {
			return err
		}
		v.note("traces written to %s: %d", v.out, done.Written)
		if done.Current > 0 {
			v.note("traces that were up to date: %d", done.Current)
		}
		if done.Kept > 0 {
			v.note("traces that were kept, since they have more calls than their logs: %d", done.Kept)
		}
		v.noteSkips(done.Skipped)
		return err
	})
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
