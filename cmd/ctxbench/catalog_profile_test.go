package main

import (
	"math"
	"strings"
	"testing"
)

func TestProfileTakesPricesFromTheConfigFile(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "usage.csv", "session,model,prompt,cache_read,output\n1,acme-tuned,10000,0,100\n1,acme-tuned,12000,10000,100\n")
	write(t, "ctxbench.yaml", "routes:\n  ours:\n    model: acme-tuned\n    window: 100k\n    prices: {input: 2, output: 10, cache_read: 0.5, cache_write: 2}\n")
	got := decode[struct {
		CostUSD      float64 `json:"cost_usd"`
		WithoutRoles int     `json:"sessions_without_roles"`
	}](t, "profile", "usage.csv")
	if want := (12_000*2 + 10_000*0.5 + 200*10) / 1e6; math.Abs(got.CostUSD-want) > 1e-5 {
		t.Errorf("it cost %v, want %v", got.CostUSD, want)
	}
	if got.WithoutRoles != 1 {
		t.Error("rows with no trigger are taken to show what the user wrote")
	}
	if out := succeed(t, "profile", "usage.csv", "--format", "json"); strings.Contains(out, "acme") {
		t.Error("the result names the private model")
	}
}

func TestProfileTellsPrivateModelsApart(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "usage.csv", "session,model,prompt,cache_read,output\n1,acme-small,10000,0,0\n2,acme-big,20000,0,0\n3,acme-other,40000,0,0\n")
	write(t, "ctxbench.yaml", `routes:
  small: {model: acme-small, window: 100k, prices: {input: 1, output: 1}}
  big: {model: acme-big, window: 100k, prices: {input: 10, output: 10}}
`)
	got := decode[map[string]any](t, "profile", "usage.csv")
	// The third model has no price, so it adds nothing to the lower bound.
	if cost, _ := got["cost_usd"].(float64); math.Abs(cost-(10_000*1e-6+20_000*10e-6)) > 1e-9 || got["unpriced_calls"] != 1.0 {
		t.Errorf("it costs %v, with %v unpriced calls", got["cost_usd"], got["unpriced_calls"])
	}
	if printed := succeed(t, "profile", "usage.csv", "--format", "json"); strings.Contains(printed, "acme") {
		t.Errorf("a private name is in:\n%s", printed)
	}
	succeed(t, "trace", "usage.csv", "--out", "traces")
	// Traces keep the three apart and name none, so no route's price may be taken for any.
	if got := decode[map[string]any](t, "profile", "traces"); got["unpriced_calls"] != 3.0 {
		t.Errorf("%v calls of the traces are unpriced, want 3", got["unpriced_calls"])
	}
	write(t, "ctxbench.yaml", "routes:\n  one: {model: 1/private, window: 100k, prices: {input: 1, output: 1}}\n")
	if got := decode[map[string]any](t, "profile", "traces"); got["unpriced_calls"] != 2.0 {
		t.Errorf("with a price for one, %v calls are unpriced, want 2", got["unpriced_calls"])
	}
}

func TestARoutesPricesHoldInTheSavingsOfProfileAndTune(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "log.trace.jsonl", `{"ctxbench_trace":1,"id":"a","format":"codex","prefix":{"role":"system","size":1000},"sized":{"lines":2,"usage":true}}
{"role":"user","bytes":36000,"size":9000}
{"call":{"model":"gpt-5","prompt":10000,"output":100,"failed":true}}
`)
	for _, route := range []string{"model: gpt-5, window: 64k", "compact_ratio: 0.7"} {
		write(t, "ctxbench.yaml", "routes:\n  ours: {"+route+", prices: {input: 2, output: 20}}\n")
		for _, verb := range []string{"profile", "tune"} {
			advice := decode[struct{ Advice []map[string]any }](t, verb, "log.trace.jsonl").Advice[0]
			expectUSD(t, verb+" with "+route, advice["reference_usd"].(float64), (10_000*2+100*20)/1e6)
		}
	}
}
