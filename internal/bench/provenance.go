package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/version"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Schema is the version of the JSON that ctxbench saves.
const Schema = 1

// Provenance is what a result rests on.
type Provenance struct {
	Schema  int    `json:"schema"`
	Tool    string `json:"tool"`
	Catalog string `json:"catalog"`
	// Title is the user's own for the report, if any.
	Title string `json:"title,omitempty"`
	// Command reproduces the result, where it came from the command line.
	Command string `json:"command,omitempty"`
	// Sessions is sorted by ID, and so is every list that has an entry for each.
	Sessions []SessionInfo `json:"sessions"`
	// Fit is how well the simulator reproduces what was recorded.
	Fit Fit `json:"fit"`
	// Skipped is the input that was left out or repaired, where the command line read it.
	Skipped []session.Skip `json:"skipped,omitempty"`
	// Warnings are reasons to doubt the figures, as plain sentences.
	Warnings []string `json:"warnings,omitempty"`
	// WarningCodes names the kind of each warning that was added with Warn, for a script to act on. The codes are:
	//   - unknown_model, unlisted_model, unknown_price and assumed_price, for facts that the catalog lacks;
	//   - unknown_window, window_exceeded, window_from_compactions, window_from_truncation and window_overstated, on the window;
	//   - poor_cache_fit and poor_cost_fit, where the simulator misses the recorded calls;
	//   - truncated_prompts and estimated_output, for counts in the logs that cannot be taken as they are;
	//   - agent, on what a real agent did, and other_agents, for logs that tune left out;
	//   - key_unknown, no_names and undated, where the input lacks what profile's --by, --names or --compare needs.
	WarningCodes []string `json:"warning_codes,omitempty"`
}

// Warn adds a warning with its code, unless the sentence is empty.
func (p *Provenance) Warn(code, sentence string) {
	if sentence != "" {
		p.Warnings, p.WarningCodes = append(p.Warnings, sentence), append(p.WarningCodes, code)
	}
}

// SessionInfo describes one input.
type SessionInfo struct {
	ID string `json:"id"`
	// FormerID is Session.FormerID, by which old baselines know it. It is never saved.
	FormerID string `json:"-"`
	// File is the last element of its path.
	File     string `json:"file"`
	Format   string `json:"format"`
	Subagent bool   `json:"subagent,omitempty"`
	// Model is the one that most of its calls went to.
	Model string `json:"model"`
	Calls int    `json:"calls"`
	// CallsWithUsage have recorded sizes. The sizes of the others are estimated.
	CallsWithUsage int `json:"calls_with_usage"`
	// Peak is its largest prompt if nothing is ever compacted.
	Peak int `json:"peak"`
	// Prefix is the size of its system prompt and tools, which no policy can shrink.
	Prefix int `json:"prefix"`
	// Digest changes when its sizes, times or calls do.
	Digest string `json:"digest"`
}

// When the simulator fits an input badly. Policies often differ by under 5%, so an error of that size matters.
const (
	poorCacheMatch = 0.8
	poorCostError  = 0.05
	// One eviction can put a session off by a tenth, so it takes more to name one.
	poorSessionError = 0.25
	// Such sessions are named once they have this share of the input's cost.
	poorSessionsShare = 0.1
)

// Provenance describes the sessions, and how well the simulator fits them.
func (p *Prepared) Provenance() Provenance {
	result := Provenance{Schema: Schema, Tool: version.String(), Catalog: catalog.Version()}
	for _, r := range p.Inputs {
		result.Sessions = append(result.Sessions, r.Info)
		result.Fit.Add(&r.Fit.Fit)
	}
	fit := &result.Fit
	fit.Finish()
	result.Warn("truncated_prompts", p.truncationWarning())
	result.Warn("estimated_output", p.outputWarning())
	result.Warn("poor_cache_fit", matchWarning(fit))
	result.Warn("poor_cost_fit", p.costWarning(fit))
	return result
}

func matchWarning(fit *Fit) string {
	if fit.CacheMatch == nil || *fit.CacheMatch >= poorCacheMatch {
		return ""
	}
	return fmt.Sprintf("the simulator fits this input badly: it predicts %.0f%% of the recorded cache reads; `ctxbench validate` lists the causes",
		100**fit.CacheMatch)
}

func (p *Prepared) costWarning(total *Fit) string {
	const consequence = "so costs may be as far off on a route with another kind of cache; `ctxbench validate` lists the causes"
	if total.RulesOnlyCostError == nil {
		return ""
	}
	if total.off(poorCostError) {
		return fmt.Sprintf("the simulator's rules alone miss the recorded input cost by %+.1f%%, %s", 100**total.RulesOnlyCostError, consequence)
	}
	var off []*SessionFit
	cost := 0.0
	for _, r := range p.Inputs {
		if r.Fit.RulesOnlyCostError != nil && r.Fit.off(poorSessionError) {
			off = append(off, &r.Fit)
			cost += r.Fit.RecordedUSD
		}
	}
	if cost < poorSessionsShare*total.RecordedUSD {
		return ""
	}
	worst := slices.MaxFunc(off, func(a, b *SessionFit) int {
		return cmp.Compare(math.Abs(a.RulesOnlyUSD-a.RecordedUSD), math.Abs(b.RulesOnlyUSD-b.RecordedUSD))
	})
	return fmt.Sprintf("the simulator's rules alone miss the recorded input cost of %s by over %.0f%% (that of %s by %+.0f%%), %s",
		english.Plural(len(off), "session", ""), 100*poorSessionError, worst.ID, 100**worst.RulesOnlyCostError, consequence)
}

// outputWarning says so if much of the output is not what the logs state, as when they have placeholders for it.
func (p *Prepared) outputWarning() string {
	var logged, estimated, replies int
	for _, input := range p.Inputs {
		r := input.Recording
		for i := range r.Calls {
			c := &r.Calls[i]
			logged += c.Usage.Output
			if size := r.Output(i); r.Has.Usage && r.Has.Text && size > 2*c.Usage.Output {
				estimated += size - c.Usage.Output
				replies++
			}
		}
	}
	if estimated <= logged/4 {
		return ""
	}
	return fmt.Sprintf("output is estimated for %s, as the logs count too few tokens for the text: that adds %s tokens to the %s that are logged",
		english.Plural(replies, "reply", "replies"), units.Count(estimated), units.Count(logged))
}

func (p *Prepared) truncationWarning() string {
	var calls, sessions, sent, read int
	for _, r := range p.Inputs {
		var prompts []int
		for _, c := range r.Recording.Compactions {
			if c.Kind != session.Truncation || c.Call >= len(r.Recording.Calls) {
				continue
			}
			if prompts == nil {
				prompts = r.Recording.Prompts()
				sessions++
			}
			calls++
			if prompts[c.Call] > sent {
				sent, read = prompts[c.Call], r.Recording.Calls[c.Call].Usage.Prompt
			}
		}
	}
	if calls == 0 {
		return ""
	}
	return fmt.Sprintf("the provider silently truncated %s in %s: it read %s tokens where about %s were sent",
		english.Plural(calls, "recorded prompt", ""), english.Plural(sessions, "session", ""), units.Count(read), units.Count(sent))
}
