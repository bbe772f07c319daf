package tune

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/ctxbench/ctxbench/internal/judge"
)

func TestAResultOfTheFirstReleaseGetsAVerdictAndLosesNothing(t *testing.T) {
	data, err := os.ReadFile("../testdata/v1/tune.json")
	if err != nil {
		t.Fatal(err)
	}
	result, err := ReadResult(bytes.NewReader(data))
	if err != nil || len(result.Verdicts) != 3 {
		t.Fatalf("%v, %v", result, err)
	}
	v := result.Verdicts[0]
	if v.Kind != judge.Keep || v.Basis != (judge.Basis{Cost: "cost_usd", Loss: "context_misses"}) || !v.Cautions.Has(judge.RivalNotSought) {
		t.Errorf("%+v", v)
	}
	again, err := json.Marshal(result)
	for _, key := range []string{`"safe_ratios"`, `"safe_ratios_at"`, `"headroom"`, `"frontier_saving"`} {
		if got, want := bytes.Count(again, []byte(key)), bytes.Count(data, []byte(key)); err != nil || got != want || want == 0 {
			t.Errorf("%s is there %d times, and was %d times: %v", key, got, want, err)
		}
	}
}
