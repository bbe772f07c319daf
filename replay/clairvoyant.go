package replay

import (
	"context"
	"fmt"
	"math"

	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay/internal/clairvoyant"
)

// Clairvoyant names the reference row that knows which messages will be needed, and when the pauses come.
// Its one key, loss_usd, is the most that it pays to avoid one unit of lost context.
const Clairvoyant = "clairvoyant"

const (
	lossKey = "loss_usd"
	// defaultLossUSD is so high that it loses less than the policies that it is held against, and is still cheaper.
	defaultLossUSD = 0.5
)

func parseClairvoyant(c *Contender) error {
	s, err := spec.Split(c.Spec)
	if err != nil {
		return err
	}
	if others := s.Without(lossKey).Settings; len(others) > 0 {
		return fmt.Errorf("%s has no key %s: its only one is %s", Clairvoyant, others[0].Key, lossKey)
	}
	lossUSD := defaultLossUSD
	if s.Has(lossKey) {
		if lossUSD, err = units.ParseNumber(s.Value(lossKey)); err != nil {
			return fmt.Errorf("%s: %s: %w", Clairvoyant, lossKey, err)
		}
		if lossUSD < 0 {
			return fmt.Errorf("%s: %s is a price, and cannot be negative", Clairvoyant, lossKey)
		}
	}
	c.Spec = s.String()
	c.ForSession = func(s *routed.Session) (*policies.Policy, error) { return bestPlan(s, lossUSD) }
	return nil
}

// bestPlan replays each clairvoyant plan, and returns the cheapest of those that serve the most calls.
func bestPlan(s *routed.Session, lossUSD float64) (*policies.Policy, error) {
	plans, err := clairvoyant.Policies(s, lossUSD)
	if err != nil {
		return nil, err
	}
	var best *policies.Policy
	served, cost := 0, math.Inf(1)
	for _, plan := range plans {
		score, err := playPolicy(context.Background(), s, plan, nil)
		if err != nil {
			return nil, err
		}
		if usd := score.TotalUSD + lossUSD*score.LostContext; score.Served > served || score.Served == served && usd < cost {
			best, served, cost = plan, score.Served, usd
		}
	}
	return best, nil
}
