package opencode

import (
	"cmp"

	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/sqlite"
)

// Store reads OpenCode's database, and that of Kilo, which is built on it.
var Store = sqlite.Store{
	Format: Format,
	Names:  []string{"opencode", "kilo"},
	Detect: func(db *sqlite.DB) bool { return hasV1(db) || hasV2(db) },
	Read:   func(src *build.Source, db *sqlite.DB) error { return (&store{DB: db, src: src}).read() },
}

func hasV1(db *sqlite.DB) bool { return db.Has("session", "message", "part") }
func hasV2(db *sqlite.DB) bool { return db.Has("session_v2", "session_message") }

// store reads the tables of both versions, one session at a time.
type store struct {
	*sqlite.DB
	src *build.Source
}

func (s *store) read() (err error) {
	listV1, listV2 := sessionsV1, sessionsV2
	if hasV1(s.DB) && hasV2(s.DB) {
		listV1 += " WHERE NOT (" + v2HasAll + " AND NOT " + v1HasAll + ")"
		listV2 += " WHERE NOT " + v1HasAll
	}
	if hasV1(s.DB) {
		err = s.readSessions(listV1, s.loadV1)
	}
	if hasV2(s.DB) && err == nil {
		err = s.readSessions(listV2, s.loadV2)
	}
	return err
}

const (
	sessionsV1 = "SELECT * FROM session AS s"
	sessionsV2 = "SELECT * FROM session_v2 AS s"

	// Of a session that both versions hold, the one that went on is read, or else the original. If both went on, both are read.
	v1HasAll = `EXISTS (SELECT 1 FROM message WHERE id =
		(SELECT id FROM session_message WHERE session_id = s.id AND type = 'assistant' ORDER BY seq DESC LIMIT 1))`
	v2HasAll = `EXISTS (SELECT 1 FROM session_message WHERE session_id = s.id AND id =
		(SELECT id FROM message WHERE session_id = s.id ORDER BY time_created DESC, id DESC LIMIT 1))`
)

func (s *store) readSessions(query string, load func(*loaded) error) error {
	var sessions []sessionInfo
	err := s.Each(query+" ORDER BY rowid", func(row *sqlite.Row) { sessions = append(sessions, sessionIn(row)) })
	// One core loads a session while another measures the one before. Only the second touches the source.
	queue := make(chan *loaded, 1)
	go func() {
		defer close(queue)
		for i := 0; i < len(sessions) && err == nil; i++ {
			next := &loaded{conversation: conversation{Info: sessions[i]}}
			if err = load(next); err == nil {
				queue <- next
			}
		}
	}()
	for c := range queue {
		c.Read(s.src, func() { c.add(s.src) })
		s.src.CheckSession()
	}
	return err
}

func sessionIn(row *sqlite.Row) sessionInfo {
	info := sessionInfo{ID: row.Text("id"), ParentID: row.Text("parent_id"), Directory: row.Text("directory"), Version: row.Text("version")}
	info.Time.Created = row.Number("time_created")
	info.Tokens = tokens{Input: row.Count("tokens_input"), Output: row.Count("tokens_output"), Reasoning: row.Count("tokens_reasoning")}
	info.Tokens.Cache.Read = row.Count("tokens_cache_read")
	info.Tokens.Cache.Write = row.Count("tokens_cache_write")
	return info
}

// loaded is a session, and the rows that it came from.
type loaded struct {
	conversation
	sqlite.Rows
}

func (s *store) loadV1(c *loaded) error {
	index := map[string]int{}
	const messages = "SELECT rowid AS number, * FROM message WHERE session_id = ? ORDER BY time_created, id"
	err := s.Each(messages, func(row *sqlite.Row) {
		var m message
		if c.Add("message", row, row.Bytes("data"), &m.Info) {
			m.Info.ID = row.Text("id")
			index[m.Info.ID] = len(c.Messages)
			c.Messages = append(c.Messages, m)
		}
	}, c.Info.ID)
	// Going by message follows an index, so that SQLite need not sort the text.
	const parts = `SELECT p.rowid AS number, p.* FROM message AS m CROSS JOIN part AS p ON p.message_id = m.id
		WHERE m.session_id = ? ORDER BY m.time_created, m.id, m.rowid, p.id`
	return cmp.Or(err, s.Each(parts, func(row *sqlite.Row) {
		var p partV1
		if i, ok := index[row.Text("message_id")]; ok && c.Add("part", row, row.Bytes("data"), &p) {
			c.Messages[i].Parts = append(c.Messages[i].Parts, p)
		}
	}, c.Info.ID))
}

func (s *store) loadV2(c *loaded) error {
	parts := map[string][]partV2{}
	if s.Has("session_part") {
		const query = "SELECT rowid AS number, * FROM session_part WHERE session_id = ? ORDER BY message_id, ordinal"
		err := s.Each(query, func(row *sqlite.Row) {
			var p partV2
			if id := row.Text("message_id"); c.Add("session_part", row, row.Bytes("data"), &p) {
				parts[id] = append(parts[id], p)
			}
		}, c.Info.ID)
		if err != nil {
			return err
		}
	}
	return s.Each("SELECT rowid AS number, * FROM session_message WHERE session_id = ? ORDER BY seq", func(row *sqlite.Row) {
		var m message
		if c.Add("session_message", row, row.Bytes("data"), &m.messageV2) {
			m.ID, m.Type = row.Text("id"), row.Text("type")
			if stored := parts[m.ID]; stored != nil {
				m.Content = stored
			}
			c.Messages = append(c.Messages, m)
		}
	}, c.Info.ID)
}
