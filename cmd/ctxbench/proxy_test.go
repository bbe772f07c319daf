//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/shell"
	"github.com/ctxbench/ctxbench/replay"
)

// proxyVariable makes the test binary a proxy, and says what that does.
const proxyVariable = "CTXBENCH_TEST_PROXY"

func init() {
	mode := os.Getenv(proxyVariable)
	if mode == "" {
		return
	}
	upstream, _ := url.Parse(os.Getenv("CTXBENCH_UPSTREAM"))
	forward := httputil.NewSingleHostReverseProxy(upstream)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("CTXBENCH_PORT"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch mode {
		case "trim": // it halves each reply
			body = bytes.ReplaceAll(body, []byte(`"assistant","content":[{"text":"`+strings.Repeat("ssh ", 500)), []byte(`"assistant","content":[{"text":"`))
		case "tool":
			body = bytes.Replace(body, []byte(`"tools":[`), []byte(`"tools":[{"name":"compress","input_schema":{}},`), 1)
		case "die":
			log.Fatal(string(body))
		case "hang":
			time.Sleep(time.Hour)
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		forward.ServeHTTP(w, r)
	})))
}

func proxyThat(t *testing.T, mode string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("saver=echo $$ >pid; %s=%s exec %s", proxyVariable, mode, shell.Word(self))
}

func inLogsWithText(t *testing.T, sessions int) {
	t.Helper()
	t.Chdir(t.TempDir())
	for n := range sessions {
		write(t, fmt.Sprintf("logs/%d.jsonl", n), turnsLog(fmt.Sprint("session-", n), 6))
	}
}

func TestAProxyIsJudgedExplainedAndGated(t *testing.T) {
	inLogsWithText(t, judge.MinSessions)
	trims := proxyThat(t, "trim")
	answer := succeed(t, "run", "logs", "--proxy", trims, "--out", "report")
	opening := strings.Join(strings.SplitN(answer, "\n", 11)[:10], " ")
	for _, want := range []string{"saver pays", "prompt tokens", "$", "Cache breaks: none", "took out: none"} {
		if !strings.Contains(opening, want) {
			t.Errorf("the first ten lines lack %q:\n%s", want, answer)
		}
	}
	for _, written := range []string{answer, read(t, "report/result.json"), read(t, "report/report.md")} {
		if strings.Contains(written, "ssh ssh") || strings.Contains(written, proxyVariable) {
			t.Errorf("the text or the command was written: %.500s", written)
		}
	}

	passes := proxyThat(t, "pass")
	if explained := succeed(t, "explain", "logs/0.jsonl", "--proxy", passes); !strings.Contains(explained, "saver") || !strings.Contains(explained, "direct") {
		t.Errorf("explain lacks a row:\n%s", explained)
	}
	succeed(t, "check", "logs", "--proxy", trims, "--baseline", "baseline.json", "--update")
	if got := ctxbench(t, "check", "logs", "--proxy", passes, "--baseline", "baseline.json"); got.status != exitRegression || !strings.Contains(got.stdout, "--proxy") {
		t.Errorf("a release that no longer saves: status %d\n%s%s", got.status, got.stdout, got.stderr)
	}
}

func TestAProxyThatOnlyAddsAToolIsNotJudged(t *testing.T) {
	inLogsWithText(t, 1)
	result := decode[replay.Result](t, "run", "logs", "--proxy", proxyThat(t, "tool"))
	if s := result.Savers[0]; s.Kind != judge.NotJudged || s.Reason != judge.NeedsToolCalls || result.Verdict[0].Kind != judge.NotJudged {
		t.Errorf("got %+v, and a verdict of %s", s, result.Verdict[0].Kind)
	}
	for _, row := range result.Results {
		if row.Policy == "saver" && row.Kind != "proxy" || row.Kind == "agent" {
			t.Errorf("%s has the kind %q", row.Policy, row.Kind)
		}
	}
}

func TestAProxyThatDoesNotPlayIsAnErrorAndIsEnded(t *testing.T) {
	inLogsWithText(t, 1)
	for want, args := range map[string][]string{
		"exited before it listened": {"saver=echo $$ >pid; exit 3"},
		"did not listen":            {"saver=echo $$ >pid; exec sleep 600", "--proxy-timeout", "4s"},
		"exited in mid-session":     {proxyThat(t, "die")},
		"gave no answer":            {proxyThat(t, "hang"), "--proxy-timeout", "4s"},
	} {
		got := ctxbench(t, append([]string{"run", "logs", "--proxy"}, args...)...)
		if got.status != exitBadInput || !strings.Contains(got.stderr, want) || strings.Contains(got.stderr, "ssh ssh") {
			t.Errorf("got status %d and %.300q, want an error with %q and no text", got.status, got.stderr, want)
		}
		if pid, err := strconv.Atoi(strings.TrimSpace(read(t, "pid"))); err != nil || syscall.Kill(pid, 0) == nil {
			t.Errorf("%s: the command still runs, or never ran: %v", want, err)
		}
	}
}

func TestAProxyNeedsText(t *testing.T) {
	t.Chdir(t.TempDir())
	writeBuiltinTraces(t, "traces")
	for want, paths := range map[string][]string{"holds no text": {"traces"}, "needs the PATH": nil} {
		if got := ctxbench(t, append([]string{"run", "--proxy", "saver=true"}, paths...)...); got.status != exitBadInput || !strings.Contains(got.stderr, want) {
			t.Errorf("got status %d and %q, want %q", got.status, got.stderr, want)
		}
	}
}
