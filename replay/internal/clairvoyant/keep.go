package clairvoyant

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// keepUntil decides the last call that must hold each message.
//
// A call is served if each identifier that it uses is in some message that it holds. Holding a message costs its
// size at each call, and leaving a call unserved costs lossUSD and its re-reads. Starting with everything held for
// ever, each message in turn gets the last call that is cheapest while the others stay as they are. Large messages go
// first, which leaves an identifier to a small one that has it too. Where what is held would not fit the window,
// holding is made dearer at those calls, and the search is repeated.
func (f *future) keepUntil(lossUSD float64) []int {
	const (
		// passes lets a message take up what another has let go.
		passes = 3
		// Doubling a price this often takes it past any loss that is worth avoiding.
		doublings = 12
		// fill leaves the schedule some room, so that it need not rewrite at every call.
		fill = 0.8
	)
	k := newKeeper(f, lossUSD)
	prices := make([]float64, len(f.calls))
	for i, c := range f.calls {
		read, write := f.prices(i, 0)
		prices[i] = min(write, read*float64(1+c.renewals))
		if c.cold {
			prices[i] = write
		}
	}
	for range doublings {
		k.setPrices(prices)
		for range passes {
			for _, m := range k.largestFirst {
				k.until[m] = k.cheapestUntil(m)
			}
		}
		fits := true
		for i, held := range k.heldSizes() {
			if float64(held) > fill*float64(f.calls[i].room-f.session.Prefix.Size) {
				prices[i] *= 2
				fits = false
			}
		}
		if fits {
			break
		}
	}
	return k.until
}

type keeper struct {
	*future
	// atLeast is the last call that must hold each message, whatever that costs.
	until, atLeast []int
	largestFirst   []int
	// users lists, for each message, the calls that use an identifier of it.
	users [][]int
	// loss is what each call costs if it is not served, and carried what one token costs from the start through each call.
	loss, carried []float64
}

func newKeeper(f *future, lossUSD float64) *keeper {
	k := &keeper{future: f, atLeast: f.mustKeep(), users: make([][]int, len(f.messages))}
	for m := range f.messages {
		k.until = append(k.until, len(f.calls))
		k.largestFirst = append(k.largestFirst, m)
	}
	slices.SortStableFunc(k.largestFirst, func(a, b int) int { return cmp.Compare(f.messages[b].size, f.messages[a].size) })
	for i := range f.calls {
		rates := &f.session.Route(i).Rereads
		k.loss = append(k.loss, lossUSD+f.rereadCost(i, min(f.calls[i].size, f.calls[i].room), rates.CallsPerLoss, rates.TokensPerLoss))
		for _, holders := range f.session.Calls[i].Needs {
			for _, m := range holders {
				if users := k.users[m]; len(users) == 0 || users[len(users)-1] != i {
					k.users[m] = append(users, i)
				}
			}
		}
	}
	return k
}

// mustKeep holds each message for its first ten calls, and the old text of each edit until that edit.
func (f *future) mustKeep() []int {
	const recentCalls = 10
	until := make([]int, len(f.messages))
	for m, message := range f.messages {
		until[m] = min(message.first+recentCalls, len(f.calls)) - 1
	}
	for i := range f.calls {
		for _, holders := range f.session.Calls[i].Edits {
			further := func(m int32) int { return f.messages[m].size * max(0, i-until[m]) }
			cheapest := slices.MinFunc(holders, func(a, b int32) int { return cmp.Compare(further(a), further(b)) })
			until[cheapest] = max(until[cheapest], i)
		}
	}
	return until
}

func (k *keeper) setPrices(prices []float64) {
	k.carried = floats.CumSum(make([]float64, len(prices)), prices)
}

// cheapestUntil is the last call to hold message m, weighing what that costs against the calls that only it can serve.
func (k *keeper) cheapestUntil(m int) int {
	message := &k.messages[m]
	until := k.atLeast[m]
	saved, best := 0.0, 0.0
	for _, i := range k.users[m] {
		if i <= k.atLeast[m] || !k.decides(m, i) {
			continue
		}
		saved += k.loss[i]
		if gain := saved - float64(message.size)*(k.carried[i]-k.carried[k.atLeast[m]]); gain > best {
			until, best = i, gain
		}
	}
	return until
}

// decides reports whether call i is served with message m, and not without it.
func (k *keeper) decides(m, i int) bool {
	needed := false
	for _, holders := range k.session.Calls[i].Needs {
		if slices.ContainsFunc(holders, func(other int32) bool { return int(other) != m && k.until[other] >= i }) {
			continue
		}
		if !slices.Contains(holders, int32(m)) {
			return false
		}
		needed = true
	}
	return needed
}

// heldSizes is the size, at each call, of the older messages that it must hold.
func (k *keeper) heldSizes() []int {
	held := make([]int, len(k.calls)+1)
	for m, message := range k.messages {
		held[message.first+1] += message.size
		held[k.until[m]+1] -= message.size
	}
	for i := 1; i < len(held); i++ {
		held[i] += held[i-1]
	}
	return held[:len(k.calls)]
}
