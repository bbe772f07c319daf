package agents_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/internal/agents"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/transcript"
)

func TestWhichPresetModelsALog(t *testing.T) {
	const pruning = "opencode:clip=run,clip_keep=40000,clip_gain=20000"
	for _, c := range []struct {
		format, version, agent, preset string
		specs                          []string
	}{
		{"opencode", "2.0", "opencode-2", "opencode-2", []string{"opencode-2"}},
		{"opencode", "10.1.0", "opencode-2", "opencode-2", []string{"opencode-2"}},
		{"opencode", "1.14.31", "opencode", "opencode", []string{"opencode"}},
		{"opencode", "1.14.30", "opencode", "opencode", []string{pruning}},
		{"opencode", "", "opencode", "opencode", []string{pruning, "opencode", "opencode-2"}},
		{"claude-code", "2.1.7", "claude-code", "claude-code", []string{"claude-code:buffer=45000,at=0,idle=0"}},
		{"claude-code", "2.1.39", "claude-code", "claude-code", []string{"claude-code:buffer=33000,at=0,idle=0"}},
		{"pi", "0", "pi", "pi", []string{"pi:check=run,estimator=usage"}},
		{"openhands-sdk", "", "openhands-sdk", "openhands", []string{"openhands"}},
		{"openhands", "", "openhands", "", nil},
	} {
		a, specs := agents.Of(c.format, c.version)
		if a.Name != c.agent || a.Preset != c.preset || !slices.Equal(specs, c.specs) {
			t.Errorf("%s %q: got %s with preset %q and %q", c.format, c.version, a.Name, a.Preset, specs)
		}
	}
	for _, format := range []string{"usage", ""} {
		if a, specs := agents.Of(format, "1.0"); a != nil || specs != nil {
			t.Errorf("the format %q is no agent's, and got %v", format, a)
		}
	}
}

func TestEveryFormatHasARecord(t *testing.T) {
	ofAnyAgent := []string{"trace", "atif", "otel", "anthropic-messages", "openai-chat", "usage"}
	var names []string
	for _, f := range transcript.Formats() {
		names = append(names, f.Name)
		if a, _ := agents.Of(f.Name, ""); a == nil && !slices.Contains(ofAnyAgent, f.Name) {
			t.Errorf("no agent has the format %s", f.Name)
		}
	}
	for _, a := range agents.All() {
		if a.Format != "" && !slices.Contains(names, a.Format) {
			t.Errorf("%s: there is no reader for %s", a.Name, a.Format)
		}
		if found, _ := agents.Of(a.Format, a.Since); a.Format != "" && found != a {
			t.Errorf("%s: its logs are taken for another agent's, so it needs a Since of its own", a.Name)
		}
	}
}

func TestEverySpecOfARecordParses(t *testing.T) {
	for _, a := range agents.All() {
		if _, found := policies.Lookup(a.Name); found && a.Preset == "" && a.Name != "openhands" {
			t.Errorf("%s: its record does not name its preset", a.Name)
		}
		var specs []string
		if a.Preset != "" {
			specs = append(specs, a.Preset)
		}
		for _, r := range a.Older {
			specs = append(specs, r.Spec)
		}
		if a.Driver != nil && a.Driver.Spec != "" {
			specs = append(specs, a.Driver.Spec)
		}
		// A search passes over a setting that the policy cannot take, so a misspelt one would never be tried.
		if s := a.Settings; s != nil {
			for _, values := range slices.Concat(s.Upkeep, s.Extras, []agents.Values{{s.Trigger: "1"}}) {
				var pairs []string
				for key, value := range values {
					pairs = append(pairs, key+"="+value)
				}
				specs = append(specs, strings.TrimSuffix(a.Preset+":"+strings.Join(pairs, ","), ":"))
			}
		}
		for _, spec := range specs {
			if p, err := policies.Parse(spec); err != nil || p.Name != a.Preset {
				t.Errorf("%s: %s is not a form of its preset: %v", a.Name, spec, err)
			}
		}
	}
}

func TestEveryDriverHasARecord(t *testing.T) {
	const folder = "../../examples/agents"
	install, err := os.ReadFile(filepath.Join(folder, "install"))
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, a := range agents.All() {
		d := a.Driver
		if d == nil {
			continue
		}
		want = append(want, filepath.Join(folder, a.Name, "drive"))
		if !strings.Contains(string(install), "  "+a.Name+")") {
			t.Errorf("%s: examples/agents/install does not install it", a.Name)
		}
		if d.Model == "" || (d.Spec != "") != (a.Preset != "") || (d.TunedModel != "") != (a.Settings != nil) || d.Spec != "" && d.Windows == "" {
			t.Errorf("%s: its driver would leave its preset or its settings untried: %+v", a.Name, d)
		}
	}
	// These two run our own npm package on a bare SDK, so they model no shipped agent.
	want = append(want, filepath.Join(folder, "anthropic-sdk", "drive"), filepath.Join(folder, "openai-sdk", "drive"))
	slices.Sort(want)
	got, _ := filepath.Glob(filepath.Join(folder, "*", "drive"))
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("the drivers are %q, and the records name %q", got, want)
	}
}

func settingsOf(name string) *agents.Settings {
	all := agents.All()
	return all[slices.IndexFunc(all, func(a *agents.Agent) bool { return a.Name == name })].Settings
}

