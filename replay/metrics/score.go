package metrics

import (
	"cmp"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/simulator"
)

// Purpose says why a request was sent.
type Purpose uint8

const (
	// Call is the agent's own request.
	Call Purpose = iota
	// Summary asks for a summary of history.
	Summary
	// Upkeep only keeps the cache warm.
	Upkeep
	// Side is any other billed request, such as an advisor's or one for a title.
	Side
)

// Exchange is one request and the provider's answer to it.
type Exchange struct {
	Purpose Purpose
	// Route is where the request went. For a summary, that is the summarizer's.
	Route *simulator.Route
	// Response has the size of the reply as its Usage.Output.
	Response *simulator.Response
	// LongLife is set when the request asked for the cache's long lifetime.
	LongLife bool
	// LongWrites is the part of the cache writes that has the long lifetime, where a log states a mix. LongLife is then not set.
	LongWrites int
	// FeeUSD is what the provider charges beside tokens, as for its web searches. It counts as the cost of output.
	FeeUSD float64
	// Failed is set on a request that ended in a server's error, and so was not billed.
	Failed bool
	// Retry is set when a request for the same call has already been rejected.
	Retry bool
	// Idle is set when nobody waits for the answer.
	Idle bool
	// Took is how long a summary request took, where a log says. Otherwise the route's latency gives it.
	Took time.Duration
}

// Bill is the cost of an accepted request.
func (x *Exchange) Bill() simulator.Bill {
	usage := &x.Response.Usage
	bill := x.Route.BillTokens(usage.Prompt, usage.CacheRead, usage.CacheWrite, usage.Output, x.LongLife)
	bill.Output += x.FeeUSD
	if x.LongWrites > 0 {
		premium := x.Route.TokenPrices(usage.Prompt, true).CacheWrite - x.Route.TokenPrices(usage.Prompt, false).CacheWrite
		bill.CacheWrite += float64(float64(x.LongWrites) * premium)
	}
	return bill
}

// gaveNothing reports whether a request was sent, and was rejected, failed or got an empty reply.
func (x *Exchange) gaveNothing() bool {
	return x.Failed || x.Response.Size > 0 && x.Response.Usage.Output == 0
}

// Score adds to m all that a provider can see of one exchange, and returns its cost.
// It leaves alone what depends on the session: sessions, calls, compactions, and what was lost.
func (m *Metrics) Score(x *Exchange) float64 {
	response := x.Response
	switch {
	case x.Purpose == Summary:
		m.SummarizerCalls++
		if x.gaveNothing() {
			m.SummarizerFailures++
		}
	case x.Purpose == Upkeep:
		m.UpkeepCalls++
	case x.Purpose == Call && x.Retry:
		m.Retries++
	}
	if response.Rejection != nil {
		m.scoreRejection(response)
	}
	if response.Rejection != nil || x.Failed {
		m.wait(x, x.Route.Latency.Request.Seconds())
		return 0
	}

	usage := &response.Usage
	cost := m.pay(usage, x.Bill())
	m.TruncatedTokens += response.Size - usage.Prompt
	switch response.Miss {
	case cachemiss.Expired:
		m.Expiries++
	case cachemiss.Evicted:
		m.Evictions++
	default:
	}
	switch x.Purpose {
	case Call:
		m.scoreServed(x)
	case Summary:
		m.SummarizerUSD += cost
		m.wait(x, cmp.Or(x.Took.Seconds(), x.Route.Latency.SummarySeconds(*usage)))
	case Upkeep:
		m.UpkeepUSD += cost
	case Side:
		m.SideUSD += cost
	}
	return cost
}

func (m *Metrics) scoreRejection(response *simulator.Response) {
	m.RejectedTokens += response.Size
	switch {
	case response.Rejection.Unpaired:
		m.Unpaired++
	case response.Rejection.StaleThinking:
		m.StaleThinking++
	case response.Rejection.Overflowed():
		m.Overflows++
	default:
		m.InvalidRequests++
	}
}

func (m *Metrics) scoreServed(x *Exchange) {
	m.Served++
	switch {
	case x.Response.Rewritten && x.Retry:
		m.UnplannedBreaks++
	case x.Response.Rewritten:
		m.PlannedBreaks++
	}
	usage := &x.Response.Usage
	if usage.Prompt+usage.Output > x.Route.Window {
		m.TruncatedReplies++
	}
	if x.Response.Miss == cachemiss.Rewrite { // a cache that was cold anyway is no fault of the rewrite
		m.wait(x, x.Route.Latency.RefillSeconds(usage.Prompt-usage.CacheRead))
	}
}

func (m *Metrics) wait(x *Exchange, seconds float64) {
	if !x.Idle {
		m.WaitSeconds += seconds
	}
}

// pay adds the tokens and the bill of an accepted request, and returns its cost.
func (m *Metrics) pay(usage *estimator.Usage, bill simulator.Bill) float64 {
	m.UncachedTokens += usage.Prompt - usage.CacheRead - usage.CacheWrite
	m.CacheReadTokens += usage.CacheRead
	m.CacheWriteTokens += usage.CacheWrite
	m.OutputTokens += usage.Output
	m.UncachedUSD += bill.Uncached
	m.CacheReadUSD += bill.CacheRead
	m.CacheWriteUSD += bill.CacheWrite
	m.OutputUSD += bill.Output
	m.CostUSD = m.UncachedUSD + m.CacheReadUSD + m.CacheWriteUSD + m.OutputUSD
	m.TotalUSD = m.CostUSD + m.RereadUSD
	return bill.Total()
}
