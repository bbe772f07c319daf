package agents

import (
	"strconv"
	"strings"
)

// ClaudeCodeBuffer is how far below its window Claude Code compacts: room for a summary of 20,000 tokens, and 13,000 more.
const ClaudeCodeBuffer = 33_000

// claudeCodeLeastWindow is the smallest autoCompactWindow that it takes.
const claudeCodeLeastWindow = 100_000

func init() {
	register(Agent{
		Name: "claude-code", Format: "claude-code", Preset: "claude-code",
		Older: []Release{
			{"2.1.7", "claude-code:buffer=45000,at=0,idle=0"},
			{"2.1.285", "claude-code:buffer=" + strconv.Itoa(ClaudeCodeBuffer) + ",at=0,idle=0"},
		},
		Settings: &Settings{
			// bashOutputMaxChars is left out: it swaps a long output for a short preview, which is a far deeper cut than a cap.
			File: "~/.claude/settings.json", Trigger: "at", PerModel: true,
			Upkeep: []Values{{"cache_ttl": "5m"}, {"cache_ttl": "1h"}, {"idle": "0"}, {"cache_ttl": "1h", "idle": "0"}},
			bounds: func(window int) (int, int) {
				return claudeCodeLeastWindow - ClaudeCodeBuffer, window - ClaudeCodeBuffer
			},
			write: writeClaudeCode, read: readClaudeCode,
		},
		Driver: &Driver{
			Model: "claude-sonnet-4-5", Windows: "100k|128k", Spec: "claude-code:cache_ttl=5m,restore=0", TunedModel: "claude-opus-4-8",
			Command: "claude", LogFolder: ".claude/projects", LogWindow: "80k",
		},
	})
}

// claudeCodeKey is the canonical name by which modelSettings knows a model, whatever its window.
func claudeCodeKey(m Model) string { return strings.TrimSuffix(m.Name, "[1m]") }

func writeClaudeCode(c Choice) Block {
	file := object{}
	for _, m := range c.Models {
		file.set(m.Trigger+ClaudeCodeBuffer, "modelSettings", claudeCodeKey(m), "autoCompactWindow")
	}
	file.set(c.Values["cache_ttl"], "promptCacheTtl")
	if c.Values["idle"] == "0" {
		file.set(false, "idleCompaction")
	}
	return Block{Text: file.text()}
}

func readClaudeCode(b Block, m Model) Values {
	window := b.member("modelSettings", claudeCodeKey(m), "autoCompactWindow")
	values := Values{"at": ifSet(window, count(window)-ClaudeCodeBuffer), "buffer": ifSet(window, ClaudeCodeBuffer)}
	if !m.Subagent { // subagents have a key of their own, and seldom pause
		values["cache_ttl"] = b.member("promptCacheTtl")
	}
	if b.member("idleCompaction") == "false" {
		values["idle"] = "0"
	}
	return values
}
