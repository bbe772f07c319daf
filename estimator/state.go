package estimator

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
)

type savedGauge struct {
	learned
	// Method and PrefixMeasure are absent from what the first release saved.
	Method        *Method   `json:"method"`
	PrefixMeasure *Measure  `json:"prefix_measure"`
	Prefix        int       `json:"prefix"`
	Messages      []Measure `json:"messages"`
	Totals        []int     `json:"totals"`
	Summaries     []int     `json:"summaries"`
}

// MarshalJSON saves the log's measures and all that the gauge has learned.
func (g *Gauge) MarshalJSON() ([]byte, error) {
	log := &g.believed
	return json.Marshal(savedGauge{g.learned, &g.estimator.Method, &g.prefix, log.Prefix, log.measures[:log.Len()], log.totals, log.summaries})
}

// UnmarshalJSON restores what MarshalJSON saved. The gauge keeps its own estimator.
func (g *Gauge) UnmarshalJSON(data []byte) error {
	var saved savedGauge
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	n := len(saved.Messages)
	if len(saved.Totals) != n || !slices.IsSorted(saved.Totals) ||
		min(saved.Weighed, saved.Reasoned, saved.Anchor, saved.Prefix) < 0 || max(saved.Weighed, saved.Reasoned) > n {
		return errors.New("the saved weights do not match the saved messages")
	}
	if !saved.plausible() {
		return errors.New("a saved size is negative, or beyond any conversation")
	}
	g.learned = saved.learned
	g.believed = Sizes{Prefix: saved.Prefix, measures: saved.Messages, totals: saved.Totals, summaries: saved.Summaries}
	if saved.PrefixMeasure != nil {
		g.prefix = *saved.PrefixMeasure
	}
	if saved.Method != nil && *saved.Method != g.estimator.Method {
		g.Forget()
	}
	return nil
}

// plausible reports whether every size can be added to the others without going negative.
func (v *savedGauge) plausible() bool {
	sizes := slices.Concat(v.Totals, v.Summaries, []int{v.Prefix, v.Anchor, v.Reply})
	measures := v.Messages
	if v.PrefixMeasure != nil {
		measures = append(slices.Clip(measures), *v.PrefixMeasure)
	}
	for _, m := range measures {
		sizes = append(sizes, m.Bytes, m.NonASCII, m.Images, m.Tokens, m.ArgumentBytes, m.ThinkingBytes, m.RefersBack)
	}
	return slices.Min(sizes) >= 0 && slices.Max(sizes) <= math.MaxInt32
}

// Covers reports whether every span of the prompt names messages and summaries that the gauge has.
func (g *Gauge) Covers(p Prompt) bool {
	return !slices.ContainsFunc(p, func(s Span) bool {
		return s.From < 0 || s.From > s.To || s.To > g.Len() || s.Form > SystemOnly || s.Limit < 0 ||
			s.Form == Summary && (s.Handle < 0 || s.Handle >= len(g.believed.summaries))
	})
}
