package reports

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image/png"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports/internal/reporttest"
	"github.com/ctxbench/ctxbench/reports/internal/run"
	"github.com/ctxbench/ctxbench/reports/internal/tuning"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/tune"
)

func saved(t testing.TB, dir string, r *replay.Result) map[string]string {
	t.Helper()
	if err := Save(t.Context(), dir, r); err != nil {
		t.Fatal(err)
	}
	return reporttest.Contents(t, dir)
}

func TestSave(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	r := reporttest.Replayed(t, reporttest.Turns(), replay.Options{Routes: reporttest.Small()})
	r.Command = "ctxbench run --route small"
	files := saved(t, dir, r)
	want := []string{"report.html", "report.md", "result.json", store.SumFile}
	for _, name := range []string{"metrics", "cost", "trade", "session-1", "estimate"} {
		want = append(want, name+".png", name+".svg")
		if _, err := png.Decode(strings.NewReader(files[name+".png"])); err != nil {
			t.Errorf("%s.png: %v", name, err)
		}
		reporttest.Says(t, reporttest.SVGText(t, files[name+".svg"]), "guard-compaction", "(synthetic)")
		reporttest.Says(t, files[name+".svg"], fmt.Sprintf("#%06X", uint32(plot.Hues[2]))) // ratio-preflight's, throughout
		reporttest.Says(t, files["report.md"], "]("+name+".png)")
	}
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("files: %v", got)
	}
	for _, page := range []string{"report.html", "report.md"} {
		rest := files[page][strings.Index(files[page], "does best"):]
		for _, next := range []string{"lost context", "The question", "differ most", "Inputs", "Settings", "s fit", "Limits of the method", r.Command} {
			var found bool
			if _, rest, found = strings.Cut(rest, next); !found {
				t.Fatalf("%s lacks %q, or has it out of order", page, next)
			}
		}
	}
	if info, err := os.Stat(filepath.Join(dir, "report.html")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o644 {
		t.Errorf("report.html: %v, %v", info, err)
	}

	back, err := replay.ReadResult(strings.NewReader(files["result.json"]))
	if err != nil {
		t.Fatal(err)
	}
	if !maps.Equal(files, saved(t, t.TempDir(), back)) {
		t.Error("the saved result does not give the same bytes")
	}
}

