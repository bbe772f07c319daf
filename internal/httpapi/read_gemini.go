package httpapi

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/provider"
)

func (a geminiAPI) read(body object, r *reader) *provider.Failure {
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
		r.Schema = replySchema("json_schema", firstChild(config, "responseJsonSchema", "responseSchema"))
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

// camelNames are the settings that are read here, by the other spelling that Google's APIs accept.
var camelNames = map[string]string{
	"allowed_function_names": "allowedFunctionNames", "cached_content": "cachedContent", "candidate_count": "candidateCount",
	"context_management": "contextManagement", "function_calling_config": "functionCallingConfig",
	"function_declarations": "functionDeclarations", "generate_content_request": "generateContentRequest",
	"generation_config": "generationConfig", "max_output_tokens": "maxOutputTokens",
	"parameters_json_schema": "parametersJsonSchema", "response_json_schema": "responseJsonSchema",
	"response_mime_type": "responseMimeType", "response_schema": "responseSchema",
	"system_instruction": "systemInstruction", "tool_config": "toolConfig",
}

// camelCase renames an object's members in place, and returns it.
func camelCase(o object) object {
	for name, value := range o {
		if camel, found := camelNames[name]; found {
			delete(o, name)
			o[camel] = value
		}
	}
	return o
}
