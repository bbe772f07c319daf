package httpclient

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/policies"
)

// This file has the rules of OpenAI's Chat Completions API, which many other providers offer too, and those that Responses shares.

const (
	includeUsage = "stream_options.include_usage"
	cacheTTL     = "prompt_cache_options.ttl"
	cacheMode    = "prompt_cache_options.mode"
)

// hasCacheOptions reports whether the model takes prompt_cache_options, as GPT-5.6 and later do.
func (x *exchange) hasCacheOptions() bool { return x.model.Cache.LongLifetime == 12*time.Hour }

func describeOpenAICache(x *exchange, r *request) {
	r.CacheLifetime = lifetime(x.settings.Get(cacheTTL))
	r.NoRenewals = x.settings.Get(cacheMode).Str == "explicit" && !slices.ContainsFunc(x.history, isMarked)
}

// uncached asks that a bare request is not written to the cache, which costs extra where it can be avoided. Nothing would read it.
func (x *exchange) uncached(settings string) string {
	settings = without(settings, cacheControl)
	if !x.hasCacheOptions() && !hasAny(x.settings, "prompt_cache_options") {
		return settings
	}
	return set(without(settings, "prompt_cache_options", "prompt_cache_retention"), cacheMode, "explicit")
}

// forcesFormat reports whether a format asks for something other than plain text.
func forcesFormat(format gjson.Result) bool { return cmp.Or(format.Get("type").Str, "text") != "text" }

func describeChat(x *exchange, r *request, _ *policies.Policy) {
	settings := x.settings
	describeOpenAICache(x, r)
	r.MaxOutput = cmp.Or(number(settings, "max_completion_tokens"), number(settings, "max_tokens"))
	// Many servers of this API lose their cache when tool_choice changes, so a warm summary leaves it as it is.
	choice := cmp.Or(settings.Get("tool_choice").String(), settings.Get("function_call").String(), "auto")
	r.ColdSummaries = choice != "auto" && choice != "none" || forcesFormat(settings.Get("response_format")) ||
		hasAny(settings, "web_search_options", `tools.#(type!="function")#|#(type!="custom")`)
	r.ThinkingBudget = thinkingBudget(settings) // a gateway passes it on to Claude
}

func ownChat(x *exchange, s send) string {
	settings := x.settings.Raw
	switch {
	case s.Warming && thinkingBudget(x.settings) > 0: // see ownMessages
		return set(settings, "stream", true)
	case s.Bare:
		settings = x.uncached(without(settings, "stop", "n", "prediction", "response_format", "modalities", "audio",
			"tools", "tool_choice", "parallel_tool_calls", "functions", "function_call", "web_search_options"))
		if thinkingBudget(x.settings) > 0 {
			settings = without(settings, "thinking")
		}
	case !s.Warming:
		settings = without(settings, "stop", "n", "prediction")
	}
	for _, key := range x.limitKeys() {
		settings = set(settings, key, s.MaxOutput)
	}
	return settings
}

// limitKeys names the output limit as the agent does. If it sets none, OpenAI's reasoning models
// refuse the older name, and many other servers ignore the newer one.
func (x *exchange) limitKeys() []string {
	keys := slices.DeleteFunc([]string{"max_tokens", "max_completion_tokens"}, func(key string) bool { return !hasAny(x.settings, key) })
	switch host := x.original.URL.Hostname(); {
	case len(keys) > 0:
		return keys
	case x.model.Tokenizer == catalog.O200k, host == "api.openai.com", strings.HasSuffix(host, ".openai.azure.com"):
		return []string{"max_completion_tokens"}
	}
	return []string{"max_tokens"}
}

func reviseChat(x *exchange, settings string, _ []part, s send) string {
	if s.NeedsUsage && x.settings.Get("stream").Bool() && !x.settings.Get(includeUsage).Bool() { // a stream reports usage only when asked
		return set(settings, includeUsage, true)
	}
	return settings
}

func observeChat(data gjson.Result, a *answer) eventKind {
	if hasAny(data, "error") {
		return failure
	}
	report := data.Get("usage")
	if report.IsObject() {
		usage := api.ParseUsage(report.Raw)
		a.setTokens(usage.Tokens(), usage.RanServerTools())
	}
	choice := data.Get("choices.0")
	if !choice.Exists() && report.IsObject() {
		return usageOnly
	}
	kind := preamble
	for _, holder := range []string{"message", "delta"} {
		for key, value := range choice.Get(holder).ForEach {
			if key.Str == "role" || value.String() == "" || value.Raw == "[]" {
				continue
			}
			switch kind = content; key.Str {
			case "content":
				a.text.WriteString(value.Str)
			case "tool_calls", "function_call", "refusal":
				a.reason = key.Str
			}
		}
	}
	if reason := choice.Get("finish_reason").Str; reason != "" || choice.Get("message").Exists() && !choice.Get("delta").Exists() {
		a.stop(reason)
		return content
	}
	return kind
}
