package index

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// notStored has each field of a result that its codec leaves out, and why no answer depends on that.
var notStored = map[string]string{
	"Result.Links":    "they are stored with the group",
	"Result.Journal":  "it is stored with the log",
	"Result.Volatile": "such a result is never stored",
	"Session.Prices":  "no reader sets it",
	"Message.Subject": "only a read with names sets it, and that uses no index",
}

// filler gives every field a value of its own.
type filler struct {
	t *testing.T
	n int
	// only is the number of the one flag that is set, since flags that are swapped would not show otherwise.
	only, flags int
}

func (f *filler) fill(v reflect.Value) {
	f.n++
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(f.flags == f.only)
		f.flags++
	case reflect.Int, reflect.Int32, reflect.Int64:
		v.SetInt(int64(f.n * f.n * (1 - f.n%2*2)))
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(uint64(f.n%255 + 1))
	case reflect.Float64:
		v.SetFloat(float64(f.n) / 7)
	case reflect.String:
		v.SetString(fmt.Sprint("é", f.n))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(v.Index(0))
		f.fill(v.Index(1))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range 2 {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			f.fill(key)
			f.fill(value)
			v.SetMapIndex(key, value)
		}
	case reflect.Struct:
		if t, ok := v.Addr().Interface().(*time.Time); ok {
			*t = time.Unix(1_700_000_000, int64(f.n)).UTC()
			return
		}
		for field, value := range v.Fields() {
			if notStored[v.Type().Name()+"."+field.Name] == "" {
				f.fill(value)
			}
		}
	default:
		f.t.Fatalf("the test cannot fill a %v yet", v.Type())
	}
}

func TestEveryFieldIsStored(t *testing.T) {
	for only, flags := 0, 1; only < flags; only++ {
		var want build.Result
		f := &filler{t: t, only: only}
		f.fill(reflect.ValueOf(&want).Elem())
		flags = f.flags
		if diff := cmp.Diff(&want, decodeResult(encodeResult(&want))); diff != "" {
			t.Fatalf("add each new field to codec.go, or to notStored (-written +read):\n%s", diff)
		}
	}
}

// groupOf has a log with a result of this many bytes.
func groupOf(t *testing.T, size int) *group {
	l := log{result: make([]byte, size)}
	f := &filler{t: t}
	f.fill(reflect.ValueOf(&l.file).Elem())
	f.fill(reflect.ValueOf(&l.journal).Elem())
	return &group{logs: []log{l}, links: []uint64{1, 1 << 63}, counted: true}
}

func TestOnlyTheSameBuildLoadsAFile(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "file"), []*group{groupOf(t, 3)}
	save(path, want)
	if got := load(path); !reflect.DeepEqual(got, want) {
		t.Errorf("loaded %+v, want %+v", got, want)
	}
	defer func(own func() string) { program = own }(program)
	next := program() + " v2"
	program = func() string { return next }
	if got := load(path); got != nil {
		t.Errorf("another build loaded %+v", got)
	}
}

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestLeastRecentlyUsedFilesAreEvicted(t *testing.T) {
	defer func(bytes, files int) { mostBytes, mostFiles = bytes, files }(mostBytes, mostFiles)
	mostBytes, mostFiles = 3500, 4
	dir, day := t.TempDir(), 0
	path := func(name string) string { return filepath.Join(dir, name+fileSuffix) }
	add := func(name string, groups ...*group) {
		save(path(name), groups)
		day++
		if err := os.Chtimes(path(name), time.Time{}, time.Date(2020, 1, day, 0, 0, 0, 0, time.UTC)); err != nil {
			t.Fatal(err)
		}
	}
	want := func(what string, names ...string) {
		t.Helper()
		for i := range names {
			names[i] = filepath.Base(path(names[i]))
		}
		if diff := cmp.Diff(append(names, "notes.txt"), namesIn(t, dir)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", what, diff)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "notes.txt"), make([]byte, 9000), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a", "b", "c"} {
		add(name, groupOf(t, 1000))
	}
	load(path("a"))
	add("d", groupOf(t, 1000))
	want("past the bytes", "a", "c", "d")
	add("e")
	add("f")
	want("past the files", "a", "d", "e", "f")

	time.Sleep(usualTick)
	add("g", slices.Repeat([]*group{groupOf(t, 1000)}, 9)...)
	if got := len(load(path("g"))); got != 3 {
		t.Errorf("of nine groups of 1,000 bytes, %d are kept in 3,500", got)
	}
}

func TestStampIsTrustedOnceItsTickIsOver(t *testing.T) {
	second := time.Unix(1_700_000_000, 0)
	fine, coarse := second.Add(time.Microsecond).UnixNano(), second.UnixNano()
	for _, c := range []struct {
		stamp   input.Stamp
		after   time.Duration
		trusted bool
	}{
		{input.Stamp{Changed: fine}, 10 * time.Millisecond, false},
		{input.Stamp{Changed: fine}, 30 * time.Millisecond, true},
		{input.Stamp{Changed: fine, Modified: 2 * fine}, 30 * time.Millisecond, true},
		{input.Stamp{Changed: coarse}, 1900 * time.Millisecond, false},
		{input.Stamp{Changed: coarse}, 2100 * time.Millisecond, true},
		{input.Stamp{Modified: fine}, 10 * time.Millisecond, false},
	} {
		r := &reading{began: second.Add(c.after)}
		if got := r.changedBefore(c.stamp, tickOf(c.stamp)); got != c.trusted {
			t.Errorf("%+v after %v: trusted is %v", c.stamp, c.after, got)
		}
	}
}

func TestFewLogsDoNotLoadALargeFile(t *testing.T) {
	dir, logs := t.TempDir(), t.TempDir()
	fileOf := func(megabytes int64, path string) string {
		return fileFor(dir, []input.Found{{Path: filepath.Join(logs, path), Stamp: input.Stamp{Size: megabytes << 20}}})
	}
	large := fileOf(500, "a")
	save(large, []*group{groupOf(t, 5<<20)})
	if fileOf(2, "b") != large || fileOf(2, "inner/b") != large {
		t.Error("2 MB of logs do not share a file of 5 MB")
	}
	if own, inner := fileOf(1, "b"), fileOf(1, "inner/b"); own != "" || inner == "" || inner == large {
		t.Errorf("beside a file of 5 MB, 1 MB of logs has the file %q, and in a folder of its own %q", own, inner)
	}
}
