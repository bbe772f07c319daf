package gate_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/gate"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// made is a made-up result of 20 sessions, for setups written as "policy@route". Each session serves
// 100 of 101 calls for $10, compacts twice and loses 10 calls' context, until edit changes that.
func made(edit func(session int, m *metrics.Metrics), setups ...string) *replay.Result {
	r := &replay.Result{}
	for s := range 20 {
		r.Sessions = append(r.Sessions, replay.SessionInfo{ID: fmt.Sprint("s", s), Calls: 101, Digest: fmt.Sprint("digest", s)})
	}
	for _, setup := range setups {
		policy, route, _ := strings.Cut(setup, "@")
		name, _, _ := strings.Cut(policy, ":")
		o := replay.Outcome{Setup: replay.Setup{Policy: policy, Name: name, Route: route}}
		for s := range r.Sessions {
			m := metrics.Metrics{
				Sessions: 1, Calls: 101, Served: 100, Acted: 1, Compactions: 2, CostUSD: 10, TotalUSD: 10, LostContext: 10,
				ContextMisses: 20, UncachedTokens: 1000,
			}
			if edit != nil {
				edit(s, &m)
			}
			o.BySession = append(o.BySession, replay.SessionScore{ID: r.Sessions[s].ID, Metrics: m})
			o.Add(&m)
		}
		r.Results = append(r.Results, o)
		r.Routes = append(r.Routes, replay.RouteInfo{Name: route})
	}
	return r
}

// check stores one result as a baseline, and holds another against the file.
func check(t *testing.T, old, now *replay.Result, rules gate.Rules) (*gate.Comparison, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "baseline.json")
	if _, err := gate.Update(path, old, gate.Rules{}); err != nil {
		t.Fatal(err)
	}
	return gate.Check(path, now, rules)
}

func verdicts(c *gate.Comparison) string {
	var all []string
	for _, change := range c.Changes {
		all = append(all, fmt.Sprint(change.Metric, " ", change.Verdict))
	}
	return strings.Join(all, ", ")
}

