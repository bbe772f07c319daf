package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/agent"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/shell"
	"github.com/ctxbench/ctxbench/internal/textplay"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
)

// directRow plays the same text as the proxies, with none.
const directRow = "direct"

// proxyFlags name proxies to play the recorded text through. As with agents, no config file can.
// It is the value of --proxy too, which is how the reader of the logs finds it.
type proxyFlags struct {
	commands          []string
	api, prefix, base string
	options           textplay.Options
	// input is set once the logs have been read.
	input *transcript.Input
}

// proxySettings are the flags that go with --proxy.
var proxySettings = []string{"proxy-api", "proxy-stream", "proxy-prefix", "proxy-base", "proxy-timeout"}

func (f *proxyFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(f, "proxy", "a proxy to send the logs' text through, as `NAME=COMMAND`: it listens at CTXBENCH_PORT and forwards to CTXBENCH_UPSTREAM; repeats")
	flags.StringVar(&f.api, "proxy-api", "", "the `API` to speak to it: messages, chat or responses (default: that of the model's provider)")
	flags.BoolVar(&f.options.Stream, "proxy-stream", false, "ask it for streamed answers")
	flags.Var(pathFlag{path: &f.prefix}, "proxy-prefix", "take the system prompt and tools from the captured request in `FILE`, not from a stand-in")
	flags.StringVar(&f.base, "proxy-base", "", "a `PATH` that it wants before /v1, such as /anthropic")
	flags.DurationVar(&f.options.Timeout, "proxy-timeout", agent.DefaultTimeout, "longest `TIME` that it may take to listen, or to answer one call")
}

func (f *proxyFlags) String() string { return strings.Join(f.commands, " ") }
func (f *proxyFlags) Type() string   { return "stringArray" }

func (f *proxyFlags) Set(command string) error {
	f.commands = append(f.commands, command)
	return nil
}

// proxiesOf returns the proxy flags of a verb if any proxy is named, and otherwise nil.
func proxiesOf(cmd *cobra.Command) *proxyFlags {
	if !cmd.Flags().Changed("proxy") {
		return nil
	}
	return cmd.Flags().Lookup("proxy").Value.(*proxyFlags)
}

// addTo enters direct and each proxy on every route.
func (f *proxyFlags) addTo(options *replay.Options) error {
	if len(f.commands) == 0 {
		if f.api+f.prefix+f.base != "" || f.options.Stream || f.options.Timeout != 0 && f.options.Timeout != agent.DefaultTimeout {
			return errors.New("the --proxy-* flags need a --proxy")
		}
		return nil
	}
	settings, err := f.settings()
	if err != nil {
		return err
	}
	if distinct(options.Windows)*distinct(options.Reserves) > 1 {
		return errors.New("--proxy plays the recorded compactions, so a sweep of windows or reserves tells nothing: give one of each")
	}
	text := func(ctx context.Context, s *transcript.Session) (*logtext.Session, error) {
		return f.input.Text(ctx, s)
	}
	base := strings.TrimSuffix("/"+strings.Trim(f.base, "/"), "/")
	proxies := []*agent.Proxy{{Name: directRow, Options: settings, Text: text}}
	for _, command := range f.commands {
		named, err := agent.Parse(command)
		if err != nil {
			return fmt.Errorf("--proxy: %w", err)
		}
		proxies = append(proxies, &agent.Proxy{Name: named.Name, Command: named.Command, Base: base, Options: settings, Text: text})
	}
	for _, p := range proxies {
		if slices.ContainsFunc(options.Policies, func(c replay.Contender) bool { return c.Spec == p.Name }) || p.Name == replay.AsRecorded {
			return fmt.Errorf("--proxy: two rows would be called %s: choose another name", p.Name)
		}
		contender := bench.RealAgent(p.Name, p)
		contender.Kind = bench.Proxy
		options.Policies = append(options.Policies, contender)
	}
	return nil
}

func (f *proxyFlags) settings() (textplay.Options, error) {
	options := &f.options
	options.API = provider.API(strings.ToLower(f.api))
	switch {
	case !slices.Contains([]provider.API{"", provider.Messages, provider.Chat, provider.Responses}, options.API):
		return *options, errors.New("--proxy-api must be messages, chat or responses")
	case options.Timeout <= 0:
		return *options, errors.New("--proxy-timeout must be above 0")
	case f.prefix == "" || options.Prefix != nil:
		return *options, nil
	}
	data, err := os.ReadFile(f.prefix)
	if err == nil {
		options.Prefix, err = textplay.ParsePrefix(data)
	}
	if err != nil {
		err = fmt.Errorf("--proxy-prefix %s: %w", f.prefix, err)
	}
	return *options, err
}

// flagsFor are the flags that play one row again, or nil if that is no proxy's. Direct is played beside any proxy.
func (f *proxyFlags) flagsFor(cmd *cobra.Command, row string) (words []string) {
	for _, command := range f.commands {
		if name, _, _ := strings.Cut(command, "="); words == nil && (strings.TrimSpace(name) == row || row == directRow) {
			words = []string{"--proxy", shell.Word(command)}
		}
	}
	for _, name := range proxySettings {
		if words != nil && cmd.Flags().Changed(name) {
			words = append(words, shell.Word("--"+name+"="+cmd.Flags().Lookup(name).Value.String()))
		}
	}
	return words
}
