package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/agent"
	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/config"
	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/play"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
)

// replayFlags say what to replay through: policies, real agents, proxies and filters.
type replayFlags struct {
	specs   []string
	agents  agentFlags
	proxies proxyFlags
	filters filterFlags
}

type agentFlags struct {
	commands []string
	timeout  time.Duration
	jobs     int
	play     play.Options
}

// addContenders adds the flags for routes, policies and agents.
func (v *verb) addContenders() {
	v.addRoutes()
	flags, f := v.Flags(), &v.replays.agents
	flags.StringArrayVar(&v.replays.specs, "policy", nil,
		"replay this `POLICY`: a name, name:key=value,key=value, or all; see ctxbench list policies (repeatable)")
	v.complete("policy", func() []string { return slices.Concat(policyNames(), replay.References(), []string{"all"}) })
	flags.StringArrayVar(&f.commands, "agent", nil,
		"play each session through a real agent, given as `NAME=COMMAND`; a range such as {0.6..0.9/0.1} in the command tries each value (repeatable)")
	flags.DurationVar(&f.timeout, "agent-timeout", agent.DefaultTimeout, "the longest `TIME` that an agent may take over one call")
	flags.IntVar(&f.jobs, "agent-jobs", 0, "play `N` sessions through an agent at once (default: one for each core)")
	flags.StringVar(&f.play.Tool, "agent-tool", play.DefaultTool, "the `NAME` of the agent's tool that fetches a recorded result")
	flags.StringVar(&f.play.Arguments, "agent-tool-arguments", "", "that tool's arguments as `JSON`, with {id} for the result's id")
	flags.BoolVar(&f.play.OwnPrefix, "agent-prefix", false, "count the agent's own system prompt and tools, in place of the recorded ones")
}

// addReplay adds the flags of a verb that replays logs.
func (v *verb) addReplay() {
	v.addContenders()
	v.addProxies()
	v.addFilters()
	v.addReading()
}

func policyNames() []string {
	return lists.Map(policies.Presets(), func(preset policies.Preset) string { return preset.Name + "\t" + preset.About })
}

// readForReplay checks the flags, and then reads the sessions, on which the default policies depend. fold is as in price.
func (v *verb) readForReplay(fold bool) error {
	options, err := v.replayOptions(replay.DefaultPolicies()...)
	if err != nil {
		return err
	}
	needsText := len(v.replays.proxies.commands)+len(v.replays.filters.given) > 0
	if err := v.read(transcript.Options{CountTokens: replay.CountsTokens(options.Policies), IndexText: needsText}); err != nil {
		return err
	}
	if v.price(fold && !v.namesOwnRoute()) && len(v.routes.names) == 0 {
		v.note("the config file's routes only state prices, so each call keeps its model; --route replays all calls on one")
	}
	return nil
}

// replayOptions takes each of policies and routes from the flags, else from the config file, else the default.
func (v *verb) replayOptions(defaultSpecs ...string) (replay.Options, error) {
	options, f := replay.Options{Windows: v.routes.windows, Reserves: v.routes.reserves}, &v.replays
	routes, err := v.namedRoutes()
	if err == nil {
		_, err = f.filters.parse()
	}
	if err != nil {
		return options, err
	}
	for _, route := range firstOf(routes, v.config.Routes, []config.Route{{}}) {
		defaults := firstOf(route.Policies, v.config.Policies, defaultSpecs)
		if len(f.agents.commands)+len(f.proxies.commands) > 0 && len(f.filters.given) == 0 { // they play alone, but a filter needs policies
			defaults = nil
		}
		contenders, err := replay.Contenders(firstOf(config.Specs(f.specs), defaults)...)
		if err != nil {
			return options, err
		}
		for i := range contenders {
			contenders[i].Route = route.Title()
		}
		options.Routes, options.Policies = append(options.Routes, route.Spec), append(options.Policies, contenders...)
	}
	if err := v.enterAgents(&options); err != nil {
		return options, err
	}
	err = v.enterProxies(&options)
	return options, err
}

