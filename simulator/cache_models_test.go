package simulator_test

import (
	"testing"

	"github.com/ctxbench/ctxbench/simulator"
)

func TestSharedPrefixOutlastsAChangeOfModel(t *testing.T) {
	for model, want := range map[string]int{"claude-haiku-4-5": 900, "gpt-5": 0} {
		b := newBench(t, nil).add("uauau")
		b.route = resolved(t, simulator.Spec{Model: "claude-opus-4-6"})
		b.OverrideCache(simulator.CacheOverride{Warm: 900, Common: 900})
		b.send()
		b.OverrideCache(simulator.CacheOverride{})
		b.route = resolved(t, simulator.Spec{Model: model})
		if read := b.add("au").send().Usage.CacheRead; read != want {
			t.Errorf("%s reads %d tokens, want %d", model, read, want)
		}
	}
}
