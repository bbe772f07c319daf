package replay

import (
	"fmt"
	"strings"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/spec"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay/internal/clairvoyant"
)

// AsRecorded names the reference row that shows what really happened.
const AsRecorded = "as-recorded"

// Clairvoyant names the reference row that knows which messages will be needed, and when the pauses come.
// Its one key, loss_usd, is the most that it pays to avoid one unit of lost context.
const Clairvoyant = "clairvoyant"

const (
	lossKey = "loss_usd"
	// defaultLossUSD is so high that it loses less than the policies that it is held against, and is still cheaper.
	defaultLossUSD = 0.5
)

// parseReference makes the contender of a spec that names one of the References.
func parseReference(text string) (Contender, error) {
	s, err := spec.Split(text)
	switch {
	case err != nil:
		return Contender{}, err
	case strings.EqualFold(s.Name, Clairvoyant):
		lossUSD, err := parseLossUSD(s)
		return bench.Planned(s.String(), func(s *routed.Session) (*policies.Policy, error) { return clairvoyant.Best(s, lossUSD) }), err
	case len(s.Settings) > 0:
		return Contender{}, fmt.Errorf("%s is what really happened, so it takes no settings", AsRecorded)
	}
	return bench.Recorded(AsRecorded), nil
}

func parseLossUSD(s spec.Spec) (float64, error) {
	if others := s.Without(lossKey).Settings; len(others) > 0 {
		return 0, fmt.Errorf("%s has no key %s: its only one is %s", Clairvoyant, others[0].Key, lossKey)
	}
	if !s.Has(lossKey) {
		return defaultLossUSD, nil
	}
	lossUSD, err := units.ParseNumber(s.Value(lossKey))
	if err != nil {
		return 0, fmt.Errorf("%s: %s: %w", Clairvoyant, lossKey, err)
	}
	if lossUSD < 0 {
		return 0, fmt.Errorf("%s: %s is a price, and cannot be negative", Clairvoyant, lossKey)
	}
	return lossUSD, nil
}
