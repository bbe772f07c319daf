package estimator

import "math"

// calibration is what a Gauge has learned from usage. A message is taken to weigh
// its framing plus a rate times its text. The sums start from priors, which a few calls outweigh.
type calibration struct {
	// Text and Tokens are the rough and the true tokens of the text seen so far.
	Text   float64 `json:"text"`
	Tokens float64 `json:"tokens"`
	// Framing is the tokens around a message beyond the prior, such as its ids and tags.
	Framing float64 `json:"framing"`
	// Excess is the most by which a large guess has lately been short, as a share of it, less the prior.
	Excess float64 `json:"excess"`
	// Hidden is what this run's replies weigh beyond their text: their reasoning.
	// Drops is set if the provider took that out of the prompt when the last run ended.
	Hidden int  `json:"hidden"`
	Drops  bool `json:"drops"`
}

const (
	// Code and logs are denser than 4 bytes a token under every tokenizer that we know.
	priorRate = 1.25
	// The prior rate counts as this many tokens of observed text, so one ordinary tool result outweighs it.
	priorText = 400
	// A message's role, delimiters and tool id come to about this many tokens.
	priorFraming = 12
	// Before any usage, the truth may be this share above a guess: 2 bytes a token is common.
	priorExcess = 0.6
	// The margin stays between a quarter of a guess, for a change of content, and 3 times it, which is a token a byte.
	leastExcess, mostExcess = 0.25, 3
	// excessMemory lets one bad guess fade from the margin in about ten large rounds.
	excessMemory = 0.9

	// smallText is the rough size under which a round says more of framing than of rate.
	smallText = 100
	// largeText caps the weight of one round, so that a single blob does not set the rate for good.
	largeText = 4000
	// rateMemory is the share of the evidence that outlasts each further round: the rate follows the last 30 or so.
	rateMemory = 0.97
	// framingStep bounds what one round changes. Such steps settle on the median, which a hidden reminder now and then does not move.
	framingStep = 4

	// Text has from 1 to 8 bytes a token, so length / 4 is at most this many times under or over the truth.
	mostUnderGuess, mostOverGuess = 4, 2
)

// text is a message's rough tokens, with about one more for each character outside ASCII.
func text(m *Measure) float64 { return float64(m.Bytes+2*m.NonASCII) / 4 }

func (c *calibration) rate() float64 { return (c.Tokens + priorRate*priorText) / (c.Text + priorText) }

// fixed is the part of a message's weight that does not go with its text.
func (c *calibration) fixed(m *Measure) float64 {
	return priorFraming + c.Framing + float64(m.imageTokens())
}

// The conversions around products keep processors from fusing them into sums, and so rounding differently.
func (c *calibration) guess(m *Measure) int {
	return int(math.Round(float64(c.rate()*text(m)) + c.fixed(m)))
}

// learn records that some messages, guessed to weigh one amount, made the prompt grow by another.
func (c *calibration) learn(messages []Measure, guessed, growth int) {
	var rough, fixed float64
	for i := range messages {
		rough += text(&messages[i])
		fixed += c.fixed(&messages[i])
	}
	if rough < smallText {
		halfError := float64(growth-guessed) / float64(2*max(1, len(messages)))
		c.Framing = max(-priorFraming, c.Framing+max(-framingStep, min(framingStep, halfError)))
		return
	}
	weight := min(1, largeText/rough)
	tokens := max(rough/mostOverGuess, min(rough*mostUnderGuess, float64(growth)-fixed))
	c.Text = float64(c.Text*rateMemory) + float64(weight*rough)
	c.Tokens = float64(c.Tokens*rateMemory) + float64(weight*tokens)
	if guessed > largeText/4 { // the error of a smaller guess is mostly framing
		excess := max(float64(growth-guessed)/float64(guessed), float64((priorExcess+c.Excess)*excessMemory))
		c.Excess = min(mostExcess, max(leastExcess, excess)) - priorExcess
	}
}

// learnDrop records how far a prompt fell short of its guess at the start of a run.
func (c *calibration) learnDrop(short int) {
	const telling = 200 // tokens of reasoning, below which a drop is lost in the noise
	if c.Hidden >= telling {
		c.Drops = short > c.Hidden/2
	}
	c.Hidden = 0
}

// margin is how far the truth may lie above a guess.
func (c *calibration) margin(guessed int) int {
	return int(float64(guessed) * (priorExcess + c.Excess))
}
