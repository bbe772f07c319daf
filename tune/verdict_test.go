package tune

import (
	"slices"
	"strconv"
	"testing"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// sessions has a score for each session.
type sessions = []metrics.Metrics

// scored makes a row. A session has 10 calls unless it says otherwise, and serves all that were not lost early.
func scored(name string, all sessions) *row {
	r := &row{Candidate: Candidate{Policy: name, Swept: settings{"ratio": name}}, cell: offGrid}
	basis := judge.BasisOf()
	for _, m := range all {
		m.Calls = max(m.Calls, 10)
		m.Served = m.Calls - m.CallsLostEarly
		m.Sessions = 1
		m.Acted = 1
		if m.CallsLostEarly == 0 {
			m.Completed = 1
		}
		score := basis.Score(&m)
		if m.CallsWithoutNeeds > 0 {
			score.Loss = float64(m.DroppedTokens)
		}
		r.Add(&m)
		r.scores = append(r.scores, score)
	}
	r.total = judge.Sum(r.scores)
	r.Cost = r.total.Cost
	return r
}

// newTable has the settings 0.1, 0.2 and so on along one axis.
func newTable(t *testing.T, limits map[string]float64, all ...sessions) *table {
	t.Helper()
	require, err := requirements(limits)
	if err != nil {
		t.Fatal(err)
	}
	made := &table{axes: []Axis{{Key: "ratio"}}, byCell: map[int]int{}, require: require, basis: judge.BasisOf(), lossUnknown: all[0][0].CallsWithoutNeeds > 0}
	for i, setting := range all {
		r := scored("0."+strconv.Itoa(i+1), setting)
		r.cell = i
		made.axes[0].Values = append(made.axes[0].Values, r.Policy)
		made.add(r)
	}
	return made
}

type outcome struct {
	Route
	verdict judge.Verdict
}

// against concludes a table. Unless the table has one, the untuned policy is the reference.
func (t *table) against(reference sessions) outcome {
	r := scored("reference", reference)
	if t.untuned == nil {
		t.untuned = r
	}
	route := Route{Sessions: len(reference)}
	verdict, _ := t.conclude(&route, []*row{r})
	return outcome{route, verdict}
}

// judged holds settings against a reference that costs 10 and loses 5 in each session.
func judged(t *testing.T, limits map[string]float64, all ...sessions) outcome {
	t.Helper()
	made := newTable(t, limits, all...)
	if made.lossUnknown {
		return made.against(blind(10, 100))
	}
	return made.against(each(10, 5)[:len(all[0])])
}

// each is six sessions that score alike.
func each(cost, loss float64) sessions {
	return slices.Repeat(sessions{{TotalUSD: cost, LostContext: loss}}, 6)
}

// blind is six sessions whose logs cannot show lost context.
func blind(cost float64, dropped int) sessions {
	return slices.Repeat(sessions{{TotalUSD: cost, DroppedTokens: dropped, Gaps: metrics.Gaps{CallsWithoutNeeds: 10}}}, 6)
}

func but(all sessions, first metrics.Metrics) sessions {
	all[0] = first
	return all
}

func TestRecommendation(t *testing.T) {
	for name, c := range map[string]struct {
		require  map[string]float64
		settings []sessions
		want     string
		reason   judge.Reason
	}{
		"the cheapest that loses no more": {
			settings: []sessions{each(5, 9), each(7, 6), each(8, 4), each(9, 3), each(10, 2)}, want: "0.3", reason: judge.CostsLess,
		},
		"a plateau beats a spike": {
			// The spike averages (6 + 12) / 2 with its neighbours, and the middle of the plateau 7.
			settings: []sessions{each(12, 4), each(6, 4), each(12, 4), each(7, 4), each(7, 4), each(7, 4), each(12, 4)}, want: "0.5", reason: judge.CostsLess,
		},
		"quitting early does not win": {
			settings: []sessions{but(each(1, 0), metrics.Metrics{CallsLostEarly: 1}), each(9, 5)}, want: "0.2", reason: judge.CostsLess,
		},
		"an overflow in 60 calls is not safe": {
			settings: []sessions{each(9, 5), but(each(8, 5), metrics.Metrics{Overflows: 1})}, want: "0.1", reason: judge.CostsLess,
		},
		"a gain from one session is noise": {
			settings: []sessions{but(each(10, 5), metrics.Metrics{TotalUSD: 1})}, want: "reference", reason: judge.WithinNoise,
		},
		"a steady gain of half a percent": {settings: []sessions{each(9.95, 5)}, want: "reference", reason: judge.NoSaving},
		"too few sessions":                {settings: []sessions{each(5, 5)[:4]}, want: "reference", reason: judge.FewSessions},
		"nothing as good":                 {settings: []sessions{each(5, 6)}, want: "reference", reason: judge.LosesMore},
		"nothing cheaper":                 {settings: []sessions{each(12, 5)}, want: "reference", reason: judge.NoSaving},
		"a bound on what the input cannot show": {
			require:  map[string]float64{"context_misses": 36},
			settings: []sessions{blind(5, 300), blind(9, 200)}, want: "reference", reason: judge.LimitUnknown,
		},
		"a bound that is no trade does not let cost decide alone": {
			require:  map[string]float64{"overflows": 0},
			settings: []sessions{blind(5, 300), blind(9, 200)}, want: "reference", reason: judge.OnlyCostKnown,
		},
		"a setting that drops nothing more needs no measure of loss": {
			settings: []sessions{blind(5, 300), blind(9, 100)}, want: "0.2", reason: judge.CostsLess,
		},
		"more loss is allowed": {
			require:  map[string]float64{"lost_context": 36},
			settings: []sessions{each(5, 9), each(7, 6), each(8, 4)}, want: "0.2", reason: judge.CostsLess,
		},
		"the least loss within a cost": {
			require:  map[string]float64{"total_usd": 54},
			settings: []sessions{each(5, 9), each(8, 4), each(9, 3), each(10, 2)}, want: "0.3", reason: judge.MeetsLimits,
		},
	} {
		route := judged(t, c.require, c.settings...)
		if route.Recommended.Policy != c.want || route.Keep != (c.want == "reference") || route.verdict.Reason != c.reason {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, route.Recommended.Policy, route.verdict.Reason, c.want, c.reason)
		}
	}
}

