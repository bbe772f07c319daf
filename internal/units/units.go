// Package units reads and writes numbers as people type them.
// It uses the standard library only, because package policies imports it.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// MaxCount is the largest count accepted: far above any window, and safe to add up.
const MaxCount = 2_000_000_000

var (
	grouped    = pattern(`^[1-9]\d{0,2}([,_ '\x{a0}\x{202f}]\d{3})+(\.0+)?$`)
	dotGrouped = pattern(`^[1-9]\d{0,2}\.\d{3}$`)
	decimal    = pattern(`^(\d+\.?\d*|\.\d+)(e\+?\d{1,2})?$`)
)

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// ParseCount reads a whole number such as 200000, 200,000, 200_000, 200k or 1.5M.
func ParseCount(text string) (int, error) {
	if n, err := strconv.Atoi(text); err == nil && n >= 0 && n <= MaxCount {
		return n, nil
	}
	digits, scale := strings.ToLower(strings.TrimSpace(text)), 1.0
	if rest, ok := strings.CutSuffix(digits, "k"); ok {
		digits, scale = strings.TrimSpace(rest), 1e3
	} else if rest, ok := strings.CutSuffix(digits, "m"); ok {
		digits, scale = strings.TrimSpace(rest), 1e6
	}
	if n, err := strconv.ParseUint(digits, 10, 32); err == nil && float64(n)*scale <= MaxCount { // the usual form needs no pattern compiled
		return int(float64(n) * scale), nil
	}
	if scale == 1 && dotGrouped().MatchString(digits) {
		return 0, fmt.Errorf("%q is ambiguous, as the dot may group thousands: write it without the dot", text)
	}
	if grouped().MatchString(digits) {
		digits = strings.NewReplacer(",", "", "_", "", " ", "", "'", "", "\u00a0", "", "\u202f", "").Replace(digits)
	}
	value, err := strconv.ParseFloat(digits, 64)
	value *= scale
	if err != nil || !decimal().MatchString(digits) || math.Abs(value-math.Round(value)) > 1e-6 {
		return 0, fmt.Errorf("%q is not a count: write a whole number of 0 or more, such as 200000, 200,000 or 200k", text)
	}
	if value > MaxCount {
		return 0, fmt.Errorf("%q is over the limit of %s: if it is a list, write it as 64k,128k", text, Count(MaxCount))
	}
	return int(math.Round(value)), nil
}

// ParseNumber reads a number of 0 or more, such as 0.8 or 80%, to the places that Number writes.
func ParseNumber(text string) (float64, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	digits = strings.TrimSpace(digits)
	if percent {
		digits += "e-2" // exact, where dividing by 100 is not
	}
	value, err := strconv.ParseFloat(digits, 64)
	if err != nil || !(value >= 0 && value <= MaxCount) {
		return 0, fmt.Errorf("%q is not a number of 0 or more, such as 0.8 or 80%%", text)
	}
	return math.Round(value*1e9) / 1e9, nil
}

// ParseQuantity reads a count or a number, such as 20k, 1,500, $12.50 or 2%.
func ParseQuantity(text string) (float64, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "$")
	if count, err := ParseCount(text); err == nil {
		return float64(count), nil
	}
	return ParseNumber(text)
}

// Number writes a value with no exponent and without the noise of binary fractions.
func Number(value float64) string {
	return strconv.FormatFloat(math.Round(value*1e9)/1e9, 'f', -1, 64)
}

// Count writes a whole number with commas between its thousands.
func Count(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
