package replay_test

import (
	"testing"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestALogIsHeldAgainstTheReleaseThatWroteIt(t *testing.T) {
	// Call k sends 2,000 k tokens. That reaches 155,000 at call 78 and 167,000 at call 84, and call 101 is rejected.
	for version, want := range map[string]int{"2.0.50": 78, "2.1.7": 78, "2.1.39": 84, "2.1.358": 101, "": 84} {
		s := fixtures.Turns(400, 1000, 1000, 1000)
		s.Format = "claude-code"
		s.AgentVersion = version
		s.Window = 200_000
		s.Compactions = []session.Compaction{{Call: 85}}
		s.Side = []session.SideCall{{Call: 399, Kind: session.OtherSide, At: s.Calls[398].At, Model: s.Calls[0].Model}}
		for i := 85; i < len(s.Calls); i++ {
			s.Calls[i].Usage.Prompt = 20_000
			s.Calls[i].Usage.CacheRead = 0
		}
		v, err := replay.Validate(t.Context(), []*transcript.Session{s})
		if err != nil {
			t.Fatal(err)
		}
		if got := v.Presets; len(got) != 1 || got[0].PresetCall != want || got[0].Guessed != (version == "") {
			t.Errorf("version %q: got %+v, want call %d", version, got, want)
		}
	}
}
