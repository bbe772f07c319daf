package usagerows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// usageRow is one call, as a row gives it.
type usageRow struct {
	build.UsageCall
	line int
	// stamp is the time as written. Only the whole column tells how to read it.
	stamp        string
	order, total int
	// size is the column that usage.Prompt came from.
	size column
	// openAINames is set when the heading of the cache reads is "cached".
	openAINames bool
}

// sessionRows is the rows of one session in one file.
type sessionRows struct {
	src                       *build.Source
	name                      string
	rows                      []usageRow
	window                    int
	cacheKnown, triggersKnown bool
	// day is the date of the first row, which may have no time.
	day time.Time
}

// table collects the rows of a file.
type table struct {
	src          *build.Source
	sessions     []*sessionRows
	byName       map[string]*sessionRows
	milliseconds bool
}

func newTable(src *build.Source) *table {
	return &table{src: src, byName: map[string]*sessionRows{}}
}

// add takes a row. A row that is wrong is reported. An error means that other rows may be misread too.
//
// passes is the call as its usage object gives it, where that is more than one prompt, and nil otherwise.
func (t *table) add(l *layout, cells []string, passes *build.Call) error {
	switch {
	case !l.has(colSession):
		return errors.New(`usage rows need a column "session" that names the conversation of each call`)
	case !l.has(colOutput):
		return errors.New(`usage rows need a column "output_tokens"`)
	}
	name, stamp := l.cell(cells, colSession), l.cell(cells, colTime)
	if date := l.cell(cells, colDate); date != "" && len(stamp) <= len("12:00:00.000 PM") && (stamp == "" || strings.Contains(stamp, ":")) {
		stamp = strings.TrimSpace(date + " " + stamp)
	}
	if isSumRow(name, stamp, cells[0]) {
		return nil
	}
	var n [columns]int
	for _, c := range []column{l.size(), colCached, colCacheRead, colCacheWrite, colCacheWriteLong, colCacheWriteShort, colOutput, colReasoning} {
		text := l.cell(cells, c)
		if text == "" {
			continue
		}
		var err error
		switch n[c], err = units.ParseCount(text); {
		case err == nil:
		case !isFigure(text):
			t.src.Bad(fmt.Sprintf("cell %d is not a count of tokens", l.index[c]+1))
			return nil
		case strings.ContainsAny(text, ".,") && text[0] != '-':
			// Leaving out every number that is written this way would leave only the small ones.
			return err
		default:
			t.src.Bad(err.Error())
			return nil
		}
	}
	switch {
	case l.cell(cells, l.size()) == "":
		t.src.Bad("the row has no count of prompt tokens")
		return nil
	case name == "":
		t.src.Bad("the row names no session")
		return nil
	}

	row := usageRow{line: t.src.Line, stamp: stamp, size: l.size(), openAINames: l.has(colCached)}
	row.ID = l.cell(cells, colRequest)
	row.Model = unique.Make(l.cell(cells, colModel)).Value() // a cell would keep its whole row in memory
	row.AfterTool = strings.EqualFold(l.cell(cells, colTrigger), "tool")
	row.Usage = session.Usage{
		Prompt: n[l.size()], CacheRead: max(n[colCached], n[colCacheRead]), Output: n[colOutput],
		CacheWrite: max(n[colCacheWrite], n[colCacheWriteLong]+n[colCacheWriteShort]), CacheWriteLong: n[colCacheWriteLong],
		Service: catalog.Service(l.cell(cells, colTier), l.cell(cells, colSpeed), l.cell(cells, colRegion)),
	}
	if cost, err := strconv.ParseFloat(strings.TrimPrefix(l.cell(cells, colCost), "$"), 64); err == nil && cost > 0 {
		row.Usage.CostUSD = cost
	}
	row.Reasoning = n[colReasoning]
	if row.Reasoning > row.Usage.Output {
		row.Usage.Output += row.Reasoning
	}
	row.order = optionalCount(l.cell(cells, colOrder))
	row.total = optionalCount(l.cell(cells, colTotal))
	if passes != nil {
		row.takePasses(*passes)
	}

	s := t.byName[name]
	if s == nil {
		s = &sessionRows{src: t.src, name: name}
		t.byName[name], t.sessions = s, append(t.sessions, s)
	}
	s.rows = append(s.rows, row)
	s.window = max(s.window, optionalCount(l.cell(cells, colWindow)))
	s.cacheKnown = s.cacheKnown || l.cell(cells, colCached) != "" || l.cell(cells, colCacheRead) != ""
	s.triggersKnown = s.triggersKnown || l.cell(cells, colTrigger) != ""
	t.milliseconds = l.milliseconds
	return nil
}

// takePasses replaces the counts at the top of a usage object, which add up several passes.
func (row *usageRow) takePasses(c build.Call) {
	c.ID = row.ID
	c.Model = row.Model
	c.Usage.Service = row.Usage.Service
	row.Call = c
	row.size = colPrompt
}