func TestVerdicts(t *testing.T) {
	tolerate := func(key string, tolerance gate.Tolerance) gate.Rules {
		return gate.Rules{Tolerances: map[string]gate.Tolerance{key: tolerance}}
	}
	for name, c := range map[string]struct {
		edit  func(int, *metrics.Metrics)
		rules gate.Rules
		want  string
	}{
		"nothing moves": {},
		"one session's gain does not make up for another's unserved call": {
			edit: func(s int, m *metrics.Metrics) { m.Served += 1 - 2*(s%2) }, want: "served regressed",
		},
		"one overflow is a regression": {
			edit: func(s int, m *metrics.Metrics) { m.Overflows = max(0, 1-s) }, want: "overflows regressed",
		},
		"sessions that scatter both ways are noise": {
			edit: func(s int, m *metrics.Metrics) { m.TotalUSD += 0.5 - 0.8*float64(s%2) }, want: "total_usd within noise",
		},
		"a tenth dearer": {edit: func(_ int, m *metrics.Metrics) { m.TotalUSD = 11 }, want: "total_usd regressed"},
		"a saving does not pay for lost context": {
			edit: func(_ int, m *metrics.Metrics) { m.TotalUSD, m.LostContext = 5, 15 }, want: "lost_context regressed, total_usd improved",
		},
		"one more call does not excuse twice the cost": {
			edit: func(_ int, m *metrics.Metrics) { m.Served, m.TotalUSD = 101, 20 }, want: "total_usd regressed, served improved",
		},
		"one more call excuses its own cost": {
			edit: func(_ int, m *metrics.Metrics) { m.Served, m.TotalUSD = 101, 10.15 }, want: "served improved",
		},
		// The band is 3% of 200, and 1.645 deviations of a variance of 0.15 x 209: 15.2 in all. Drift adds 7% of 200.
		"9% more lost context, with as many more misses": {
			edit: func(_ int, m *metrics.Metrics) { m.LostContext, m.ContextMisses = 10.9, 22 },
			want: "lost_context within noise, context_misses not gated",
		},
		"9% more lost context, from worse summaries": {
			edit: func(_ int, m *metrics.Metrics) { m.LostContext = 10.9 }, want: "lost_context regressed",
		},
		"5% more lost context, though there are fewer misses": {
			edit: func(_ int, m *metrics.Metrics) { m.LostContext, m.ContextMisses = 10.5, 18 },
			want: "lost_context regressed, context_misses not gated",
		},
		"compactions are only shown": {edit: func(_ int, m *metrics.Metrics) { m.Compactions = 9 }, want: "compactions not gated"},
		"unless they have a tolerance": {
			edit: func(_ int, m *metrics.Metrics) { m.Compactions = 3 }, rules: tolerate("compactions", gate.Tolerance{Amount: 19}),
			want: "compactions regressed",
		},
		"a tolerance replaces the noise band": {
			edit: func(_ int, m *metrics.Metrics) { m.TotalUSD = 10.01 }, rules: tolerate("total_usd", gate.Tolerance{}),
			want: "total_usd regressed",
		},
		"a tolerance on the cost of requests covers the total": {
			edit: func(_ int, m *metrics.Metrics) { m.TotalUSD = 11 }, rules: tolerate("cost_usd", gate.Tolerance{Share: 0.15}),
			want: "total_usd within tolerance",
		},
		"with no price, cost is in tokens": {
			edit: func(_ int, m *metrics.Metrics) { m.UnpricedCalls, m.UncachedTokens = 101, 2000 }, want: "uncached_tokens regressed",
		},
	} {
		got, err := check(t, made(nil, "p@r"), made(c.edit, "p@r"), c.rules)
		if err != nil || verdicts(got) != c.want || got.Passed == strings.Contains(c.want, "regressed") {
			t.Errorf("%s: got %+v, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestMatchingOfPoliciesAndRoutes(t *testing.T) {
	for _, c := range []struct{ old, now, cause string }{
		{"a@r", "b@r", "policy changed from a to b"},
		{"a@r b@r", "c@r a@r", "policy changed from b to c"},
		{"a:x=1@r", "a:x=2@r a:x=1@r", "lacks a:x=2 on r"},
		{"a@r b@r", "b@q a@q", "route changed from r to q"},
		{"a@r", "b@q", "route changed from r to q"},
		{"a@r", "a@r a@q", "lacks a on q"},
		{"a@r b@r", "a@r", ""},
		{"a@r b@r", "a@r b@q", ""},
		{"a@r b@r", "c@r d@r", ""},
	} {
		got, err := check(t, made(nil, strings.Fields(c.old)...), made(nil, strings.Fields(c.now)...), gate.Rules{})
		if c.cause == "" && !errors.Is(err, gate.ErrIncomparable) ||
			c.cause != "" && (err != nil || !strings.Contains(fmt.Sprint(got.Causes), c.cause)) {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestSessionsMatchUnderOtherNames(t *testing.T) {
	dearer := func(s int, m *metrics.Metrics) { m.TotalUSD += float64(s) }
	now := made(dearer, "p@r")
	slices.Reverse(now.Sessions)
	slices.Reverse(now.Results[0].BySession)
	for i := range now.Sessions {
		now.Sessions[i].ID = fmt.Sprint("renamed", i)
	}
	if got, err := check(t, made(dearer, "p@r"), now, gate.Rules{}); err != nil || got.Sessions != 20 || len(got.Changes) > 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEqualSessionsMatchUnderOtherNames(t *testing.T) {
	old, now := made(nil, "p@r"), made(nil, "p@r")
	for i := range now.Sessions {
		old.Sessions[i].Digest = "same"
		now.Sessions[i].Digest = "same"
		now.Sessions[i].ID = fmt.Sprint("renamed", i)
	}
	if got, err := check(t, old, now, gate.Rules{}); err != nil || got.Sessions != 20 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyAnotherVersionMayReadASessionDifferently(t *testing.T) {
	now := made(nil, "p@r")
	now.Sessions[0].Digest = "other"
	if _, err := check(t, made(nil, "p@r"), now, gate.Rules{}); !errors.Is(err, gate.ErrIncomparable) {
		t.Errorf("a changed session: %v", err)
	}
	now.Tool = "later"
	if got, err := check(t, made(nil, "p@r"), now, gate.Rules{}); err != nil || got.Sessions != 20 || !strings.Contains(got.Causes[0], "1 session") {
		t.Errorf("got %+v, %v", got, err)
	}
	now.Sessions[0].FormerID = now.Sessions[0].ID
	now.Sessions[0].ID = "renamed"
	if got, err := check(t, made(nil, "p@r"), now, gate.Rules{}); err != nil || got.Sessions != 20 {
		t.Errorf("a session that was renamed too: %+v, %v", got, err)
	}
	now.Sessions[0].Calls++
	if _, err := check(t, made(nil, "p@r"), now, gate.Rules{}); !errors.Is(err, gate.ErrIncomparable) {
		t.Errorf("a session with another call: %v", err)
	}
}

func TestTwoPoliciesOfOneNameAreRefused(t *testing.T) {
	if _, err := gate.Update(filepath.Join(t.TempDir(), "baseline.json"), made(nil, "p@r", "p@r"), gate.Rules{}); err == nil || !strings.Contains(err.Error(), "label") {
		t.Error(err)
	}
}

func TestVersion1GatesOnWhatItHolds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "baseline.json")
	const stored = `{"ctxbench_baseline": 1, "sessions": [{"id":"s0","calls":101,"digest":"digest0"}],
		"setups": [{"route":"r","name":"p","policy":"p"}],
		"scores": [{"route":"r","name":"p","session":"s0","metrics":{"served":100,"compactions":2,"cost_usd":5,"context_misses":null}}]}`
	if err := os.WriteFile(path, []byte(stored), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := gate.Check(path, made(nil, "p@r"), gate.Rules{})
	if err != nil || verdicts(got) != "cost_usd regressed" || !slices.Equal(got.Ungated, []string{"context_misses"}) || len(got.PartlyGated) > 0 {
		t.Errorf("got %+v, %v", got, err)
	}
	unpriced := made(func(_ int, m *metrics.Metrics) { m.UnpricedCalls = 101 }, "p@r")
	if _, err := gate.Check(path, unpriced, gate.Rules{}); !errors.Is(err, gate.ErrIncomparable) {
		t.Errorf("a cost that is no longer known: %v", err)
	}
}

func TestBillsThatCoverDifferentCallsAreNotCompared(t *testing.T) {
	// One session's model has got a price, so its bill now covers 40 more calls.
	old := made(func(s int, m *metrics.Metrics) { m.UnpricedCalls = 40 * max(0, 1-s) }, "p@r")
	now := made(func(s int, m *metrics.Metrics) { m.TotalUSD += 50 * float64(max(0, 1-s)) }, "p@r")
	got, err := check(t, old, now, gate.Rules{})
	if err != nil || !got.Passed || !slices.Equal(got.PartlyGated, []string{"total_usd"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestALowerBoundCannotMeetALimit(t *testing.T) {
	partlyPriced := made(func(_ int, m *metrics.Metrics) { m.UnpricedCalls = 1 }, "p@r")
	limit := func(usd float64) gate.Rules { return gate.Rules{Limits: map[string]float64{"total_usd": usd}} }
	if _, err := check(t, partlyPriced, partlyPriced, limit(300)); err == nil || !strings.Contains(err.Error(), "cannot show") {
		t.Errorf("at least $200, against a limit of $300: %v", err)
	}
	if got, err := check(t, partlyPriced, partlyPriced, limit(100)); err != nil || got.Passed || verdicts(got) != "total_usd over limit" {
		t.Errorf("at least $200, against a limit of $100: %+v, %v", got, err)
	}
}

func TestAMissingSessionCouldHideARegression(t *testing.T) {
	now := made(nil, "p@r")
	now.Sessions, now.Results[0].BySession = now.Sessions[1:], now.Results[0].BySession[1:]
	if _, err := check(t, made(nil, "p@r"), now, gate.Rules{}); !errors.Is(err, gate.ErrIncomparable) || !strings.HasSuffix(err.Error(), ": s0") {
		t.Error(err)
	}
}
