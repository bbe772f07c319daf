package validation

import (
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestResumedHistoryHoldsWhatTheAgentKept(t *testing.T) {
	message := func(role estimator.Role, size int) session.Message {
		return session.Message{Measure: estimator.Measure{Role: role}, Size: size}
	}
	s := &session.Session{
		Prefix: message(estimator.System, 1000),
		Messages: []session.Message{
			message(estimator.System, 3000), message(estimator.User, 200), message(estimator.Assistant, 90_000), message(estimator.User, 300),
		},
		Calls: []session.Call{{Messages: 4, Usage: session.Usage{Prompt: 6000}}},
	}
	for keepsUsers, want := range map[bool][]int{true: {3000, 200, 300, 1500}, false: {5000}} {
		s.Traits.SummaryKeepsUsers = keepsUsers
		var sizes []int
		for _, m := range resumedHistory(&routed.Recording{Session: s}, 0) {
			sizes = append(sizes, m.Size)
		}
		if !slices.Equal(sizes, want) {
			t.Errorf("sizes %v, want %v", sizes, want)
		}
	}
}
