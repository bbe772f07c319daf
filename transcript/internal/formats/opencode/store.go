package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// store reads the tables of both versions, one session at a time.
type store struct {
	*database
	src    *build.Source
	tables map[string]bool
	// decoded counts bytes, for the progress bar.
	decoded int64
}

func readStore(src *build.Source) error {
	s := &store{src: src, tables: map[string]bool{}}
	err := s.read()
	// The folders of other agents hold databases too, and what is wrong with those is no loss.
	mayBeOurs := s.hasV1() || s.hasV2() || err != nil && (src.Named || strings.HasPrefix(filepath.Base(src.Path), "opencode"))
	if !mayBeOurs {
		src.Format = nil
		return input.ErrNoFormat
	}
	return err
}

func (s *store) hasV1() bool { return s.tables["session"] && s.tables["message"] && s.tables["part"] }
func (s *store) hasV2() bool { return s.tables["session_v2"] && s.tables["session_message"] }

func (s *store) read() (err error) {
	if s.database, err = openDatabase(s.src.Context, s.src.Path); err != nil {
		return err
	}
	defer func() {
		if closeErr := s.close(); err == nil || errors.Is(closeErr, errChanged) {
			err = closeErr
		}
	}()
	const tables = "SELECT name FROM sqlite_schema WHERE type = 'table'"
	if err := s.each(tables, func(row *sqlite3.Stmt) { s.tables[row.ColumnText(0)] = true }); err != nil {
		return err
	}
	listV1, listV2 := sessionsV1, sessionsV2
	if s.hasV1() && s.hasV2() {
		listV1 += " WHERE NOT (" + v2HasAll + " AND NOT " + v1HasAll + ")"
		listV2 += " WHERE NOT " + v1HasAll
	}
	if s.hasV1() {
		err = s.readSessions(listV1, s.loadV1)
	}
	if s.hasV2() && err == nil {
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
	err := s.each(query+" ORDER BY rowid", func(row *sqlite3.Stmt) { sessions = append(sessions, sessionIn(row)) })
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
		for _, problem := range c.problems {
			s.src.Bad(problem)
		}
		c.add(s.src)
		s.decoded += c.bytes
		s.src.Advance(s.decoded)
	}
	return err
}

// sessionIn goes by the names of the columns, since most releases add some.
func sessionIn(row *sqlite3.Stmt) (info sessionInfo) {
	t := &info.Tokens
	texts := map[string]*string{"id": &info.ID, "parent_id": &info.ParentID, "directory": &info.Directory, "version": &info.Version}
	counts := map[string]*input.Count{
		"tokens_input": &t.Input, "tokens_output": &t.Output, "tokens_reasoning": &t.Reasoning,
		"tokens_cache_read": &t.Cache.Read, "tokens_cache_write": &t.Cache.Write,
	}
	for i := range row.ColumnCount() {
		switch name := row.ColumnName(i); {
		case name == "time_created":
			info.Time.Created = row.ColumnFloat(i)
		case texts[name] != nil:
			*texts[name] = row.ColumnText(i)
		case counts[name] != nil:
			*counts[name] = input.Count(row.ColumnFloat(i))
		}
	}
	return info
}

// loaded is a session, with what was wrong with its rows.
type loaded struct {
	conversation
	problems []string
	bytes    int64
}

func (s *store) loadV1(c *loaded) error {
	index := map[string]int{}
	const messages = "SELECT rowid, data, id FROM message WHERE session_id = ? ORDER BY time_created, id"
	err := s.each(messages, func(row *sqlite3.Stmt) {
		var m message
		if c.decode("message", row, &m.Info) {
			m.Info.ID = row.ColumnText(2)
			index[m.Info.ID] = len(c.Messages)
			c.Messages = append(c.Messages, m)
		}
	}, c.Info.ID)
	// Going by message follows an index, so that SQLite need not sort the text.
	const parts = `SELECT p.rowid, p.data, p.message_id FROM message AS m CROSS JOIN part AS p ON p.message_id = m.id
		WHERE m.session_id = ? ORDER BY m.time_created, m.id, m.rowid, p.id`
	return cmp.Or(err, s.each(parts, func(row *sqlite3.Stmt) {
		var p partV1
		if i, ok := index[row.ColumnText(2)]; ok && c.decode("part", row, &p) {
			c.Messages[i].Parts = append(c.Messages[i].Parts, p)
		}
	}, c.Info.ID))
}

func (s *store) loadV2(c *loaded) error {
	parts := map[string][]partV2{}
	if s.tables["session_part"] {
		const query = "SELECT rowid, data, message_id FROM session_part WHERE session_id = ? ORDER BY message_id, ordinal"
		err := s.each(query, func(row *sqlite3.Stmt) {
			var p partV2
			if id := row.ColumnText(2); c.decode("session_part", row, &p) {
				parts[id] = append(parts[id], p)
			}
		}, c.Info.ID)
		if err != nil {
			return err
		}
	}
	return s.each("SELECT rowid, data, id, type FROM session_message WHERE session_id = ? ORDER BY seq", func(row *sqlite3.Stmt) {
		var m message
		if c.decode("session_message", row, &m.messageV2) {
			m.ID, m.Type = row.ColumnText(2), row.ColumnText(3)
			if stored := parts[m.ID]; stored != nil {
				m.Content = stored
			}
			c.Messages = append(c.Messages, m)
		}
	}, c.Info.ID)
}

// decode decodes the second column of a row, whose first is its number. It reports a row that is not as expected, and whether any of it was read.
func (c *loaded) decode(table string, row *sqlite3.Stmt, value any) bool {
	data := row.ColumnRawText(1)
	c.bytes += int64(len(data))
	err := fastjson.Unmarshal(data, value)
	if err == nil {
		return true
	}
	_, wrongType := errors.AsType[*fastjson.UnmarshalTypeError](err)
	problem := "is not valid JSON"
	if wrongType {
		problem = "has a value of the wrong type"
	}
	c.problems = append(c.problems, fmt.Sprintf("row %d of the table %s %s", row.ColumnInt64(0), table, problem))
	return wrongType
}
