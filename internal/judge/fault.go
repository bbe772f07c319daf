package judge

import "github.com/ctxbench/ctxbench/replay/metrics"

// FaultKind is a way in which a call can go wrong for the agent's user.
type FaultKind struct {
	// Key is the metric that counts it. One and Many name it in a sentence.
	Key, One, Many string
	// Silent marks the kind that raises no error. Its metric is in tokens, and any number of them is one fault.
	Silent bool

	of func(*metrics.Metrics) int
}

// FaultKinds is the one definition of a fault, by which contenders are ranked.
//
// Of the other [Counts], sound designs have some: they leave the running request to a summary, or drop old history with none.
// What that loses is weighed in the trade.
func FaultKinds() []FaultKind { return faultKinds[:len(faultKinds):len(faultKinds)] }

var faultKinds = []FaultKind{
	{Key: "overflows", One: "overflow", Many: "overflows", of: func(m *metrics.Metrics) int { return m.Overflows }},
	{Key: "false_stops", One: "false stop", Many: "false stops", of: func(m *metrics.Metrics) int { return m.FalseStops }},
	{Key: "unpaired", One: "unpaired request", Many: "unpaired requests", of: func(m *metrics.Metrics) int { return m.Unpaired }},
	{
		Key: "stale_thinking", One: "request with stale thinking", Many: "requests with stale thinking",
		of: func(m *metrics.Metrics) int { return m.StaleThinking },
	},
	{
		Key: "truncated_replies", One: "truncated reply", Many: "truncated replies",
		of: func(m *metrics.Metrics) int { return m.TruncatedReplies },
	},
	{Key: "invalid_requests", One: "invalid request", Many: "invalid requests", of: func(m *metrics.Metrics) int { return m.InvalidRequests }},
	{Key: "runaways", One: "endless loop", Many: "endless loops", of: func(m *metrics.Metrics) int { return m.Runaways }},
	{Key: "unsent_messages", One: "unsent message", Many: "unsent messages", of: func(m *metrics.Metrics) int { return m.UnsentMessages }},
	{
		Key: "lost_requests", One: "lost request of the user", Many: "lost requests of the user",
		of: func(m *metrics.Metrics) int { return m.LostRequests },
	},
	{
		Key: "prefix_losses", One: "loss of instructions or tools", Many: "losses of instructions or tools",
		of: func(m *metrics.Metrics) int { return m.PrefixLosses },
	},
	{
		Key: "truncated_tokens", One: "silently truncated token", Many: "silently truncated tokens", Silent: true,
		of: func(m *metrics.Metrics) int { return m.TruncatedTokens },
	},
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
		if faultKinds[i].Silent {
			count = min(1, count)
		}
		total += count
	}
	return total
}

// FaultRate is the faults for each call.
func FaultRate(scores []Score) Rate {
	counts := make([]float64, len(scores))
	calls := make([]float64, len(scores))
	for i := range scores {
		counts[i] = float64(scores[i].Faults)
		calls[i] = float64(scores[i].Calls)
	}
	return newRate(counts, calls)
}
