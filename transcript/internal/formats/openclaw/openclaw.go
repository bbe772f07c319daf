// Package openclaw reads OpenClaw's store, ~/.openclaw/agents/ID/agent/openclaw-agent.sqlite, and its cold archives.
// Both hold the lines of package pi, which also reads the JSONL files of releases before 2026.8, and lists more traps.
//
// Traps:
//   - A large line is packed with zstd, in event_zstd, and its event_json is NULL.
//   - A session that was deleted or reset is one blob in session_transcript_archives.
//   - An old session may have moved to cold storage: a blob or a file, in which each line wraps a row of the store.
//   - The folder "sessions" has files that repeat calls of the store, and a fork repeats those of its parent.
//   - A store may have gigabytes, so one session is read at a time.
package openclaw

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/formats/pi"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/internal/sqlite"
)

// Format reads the files of cold storage.
var Format = &build.Format{
	Name:        "openclaw",
	Description: "OpenClaw's SQLite store and cold archives",
	Detect:      func(s input.Shape) bool { return s.Str("kind") == "header" && s.Has("sessionId", "generation") },
	Owns:        func(s input.Shape) bool { return s.Has("kind", "row") },
	Checked:     true,
	Read:        readFile,
}

// Store reads the database.
var Store = sqlite.Store{
	Format: Format,
	Names:  []string{"openclaw-agent"},
	Detect: func(db *sqlite.DB) bool { return db.Has("transcript_events") },
	Read:   readStore,
}

// line is one of pi, or one of cold storage, which has a kind and no type.
type line struct {
	pi.Record
	Row struct {
		Event string `json:"event_json"`
	} `json:"row"`
}

func (l *line) addTo(r *pi.Reader) {
	switch {
	case l.Type != "" || l.Kind == "":
		r.Add(&l.Record)
	case l.Kind == "event":
		var record pi.Record
		if fastjson.Unmarshal([]byte(l.Row.Event), &record) != nil {
			r.Src.Bad("an archived event is not valid JSON, or has a value of the wrong type")
		}
		r.Add(&record)
	default: // the header, and rows of the store's indexes
		r.Src.Ignore()
	}
}

func readFile(src *build.Source) error {
	r := &pi.Reader{Src: src, MayCopy: true}
	for l := range input.LineRecords[line](src.File) {
		l.addTo(r)
	}
	r.Finish()
	return nil
}

// maxUnpacked bounds one event or archive.
const maxUnpacked = 1 << 30

// store reads rows that each hold one line or many.
type store struct {
	pi.Reader
	unpacker *zstd.Decoder
	rows     sqlite.Rows
}

func readStore(src *build.Source, db *sqlite.DB) error {
	unpacker, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxUnpacked))
	if err != nil {
		return err
	}
	defer unpacker.Close()
	s := &store{Reader: pi.Reader{Src: src, MayCopy: true}, unpacker: unpacker}
	current := ""
	err = db.Each("SELECT rowid AS number, * FROM transcript_events ORDER BY session_id, seq", func(row *sqlite.Row) {
		if id := row.Text("session_id"); id != current {
			s.endSession()
			current = id
		}
		if row.Has("event_json") {
			s.addLine("transcript_events", row, row.Bytes("event_json"))
		} else {
			s.addLine("transcript_events", row, s.unpack("transcript_events", row, "event_zstd"))
		}
	})
	s.endSession()
	return cmp.Or(err, s.readArchives(db, "session_transcript_archives"), s.readArchives(db, "session_transcript_cold_archives"))
}

func (s *store) readArchives(db *sqlite.DB, table string) error {
	if !db.Has(table) {
		return nil
	}
	return db.Each("SELECT rowid AS number, * FROM "+table, func(row *sqlite.Row) {
		if row.Text("storage") == "file" {
			return
		}
		for data := range bytes.Lines(s.unpack(table, row, "archive_blob")) {
			s.addLine(table, row, bytes.TrimSpace(data))
		}
		s.endSession()
	})
}

func (s *store) endSession() {
	s.rows.Read(s.Src, s.Finish)
	s.Src.CheckSession()
}

// unpack is the text of a blob, which is not packed where OpenClaw ran without zstd. It reports one that is missing or damaged.
func (s *store) unpack(table string, row *sqlite.Row, column string) []byte {
	blob := row.Bytes(column)
	if bytes.HasPrefix(blob, []byte("{")) {
		return blob
	}
	text, err := s.unpacker.DecodeAll(blob, nil)
	if err != nil || !row.Has(column) {
		s.rows.Bad(table, row, fmt.Sprintf("cannot be unpacked, or is over %d MiB", maxUnpacked>>20))
		return nil
	}
	return text
}

func (s *store) addLine(table string, row *sqlite.Row, data []byte) {
	var l line
	if len(data) > 0 && s.rows.Add(table, row, data, &l) {
		s.rows.Read(s.Src, func() { l.addTo(&s.Reader) })
	}
}
