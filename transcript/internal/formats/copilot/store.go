package copilot

import (
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/internal/sqlite"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Store reads the usage that older releases keep out of their events.
var Store = sqlite.Store{
	Format: Format,
	Names:  []string{"session-store"},
	Detect: func(db *sqlite.DB) bool { return db.Has("assistant_usage_events") },
	Read:   readStore,
}

// ledger is the rows of one session.
type ledger struct {
	src  *build.Source
	id   string
	rows []ledgerRow
}

type ledgerRow struct {
	usage
	agent string
	// at is when the call ended.
	at        time.Time
	duration  time.Duration
	initiator string
}

func (r *ledgerRow) call() build.Call {
	c := build.Call{Model: r.Model, Usage: r.Tokens(), Reasoning: r.Reasoning.Int()}
	if !r.at.IsZero() {
		c.At = r.at.Add(-r.duration)
	}
	return c
}

func readStore(src *build.Source, db *sqlite.DB) error {
	var l *ledger
	var rows sqlite.Rows
	return db.Each("SELECT * FROM assistant_usage_events ORDER BY session_id, rowid", func(row *sqlite.Row) {
		if id := row.Text("session_id"); l == nil || id != l.id {
			l = &ledger{src: src, id: id}
			src.Hold(l)
			src.Link(id)
		}
		r := ledgerRow{
			usage: usage{Usage: row.Usage(), Model: row.Text("model"), Reasoning: row.Count("reasoning_tokens")},
			agent: row.Text("agent_id") + row.Text("parent_tool_call_id"), initiator: row.Text("initiator"),
			at: input.ParseTime(row.Text("created_at")), duration: input.FromMilliseconds(row.Number("duration_ms")),
		}
		rows.Add("usage", row, nil, nil)
		rows.Read(src, func() { src.TakeRequest(r.call()) })
		if r.Input > 0 {
			l.rows = append(l.rows, r)
		}
	})
}

// join gives each log the rows of its session. Rows whose log was not read make a session with no text.
func join(sources []*build.Source) {
	pieces := build.HeldBy[any](sources)
	rows := map[string][]ledgerRow{}
	for _, piece := range pieces {
		if l, ok := piece.(*ledger); ok && len(l.rows) > len(rows[l.id]) {
			rows[l.id] = l.rows
		}
	}
	logged := map[string]bool{}
	for _, piece := range pieces {
		if l, ok := piece.(*log); ok {
			logged[l.id] = true
			l.finish(rows[l.id])
		}
	}
	for _, piece := range pieces {
		if l, ok := piece.(*ledger); ok && !logged[l.id] {
			l.finish()
		}
	}
}

func (l *log) finish(rows []ledgerRow) {
	var replies []loggedReply
	for _, c := range l.conversations {
		replies = append(replies, c.replies...)
	}
	main := l.conversations[0]
	if slices.ContainsFunc(replies, func(r loggedReply) bool { return r.Call.Usage.Prompt == 0 }) {
		logsUsage := main.HasUsage
		for _, row := range billFromStore(replies, rows) {
			if !logsUsage { // else the log has the usage of side requests too
				main.Side(session.OtherSide, row.call())
			}
		}
	}
	switch {
	case main.FirstCall() == nil:
		l.src.Skip(skips.NoCalls, 0, build.NoCallsReason)
	case !main.HasUsage:
		const bytesPerToken = 4
		main.Prefix.Omitted(l.toolTokens * bytesPerToken)
	}
	for _, c := range l.conversations {
		c.Finish()
	}
}

// billFromStore gives each reply with no usage the first row that has its output and its time. It returns the rows of other requests.
func billFromStore(replies []loggedReply, rows []ledgerRow) (others []ledgerRow) {
	byOutput := map[int][]*ledgerRow{}
	for i := range rows {
		if row := &rows[i]; row.initiator != "compaction" {
			byOutput[row.Output.Int()] = append(byOutput[row.Output.Int()], row)
		}
	}
	taken := map[*ledgerRow]bool{}
	for _, reply := range replies {
		output := max(reply.output, reply.Call.Usage.Output)
		i := slices.IndexFunc(byOutput[output], func(row *ledgerRow) bool {
			return row.at.IsZero() || reply.at.IsZero() || row.at.Sub(reply.at).Abs() < time.Minute
		})
		if i < 0 {
			continue
		}
		row := byOutput[output][i]
		byOutput[output] = slices.Delete(byOutput[output], i, i+1)
		taken[row] = true
		if reply.Call.Usage.Prompt == 0 {
			bill(reply.Entry, &row.usage)
		}
	}
	for i := range rows {
		if !taken[&rows[i]] && rows[i].initiator != "compaction" {
			others = append(others, rows[i])
		}
	}
	return others
}

func (l *ledger) finish() {
	for _, rows := range build.GroupBy(l.rows, func(row ledgerRow) string { return row.agent }) {
		b := l.src.NewBuilder(l.id + rows[0].agent)
		b.Subagent = rows[0].agent != ""
		var calls []build.UsageCall
		for _, row := range rows {
			b.KnowsTriggers = b.KnowsTriggers || row.initiator == "user"
			calls = append(calls, build.UsageCall{Call: row.call(), AfterTool: row.initiator == "agent", Summarizes: row.initiator == "compaction"})
		}
		b.FinishFromUsage(calls)
	}
}
