package httpapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/provider"
)

func (a geminiAPI) read(body object, r *reader) *provider.Failure {
	r.API = provider.Gemini
	camelCase(body)
	if inner := body.Child("generateContentRequest"); inner != nil { // countTokens may wrap a whole request
		body = camelCase(inner)
	}
	if f := a.readSettings(body, r); f != nil {
		return f
	}
	r.toolDefinitions(body.List("tools"))
	for _, part := range content.Blocks(body.Child("systemInstruction")["parts"]) {
		r.systemPrompt(api.Blocks(content.AsObject(part)["text"]))
	}
	return r.eachMessage("contents", body.List("contents"), func(turn object) *provider.Failure {
		if !slices.Contains([]string{"", "user", "function", "model"}, turn.Str("role")) {
			return provider.Invalid("contents.%d.role: must be user or model", r.message)
		}
		for _, m := range api.Turn(turn.Str("role"), turn["parts"]) {
			// Ids are optional, so calls and results pair by the tool's name.
			m.Answers = m.Tool
			for i := range m.Blocks {
				r.Tags.Scan(m.Blocks[i].ID, estimator.Assistant)
				m.Blocks[i].ID = m.Blocks[i].Name
			}
			r.add(m)
		}
		return nil
	})
}

func (a geminiAPI) readSettings(body object, r *reader) *provider.Failure {
	r.model = a.model
	r.stream = a.streams && a.events
	r.inList = a.streams && !a.events
	config := camelCase(body.Child("generationConfig"))
	maxTokens, f1 := wholeNumber(config, "maxOutputTokens", 1)
	candidates, f2 := wholeNumber(config, "candidateCount", 1)
	if f := cmp.Or(f1, f2, refuse(body, "cachedContent", "contextManagement", "compaction")); f != nil {
		return f
	}
	if candidates > 1 {
		return provider.Invalid("candidateCount: only one candidate is simulated")
	}
	r.MaxTokens = maxTokens
	if config.Str("responseMimeType") == "application/json" {
		r.readFormat("json_schema", firstChild(config, "responseJsonSchema", "responseSchema"))
	}

	for _, group := range body.List("tools") {
		for _, value := range camelCase(content.AsObject(group)).List("functionDeclarations") {
			function := camelCase(content.AsObject(value))
			r.Tools = append(r.Tools, provider.Tool{Name: function.Str("name"), Schema: firstChild(function, "parametersJsonSchema", "parameters")})
		}
	}
	calling := camelCase(camelCase(body.Child("toolConfig")).Child("functionCallingConfig"))
	switch calling.Str("mode") {
	case "NONE":
		r.Choice = "none"
	case "ANY":
		r.Choice = "required"
		if names := content.Blocks(calling["allowedFunctionNames"]); len(names) > 0 {
			r.Chosen, _ = names[0].(string)
		}
	}
	return nil
}

// firstChild is the first of some members that is an object.
func firstChild(o object, keys ...string) object {
	for _, key := range keys {
		if child := o.Child(key); child != nil {
			return child
		}
	}
	return nil
}

// camelCase renames the members of an object of settings in place, and returns it.
// Google's APIs take max_output_tokens as well as maxOutputTokens.
func camelCase(o object) object {
	for name, value := range o {
		if words := strings.Split(name, "_"); len(words) > 1 {
			for i, word := range words[1:] {
				first := min(1, len(word))
				words[i+1] = strings.ToUpper(word[:first]) + word[first:]
			}
			delete(o, name)
			o[strings.Join(words, "")] = value
		}
	}
	return o
}