// The lines for a trigger of 150,000 and a tail of 30,000 in a window of 200,000, by each agent's own arithmetic.
func TestLinesToPasteAndWhatTheAgentReadsInThem(t *testing.T) {
	model := agents.Model{Name: "claude-x", ID: "claude-x-20260101", Window: 200_000, MaxOutput: 8000, Trigger: 150_000}
	other := agents.Model{Name: "claude-y", ID: "claude-y", Window: 1_000_000, MaxOutput: 8000}
	choice := agents.Choice{Values: agents.Values{"at": "150000", "ratio": "0.75", "keep": "30000"}, Models: []agents.Model{model}}
	const limit = `"provider":{"anthropic":{"models":{"claude-x-20260101":{"limit":{"context":200000,"input":`
	for name, want := range map[string]struct{ text, onModel, onOther string }{
		"claude-code": {`{"modelSettings":{"claude-x":{"autoCompactWindow":183000}}}`, "map[at:150000 buffer:33000]", "map[]"},
		"codex":       {`model_auto_compact_token_limit=150000`, "map[at:150000]", "map[at:150000]"},
		"pi": {
			`{"compaction":{"modelOverrides":{"anthropic/claude-x-20260101":{"keepRecentTokens":30000,"reserveTokens":50000}}}}`,
			"map[buffer:50000 keep:30000]", "map[]",
		},
		"opencode": {
			`{"compaction":{"preserve_recent_tokens":30000},` + limit + `158000,"output":8000}}}}}}`, "map[at:150000 keep:30000]", "map[keep:30000]",
		},
		// 15% of 176,470 is 26,470.
		"opencode-2": {
			`{"compaction":{"keep":{"tokens":30000}},` + limit + `176470,"output":8000}}}}}}`, "map[at:150000 keep:30000]", "map[keep:30000]",
		},
		"gemini-cli": {`{"model":{"compressionThreshold":0.75}}`, "map[ratio:0.75]", "map[ratio:0.75]"},
		"jan":        {`[agent]compaction_ratio=0.75`, "map[ratio:0.75]", "map[ratio:0.75]"},
	} {
		s := settingsOf(name)
		block := s.Write(choice)
		if got := strings.Join(strings.Fields(block.Text), ""); got != want.text || block.File == "" {
			t.Errorf("%s: got %s for the file %q, want %s", name, got, block.File, want.text)
		}
		if own, others := fmt.Sprint(s.Read(block, model)), fmt.Sprint(s.Read(block, other)); own != want.onModel || others != want.onOther {
			t.Errorf("%s reads %s for the model, and %s for another", name, own, others)
		}
		if empty := s.Write(agents.Choice{}); empty.Text != "" || len(s.Read(empty, model)) > 0 {
			t.Errorf("%s: no change is written as %q", name, empty.Text)
		}
	}
}

func TestEveryOptionIsReadBackAsItWasSearched(t *testing.T) {
	for _, a := range agents.All() {
		if a.Settings == nil {
			continue
		}
		for _, values := range slices.Concat(a.Settings.Upkeep, a.Settings.Extras) {
			if got := a.Settings.Read(a.Settings.Write(agents.Choice{Values: values}), agents.Model{Name: "claude-x"}); !maps.Equal(got, values) {
				t.Errorf("%s: %v is read back as %v", a.Name, values, got)
			}
		}
	}
}

// Claude Code swaps a long output for a preview, and OpenCode never cuts what read returns. Gemini CLI cuts only some tools.
func TestACapIsOfferedOnlyAsTheAgentAppliesIt(t *testing.T) {
	for name, want := range map[string]string{"claude-code": "", "opencode": "", "opencode-2": "", "gemini-cli": "shell", "codex": "all"} {
		s, got := settingsOf(name), ""
		if read := s.Read(s.Write(agents.Choice{Values: agents.Values{"cap": "8000"}}), agents.Model{}); read["cap"] != "" {
			got = cmp.Or(read["cap_kind"], "all")
		}
		if got != want || (len(s.Extras) > 0) != (want != "") {
			t.Errorf("%s caps %q, and is offered %v", name, got, s.Extras)
		}
	}
}

func TestALongCacheHoldsOnlyWhereTheAgentAsksForIt(t *testing.T) {
	for _, c := range []struct {
		agent string
		model agents.Model
		want  string
	}{
		{"pi", agents.Model{Name: "claude-opus-4-8"}, "1h"},
		{"pi", agents.Model{Name: "gpt-5.6-sol"}, ""},
		{"claude-code", agents.Model{Name: "claude-opus-4-8"}, "1h"},
		{"claude-code", agents.Model{Name: "claude-opus-4-8", Subagent: true}, ""},
	} {
		s := settingsOf(c.agent)
		if got := s.Read(s.Write(agents.Choice{Values: agents.Values{"cache_ttl": "1h"}}), c.model)["cache_ttl"]; got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestJanIsToldThatItsRatioNeedsAWindow(t *testing.T) {
	if notes := settingsOf("jan").Write(agents.Choice{Values: agents.Values{"ratio": "0.6"}}).Notes; !strings.Contains(fmt.Sprint(notes), "context_window") {
		t.Error(notes)
	}
}

// On a window of 200,000, Claude Code's users can set triggers from 67,000 to 167,000.
func TestTheTriggersThatUsersCanSet(t *testing.T) {
	for trigger, want := range map[int]bool{66_999: false, 67_000: true, 167_000: true, 167_001: false} {
		if settingsOf("claude-code").Allows(trigger, 200_000) != want {
			t.Errorf("at %d", trigger)
		}
	}
}
