package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/serve"
	"github.com/ctxbench/ctxbench/simulator"
)

func serveCommand() *cobra.Command {
	v := &verb{Command: &cobra.Command{
		Use:   "serve --route NAME",
		Short: "Serve the simulated provider over HTTP, as the APIs of OpenAI, Anthropic and Google",
		Long: `serve answers with filler text, and enforces the window, the cache and the rules of one model as its
provider does. Point an agent's base URL at it, to test what that agent does at an overflow without
paying for one.`,
		Example: `  ctxbench serve --route claude-sonnet-4-5 --window 32k
  ctxbench serve --route gpt-5 --addr 127.0.0.1:0 --reply-tokens 1000`,
		Args: cobra.NoArgs,
	}}
	var options serve.Options
	v.addRoutes()
	flags := v.Flags()
	addr := flags.String("addr", "127.0.0.1:8787", "listen on `HOST:PORT`; port 0 picks a free one")
	var replyTokens countsFlag
	flags.Var(&replyTokens, "reply-tokens", fmt.Sprintf("the size of each reply, in tokens (default %d)", serve.DefaultReplyTokens))
	flags.BoolVar(&options.CountByLength, "count-by-length", false, "count a message as its bytes / 4, so that a test can do arithmetic")
	flags.IntVar(&options.ToolRounds, "tool-rounds", 0, "after each user message, have `N` replies call a tool, which the agent will really run")
	flags.StringVar(&options.Tool, "tool", "", "the `NAME` of the tool to call (default: the first on offer)")
	flags.StringVar(&options.ToolArguments, "tool-arguments", "", "that tool's arguments as `JSON` (default: filler)")
	return v.runs(func() error {
		route, err := v.oneRoute()
		if err != nil {
			return err
		}
		for _, n := range replyTokens {
			if options.ReplyTokens = n; n < 1 || n > provider.MaxReplyTokens || len(replyTokens) > 1 {
				return fmt.Errorf("--reply-tokens takes one count from 1 to %d", provider.MaxReplyTokens)
			}
		}
		if json.Unmarshal([]byte(cmp.Or(options.ToolArguments, "{}")), new(map[string]any)) != nil {
			return errors.New("--tool-arguments must be a JSON object")
		}
		host, port, err := net.SplitHostPort(*addr)
		if err != nil {
			return fmt.Errorf("--addr takes HOST:PORT: %w", err)
		}
		// A bare :PORT stays on loopback. To listen everywhere, say 0.0.0.0.
		listener, err := new(net.ListenConfig).Listen(v.Context(), "tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
		if err != nil {
			return err
		}
		if route.Warning != "" {
			tell(v.Command, "warning: "+route.Warning)
		}
		tell(v.Command, fmt.Sprintf("serving %s with a window of %d at http://%s", cmp.Or(route.Name, "a model"), route.Capacity(), listener.Addr()))
		return httpapi.Serve(v.Context(), listener, serve.NewHandler(route, options))
	})
}

// oneRoute resolves the only route that the flags, or else the config file, name.
func (v *verb) oneRoute() (*simulator.Route, error) {
	named, err := v.namedRoutes()
	if err != nil {
		return nil, err
	}
	named = firstOf(named, v.config.Routes)
	if len(named) != 1 || len(v.routes.windows) > 1 || len(v.routes.reserves) > 1 || named[0].Model == "" && named[0].Window == 0 {
		return nil, errors.New("serve takes one --route: a model from `ctxbench list routes`, or a route of the config file")
	}
	spec := named[0].Spec
	for _, window := range v.routes.windows {
		spec = spec.WithWindow(window)
	}
	for _, reserve := range v.routes.reserves {
		spec.OutputReserve = &reserve
	}
	return spec.Resolve(simulator.Recording{Prices: v.config.Prices})
}
