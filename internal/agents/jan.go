package agents

// Jan has no driver, so its settings come from its manual and were not tried on the program.
func init() {
	register(Agent{
		Name: "jan", Format: "jan", Preset: "jan",
		Settings: &Settings{
			File: "~/.jan/projects/PROJECT/agent.toml", Trigger: "ratio", write: writeJan,
			read:   func(b Block, _ Model) Values { return Values{"ratio": b.line("compaction_ratio")} },
			bounds: func(window int) (int, int) { return window / 10, window * 99 / 100 },
		},
	})
}

func writeJan(c Choice) Block {
	if c.Values["ratio"] == "" {
		return Block{}
	}
	return Block{Text: "[agent]\ncompaction_ratio = " + c.Values["ratio"] + "\n", Notes: []string{
		"The ratio does nothing where Jan does not know the window, as with its local engine, unless [agent] also has context_window.",
		"A compaction_ratio under [provider], or any compaction_reserve_tokens, wins over it.",
	}}
}
