package agents

import "fmt"

func init() {
	register(Agent{
		Name: "codex", Format: "codex", Preset: "codex",
		Older: []Release{{"0.145.0", "codex:ratio=0.855"}},
		Settings: &Settings{
			File: "~/.codex/config.toml", Trigger: "at", Extras: []Values{{"cap": "8000"}},
			bounds: func(window int) (int, int) { return 0, window * 9 / 10 },
			write:  writeCodex, read: readCodex,
		},
		Driver: &Driver{
			Model: "gpt-5.5", Windows: "110k|140k", Spec: "codex", TunedModel: "gpt-5.5",
			// Codex gives up at an overflow, so it gets a window at which it compacts before the largest results.
			Command: "codex", LogFolder: "sessions", LogWindow: "120k",
		},
	})
}

// codexBytesPerToken is how Codex reckons the size of a tool's output.
const codexBytesPerToken = 4

func writeCodex(c Choice) Block {
	text := ""
	if at := c.Values["at"]; at != "" {
		text += "model_auto_compact_token_limit = " + at + "\n"
	}
	if bytes := count(c.Values["cap"]); bytes > 0 {
		text += fmt.Sprintf("tool_output_token_limit = %d\n", bytes/codexBytesPerToken)
	}
	return Block{Text: text, Notes: []string{"Put the lines above the first [table] of the file. They apply to every model."}}
}

func readCodex(b Block, _ Model) Values {
	limit := b.line("tool_output_token_limit")
	return Values{"at": b.line("model_auto_compact_token_limit"), "cap": ifSet(limit, count(limit)*codexBytesPerToken)}
}
