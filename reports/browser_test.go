//go:build browser

package reports

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/reporttest"
)

// harness loads a report in a frame of a given width and writes down what it sees, since the report itself runs no script.
const harness = `<!doctype html><pre id="seen"></pre><script>
function look(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const width = page.documentElement.clientWidth;
  seen.textContent = encodeURIComponent(JSON.stringify({
    text: page.body.innerText,
    headings: all("h2").map(e => e.textContent),
    tags: [...new Set(all("body *").map(e => e.localName))],
    styled: frame.contentWindow.getComputedStyle(page.body).maxWidth != "none",
    plots: all("img").map(e => e.naturalWidth),
    captions: all("figcaption").filter(e => e.textContent.length > 40).length,
    overflow: page.documentElement.scrollWidth - width,
    outside: all("body *").filter(e => !e.closest("table") && e.getBoundingClientRect().right > width + 1).map(e => e.localName),
    columns: all(".table")[0] ? [...all(".table")[0].querySelectorAll("th")].filter(e => e.getBoundingClientRect().right <= width).map(e => e.innerText) : [],
    scrolling: all(".table").filter(e => e.scrollWidth > e.clientWidth).length,
  }));
}
</script><iframe src="/report.html" width="%d" height="800" onload="look(this)"></iframe>`

type seen struct {
	Text                             string
	Headings, Tags, Outside, Columns []string
	Styled                           bool
	Plots                            []int
	Captions, Overflow, Scrolling    int
}

func chromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("the browser tests need chromium on PATH")
	return ""
}

// browse loads a page at a width, and fails if it asks for anything else.
func browse(t *testing.T, page string, width int) seen {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			_, _ = fmt.Fprintf(w, harness, width)
		case "/report.html":
			_, _ = fmt.Fprint(w, page)
		case "/favicon.ico":
		default:
			t.Errorf("the page asked for %s", r.URL)
		}
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium(t), append(args, server.URL)...).Output()
	match := regexp.MustCompile(`<pre id="seen">([^<]+)</pre>`).FindSubmatch(dom)
	if err != nil || match == nil {
		t.Fatalf("chromium: %v\n%s", err, dom)
	}
	var s seen
	text, err := url.PathUnescape(string(match[1]))
	if err == nil {
		err = json.Unmarshal([]byte(text), &s)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestPageInBrowser(t *testing.T) {
	const phone, desktop = 360, 1200
	tuningDir := t.TempDir()
	if err := SaveTuning(t.Context(), tuningDir, tuned(t)); err != nil {
		t.Fatal(err)
	}
	run := func(r *replay.Result) string { return saved(t, t.TempDir(), r)["report.html"] }
	example := run(reporttest.Replayed(t, reporttest.Turns(), replay.Options{Routes: reporttest.Small()}))
	verdict := []string{"guard-compaction does best, tied with ratio-preflight.", "* 0 25 5 4 0 0/0", "* 0 23 0 0 0 0/0 1"}
	for _, c := range []struct {
		name, page   string
		width, plots int
		says         []string
	}{
		{"desktop", example, desktop, 5, verdict},
		{"phone", example, phone, 5, verdict},
		{"every policy", run(reporttest.Replayed(t, fixtures.Builtin(), replay.Options{}, "all")), phone, 7, []string{"8 synthetic sessions", "masking"}},
		{"hostile names", run(hostileResult(t)), phone, 6, []string{"Route " + words.Line(reporttest.Hostile), "Warning: " + words.Line(reporttest.Hostile)}},
		{"tuning", reporttest.Contents(t, tuningDir)["report.html"], phone, 2, []string{"keep what you have"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := browse(t, c.page, c.width)
			reporttest.Says(t, s.Text, c.says...)
			if !slices.Contains(s.Headings, "The question") || !s.Styled {
				t.Errorf("headings %q; styled: %t", s.Headings, s.Styled)
			}
			if c.name != "tuning" && (s.Headings[0] != "The answer" || !slices.Contains(s.Columns, "total cost") || !slices.Contains(s.Columns, "lost context")) {
				t.Errorf("it opens with %q, and the screen shows the columns %q", s.Headings[0], s.Columns)
			}
			if s.Overflow > 0 || len(s.Outside) > 0 || c.width == desktop && s.Scrolling > 0 {
				t.Errorf("%d pixels too wide; %v stick out; %d tables scroll", s.Overflow, s.Outside, s.Scrolling)
			}
			// A plot that did not load has no width, and one that is laid out for a desktop is over 600 pixels.
			if len(s.Plots) != c.plots || s.Captions != c.plots ||
				slices.ContainsFunc(s.Plots, func(w int) bool { return w == 0 || w > 600 != (c.width == desktop) }) {
				t.Errorf("plots of widths %v with %d captions, want %d", s.Plots, s.Captions, c.plots)
			}
			if slices.Contains(s.Tags, "script") || slices.Contains(s.Tags, "text") {
				t.Errorf("tags: %v", s.Tags)
			}
		})
	}
}