func TestAgainstAFlawedReference(t *testing.T) {
	quits := metrics.Metrics{TotalUSD: 1, CallsLostEarly: 9}
	overflows := metrics.Metrics{TotalUSD: 10, Overflows: 1}
	for name, c := range map[string]struct {
		reference sessions
		want      string
		reason    judge.Reason
	}{
		"serving more comes before lost context":        {but(each(10, 0), quits), "0.3", judge.ServesMore},
		"quitting everywhere does not license any loss": {slices.Repeat(sessions{quits}, 6), "0.2", judge.ServesMore},
		"one that is kept is called unsafe":             {but(each(10, 0), overflows), "reference", judge.LosesMore},
	} {
		made := newTable(t, nil, each(5, 9), each(7, 4), each(9, 2))
		made.untuned = scored("untuned", each(8, 5))
		route := made.against(c.reference)
		if route.Recommended.Policy != c.want || route.verdict.Reason != c.reason {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, route.Recommended.Policy, route.verdict.Reason, c.want, c.reason)
		}
		// Of the three safe settings, the last loses least.
		wayOut := slices.ContainsFunc(route.verdict.Cautions, func(c judge.Caution) bool {
			return c.Code == judge.SafeButLosesMore && route.Candidates[c.Row.Index].Policy == "0.3"
		})
		if wayOut != route.Keep {
			t.Errorf("%s: cautions %+v", name, route.verdict.Cautions)
		}
	}
}

