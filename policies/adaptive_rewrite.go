package policies

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
)

// removal is a rewrite, a way for adaptive to shorten the prompt: it removes what is worth less than a price for each token and call.
type removal struct {
	price float64
	// folded counts the appraised messages that go into a summary. Results after them may be masked.
	folded int
	// freed is the tokens that it removes, and lost their worth.
	freed int
	lost  float64
}

func (r *removal) masks(m *appraised) bool { return m.worth < r.price*float64(m.maskable) }

// unsummarized is the worth that a fold loses of a message.
func (m *appraised) unsummarized() float64 {
	// summarized is the share of what a reply names that a summary keeps: from 30% of its arguments to 65% of its prose.
	const summarized = 0.4
	if m.role == estimator.Assistant {
		return m.worth * (1 - summarized)
	}
	return m.worth
}

// weigh fills in what a rewrite frees and loses.
func (p *appraisal) weigh(r removal) removal {
	for i := range p.messages {
		switch m := &p.messages[i]; {
		case i < r.folded:
			r.freed += m.weight
			r.lost += m.unsummarized()
		case r.masks(m):
			r.freed += m.maskable
			r.lost += m.worth
		}
	}
	return r
}

// mask is the rewrite that masks each result that is worth less than it costs.
func (p *appraisal) mask() removal { return p.weigh(removal{price: p.carryingPrice()}) }

// foldAt is the fold that keeps the tail which earns most beyond its price, once masked.
func (p *appraisal) foldAt(price float64) removal {
	r := removal{price: price, folded: len(p.messages)}
	earns, most := 0.0, 0.0
	for i := range slices.Backward(p.messages) {
		m := &p.messages[i]
		if r.masks(m) {
			earns -= price * markerTokens
		} else {
			earns += m.unsummarized() - price*float64(m.weight)
		}
		if earns > most && m.role != estimator.Tool && p.longTails {
			r.folded, most = i, earns
		}
	}
	return p.weigh(r)
}

// fold is the fold whose cycle costs least, of those that leave no more than the target.
// Where room is short, that keeps less than is worth its cost, as a fuller prompt must be rewritten sooner.
func (p *appraisal) fold() removal {
	// The price rises by a third at a time, until nothing could be worth it.
	const rise, rises = 4.0 / 3, 100
	history := p.view.History()
	best := p.foldAt(p.carryingPrice())
	for next, n := best, 0; n < rises && next.folded < len(p.messages); n++ {
		next = p.foldAt(next.price * rise)
		if best.folded > 0 && history-best.freed <= p.target && p.cycleCost(next) > p.cycleCost(best) {
			break
		}
		best = next
	}
	return best
}

// addMasks puts a rewrite's masks in a plan.
func (p *appraisal) addMasks(r removal, plan *Plan) {
	for i := r.folded; i < len(p.messages); i++ {
		if m := &p.messages[i]; r.masks(m) {
			plan.Clip(m.index, 0)
		}
	}
}

// firstKept is the message at which a fold's tail starts.
func (p *appraisal) firstKept(r removal) int {
	if r.folded < len(p.messages) {
		return p.messages[r.folded].index
	}
	return p.tail
}
