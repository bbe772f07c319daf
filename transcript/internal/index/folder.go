package index

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// The index has a file for each folder of logs. With a file for each log, many small logs would be slower to index than to read.

// The bounds on the index. Past them, the files that were used least recently are deleted.
var mostBytes, mostFiles = 256 << 20, 200

// Less than leastBytes of logs is read in a few milliseconds. And a few logs are read sooner
// than a file of the index is loaded, if that has many others and is more than mostTimesLarger than they are.
const leastBytes, mostTimesLarger = 1 << 20, 4

const fileSuffix = ".ctxbench-index"

// IsOwnFile reports whether a file belongs to an index, which may lie in a folder that is searched for logs.
func IsOwnFile(path string) bool { return strings.HasSuffix(path, fileSuffix) }

// program identifies this build, since another may read logs or lay out the index otherwise. It is empty if that cannot be done.
var program = sync.OnceValue(func() string {
	path, _ := os.Executable() // without it, the stamp is zero
	stamp := input.StampOf(path)
	if stamp == (input.Stamp{}) {
		return ""
	}
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprint(stamp, info)
})

// fileFor names the file for the folder that holds all the logs. If there is none yet, that of a folder above it is shared.
// The name is empty if the logs are better read without one.
func fileFor(dir string, files []input.Found) string {
	var size int64
	for _, f := range files {
		if f.Named && f.Stamp == (input.Stamp{}) {
			return "" // a pipe cannot be read again if it proves to share a link
		}
		size += f.Stamp.Size
	}
	if size < leastBytes {
		return ""
	}
	name := func(folder string) string {
		return filepath.Join(dir, fmt.Sprintf("%016x%s", xxhash.Sum64String(folder), fileSuffix))
	}
	own := commonFolder(files)
	for folder := own; ; folder = filepath.Dir(folder) {
		switch info, err := os.Stat(name(folder)); {
		case err == nil && info.Size() <= mostTimesLarger*size:
			return name(folder)
		case err == nil && folder == own:
			return ""
		case folder == filepath.Dir(folder):
			return name(own)
		}
	}
}

func commonFolder(files []input.Found) string {
	workingDir, _ := os.Getwd() // any name will do for the file, so this need not be exact
	var common string
	for i, f := range files {
		path := f.Path
		if !filepath.IsAbs(path) {
			path = filepath.Join(workingDir, path)
		}
		if i == 0 {
			common = filepath.Dir(path)
		}
		for !strings.HasPrefix(path, common+string(filepath.Separator)) && common != filepath.Dir(common) {
			common = filepath.Dir(common)
		}
	}
	return common
}

// newChecksum covers the program too, so the file of another build is refused as a damaged one is.
func newChecksum() *xxhash.Digest { return xxhash.NewWithSeed(xxhash.Sum64String(program())) }

// load returns the groups in a file, newest first.
func load(path string) (groups []*group) {
	data, _ := os.ReadFile(path) // what cannot be read has no checksum
	sum := newChecksum()
	end := max(0, len(data)-sum.Size())
	_, _ = sum.Write(data[:end])
	if !bytes.Equal(sum.Sum(nil), data[end:]) {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // it only decides what is deleted first
	for c := (&codec{reading: true, data: data}); c.at < end; {
		g := &group{}
		c.group(g)
		groups = append(groups, g)
	}
	return groups
}

// save replaces a file in one step, so a run at the same time finds the old one or the new one.
// It does not wait for the disk: after a crash, the checksum shows what was lost.
func save(path string, groups []*group) {
	dir := filepath.Dir(path)
	_ = os.MkdirAll(dir, 0o700) // if it fails, so does the next line
	file, err := os.CreateTemp(dir, "*"+fileSuffix)
	if err != nil {
		return
	}
	if errors.Join(write(file, groups), file.Close()) != nil || os.Rename(file.Name(), path) != nil {
		_ = os.Remove(file.Name())
	}
	evict(dir)
}

// write writes as many groups as fit in the index, and then their checksum.
func write(w io.Writer, groups []*group) error {
	out, sum := bufio.NewWriterSize(w, input.BufferBytes), newChecksum()
	room := mostBytes - sum.Size()
	var c codec
	for _, g := range groups {
		c.data = c.data[:0]
		c.group(g)
		if len(c.data) <= room {
			room -= len(c.data)
			_, _ = sum.Write(c.data)
			_, _ = out.Write(c.data) // Flush has the error
		}
	}
	_, _ = out.Write(sum.Sum(nil))
	return out.Flush()
}

// evict keeps the index within its bounds. That also clears away, in time, what a run that was killed left half written.
func evict(dir string) {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && IsOwnFile(entry.Name()) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for i, info := range files {
		size += info.Size()
		if size > int64(mostBytes) || i >= mostFiles {
			_ = os.Remove(filepath.Join(dir, info.Name())) // another run may have done so
		}
	}
}
