package filler

import (
	"cmp"
	"strings"

	"github.com/ctxbench/ctxbench/internal/content"
)

// SampledText is every string in made-up JSON.
const SampledText = "ctxbench-filler"

// Sample makes the least value that a JSON schema's types and required members allow.
func Sample(schema content.Object) any {
	return (&sampler{root: schema, left: maxSampled}).sample(schema)
}

// maxSampled bounds the values in made-up arguments, since a schema can require itself.
const maxSampled = 64

type sampler struct {
	root content.Object
	left int
}

func (s *sampler) sample(schema content.Object) any {
	s.left--
	if s.left < 0 {
		return nil
	}
	if path, local := strings.CutPrefix(schema.Str("$ref"), "#"); local {
		target := s.root
		for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
			target = target.Child(name)
		}
		return s.sample(target)
	}
	if value := cmp.Or(schema["const"], first(schema["enum"])); value != nil {
		return value
	}
	branch := cmp.Or(first(schema["anyOf"]), first(schema["oneOf"]), first(schema["allOf"]))
	if branch != nil && schema["properties"] == nil {
		return s.sample(content.AsObject(branch))
	}
	name, _ := first(schema["type"]).(string)
	switch kind := strings.ToLower(name); { // Gemini's own schemas have their types in capitals
	case kind == "object", schema["properties"] != nil:
		value := content.Object{}
		for _, required := range schema.List("required") {
			if name, ok := required.(string); ok && s.left > 0 {
				value[name] = s.sample(schema.Child("properties").Child(name))
			}
		}
		return value
	case kind == "array":
		return []any{s.sample(schema.Child("items"))}
	case kind == "integer", kind == "number":
		least, _ := schema["minimum"].(float64)
		return max(1, least)
	case kind == "boolean":
		return false
	case kind == "null":
		return nil
	default:
		return SampledText
	}
}

// first is the first item of a list, or the value itself if it is none.
func first(value any) any {
	if list := content.Blocks(value); len(list) > 0 {
		return list[0]
	}
	return nil
}
