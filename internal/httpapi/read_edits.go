package httpapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/provider"
)

func readClearing(settings object) (*provider.Clearing, *provider.Failure) {
	c := &provider.Clearing{
		ByUses:    settings.Child("trigger").Str("type") == "tool_uses",
		Excluded:  hashNames(settings.List("exclude_tools")),
		AllInputs: settings["clear_tool_inputs"] == true,
		Inputs:    hashNames(settings.List("clear_tool_inputs")),
	}
	unit := "input_tokens"
	if c.ByUses {
		unit = "tool_uses"
	}
	var f1, f2, f3 *provider.Failure
	c.Trigger, f1 = amount(settings, "trigger", unit, defaultClearTrigger)
	c.Keep, f2 = amount(settings, "keep", "tool_uses", defaultKeptToolUses)
	c.AtLeast, f3 = amount(settings, "clear_at_least", "input_tokens", 0)
	return c, cmp.Or(f1, f2, f3)
}

func hashNames(names []any) (hashed []uint64) {
	for _, name := range names {
		text, _ := name.(string)
		hashed = append(hashed, hashes.Text(text))
	}
	return hashed
}

// Anthropic's defaults and limits.
const (
	defaultClearTrigger   = 100_000
	defaultKeptToolUses   = 3
	defaultCompactTrigger = 150_000
	leastCompactTrigger   = 50_000
)

func readAnthropicEdits(body object, m *provider.Management) *provider.Failure {
	if f := refuse(body, "truncation"); f != nil {
		return f
	}
	if body["compaction"] != nil {
		if body.Child("compaction").Str("type") != "summarize" {
			return provider.Invalid("compaction.type: ctxbench simulates only summarize")
		}
		if body["context_management"] != nil {
			return provider.Invalid("compaction: cannot be combined with context_management")
		}
		m.CompactNow = true
	}
	if body["context_management"] == nil {
		return nil
	}
	settings := body.Child("context_management")
	if settings == nil || settings["edits"] != nil && settings.List("edits") == nil {
		return provider.Invalid("context_management: must be an object with a list of edits")
	}
	m.Edits = []provider.Edit{}
	m.Applied = []object{}
	for i, value := range settings.List("edits") {
		if f := readEdit(content.AsObject(value), m); f != nil {
			return provider.Invalid("context_management.edits.%d.%s", i, f.Message)
		}
	}
	return nil
}

// editMembers are the settings that each edit has, beside its type.
var editMembers = map[string][]string{
	provider.ClearThinkingEdit: {"keep"},
	provider.ClearToolUsesEdit: {"trigger", "keep", "clear_at_least", "exclude_tools", "clear_tool_inputs"},
	provider.CompactEdit:       {"trigger", "pause_after_compaction", "instructions"},
}

func readEdit(settings object, m *provider.Management) (f *provider.Failure) {
	known := editMembers[settings.Str("type")]
	for _, member := range slices.Sorted(maps.Keys(settings)) {
		if known != nil && member != "type" && settings[member] != nil && !slices.Contains(known, member) {
			return provider.Invalid("%.40s: ctxbench does not simulate this setting", member)
		}
	}
	switch settings.Str("type") {
	case provider.ClearThinkingEdit:
		if settings["keep"] == "all" || settings.Child("keep").Str("type") == "all" {
			return nil
		}
		turns, f := amount(settings, "keep", "thinking_turns", 1)
		m.Edits = append(m.Edits, func(p *provider.Prompt) object { return provider.ClearThinking(p, turns) })
		return f
	case provider.ClearToolUsesEdit:
		clearing, f := readClearing(settings)
		m.Edits = append(m.Edits, clearing.Apply)
		return f
	case provider.CompactEdit:
		m.Pause = settings["pause_after_compaction"] == true
		m.CompactAbove, f = amount(settings, "trigger", "input_tokens", defaultCompactTrigger)
		if f == nil && m.CompactAbove < leastCompactTrigger {
			return provider.Invalid("trigger.value: must be at least %d", leastCompactTrigger)
		}
		return f
	default:
		return provider.Invalid("type: ctxbench simulates only %s, %s and %s", provider.ClearThinkingEdit, provider.ClearToolUsesEdit, provider.CompactEdit)
	}
}

// amount reads a member such as {"type": "input_tokens", "value": 30000}.
func amount(settings object, member, unit string, fallback int) (int, *provider.Failure) {
	if settings[member] == nil {
		return fallback, nil
	}
	given := settings.Child(member)
	value, f := wholeNumber(given, "value", 0)
	if f != nil || given["value"] == nil || given.Str("type") != unit {
		return 0, provider.Invalid("%s: must have the type %s and a whole number as its value", member, unit)
	}
	return value, nil
}

func readOpenAIEdits(body object, m *provider.Management) (f *provider.Failure) {
	switch body["truncation"] {
	case "auto":
		m.Truncate = true
	case nil, "disabled":
	default:
		return provider.Invalid("truncation: must be auto or disabled")
	}
	if body["context_management"] == nil {
		return nil
	}
	for i, value := range content.Blocks(body["context_management"]) {
		settings := content.AsObject(value)
		if settings.Str("type") != "compaction" {
			return provider.Invalid("context_management.%d.type: ctxbench simulates only compaction", i)
		}
		if m.CompactAbove, f = wholeNumber(settings, "compact_threshold", 1); m.CompactAbove == 0 {
			return cmp.Or(f, provider.Invalid("context_management.%d.compact_threshold: ctxbench knows no default for it", i))
		}
	}
	return nil
}
