package main

import (
	"slices"
	"strings"
	"testing"
)

func TestTuneForAnAgentUnderTheNamesThatScriptsUse(t *testing.T) {
	t.Chdir(t.TempDir())
	type lines struct {
		File string `json:"file"`
		Text string `json:"text"`
	}
	route := decode[struct {
		Routes []struct {
			Settings lines `json:"settings"`
			Cheaper  struct {
				TotalUSD float64 `json:"total_usd"`
				Settings lines   `json:"settings"`
			} `json:"cheaper"`
			Recommended struct {
				TotalUSD float64 `json:"total_usd"`
			} `json:"recommended"`
		} `json:"routes"`
	}](t, "tune", "--for", "Codex", "--route", "gpt-5.4", "--window", "400k").Routes[0]
	// 150,000 is under 0.6 of the window, so it is the earliest trigger that cost can justify.
	if route.Settings.File != "~/.codex/config.toml" || !strings.Contains(route.Cheaper.Settings.Text, "model_auto_compact_token_limit = 150000\n") ||
		route.Cheaper.TotalUSD >= route.Recommended.TotalUSD {
		t.Errorf("%+v", route)
	}
}

func TestTuneKeepsTwoPrivateModelsApartAndCodesItsWarnings(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "usage.csv", "session,model,prompt_tokens,output_tokens\na,acme-zorblax,1000,10\nb,acme-quuxly,2000,10\n")
	got := decode[struct {
		Routes       []struct{ Sessions int }
		WarningCodes []string `json:"warning_codes"`
	}](t, "tune", "usage.csv")
	if len(got.Routes) != 2 || got.Routes[0].Sessions != 1 || !slices.Contains(got.WarningCodes, "unknown_model") {
		t.Errorf("%+v", got)
	}
}

func TestAdviceHasTheNamesThatScriptsUse(t *testing.T) {
	t.Chdir(t.TempDir())
	advice := decode[struct{ Advice []map[string]any }](t, "tune", "--for", "codex", "--route", "gpt-5.4", "--window", "400k").Advice[0]
	answers, _ := advice["answers"].([]any)
	if advice["agent"] != "codex" || advice["recorded_usd"] == nil || advice["reference_usd"] == nil || len(answers) == 0 {
		t.Fatalf("%v", advice)
	}
	answer, _ := answers[len(answers)-1].(map[string]any)
	settings, _ := answer["settings"].(map[string]any)
	if answer["name"] != "cheaper" || answer["saving_usd"] == nil || settings["file"] == nil || settings["text"] == nil {
		t.Errorf("%v", answer)
	}
}
