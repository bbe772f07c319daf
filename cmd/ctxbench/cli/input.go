package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// readFlags say which of the input to read.
type readFlags struct {
	strict       bool
	since, until dateFlag
}

func (v *verb) addReading() {
	v.Flags().BoolVar(&v.reading.strict, "strict", false, "stop with an error at a line that cannot be read, and do not skip it")
	v.Flags().Var(&v.reading.since, "since", "take only sessions that started on `DATE` or later: 2026-03-01, or 30d for 30 days ago")
	v.Flags().Var(&v.reading.until, "until", "take only sessions that started on `DATE` or earlier")
}

// readOptions adds what the flags say to some options.
func (v *verb) readOptions(options transcript.Options) (transcript.Options, error) {
	since, until := &v.reading.since, &v.reading.until
	options.Stdin, options.Strict, options.Progress = v.InOrStdin(), v.reading.strict, v.progress("reading")
	options.Since, options.Until = since.start, until.end
	if os.Getenv("CTXBENCH_NO_INDEX") == "" {
		options.IndexDir = inCache("index")
	}
	if !options.Until.IsZero() && !options.Since.Before(options.Until) {
		return options, fmt.Errorf("--since %s is not before --until %s", since.text, until.text)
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

// read takes the sessions at the verb's paths as its input, or the built-in ones if there are no paths.
func (v *verb) read(options transcript.Options) (err error) {
	if len(v.paths) == 0 {
		if options.IndexText {
			return errors.New("--proxy or --filter needs the PATH of logs with text: the built-in sessions have none")
		}
		if v.reading.since.text != "" || v.reading.until.text != "" {
			return errors.New("--since and --until need a PATH: the built-in sessions have no dates")
		}
		v.input = &transcript.Input{Sessions: fixtures.Builtin()}
		return nil
	}
	if options, err = v.readOptions(options); err != nil {
		return err
	}
	if v.input, err = transcript.Read(v.Context(), v.paths, options); err != nil {
		return err
	}
	v.noteSkips(v.input.Skipped)
	if options.IndexText {
		return v.input.CheckText()
	}
	return nil
}

// maxSkipWarnings keeps a damaged folder from flooding the terminal.
const maxSkipWarnings = 10

// noteSkips names the first faults in the input, and counts the rest.
func (v *verb) noteSkips(skipped []session.Skip) {
	unselected := lists.Count(skipped, func(skip session.Skip) bool { return skip.Kind == skips.Unselected })
	faults := lists.Filter(skipped, func(skip session.Skip) bool {
		return skip.Kind != skips.Unselected && (skip.Line > 0 || !skip.Kind.Harmless())
	})
	faults = lists.First(faults, maxSkipWarnings)
	v.warn(lists.Map(faults, session.Skip.String)...)
	if unselected > 0 {
		v.note("files with sessions outside the dates, or with no date: %d", unselected)
	}
	if others := len(skipped) - unselected - len(faults); others > 0 {
		v.note("files or lines skipped besides: %d; `ctxbench inspect` lists them", others)
	}
}

// skipped is what was left out, with no folder in any name. A file that is no log could be anything, and is not named.
func (v *verb) skipped() []session.Skip {
	return lists.Map(v.input.Skipped, func(skip session.Skip) session.Skip {
		if skip.File = filepath.Base(skip.File); skip.Kind == skips.NotTranscript {
			skip.File = "(another file)"
		}
		return skip
	})
}

// needsPaths is for the verbs that make no sense on the built-in sessions.
func needsPaths(_ *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return errors.New("name at least one PATH: a log, a trace, a folder of them, or - for standard input")
	}
	return nil
}
