package simulator

import (
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/refusal"
)

func TestARewriteMustKeepTheRulesOnOrder(t *testing.T) {
	roles := map[rune]estimator.Role{'s': estimator.System, 'u': estimator.User, 'a': estimator.Assistant, 't': estimator.Tool}
	summary := estimator.Span{To: 1, Form: estimator.Summary}
	opus, alternating := Spec{Model: "claude-opus-5"}, Spec{Model: "gpt-4o", Alternating: true}
	for _, test := range []struct {
		name, log string
		spec      Spec
		request   Request
		broken    refusal.Code
	}{
		{"ends with a reply", "uauau", opus, Request{Prompt: estimator.Prompt{summary, {From: 1, To: 4}}}, refusal.Prefill},
		{"the same before 4.6", "uauau", Spec{Model: "claude-sonnet-4-5"}, Request{Prompt: estimator.Prompt{summary, {From: 1, To: 4}}}, ""},
		{"a system message is placed anew", "usau", opus, Request{Prompt: estimator.Prompt{{To: 2}, {From: 3, To: 4}}}, ""},
		{"the log has it so", "uauatu", alternating, Request{Prompt: estimator.Prompt{summary, {From: 3, To: 6}}}, ""},
		{"a summary joins the user's message", "uauau", alternating, Request{Prompt: estimator.Prompt{summary, {From: 2, To: 5}}}, ""},
		{"a note parts two replies", "uauau", alternating, Request{Prompt: estimator.Prompt{{To: 2}, {From: 3, To: 5}}}, ""},
		{"a reply parts a result from an instruction", "uat", alternating, Request{Prompt: estimator.Prompt{{To: 3}}, Extra: 9}, ""},
	} {
		route, err := test.spec.Resolve(Recording{})
		if err != nil {
			t.Fatal(err)
		}
		p := NewProvider(0, nil, 0)
		for _, letter := range test.log {
			p.Append(estimator.Measure{Role: roles[letter], Bytes: 40}, 10, 0)
		}
		p.AddSummary(10)
		if first := p.Send(route, Request{Prompt: estimator.Prompt{{To: len(test.log)}}}); first.Rejection != nil {
			t.Fatalf("%s: the log itself was refused: %v", test.name, first.Rejection)
		}
		var got refusal.Code
		if rejection := p.Send(route, test.request).Rejection; rejection != nil {
			got = refusal.Code(rejection.Rule)
		}
		if got != test.broken {
			t.Errorf("%s: broke %q, want %q", test.name, got, test.broken)
		}
	}
}