// optionalCount is 0 for a column that helps when it holds a count, and may hold something else.
func optionalCount(text string) int {
	if text == "" {
		return 0
	}
	n, _ := units.ParseCount(text)
	return n
}

// isSumRow recognises the row of totals under a table.
func isSumRow(session, stamp, first string) bool {
	switch columnKey(first) {
	case "total", "totals", "grandtotal", "subtotal", "sum", "average":
		return stamp == "" || session == ""
	}
	return false
}

func (t *table) finish() error {
	hasClock, err := t.readTimes()
	if err != nil {
		return err
	}
	for _, s := range t.sessions {
		s.sort()
	}
	if err := t.addCacheToInput(); err != nil {
		return err
	}
	checker := t.src.NewBuilder("")
	for _, s := range t.sessions {
		s.day = s.rows[0].At
		for i := range s.rows {
			row := &s.rows[i]
			t.src.Line = row.line
			row.stamp = ""
			row.Usage = checker.Checked(row.Usage)
			if row.ID == "" && !row.At.IsZero() {
				row.ID = fmt.Sprint(s.name, "\x00", row.At.UnixNano(), row.Usage.Output)
			}
			if !hasClock {
				row.At = time.Time{}
			}
		}
		// A call that failed is often logged with no tokens.
		s.rows = slices.DeleteFunc(s.rows, func(row usageRow) bool { return row.Usage.Prompt == 0 })
		if len(s.rows) > 0 {
			t.src.Hold(s)
			t.src.Link(s.name)
		}
	}
	return nil
}

// sort puts rows in the order of their calls. Where times tie, a file that is
// in order, or in reverse order, knows best.
func (s *sessionRows) sort() {
	byTime := func(a, b usageRow) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.order, b.order)) }
	if slices.IsSortedFunc(s.rows, byTime) && (byTime(s.rows[0], s.rows[len(s.rows)-1]) != 0 || !s.onlyFalls()) {
		return
	}
	slices.Reverse(s.rows)
	if !slices.IsSortedFunc(s.rows, byTime) {
		slices.SortStableFunc(s.rows, func(a, b usageRow) int { return cmp.Or(byTime(a, b), cmp.Compare(a.sum(), b.sum())) })
	}
}

// onlyFalls reports whether every prompt is smaller than the one before, as in a list with the newest first.
func (s *sessionRows) onlyFalls() bool {
	return len(s.rows) > 2 && slices.IsSortedFunc(s.rows, func(a, b usageRow) int { return cmp.Compare(b.sum(), a.sum()) }) &&
		s.rows[0].sum() > s.rows[len(s.rows)-1].sum()
}

func (row *usageRow) cached() int { return row.Usage.CacheRead + row.Usage.CacheWrite }

// sum grows with the prompt, whatever "input" turns out to mean.
func (row *usageRow) sum() int {
	if row.size == colUncached || row.cached() > row.Usage.Prompt {
		return row.Usage.Prompt + row.cached()
	}
	return row.Usage.Prompt
}

// joinUsageRows makes the sessions. One that goes on in another file, as in
// daily exports, is joined up, and a row that two exports share counts once.
func joinUsageRows(sources []*build.Source) {
	parts := build.HeldBy[*sessionRows](sources)
	oldestFirst := slices.Clone(parts)
	slices.SortStableFunc(oldestFirst, func(a, b *sessionRows) int {
		return cmp.Or(cmp.Compare(a.name, b.name), a.rows[0].At.Compare(b.rows[0].At))
	})
	var open *sessionRows
	var seen map[build.Identity]bool
	repeats := build.Repeats{}
	for _, s := range oldestFirst {
		if open == nil || open.name != s.name {
			open, seen = nil, map[build.Identity]bool{}
		}
		s.rows = slices.DeleteFunc(s.rows, func(row usageRow) bool {
			key := row.Identity()
			repeated := seen[key]
			seen[key] = row.ID != ""
			if repeated {
				repeats[s.src]++
			}
			return repeated
		})
		switch {
		case len(s.rows) == 0:
		case open != nil && s.continues(open):
			open.rows, s.rows = append(open.rows, s.rows...), nil
		default:
			open = s
		}
	}
	for _, s := range parts {
		calls := make([]build.UsageCall, len(s.rows))
		for i, row := range s.rows {
			calls[i] = row.UsageCall
		}
		b := s.src.NewBuilder(s.name)
		b.Window = s.window
		b.CacheUnknown = !s.cacheKnown
		b.KnowsTriggers = s.triggersKnown
		b.Started = s.day
		s.rows = nil
		b.FinishFromUsage(calls)
	}
	repeats.Report()
}

// continues tells the rest of a session from another one with the same name, such as "1".
func (s *sessionRows) continues(before *sessionRows) bool {
	last, next := &before.rows[len(before.rows)-1], &s.rows[0]
	return !last.At.IsZero() && !next.At.Before(last.At) && next.Usage.Prompt >= last.Usage.Prompt
}
