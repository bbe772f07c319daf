package index

import (
	"encoding/binary"
	"errors"
	"fmt"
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

const (
	filePrefix, fileSuffix = "logs-", ".index"
	checksumBytes          = 8
)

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
func fileFor(dir string, files []input.Found) string {
	name := func(folder string) string {
		return filepath.Join(dir, fmt.Sprintf("%s%016x%s", filePrefix, xxhash.Sum64String(folder), fileSuffix))
	}
	own := commonFolder(files)
	for folder := own; ; folder = filepath.Dir(folder) {
		if _, err := os.Stat(name(folder)); err == nil {
			return name(folder)
		}
		if folder == filepath.Dir(folder) {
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

// checksum covers the program too, so the file of another build is refused as a damaged one is.
func checksum(data []byte) uint64 { return xxhash.Sum64(data) ^ xxhash.Sum64String(program()) }

// load returns the groups in a file, newest first.
func load(path string) []*group {
	data, err := os.ReadFile(path)
	end := len(data) - checksumBytes
	if err != nil || end < 0 || binary.LittleEndian.Uint64(data[end:]) != checksum(data[:end]) {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // it only decides what is deleted first
	return *decode(data[:end], (*codec).groups)
}

// save replaces a file in one step, so a run at the same time finds the old one or the new one.
// It does not wait for the disk: after a crash, the checksum shows what was lost.
func save(path string, groups []*group) {
	dir := filepath.Dir(path)
	_ = os.MkdirAll(dir, 0o700) // if it fails, so does the next line
	file, err := os.CreateTemp(dir, filePrefix+"*"+fileSuffix)
	if err != nil {
		return
	}
	data := encode(&groups, (*codec).groups)
	for len(data)+checksumBytes > mostBytes {
		groups = groups[:len(groups)*3/4]
		data = encode(&groups, (*codec).groups)
	}
	_, err = file.Write(binary.LittleEndian.AppendUint64(data, checksum(data)))
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), path) != nil {
		_ = os.Remove(file.Name())
	}
	evict(dir)
}

// evict keeps the index within its bounds. That also clears away, in time, what a run that was killed left half written.
func evict(dir string) {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), filePrefix) && strings.HasSuffix(entry.Name(), fileSuffix) {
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
