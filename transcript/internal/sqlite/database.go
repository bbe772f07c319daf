// Package sqlite opens the SQLite stores of agents for their readers. Reading changes no data, and works while the agent runs.
package sqlite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const magic = "SQLite format 3\x00"

func isDatabase(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// busyTimeout outlasts a writer's commit, checkpoint or recovery.
var busyTimeout = 5 * time.Second

// DB is one snapshot of a database.
type DB struct {
	conn   *sqlite3.Conn
	path   string
	tables map[string]bool
	// unlocked is the state of the files when they were opened, if no lock keeps them from changing.
	unlocked string
}

var (
	errNotAFile = errors.New("a SQLite database must be a plain file: unpack it, and give its path")
	errChanged  = errors.New("the database changed while it was read; try again")
	errBusy     = errors.New("the database is busy: another program has locked it; try again when that has ended")
)

// open takes a reader's lock, as any client does, wherever it can.
//
// Most stores keep their newest rows in a write-ahead log, and the locks in a shared file beside it. If there is no log, nobody has
// the store open, and SQLite would make both files and leave them behind. If the folder is read-only, the shared file cannot be used.
// In those two cases the store is read with no lock, and refused if it has changed by the end.
func open(ctx context.Context, path string) (*DB, error) {
	path, err := filepath.EvalSymlinks(path) // the log lies beside the file itself
	if err != nil {
		return nil, errNotAFile
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	header := headerOf(path)
	if !isDatabase(header) {
		return nil, errNotAFile
	}
	const versionAt, withLog = 18, 2
	if _, err := os.Stat(path + "-wal"); err != nil && len(header) > versionAt && header[versionAt] == withLog {
		return connect(ctx, &DB{path: path, unlocked: stateOf(path)}, "immutable=1")
	}
	db, err := connect(ctx, &DB{path: path}, "")
	if err != nil && !errors.Is(err, errBusy) {
		return connect(ctx, &DB{path: path, unlocked: stateOf(path)}, "vfs="+readOnlyVFS()+"&_pragma=locking_mode(exclusive)")
	}
	return db, err
}

func connect(ctx context.Context, db *DB, options string) (_ *DB, err error) {
	// A URI's path starts with a slash, also before a drive letter.
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(db.path), "/"), RawQuery: options}
	if db.conn, err = sqlite3.OpenFlags(uri.String(), sqlite3.OPEN_READONLY|sqlite3.OPEN_URI); err != nil {
		return nil, err
	}
	db.conn.SetInterrupt(ctx)
	db.tables = map[string]bool{}
	err = errors.Join(db.conn.BusyTimeout(busyTimeout), db.conn.Exec("BEGIN"))
	if err == nil {
		err = db.Each("SELECT name FROM sqlite_schema WHERE type = 'table'", func(row *Row) { db.tables[row.Text("name")] = true })
	}
	if err == nil {
		return db, nil
	}
	_ = db.conn.Close() // nothing was written
	if errors.Is(err, sqlite3.BUSY) {
		return nil, errBusy
	}
	return nil, err
}

// headerOf is the first bytes of a regular file, or nil.
func headerOf(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path) //nolint:gosec // the user named it
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // it was only read
	const headerBytes = 32
	header, _ := io.ReadAll(io.LimitReader(file, headerBytes))
	return header
}

// stateOf changes when rows that were there may have been overwritten. A log that only grows keeps its header.
func stateOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "gone"
	}
	return fmt.Sprintf("%d %d %x", info.Size(), info.ModTime().UnixNano(), headerOf(path+"-wal"))
}

// close reports a change that may have torn what was read.
func (db *DB) close() error {
	err := db.conn.Close()
	if db.unlocked != "" && db.unlocked != stateOf(db.path) {
		return errChanged
	}
	return err
}

// Has reports whether the database has all these tables.
func (db *DB) Has(tables ...string) bool {
	for _, table := range tables {
		if !db.tables[table] {
			return false
		}
	}
	return true
}

// Each visits the rows of a query, whose parameters are text.
func (db *DB) Each(query string, visit func(*Row), parameters ...string) error {
	stmt, _, err := db.conn.Prepare(query)
	if err != nil {
		return err
	}
	for i, parameter := range parameters {
		if err := stmt.BindText(i+1, parameter); err != nil {
			return errors.Join(err, stmt.Close())
		}
	}
	row := &Row{stmt: stmt, columns: map[string]int{}}
	for i := range stmt.ColumnCount() {
		row.names = append(row.names, stmt.ColumnName(i))
		row.columns[row.names[i]] = i
	}
	for stmt.Step() {
		visit(row)
	}
	if err := stmt.Err(); err != nil {
		_ = stmt.Close() // it repeats that error
		return err
	}
	return stmt.Close()
}
