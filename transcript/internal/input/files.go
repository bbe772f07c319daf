package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ctxbench/ctxbench/internal/skips"
)

// The limits on input. A file past one is refused, with the limit in the error.
const (
	maxRecord = 256 << 20 // bytes in one line, or in one JSON document
	// A compressed file may unpack to maxExpansion times its size, or to freeExpansion bytes if that is more.
	maxExpansion  = 500
	freeExpansion = 128 << 20
	maxZstdWindow = 128 << 20
)

const stdinPath = "-"

// Found is one thing to read.
type Found struct {
	Path string
	// Stamp is zero for standard input and pipes.
	Stamp Stamp
	// Named is set when the user gave this very path, and not a folder above it.
	Named bool
	// Alone is set when the file is so large a part of all that other cores would wait for it.
	Alone bool
	// problem is why it is not to be opened.
	problem error
}

var errNotRegular = errors.New("not a regular file")

// FindFiles expands the folders among paths.
func FindFiles(ctx context.Context, paths []string) ([]Found, error) {
	var files []Found
	for i, path := range paths {
		if path == stdinPath {
			if slices.Index(paths, stdinPath) == i {
				files = append(files, Found{Path: path, Named: true})
			}
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", skips.Printable(path), withoutPath(err))
		}
		if !info.IsDir() {
			files = append(files, Found{Path: path, Stamp: StampOf(path), Named: true})
			continue
		}
		// The separator makes the walk enter a folder that is named by a link.
		root := path + string(filepath.Separator)
		err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				files = append(files, Found{Path: path, problem: err})
			case !entry.IsDir():
				files = append(files, foundFile(path))
			case entry.Name() == ".git" && path != root:
				return filepath.SkipDir
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// foundFile follows a link to a file. Links to folders may loop, and pipes may block.
func foundFile(path string) Found {
	if stamp := StampOf(path); stamp != (Stamp{}) {
		return Found{Path: path, Stamp: stamp}
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrPermission) {
		return Found{Path: path, problem: err}
	}
	return Found{Path: path, problem: errNotRegular}
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// open returns the bytes of the file as they are stored.
func (f Found) open(stdin io.Reader) (io.ReadCloser, error) {
	switch {
	case f.problem != nil:
		return nil, f.problem
	case f.Path != stdinPath:
		return os.Open(f.Path)
	case stdin == nil:
		return nil, errors.New("there is no standard input")
	}
	return io.NopCloser(stdin), nil
}

// zstdDecoders are used again, since each has a window of megabytes.
var zstdDecoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)) // these options are valid
	return decoder
}}

// asText undoes compression and a byte-order mark. The caller must call done.
func asText(stored *storedReader) (text io.Reader, done func(), err error) {
	const magicBytes = 16
	done = func() {}
	in := bufio.NewReaderSize(stored, magicBytes)
	switch magic, _ := in.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(bufio.NewReader(in))
		if err != nil {
			return nil, done, err
		}
		in = bufio.NewReaderSize(&expansionLimit{r: unpacked, stored: stored}, magicBytes)
	case bytes.Equal(magic, []byte("\x28\xb5\x2f\xfd")), bytes.Equal(magic, []byte("\x50\x2a\x4d\x18")):
		unpacked := zstdDecoders.Get().(*zstd.Decoder)
		if err := unpacked.Reset(in); err != nil {
			return nil, done, err
		}
		done = func() {
			_ = unpacked.Reset(nil) // it only lets go of the file
			zstdDecoders.Put(unpacked)
		}
		in = bufio.NewReaderSize(&expansionLimit{r: unpacked, stored: stored}, magicBytes)
	}
	first, err := in.Peek(1)
	if err != nil && err != io.EOF {
		return nil, done, err
	}
	// Every mark starts at 0xEF or above. Other files are spared the copying.
	if len(first) == 1 && first[0] >= 0xEF {
		return transform.NewReader(in, unicode.BOMOverride(transform.Nop)), done, nil
	}
	return in, done, nil
}

// storedReader counts the bytes read from a file, and stops on cancellation.
type storedReader struct {
	r        io.Reader
	size     int64
	read     int64
	progress *Progress
}

func (s *storedReader) Read(p []byte) (int, error) {
	if err := s.progress.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.r.Read(p)
	s.advance(s.read + int64(n))
	return n, err
}

// advance reports progress up to the size that the file had when it was found.
func (s *storedReader) advance(to int64) {
	s.progress.add(min(to, s.size) - min(s.read, s.size))
	s.read = to
}

// expansionLimit refuses a decompression bomb.
type expansionLimit struct {
	r        io.Reader
	stored   *storedReader
	unpacked int64
}

func (e *expansionLimit) Read(p []byte) (int, error) {
	if e.unpacked > max(freeExpansion, maxExpansion*max(e.stored.size, e.stored.read)) {
		return 0, fmt.Errorf("it unpacks to over %d MiB and over %d times its size; unpack it first", freeExpansion>>20, maxExpansion)
	}
	n, err := e.r.Read(p)
	e.unpacked += int64(n)
	return n, err
}

// Progress adds up the work of all cores.
type Progress struct {
	ctx         context.Context
	report      func(done, total int64)
	mu          sync.Mutex
	done, total int64
}

// NewProgress tells report, which may be nil, of each advance.
func NewProgress(ctx context.Context, report func(done, total int64)) *Progress {
	return &Progress{ctx: ctx, report: report}
}

// Expect adds a file to the total. It must not be called while others are read.
func (p *Progress) Expect(f Found) { p.total += f.Stamp.Size }

func (p *Progress) add(n int64) {
	if p.report == nil || n <= 0 || p.ctx.Err() != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += n
	p.report(p.done, p.total)
}
