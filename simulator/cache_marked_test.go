package simulator_test

import (
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/simulator"
)

// markedSession sends blocks of 2,000 tokens to Claude, whose entries last 5 minutes, or an hour if asked.
type markedSession struct {
	*simulator.Provider
	route *simulator.Route
}

func newMarkedSession(t *testing.T) markedSession {
	t.Helper()
	route, err := (&simulator.Spec{Model: "claude-sonnet-4-5"}).Resolve(simulator.Recording{})
	if err != nil {
		t.Fatal(err)
	}
	s := markedSession{simulator.NewProvider(0, nil, 0), route}
	for range 30 {
		s.Append(estimator.Measure{Role: estimator.User}, 2000, 0)
	}
	return s
}

// send has a block for each letter: m has a marker, L has one with the long lifetime, and a dot has none.
func (s markedSession) send(at time.Duration, blocks string) simulator.Response {
	boundaries, marked := []simulator.Boundary{}, 0
	for i, letter := range blocks {
		boundaries = append(boundaries, simulator.Boundary{
			Key: uint64(i + 1), Tokens: 2000 * (i + 1), Position: i, Marked: letter != '.', LongLife: letter == 'L',
		})
		if letter != '.' {
			marked = i + 1
		}
	}
	return s.Send(s.route, simulator.Request{Prompt: prompt{{To: len(blocks)}}, At: at, Boundaries: boundaries[:marked]})
}

func TestMarkersDecideWhatIsCached(t *testing.T) {
	type call struct {
		minute              time.Duration
		blocks              string
		read, written, long int
	}
	for name, calls := range map[string][]call{
		"no marker":                  {{0, "..", 0, 0, 0}, {1, "...", 0, 0, 0}},
		"nothing after the last one": {{0, "m.", 0, 2000, 0}, {1, "m..", 2000, 0, 0}},
		"an entry expires":           {{0, "m", 0, 2000, 0}, {6, ".m", 0, 4000, 0}},
		"a hit renews what it passes": {
			{0, "m", 0, 2000, 0}, {4, ".m", 2000, 2000, 0}, {8, "m", 2000, 0, 0},
		},
		"two lifetimes":        {{0, "Lm", 0, 4000, 2000}, {30, "L.m", 2000, 4000, 0}},
		"within the look-back": {{0, "m", 0, 2000, 0}, {1, "...................m", 2000, 38_000, 0}},
		"past the look-back":   {{0, "m", 0, 2000, 0}, {1, "....................m", 0, 42_000, 0}},
	} {
		s := newMarkedSession(t)
		for i, c := range calls {
			got := s.send(c.minute*time.Minute, c.blocks)
			if got.Usage.CacheRead != c.read || got.Usage.CacheWrite != c.written || got.LongWrite != c.long {
				t.Errorf("%s, call %d: %+v with %d long, want %+v", name, i+1, got.Usage, got.LongWrite, c)
			}
		}
	}
}

func TestInheritedEntriesKeepTheTimeThatIsLeft(t *testing.T) {
	source := newMarkedSession(t)
	source.send(10*time.Minute, "m")
	for at, want := range map[time.Duration]int{4 * time.Minute: 2000, 6 * time.Minute: 0} {
		heir := newMarkedSession(t)
		heir.InheritMarked(source.Provider, []simulator.Boundary{{Key: 1}}, 10*time.Minute)
		if got := heir.send(at, "m").Usage.CacheRead; got != want {
			t.Errorf("after %v it reads %d, want %d", at, got, want)
		}
	}
}
