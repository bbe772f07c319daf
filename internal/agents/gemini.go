package agents

import "encoding/json"

func init() {
	register(Agent{
		Name: "gemini-cli", Format: "gemini-cli", Preset: "gemini-cli",
		Settings: &Settings{
			File: "~/.gemini/settings.json", Trigger: "ratio", Extras: []Values{{"cap": "20000"}, {"cap": "10000"}}, write: geminiLines,
		},
		Driver: &Driver{
			Model: "gemini-2.5-pro", Windows: "160k|200k", Spec: "gemini-cli:collapse_reads=0", TunedModel: "gemini-2.5-pro",
			Command: "gemini", LogFolder: ".gemini/tmp", LogWindow: "80k",
		},
	})
}

func geminiLines(c Choice) (string, []string) {
	file := object{}
	file.set(json.Number(c.ratio()), "model", "compressionThreshold")
	file.setCount(c.count("cap"), "tools", "truncateToolOutputThreshold")
	return file.String(), []string{c.windowNote()}
}
