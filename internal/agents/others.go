package agents

// These agents and frameworks have no settings that tune can search, so a line holds what is known of each.
func init() {
	register(Agent{Name: "openhands-sdk", Format: "openhands-sdk", Preset: "openhands", CountsMessages: true})
	register(Agent{Name: "openhands", Format: "openhands"}) // the application before the SDK, whose condenser has no preset
	register(Agent{Name: "copilot-cli", Format: "copilot-cli"})
	register(Agent{Name: "goose", Format: "goose"})
	register(Agent{Name: "openclaw", Format: "openclaw"})
	register(Agent{Name: "swe-agent", Format: "swe-agent"})
	register(Agent{Name: "mini-swe-agent", Format: "mini-swe-agent"})
	register(Agent{
		Name: "qwen-code", Format: "qwen-code",
		Driver: &Driver{Model: "gpt-5", Command: "qwen", LogFolder: ".qwen/projects", LogWindow: "80k"},
	})
	register(Agent{Name: "ai-sdk", Format: "ai-sdk", Driver: &Driver{Model: "gpt-4o", Windows: "128k"}})
	register(Agent{Name: "cline", Format: "cline", Driver: &Driver{Model: "claude-sonnet-4-5"}}) // under its driver it never compacts
	register(Agent{Name: "strands", Driver: &Driver{Model: "claude-sonnet-4-5", Windows: "128k"}})
	register(Agent{Name: "mastra", Driver: &Driver{Model: "claude-sonnet-4-5", Windows: "128k"}})
	register(Agent{Name: "openai-agents", Driver: &Driver{Model: "gpt-5", Windows: "128k"}})
	register(Agent{Name: "langchain", Driver: &Driver{Model: "gpt-4o", Windows: "128k"}})
}
