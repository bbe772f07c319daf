package provider

import (
	"math/rand/v2"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/simulator"
)

const sonnet = "claude-sonnet-4-5"

func resolve(t *testing.T, spec simulator.Spec) *simulator.Route {
	t.Helper()
	route, err := spec.Resolve(simulator.Recording{})
	if err != nil {
		t.Fatal(err)
	}
	return route
}

// The message tree, pruned or not, must give the cache reads of a Provider on the plain log with the policy's own spans.
func TestTreeEqualsThePlainLog(t *testing.T) {
	for _, model := range []string{sonnet, "gpt-4o", "gpt-5", "deepseek-flash", "llama.cpp"} {
		route := resolve(t, simulator.Spec{Model: model, Window: 100_000_000})
		random := rand.New(rand.NewPCG(1, 2))
		plain := simulator.NewProvider(3000, nil, 0)
		l, prunings := newMessageTree(simulator.NewProvider(0, nil, 0), PrefixID{Size: 3000}), 0
		var prompt estimator.Prompt
		var log []Entry
		for call := range 2000 {
			for _, role := range []estimator.Role{estimator.Assistant, estimator.User} {
				log = append(log, Entry{Role: role, Hash: uint64(len(log)), Size: 1 + random.IntN(500)})
				plain.Append(estimator.Measure{Role: role}, log[len(log)-1].Size, 0)
			}
			prompt = prompt.Append(estimator.Span{From: len(log) - 2, To: len(log)})
			if call > 20 && random.IntN(4) == 0 { // drop a stretch near the end
				from := max(0, len(log)-4-random.IntN(30))
				prompt = prompt.Slice(0, from).Append(prompt.Slice(from+2, len(log))...)
			}
			if call%50 == 49 {
				prompt = prompt.Slice(len(log)-40, len(log))
			}
			var entries []Entry
			for _, span := range prompt {
				entries = append(entries, log[span.From:span.To]...)
			}
			want := plain.Send(route, simulator.Request{Prompt: prompt})
			request := simulator.Request{Prompt: l.spans(entries), Paired: true}
			got := l.provider.Send(route, request)
			if got.Usage != want.Usage || got.Rewritten != want.Rewritten {
				t.Fatalf("%s, call %d: got %+v, want %+v", model, call, got, want)
			}
			l.accept(route, entries, &request, got.Miss)
			fresh := l.pruned()
			if fresh != l {
				prunings++
			}
			l = fresh
		}
		if prunings == 0 {
			t.Error("the tree was never pruned")
		}
	}
}
