package input

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/skips"

	"github.com/ctxbench/ctxbench/internal/jsonscan"
)

// Records decodes each top-level JSON value of the file: the lines of JSON
// Lines, or the one value of a document. It reports what is not JSON, and
// recovers what it can of lines that ran together. A record with a field of the
// wrong type is yielded without that field, and reported unless the reader
// calls Ignore or Unknown. The *T is valid until the next one.
func Records[T any](f *File) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		defer func() { f.record = nil }()
		deliver := func(d *decoded[T]) bool {
			f.record = d.data
			f.mismatch = d.mismatch
			if f.isNewOpening(d.data) && len(f.openings) > 1 {
				f.checkFormat()
			}
			var more bool
			f.Examine(d.data, func() { more = yield(&d.value) })
			if f.mismatch != "" {
				f.Bad(f.mismatch + " has a value of the wrong type")
			}
			return more && !f.Refused
		}
		for d := range decodedRecords[T](f) {
			f.Line = d.line
			if d.valid {
				if !deliver(d) {
					return
				}
				continue
			}
			f.record = nil
			for _, data := range f.salvage(d.record) {
				d.decode(&decoder{}, record{data: data, line: f.Line})
				if d.valid && !deliver(d) {
					return
				}
			}
			if f.Refused {
				return
			}
		}
	}
}

// LineRecords is Records for a format of JSON Lines, which also reads the lines gathered into an array.
func LineRecords[T any](f *File) iter.Seq[*T] {
	f.splitter.flatten = true
	return Records[T](f)
}

// DecodeInstead decodes a record that had a field of the wrong type into another
// type. It reports whether that one fits, in which case nothing is reported.
func (f *File) DecodeInstead(value any) bool {
	if f.mismatch == "" || fastjson.Unmarshal(f.record, value) != nil {
		return false
	}
	f.mismatch = ""
	return true
}

// MaxNesting is the JSON decoder's limit.
const MaxNesting = 10000

// salvage reports a record that is not JSON, and returns the whole objects in it.
func (f *File) salvage(rec record) [][]byte {
	if f.splitter.spansLines {
		f.Refuse(rec.fault())
		return nil
	}
	if len(rec.data) == 1 && !rec.unterminated && (rec.data[0] == '{' || rec.data[0] == '[') {
		f.Refuse(fmt.Errorf("line %d starts an indented document among records of one line: give each log a file of its own", rec.line))
		return nil
	}
	whole, lost := wholeObjects(rec.data)
	switch {
	case !lost:
		f.Skip(skips.Recovered, rec.line, fmt.Sprintf("%d records on one line; all were read", len(whole)))
	case tooDeep(rec.data):
		f.Bad(fmt.Sprintf("nested more than %d levels deep", MaxNesting))
	case rec.unterminated && rec.data[0] == '{' && jsonscan.ValueEnd(rec.data) < 0 && len(whole) == 0:
		f.Skip(skips.Unfinished, rec.line, "the last line is cut short")
	case len(whole) > 0:
		f.Bad(fmt.Sprintf("a damaged record shares its line with %d that could be read", len(whole)))
	default:
		f.Bad("not valid JSON")
	}
	return whole
}

// wholeObjects finds the objects at the start of a line, and the one at its end.
func wholeObjects(line []byte) (whole [][]byte, lost bool) {
	for len(line) > 0 && line[0] == '{' {
		end := jsonscan.ValueEnd(line)
		if end < 0 || !fastjson.Valid(line[:end]) {
			break
		}
		whole = append(whole, line[:end])
		line = bytes.TrimSpace(line[end:])
	}
	if len(line) == 0 {
		return whole, false
	}
	// After one of these marks the object is part of the damaged record, and no record itself.
	if start := jsonscan.LastObjectStart(line); start > 0 && fastjson.Valid(line[start:]) {
		before := bytes.TrimSpace(line[:start])
		if !bytes.HasSuffix(before, []byte(`":`)) && !bytes.HasSuffix(before, []byte(`[`)) && !bytes.HasSuffix(before, []byte(`},`)) {
			whole = append(whole, line[start:])
		}
	}
	return whole, true
}

func tooDeep(data []byte) bool {
	depth, _ := jsonscan.Size(data)
	return depth > MaxNesting
}

// OneOrMany decodes a value, or an array of them.
type OneOrMany[T any] struct {
	Items  []T
	IsList bool
}

// UnmarshalJSON takes either.
func (o *OneOrMany[T]) UnmarshalJSON(data []byte) error {
	o.IsList = bytes.HasPrefix(data, []byte("["))
	if o.IsList {
		return fastjson.Unmarshal(data, &o.Items)
	}
	o.Items = make([]T, 1)
	return fastjson.Unmarshal(data, &o.Items[0])
}

// ReadLists reads a file of messages, in which each array is a conversation, and so are all the values outside arrays together.
// It calls start for each conversation, and add for each of its items.
func ReadLists[T any, C interface{ Finish() }](f *File, start func() C, add func(*T, C)) {
	lines := start()
	for r := range Records[OneOrMany[T]](f) {
		c := lines
		if r.IsList {
			c = start()
		}
		for i := range r.Items {
			add(&r.Items[i], c)
		}
		if r.IsList {
			c.Finish()
		}
	}
	lines.Finish()
}
