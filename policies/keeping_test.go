package policies_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

// write adds messages of some tokens: u, a and t by their roles, c for a reply that calls a tool, s for a reminder and r for a rule.
func (a *textAgent) write(roles string, tokens int) {
	for _, letter := range roles {
		m := a.message([]estimator.Role{estimator.User, estimator.Assistant, estimator.Assistant, estimator.Tool, estimator.System, estimator.System}[strings.IndexRune("uactsr", letter)], tokens)
		m.Standing = letter == 'r'
		if letter == 'c' {
			m.Calls = 1
		}
		a.history = append(a.history, m)
	}
}

// In a prompt, S1 is the summary and S0 a turn that stands for a missing one.
func TestWhatAFoldKeepsAndWhere(t *testing.T) {
	for _, c := range []struct{ spec, roles, want string }{
		{"guard-compaction", "uauctctct", "2 S1 7 8"},
		{"adaptive:keep_users=0", "uauctctct", "2 S1 7 8"},
		{"guard-compaction", "usctsctct", "0 S1 1 4 7 8"},
		{"guard-compaction", "uraurctct", "S0 1 S0 3 S1 4 7 8"},
		{"guard-compaction", "uractaau", "S1 1 S0 7"},
		{"guard-compaction:summary=warm", "uctctctr", "0 S1 5 6 7"},
		{"ratio-preflight", "usctctct", "S1 6 7"},
		{"ratio-preflight", "urctctct", "S1 1 6 7"},
		{"ratio-preflight:summary=off", "uctctct", "S0 5 6"},
		{"ratio-preflight:summary=off", "urctctct", "S0 1 6 7"},
		{"ratio-preflight:head=2", "uctauauau", "0 1 2 S0 S1 8"},
	} {
		separator := ":"
		if strings.Contains(c.spec, ":") {
			separator = ","
		}
		keep := "keep_messages=1"
		if strings.HasSuffix(c.roles, "r") {
			keep = "keep_messages=3"
		}
		a := newTextAgent(c.spec+separator+"at=6500,min_gain=1,"+keep, 100_000)
		a.Route.SummaryTokens, a.Route.Alternating, a.alternating = 100, true, true
		for _, role := range c.roles {
			a.write(string(role), map[bool]int{true: 100, false: 1500}[role == 's' || role == 'r'])
		}
		own := a.breaches(a.history)
		check(t, "error", a.call(t), nil)
		check(t, c.spec+" on "+c.roles, a.lastSent(), c.want)
		if len(own) == 0 && len(a.broken) > 0 {
			t.Errorf("%s on %s broke %v", c.spec, c.roles, a.broken)
		}
	}
}

func TestEveryPolicyKeepsRulesAndChangesOfToolsOverEveryFold(t *testing.T) {
	for _, preset := range policies.Presets() {
		a := newTextAgent(preset.Name, 60_000)
		a.write("ur", 50)
		a.write("ct", 300)
		a.history[3].Configures = true
		for range 100 {
			a.write("ct", 700)
			if a.call(t) != nil { // a policy that does not compact
				break
			}
			a.history = a.history[:len(a.history)-1]
			for _, i := range []int{1, 3} {
				if !slices.ContainsFunc(a.sent[len(a.sent)-1], func(m textMessage) bool { return m.Text == a.history[i].Text }) {
					t.Fatalf("%s lost message %d: %s", preset.Name, i, a.lastSent())
				}
			}
		}
		check(t, preset.Name+": rules broken", len(a.broken), 0)
	}
}

// A quarter of the window has room for four rules of 1,000 tokens.
func TestTheOldestAndNewestRulesStayWhenThereAreTooMany(t *testing.T) {
	a := newTextAgent("ratio-preflight:at=7000,keep=1", 16_000)
	for range 7 {
		a.write("u", 10)
		a.write("r", 1000)
		a.write("a", 100)
	}
	a.Route.SummaryTokens = 100
	check(t, "error", a.say(t, 10), nil)
	check(t, "prompt", a.lastSent(), "S1 1 4 16 19 S0 21")
}

func TestAMessageIsNotPartedFromWhatItRefersTo(t *testing.T) {
	a := newTextAgent("ratio-preflight:at=5000,keep=1,min_gain=1", 100_000)
	a.Route.SummaryTokens = 100
	a.write("uctctctct", 1000)
	a.history[7].Refers = a.history[3].Label
	check(t, "error", a.call(t), nil)
	check(t, "prompt", a.lastSent(), "S1 3 4 5 6 7 8")

	a.history[9].Refers = a.history[1].Label
	check(t, "error", a.say(t, 10), nil)
	check(t, "folds undone for a reference to a folded message", a.count(policies.FoldUndone), 1)
}

func TestALargeRequestIsSummarizedOnlyIfNothingFitsWithIt(t *testing.T) {
	for reply, want := range map[int]string{1000: "0 S1 3 4", 6000: "S1 3 4"} {
		a := newTextAgent("guard-compaction", 16_000)
		a.write("u", 11_000)
		a.write("ct", 1500)
		a.write("c", reply)
		a.write("t", 100)
		check(t, "error", a.call(t), nil)
		check(t, "prompt", strings.Replace(a.lastSent(), "S2", "S1", 1), want)
	}
}
