package logtest

import (
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxbench/ctxbench/transcript"
)

// Database is an agent's own connection to its store.
type Database struct {
	*sqlite3.Conn
	t    testing.TB
	Path string
}

// NewDatabase makes a store in a folder. It stays open until the test ends.
func NewDatabase(t testing.TB, folder, name, schema string) *Database {
	t.Helper()
	db := &Database{t: t, Path: filepath.Join(folder, name)}
	var err error
	if db.Conn, err = sqlite3.OpenFlags(db.Path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	db.Run("PRAGMA synchronous=OFF;" + schema)
	return db
}

// Run runs statements.
func (db *Database) Run(sql string) {
	db.t.Helper()
	if err := db.Exec(sql); err != nil {
		db.t.Fatal(err)
	}
}

// Insert adds a row with a value for each column.
func (db *Database) Insert(table string, values ...any) {
	db.t.Helper()
	list := ""
	for _, value := range values {
		list += "," + sqlite3.Quote(value)
	}
	db.Run("INSERT INTO " + table + " VALUES (" + list[1:] + ")")
}

// ReadFolder reads the store and all that lies beside it.
func (db *Database) ReadFolder() *transcript.Input {
	db.t.Helper()
	in, err := transcript.Read(db.t.Context(), []string{filepath.Dir(db.Path)}, transcript.Options{})
	if err != nil {
		db.t.Fatal(err)
	}
	for _, s := range in.Sessions {
		CheckSizes(db.t, s)
	}
	return in
}
