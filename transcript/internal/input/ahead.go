package input

import (
	"bytes"
	"errors"
	"iter"
	"runtime"

	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/jsonscan"
)

// decoded is a record and its value.
type decoded[T any] struct {
	record
	value T
	valid bool
	// mismatch names a field that held the wrong kind of value.
	mismatch string
}

// Shortcuts make a reader faster, and are set before it takes its first record.
type Shortcuts struct {
	// Omit lists how large objects open that are of no use to the reader, from any letter of their key to their brace.
	Omit [][]byte
	// OmitEarly is Omit for objects that open near the start of their record, which spares searching the rest.
	OmitEarly [][]byte
	// Borrow is set by a reader that clones each string that it keeps. Strings then point into the record, and change with the next.
	Borrow bool
}

type decoder struct {
	Shortcuts
	// short holds the shortened records that are still in use.
	short []byte
}

func (dec *decoder) unmarshal(data []byte, value any) error {
	if dec.Borrow {
		return fastjson.UnmarshalBorrowing(data, value)
	}
	return fastjson.Unmarshal(data, value)
}

// resetter is a type of record that empties itself, so that it can keep its slices for the next.
type resetter interface{ Reset() }

func (d *decoded[T]) reset(rec record) {
	d.record = rec
	d.mismatch = ""
	if value, ok := any(&d.value).(resetter); ok {
		value.Reset()
		return
	}
	var zero T
	d.value = zero
}

func (d *decoded[T]) decode(dec *decoder, rec record) {
	d.reset(rec)
	if short := dec.shorten(rec.data); short != nil {
		d.valid = dec.unmarshal(short, &d.value) == nil
		if d.valid {
			return
		}
		d.reset(rec)
	}
	err := dec.unmarshal(rec.data, &d.value)
	d.valid = err == nil
	if d.valid {
		return
	}
	if wrongType, ok := errors.AsType[*fastjson.UnmarshalTypeError](err); ok {
		d.valid = true
		d.mismatch = "the record"
		if typeName().MatchString(wrongType.Field) {
			d.mismatch = "field " + wrongType.Field
		}
	}
}

// shorten empties the first object that is to be omitted, or returns nil. Finding its end is several times faster than decoding past it.
func (dec *decoder) shorten(data []byte) []byte {
	const worthIt, early = 1000, 600
	if len(data) < worthIt {
		return nil
	}
	start := firstOpening(data[:early], dec.OmitEarly)
	if start < 0 {
		start = firstOpening(data, dec.Omit)
	}
	if start < 0 {
		return nil
	}
	end := jsonscan.ValueEnd(data[start:])
	if end < 0 {
		return nil
	}
	used := len(dec.short)
	dec.short = append(append(dec.short, data[:start+1]...), data[start+end-1:]...)
	return dec.short[used:]
}

// firstOpening is the offset of the brace of the first of the openings that data has, or -1.
func firstOpening(data []byte, openings [][]byte) int {
	for _, opening := range openings {
		if i := bytes.Index(data, opening); i >= 0 {
			return i + len(opening) - 1
		}
	}
	return -1
}

// decodedRecords yields each record of the file, which is valid until the next.
func decodedRecords[T any](f *File) iter.Seq[*decoded[T]] {
	if f.Alone && f.Stamp.Size >= leastForTwoCores && runtime.GOMAXPROCS(0) > 1 {
		return decodeAhead[T](f)
	}
	return func(yield func(*decoded[T]) bool) {
		dec := &decoder{Shortcuts: f.Shortcuts}
		var d decoded[T]
		for {
			rec, ok := f.splitter.next()
			if !ok {
				return
			}
			dec.short = dec.short[:0]
			d.decode(dec, rec)
			if !yield(&d) {
				return
			}
		}
	}
}

const (
	// leastForTwoCores is the size of a file that takes a few milliseconds, as it may be compressed.
	leastForTwoCores = 512 << 10
	// A batch is large enough that handing it over costs nothing, and small enough to stay in the processor's cache.
	batchBytes, batchRecords = 256 << 10, 1024
	batchesAhead             = 4
)

type batch[T any] struct {
	decoder
	text    []byte
	records []decoded[T]
}

// decodeAhead reads and decodes on another core, while the caller measures. That is about half the work for each.
func decodeAhead[T any](f *File) iter.Seq[*decoded[T]] {
	return func(yield func(*decoded[T]) bool) {
		empty, full := make(chan *batch[T], batchesAhead), make(chan *batch[T], batchesAhead)
		for range batchesAhead {
			empty <- &batch[T]{decoder: decoder{Shortcuts: f.Shortcuts}, text: make([]byte, 0, 2*batchBytes)}
		}
		go func() {
			defer close(full)
			for b := range empty {
				more := b.fill(f.splitter)
				full <- b
				if !more {
					return
				}
			}
		}()
		defer func() {
			close(empty)
			for range full {
				// The file must not be closed while it is read.
			}
		}()
		for b := range full {
			for i := range b.records {
				if !yield(&b.records[i]) {
					return
				}
			}
			empty <- b
		}
	}
}

// fill reports whether the file may have more records.
func (b *batch[T]) fill(s *splitter) bool {
	b.short = b.short[:0]
	b.text = b.text[:0]
	b.records = b.records[:0]
	for len(b.text) < batchBytes && len(b.records) < batchRecords {
		rec, ok := s.next()
		if !ok {
			return false
		}
		// The splitter reuses its buffer, but not that of a document.
		size := len(rec.data)
		if !s.spansLines {
			b.text = append(b.text, rec.data...)
			rec.data = b.text[len(b.text)-size:]
		}
		b.records = append(b.records, decoded[T]{})
		b.records[len(b.records)-1].decode(&b.decoder, rec)
		if size > batchBytes {
			break
		}
	}
	return true
}
