package transcript_test

import (
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

func TestWhatMeetsANeed(t *testing.T) {
	for _, tc := range []struct {
		held, used string
		met        bool
	}{
		{"func parseHeader(", "grep parseHeader", true},
		{"MAX_RETRIES = 3", "cfg.MAX_RETRIES", true},
		{"commit 9fceb02.", "git show 9fceb02", true},
		{"flight HAT136, order 8812345", "8812345", true},
		{"ticket proj-123", "close proj-123", true},
		{"see db/pool.go:12", "/srv/shop_app/internal/db/pool.go", true},
		{"pool.go", "/srv/shop_app/internal/db/pool.go", true},
		{"./README.md", "/srv/shop_app/README.md", true},
		{"/srv/shop_app/db/pool.go", "cat pool.go", true},
		{`C:\shop\db\pool.go`, "db/pool.go", true},
		{"in cmd/server", "ls /srv/shop_app/cmd/server/", true},
		{"http/pool.go", "/srv/shop_app/db/pool.go", false},
		{"parseHeaders", "parseHeader", false},
		{"Plain well-known words, and/or 120000, e.g. NOTE.", "Plain well-known words, and/or 120000, e.g. NOTE.", false},
		{"cd /srv/shop_app", "ls /srv/shop_app", false}, // the system prompt names it
	} {
		s := logtest.OnlySession(t, logtest.NewPiScript("s").User(tc.held).Reply(1000, 20, logtest.PiToolCall(logtest.Fields{"a": []string{tc.used}})))
		if got := len(s.Calls[0].Needs) > 0; got != tc.met {
			t.Errorf("%q then %q: a need is %v, want %v", tc.held, tc.used, got, tc.met)
		}
	}
}

func TestNeedsKeepFewHolders(t *testing.T) {
	p := logtest.NewPiScript("s").User("fix row_id").Reply(1000, 10, logtest.TextBlock("on row_id"))
	for range 5 {
		p.Result("row_id")
	}
	p.User("row_id again").User("nothing").Reply(1100, 20, logtest.PiToolCall(logtest.Fields{"row_key": "row_id"}))
	// The earliest, the latest reply, the latest three results and the latest user message.
	logtest.WantSame(t, "needs", logtest.OnlySession(t, p).Calls[1].Needs, [][]int32{{0, 1, 4, 5, 6, 7}})
}

func TestNeedsDropRepeatsAndSupersets(t *testing.T) {
	p := logtest.NewPiScript("s").User("one_a one_b in_both").Reply(1000, 10).Result("in_both").Result("only_last").
		Reply(1100, 20, logtest.PiToolCall(logtest.Fields{"a": "one_a one_b in_both only_last brand_new"}))
	logtest.WantSame(t, "needs", logtest.OnlySession(t, p).Calls[1].Needs, [][]int32{{0}, {3}})
}

func TestSummariesAndPrefixesAreNoHolders(t *testing.T) {
	p := logtest.NewPiScript("s").Turns(1, 1).Compaction().User("go on").Reply(1500, 20, logtest.PiToolCall(logtest.Fields{"a": "only_in_summary"}))
	logtest.WantSame(t, "needs after a summary", logtest.OnlySession(t, p).Calls[1].Needs, nil)

	s := logtest.SessionIn(t, `[{"role":"system","content":"use main_db"},{"role":"user","content":"main_db"},{"role":"user","content":"user_7"},`+
		`{"role":"assistant","tool_calls":[{"function":{"name":"f","arguments":"{\"a\":\"main_db\\nuser_7\"}"}}]}]`)
	logtest.WantSame(t, "needs beside a system prompt", s.Calls[0].Needs, [][]int32{{1}})
}
