package limit

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/units"
)

// UsageCheck judges the prompt sizes that a provider reports, each in the light of those before it.
type UsageCheck struct {
	// Reported is the last report if that was not believed, and Estimate what was expected in its place.
	Reported int `json:"reported,omitempty"`
	Estimate int `json:"estimate,omitempty"`
	// Peak is the largest prompt that was reported and believed.
	Peak int `json:"peak,omitempty"`
	// Shortfalls counts the calls in which text went missing, and Missing adds it up, since Peak was ShortAt.
	Shortfalls int `json:"shortfalls,omitempty"`
	Missing    int `json:"missing,omitempty"`
	ShortAt    int `json:"short_at,omitempty"`
	// MayShrink allows the next report to be smaller than expected, as after a change of tokenizer.
	MayShrink bool `json:"may_shrink,omitempty"`
}

// Report is the size that a provider gave for a prompt, with what the policy knew when it sent that.
type Report struct {
	Size, Estimate int
	// Window is the known window, or 0.
	Window int
	// Trusting is set for a policy that does not learn. Like the agent that it models, it takes a low figure at its word.
	Trusting bool
}

// Verdict is what a UsageCheck makes of a report.
type Verdict uint8

const (
	// Believed is a size to learn from.
	Believed Verdict = iota
	// Doubted is a size that the prompt cannot have.
	Doubted
	// Truncated is a size which shows that the provider read only part of the prompt.
	Truncated
)

// smallestWindow is the least that any server is run with. A smaller report is no sign of truncation.
const smallestWindow = 2000

// Judge says whether to believe a report. Say that the last call was reported as 20,000 tokens,
// and that this one adds a guessed 2,000. The prompt can then weigh from 21,000 to 40,000.
//
//   - 24,000 is believed.
//   - 90,000 is doubted. If the next call adds 2,000 more and is reported as 92,000, that is
//     believed: the two agree, so something has grown that the host does not measure.
//     98,000 is not: it has grown four times as fast as the prompt, as a sum over four passes would.
//   - 20,000 misses 1,000 tokens, which is little, and is believed. Three such calls in which the prompt does not grow are Truncated.
//   - 10,000 misses more than it holds, and is Truncated at once.
//   - 3,000 is under half of the largest prompt so far, to which no server truncates. It is doubted.
func (u *UsageCheck) Judge(g *estimator.Gauge, p estimator.Prompt, r Report) Verdict {
	excess, missing := g.Outside(p, r.Size)
	switch {
	case excess > 0:
		if u.agreesWithDoubted(r) && !u.multiplies(r) && (r.Window == 0 || r.Size <= r.Window) {
			return Believed
		}
	case missing == 0 || u.MayShrink || u.agreesWithDoubted(r) && r.Size >= smallestWindow:
		return Believed
	case u.truncates(r.Size, missing):
		u.Reset()
		return Truncated
	case r.Trusting || missing < max(smallestWindow, r.Size/2):
		return Believed
	}
	u.Reported, u.Estimate = r.Size, r.Estimate
	return Doubted
}

// Believe records a size that was learned from, or 0 if the provider gave none.
func (u *UsageCheck) Believe(size int) {
	u.Reported = 0
	u.MayShrink = u.MayShrink && size <= 0
	u.Peak = max(u.Peak, size)
	if u.Peak > u.ShortAt+u.ShortAt/20 { // the prompt grows past where it seemed to stall
		u.Shortfalls, u.Missing = 0, 0
	}
}

// Reset forgets all but the largest prompt.
func (u *UsageCheck) Reset() { *u = UsageCheck{Peak: u.Peak} }

// agreesWithDoubted reports whether a size has grown from the last, doubted one much as the prompt has.
func (u *UsageCheck) agreesWithDoubted(r Report) bool {
	const slack = 1000 // tokens of reminders and framing that one round can add unseen
	grown, expected := r.Size-u.Reported, r.Estimate-u.Estimate
	return u.Reported > 0 && expected > 0 && grown >= expected/2 && grown <= 4*expected+slack
}

// multiplies reports whether a size has grown more like a multiple of the prompt than like the prompt itself.
func (u *UsageCheck) multiplies(r Report) bool {
	const fewestPasses = 1.8 // two, less what the estimate may be off by
	factor := float64(u.Reported) / float64(max(1, u.Estimate))
	return u.Peak > 0 && factor >= fewestPasses && float64(r.Size-u.Reported) > float64(r.Estimate-u.Estimate)*(1+factor)/2
}

// truncates records that a report misses some of what was sent, and says whether the provider is cutting prompts short.
//
// Servers cut a prompt to their limit or to half of it, so a report under half of the largest so far is no sign. Otherwise one
// report is enough if what it misses is half of its size. So are three that together miss a tenth, while the prompt does not grow.
func (u *UsageCheck) truncates(reported, missing int) bool {
	const nearlyHalf = 0.45
	if reported < max(smallestWindow, units.Share(nearlyHalf, u.Peak)) {
		return false
	}
	if u.Shortfalls == 0 {
		u.ShortAt = max(u.Peak, reported)
	}
	u.Shortfalls++
	u.Missing += missing
	return missing >= reported/2 || u.Shortfalls >= 3 && u.Missing >= max(smallestWindow/2, u.ShortAt/10)
}
