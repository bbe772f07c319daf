package agents

import (
	"strings"

	"github.com/ctxbench/ctxbench/internal/units"
)

// piReserve is how far below the window pi compacts by default.
const piReserve = 16_384

// piLongCache buys the long cache lifetime on Claude. On GPT-5.6 and later it asks for 30 minutes, which is their default.
const piLongCache = "PI_CACHE_RETENTION=long"

func init() {
	register(Agent{
		Name: "pi", Format: "pi", Preset: "pi",
		Older: []Release{{"0.84.3", "pi:check=run,estimator=usage"}},
		Settings: &Settings{
			File: "~/.pi/agent/settings.json", Trigger: "at", PerModel: true, Tail: true, write: writePi, read: readPi,
			Buffer: func(int) int { return piReserve },
			Upkeep: []Values{{"cache_ttl": "1h"}, {"keep_warm": "off"}, {"cache_ttl": "1h", "keep_warm": "off"}},
		},
		Driver: &Driver{
			Model: "claude-sonnet-4-5", Windows: "100k|128k", Spec: "pi:keep_warm=off", TunedModel: "claude-opus-4-8",
			Command: "pi", LogFolder: "sessions", LogWindow: "80k",
		},
	})
}

func overridePath(m Model, key string) []string {
	return []string{"compaction", "modelOverrides", providerOf(m) + "/" + m.ID, key}
}

func writePi(c Choice) Block {
	file := object{}
	for _, m := range c.Models {
		if m.Trigger > 0 {
			file.set(m.Window-m.Trigger, overridePath(m, "reserveTokens")...)
		}
		file.set(count(c.Values["keep"]), overridePath(m, "keepRecentTokens")...)
	}
	if c.Values["keep_warm"] == "off" {
		file.set("off", "cacheWarming")
	}
	block := Block{Text: file.text(), Notes: providerNote(c)}
	for _, m := range c.Models {
		if m.Trigger > 0 {
			block.Notes = append(block.Notes, "The reserve of "+m.ID+" is for a window of "+units.Count(m.Window)+". If pi shows a larger one, add the difference.")
		}
	}
	if c.Values["cache_ttl"] == "1h" {
		block.Environment = piLongCache
		if block.Text == "" {
			block.File, block.Text = "~/.profile", "export "+piLongCache+"\n"
		}
	}
	return block
}

func readPi(b Block, m Model) Values {
	values := Values{
		"buffer": b.member(overridePath(m, "reserveTokens")...), "keep": b.member(overridePath(m, "keepRecentTokens")...),
		"keep_warm": b.member("cacheWarming"),
	}
	if b.Environment == piLongCache && strings.Contains(m.Name, "claude") {
		values["cache_ttl"] = "1h"
	}
	return values
}
