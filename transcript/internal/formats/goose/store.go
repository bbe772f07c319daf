package goose

import (
	"cmp"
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
	var sessions []export
	err := db.Each("SELECT rowid AS number, * FROM sessions ORDER BY rowid", func(row *sqlite.Row) {
		e := export{
			ID: row.Text("id"), Folder: row.Text("working_dir"), CreatedAt: row.Text("created_at"), Type: row.Text("session_type"),
			Provider: row.Text("provider_name"), LastPrompt: row.Count("input_tokens"),
		}
		if row.Has("model_config_json") {
			row.Decode("sessions", row.Bytes("model_config_json"), &e.Config, src.Bad)
		}
		sessions = append(sessions, e)
	})
	var bytes int64
	for _, e := range sessions {
		err = cmp.Or(err, e.loadLedger(db), db.Each("SELECT rowid AS number, * FROM messages WHERE session_id = ? ORDER BY rowid", func(row *sqlite.Row) {
			m := message{ID: row.Text("message_id"), Role: row.Text("role"), Created: row.Number("created_timestamp")}
			if row.Has("metadata_json") {
				row.Decode("messages", row.Bytes("metadata_json"), &m.Meta, src.Bad)
			}
			data := row.Bytes("content_json")
			row.Decode("messages", data, &m.Content, src.Bad)
			bytes += int64(len(data))
			e.Messages = append(e.Messages, m)
		}, e.ID))
		if err != nil {
			break
		}
		e.add(src)
		src.Advance(bytes)
	}
	return err
}

func (e *export) loadLedger(db *sqlite.DB) error {
	if !db.Has("usage_ledger") {
		return nil
	}
	return db.Each("SELECT * FROM usage_ledger WHERE session_id = ? ORDER BY rowid", func(row *sqlite.Row) {
		r := ledgerRow{
			usage: usage{Input: row.Count("input_tokens"), Output: row.Count("output_tokens"), CacheWrite: row.Count("cache_write_tokens")},
			at:    input.AnyTime(row.Number("created_timestamp")), model: row.Text("model"), summarizes: row.Number("is_compaction") != 0,
		}
		r.Cost = row.Number("cost")
		if row.Has("cache_read_tokens") {
			r.CacheRead = new(row.Count("cache_read_tokens"))
		}
		if r.Input > 0 && row.Text("cost_source") != "carried_forward" {
			e.ledger = append(e.ledger, r)
		}
	}, e.ID)
}

func (c *conversation) callOf(row ledgerRow) build.Call {
	return build.Call{At: row.at, Model: catalog.Qualified(c.Provider, cmp.Or(row.model, c.Config.Model)), Usage: row.usage.usage()}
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
	var after *build.Compaction
	for _, row := range c.ledger {
		c.CacheUnknown = c.CacheUnknown && row.CacheRead == nil
		if call := c.callOf(row); row.summarizes {
			after = &build.Compaction{Summarizer: call.Usage, Model: call.Model}
		} else {
			calls = append(calls, build.UsageCall{Call: call, After: after})
			after = nil
		}
	}
	if n := len(calls); after != nil && n > 0 {
		calls[n-1].Rewrite, calls[n-1].RewriteFollows = after, true
	}
	c.FinishFromUsage(calls)
}
