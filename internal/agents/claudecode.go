package agents

import "strconv"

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
			File: "~/.claude/settings.json", Trigger: "at", Fixed: Values{"buffer": strconv.Itoa(ClaudeCodeBuffer)},
			Upkeep: []Values{
				{"cache_ttl": "5m"}, {"cache_ttl": "1h"}, {"idle": "0"}, {"cache_ttl": "5m", "idle": "0"}, {"cache_ttl": "1h", "idle": "0"},
			},
			Extras: []Values{{"cap": "16000", "cap_kind": "shell"}, {"cap": "8000", "cap_kind": "shell"}},
			bounds: func(window int) (int, int) {
				return claudeCodeLeastWindow - ClaudeCodeBuffer, window - ClaudeCodeBuffer
			},
			write: claudeCodeLines,
		},
		Driver: &Driver{
			Model: "claude-sonnet-4-5", Windows: "100k|128k", Spec: "claude-code:cache_ttl=5m,restore=0", TunedModel: "claude-opus-4-8",
			Command: "claude", LogFolder: ".claude/projects", LogWindow: "80k",
		},
	})
}

func claudeCodeLines(c Choice) (string, []string) {
	file := object{}
	var notes []string
	switch {
	case c.Trigger == 0:
	case c.Model == "":
		file.set(c.Trigger+ClaudeCodeBuffer, "autoCompactWindow")
	default:
		file.set(c.Trigger+ClaudeCodeBuffer, "modelSettings", c.Model, "autoCompactWindow")
	}
	if ttl := c.Searched["cache_ttl"]; ttl != "" {
		file.set(ttl, "promptCacheTtl")
		file.set(ttl, "subagentPromptCacheTtl")
		notes = append(notes, "The cache lifetime applies to every model.")
	}
	if c.Searched["idle"] == "0" {
		file.set(false, "idleCompaction")
	}
	file.setCount(c.count("cap"), "bashOutputMaxChars")
	return file.String(), notes
}