func TestCheaperIsTheLowestTotalThatCanBeTrusted(t *testing.T) {
	late := each(7, 8)
	for s := range late {
		late[s].WaitSeconds = 30
	}
	made := newTable(t, nil, each(5, 20), late, each(10, 5))
	made.rows[0].Early = true
	route := made.against(each(10, 5))
	trade := route.Cheaper
	if !route.Keep || trade == nil {
		t.Fatalf("keep %t, cheaper %v", route.Keep, trade)
	}
	if trade.Candidate.Policy != "0.2" || trade.Saving != 0.3 || *trade.ExtraLoss != 6*3 || trade.ExtraWait != 6*30 || !trade.Holds {
		t.Errorf("%s: %+v", trade.Candidate.Policy, trade)
	}

	made.rows[1].Early = true
	if trade := made.against(each(10, 5)).Cheaper; trade != nil {
		t.Errorf("%s compacts early, or saves nothing", trade.Candidate.Policy)
	}
}

func TestOneOverflowInManyCallsIsARateAndNoBar(t *testing.T) {
	long := func(cost float64) sessions {
		return slices.Repeat(sessions{{Calls: 11_000, TotalUSD: cost, LostContext: 5}}, 8)
	}
	once := long(8)
	once[0].Overflows = 1
	route := newTable(t, nil, once).against(long(10))
	if route.Keep || !route.Recommended.Safe {
		t.Errorf("%+v", route.verdict)
	}
	// Poisson's upper limit for one event is 5.57.
	if rate := route.FaultRate; rate.Count != 1 || rate.Of != 88_000 || rate.High*88_000 < 5.5 || rate.High*88_000 > 5.6 {
		t.Errorf("rate %+v", rate)
	}
}

func TestTheLeastBadSettingIsNotCalledSafe(t *testing.T) {
	bad := func(cost float64) sessions {
		return slices.Repeat(sessions{{Calls: 20, CallsLostEarly: 5, Compactions: 10, Thrashes: 2, TotalUSD: cost}}, 6)
	}
	route := newTable(t, nil, bad(5)).against(bad(10))
	if route.Keep || route.Recommended.Safe || !route.verdict.Cautions.Has(judge.BestUnusable) {
		t.Errorf("safe %t, verdict %+v", route.Recommended.Safe, route.verdict)
	}
}

func TestCrossValidationExposesALuckyChoice(t *testing.T) {
	// Each setting saves 9 on one session and loses 1 on the other five. The others never choose a session's lucky one.
	var all []sessions
	for lucky := range 6 {
		all = append(all, each(11, 5))
		all[lucky][lucky].TotalUSD = 1
	}
	route := judged(t, nil, all...)
	if c := route.Savings[0]; c.InSample != 0.066667 || c.CrossValidated != -0.1 || !route.Keep {
		t.Errorf("saving %v, cross-validated %v, keep %t", c.InSample, c.CrossValidated, route.Keep)
	}
}

func TestFrontierAndWhichSettingsAreSafe(t *testing.T) {
	thrashing := metrics.Metrics{Thrashes: 1, TotalUSD: 4, LostContext: 9}
	overflowing := metrics.Metrics{Overflows: 1, TotalUSD: 11, LostContext: 1}
	route := judged(t, nil, but(each(4, 9), thrashing), each(6, 5), each(7, 6), each(8, 3), but(each(11, 1), overflowing))
	var front, safe []string
	for _, p := range route.Frontier {
		front = append(front, p.Policy)
	}
	for _, c := range route.Candidates {
		if c.Safe {
			safe = append(safe, c.Policy)
		}
	}
	if !slices.Equal(front, []string{"0.1", "0.2", "0.4", "0.5"}) || !slices.Equal(safe, []string{"0.2", "0.3", "0.4"}) {
		t.Errorf("frontier %v, safe %v", front, safe)
	}
}
