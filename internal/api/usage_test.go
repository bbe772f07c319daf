package api

import (
	"testing"

	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestThePromptIncludesTheCacheInEveryAPI(t *testing.T) {
	// Of 1,000 tokens, the cache read 600 and wrote 300.
	want := session.Usage{Prompt: 1000, CacheRead: 600, CacheWrite: 300}
	const anthropic = `"cache_read_input_tokens":600,"cache_creation_input_tokens":300`
	for name, members := range map[string]string{
		"Messages":                       `"input_tokens":100,` + anthropic,
		"Chat Completions":               `"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":600,"cache_write_tokens":300}`,
		"Responses":                      `"input_tokens":1000,"input_tokens_details":{"cached_tokens":600,"cache_write_tokens":300}`,
		"a gateway that includes all":    `"prompt_tokens":1000,` + anthropic,
		"one that includes only reads":   `"prompt_tokens":700,` + anthropic,
		"one that includes neither":      `"prompt_tokens":100,` + anthropic,
		"a member of an unexpected type": `"speed":7,"input_tokens":100,` + anthropic,
	} {
		if u := ParseUsage("{" + members + "}"); u.Tokens() != want || !u.KnowsCache() {
			t.Errorf("%s: %+v, want %+v", name, u.Tokens(), want)
		}
	}
}

func TestAPassTakesItsLifetimeFromTheTotal(t *testing.T) {
	u := ParseUsage(`{"cache_creation_input_tokens":300,"cache_creation":{"ephemeral_1h_input_tokens":300},
		"iterations":[{"input_tokens":100,"cache_creation_input_tokens":200}]}`)
	want := session.Usage{Prompt: 300, CacheWrite: 200, CacheWriteLong: 200}
	if got := u.PassTokens(u.Iterations[0]); got != want {
		t.Errorf("%+v, want %+v", got, want)
	}
}
