package profile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/transcript/session"
	"github.com/ctxbench/ctxbench/tune"
)

// Period is the sessions that started on one side of a date.
type Period struct {
	// Name is "before" or "after". First and Last are when its first and its last session started.
	Name     string    `json:"name"`
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	Sessions int       `json:"sessions"`
	Calls    int       `json:"calls"`
	CostUSD  float64   `json:"cost_usd"`
	// PerCallUSD has a 95% interval, over sessions, if there are two.
	PerCallUSD      float64         `json:"cost_per_call_usd"`
	PerCallInterval *judge.Interval `json:"cost_per_call_interval"`
	// PromptTokens is the mean prompt, and MissUSD is the part of CostUSD that cache misses cost beyond hits.
	PromptTokens int     `json:"prompt_tokens_per_call"`
	MissUSD      float64 `json:"cache_miss_usd"`
	Compactions  int     `json:"compactions"`
	// Setups has the trigger and the cache lifetime that its logs show.
	Setups []tune.Setup `json:"setups"`
}

// compare states both periods, and what the later one saved by its settings.
func (p *Profile) compare(ctx context.Context, parts []*part, date time.Time) (err error) {
	var sides [2][]*part
	var sessions [2][]*session.Session
	for i := range parts {
		s, side := parts[i].session.Recording.Session, 1
		if s.Start.IsZero() {
			continue
		}
		if s.Start.Before(date) {
			side = 0
		}
		sides[side], sessions[side] = append(sides[side], parts[i]), append(sessions[side], s)
	}
	p.Periods = []Period{period("before", sides[0]), period("after", sides[1])}
	dated := len(sides[0]) + len(sides[1])
	if dated == 0 {
		return errors.New("no session has a date to compare by: no trace holds one, so name the logs")
	}
	for i, side := range p.Periods {
		if other := p.Periods[1-i]; side.Sessions == 0 {
			return fmt.Errorf("no session started %s %s: the first is of %s, and the last of %s",
				side.Name, date.UTC().Format("2006-01-02 15:04 UTC"), other.First.Format(time.DateOnly), other.Last.Format(time.DateOnly))
		}
	}
	if i := slices.Index(p.WarningCodes, "window_from_compactions"); i >= 0 { // that is what an earlier trigger looks like
		p.Warnings, p.WarningCodes = slices.Delete(p.Warnings, i, i+1), slices.Delete(p.WarningCodes, i, i+1)
	}
	if dated < len(parts) {
		p.Warn("undated", "neither period has "+words.Plural(len(parts)-dated, "session")+" with no date")
	}
	if p.Comparison, err = tune.Compare(ctx, sessions[0], sessions[1]); err != nil {
		return err
	}
	p.Periods[0].Setups, p.Periods[1].Setups = p.Comparison.Setups[0], p.Comparison.Setups[1]
	p.Verdict = append(p.Verdict, p.Comparison.Verdict)
	return nil
}

func period(name string, parts []*part) Period {
	sum := Period{Name: name, Sessions: len(parts)}
	var costs, calls []float64
	for _, p := range parts {
		start := p.session.Recording.Start.UTC()
		if sum.First.IsZero() || start.Before(sum.First) {
			sum.First = start
		}
		if start.After(sum.Last) {
			sum.Last = start
		}
		costs, calls = append(costs, p.usage.usd), append(calls, float64(len(p.session.Calls)))
		sum.Calls += len(p.session.Calls)
		sum.CostUSD += p.usage.usd
		sum.PromptTokens += p.promptTokens
		sum.Compactions += p.compactions.Summaries
		for _, cause := range costliestFirst(p.misses) {
			sum.MissUSD += p.misses[cause].usd
		}
	}
	sum.PromptTokens /= max(1, sum.Calls)
	sum.PerCallUSD, sum.PerCallInterval = sum.CostUSD/float64(max(1, sum.Calls)), judge.PerCall(costs, calls)
	round(&sum.CostUSD, &sum.PerCallUSD, &sum.MissUSD)
	return sum
}
