package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/jsonscan"
)

// Shape is the top level of a record: enough to tell its format.
type Shape struct {
	// array is set when the record is an array. The fields are then those of its first element.
	array  bool
	Fields map[string]fastjson.RawMessage
	// Raw is the whole record, or the whole array.
	Raw []byte
}

// ShapeOf reports false unless data is an object, or an array that opens with one.
func ShapeOf(data []byte) (s Shape, ok bool) {
	data = bytes.TrimSpace(data)
	s.Raw = data
	if len(data) > 0 && data[0] == '[' {
		s.array = true
		data = bytes.TrimSpace(data[1:])
		data = data[:max(0, jsonscan.ValueEnd(data))]
	}
	return s, len(data) > 0 && fastjson.Unmarshal(data, &s.Fields) == nil
}

// Has reports whether every key is present.
func (s Shape) Has(keys ...string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return s.Fields[key] == nil })
}

// Str is the value of a key, if that is a string.
func (s Shape) Str(key string) string {
	var value string
	if raw := s.Fields[key]; bytes.HasPrefix(raw, []byte(`"`)) {
		_ = fastjson.Unmarshal(raw, &value) // the record was valid
	}
	return value
}

// At is the shape of the value of a key.
func (s Shape) At(key string) Shape {
	inner, _ := ShapeOf(s.Fields[key])
	return inner
}

// Elements yields the objects that an array opens with, or else the record itself. It reads no further than it is asked to.
func (s Shape) Elements() iter.Seq[Shape] {
	return func(yield func(Shape) bool) {
		if !s.array {
			yield(s)
			return
		}
		for rest := (record{data: s.Raw[1:]}); ; {
			value, _ := rest.nextValue(space + ",")
			if element, ok := ShapeOf(value.data); !ok || !yield(element) {
				return
			}
		}
	}
}

// Detection gives up after this many records, this many that are not JSON, or this many bytes.
const (
	detectRecords = 500
	detectInvalid = 20
	detectBytes   = 16 << 20
)

// Claim says how sure a format is of a record.
type Claim int

// The claims. After a weak one, detection looks at some more records for a firm one.
const (
	NoClaim Claim = iota
	WeakClaim
	FirmClaim
)

// DetectJSON shows the first records to recognize, until it knows one. Records must
// outnumber other lines, so that prose or code that quotes a log is not taken for one.
func (f *File) DetectJSON(recognize func(Shape) Claim) error {
	s := f.splitter
	found := NoClaim
	var damaged error
	valid, prose := 0, 0
	for size := 0; len(s.ahead) < detectRecords && len(s.ahead)-valid < detectInvalid && size < detectBytes; {
		rec, ok := s.peek()
		if !ok {
			break
		}
		size += len(rec.data)
		shape, ok := ShapeOf(rec.data)
		if !ok && rec.data[0] == '{' {
			if whole, _ := wholeObjects(rec.data); len(whole) > 0 {
				shape, ok = ShapeOf(whole[0])
			}
		}
		switch {
		case ok:
			valid++
			if found != FirmClaim {
				found = max(found, recognize(shape))
			}
			if found == NoClaim && shape.array {
				found = recognizeElements(shape, recognize)
			}
		case rec.data[0] != '{' && rec.data[0] != '[':
			prose++
		case len(s.ahead) == 1:
			damaged = damage(rec)
		}
		if found == FirmClaim && prose == 0 || found != NoClaim && valid > detectInvalid {
			break
		}
	}
	switch {
	case s.err != nil:
		return s.err
	case found != NoClaim && valid > prose:
		return nil
	}
	return cmp.Or(damaged, ErrNoFormat)
}

// recognizeElements is for a log that was gathered into an array, and opens with records that tell nothing.
func recognizeElements(array Shape, recognize func(Shape) Claim) (claim Claim) {
	seen := 0
	for element := range array.Elements() {
		claim = recognize(element)
		if seen++; claim != NoClaim || seen == detectInvalid {
			break
		}
	}
	return claim
}

// damage tells a broken transcript, which must be reported, from a stray file such as JSON with comments.
func damage(rec record) error {
	marks := []string{`"role"`, `"messages"`, `"sessionId"`, `"session_meta"`, `"trajectory"`, `"steps"`, `"spans"`, `"observation"`}
	if !slices.ContainsFunc(marks, func(mark string) bool { return bytes.Contains(rec.data, []byte(mark)) }) {
		return nil
	}
	if fastjson.Valid(rec.data) && !tooDeep(rec.data) {
		return nil
	}
	return rec.fault()
}

// fault says where a record stops being JSON.
func (rec record) fault() error {
	if tooDeep(rec.data) {
		return fmt.Errorf("line %d: nested more than %d levels deep", rec.line, MaxNesting)
	}
	var nothing any
	line := rec.line
	if syntax, ok := errors.AsType[*fastjson.SyntaxError](fastjson.Unmarshal(rec.data, &nothing)); ok {
		line += bytes.Count(rec.data[:min(max(syntax.Offset, 0), int64(len(rec.data)))], []byte("\n"))
	}
	return fmt.Errorf("line %d: not valid JSON, or cut short", line)
}
