package replay_test

import (
	"math"
	"testing"

	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// oneRun is a user's message and two rounds. [foldOnce] folds all but the second round at call 3, and four calls follow in that run.
func oneRun() *script {
	return prefix(1000).user(1000).call(1000).results(20_000).call(1000).results(6000).quiet(5)
}

func TestAPolicyIsCountedForWhatItsPromptsLack(t *testing.T) {
	route := plainRoute(100_000, 0)
	oneRun().play(t, "none", route).has(scores{"absent_requests": 0, "unseen_drops": 0, "unseen_replies": 0})
	oneRun().play(t, foldOnce, route).has(scores{"absent_requests": 5, "unseen_drops": 0, "unseen_replies": 0, "lost_requests": 0})
	dropped := oneRun().play(t, foldOnce+",summary=off", route).
		has(scores{"absent_requests": 5, "unseen_drops": 1, "unseen_replies": 1, "lost_requests": 1, "unsent_messages": 0, "misordered": 0})
	expect(t, "cause", *dropped.Score.Findings.Find(finding.NoSummary), finding.Finding{Code: finding.NoSummary, Call: 3, Compaction: 3, Count: 1})
	expect(t, "what changed first", dropped.step(3).Changed, "message 1")

	// A new message of the user is the running request from then on.
	oneRun().call(10).user(10).quiet(3).play(t, foldOnce, route).has(scores{"absent_requests": 6})
}

func TestARecordingCannotShowWhatItsPromptsHeld(t *testing.T) {
	recorded := oneRun().play(t, replay.AsRecorded, plainRoute(100_000, 0))
	_, certainty := metrics.MustFind("absent_requests").Of(&recorded.Score.Metrics)
	expect(t, "certainty", certainty, metrics.Unknown)
}

func TestAShortSummaryEarnsLessCredit(t *testing.T) {
	// The request has 23,150 tokens, and 2.9% of that is 671.
	route := plainRoute(100_000, 0)
	for tokens, gutted := range map[int]float64{50: 1, 300: 0, 671: 0, 3000: 0} {
		route.SummaryTokens = tokens
		credit := math.Sqrt(min(1, float64(tokens)/671))
		foldable().call(10).uses(0).play(t, foldOnce, route).has(scores{"lost_context": metrics.Millionths(1 - 0.84*credit), "gutted_summaries": gutted})
	}
}

func TestAPolicyThatRetriesWithoutEndIsARunaway(t *testing.T) {
	foldable().call(10).play(t, "none:retries=50", plainRoute(29_000, 0)).has(scores{"runaways": 1, "overflows": 21, "served": 2})
}
