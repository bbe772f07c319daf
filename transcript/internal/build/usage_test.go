package build_test

import (
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

func TestSilentTruncation(t *testing.T) {
	for name, c := range map[string]struct {
		reported    []int
		prompts     []int
		truncations int
	}{
		"a count that stays the same": {[]int{5003, 5003, 5003}, []int{10_000, 12_000, 14_000}, 3},
		"a power of two":              {[]int{8192}, []int{10_000}, 1},
		"a loss that the agent made":  {[]int{7000, 9000}, []int{7000, 9000}, 0},
	} {
		p := logtest.NewPiScript("s").Turns(1, 4)
		for _, prompt := range c.reported {
			p.User(logtest.Prose(1000)).Reply(prompt, 1000)
		}
		s := logtest.OnlySession(t, p)
		logtest.WantSame(t, name, s.Prompts()[4:], c.prompts)
		logtest.WantSame(t, name, s.Totals().Truncations, c.truncations)
	}
}

func TestSpikeIsNoPrompt(t *testing.T) {
	s := logtest.OnlySession(t, logtest.NewPiScript("s").Turns(1, 3).User(logtest.Prose(1000)).Reply(40_000, 1000).Turns(5, 5))
	logtest.WantSame(t, "prompts", s.Prompts(), []int{2000, 4000, 6000, 8000, 10_000})
	logtest.WantSame(t, "all is billed", s.Totals().PromptTokens, 2000+4000+6000+40_000+10_000)
}

// Another model has its own limit and its own count, so a smaller prompt there is no sign that it was cut.
func TestTruncationEndsAtAChangeOfModel(t *testing.T) {
	p := logtest.NewPiScript("s").Turns(1, 4)
	p.User(logtest.Prose(1000)).Reply(5003, 1000).User(logtest.Prose(1000)).Reply(5003, 1000)
	p.Model = "gpt-5"
	p.User(logtest.Prose(1000)).Reply(12_000, 1000)
	logtest.WantSame(t, "truncations", logtest.OnlySession(t, p).Totals().Truncations, 2)
}
