package agents

// The logs of these agents are read, and no preset models their compaction.
func init() {
	for _, name := range []string{"cline", "copilot-cli", "goose", "openclaw"} {
		register(Agent{Name: name, Format: name})
	}
}
