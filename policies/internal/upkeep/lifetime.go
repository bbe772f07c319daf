package upkeep

import "time"

// These describe a conversation until its own calls show otherwise. They are from 24,000 calls of public coding sessions.
const (
	// priorWeight is how many observed calls the usual growth and pauses count as.
	priorWeight = 100
	// usualGrowth is the tokens that a call adds.
	usualGrowth = 1500
)

// usualPauses has the share of calls that follow a pause of about some length. All others follow at once.
var usualPauses = []struct {
	length time.Duration
	share  float64
}{
	{7 * time.Minute, 0.009},
	{12 * time.Minute, 0.003},
	{25 * time.Minute, 0.0045},
	{3 * time.Hour, 0.0035},
}

// Forecast is what the cost of a cache's lifetime depends on.
type Forecast struct {
	// Pauses has the pause before each of the latest calls, and ends with the one before the call at hand.
	Pauses []time.Duration
	// Size is that of the prompt. Grown is the tokens that Calls calls have added to the history.
	Size, Grown, Calls int
	KeepWarm           time.Duration
	ReadPrice          float64
}

// Cost is what writes and renewals should cost over the calls to come, under a lifetime with some price for a write.
func (f *Forecast) Cost(lifetime time.Duration, writePrice float64) float64 {
	// horizon is about the calls that a cache serves before it is cold again, or the conversation ends.
	const horizon = 40
	pauses := 0.0
	for _, usual := range usualPauses {
		pauses += priorWeight * usual.share * f.pauseCost(usual.length, lifetime, writePrice)
	}
	for _, pause := range f.Pauses {
		pauses += f.pauseCost(pause, lifetime, writePrice)
	}
	perCall := pauses / (priorWeight + float64(len(f.Pauses)-1))
	size := float64(f.Size)
	growth := horizon * (priorWeight*usualGrowth + float64(f.Grown)) / (priorWeight + float64(f.Calls))
	return (size+growth)*writePrice + horizon*perCall*(size+growth/2)
}

// pauseCost is what a pause adds to the price of each token: its renewals, and a new write if they do not last.
func (f *Forecast) pauseCost(pause, lifetime time.Duration, writePrice float64) float64 {
	if lifetime <= 0 {
		return 0
	}
	interval := renewalInterval(lifetime)
	renewals := min(pause, f.KeepWarm) / interval
	cost := float64(renewals) * f.ReadPrice
	if pause > renewals*interval+lifetime {
		cost += writePrice - f.ReadPrice
	}
	return cost
}
