package adapters

import (
	"testing"

	"github.com/ctxbench/ctxbench/policies/routes"
)

func TestTheReserveHoldsTheOutputThatARequestAllows(t *testing.T) {
	// This model's window holds the prompt and the output together.
	options := &Options{Route: routes.Spec{Model: "gpt-4o", OutputReserve: new(4000)}}
	for maxOutput, want := range map[int]int{0: 4000, 1000: 4000, 12_000: 12_000} {
		route, _, err := routeFor(options, &Request[Content]{MaxOutput: maxOutput})
		if err != nil || route.Reserve != want {
			t.Errorf("with an output limit of %d, the reserve is %d, want %d: %v", maxOutput, route.Reserve, want, err)
		}
	}
}
