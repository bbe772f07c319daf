package cli

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/internal/shell"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/transcript"
)

// sourcesOf finds, by session ID, the PATH that each session was read from.
// Its file alone would not do: a log may inherit history from another beside it.
func sourcesOf(sessions []*transcript.Session, paths []string) map[string]string {
	sources := map[string]string{}
	for _, s := range sessions {
		for i, path := range paths {
			if within, err := filepath.Rel(path, s.File); i == 0 || err == nil && filepath.IsLocal(within) {
				sources[s.ID] = path
			}
		}
	}
	return sources
}

// addExplainCommands gives each session that got worse the command that shows it call by call.
func addExplainCommands(cmd *cobra.Command, c *gate.Comparison, result *replay.Result, sources map[string]string) {
	for _, change := range c.Changes {
		if len(change.Worse) == 0 {
			continue
		}
		flags := outcomeFlags(cmd, result, &result.Results[change.Outcome])
		if !c.Updated {
			flags = append(flags, "--baseline", shell.Path(cmd.Flags().Lookup("baseline").Value.String()))
		}
		for i := range change.Worse {
			session := &change.Worse[i]
			words := []string{cmd.Root().Name(), "explain"}
			if source := sources[session.ID]; source != "" {
				words = append(words, shell.Path(source))
			}
			words = append(words, "--session", shell.Word(session.ID))
			session.Explain = strings.Join(append(words, flags...), " ")
		}
	}
}

// outcomeFlags are the flags that replay just one outcome of a run again.
func outcomeFlags(cmd *cobra.Command, result *replay.Result, o *replay.Outcome) []string {
	given := cmd.Flags()
	words := []string{"--policy", shell.Word(o.Policy)}
	words = append(words, filterWords(cmd, o.Filter)...)
	agents, _ := given.GetStringArray("agent")
	for _, agent := range agents {
		if name, _, _ := strings.Cut(agent, "="); strings.TrimSpace(name) == o.Policy {
			words = []string{"--agent", shell.Word(agent)}
			for _, name := range []string{"agent-tool", "agent-tool-arguments", "agent-prefix", "agent-timeout"} {
				if given.Changed(name) {
					words = append(words, shell.Word("--"+name+"="+given.Lookup(name).Value.String()))
				}
			}
		}
	}
	if proxies := proxiesOf(cmd); proxies != nil && proxies.flagsFor(cmd, o.Policy) != nil {
		words = proxies.flagsFor(cmd, o.Policy)
	}
	route := result.Route(o.Route)
	if given.Changed("route") || route.Base != result.Routes[0].Base || route.Base != result.Routes[len(result.Routes)-1].Base {
		words = append(words, "--route", shell.Word(route.Base))
	}
	if given.Changed("window") {
		words = append(words, "--window", strconv.Itoa(max(route.Spec.Window, route.Spec.InputCap)))
	}
	if given.Changed("reserve") {
		words = append(words, "--reserve", strconv.Itoa(*route.Spec.OutputReserve))
	}
	if given.Changed("config") {
		words = append(words, "--config", shell.Path(given.Lookup("config").Value.String()))
	}
	return words
}
