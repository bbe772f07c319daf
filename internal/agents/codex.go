package agents

import "fmt"

func init() {
	register(Agent{
		Name: "codex", Format: "codex", Preset: "codex",
		Older: []Release{{"0.145.0", "codex:ratio=0.855"}},
		Settings: &Settings{
			File: "~/.codex/config.toml", Trigger: "at", Extras: []Values{{"cap": "8000"}},
			bounds: func(window int) (int, int) { return 0, window * 9 / 10 },
			write:  codexLines,
		},
		Driver: &Driver{
			Model: "gpt-5.5", Windows: "110k|140k", Spec: "codex", TunedModel: "gpt-5.5",
			// Codex gives up at an overflow, so it gets a window at which it compacts before the largest results.
			Command: "codex", LogFolder: "sessions", LogWindow: "120k",
		},
	})
}

func codexLines(c Choice) (string, []string) {
	text := fmt.Sprintf("model_auto_compact_token_limit = %d\n", c.Trigger)
	if bytes := c.count("cap"); bytes > 0 {
		const bytesPerToken = 4 // as Codex reckons
		text += fmt.Sprintf("tool_output_token_limit = %d\n", bytes/bytesPerToken)
	}
	return text, []string{"Put these lines above the first [table] of the file. They apply to every model."}
}
