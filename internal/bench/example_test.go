package bench_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/transcript"
)

// forgetful sends only the newest message of each call.
type forgetful struct{}

func (forgetful) Play(_ context.Context, s *routed.Session, scorer *routed.Scorer) error {
	provider := s.NewProvider()
	for i, call := range s.Calls {
		scorer.Begin(i)
		s.Advance(provider, i)
		request := s.Request(i)
		request.Prompt = estimator.Prompt{{From: call.Messages - 1, To: call.Messages}}
		response := provider.Send(s.Route(i), request)
		response.Usage.Output = s.Output(i)
		scorer.Score(&metrics.Exchange{Route: s.Route(i), Response: &response}, request.Prompt)
	}
	return nil
}

// Anything that makes a session's requests is scored as a policy is.
func ExamplePlayer() {
	synthetic := []*transcript.Session{fixtures.Turns(10, 1000, 1000, 1000)}
	result, err := replay.Run(context.Background(), synthetic, replay.Options{
		Policies: []replay.Contender{bench.RealAgent("forgetful", forgetful{})},
	})
	if err != nil {
		log.Fatal(err)
	}
	score := result.Results[0]
	fmt.Println(score.Served, "calls served,", score.PlannedBreaks, "cache breaks")
	// Output: 10 calls served, 9 cache breaks
}
