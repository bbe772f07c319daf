package agents

import (
	"cmp"
	"fmt"
	"strings"
)

func init() {
	caps := []Values{{"cap": "25600"}, {"cap": "12800"}}
	register(Agent{
		Name: "opencode", Format: "opencode", Preset: "opencode",
		Older:    []Release{{"1.14.30", "opencode:clip=run,clip_keep=40000,clip_gain=20000"}},
		Settings: &Settings{File: "~/.config/opencode/opencode.json", Trigger: "buffer", Tail: true, Extras: caps, write: openCodeLines},
		Driver: &Driver{
			Model: "claude-sonnet-4-5", Windows: "128k|160k", Spec: "opencode", TunedModel: "claude-opus-4-8",
			Command: "opencode", LogFolder: ".local/share/opencode", LogWindow: "80k",
		},
	})
	register(Agent{
		Name: "opencode-2", Format: "opencode", Since: "2", Preset: "opencode-2",
		Settings: &Settings{
			File: "~/.config/opencode/opencode.jsonc", Trigger: "buffer", Tail: true, write: openCode2Lines,
			Upkeep: []Values{{"keep_warm": "30m"}}, Extras: caps,
		},
		Driver: &Driver{
			Model: "claude-sonnet-4-5", Windows: "100k|128k", Spec: "opencode-2", TunedModel: "claude-opus-4-8",
			Command: "opencode2", LogFolder: ".local/share/opencode", LogWindow: "80k",
		},
	})
}

// openCodeLines states the model's limits too, since OpenCode 1 ignores compaction.reserved unless the model has an input limit.
func openCodeLines(c Choice) (string, []string) {
	file := object{}
	file.set(c.Window-c.Trigger, "compaction", "reserved")
	file.setCount(c.count("keep"), "compaction", "preserve_recent_tokens")
	file.setCount(c.count("cap"), "tool_output", "max_bytes")
	provider, model := providerOf(c.Model), cmp.Or(c.Model, "MODEL")
	file.set(object{"context": c.Window, "input": c.Window, "output": c.MaxOutput}, "provider", provider, "models", model, "limit")
	return file.String(), []string{
		c.windowNote(),
		fmt.Sprintf("The limit must stand under the ids by which OpenCode knows the model, here taken to be %s/%s. "+
			"These are the keys of OpenCode 1; for version 2, tune for opencode-2.", provider, model),
	}
}

// providerOf is OpenCode's id for the maker of a model.
func providerOf(model string) string {
	family, _, _ := strings.Cut(model, "-")
	return cmp.Or(map[string]string{"claude": "anthropic", "gpt": "openai", "gemini": "google"}[family], "PROVIDER")
}

func openCode2Lines(c Choice) (string, []string) {
	file := object{}
	file.set(c.Window-c.Trigger, "compaction", "buffer")
	file.setCount(c.count("keep"), "compaction", "keep", "tokens")
	file.setCount(c.count("cap"), "tool_output", "max_bytes")
	if c.Searched["keep_warm"] != "" {
		file.set(true, "warming")
	}
	return file.String(), []string{c.windowNote()}
}
