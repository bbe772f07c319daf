package agents

import "slices"

// OpenCode's own keys for the trigger hold for every model, and are relative to its window: one that suits a large
// window makes a small one compact at every call. So the lines lower the input limit of single models instead.
//
// tool_output.max_bytes is left out. It spares any tool that cuts its own output, as read does, so no cap describes it.

func init() {
	register(Agent{
		Name: "opencode", Format: "opencode", Preset: "opencode",
		Older: []Release{{"1.14.30", "opencode:clip=run,clip_keep=40000,clip_gain=20000"}},
		Settings: &Settings{
			File: "~/.config/opencode/opencode.json", Trigger: "at", PerModel: true, Tail: true, write: writeOpenCode, read: readOpenCode,
			Buffer: func(int) int { return openCodeBuffer },
		},
		Driver: &Driver{
			Model: "claude-sonnet-4-5", Windows: "128k|160k", Spec: "opencode", TunedModel: "claude-opus-4-8",
			Command: "opencode", LogFolder: ".local/share/opencode", LogWindow: "80k",
		},
	})
	register(Agent{
		Name: "opencode-2", Format: "opencode", Since: "2", Preset: "opencode-2",
		Settings: &Settings{
			File: "~/.config/opencode/opencode.jsonc", Trigger: "at", PerModel: true, Tail: true, write: writeOpenCode2, read: readOpenCode2,
			Buffer: openCode2Buffer, Upkeep: []Values{{"keep_warm": "30m"}},
		},
		Driver: &Driver{
			Model: "claude-sonnet-4-5", Windows: "100k|128k", Spec: "opencode-2", TunedModel: "claude-opus-4-8",
			Command: "opencode2", LogFolder: ".local/share/opencode", LogWindow: "80k",
		},
	})
}

// OpenCode 1 compacts openCodeBuffer below a model's context limit, or openCodeReserved below its input limit if it has one.
// Both are less on a model that cannot write so much.
const (
	openCodeBuffer   = 32_000
	openCodeReserved = 20_000
)

// OpenCode 2 compacts a share below the input limit, but no less than a fixed size.
const (
	openCode2BufferPercent = 15
	openCode2LeastBuffer   = 16_000
)

func openCode2Buffer(limit int) int {
	return max(openCode2LeastBuffer, limit*openCode2BufferPercent/100)
}

func limitPath(m Model, key string) []string {
	return []string{"provider", providerOf(m), "models", m.ID, "limit", key}
}

// withInputLimits starts a file with a limit for each model that has a trigger. OpenCode wants all three of its members.
func withInputLimits(c *Choice, input func(Model) int) object {
	file := object{}
	c.Models = slices.DeleteFunc(slices.Clone(c.Models), func(m Model) bool { return m.Trigger == 0 })
	for _, m := range c.Models {
		file.set(m.Window, limitPath(m, "context")...)
		file.set(input(m), limitPath(m, "input")...)
		file.set(m.MaxOutput, limitPath(m, "output")...)
	}
	return file
}

func writeOpenCode(c Choice) Block {
	file := withInputLimits(&c, func(m Model) int { return m.Trigger + min(openCodeReserved, m.MaxOutput) })
	file.set(count(c.Values["keep"]), "compaction", "preserve_recent_tokens")
	return Block{Text: file.text(), Notes: append(providerNote(c), "These are the keys of OpenCode 1. For version 2, tune for opencode-2.")}
}

func readOpenCode(b Block, m Model) Values {
	input, output := b.member(limitPath(m, "input")...), count(b.member(limitPath(m, "output")...))
	return Values{"at": ifSet(input, count(input)-min(openCodeReserved, output)), "keep": b.member("compaction", "preserve_recent_tokens")}
}

func writeOpenCode2(c Choice) Block {
	file := withInputLimits(&c, func(m Model) int {
		return max(m.Trigger+openCode2LeastBuffer, m.Trigger*100/(100-openCode2BufferPercent))
	})
	file.set(count(c.Values["keep"]), "compaction", "keep", "tokens")
	if c.Values["keep_warm"] != "" {
		file.set(true, "warming")
	}
	return Block{Text: file.text(), Notes: providerNote(c)}
}

func readOpenCode2(b Block, m Model) Values {
	input := b.member(limitPath(m, "input")...)
	values := Values{"at": ifSet(input, count(input)-openCode2Buffer(count(input))), "keep": b.member("compaction", "keep", "tokens")}
	if b.member("warming") == "true" {
		values["keep_warm"] = "30m"
	}
	return values
}
