package replay_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// A session of 60 turns outgrows its window, so the policy that compacts serves calls that the other cannot.
func ExampleVerdict() {
	contenders, err := replay.Contenders("none", "guard-compaction")
	if err != nil {
		log.Fatal(err)
	}
	sessions := []*session.Session{fixtures.Turns(60, 1000, 1000, 1000)}
	result, err := replay.Run(context.Background(), sessions, replay.Options{Policies: contenders, Windows: []int{64_000}})
	if err != nil {
		log.Fatal(err)
	}
	verdict := result.Verdict[0]
	fmt.Println(verdict.Kind, verdict.Best.Policy, "serves", result.Results[verdict.Best.Index].Served)
	fmt.Println("too few sessions:", verdict.Cautions.Has("too_few_sessions"))
	// Output:
	// best guard-compaction serves 60
	// too few sessions: true
}

func TestAResultWithNoVerdictGetsOneAsItIsRead(t *testing.T) {
	options := optionsFor(t, simulator.Spec{}, "hard-guard", "guard-compaction")
	options.Windows = []int{64_000, 128_000}
	result := mustRun(t, fixtures.Builtin()[4:], options)
	want := result.Verdict
	result.Verdict = nil
	read, err := replay.ReadResult(strings.NewReader(marshalled(t, result)))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, read.Verdict); diff != "" || len(want) != 2 || want[0].Guard != nil || want[1].Guard == nil {
		t.Errorf("%+v\n%s", want, diff)
	}
}
