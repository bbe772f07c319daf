package httpclient

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/policies"
)

// This file has the rules of Anthropic's Messages API.

const (
	mostMarkers    = 4
	claudeLifetime = 5 * time.Minute
)

func describeMessages(x *exchange, r *request, policy *policies.Policy) {
	settings := x.settings
	r.Prefix = append(r.Prefix, textOf(settings.Get("system"))...)
	r.MaxOutput, r.ThinkingBudget, r.SetsLifetime = number(settings, "max_tokens"), thinkingBudget(settings), !x.hasCacheOptions()

	// The last marker sets the lifetime of the history. A marker on the request itself counts as the last.
	last := settings.Get(cacheControl)
	for _, p := range slices.Backward(x.history) {
		if isMarked(p) && !last.IsObject() {
			last = gjson.Get(p.json, p.markers[len(p.markers)-1])
		}
	}
	r.CacheLifetime = lifetime(last.Get("ttl"))
	policyMarks := policy != nil && (policy.Cache.Lifetime > 0 || policy.Cache.AutoLifetime)

	// A change of tool_choice or of the format misses the cache, so a warm summary can neither forbid tools nor ask for plain text.
	choice := settings.Get("tool_choice.type").Str
	remoteTools := choice != "none" && number(settings, "mcp_servers.#") > 0
	serverTools := choice != "none" &&
		(slices.ContainsFunc(settings.Get("tools").Array(), runsOnServer) || slices.ContainsFunc(x.history, func(p part) bool { return p.addsServerTool }))
	r.ColdSummaries = remoteTools || serverTools || choice == "any" || choice == "tool" || hasAny(settings, "output_format", "output_config.format")
	r.NoRenewals = remoteTools || !last.IsObject() && !policyMarks
}

// runsOnServer reports whether the provider would run a tool, as it may any that is not known here. A search for tools does no harm.
func runsOnServer(tool gjson.Result) bool {
	kind := tool.Get("type").Str
	harmless := []string{"custom", "bash_", "text_editor_", "computer_", "memory_", "tool_search_"}
	return kind != "" && !slices.ContainsFunc(harmless, func(prefix string) bool { return strings.HasPrefix(kind, prefix) })
}

func thinkingBudget(settings gjson.Result) int { return number(settings, "thinking.budget_tokens") }

func ownMessages(x *exchange, s send) string {
	settings := x.settings.Raw
	switch {
	case s.Warming && thinkingBudget(x.settings) > 0:
		// max_tokens must exceed the budget, so it stays. The reply is streamed, and closed at its first event.
		return set(settings, "stream", true)
	case s.Bare:
		settings = without(settings, "stop_sequences", "output_format", "output_config.format", "system", "tools", "tool_choice",
			"mcp_servers", "container", "thinking", "context_management", "compaction", cacheControl)
	case !s.Warming:
		settings = without(settings, "stop_sequences")
	}
	return set(settings, "max_tokens", s.MaxOutput)
}

// reviseMessages gives every marker the lifetime that the policy chose, which keeps them in the order that Anthropic demands.
func reviseMessages(x *exchange, settings string, parts []part, s send) string {
	if s.CacheLifetime == 0 || s.Bare {
		return settings
	}
	// The replay of a policy that chooses a lifetime assumed a cached history. Bedrock refuses a marker on the request itself.
	ofSettings := markersIn(settings, "tools", "system")
	if len(ofSettings) < mostMarkers && !slices.Contains(ofSettings, cacheControl) && !slices.ContainsFunc(parts, isMarked) {
		x.markEnd(shared(parts, s), cacheControl, `{"type":"ephemeral"}`)
	}
	setAll := func(json string, markers []string) string {
		for _, path := range markers {
			json = withLifetime(json, path+".ttl", s.CacheLifetime, claudeLifetime)
		}
		return json
	}
	for i, p := range parts {
		parts[i] = p.with(setAll(p.json, p.markers))
	}
	return setAll(settings, ofSettings)
}

func observeMessages(data gjson.Result, a *answer) eventKind {
	switch data.Get("type").Str {
	case "error":
		return failure
	case "ping":
		return preamble
	case "content_block_start":
		observeBlock(data.Get("content_block"), a)
		return preamble
	case "message_start":
		observeAnthropicUsage(data.Get("message.usage"), a)
		return preamble
	case "content_block_delta":
		a.text.WriteString(data.Get("delta.text").Str)
	case "message_delta":
		observeAnthropicUsage(data.Get("usage"), a)
		if reason := data.Get("delta.stop_reason").Str; reason != "" {
			a.stop(reason)
		}
	case "message":
		for _, block := range data.Get("content").Array() {
			observeBlock(block, a)
		}
		observeAnthropicUsage(data.Get("usage"), a)
		a.stop(data.Get("stop_reason").Str)
	}
	return content
}

func observeBlock(block gjson.Result, a *answer) {
	switch b := (api.Block{Type: block.Get("type").Str}); b.Kind() {
	case api.Text:
		a.text.WriteString(block.Get("text").Str)
	case api.ToolCall:
		a.reason = "tool_use"
	case api.ServerCall, api.ServerResult:
		a.ranTools = true
	default:
	}
}

// observeAnthropicUsage takes in one report of usage. A stream sends two, and the second may have only the output.
func observeAnthropicUsage(report gjson.Result, a *answer) {
	usage := api.ParseUsage(report.Raw)
	tokens, summed := usage.Tokens(), a.ranTools || usage.RanServerTools()
	output := max(a.usage.Output, tokens.Output)
	// With several passes, the top level is their sum. The prompt that was sent is that of the first pass which answers.
	first := slices.IndexFunc(usage.Iterations, api.Iteration.IsMessage)
	// Ollama's first report is an estimate, and its last the true count.
	corrects := !summed && tokens.Prompt > 0 && (usage.KnowsCache() || a.usage.CacheRead+a.usage.CacheWrite == 0)
	switch {
	case first >= 0:
		a.setTokens(usage.PassTokens(usage.Iterations[first]), false)
	case a.usage.Prompt == 0 || corrects:
		a.setTokens(tokens, summed)
	}
	a.usage.Output = output
}
