// Package yamlkeys reads the keys and values of a config file as people type them.
package yamlkeys

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/ctxbench/ctxbench/internal/units"
)

// LineError is a fault at a line of the file.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }

// ErrorAt places an error at the line of a node.
func ErrorAt(node *yaml.Node, err error) error { return &LineError{node.Line, err} }

// Normalize checks a node against the type that it will be decoded into, and respells what
// people type (Output-Reserve, 200k, 80%) as the decoder wants it. name says where the node is.
func Normalize(node *yaml.Node, t reflect.Type, name string) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if node.Kind == yaml.AliasNode || node.Tag == "!!null" { // an alias was seen to where it was defined
		return nil
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		if node.Kind != yaml.MappingNode {
			return ErrorAt(node, fmt.Errorf("%s must be a mapping of key: value", name))
		}
		return normalizeMapping(node, t, name)
	case reflect.Slice:
		if node.Kind == yaml.ScalarNode {
			*node = yaml.Node{Kind: yaml.SequenceNode, Line: node.Line, Content: []*yaml.Node{new(*node)}}
		}
		if node.Kind != yaml.SequenceNode {
			return ErrorAt(node, fmt.Errorf("%s must be a list", name))
		}
		for _, item := range node.Content {
			if err := Normalize(item, t.Elem(), "each of "+name); err != nil {
				return err
			}
		}
		return nil
	default:
		if node.Kind != yaml.ScalarNode {
			return ErrorAt(node, fmt.Errorf("%s must be a single value: put it in quotes if it has a colon and a space", name))
		}
		if err := normalizeScalar(node, t); err != nil {
			return ErrorAt(node, fmt.Errorf("%s: %w", name, err))
		}
		return nil
	}
}

func normalizeMapping(node *yaml.Node, t reflect.Type, name string) error {
	for key, value := range Pairs(node) {
		var valueType reflect.Type
		switch {
		case key.Tag == "!!merge" && t.Kind() == reflect.Struct && value.Kind == yaml.AliasNode:
			continue
		case key.Kind != yaml.ScalarNode || key.Tag == "!!merge" || key.Tag == "!!null" || key.Value == "":
			return ErrorAt(key, fmt.Errorf("a key of %s must be a plain name", name))
		case t.Kind() == reflect.Map:
			valueType = t.Elem()
		default:
			fields, typed := fieldsOf(t), key.Value
			key.Value = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(typed))
			valueType = fields[key.Value]
			if valueType == nil {
				keys := slices.Sorted(maps.Keys(fields))
				return ErrorAt(key, fmt.Errorf("unknown key %q in %s: did you mean %q? Choose from %s",
					typed, name, Nearest(key.Value, keys), strings.Join(keys, ", ")))
			}
		}
		key.Tag = "!!str"
		if err := Normalize(value, valueType, key.Value); err != nil {
			return err
		}
		if t.Kind() == reflect.Struct && Resolve(value).Value == "0" && slices.Contains(neverZero, key.Value) {
			return ErrorAt(value, fmt.Errorf("%s must be above 0: leave it out for the default", key.Value))
		}
	}
	return nil
}

// neverZero lists the keys whose 0 would be taken for their default.
var neverZero = []string{"window", "input_cap", "configured_window", "compact_ratio", "summary_tokens"}

func normalizeScalar(node *yaml.Node, t reflect.Type) error {
	text := strings.TrimSpace(node.Value)
	switch {
	case t == reflect.TypeFor[time.Duration]():
		d, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(strings.ToLower(text)))
		if err != nil || d < 0 {
			return fmt.Errorf("%q is not a duration, such as 5m or 1h", text)
		}
		setScalar(node, "!!str", d.String())
	case t.Kind() == reflect.Int:
		n, err := units.ParseCount(text)
		setScalar(node, "!!int", strconv.Itoa(n))
		return err
	case t.Kind() == reflect.Float64:
		n, err := units.ParseNumber(strings.TrimPrefix(text, "$"))
		setScalar(node, "!!float", strconv.FormatFloat(n, 'f', -1, 64))
		return err
	case t.Kind() == reflect.String:
		setScalar(node, "!!str", text)
	}
	return nil
}

// fieldsOf maps the YAML keys of a struct to their types.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			fields[key] = field.Type
		}
	}
	return fields
}

// Nearest is the choice that a mistyped name most likely means.
func Nearest(name string, choices []string) string {
	const longest = 100 // no name is longer, and the distance takes time
	name = strings.ToLower(name[:min(len(name), longest)])
	lacksName := func(choice string) bool { return !strings.Contains(choice, name) }
	if having := slices.DeleteFunc(slices.Clone(choices), lacksName); len(having) > 0 { // sonnet means a Claude, though o3 is fewer edits away
		choices = having
	}
	return slices.MinFunc(choices, func(a, b string) int {
		return cmp.Compare(levenshtein.ComputeDistance(name, a), levenshtein.ComputeDistance(name, b))
	})
}

// Resolve follows an alias.
func Resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// Pairs yields the keys and values of a mapping, and nothing for any other node.
func Pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		node := Resolve(node)
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// Child is the value of a key, or an empty node on the mapping's line.
func Child(node *yaml.Node, name string) *yaml.Node {
	for key, value := range Pairs(node) {
		if key.Value == name {
			return value
		}
	}
	return &yaml.Node{Line: node.Line}
}

// setScalar makes a node a plain value of a type, however it was quoted.
func setScalar(node *yaml.Node, tag, value string) {
	node.Tag = tag
	node.Value = value
	node.Style = 0
}
