package replay

import (
	"context"
	"fmt"
	"strings"

	"github.com/ctxbench/ctxbench/internal/routed"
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