// firstOf returns the first list that is not empty.
func firstOf[T any](lists ...[]T) []T {
	return lists[max(0, slices.IndexFunc(lists, func(list []T) bool { return len(list) > 0 }))]
}

// settingsOf lists the flags that were given, and that go with another: --agent-timeout with --agent.
func (v *verb) settingsOf(flag string) (given []*pflag.Flag) {
	v.Flags().Visit(func(f *pflag.Flag) {
		if strings.HasPrefix(f.Name, flag+"-") && f.Value.String() != f.DefValue {
			given = append(given, f)
		}
	})
	return given
}

// enter adds the row of an agent or a proxy, unless its name is taken.
func enter(options *replay.Options, flag string, row replay.Contender) error {
	if row.Spec == replay.AsRecorded || slices.ContainsFunc(options.Policies, func(c replay.Contender) bool { return c.Spec == row.Spec }) {
		return fmt.Errorf("--%s: another row is called %s: choose another name, such as real-%s", flag, row.Spec, spec.Name(row.Spec))
	}
	options.Policies = append(options.Policies, row)
	return nil
}

// enterAgents enters each agent on every route.
func (v *verb) enterAgents(options *replay.Options) error {
	f := &v.replays.agents
	switch {
	case f.timeout <= 0:
		return errors.New("--agent-timeout must be above 0")
	case f.jobs < 0:
		return errors.New("--agent-jobs cannot be negative")
	case len(f.commands) == 0 && len(v.settingsOf("agent")) > 0:
		return errors.New("the --agent-* flags need an --agent")
	case f.play.Arguments != "" && !strings.Contains(f.play.Arguments, "{id}"):
		return errors.New(`--agent-tool-arguments needs {id} in it, as in {"command":"curl -s $CTXBENCH_URL/result?id={id}"}`)
	}
	options.Workers = f.jobs
	for _, text := range f.commands {
		command, err := agent.Parse(text)
		if err != nil {
			return fmt.Errorf("--agent: %w", err)
		}
		rows, err := command.Agents(f.timeout, f.play)
		if err != nil {
			return fmt.Errorf("--agent: %w", err)
		}
		for _, row := range rows {
			if err := enter(options, "agent", row); err != nil {
				return err
			}
		}
	}
	return nil
}

func agentsOf(contenders []replay.Contender) (agents []*agent.Agent) {
	for _, c := range contenders {
		if a, ok := bench.PlayerOf(&c).(*agent.Agent); ok {
			agents = append(agents, a)
		}
	}
	return agents
}

// showProgress has a replay move a bar. Where real agents play, nearly all the time is theirs, so it counts their calls.
func (v *verb) showProgress(options *replay.Options, sessions []*transcript.Session) {
	agents, move := agentsOf(options.Policies), v.progress("replaying")
	if len(agents) == 0 {
		options.Progress = move
	}
	total := lists.Sum(sessions, func(s *transcript.Session) int { return len(s.Calls) })
	total *= len(agents) * len(options.Routes) * v.routes.windows.variants() * v.routes.reserves.variants()
	var done atomic.Int64
	for _, a := range agents {
		a.OnProgress = func(calls int) { move(done.Add(int64(calls)), int64(total)) }
	}
}

// agentWarnings are those of every agent among some contenders, once they have played.
func agentWarnings(contenders []replay.Contender) []string {
	return slices.Concat(lists.Map(agentsOf(contenders), (*agent.Agent).Warnings)...)
}

// presetsOf names the presets of the agents that wrote some sessions.
func presetsOf(sessions []*transcript.Session) (presets []string) {
	for _, s := range sessions {
		if a, _ := agents.Of(s.Format, s.AgentVersion); a != nil && a.Preset != "" {
			presets = append(presets, a.Preset)
		}
	}
	slices.Sort(presets)
	return slices.Compact(presets)
}

// onRecordedRoute reports whether some of a replay is on the models, windows and reserves that the logs had.
func onRecordedRoute(options *replay.Options) bool {
	return len(options.Windows)+len(options.Reserves) == 0 && slices.Contains(options.Routes, simulator.Spec{})
}
