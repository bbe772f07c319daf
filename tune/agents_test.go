package tune

import (
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestAnAgentIsSearchedOnlyOnWhatItsUsersCanSet(t *testing.T) {
	all := generated(fixtures.Shape{Calls: 200, ResultBytes: 3000})[:2]
	for name, keys := range map[string]string{
		"claude-code": "at cache_ttl idle cap cap_kind", "codex": "at cap", "pi": "buffer keep cache_ttl keep_warm",
		"opencode": "buffer keep cap", "opencode-2": "buffer keep cap keep_warm", "gemini-cli": "ratio cap", "jan": "ratio",
	} {
		route := tuned(t, all, Options{For: name, Windows: []int{200_000}})
		if route.Settings == nil || route.Settings.File == "" || len(route.Candidates) < 5 {
			t.Errorf("%s: settings %v, from %d points", name, route.Settings, len(route.Candidates))
		}
		for _, p := range route.Candidates {
			for key := range p.Swept {
				if !strings.Contains(" "+keys+" ", " "+key+" ") {
					t.Errorf("users of %s cannot set %s", name, key)
				}
			}
			// Claude Code takes no autoCompactWindow under 100,000, and compacts 33,000 below it.
			if name == "claude-code" && p.Swept["at"] != "" && (p.Trigger < 67_000 || p.Trigger > 167_000) {
				t.Errorf("%s compacts at %d", p.Policy, p.Trigger)
			}
		}
	}
}

func TestLinesNeverNameAPrivateModel(t *testing.T) {
	all := generated(fixtures.Shape{Model: "claude-private", Window: 1_000_000})[:1]
	if text := tuned(t, all, Options{For: "claude-code"}).Settings.Text; strings.Contains(text, "private") || !strings.Contains(text, "autoCompactWindow") {
		t.Error(text)
	}
}

func TestTheAuthorWroteMostCalls(t *testing.T) {
	log := func(format, version string, calls int) *session.Session {
		return &session.Session{Format: format, AgentVersion: version, Calls: make([]session.Call, calls)}
	}
	logs := []*session.Session{log("pi", "", 10), log("opencode", "1.19.5", 10), log("opencode", "2.0", 30)}
	if got := author(logs); got != "opencode-2" {
		t.Errorf("got %q", got)
	}
	if got := author(append(logs, log("usage", "", 10))); got != "" {
		t.Errorf("no agent wrote over half, and got %q", got)
	}
	if got := author([]*session.Session{log("qwen-code", "", 10)}); got != "" {
		t.Errorf("tune has no settings for that agent, and got %q", got)
	}
}
