package agent

import (
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/internal/bench"
	"github.com/ctxbench/ctxbench/internal/play"
)

func TestARangeInACommandIsSwept(t *testing.T) {
	const shell = `for i in {1..5} {1..9..2}; do ${A:-b} {x,y}/z '{"a":1}' {../a/b}; done`
	for command, want := range map[string][]string{
		shell:                           {"a", shell},
		"d --keep-ratio {0.6..0.7/0.1}": {"a:keep_ratio=0.6", "d --keep-ratio 0.6", "a:keep_ratio=0.7", "d --keep-ratio 0.7"},
		`d '{"Window": {1k..2k/1k}}'`:   {"a:agent_window=1000", `d '{"Window": 1000}'`, "a:agent_window=2000", `d '{"Window": 2000}'`},
		"N={1..1/1} d {2..2/1} {3..4/1} $X": {
			"a:n=1,value=2,value2=3", "N=1 d 2 3 $X", "a:n=1,value=2,value2=4", "N=1 d 2 4 $X",
		},
		"d {0.9..0.6/0.1}": nil,
	} {
		a, _ := Parse("a=" + command)
		contenders, err := a.Agents(DefaultTimeout, play.Options{})
		var got []string
		for _, c := range contenders {
			got = append(got, c.Spec, bench.PlayerOf(&c).(*Agent).Line)
		}
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %q and %v, want %q", command, got, err, want)
		}
	}
}
