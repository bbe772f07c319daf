// Package replaytest is `ctxbench check` for go test, so that an agent gates the very policy value that it ships.
package replaytest

import (
	"errors"
	"os"
	"testing"

	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
)

// UpdateVariable names the environment variable that, set to 1, makes Check write the baseline.
const UpdateVariable = "CTXBENCH_UPDATE"

// Gate is what to replay, and what to hold it against.
type Gate struct {
	// Paths are traces or logs, and Baseline is a file of the same form as `ctxbench check` uses.
	Paths    []string
	Baseline string
	// Routes defaults to the recorded one.
	Routes []simulator.Spec
	Rules  gate.Rules
}

// Check replays the gate's sessions through the policies, and fails the test
// on a regression or if the run cannot be compared with the baseline.
// Policies that share a name need a Label each.
func (g Gate) Check(t testing.TB, shipped ...*policies.Policy) {
	t.Helper()
	comparison, err := g.compare(t, shipped)
	if err != nil {
		t.Fatalf("%v\nTo write the baseline anew, run the test with %s=1.", err, UpdateVariable)
		return
	}
	for _, cause := range comparison.Causes {
		t.Log(cause)
	}
	for _, change := range comparison.Changes {
		if change.Fails() && !comparison.Passed {
			t.Error(change)
		} else {
			t.Log(change)
		}
	}
	for _, setup := range comparison.Untested {
		t.Logf("Nothing was tested of %s: no session made it act. Use a smaller window, or longer sessions.", setup)
	}
}

func (g Gate) compare(t testing.TB, shipped []*policies.Policy) (*gate.Comparison, error) {
	if len(g.Paths) == 0 || len(shipped) == 0 {
		return nil, errors.New("a gate needs Paths, and a policy to check")
	}
	options := replay.Options{Routes: g.Routes, ScoresOnly: true}
	for _, p := range shipped {
		options.Policies = append(options.Policies, replay.Contender{Policy: p})
	}
	input, err := transcript.Read(t.Context(), g.Paths, transcript.Options{CountTokens: replay.CountsTokens(options.Policies)})
	if err != nil {
		return nil, err
	}
	if err := input.Whole(); err != nil {
		return nil, err
	}
	result, err := replay.Run(t.Context(), input.Sessions, options)
	if err != nil {
		return nil, err
	}
	if os.Getenv(UpdateVariable) == "1" {
		return gate.Update(g.Baseline, result, g.Rules)
	}
	return gate.Check(g.Baseline, result, g.Rules)
}