func TestSaveTouchesOnlyItsOwnFiles(t *testing.T) {
	r := reporttest.Replayed(t, reporttest.Turns(), replay.Options{Routes: reporttest.Small()}, "none", "pi")
	put := func(dir, name, text string) {
		t.Helper()
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"report.md", "result.json", "cost.png"} {
		dir := t.TempDir()
		put(dir, name, `{"schema": 1}`)
		err := Save(t.Context(), dir, r)
		if err == nil || !strings.Contains(err.Error(), name) || !maps.Equal(reporttest.Contents(t, dir), map[string]string{name: `{"schema": 1}`}) {
			t.Errorf("over a user's %s: %v", name, err)
		}
	}

	dir := t.TempDir()
	before := saved(t, dir, r)
	put(dir, "cost-before.png", before["cost.png"])
	put(dir, "session-2.svg", "mine")
	r.Series = nil
	after := saved(t, dir, r)
	if after["session-1.png"] != "" || after["cost-before.png"] != before["cost.png"] || after["session-2.svg"] != "mine" ||
		after["result.json"] == before["result.json"] {
		t.Errorf("after a second run: %v", slices.Sorted(maps.Keys(after)))
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	r.Command = "another"
	if err := Save(cancelled, dir, r); !errors.Is(err, context.Canceled) || !maps.Equal(reporttest.Contents(t, dir), after) {
		t.Errorf("a cancelled save changed files, or returned %v", err)
	}
}

// hostileResult has markup in every name that a user or a log supplies.
func hostileResult(t testing.TB) *replay.Result {
	r := reporttest.Replayed(t, append(reporttest.Turns(), fixtures.Turns(40, 1000, 1000, 1000)), replay.Options{Routes: reporttest.Small()})
	data, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	quoted, _ := json.Marshal(reporttest.Hostile)
	for _, name := range []string{"small", "reactive-only", "claude-sonnet-4-5", r.Sessions[0].File} {
		data = bytes.ReplaceAll(data, []byte(`"`+name+`"`), quoted)
	}
	if r, err = replay.ReadResult(bytes.NewReader(data)); err != nil {
		t.Fatal(err)
	}
	r.Sessions[1].File = strings.Repeat("W", 500)
	r.Command, r.Warnings, r.Tool = reporttest.Hostile+strings.Repeat("x", 300), []string{reporttest.Hostile}, reporttest.Hostile
	return r
}

func TestNamesStayText(t *testing.T) {
	r := hostileResult(t)
	table(t, doc.Text, r)
	for name, text := range saved(t, t.TempDir(), r) {
		switch filepath.Ext(name) {
		case ".png":
			continue
		case ".svg":
			reporttest.Says(t, reporttest.SVGText(t, text), "<img src=/leak>")
		case ".html":
			reporttest.Says(t, text, "&lt;img src=/leak&gt;", "!<img src=/leak", "!</text>", "!<script")
		case ".md":
			body, command, _ := strings.Cut(text, "\n``````\n")
			reporttest.Says(t, body, "&lt;img src=/leak&gt;", "!<img", "![a](b)", "!;|[")
			reporttest.Says(t, command, "<img src=/leak>", "xxx ``````")
		}
		if strings.ContainsAny(text, "\x1b\u202e") {
			t.Errorf("%s has a control character", name)
		}
	}
}

func TestLargePageStaysSmall(t *testing.T) {
	var routes []simulator.Spec
	for i := range 5 {
		routes = append(routes, simulator.Spec{Name: fmt.Sprint("r", i), Window: 48_000 + 1000*i})
	}
	r := reporttest.Replayed(t, fixtures.Builtin(), replay.Options{Routes: routes}, "all", "guard-compaction:ratio=0.5..0.9/0.01")
	page := saved(t, t.TempDir(), r)["report.html"]
	if len(page) >= 5_000_000 || strings.Contains(page, "no room for the plot") {
		t.Errorf("the page has %d bytes, or lacks a plot", len(page))
	}
}

// scramble sets about one in n of the values under v to odd ones.
func scramble(v reflect.Value, random *rand.Rand, n int, text string) {
	hit := v.CanSet() && random.IntN(n) == 0
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			scramble(v.Field(i), random, n, text)
		}
	case kind == reflect.Slice || kind == reflect.Array:
		if hit && kind == reflect.Slice {
			v.SetLen(random.IntN(v.Len() + 1))
		}
		for i := range v.Len() {
			scramble(v.Index(i), random, n, text)
		}
	case kind == reflect.Pointer && !hit && !v.IsNil():
		scramble(v.Elem(), random, n, text)
	case !hit:
	case v.CanInt():
		v.SetInt([]int64{0, -1, 1, 1 << 53, math.MaxInt64, math.MinInt64}[random.IntN(6)])
	case v.CanFloat():
		v.SetFloat([]float64{0, -1, 5e-324, 1e15, math.MaxFloat64, -math.MaxFloat64}[random.IntN(6)])
	case kind == reflect.String:
		v.SetString([]string{"", text}[random.IntN(2)])
	case kind == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.Type() == reflect.TypeFor[map[string]string]():
		v.Set(reflect.ValueOf(map[string]string{"ratio": text, text: ""}))
	case v.Type() == reflect.TypeFor[map[string][2]float64]():
		v.Set(reflect.ValueOf(map[string][2]float64{"false_stops": {-1e308, 1e308}, "false_stop_rate": {9, -9}}))
	default:
		v.SetZero()
	}
}

