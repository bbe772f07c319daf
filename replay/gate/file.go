package gate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/store"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

// version is that of the files that save writes.
const version = 3

var errDamaged = errors.New("the baseline is damaged")

// file is the layout of a baseline's JSON.
type file struct {
	Version  int         `json:"ctxbench_baseline"`
	Tool     string      `json:"tool"`
	Catalog  string      `json:"catalog"`
	Sessions []session   `json:"sessions"`
	Setups   []setup     `json:"setups"`
	Scores   []scoreLine `json:"scores"`
}

type scoreLine struct {
	setupKey
	Session string `json:"session"`
	// Metrics leaves out those that are 0. Version 1 has null for one that is not known.
	Metrics map[string]*float64 `json:"metrics"`
	// Findings has the codes of the session's. Cuts has the call of each of its first compactions, and the sizes before and after it.
	Findings []finding.Code `json:"findings,omitempty"`
	Cuts     [][3]int       `json:"cuts,omitempty"`
}

// storedMetrics are those that can get worse, and the counts that say how to judge them.
var storedMetrics = slices.DeleteFunc(metrics.List(), func(k metrics.Metric) bool {
	return !k.CanWorsen() && !strings.HasPrefix(k.Key, "calls_without_") &&
		!slices.Contains([]string{"acted", "unpriced_calls", "uncached_tokens", "cache_write_tokens"}, k.Key)
})

// save writes the baseline as JSON with one line for each session, setup and score, which diffs well.
// It does not replace a file that is not a baseline.
func (b *baseline) save(path string) error {
	if err := store.CheckOurs(path, `"ctxbench_baseline"`); err != nil {
		return err
	}
	var scores []scoreLine
	for _, s := range b.setups {
		for i, score := range s.scores {
			scores = append(scores, newScoreLine(s.setupKey, b.sessions[i].ID, score))
		}
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, "{\n\"ctxbench_baseline\": %d,\n\"tool\": %q,\n\"catalog\": %q", version, b.tool, b.catalog)
	err := errors.Join(writeList(&out, "sessions", b.sessions), writeList(&out, "setups", b.setups), writeList(&out, "scores", scores))
	if err != nil {
		return err
	}
	out.WriteString("\n}\n")
	return store.Write(path, out.Bytes())
}

func newScoreLine(key setupKey, session string, score *replay.SessionScore) scoreLine {
	line := scoreLine{setupKey: key, Session: session, Metrics: map[string]*float64{}}
	for _, metric := range storedMetrics {
		if value, _ := metric.Of(&score.Metrics); value != 0 {
			line.Metrics[metric.Key] = &value
		}
	}
	for _, f := range score.Findings {
		line.Findings = append(line.Findings, f.Code)
	}
	for _, cut := range score.Cuts {
		line.Cuts = append(line.Cuts, [3]int{cut.Call, cut.Before, cut.After})
	}
	return line
}

func writeList[T any](out *bytes.Buffer, key string, items []T) error {
	lines := make([][]byte, len(items))
	for i, item := range items {
		line, err := json.Marshal(item)
		if err != nil {
			return err
		}
		lines[i] = line
	}
	fmt.Fprintf(out, ",\n%q: [\n  %s\n]", key, bytes.Join(lines, []byte(",\n  ")))
	return nil
}

// load reads a baseline of any version so far. It refuses one that lacks a score, which could hide a regression.
func load(path string) (*baseline, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	b, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

func decode(data []byte) (*baseline, error) {
	var f file
	err := store.DecodeJSON(bytes.NewReader(data), &f)
	switch {
	case f.Version > version:
		return nil, fmt.Errorf("the baseline has version %d, and this release reads up to %d: upgrade ctxbench", f.Version, version)
	case err != nil:
		return nil, fmt.Errorf("%w, or not a baseline: %w", errDamaged, err)
	case f.Version <= 0 || len(f.Scores) == 0:
		return nil, fmt.Errorf("%w, or not a baseline: it has no version or no scores", errDamaged)
	}
	lines := map[[3]string]*scoreLine{}
	for _, line := range lists.Pointers(f.Scores) {
		lines[[3]string{line.Route, line.Name, line.Session}] = line
	}
	for i := range f.Setups {
		s := &f.Setups[i]
		for _, session := range f.Sessions {
			line := lines[[3]string{s.Route, s.Name, session.ID}]
			if line == nil {
				return nil, fmt.Errorf("%w: it has no score for %s on session %s", errDamaged, s.Name, session.ID)
			}
			s.scores = append(s.scores, line.score(session.Calls, f.Version))
		}
	}
	if len(f.Scores) != len(f.Setups)*len(f.Sessions) {
		return nil, fmt.Errorf("%w: it has scores of sessions or policies that it does not list, or has one twice", errDamaged)
	}
	return &baseline{
		upgraded: f.Version == 1, predatesContents: f.Version < 3, tool: f.Tool, catalog: f.Catalog, sessions: f.Sessions, setups: f.Setups,
	}, nil
}

func (line *scoreLine) score(calls, version int) *replay.SessionScore {
	score := &replay.SessionScore{Metrics: metrics.Metrics{Sessions: 1, Calls: calls}}
	m := &score.Metrics
	for _, metric := range storedMetrics {
		if value := line.Metrics[metric.Key]; value != nil {
			metric.Set(m, *value)
		}
	}
	if version == 1 {
		line.upgrade(m)
	}
	if version < 3 {
		m.CallsWithoutContents, m.CallsWithoutEdits = calls, calls
	}
	for _, code := range line.Findings {
		score.Findings.Add(finding.Finding{Code: code})
	}
	for _, cut := range line.Cuts {
		score.Cuts = append(score.Cuts, finding.Cut{Call: cut[0], Before: cut[1], After: cut[2]})
	}
	return score
}
