package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/shell"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/transcript"
)

// A verb is one command, with the flags that several share and what it has learnt while it runs.
type verb struct {
	*cobra.Command
	format     formatFlag
	out, title string
	reading    readFlags
	config     configFlag
	routes     routeFlags
	replays    replayFlags

	// paths are its arguments, and input is what was read from them.
	paths []string
	input *transcript.Input
	bar   *progressbar.ProgressBar
	// notes go to standard error once the answer has been written, so that the answer comes first.
	notes []string
}

// runs makes a function the verb's work.
func (v *verb) runs(work func() error) *cobra.Command {
	v.RunE = func(_ *cobra.Command, paths []string) error {
		v.paths = paths
		err := work()
		v.endProgress()
		tell(v.Command, v.notes...)
		return err
	}
	return v.Command
}

func (v *verb) note(format string, args ...any) {
	v.notes = append(v.notes, fmt.Sprintf(format, args...))
}

func (v *verb) warn(warnings ...string) {
	for _, warning := range warnings {
		v.note("warning: %s", warning)
	}
}

// stdout is where the answer goes.
func (v *verb) stdout() io.Writer {
	v.endProgress()
	return v.OutOrStdout()
}

// patience is how long work goes on before it shows a bar.
const patience = 200 * time.Millisecond

// progress returns a function that moves a bar, if standard error is a terminal. It may be called from several goroutines.
func (v *verb) progress(what string) func(done, total int64) {
	v.endProgress()
	out, isFile := v.ErrOrStderr().(*os.File)
	if !isFile || !term.IsTerminal(int(out.Fd())) {
		return func(int64, int64) {}
	}
	var mu sync.Mutex
	start := time.Now()
	return func(done, total int64) {
		if total <= 0 || time.Since(start) < patience {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if v.bar == nil {
			v.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(what),
				progressbar.OptionThrottle(patience/2), progressbar.OptionClearOnFinish())
		}
		_ = v.bar.Set64(done) // a bar that cannot be drawn is no reason to stop
	}
}

func (v *verb) endProgress() {
	if v.bar != nil {
		_ = v.bar.Finish()
		v.bar = nil
	}
}

// show saves a result's report if --out names a folder, and writes it to standard output.
func show[T any](v *verb, result T, p *replay.Provenance, save func(context.Context, string, T) error, write func(io.Writer, reports.Format, T) error) error {
	v.warn(p.Warnings...)
	if v.Flags().Changed("title") {
		p.Title = strings.TrimSpace(v.title)
	}
	if v.out != "" {
		if err := save(v.Context(), v.out, result); err != nil {
			return err
		}
		v.noteReport()
	}
	return write(v.stdout(), v.format.Format, result)
}

// noteReport says which of the files in the folder of --out to open.
func (v *verb) noteReport() { v.note("wrote %s", filepath.Join(v.out, "report.html")) }

// recordSource notes in a result the command that made it, and the input that was skipped.
func (v *verb) recordSource(p *replay.Provenance) {
	p.Command, p.Skipped = v.commandLine(), v.skipped()
}

// commandLine is the command that reproduces a result. It leaves out what only says where output goes, and all that may be private.
func (v *verb) commandLine() string {
	words := append(strings.Fields(v.CommandPath()), lists.Map(v.paths, withoutFolder)...)
	v.Flags().Visit(func(f *pflag.Flag) {
		if slices.Contains([]string{"format", "out", "baseline", "update"}, f.Name) {
			return
		}
		for _, value := range typedValues(f) {
			if f.Value.Type() == "bool" {
				words = append(words, "--"+f.Name+"="+value)
			} else {
				words = append(words, "--"+f.Name, value)
			}
		}
	})
	return strings.Join(words, " ")
}

// withoutFolder is a path as a result may hold it. The names of folders tell of users and their projects.
func withoutFolder(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "FOLDER"
	}
	return shell.Word(filepath.Base(path))
}

// commandFlags are the flags that take NAME=COMMAND. No config file can state one: a file that is found by default must not run commands.
var commandFlags = []string{"agent", "proxy", "filter"}

// typedValues are a flag's values as a shell takes them, one for each time that it is given.
func typedValues(f *pflag.Flag) []string {
	switch value := f.Value.(type) {
	case *countsFlag:
		return []string{shell.Word(strings.Join(lists.Map(*value, strconv.Itoa), "|"))}
	case pathFlag:
		return []string{withoutFolder(value.String())}
	case pflag.SliceValue:
		return lists.Map(value.GetSlice(), func(item string) string {
			if name, _, named := strings.Cut(item, "="); named && slices.Contains(commandFlags, f.Name) {
				item = name + "=COMMAND" // it may hold paths and secrets
			}
			return shell.Word(item)
		})
	}
	return []string{shell.Word(f.Value.String())}
}
