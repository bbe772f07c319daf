package validation

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/internal/stats"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Effect is one thing that recorded compactions cost, beside what a route's defaults give for the same compactions.
type Effect struct {
	// Key is summary_tokens or summary_seconds, which are medians, or reread_calls or reread_tokens, which are means.
	Key string `json:"key"`
	// Within is how many calls after a compaction re-reads were counted in.
	Within int `json:"within_calls,omitempty"`
	// Compactions counts those that show the effect.
	Compactions int     `json:"compactions"`
	Measured    float64 `json:"measured"`
	// Interval is the 95% interval of Measured, over sessions. Too few sessions give none.
	Interval *[2]float64 `json:"interval,omitempty"`
	Default  float64     `json:"default"`
}

// observation is an effect at one compaction.
type observation struct{ measured, modelled float64 }

// rereadHorizons are the calls after a compaction in which re-reads are counted. More compactions have the first, and the
// second is the one that a route's settings state.
var rereadHorizons = []int{20, 40}

// fewestSessions is how many an interval needs: resampling fewer gives one that is far too narrow.
const fewestSessions = 5

// Effects lists the effects that some recorded compaction shows.
func Effects(recordings []*routed.Recording) []Effect {
	effects := []Effect{}
	add := func(effect Effect, center func([]float64) float64, bySession [][]observation) {
		if bySession = lists.Filter(bySession, func(observed []observation) bool { return len(observed) > 0 }); len(bySession) > 0 {
			effect.settle(bySession, center)
			effects = append(effects, effect)
		}
	}
	add(Effect{Key: "summary_tokens"}, median, lists.Map(recordings, summarySizes))
	add(Effect{Key: "summary_seconds"}, median, lists.Map(recordings, summaryTimes))
	for _, n := range rereadHorizons {
		calls, tokens := make([][]observation, len(recordings)), make([][]observation, len(recordings))
		for i, r := range recordings {
			calls[i], tokens[i] = measureRereads(r, n)
		}
		add(Effect{Key: "reread_calls", Within: n}, mean, calls)
		add(Effect{Key: "reread_tokens", Within: n}, mean, tokens)
	}
	return effects
}

func median(values []float64) float64 { return stats.Quantiles(values, 0.5)[0] }

func mean(values []float64) float64 { return floats.Sum(values) / float64(len(values)) }

func (e *Effect) settle(bySession [][]observation, center func([]float64) float64) {
	var measured, modelled []float64
	for _, o := range slices.Concat(bySession...) {
		measured = append(measured, o.measured)
		modelled = append(modelled, o.modelled)
	}
	e.Compactions = len(measured)
	e.Measured = metrics.Millionths(center(measured))
	e.Default = metrics.Millionths(center(modelled))
	if len(bySession) < fewestSessions {
		return
	}
	low, high := stats.Bootstrap(len(bySession), func(draws []float64) (float64, bool) {
		measured = measured[:0]
		for s, times := range draws {
			for i := range int(times) * len(bySession[s]) {
				measured = append(measured, bySession[s][i%len(bySession[s])].measured)
			}
		}
		return metrics.Millionths(center(measured)), true
	})
	e.Interval = &[2]float64{low, high}
}

// summariesOf lists the recorded compactions that wrote a summary, between two calls.
func summariesOf(r *routed.Recording) []session.Compaction {
	return lists.Filter(r.Compactions, func(c session.Compaction) bool { return c.Summarizes() && c.Call > 0 && c.Call < len(r.Calls) })
}

func summarySizes(r *routed.Recording) (sizes []observation) {
	for _, c := range summariesOf(r) {
		if tokens := cmp.Or(c.SummaryTokens, c.Summarizer.Output); tokens > 0 {
			sizes = append(sizes, observation{float64(tokens), float64(r.Model(c.Call - 1).SummaryTokens)})
		}
	}
	return sizes
}

// summaryTimes takes the logged time of a compaction. Where there is none, one in mid-run
// shows as a gap between two calls that is longer than the session's usual one.
func summaryTimes(r *routed.Recording) (times []observation) {
	for _, c := range summariesOf(r) {
		seconds := c.Duration.Seconds()
		if seconds == 0 && r.Has.Times && r.KnowsTurns() && !c.Manual && !r.AnswersUser(c.Call) {
			seconds = gapBefore(r, c.Call) - usualGap(r)
		}
		if seconds <= 0 {
			continue
		}
		route, prompt := r.Model(c.Call-1), r.Calls[c.Call-1].Usage.Prompt
		warm := estimator.Usage{Prompt: prompt + simulator.InstructionTokens, CacheRead: prompt, Output: route.SummaryTokens}
		times = append(times, observation{seconds, route.Latency.SummarySeconds(warm)})
	}
	return times
}

// gapBefore is the seconds from the call before to call i.
func gapBefore(r *routed.Recording, i int) float64 {
	return (r.Calls[i].At - r.Calls[i-1].At).Seconds()
}

// usualGap is the median gap before a call in mid-run.
func usualGap(r *routed.Recording) float64 {
	var gaps []float64
	for i := 1; i < len(r.Calls); i++ {
		if !r.AnswersUser(i) {
			gaps = append(gaps, gapBefore(r, i))
		}
	}
	return median(gaps)
}

// String names the effect in words.
func (e *Effect) String() string {
	switch e.Key {
	case "summary_tokens":
		return "tokens of a summary"
	case "summary_seconds":
		return "seconds of a summary"
	case "reread_calls":
		return fmt.Sprintf("extra calls that read again, in the next %d calls", e.Within)
	default:
		return fmt.Sprintf("extra tokens read again, in the next %d calls", e.Within)
	}
}
