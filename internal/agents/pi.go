package agents

func init() {
	register(Agent{
		Name: "pi", Format: "pi", Preset: "pi",
		Older: []Release{{"0.84.3", "pi:check=run,estimator=usage"}},
		Settings: &Settings{
			File: "~/.pi/agent/settings.json", Trigger: "buffer", Tail: true, write: piLines,
			Upkeep: []Values{{"cache_ttl": "1h"}, {"keep_warm": "off"}, {"cache_ttl": "1h", "keep_warm": "off"}},
		},
		Driver: &Driver{
			Model: "claude-sonnet-4-5", Windows: "100k|128k", Spec: "pi:keep_warm=off", TunedModel: "claude-opus-4-8",
			Command: "pi", LogFolder: "sessions", LogWindow: "80k",
		},
	})
}

func piLines(c Choice) (string, []string) {
	file := object{}
	file.set(c.Window-c.Trigger, "compaction", "reserveTokens")
	file.setCount(c.count("keep"), "compaction", "keepRecentTokens")
	if c.Searched["keep_warm"] == "off" {
		file.set("off", "cacheWarming")
	}
	notes := []string{c.windowNote() + ` For one model, put the sizes under compaction.modelOverrides["PROVIDER/MODEL"].`}
	if c.Searched["cache_ttl"] == "1h" {
		notes = append(notes, "Also set PI_CACHE_RETENTION=long in pi's environment.")
	}
	return file.String(), notes
}
