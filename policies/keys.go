package policies

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/internal/units"
)

// Key ties a key of a spec to the variable that holds its value. Values are read in any letter case.
type Key struct {
	name, help, search string
	// lacks names what the policy would need for the key to have an effect, or is empty.
	lacks string
	get   func() string
	set   func(string) error
}

// Tuned returns the key with values for `ctxbench tune` to search, as a range or a list: 2..10/2 or 10k|20k.
func (k Key) Tuned(values string) Key {
	k.search = values
	return k
}

// needs notes that the key has no effect unless a condition is met, which what names. The first that is not met is reported.
func (k Key) needs(met bool, what string) Key {
	if !met && k.lacks == "" {
		k.lacks = what
	}
	return k
}

// NewKey declares a key of any type. parse must read what format writes.
func NewKey[T any](name string, value *T, help string, parse func(string) (T, error), format func(T) string) Key {
	return Key{
		name: name, help: help,
		get: func() string { return format(*value) },
		set: func(text string) (err error) {
			*value, err = parse(strings.ToLower(text))
			return err
		},
	}
}

// CountKey declares a whole number of 0 or more, such as 5, 20k or 20,000.
func CountKey(name string, value *int, help string) Key {
	return NewKey(name, value, help, units.ParseCount, strconv.Itoa)
}

// NumberKey declares a number of 0 or more, such as 0.8 or 80%.
func NumberKey(name string, value *float64, help string) Key {
	return NewKey(name, value, help, units.ParseNumber, units.Number)
}

// amountKey declares a size in tokens or as a share, such as 20k or 10%:max4k. View.Tokens works it out.
func amountKey(name string, value *Amount, help string) Key {
	return NewKey(name, value, help, parseAmount, Amount.String)
}

// FlagKey declares a key that is true or false.
func FlagKey(name string, value *bool, help string) Key {
	return NewKey(name, value, help, parseFlag, strconv.FormatBool)
}

// ChoiceKey declares a key that takes one of some words. The value is the place of the word among them.
func ChoiceKey[T ~uint8 | ~int](name string, value *T, help string, words ...string) Key {
	parse := func(text string) (T, error) {
		i := slices.Index(words, text)
		if i < 0 {
			return 0, fmt.Errorf("unknown value %q: choose from %s", text, strings.Join(words, ", "))
		}
		return T(i), nil
	}
	return NewKey(name, value, help, parse, func(v T) string { return words[max(0, min(int(v), len(words)-1))] })
}

func parseFlag(text string) (bool, error) {
	switch text {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("unknown value %q: choose from true, false", text)
}

func parseDuration(text string) (time.Duration, error) {
	if text == "off" {
		return 0, nil
	}
	d, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(text))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a time: write it with a unit, such as 90s, 15m or 1h, or write off", text)
	}
	return d, nil
}

// formatDuration writes 15m where time.Duration would write 15m0s.
func formatDuration(d time.Duration) string {
	switch {
	case d == 0:
		return "off"
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return d.String()
	}
}
