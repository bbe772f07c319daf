package agents

// Jan has no driver, so its settings come from its manual and were not tried on the program.
func init() {
	register(Agent{
		Name: "jan", Format: "jan", Preset: "jan",
		Settings: &Settings{
			File: "~/.jan/projects/PROJECT/agent.toml", Trigger: "ratio", write: janLines,
			bounds: func(window int) (int, int) { return window / 10, window * 99 / 100 },
		},
	})
}

func janLines(c Choice) (string, []string) {
	return "[agent]\ncompaction_ratio = " + c.ratio() + "\n", []string{
		c.windowNote() + " A compaction_ratio under [provider], or any compaction_reserve_tokens, wins over them.",
	}
}
