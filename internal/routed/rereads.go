package routed

import (
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/simulator"
)

// rereads models the calls and tokens that an agent would spend on reading lost context again.
// A replay cannot show them, since it makes only the recorded calls.
//
// There are two models, and each reproduces the mean that was measured at real compactions. perFold charges a fixed amount
// for each fold, spread over the next 40 calls. perLoss charges for each unit of lost context, so it also covers masking,
// and folds that keep little or much. Neither predicted single compactions better, so a session is charged the larger.
//
// Under both, an extra call reads the prompt from the cache and writes a short reply. An extra
// token is written to the cache once, and then read by every call until the next fold.
type rereads struct {
	perFold, perLoss rereadModel
	// sinceFold counts the calls since the last fold, or is 0 before the first.
	sinceFold int
}

type rereadCost struct{ calls, usd float64 }

type rereadModel struct {
	rereadCost
	// carried is the tokens that were read again, and are still in the prompt.
	carried float64
}

// foldCurve is the share of a fold's re-reads that has happened after some calls. It was measured up to 40, so it ends there.
var foldCurve = [...]struct {
	after         int
	calls, tokens float64
}{
	{0, 0, 0},
	{5, 0.67 / 2.8, 4500.0 / 9600},
	{10, 1.01 / 2.8, 6000.0 / 9600},
	{20, 1.76 / 2.8, 7900.0 / 9600},
	{40, 1, 1},
}

type foldShare struct{ calls, tokens float64 }

// foldShares has, for each call after a fold from the first, its part of the fold's extra calls and tokens.
var foldShares = func() (shares []foldShare) {
	for i, to := range foldCurve[1:] {
		from := foldCurve[i]
		width := float64(to.after - from.after)
		for range to.after - from.after {
			shares = append(shares, foldShare{(to.calls - from.calls) / width, (to.tokens - from.tokens) / width})
		}
	}
	return shares
}()

// RereadsAfterFold is the extra calls and tokens that one fold is charged once n calls have followed it.
func RereadsAfterFold(rates *simulator.Rereads, n int) (calls, tokens float64) {
	for _, share := range foldShares[:min(n, len(foldShares))] {
		calls += share.calls * rates.Calls
		tokens += share.tokens * float64(rates.Tokens)
	}
	return calls, tokens
}

// fold starts the count anew. What was read again before it is folded too.
func (r *rereads) fold() {
	r.sinceFold = 1
	r.shrink(0)
}

// shrink keeps a share of the carried tokens.
func (r *rereads) shrink(kept float64) {
	r.perFold.carried *= kept
	r.perLoss.carried *= kept
}

// serve charges one served call, which lost some context.
func (r *rereads) serve(route *simulator.Route, prompt int, longLife bool, lost float64) {
	if r.sinceFold == 0 && lost == 0 && r.perLoss.carried == 0 {
		return
	}
	each := route.TokenPrices(prompt, longLife)
	if route.Cache.Kind == catalog.CacheNone {
		each.CacheRead, each.CacheWrite = each.Uncached, each.Uncached
	}
	each.CacheWrite = max(each.CacheWrite, each.Uncached)
	rates := &route.Rereads
	perCall := float64(prompt)*each.CacheRead + float64(rates.Output)*each.Output
	if r.sinceFold > 0 {
		var share foldShare
		if r.sinceFold <= len(foldShares) {
			share = foldShares[r.sinceFold-1]
		}
		r.perFold.charge(share.calls*rates.Calls, share.tokens*float64(rates.Tokens), perCall, &each)
		r.sinceFold++
	}
	r.perLoss.charge(lost*rates.CallsPerLoss, lost*float64(rates.TokensPerLoss), perCall, &each)
}

func (m *rereadModel) charge(calls, tokens, perCall float64, each *simulator.Bill) {
	m.calls += calls
	m.usd += calls*perCall + tokens*each.CacheWrite + m.carried*each.CacheRead
	m.carried += tokens
}

// cost is the larger of the two models so far.
func (r *rereads) cost() rereadCost {
	return rereadCost{calls: max(r.perFold.calls, r.perLoss.calls), usd: max(r.perFold.usd, r.perLoss.usd)}
}

// beyond is a cost less the re-reads that the log's own compactions caused, which the recorded calls already include.
// If the replay has 10 re-read calls and the log had 4, then 60% of the cost is left.
// It goes by calls and not by dollars, because the log's prompts had other sizes than the replay's.
func (c rereadCost) beyond(logged rereadCost) rereadCost {
	met := 0.0
	if c.calls > 0 {
		met = logged.calls / c.calls
	} else if c.usd > 0 { // the route counts tokens alone
		met = logged.usd / c.usd
	}
	left := max(0, 1-met)
	return rereadCost{calls: left * c.calls, usd: left * c.usd}
}
