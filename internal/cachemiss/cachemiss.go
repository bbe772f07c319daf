// Package cachemiss names the causes of a miss of the prompt cache, in the words that results and reports use.
package cachemiss

// Cause is why a request read less from the cache than the last one left there.
type Cause string

// The causes of a miss.
const (
	First     Cause = "first call"
	Model     Cause = "model changed"
	Expired   Cause = "expired"
	Lifetime  Cause = "longer lifetime asked for"
	Rewrite   Cause = "history rewritten"
	Truncated Cause = "silently truncated"
	Reasoning Cause = "reasoning dropped"
	Shrink    Cause = "prompt shrank"
	Lookback  Cause = "beyond look-back"
	Short     Cause = "under the minimum"
	Evicted   Cause = "evicted"
	// Only a recording shows these two, by the provider's own word.
	Prefix Cause = "system prompt or tools changed"
	Edit   Cause = "an earlier message changed"
)
