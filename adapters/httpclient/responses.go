package httpclient

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/policies"
)

// This file has the rules of OpenAI's Responses API.

func describeResponses(x *exchange, r *request, _ *policies.Policy) {
	settings := x.settings
	describeOpenAICache(x, r)
	r.Prefix = append(r.Prefix, settings.Get("instructions").Str)
	r.MaxOutput = number(settings, "max_output_tokens")
	r.SetsLifetime = x.hasCacheOptions() && !hasAny(settings, "prompt_cache_retention") // the two are refused together
	r.ColdSummaries = forcesFormat(settings.Get("text.format"))
	remoteTools := settings.Get("tool_choice").Str != "none" && hasAny(settings, `tools.#(type=="mcp")`)
	r.NoRenewals = r.NoRenewals || remoteTools // a renewal repeats the request, which could repeat what such a tool did
}

func ownResponses(x *exchange, s send) string {
	settings := without(x.settings.Raw, "background")
	switch {
	case s.Bare:
		settings = x.uncached(without(settings, "text.format", "instructions", "prompt", "tools", "tool_choice", "parallel_tool_calls",
			"max_tool_calls", "context_management"))
	case !s.Warming && (hasAny(x.settings, "tools.0", "prompt") || slices.ContainsFunc(x.history, func(p part) bool { return p.content.Configures })):
		settings = set(settings, "tool_choice", "none") // unlike Anthropic's, this keeps the cache
	}
	return set(settings, "max_output_tokens", s.MaxOutput)
}

func reviseResponses(x *exchange, settings string, parts []part, s send) string {
	for i, p := range parts {
		if p.element == nil && p.content.Role == estimator.Assistant { // llama.cpp refuses a reply with no type
			parts[i] = p.with(set(p.json, "type", "message"))
		}
	}
	if s.CacheLifetime == 0 || s.Bare {
		return settings
	}
	return withLifetime(settings, cacheTTL, s.CacheLifetime, x.model.Cache.Lifetime)
}

func observeResponses(data gjson.Result, a *answer) eventKind {
	switch data.Get("type").Str {
	case "error", "response.failed":
		return failure
	case "response.created", "response.queued", "response.in_progress":
		return preamble
	case "response.output_item.done":
		observeItem(data.Get("item"), a)
	case "response.completed", "response.incomplete":
		observeEnd(data.Get("response"), a)
	case "": // the whole response, not an event
		if data.Get("status").Str == "failed" {
			return failure
		}
		for _, item := range data.Get("output").Array() {
			observeItem(item, a)
		}
		observeEnd(data, a)
	}
	return content
}

func observeItem(item gjson.Result, a *answer) {
	switch kind := item.Get("type").Str; {
	case kind == "reasoning", kind == "compaction", kind == "mcp_list_tools":
	case kind == "message":
		for _, block := range item.Get("content").Array() {
			a.text.WriteString(block.Get("text").Str)
			if block.Get("type").Str == "refusal" {
				a.reason = "refusal"
			}
		}
	case hasAny(item, "call_id") || kind == "mcp_approval_request": // the client is to answer it
		a.reason = "tool_use"
	default:
		a.ranTools = true
	}
}

func observeEnd(response gjson.Result, a *answer) {
	a.setTokens(api.ParseUsage(response.Get("usage").Raw).Tokens(), a.ranTools)
	a.stop(cmp.Or(response.Get("incomplete_details.reason").Str, response.Get("status").Str))
}
