package simulator

import (
	"errors"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
)

// This file holds what a compaction costs beside its requests. The defaults were measured at 222 real compactions, in 843
// public logs of 61 repositories. Three quarters are Claude Code's, and nearly all came at a full window and kept no tail.
// The default size of a summary is the median of 181. That size follows the model, and hardly depends on what was folded.
// docs/method.md has the 95% intervals that are not given here.

// Recall is the chance that a summary names an identifier, by who held it in the folded messages.
type Recall struct {
	// Prose and Arguments are the two parts of a reply.
	User, Prose, Arguments, Tool float64
	// Carried is the share of what one summary names that the next one, written over it, still does.
	Carried float64
}

// Rereads is what an agent spends on reading again what was removed.
type Rereads struct {
	// Calls and Tokens are for each fold that 40 calls or more follow.
	Calls  float64
	Tokens int
	// CallsPerLoss and TokensPerLoss are for each unit of lost context.
	CallsPerLoss  float64
	TokensPerLoss int
	// Output is the reply of one such call.
	Output int
}

// Latency is how long requests take.
type Latency struct {
	// Request is the time of any request, and Summary what a summary request takes beyond that and its tokens.
	Request, Summary time.Duration
	// These are tokens a second.
	UncachedRate, CachedRate, OutputRate int
}

// SummarySeconds is the time of a summary request.
func (l *Latency) SummarySeconds(usage estimator.Usage) float64 {
	return (l.Request + l.Summary).Seconds() +
		float64(usage.Prompt-usage.CacheRead)/float64(l.UncachedRate) +
		float64(usage.CacheRead)/float64(l.CachedRate) +
		float64(usage.Output)/float64(l.OutputRate)
}

// RefillSeconds is how much longer some tokens take because they are not in the cache.
func (l *Latency) RefillSeconds(tokens int) float64 {
	return max(0, float64(tokens)/float64(l.UncachedRate)-float64(tokens)/float64(l.CachedRate))
}

var (
	// These are the shares that 174 summaries named, of 11,122 identifiers that a later call used. Carried is from 25 pairs of summaries.
	defaultRecall = Recall{User: 0.84, Prose: 0.65, Arguments: 0.30, Tool: 0.05, Carried: 0.24}

	// Calls and Tokens are how much more was read again in the 40 calls after each of 110 compactions than after like points with none.
	// A replayed miss stands for 0.32 calls and 1,440 tokens, and summaries cover 25% of replayed misses, which gives the rates
	// for a loss. Their intervals are 0.32 to 0.53 calls, and 1,550 to 2,290 tokens. Output is assumed.
	defaultRereads = Rereads{Calls: 2.8, Tokens: 9600, CallsPerLoss: 0.43, TokensPerLoss: 1920, Output: 150}

	// These are the medians of fits for nine models, on 54,540 calls. A fit misses the time of a single call by 12% to 22%.
	defaultLatency = Latency{Request: 1300 * time.Millisecond, UncachedRate: 32_000, CachedRate: 220_000, OutputRate: 59}
)

// claudeSummaryTime is what 124 summaries by Claude took beyond their tokens: it writes an analysis first, which is thrown away.
const claudeSummaryTime = 17 * time.Second

// RecallSpec overrides the shares of Recall.
type RecallSpec struct {
	User      *float64 `json:"user,omitempty" yaml:"user,omitempty"`
	Prose     *float64 `json:"prose,omitempty" yaml:"prose,omitempty"`
	Arguments *float64 `json:"arguments,omitempty" yaml:"arguments,omitempty"`
	Tool      *float64 `json:"tool,omitempty" yaml:"tool,omitempty"`
	Carried   *float64 `json:"carried,omitempty" yaml:"carried,omitempty"`
}

// RereadSpec overrides the figures of Rereads.
type RereadSpec struct {
	Calls         *float64 `json:"calls,omitempty" yaml:"calls,omitempty"`
	Tokens        *int     `json:"tokens,omitempty" yaml:"tokens,omitempty"`
	CallsPerLoss  *float64 `json:"calls_per_loss,omitempty" yaml:"calls_per_loss,omitempty"`
	TokensPerLoss *int     `json:"tokens_per_loss,omitempty" yaml:"tokens_per_loss,omitempty"`
	Output        *int     `json:"output,omitempty" yaml:"output,omitempty"`
}

// LatencySpec overrides the figures of Latency.
type LatencySpec struct {
	Request      *time.Duration `json:"request,omitempty" yaml:"request,omitempty"`
	Summary      *time.Duration `json:"summary,omitempty" yaml:"summary,omitempty"`
	UncachedRate *int           `json:"uncached_rate,omitempty" yaml:"uncached_rate,omitempty"`
	CachedRate   *int           `json:"cached_rate,omitempty" yaml:"cached_rate,omitempty"`
	OutputRate   *int           `json:"output_rate,omitempty" yaml:"output_rate,omitempty"`
}

func (s *RecallSpec) resolve(r *Recall) error {
	*r = Recall{
		User:      valueOr(s.User, defaultRecall.User),
		Prose:     valueOr(s.Prose, defaultRecall.Prose),
		Arguments: valueOr(s.Arguments, defaultRecall.Arguments),
		Tool:      valueOr(s.Tool, defaultRecall.Tool),
		Carried:   valueOr(s.Carried, defaultRecall.Carried),
	}
	if !(min(r.User, r.Prose, r.Arguments, r.Tool, r.Carried) >= 0 && max(r.User, r.Prose, r.Arguments, r.Tool, r.Carried) <= 1) {
		return errors.New("recall: each value is a share, from 0 to 1")
	}
	return nil
}

func (s *RereadSpec) resolve(r *Rereads) error {
	*r = Rereads{
		Calls:         valueOr(s.Calls, defaultRereads.Calls),
		Tokens:        valueOr(s.Tokens, defaultRereads.Tokens),
		CallsPerLoss:  valueOr(s.CallsPerLoss, defaultRereads.CallsPerLoss),
		TokensPerLoss: valueOr(s.TokensPerLoss, defaultRereads.TokensPerLoss),
		Output:        valueOr(s.Output, defaultRereads.Output),
	}
	if !(min(r.Calls, r.CallsPerLoss) >= 0) || min(r.Tokens, r.TokensPerLoss, r.Output) < 0 {
		return errors.New("rereads: a value is negative")
	}
	return nil
}

func (s *LatencySpec) resolve(l *Latency, tokenizer catalog.Tokenizer) error {
	summary := defaultLatency.Summary
	if tokenizer == catalog.ClaudeOld || tokenizer == catalog.ClaudeNew {
		summary = claudeSummaryTime
	}
	*l = Latency{
		Request:      valueOr(s.Request, defaultLatency.Request),
		Summary:      valueOr(s.Summary, summary),
		UncachedRate: valueOr(s.UncachedRate, defaultLatency.UncachedRate),
		CachedRate:   valueOr(s.CachedRate, defaultLatency.CachedRate),
		OutputRate:   valueOr(s.OutputRate, defaultLatency.OutputRate),
	}
	switch {
	case min(l.Request, l.Summary) < 0:
		return errors.New("latency: a time is negative")
	case min(l.UncachedRate, l.CachedRate, l.OutputRate) <= 0:
		return errors.New("latency: a rate is tokens a second, and must be above 0")
	}
	return nil
}
