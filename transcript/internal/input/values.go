package input

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/transcript/internal/number"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// OrZero is the value of a field that a log may leave out.
func OrZero[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}

// AnyNumber reads a number, which OTLP may write as a string. Anything else is 0.
func AnyNumber(value any) float64 {
	if text, ok := value.(string); ok {
		n, _ := strconv.ParseInt(text, 10, 64)
		return float64(n)
	}
	n, _ := value.(float64)
	return n
}

// AnyTime reads a time that is text or a Unix time. Anything else is the zero time.
func AnyTime(value any) time.Time {
	if n, ok := value.(float64); ok && n > 0 {
		return UnixTime(n)
	}
	text, _ := value.(string)
	return ParseTime(text)
}

// UnixTime reads seconds, milliseconds, microseconds or nanoseconds since 1970, by their size.
func UnixTime(n float64) time.Time {
	const year5138 = 1e11
	for range 3 {
		if n >= year5138 {
			n /= 1000
		}
	}
	return time.UnixMicro(int64(math.Round(max(0, min(n, year5138)) * 1e6)))
}

// Count is a number of tokens in a log.
type Count = number.Count

// ParseTime reads an ISO 8601 time, with or without a zone or the T. Anything else is the zero time.
func ParseTime(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

// FromMilliseconds reads a duration in a log.
func FromMilliseconds(ms float64) time.Duration { return number.FromMilliseconds(ms) }

// Usage is usage as several agents spell it. Input includes what was read from the cache and what was written to it.
type Usage struct {
	Input      Count  `json:"inputTokens"`
	Output     Count  `json:"outputTokens"`
	CacheRead  *Count `json:"cacheReadTokens"`
	CacheWrite Count  `json:"cacheWriteTokens"`
}

// Tokens is the usage as a session keeps it.
func (u Usage) Tokens() session.Usage {
	return session.Usage{Prompt: u.Input.Int(), CacheRead: OrZero(u.CacheRead).Int(), CacheWrite: u.CacheWrite.Int(), Output: u.Output.Int()}
}
