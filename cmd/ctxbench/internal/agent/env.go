package agent

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/policies"
)

var (
	// keyVariables are always set, because SDKs refuse to start without a key.
	keyVariables = []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"}
	// keyMarks are in the names of the other variables that hold a provider's key.
	keyMarks = []string{"API_KEY", "APIKEY", "API_TOKEN", "AUTH_TOKEN", "BEARER_TOKEN", "OPENAI_KEY", "OPENAI_ADMIN_KEY"}
	// redirections would win over the base URLs, and send an agent to a real provider, some with a cloud's own credentials.
	redirections = []string{
		"OPENAI_API_BASE", "ANTHROPIC_API_URL", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA",
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
	}
)

// environment is the user's own, without its API keys, and with what points an agent at the simulated provider.
// Of two entries with one name, the later one counts.
func environment(inherited []string, url, dir string, told policies.Route) []string {
	var env []string
	noProxy := []string{loopback}
	for _, entry := range inherited {
		name, value, _ := strings.Cut(entry, "=")
		switch upper := strings.ToUpper(name); {
		case upper == "NO_PROXY" && value != "":
			noProxy = append(noProxy, value)
		case slices.ContainsFunc(keyMarks, func(mark string) bool { return strings.Contains(upper, mark) }):
			env = append(env, name+"="+provider.DummyKey)
		case !slices.Contains(redirections, upper):
			env = append(env, entry)
		}
	}
	for _, name := range keyVariables {
		env = append(env, name+"="+provider.DummyKey)
	}
	return append(env,
		"NO_PROXY="+strings.Join(noProxy, ","),
		"no_proxy="+strings.Join(noProxy, ","),
		"OPENAI_BASE_URL="+url+"/v1",
		"ANTHROPIC_BASE_URL="+url,
		"GOOGLE_GEMINI_BASE_URL="+url,
		"CTXBENCH_URL="+url,
		"CTXBENCH_DIR="+dir,
		"CTXBENCH_MODEL="+told.Model,
		"CTXBENCH_WINDOW="+strconv.Itoa(told.Window),
		"CTXBENCH_RESERVE="+strconv.Itoa(told.Reserve),
		"CTXBENCH_MAX_OUTPUT="+strconv.Itoa(cmp.Or(told.MaxOutput, told.Reserve)),
	)
}
