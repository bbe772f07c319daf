package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/shell"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/reports"
	"github.com/ctxbench/ctxbench/transcript"
)

func checkCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "check [PATH...] --baseline FILE",
		Short: "Fail in CI if a policy or an agent got worse than its baseline",
		Long: `check replays the sessions, and compares the scores with a baseline that --update wrote earlier. It
fails if a session serves fewer calls, if a new kind of fault appears, or if faults, cost or lost
context rise by more than noise. Other metrics are only shown, unless the config file gives them a
tolerance or a limit.

The exit status is 0 for a pass, 1 for a regression, and 2 if it could not compare.`,
		Example: `  ctxbench check traces --policy guard-compaction --window 128k --baseline baseline.json --update
  ctxbench check traces --policy guard-compaction --window 128k --baseline baseline.json --format markdown`,
	}}
	v.addReplay()
	v.addDetail()
	v.addOut("also write the replay's report to `DIR`")
	var baseline string
	v.Flags().Var(pathFlag{path: &baseline}, "baseline", "compare with the scores in `FILE`")
	update := v.Flags().Bool("update", false, "write the baseline from this replay, and show what that accepts")
	v.require("baseline")
	return v.runs(func() error {
		comparison, err := v.compare(baseline, *update)
		if err != nil && v.format.Format == reports.Markdown { // an empty job summary would read as a pass
			failure := doc.Document{{Heading: "ctxbench check: could not compare", Notes: []string{err.Error()}}}
			err = errors.Join(err, failure.Write(v.stdout(), doc.Markdown))
		}
		if err != nil {
			return err
		}
		if comparison.Acted == 0 && !comparison.Updated {
			v.warn("nothing was tested: no session made a policy act")
		}
		if err := reports.WriteComparison(v.stdout(), v.format.Format, comparison); err != nil || comparison.Passed {
			return err
		}
		return errRegression
	})
}

func (v *verb) compare(baseline string, update bool) (*gate.Comparison, error) {
	if err := v.readForReplay(false); err != nil { // a baseline knows the routes by name
		return nil, err
	}
	options, err := v.replayOptions(replay.DefaultPolicies()...)
	if err := cmp.Or(err, v.input.Whole()); err != nil {
		return nil, err
	}
	if len(v.paths) == 0 && !onlyOf(baseline, v.input.Sessions) {
		return nil, fmt.Errorf("name the PATH of the sessions: %s was not made from the built-in synthetic ones", baseline)
	}
	options.ScoresOnly = v.out == ""
	result, err := v.replay(options)
	if err != nil {
		return nil, err
	}
	v.warn(result.Warnings...)
	if v.out != "" {
		if err := reports.Save(v.Context(), v.out, result); err != nil {
			return nil, err
		}
		v.noteReport()
	}

	hold := gate.Check
	if update {
		hold = gate.Update
	}
	comparison, err := hold(baseline, result, v.config.Check)
	switch {
	case !update && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, gate.ErrIncomparable)):
		return nil, fmt.Errorf("%w; --update writes the baseline from this run", err)
	case err != nil:
		return nil, err
	case update:
		v.note("wrote %s", baseline)
	}
	comparison.Warnings, comparison.WarningCodes = result.Warnings, result.WarningCodes
	v.addExplainCommands(comparison, result, baseline)
	return comparison, nil
}

// onlyOf reports whether a baseline holds none but these sessions. One that does not exist holds none.
func onlyOf(path string, sessions []*transcript.Session) bool {
	ids, err := gate.SessionIDs(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return !slices.ContainsFunc(ids, func(id string) bool {
		return !slices.ContainsFunc(sessions, func(s *transcript.Session) bool { return s.ID == id })
	})
}

// addExplainCommands gives each session that got worse the command that shows it call by call.
func (v *verb) addExplainCommands(c *gate.Comparison, result *replay.Result, baseline string) {
	// That names the PATH which the session was read from. Its file alone would not do: a log may inherit history from another beside it.
	sources := map[string][]string{}
	for _, s := range v.input.Sessions {
		for i, path := range v.paths {
			if within, err := filepath.Rel(path, s.File); i == 0 || err == nil && filepath.IsLocal(within) {
				sources[s.ID] = []string{shell.Path(path)}
			}
		}
	}
	for _, change := range c.Changes {
		flags := v.outcomeFlags(result, &result.Results[change.Outcome])
		if !c.Updated {
			flags = append(flags, "--baseline", shell.Path(baseline))
		}
		for _, s := range lists.Pointers(change.Worse) {
			s.Explain = strings.Join(slices.Concat([]string{v.Root().Name(), "explain"}, sources[s.ID], []string{"--session", shell.Word(s.ID)}, flags), " ")
		}
	}
}

// outcomeFlags are the flags that replay just one outcome of a run again.
func (v *verb) outcomeFlags(result *replay.Result, o *replay.Outcome) []string {
	words := append([]string{"--policy", shell.Word(o.Policy)}, v.flagsNaming("filter", o.Filter)...)
	switch o.Kind {
	case replay.Agent:
		words = v.flagsNaming("agent", o.Name)
	case replay.Proxy: // direct is played beside any proxy
		first, _, _ := strings.Cut(v.replays.proxies.commands[0], "=")
		words = firstOf(v.flagsNaming("proxy", o.Policy), v.flagsNaming("proxy", first))
	default:
	}
	route := result.Route(o.Route)
	if len(v.routes.names) > 0 || route.Base != result.Routes[0].Base || route.Base != result.Routes[len(result.Routes)-1].Base {
		words = append(words, "--route", shell.Word(route.Base))
	}
	if len(v.routes.windows) > 0 {
		words = append(words, "--window", strconv.Itoa(max(route.Spec.Window, route.Spec.InputCap)))
	}
	if len(v.routes.reserves) > 0 {
		words = append(words, "--reserve", strconv.Itoa(*route.Spec.OutputReserve))
	}
	if v.config.path != "" {
		words = append(words, "--config", shell.Path(v.config.path))
	}
	return words
}

// flagsNaming is the one of the commandFlags that gave a name, with the settings that go with it. It is nil if none did.
func (v *verb) flagsNaming(flag, name string) []string {
	given, _ := v.Flags().GetStringArray(flag)
	for _, text := range given {
		if own, _, _ := strings.Cut(text, "="); strings.EqualFold(strings.TrimSpace(own), strings.TrimSpace(name)) {
			settings := lists.Map(v.settingsOf(flag), func(f *pflag.Flag) string { return shell.Word("--" + f.Name + "=" + f.Value.String()) })
			return append([]string{"--" + flag, shell.Word(text)}, settings...)
		}
	}
	return nil
}
