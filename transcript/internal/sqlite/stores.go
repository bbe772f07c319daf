package sqlite

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Store is the reader of one agent's database.
type Store struct {
	// Format is that of the sessions.
	Format *build.Format
	// Names are how the agent's files begin. They matter only for a file that cannot be opened.
	Names []string
	// Detect tells the database by its tables.
	Detect func(*DB) bool
	// Read feeds builders from the database. An error refuses the file.
	Read func(*build.Source, *DB) error
}

// Format detects every SQLite file, and hands it to the first store that knows its tables. It has no name of its own.
func Format(stores ...Store) *build.Format {
	return &build.Format{DetectBinary: isDatabase, Read: func(src *build.Source) error { return read(src, stores) }}
}

func read(src *build.Source, stores []Store) (err error) {
	src.Format = nil
	// The file may stay the same while rows are added to its log.
	if path, err := filepath.EvalSymlinks(src.Path); err == nil {
		src.DependOn(path + "-wal")
	}
	db, err := open(src.Context, src.Path)
	if err != nil {
		src.Volatile = true
		// The folders of agents hold other databases too, and what is wrong with those is no loss.
		opensName := func(name string) bool { return strings.HasPrefix(filepath.Base(src.Path), name) }
		if src.Named || slices.ContainsFunc(stores, func(s Store) bool { return slices.ContainsFunc(s.Names, opensName) }) {
			return err
		}
		return input.ErrNoFormat
	}
	defer func() {
		if closeErr := db.close(); src.Format != nil && (err == nil || errors.Is(closeErr, errChanged)) {
			err = closeErr
		}
	}()
	for _, s := range stores {
		if s.Detect(db) {
			src.Format = s.Format
			return s.Read(src, db)
		}
	}
	return input.ErrNoFormat
}
