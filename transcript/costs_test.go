package transcript_test

import (
	"regexp"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

func TestAStatedCostIsRead(t *testing.T) {
	// Each sample gets a cost beside a key that every call has.
	for _, c := range []struct {
		sample, key, cost string
		want              float64
	}{
		{"pi.jsonl", "cacheRead", `"cost":{"total":0.25}`, 0.25},
		{"opencode.json", "tokens", `"cost":0.25`, 0.25},
		{"atif.json", "prompt_tokens", `"cost_usd":0.25`, 0.25},
		{"usage.jsonl", "model", `"cost_usd":0.25`, 0.25},
		{"usage.jsonl", "model", `"cost":25`, 0},
		{"openai-requests.jsonl", "prompt_tokens", `"cost":0.25`, 0.25},
		{"openai-requests.jsonl", "prompt_tokens", `"cost":0.25,"is_byok":true`, 0},
		{"openai-requests.jsonl", "prompt_tokens", `"cost":{"total_cost":0.25}`, 0},
	} {
		text := regexp.MustCompile(`"`+c.key+`" ?:`).ReplaceAllString(logtest.Sample(t, c.sample), c.cost+",$0")
		logtest.WantSame(t, c.sample+" with "+c.cost, logtest.SessionIn(t, text).Calls[0].Usage.CostUSD, c.want)
	}
}
