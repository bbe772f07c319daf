package adapters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
	"github.com/ctxbench/ctxbench/simulator"
)

// Request is a call as the agent made it.
type Request[M any] struct {
	// Model is the one that the request names, and MaxOutput the tokens that it allows. Either may be unknown.
	Model     string
	MaxOutput int
	// Prefix is the text of the system prompt and of the tool definitions.
	Prefix []string
	// History is every other message.
	History []M
	// CacheLifetime is the one that the request asks for, if any.
	// SetsLifetime says that the adapter can ask for another.
	CacheLifetime time.Duration
	SetsLifetime  bool
	// These three are as in policies.Route.
	ColdSummaries, NoRenewals bool
	ThinkingBudget            int
	// Ask makes a request of the policy's own, for a summary or to keep the cache warm, and returns the whole answer.
	// It may be called from another goroutine, and after the agent's call has ended.
	Ask func(ctx context.Context, send Send[M]) (text string, usage policies.Usage, err error)
}

// Send says how a request to the provider differs from the agent's.
type Send[M any] struct {
	// Messages take the place of the Request's History.
	Messages []M
	// CacheLifetime, if set, is the one to ask for.
	CacheLifetime time.Duration
	// NeedsUsage says that an estimate will not do, so ask for usage where the provider reports it only on request.
	// It is set for a trace, for a server that may cut a prompt in silence, and once the window is half full.
	NeedsUsage bool

	// The rest are set only for Ask.

	// MaxOutput is the most tokens to allow.
	MaxOutput int
	// Bare leaves out the system prompt and the tools.
	Bare bool
	// Warming says that nobody will read the answer. Change nothing but the output limit, or the request will miss the cache.
	Warming bool
}

// routeFor is what the policy is told of a request's route: what a replay would tell it, unless the request leaves less room.
// It also reports whether the server may cut a prompt that is too long, which only its usage shows.
func routeFor[M any](options *Options, request *Request[M]) (route policies.Route, truncates bool, err error) {
	spec := options.Route
	spec.Model = cmp.Or(spec.Model, request.Model)
	if spec.Model == "" {
		return route, false, errors.New("the request names no model: set Options.Route.Model")
	}
	if spec.Summarizer.Model != "" || spec.Summarizer.Window > 0 {
		return route, false, errors.New("an adapter asks the agent's own model for summaries: leave Options.Route.Summarizer unset")
	}
	_, listed := catalog.Lookup(spec.Model)
	windowUnknown := !listed && spec.Window == 0 && spec.InputCap == 0
	if windowUnknown {
		spec.Window = 1 << 30 // the other facts cannot be settled without one
	}
	resolved, err := spec.Resolve(simulator.Recording{})
	if err != nil {
		return route, false, fmt.Errorf("Options.Route: %w", err)
	}
	route = routes.Of(resolved, request.CacheLifetime > resolved.Cache.Lifetime)
	if windowUnknown { // the provider's first rejection will tell
		route.Window, route.SummaryTokens = spec.ConfiguredWindow, spec.SummaryTokens
		if spec.OutputReserve == nil {
			route.Reserve = 0
		}
	}
	route.Reserve = max(route.Reserve, resolved.Capacity()-resolved.MaxPrompt(request.MaxOutput))
	route.ColdSummaries, route.NoRenewals, route.ThinkingBudget = request.ColdSummaries, request.NoRenewals, request.ThinkingBudget
	if !request.SetsLifetime {
		if p := options.Policy; p != nil && p.Cache.Lifetime > route.CacheLifetime && route.LongCache.Lifetime > route.CacheLifetime {
			return route, false, fmt.Errorf("this adapter cannot ask for cache_ttl=%v: ask for it in the request, "+
				"and state it in Options.Route.Cache.Lifetime", p.Cache.Lifetime)
		}
		route.ShortCache, route.LongCache = policies.CacheOffer{}, policies.CacheOffer{}
	}
	return route, !listed || resolved.Limit == catalog.LimitTruncate, nil
}
