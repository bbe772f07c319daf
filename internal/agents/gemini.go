package agents

import "encoding/json"

func init() {
	register(Agent{
		Name: "gemini-cli", Format: "gemini-cli", Preset: "gemini-cli",
		Settings: &Settings{
			File: "~/.gemini/settings.json", Trigger: "ratio", write: writeGemini, read: readGemini,
			Extras: []Values{{"cap": "20000", "cap_kind": "shell"}, {"cap": "10000", "cap_kind": "shell"}},
		},
		Driver: &Driver{
			Model: "gemini-2.5-pro", Windows: "160k|200k", Spec: "gemini-cli:collapse_reads=0", TunedModel: "gemini-2.5-pro",
			Command: "gemini", LogFolder: ".gemini/tmp", LogWindow: "80k",
		},
	})
}

func writeGemini(c Choice) Block {
	file := object{}
	file.set(json.Number(c.Values["ratio"]), "model", "compressionThreshold")
	file.set(count(c.Values["cap"]), "tools", "truncateToolOutputThreshold")
	block := Block{Text: file.text()}
	if c.Values["cap"] != "" {
		block.Notes = []string{
			"The cap also cuts MCP results, and files that the shell prints, which the replay leaves whole.",
			"It has no effect where an editor drives Gemini CLI over ACP.",
		}
	}
	return block
}

func readGemini(b Block, _ Model) Values {
	values := Values{"ratio": b.member("model", "compressionThreshold")}
	if limit := b.member("tools", "truncateToolOutputThreshold"); limit != "" {
		values["cap"], values["cap_kind"] = limit, "shell" // it spares the other built-in tools
	}
	return values
}
