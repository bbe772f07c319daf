package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// reader reads the sessions that a command line names.
type reader struct {
	strict       bool
	since, until dateFlag
	// quiet leaves it to the verb to show what was skipped.
	quiet bool
	// projects and names are as in transcript.Options.
	projects, names bool
}

func addReader(cmd *cobra.Command) *reader {
	r := &reader{}
	cmd.Flags().BoolVar(&r.strict, "strict", false, "make any skipped line an error")
	cmd.Flags().Var(&r.since, "since", "only sessions that started on `DATE` or later: 2026-03-01, or 30d for days ago")
	cmd.Flags().Var(&r.until, "until", "only sessions that started on `DATE` or earlier")
	return r
}

func (r *reader) options(cmd *cobra.Command, bar *progress) (transcript.Options, error) {
	options := transcript.Options{Stdin: cmd.InOrStdin(), Strict: r.strict, Since: r.since.start, Until: r.until.end, Progress: bar.set}
	if os.Getenv("CTXBENCH_NO_INDEX") == "" {
		options.IndexDir = inCache("index")
	}
	if !options.Until.IsZero() && !options.Since.Before(options.Until) {
		return options, fmt.Errorf("--since %s is not before --until %s", r.since.text, r.until.text)
	}
	return options, nil
}

// inCache names a file or folder in the user's cache. It is empty if the user has none.
func inCache(name string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "ctxbench", name)
}

// maxSkipWarnings keeps a damaged folder from flooding the terminal.
const maxSkipWarnings = 10

// read returns the sessions at paths, or the built-in ones if there are no paths.
func (r *reader) read(cmd *cobra.Command, paths []string, countTokens bool) (*transcript.Input, error) {
	proxies := proxiesOf(cmd)
	if len(paths) == 0 {
		if proxies != nil {
			return nil, errors.New("--proxy needs the PATH of logs with text: the built-in sessions have none")
		}
		if r.since.text != "" || r.until.text != "" {
			return nil, errors.New("--since and --until need a PATH: the built-in sessions have no dates")
		}
		return &transcript.Input{Sessions: fixtures.Builtin()}, nil
	}
	bar := newProgress(cmd, "reading")
	options, err := r.options(cmd, bar)
	if err != nil {
		return nil, err
	}
	options.CountTokens, options.Projects, options.Names = countTokens, r.projects, r.names
	options.IndexText = proxies != nil || cmd.Flags().Changed("filter")
	input, err := transcript.Read(cmd.Context(), paths, options)
	bar.finish()
	if err == nil && !r.quiet {
		warnOfSkips(cmd, input.Skipped)
	}
	if err == nil && proxies != nil {
		proxies.input, err = input, input.CheckText()
	}
	return input, err
}

// warnOfSkips shows the first faults in the input, and counts the rest.
func warnOfSkips(cmd *cobra.Command, skipped []session.Skip) {
	shown, others, unselected := 0, 0, 0
	for _, skip := range skipped {
		switch {
		case skip.Kind == skips.Unselected:
			unselected++
		case (skip.Line > 0 || !skip.Kind.Harmless()) && shown < maxSkipWarnings:
			tell(cmd, "warning: %v", skip)
			shown++
		default:
			others++
		}
	}
	if unselected > 0 {
		tell(cmd, "files with sessions outside the dates, or with no date: %d", unselected)
	}
	if others > 0 {
		tell(cmd, "files or lines skipped besides: %d; `ctxbench inspect` lists them", others)
	}
}

// needsPaths is for the verbs that make no sense on the built-in sessions.
func needsPaths(_ *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return errors.New("name at least one PATH: a log, a trace, a folder of them, or - for standard input")
	}
	return nil
}
