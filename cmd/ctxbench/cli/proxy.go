package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/cmd/ctxbench/internal/agent"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/textplay"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
)

// directRow plays the same text as the proxies, with none.
const directRow = "direct"

// proxyFlags name proxies to play the recorded text through.
type proxyFlags struct {
	commands          []string
	api, prefix, base string
	options           textplay.Options
}

func (v *verb) addProxies() {
	flags, f := v.Flags(), &v.replays.proxies
	flags.StringArrayVar(&f.commands, "proxy", nil,
		"send the logs' text through a proxy, given as `NAME=COMMAND`, which listens at $CTXBENCH_PORT and forwards to $CTXBENCH_UPSTREAM (repeatable)")
	flags.StringVar(&f.api, "proxy-api", "", "the `API` to speak to the proxy: messages, chat or responses (default: that of the model's provider)")
	flags.BoolVar(&f.options.Stream, "proxy-stream", false, "ask the proxy for streamed replies")
	flags.Var(pathFlag{path: &f.prefix}, "proxy-prefix", "take the system prompt and tools, which logs lack, from the captured request in `FILE`")
	flags.StringVar(&f.base, "proxy-base", "", "a `PATH` that the proxy wants before /v1, such as /anthropic")
	flags.DurationVar(&f.options.Timeout, "proxy-timeout", agent.DefaultTimeout, "the longest `TIME` that a proxy may take to start, or to answer one call")
}

// enterProxies enters direct and each proxy on every route.
func (v *verb) enterProxies(options *replay.Options) error {
	f := &v.replays.proxies
	f.options.API = provider.API(strings.ToLower(f.api))
	switch {
	case len(f.commands) == 0 && len(v.settingsOf("proxy")) > 0:
		return errors.New("the --proxy-* flags need a --proxy")
	case len(f.commands) == 0:
		return nil
	case !slices.Contains([]provider.API{"", provider.Messages, provider.Chat, provider.Responses}, f.options.API):
		return errors.New("--proxy-api must be messages, chat or responses")
	case f.options.Timeout <= 0:
		return errors.New("--proxy-timeout must be above 0")
	case v.routes.windows.variants()*v.routes.reserves.variants() > 1:
		return errors.New("--proxy plays the recorded compactions, so a sweep of windows or reserves tells nothing: give one of each")
	}
	if err := f.loadPrefix(); err != nil {
		return fmt.Errorf("--proxy-prefix %s: %w", f.prefix, err)
	}
	commands := []agent.Command{{Name: directRow}}
	for _, text := range f.commands {
		command, err := agent.Parse(text)
		if err != nil {
			return fmt.Errorf("--proxy: %w", err)
		}
		commands = append(commands, command)
	}
	text := func(ctx context.Context, s *transcript.Session) (*logtext.Session, error) {
		return v.input.Text(ctx, s)
	}
	base := strings.TrimSuffix("/"+strings.Trim(f.base, "/"), "/")
	for _, command := range commands {
		row := bench.RealAgent(command.Name, &agent.Proxy{Command: command, Base: base, Options: f.options, Text: text})
		row.Kind = bench.Proxy
		if err := enter(options, "proxy", row); err != nil {
			return err
		}
	}
	return nil
}

func (f *proxyFlags) loadPrefix() error {
	if f.prefix == "" || f.options.Prefix != nil {
		return nil
	}
	data, err := os.ReadFile(f.prefix)
	if err == nil {
		f.options.Prefix, err = textplay.ParsePrefix(data)
	}
	return err
}