// FuzzOddResults damages results as an editor might. They may be refused, but never with a panic or broken output.
func FuzzOddResults(f *testing.F) {
	sessions := []*transcript.Session{fixtures.Turns(30, 1000, 1000, 1000), fixtures.Turns(9, 1000, 4000, 4000)}
	var results [][]byte
	for _, r := range []*replay.Result{
		reporttest.Replayed(f, sessions, replay.Options{Routes: reporttest.Small()}, "none", "hard-guard", "guard-compaction"),
		reporttest.Replayed(f, sessions, replay.Options{Routes: reporttest.Small()}, "none", "pi:keep=1000,2000"),
		reporttest.Replayed(f, sessions, replay.Options{Routes: reporttest.Small(), Windows: []int{40_000, 50_000}}, "hard-guard:bias=1,2"),
	} {
		results = append(results, []byte(table(f, doc.JSON, r)))
	}
	for seed := range uint64(60) {
		f.Add(seed, uint8(seed*3), reporttest.Hostile)
	}
	f.Fuzz(func(t *testing.T, seed uint64, rarity uint8, text string) {
		random := rand.New(rand.NewPCG(seed, 0))
		kind := int(seed % 4)
		if kind == len(results) {
			r := tuned(t)
			scramble(reflect.ValueOf(r).Elem(), random, 2+int(rarity)/4, text)
			_, _ = WriteTuning(io.Discard, doc.Text, r), tuning.Write(io.Discard, doc.CSV, r)
			if dir := t.TempDir(); SaveTuning(t.Context(), dir, r) == nil {
				for name, text := range reporttest.Contents(t, dir) {
					if filepath.Ext(name) == ".svg" {
						reporttest.Says(t, reporttest.SVGText(t, text), "!\x1b")
					}
				}
			}
			return
		}
		r, _ := replay.ReadResult(bytes.NewReader(results[kind]))
		scramble(reflect.ValueOf(r).Elem(), random, 2+int(rarity), text)
		if r.Judge() != nil {
			return
		}
		table(t, doc.Text, r)
		reporttest.Records(t, table(t, doc.CSV, r))
		page, _ := run.Page(r)
		for _, b := range page.Document {
			if b.Figure != nil {
				svg, _ := b.Figure.SVG([]vg.Length{plot.WideWidth, plot.NarrowWidth}[random.IntN(2)])
				reporttest.Says(t, reporttest.SVGText(t, string(svg)), "!\x1b")
			}
		}
		if seed%15 == 0 { // the rest takes ten times as long
			page.Result = nil // JSON has no number for some of the odd values
			if err := page.Save(t.Context(), t.TempDir()); err != nil {
				t.Error(err)
			}
		}
	})
}

func BenchmarkSave(b *testing.B) {
	for _, n := range []int{10, 5000} {
		b.Run(fmt.Sprint(n, " sessions"), func(b *testing.B) {
			sessions := make([]*transcript.Session, n)
			for i := range sessions {
				sessions[i] = fixtures.Generate(uint64(i), fixtures.Shape{Calls: 120 - i%100, Window: 64_000})
			}
			r, dir := reporttest.Replayed(b, sessions, replay.Options{}, "all"), b.TempDir()
			for b.Loop() {
				if err := Save(b.Context(), dir, r); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func table(t testing.TB, f doc.Format, r *replay.Result) string {
	t.Helper()
	text := reporttest.Output(t, func(w io.Writer) error { return Write(w, f, r) })
	if f == doc.Text {
		reporttest.CheckTerminal(t, text)
	}
	return text
}

// tuned is a search of two ratios by two tails, which has a cheaper answer.
func tuned(t testing.TB) *tune.Result {
	t.Helper()
	r, err := tune.Run(t.Context(), reporttest.Turns(), tune.Options{Policy: "guard-compaction:ratio=0.6|0.9,keep=2000|20000", Routes: reporttest.Small()})
	if err != nil {
		t.Fatal(err)
	}
	return r
}
