package catalog

import (
	"math"
	"testing"
	"time"
)

func TestServiceKeepsOnlyItsOwnWords(t *testing.T) {
	for want, logs := range map[string][][]string{
		"":                           {{}, {"standard", "standard", "not_available"}, {"default"}, {"auto", "", "global"}, {"acme-contract"}},
		"fast":                       {{"standard", "fast"}, {"priority", "FAST "}},
		"priority":                   {{"priority"}},
		"flex+regional":              {{"us", "flex"}},
		"off-peak+before-2026-09-10": {{"before-2026-09-10+off-peak+before-acme"}},
	} {
		for _, logged := range append(logs, []string{want}) {
			if got := Service(logged...); got != want {
				t.Errorf("Service(%q) = %q, want %q", logged, got, want)
			}
		}
	}
}

// The expected prices are the published ones.
func TestPricesOfARequest(t *testing.T) {
	for _, c := range []struct {
		model, service, at         string
		input, output, read, write float64
	}{
		{"claude-opus-5", "fast", "", 10, 50, 1, 12.5},
		{"claude-opus-4-6", "fast", "", 30, 150, 3, 37.5},
		{"claude-opus-5", "priority", "", 5, 25, 0.5, 6.25},
		{"claude-opus-5", "fast+regional", "", 11, 55, 1.1, 13.75},
		{"claude-opus-5", "batch", "", 2.5, 12.5, 0.25, 3.125},
		{"gpt-5.4", "priority", "", 5, 30, 0.5, 5},
		{"gpt-5.5", "priority", "", 12.5, 75, 1.25, 12.5},
		{"gpt-4.1", "fast", "", 3.5, 14, 0.875, 3.5},
		{"gpt-5.6-sol", "", "2026-08-21 00:00", 4, 20, 0.4, 5},
		{"gpt-5.6-sol", "", "2026-08-20 23:59", 5, 30, 0.5, 6.25},
		{"gpt-5.6-sol", "priority", "2026-08-01 12:00", 10, 60, 1, 12.5},
		{"gemini-3.8-flash", "", "2026-12-31 12:00", 0.75, 3.75, 0.075, 0.75},
		{"deepseek-flash", "", "2026-12-04 01:00", 0.30, 1.20, 0.006, 0.30}, // a Friday
		{"deepseek-flash", "", "2026-12-04 04:00", 0.15, 0.60, 0.003, 0.15},
		{"deepseek-flash", "", "2026-12-05 01:00", 0.15, 0.60, 0.003, 0.15},
		{"deepseek-v4-flash", "", "2026-06-01 12:00", 0.14, 0.28, 0.0028, 0.14},
		{"deepseek-v4-flash", "", "2026-09-01 12:00", 0.22, 0.66, 0.007, 0.22},
		{"claude-opus-5", "off-peak+before-2026-08-21", "", 5, 25, 0.5, 6.25}, // another model's words
	} {
		m, _ := Lookup(c.model)
		at, _ := time.Parse("2006-01-02 15:04", c.at)
		service := m.Prices.ServiceAt(c.service, at)
		p := m.Prices.Dated(service).For(service)
		off := math.Abs(p.Input-c.input) + math.Abs(p.Output-c.output) + math.Abs(p.Read-c.read) + math.Abs(p.Write-c.write)
		if off > 1e-9 || p.Basis != PriceListed {
			t.Errorf("%+v: got %+v", c, p)
		}
	}
}

func TestAnUnpublishedSurchargeIsAssumed(t *testing.T) {
	m, _ := Lookup("kimi-k3")
	if p := m.Prices.For("priority"); p.Basis != PriceAssumed || p.Input != 2*m.Prices.Input {
		t.Errorf("got %+v", p)
	}
}

func TestEveryHistoryIsOfAModel(t *testing.T) {
	for name := range histories() {
		if m, _ := Lookup(name); m.Prices.Schedule != (Schedule{name}) {
			t.Errorf("%s has the schedule %v", name, m.Prices.Schedule)
		}
	}
}
