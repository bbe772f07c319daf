package transcript_test

import (
	"regexp"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

func TestAStatedCostIsRead(t *testing.T) {
	const fourCosts = `"costs":[{"cost":0.25},{"cost":1},{"cost":1},{"cost":1}]`
	// Each sample gets a cost beside a key that every call has.
	for _, c := range []struct {
		sample, key, cost string
		want              float64
	}{
		{"pi.jsonl", "cacheRead", `"cost":{"total":0.25}`, 0.25},
		{"opencode.json", "tokens", `"cost":0.25`, 0.25},
		{"opencode-2.json", "tokens", `"cost":0.25`, 0.25},
		{"cline.messages.json", "inputTokens", `"cost":0.25`, 0.25},
		{"goose.json", "inputTokens", `"cost":0.25`, 0.25},
		{"mini-swe-agent.traj.json", "response", `"cost":0.25`, 0.25},
		{"openhands-output.jsonl", "token_usages", fourCosts, 0.25},
		{"openhands-sdk.json", "token_usages", fourCosts, 0.25},
		{"openhands-sdk.json", "token_usages", `"costs":[{"cost":0.25}]`, 0},
		{"anthropic-messages.jsonl", "response", `"cost":0.25`, 0.25},
		{"atif-2.atif.jsonl", "input_tokens", `"cost_usd":0.25`, 0.25},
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

func TestASpanStatesItsCost(t *testing.T) {
	const key = `"key":"gen_ai.usage.input_tokens"`
	text := regexp.MustCompile(`"key": ?"gen_ai.usage.input_tokens"`).
		ReplaceAllString(logtest.Sample(t, "otel-otlp.json"), `"key":"gen_ai.usage.cost","value":{"doubleValue":0.25}},{`+key)
	logtest.WantSame(t, "cost", logtest.SessionIn(t, text).Calls[0].Usage.CostUSD, 0.25)
}
