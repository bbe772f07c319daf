package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ctxbench/ctxbench/internal/jsonscan"
)

// record is a line, or a value that spans lines, without the space around it.
type record struct {
	data []byte
	line int
	// unterminated is set for a last line with no line end.
	unterminated bool
}

// splitter cuts a file into records. A record is valid until the next one is taken.
type splitter struct {
	ctx context.Context
	in  *bufio.Reader
	err error
	// ahead holds the records that detection has looked at.
	ahead   []record
	lines   int
	started bool
	// spansLines is set for indented JSON. The rest of the file is then in document.
	spansLines bool
	document   record
	long       []byte
	// flatten is set by a reader of JSON Lines, for a log that was gathered into one array.
	flatten bool
	// array is what is left of that array.
	array record
}

func (s *splitter) next() (record, bool) {
	for {
		if element, ok := s.array.nextValue(space + ","); ok && s.ctx.Err() == nil {
			return element, true
		}
		rec, ok := s.nextWhole()
		if !ok || !s.flatten || rec.data[0] != '[' || jsonscan.ValueEnd(rec.data) != len(rec.data) {
			return rec, ok
		}
		s.array = record{data: rec.data[1 : len(rec.data)-1], line: rec.line}
	}
}

func (s *splitter) nextWhole() (record, bool) {
	if len(s.ahead) == 0 {
		return s.take()
	}
	rec := s.ahead[0]
	s.ahead[0], s.ahead = record{}, s.ahead[1:]
	return rec, true
}

// peek takes a record that next will give again.
func (s *splitter) peek() (record, bool) {
	rec, ok := s.take()
	if !ok {
		return rec, false
	}
	if !s.spansLines && len(rec.data) > BufferBytes {
		s.long = nil // the record keeps the buffer
	} else if !s.spansLines {
		rec.data = bytes.Clone(rec.data)
	}
	s.ahead = append(s.ahead, rec)
	return rec, true
}

func (s *splitter) take() (record, bool) {
	for s.err == nil && s.ctx.Err() == nil {
		if s.spansLines {
			return s.document.nextValue(space)
		}
		line := s.readLine()
		if len(line) == 0 {
			break
		}
		s.lines++
		// A mark is left inside a file when files are concatenated.
		data := bytes.TrimPrefix(bytes.TrimSpace(line), []byte("\uFEFF"))
		if len(data) == 0 {
			continue
		}
		if !s.started {
			s.started = true
			if (data[0] == '{' || data[0] == '[') && jsonscan.ValueEnd(data) < 0 {
				data = bytes.Clone(data)
				if s.continues(data) {
					s.readDocument(data)
					continue
				}
				return record{data: data, line: s.lines}, true
			}
		}
		return record{data: data, line: s.lines, unterminated: line[len(line)-1] != '\n'}, true
	}
	return record{}, false
}

// continues tells the first line of a document from a damaged first line of JSON Lines.
func (s *splitter) continues(first []byte) bool {
	next, _ := s.in.Peek(HeadBytes)
	return first[0] == '[' || !bytes.HasPrefix(bytes.TrimLeft(next, "\r\n"), []byte("{")) || first[len(first)-1] == '['
}

var errTooLong = fmt.Errorf("a line or a JSON document is over %d MiB", maxRecord>>20)

func (s *splitter) readLine() []byte {
	line, err := s.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		s.long = append(s.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) && len(s.long) <= maxRecord {
			line, err = s.in.ReadSlice('\n')
			s.long = appendDoubling(s.long, line)
		}
		line = s.long
		if len(line) > maxRecord {
			err = errTooLong
		}
	}
	if err != nil && err != io.EOF {
		s.err = err
		return nil
	}
	return line
}

// appendDoubling leaves less garbage than append, which grows a large slice by a quarter.
func appendDoubling(buf, more []byte) []byte {
	if need := len(buf) + len(more); need > cap(buf) {
		buf = append(make([]byte, 0, max(need, min(2*need, maxRecord+BufferBytes))), buf...)
	}
	return append(buf, more...)
}

func (s *splitter) readDocument(firstLine []byte) {
	doc := bytes.NewBuffer(append(firstLine, '\n'))
	_, s.err = doc.ReadFrom(io.LimitReader(s.in, maxRecord))
	if doc.Len() > maxRecord {
		s.err = errTooLong
	}
	s.spansLines, s.document = true, record{data: doc.Bytes(), line: s.lines}
}

func (r *record) advance(n int) {
	r.line += bytes.Count(r.data[:n], []byte("\n"))
	r.data = r.data[n:]
}

const space = " \t\r\n"

// nextValue takes the first value off a run of them, or all that is left if that value never ends. The separators may stand before it.
func (r *record) nextValue(separators string) (value record, ok bool) {
	r.advance(len(r.data) - len(bytes.TrimLeft(r.data, separators)))
	value = *r
	if end := jsonscan.ValueEnd(r.data); end > 0 {
		value.data = r.data[:end]
	}
	r.advance(len(value.data))
	return value, len(value.data) > 0
}
