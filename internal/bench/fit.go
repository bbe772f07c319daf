package bench

import (
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Fit is how well the simulator reproduces recorded calls. A fraction is nil where nothing was recorded to compare with.
type Fit struct {
	// Calls have recorded usage. CacheCalls of them have a recorded cache read, and Matched were predicted.
	Calls      int `json:"calls"`
	CacheCalls int `json:"cache_calls"`
	Matched    int `json:"matched"`
	// CacheMatch is Matched over CacheCalls, by the rules alone.
	CacheMatch *float64 `json:"cache_match"`
	// RulesOnlyCostError is simulated over recorded input cost, less 1, by the rules and the measured evictions. CostError is
	// the same with unexplained misses carried over from the recording, so it is partly true by construction.
	// Both sides of each have the same prices.
	RulesOnlyCostError *float64 `json:"rules_only_cost_error"`
	CostError          *float64 `json:"cost_error"`
	// PriceGap is the catalog's cost over the one that the log states, less 1, for the same usage. The log's prices are the ones used.
	PriceGap *float64 `json:"price_gap"`

	RecordedUSD  float64 `json:"recorded_input_usd"`
	RulesOnlyUSD float64 `json:"rules_only_input_usd"`
	// NoEvictionUSD is RulesOnlyUSD without the measured evictions.
	NoEvictionUSD float64 `json:"no_eviction_input_usd,omitempty"`
	SimulatedUSD  float64 `json:"simulated_input_usd"`
	// LoggedUSD is the cost that the log states, and CatalogUSD the catalog's for the same requests.
	LoggedUSD  float64 `json:"logged_usd,omitempty"`
	CatalogUSD float64 `json:"catalog_usd,omitempty"`
	// A result of an earlier release has these two for the prompts alone.
	LoggedInputUSD  float64 `json:"logged_input_usd,omitempty"`
	CatalogInputUSD float64 `json:"catalog_input_usd,omitempty"`
}

func (f *Fit) sums() [6]*float64 {
	return [...]*float64{&f.RecordedUSD, &f.RulesOnlyUSD, &f.NoEvictionUSD, &f.SimulatedUSD, &f.LoggedUSD, &f.CatalogUSD}
}

// Add counts the calls of another fit too.
func (f *Fit) Add(other *Fit) {
	f.Calls += other.Calls
	f.CacheCalls += other.CacheCalls
	f.Matched += other.Matched
	more := other.sums()
	for i, sum := range f.sums() {
		*sum += *more[i]
	}
}

// Finish works out the fractions, once all calls have been counted.
func (f *Fit) Finish() {
	for _, sum := range f.sums() {
		*sum = metrics.Millionths(*sum)
	}
	f.CacheMatch = fraction(float64(f.Matched), float64(f.CacheCalls))
	f.RulesOnlyCostError = fraction(f.RulesOnlyUSD-f.RecordedUSD, f.RecordedUSD)
	f.CostError = fraction(f.SimulatedUSD-f.RecordedUSD, f.RecordedUSD)
	f.PriceGap = fraction(f.CatalogUSD-f.LoggedUSD, f.LoggedUSD)
}

// fraction is nil if there is no whole.
func fraction(part, whole float64) *float64 {
	if whole == 0 {
		return nil
	}
	return new(metrics.Millionths(part / whole))
}

// off reports whether the rules alone miss the recorded cost by more than a share. Evictions are random, so
// the rules count as too high only if they are so without any eviction.
func (f *Fit) off(share float64) bool {
	return f.RulesOnlyUSD < f.RecordedUSD*(1-share) || f.NoEvictionUSD > f.RecordedUSD*(1+share)
}

// SessionFit is the Fit of one session.
type SessionFit struct {
	ID     string `json:"id"`
	File   string `json:"file"`
	Format string `json:"format"`
	Model  string `json:"model"`
	Fit
	Mismatches []Mismatch `json:"mismatches"`
}

// Mismatch is a call whose cache read the rules did not predict.
type Mismatch struct {
	// Call counts from 1.
	Call      int    `json:"call"`
	Prompt    int    `json:"prompt"`
	Recorded  int    `json:"recorded"`
	Predicted int    `json:"predicted"`
	Cause     string `json:"likely_cause"`
}

// compare counts one recorded call.
func (f *SessionFit) compare(c routed.CachePrediction) {
	f.CacheCalls++
	f.RecordedUSD += c.RecordedUSD
	f.RulesOnlyUSD += c.RulesOnlyUSD
	f.NoEvictionUSD += c.NoEvictionUSD
	f.SimulatedUSD += c.SimulatedUSD
	if c.Cause == "" {
		f.Matched++
		return
	}
	f.Mismatches = append(f.Mismatches, Mismatch{Call: c.Call + 1, Prompt: c.Prompt, Recorded: c.Recorded, Predicted: c.Predicted, Cause: c.Cause})
}
