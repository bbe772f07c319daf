package policies

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/units"
)

// Amount is a number of tokens: Share of some base, held between Min and Max.
// In a spec it is written 20k, 20%, 25%:min2k:max15k, 30%history, 100%output:max32k or 100%output:max50%.
// The zero Amount is 0 tokens, and leaves a threshold unset.
type Amount struct {
	Share float64
	Of    shareBase
	Min   int
	// Max is no bound when 0.
	Max int
	// MaxShare bounds the amount by a share of the window, even below Min. It is no bound when 0.
	MaxShare float64
}

// shareBase is what an Amount is a share of.
type shareBase uint8

const (
	ofWindow  shareBase = iota
	ofHistory           // the prompt as it stands, without the fixed prefix
	ofOutput            // the most that the model can write
)

func (b shareBase) suffix() string { return [...]string{"", "history", "output"}[b] }

func (a *Amount) set() bool { return a.Share > 0 || a.Min > 0 }

func (a Amount) of(base int) int {
	n := units.Share(a.Share, base)
	if a.Max > 0 {
		n = min(n, a.Max)
	}
	return max(n, a.Min)
}

// String writes the amount as in a spec.
func (a Amount) String() string {
	if a.Share == 0 {
		return strconv.Itoa(a.Min)
	}
	text := units.Number(a.Share*100) + "%" + a.Of.suffix()
	if a.Min > 0 {
		text += ":min" + strconv.Itoa(a.Min)
	}
	if a.Max > 0 {
		text += ":max" + strconv.Itoa(a.Max)
	}
	if a.MaxShare > 0 {
		text += ":max" + units.Number(a.MaxShare*100) + "%"
	}
	return text
}

func parseAmount(text string) (Amount, error) {
	if text == "off" {
		return Amount{}, nil
	}
	if n, err := units.ParseCount(text); err == nil {
		return Amount{Min: n}, nil
	}
	malformed := fmt.Errorf("%q is not an amount: write tokens (20k), a share of the window (20%%), "+
		"or a share with bounds (25%%:min2k:max15k)", text)
	parts := strings.Split(text, ":")
	var a Amount
	for _, base := range []shareBase{ofHistory, ofOutput} {
		if rest, ok := strings.CutSuffix(parts[0], base.suffix()); ok {
			parts[0], a.Of = rest, base
		}
	}
	var err error
	if a.Share, err = units.ParseNumber(parts[0]); err != nil || a.Share > 1 {
		return Amount{}, malformed
	}
	for _, part := range parts[1:] {
		if count, ok := strings.CutPrefix(part, "min"); ok {
			a.Min, err = units.ParseCount(count)
		} else if share, ok := strings.CutPrefix(part, "max"); ok && strings.HasSuffix(share, "%") {
			a.MaxShare, err = units.ParseNumber(share)
		} else if count, ok := strings.CutPrefix(part, "max"); ok {
			a.Max, err = units.ParseCount(count)
		} else {
			err = malformed
		}
		if err != nil {
			return Amount{}, malformed
		}
	}
	if a.Max > 0 && a.Min > a.Max {
		return Amount{}, fmt.Errorf("%q has a min above its max", text)
	}
	if a.Share == 0 {
		return Amount{Min: a.Min}, nil
	}
	return a, nil
}
