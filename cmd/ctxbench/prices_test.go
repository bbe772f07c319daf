package main

import (
	"math"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/replay"
)

// Three sessions of one call each, on two private models and a public one.
const threeModels = "session,model,prompt,cache_read,output\n1,acme-small,10000,0,0\n2,acme-big,20000,0,0\n3,gpt-5,40000,0,0\n"

func expectUSD(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-9 {
		t.Errorf("%s costs %v, want %v", what, got, want)
	}
}

func TestStatedPricesMakeNoRoute(t *testing.T) {
	const want = 10_000*1e-6 + 20_000*10e-6 + 40_000*2e-6
	for name, config := range map[string]string{
		"prices": "prices:\n  ACME-small: {input: 1, output: 1}\n  acme-big: {input: $10, output: 10}\n  gpt-5-2025-08-07: {input: 2}\n",
		"routes": `routes:
  small: {model: acme-small, window: 100k, prices: {input: 1, output: 1}}
  big: {model: acme-big, window: 100k, prices: {input: 10, output: 10}}
  deal: {model: gpt-5, prices: {input: 2}}
`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			write(t, "usage.csv", threeModels)
			write(t, "ctxbench.yaml", config)
			for _, row := range decode[replay.Result](t, "run", "usage.csv").Results {
				if expectUSD(t, row.Policy, row.CostUSD, want); row.Route != "recorded" || row.UnpricedCalls > 0 {
					t.Errorf("%s is on route %s, with %d unpriced calls", row.Policy, row.Route, row.UnpricedCalls)
				}
			}
			named := decode[replay.Result](t, "run", "usage.csv", "--route", "gpt-5", "--policy", "none").Results
			expectUSD(t, "a named route", named[0].CostUSD, 70_000*2e-6)
			expectUSD(t, "the recording beside it", named[1].CostUSD, want)
			expectUSD(t, "the bill", decode[map[string]any](t, "profile", "usage.csv")["cost_usd"].(float64), want)
			expectUSD(t, "validate", decode[replay.Validation](t, "validate", "usage.csv").Total.RecordedUSD, want)
			for _, verb := range []string{"run", "tune", "profile", "validate"} {
				if got := succeed(t, verb, "usage.csv", "--format", "json"); strings.Contains(strings.ToLower(got), "acme") ||
					strings.Contains(got, "unknown_price") || strings.Contains(got, "unknown_model") {
					t.Errorf("%s names a private model, or lacks its price", verb)
				}
			}
		})
	}
}

func TestAPrivateModelNeverTakesAnothersPrice(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "usage.csv", "session,model,prompt,cache_read,output\n1,acme-small,10000,0,0\n2,acme-big,10000,0,0\n")
	succeed(t, "trace", "usage.csv", "--out", "traces")
	for _, c := range []struct {
		path, prices string
		usd          float64
		unpriced     int
	}{
		{"usage.csv", "acme-big: {input: 10, output: 10}", 0.1, 1},
		{"traces", "acme-big: {input: 10, output: 10}", 0, 2},
		{"traces", "private: {input: 10, output: 10}", 0, 2},
		{"traces", "1/private: {input: 1, output: 1}", 0.01, 1},
		{"traces", "1/private: {input: 1, output: 1}, 2/private: {input: 10, output: 10}", 0.11, 0},
	} {
		write(t, "ctxbench.yaml", "prices: {"+c.prices+"}\n")
		row := decode[replay.Result](t, "run", c.path).Results[0]
		if expectUSD(t, c.prices, row.CostUSD, c.usd); row.UnpricedCalls != c.unpriced {
			t.Errorf("%s: %d calls are unpriced, want %d", c.prices, row.UnpricedCalls, c.unpriced)
		}
		if warned := strings.Contains(ctxbench(t, "run", c.path).stderr, "no call went to"); warned != (c.unpriced == 2) {
			t.Errorf("%s on %s: warned of an unused price: %v", c.prices, c.path, warned)
		}
	}
}

func TestCheckKeepsRoutesThatStatePricesAndSeesNewPrices(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "usage.csv", oneCall)
	write(t, "ctxbench.yaml", "routes:\n  deal: {model: gpt-5, prices: {input: 2}}\n")
	args := strings.Fields("check usage.csv --policy pi --baseline b.json --update")
	if got := succeed(t, args...); !strings.Contains(got, "pi on deal") {
		t.Errorf("check left its route:\n%s", got)
	}
	write(t, "ctxbench.yaml", "prices:\n  gpt-5: {input: 2}\n")
	succeed(t, args...)
	write(t, "ctxbench.yaml", "prices:\n  gpt-5: {input: 3}\n")
	if got := ctxbench(t, args[:len(args)-1]...); got.status == exitOK || !strings.Contains(got.stdout+got.stderr, "settings") {
		t.Errorf("a higher price gives %+v", got)
	}
}

func TestBadPricesAreRefusedWithTheirLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for prices, want := range map[string]string{
		"acme: {input: 1}": "state both input and output", "gpt-5: {inptu: 1}": `did you mean "input"`, "gpt-5: {input: -1}": "0 or more",
		"{gpt-5: {input: 1}, GPT-5: {input: 2}}": "already has some",
	} {
		write(t, "ctxbench.yaml", "prices:\n  "+prices+"\n")
		if got := ctxbench(t, "run"); got.status != exitBadInput || !strings.Contains(got.stderr, "ctxbench.yaml:2") || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: %+v", prices, got)
		}
	}
}
