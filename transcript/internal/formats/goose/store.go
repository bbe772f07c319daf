package goose

import (
	"cmp"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/internal/sqlite"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Store reads the database.
var Store = sqlite.Store{
	Format: Format,
	Names:  []string{"sessions.db"},
	Detect: func(db *sqlite.DB) bool {
		return db.Has("sessions", "messages") && db.Each("SELECT content_json, working_dir FROM messages, sessions LIMIT 0", nil) == nil
	},
	Read: readStore,
}

// ledgerRow is a billed request.
type ledgerRow struct {
	usage
	// at is when it ended.
	at         time.Time
	model      string
	summarizes bool
}

func readStore(src *build.Source, db *sqlite.DB) error {
	var rows sqlite.Rows
	var sessions []export
	err := db.Each("SELECT rowid AS number, * FROM sessions ORDER BY rowid", func(row *sqlite.Row) {
		e := export{
			ID: row.Text("id"), Folder: row.Text("working_dir"), CreatedAt: row.Text("created_at"), Type: row.Text("session_type"),
			Provider: row.Text("provider_name"), LastPrompt: row.Count("input_tokens"),
		}
		if row.Has("model_config_json") {
			rows.Decode("sessions", row, row.Bytes("model_config_json"), &e.Config)
		}
		sessions = append(sessions, e)
	})
	for _, e := range sessions {
		if err = cmp.Or(err, e.loadLedger(src, db, &rows), e.loadMessages(db, &rows)); err != nil {
			break
		}
		rows.Read(src, func() { e.add(src) })
		src.CheckSession()
	}
	return err
}

func (e *export) loadMessages(db *sqlite.DB, rows *sqlite.Rows) error {
	return db.Each("SELECT rowid AS number, * FROM messages WHERE session_id = ? ORDER BY rowid", func(row *sqlite.Row) {
		m := message{ID: row.Text("message_id"), Role: row.Text("role"), Created: row.Number("created_timestamp")}
		rows.Add("messages", row, []byte(cmp.Or(row.Text("metadata_json"), "null")), &m.Meta)
		rows.Decode("messages", row, row.Bytes("content_json"), &m.Content)
		e.Messages = append(e.Messages, m)
	}, e.ID)
}

func (e *export) loadLedger(src *build.Source, db *sqlite.DB, rows *sqlite.Rows) error {
	if !db.Has("usage_ledger") {
		return nil
	}
	return db.Each("SELECT * FROM usage_ledger WHERE session_id = ? ORDER BY rowid", func(row *sqlite.Row) {
		if row.Text("cost_source") == "carried_forward" {
			return
		}
		r := ledgerRow{
			usage: usage{Usage: row.Usage(), Cost: row.Number("cost")},
			at:    input.AnyTime(row.Number("created_timestamp")), model: row.Text("model"), summarizes: row.Number("is_compaction") != 0,
		}
		rows.Add("usage_ledger", row, nil, nil)
		src.TakeRequest(build.Call{Usage: r.Tokens()})
		if r.Input > 0 {
			e.ledger = append(e.ledger, r)
		}
	}, e.ID)
}

// rowOf finds the first row of the ledger that has the usage of a reply, or else -1.
func (c *conversation) rowOf(u input.Usage) int {
	if u.Input <= 0 {
		return -1 // no row has that, and a long session from before the ledger would search all of it for each reply
	}
	return slices.IndexFunc(c.ledger, func(row ledgerRow) bool { return !row.summarizes && row.Input == u.Input && row.Output == u.Output })
}

func (c *conversation) callOf(row ledgerRow) build.Call {
	return build.Call{At: row.at, Model: catalog.Qualified(c.Provider, cmp.Or(row.model, c.Config.Model)), Usage: row.billed()}
}

// billUpTo takes the first rows of the ledger, which belong to no reply.
func (c *conversation) billUpTo(end int) {
	for _, row := range c.ledger[:end] {
		call := c.callOf(row)
		if !row.summarizes {
			c.Side(session.OtherSide, call)
			continue
		}
		if c.summary == nil {
			c.Compacted(build.Compaction{})
			c.summary = c.Tip.Compaction
		}
		c.summary.Summarizer, c.summary.Model = call.Usage, call.Model
		c.summary = nil
	}
	c.ledger = c.ledger[end:]
}

// finishFromLedger makes a session with no text, where no message says which request it answered, as after /clear.
func (c *conversation) finishFromLedger() {
	var calls []build.UsageCall
	for _, row := range c.ledger {
		c.CacheUnknown = c.CacheUnknown && row.CacheRead == nil
		calls = append(calls, build.UsageCall{Call: c.callOf(row), Summarizes: row.summarizes})
	}
	c.FinishFromUsage(calls)
}
