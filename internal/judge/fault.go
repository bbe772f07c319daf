package judge

import (
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// FaultKind is a way in which a call can go wrong for the agent's user.
type FaultKind struct {
	// Metric counts it. If that is in tokens, any number of them is one fault.
	metrics.Metric
	// One and Many name it in a sentence.
	One, Many string
}

// FaultKinds is the one definition of a fault, by which contenders are ranked.
//
// Of the other [Counts], sound designs have some: they leave the running request to a summary, or drop old history with none.
// What that loses is weighed in the trade.
func FaultKinds() []FaultKind { return faultKinds[:len(faultKinds):len(faultKinds)] }

var faultKinds = []FaultKind{
	{metrics.MustFind("overflows"), "overflow", "overflows"},
	{metrics.MustFind("false_stops"), "false stop", "false stops"},
	{metrics.MustFind("unpaired"), "unpaired request", "unpaired requests"},
	{metrics.MustFind("stale_thinking"), "request with stale thinking", "requests with stale thinking"},
	{metrics.MustFind("truncated_replies"), "truncated reply", "truncated replies"},
	{metrics.MustFind("invalid_requests"), "invalid request", "invalid requests"},
	{metrics.MustFind("runaways"), "endless loop", "endless loops"},
	{metrics.MustFind("unsent_messages"), "unsent message", "unsent messages"},
	{metrics.MustFind("lost_requests"), "lost request of the user", "lost requests of the user"},
	{metrics.MustFind("prefix_losses"), "loss of instructions or tools", "losses of instructions or tools"},
	{metrics.MustFind("truncated_tokens"), "silently truncated token", "silently truncated tokens"},
}

func (kind *FaultKind) of(m *metrics.Metrics) int {
	count, _ := kind.Of(m)
	return int(count)
}

// Fault is a kind of fault, and the value of its metric.
type Fault struct {
	FaultKind
	Count int
}

// Faults lists the kinds of fault that a score has.
func Faults(m *metrics.Metrics) []Fault {
	var found []Fault
	for _, kind := range faultKinds {
		if count := kind.of(m); count > 0 {
			found = append(found, Fault{kind, count})
		}
	}
	return found
}

// FaultCount adds up the faults of every kind.
func FaultCount(m *metrics.Metrics) int {
	total := 0
	for i := range faultKinds {
		count := faultKinds[i].of(m)
		if faultKinds[i].Unit == metrics.Tokens {
			count = min(1, count)
		}
		total += count
	}
	return total
}

// FaultRate is the faults for each call.
func FaultRate(scores []Score) Rate {
	counts := lists.Map(scores, func(s Score) float64 { return float64(s.Faults) })
	return newRate(counts, lists.Map(scores, func(s Score) float64 { return float64(s.Calls) }))
}
