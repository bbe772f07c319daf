package httpapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/provider"
)

func (api geminiAPI) read(body object, r *reader) *provider.Failure {
	camelCase(body)
	if inner := body.Child("generateContentRequest"); inner != nil { // countTokens may wrap a whole request
		body = camelCase(inner)
	}
	if f := api.readSettings(body, r); f != nil {
		return f
	}
	r.toolDefinitions(body.List("tools"))
	for _, part := range content.Blocks(body.Child("systemInstruction")["parts"]) {
		r.systemPrompt(content.AsObject(part)["text"])
	}
	return r.eachMessage("contents", body.List("contents"), func(turn object) *provider.Failure {
		switch turn.Str("role") {
		case "model":
			r.begin(estimator.Assistant)
			for _, part := range content.Blocks(turn["parts"]) {
				api.readPart(camelCase(content.AsObject(part)), r)
			}
			r.end()
		case "", "user", "function":
			for _, part := range content.Blocks(turn["parts"]) {
				api.readUserPart(camelCase(content.AsObject(part)), r)
			}
		default:
			return provider.Invalid("contents.%d.role: must be user or model", r.message)
		}
		return nil
	})
}

func (api geminiAPI) readSettings(body object, r *reader) *provider.Failure {
	r.model = api.model
	r.stream = api.streams && api.events
	r.inList = api.streams && !api.events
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

func (api geminiAPI) readUserPart(part object, r *reader) {
	result := part.Child("functionResponse")
	if result == nil {
		r.begin(estimator.User)
		api.readPart(part, r)
		r.end()
		return
	}
	r.begin(estimator.Tool)
	r.open.Answers = hashes.Text(result.Str("name")) // ids are optional, so calls and results pair by name
	response := result.Child("response")
	for _, key := range slices.Sorted(maps.Keys(response)) {
		r.identify(key)
		if text, ok := response[key].(string); ok {
			r.text(text)
		} else {
			r.text(content.Compact(response[key]))
		}
	}
	for _, inner := range result.List("parts") {
		api.readPart(camelCase(content.AsObject(inner)), r)
	}
	r.end()
}

func (geminiAPI) readPart(part object, r *reader) {
	if call := part.Child("functionCall"); call != nil {
		r.Tags.Scan(call.Str("id"), estimator.Assistant)
		r.toolCall(call.Str("name"), call.Str("name"), content.Compact(call["args"]))
		return
	}
	delete(part, "thoughtSignature")
	if len(part) > 0 {
		r.block(part)
	}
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

// camelNames are the members that are read here, by the other spelling that Google's APIs accept.
var camelNames = map[string]string{
	"allowed_function_names": "allowedFunctionNames", "cached_content": "cachedContent", "candidate_count": "candidateCount",
	"context_management": "contextManagement", "file_data": "fileData", "function_call": "functionCall",
	"function_calling_config": "functionCallingConfig", "function_declarations": "functionDeclarations",
	"function_response": "functionResponse", "generate_content_request": "generateContentRequest",
	"generation_config": "generationConfig", "inline_data": "inlineData", "max_output_tokens": "maxOutputTokens",
	"parameters_json_schema": "parametersJsonSchema", "response_json_schema": "responseJsonSchema",
	"response_mime_type": "responseMimeType", "response_schema": "responseSchema",
	"thought_signature": "thoughtSignature", "system_instruction": "systemInstruction", "tool_config": "toolConfig",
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
