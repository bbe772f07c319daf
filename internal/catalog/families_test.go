package catalog

import (
	"os/exec"
	"strings"
	"testing"
)

func TestEachModelHasItsMakersTokenizer(t *testing.T) {
	for name, want := range map[string]Tokenizer{
		"gemini-3.5-flash": Gemini, "google/gemini-2.5-pro": Gemini, "gemini-9-unheard-of": Gemini,
		"deepseek-flash": DeepSeek, "openrouter/deepseek/deepseek-v4-pro": DeepSeek,
		"claude-sonnet-4-6": ClaudeOld, "claude-opus-4-7": ClaudeNew, "gpt-5.5": O200k, "kimi-k3.2-flash": Other,
	} {
		if m, _ := Lookup(name); m.Tokenizer != want {
			t.Errorf("%s: got %s, want %s", name, m.Tokenizer, want)
		}
	}
	if ratio := ClaudeNew.Factor() / ClaudeOld.Factor(); ratio < 1.29 || ratio > 1.31 {
		t.Errorf("Claude's new tokenizer counts %.2f times the old, and Anthropic says 1.30", ratio)
	}
}

func TestImagesOnEachGenerationOfGPT(t *testing.T) {
	for _, c := range []struct {
		model               string
		width, height, want int
	}{
		{"gpt-5.1", 1024, 1024, 70 + 140*2*2},
		{"gpt-5-mini", 1024, 1024, 32 * 32 * 12 / 10},
		{"gpt-5.4", 2880, 1800, 2500 * 12 / 10},
		{"gpt-5.5", 2880, 1800, 90 * 57 * 12 / 10},
		{"gpt-5.5", 4000, 4000, 10_000 * 12 / 10},
		{"gpt-5.6-sol", 4000, 4000, 125 * 125 * 12 / 10},
		{"gpt-6.2-sol", 3840, 2160, 120 * 68 * 12 / 10},
	} {
		if m, _ := Lookup(c.model); m.Images.Tokens(c.width, c.height) != c.want {
			t.Errorf("%+v: got %d", c, m.Images.Tokens(c.width, c.height))
		}
	}
}

func TestMythosPreviewCachesFrom2048(t *testing.T) {
	for name, want := range map[string]int{"claude-mythos-preview": 2048, "claude-mythos-5": 512} {
		if m, _ := Lookup(name); m.Cache.Minimum != want {
			t.Errorf("%s: got %d, want %d", name, m.Cache.Minimum, want)
		}
	}
}

// Logs outlive models, so a newer table must not lose a name.
func TestNamesOfEarlierTablesStillResolve(t *testing.T) {
	for name, input := range map[string]float64{
		"anthropic.claude-sonnet-4-5-20250929-v1:0": 3.3, "amazon.nova-2-lite-v1:0": 0.33, "openrouter/inclusionai/ling-3.0-flash": 0.021,
	} {
		if m, ok := Lookup(name); !ok || m.Prices.Input != input {
			t.Errorf("%s: listed is %v, at %v; want %v", name, ok, m.Prices.Input, input)
		}
	}
	released, err := exec.CommandContext(t.Context(), "git", "show", "f9d4540:internal/catalog/models.tsv").Output()
	if err != nil {
		t.Skip("the history of the repository is absent")
	}
	for row := range strings.Lines(string(released)) {
		if row[0] == '#' {
			continue
		}
		l := parseListing(row)
		if _, ok := Lookup(l.provider + "/" + l.id); !ok || !IsPublic(Qualified(l.provider, l.id)) {
			t.Errorf("%s/%s is no longer found", l.provider, l.id)
		}
	}
}
