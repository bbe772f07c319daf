package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// AsRecorded names the reference row that shows what really happened, at the catalog's prices.
const AsRecorded = "as-recorded"

func parseAsRecorded(c *Contender) error {
	if !strings.EqualFold(strings.TrimSpace(c.Spec), AsRecorded) {
		return fmt.Errorf("%s is what really happened, so it takes no settings", AsRecorded)
	}
	c.Spec, c.Player = AsRecorded, recordedPlayer{}
	return nil
}

type recordedPlayer struct{}

func (recordedPlayer) Play(_ context.Context, _ *routed.Session, scorer *routed.Scorer) error {
	scorer.PlayRecorded()
	return nil
}

// RecordedRequest is one billed request of a recorded session.
type RecordedRequest struct {
	Purpose metrics.Purpose
	// Call indexes the call that it is, or that it came before. After the last call, it is their number.
	Call  int
	Model string
	Usage estimator.Usage
	// Held is the messages that its prompt held. Whatever else the prompt had is the prefix and a summary.
	Held estimator.Prompt
	// Bill is zero unless Priced is set.
	Bill   simulator.Bill
	Priced bool
	// Modelled is set on a summary request whose usage the log lacks.
	Modelled bool
	// Miss is why a call read less from the cache than the one before left there, and MissUSD what that cost beyond a hit.
	// A miss that a compaction caused is simulator.MissRewrite. The first call has none.
	Miss    simulator.Miss
	MissUSD float64
	// WaitSeconds is its part of the metric wait_seconds.
	WaitSeconds float64
	// RereadUSD is the call's part of the modelled cost of reading again after recorded compactions. The calls' bills hold that already.
	RereadUSD float64
}

// RecordedOn lists every billed request of a session, in order. Their bills add up to the cost_usd of [AsRecorded].
// Prices that the route states hold for its own model, or for every model if it names none.
func RecordedOn(s *session.Session, route simulator.Spec) ([]RecordedRequest, error) {
	if len(s.Calls) == 0 {
		return nil, nil
	}
	onRoute, err := routed.New(s, route)
	if err != nil {
		return nil, err
	}
	requests := make([]RecordedRequest, 0, len(s.Calls)+len(s.Compactions))
	lastPrompt := 0
	onRoute.Recorded(func(r *routed.RecordedRequest) {
		var score metrics.Metrics
		score.Score(&r.Exchange)
		request := RecordedRequest{
			Purpose: r.Purpose, Call: r.Call, Model: r.Route.Name, Usage: r.Response.Usage, Held: slices.Clone(r.Held),
			Bill: r.Bill(), Priced: r.Route.Prices.Basis != catalog.PriceUnknown, Modelled: r.Modelled, WaitSeconds: score.WaitSeconds,
		}
		if r.Purpose == metrics.Call {
			if miss := r.Response.Miss; miss != "" && miss != simulator.MissFirst {
				request.Miss = miss
				request.MissUSD = missCost(&r.Exchange, lastPrompt)
			}
			request.RereadUSD = onRoute.LoggedRereadUSD(r.Call)
			lastPrompt = request.Usage.Prompt
		}
		requests = append(requests, request)
	})
	return requests, nil
}

// missCost is what a request paid for the tokens that the last one had left in the cache, beyond reading them.
func missCost(x *metrics.Exchange, lastPrompt int) float64 {
	usage, bill := &x.Response.Usage, x.Bill()
	missed := min(lastPrompt, usage.Prompt) - usage.CacheRead
	if missed <= 0 {
		return 0
	}
	paid := (bill.Uncached + bill.CacheWrite) / float64(usage.Prompt-usage.CacheRead)
	return float64(missed) * max(0, paid-x.Route.TokenPrices(usage.Prompt, false).CacheRead)
}
