// Package number holds the numbers of logs and traces. It is apart from package input so that writing a trace links no reader.
package number

import (
	"math"
	"time"

	"github.com/ctxbench/ctxbench/transcript/session"
)

// Count is a number of tokens in a log. Some writers spell it 12.0.
type Count float64

// Int keeps an absurd count absurd, but safe to add up.
func (c Count) Int() int {
	const absurd = 4 * session.MaxTokens
	return int(max(-absurd, min(c, absurd)))
}

// FromMilliseconds converts whole milliseconds apart from the fraction, so that they stay exact.
func FromMilliseconds(ms float64) time.Duration {
	const most = float64(math.MaxInt64 / time.Millisecond)
	whole, fraction := math.Modf(max(-most, min(ms, most)))
	return time.Duration(whole)*time.Millisecond + time.Duration(math.Round(fraction*1e6))
}
