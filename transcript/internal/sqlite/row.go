package sqlite

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Row gives columns by their names. One that is missing or NULL is zero, since most releases of an agent add some.
type Row struct {
	stmt    *sqlite3.Stmt
	names   []string
	columns map[string]int
}

// Has reports whether the column has a value.
func (r *Row) Has(column string) bool {
	i, ok := r.columns[column]
	return ok && r.stmt.ColumnType(i) != sqlite3.NULL
}

// Bytes is text or a blob. It is valid until the next row.
func (r *Row) Bytes(column string) []byte {
	if i, ok := r.columns[column]; ok {
		return r.stmt.ColumnRawBlob(i)
	}
	return nil
}

// Text is a copy of Bytes.
func (r *Row) Text(column string) string { return string(r.Bytes(column)) }

// Number is 0 for anything that is no number.
func (r *Row) Number(column string) float64 {
	if i, ok := r.columns[column]; ok {
		return r.stmt.ColumnFloat(i)
	}
	return 0
}

// Count is a number of tokens.
func (r *Row) Count(column string) input.Count { return input.Count(r.Number(column)) }

// Usage reads the columns in which several agents keep the usage of a request.
func (r *Row) Usage() input.Usage {
	c := input.Usage{Input: r.Count("input_tokens"), Output: r.Count("output_tokens"), CacheWrite: r.Count("cache_write_tokens")}
	if r.Has("cache_read_tokens") {
		c.CacheRead = new(r.Count("cache_read_tokens"))
	}
	return c
}

// Rows takes rows that a reader takes in together, such as those of a session. Their queries must select "rowid AS number".
// It keeps them as JSON, so that counts of tokens which the reader misses are found as they are in a file.
// Only Read touches the source, so the rest can be done on another core.
type Rows struct {
	json     []byte
	problems []string
	bytes    int
}

// Add notes the numbers of a row. If value is not nil, it decodes data into that, and reports whether any of it was read.
func (rs *Rows) Add(table string, row *Row, data []byte, value any) bool {
	if value != nil && !rs.Decode(table, row, data, value) {
		return false
	}
	// The word "session" in a key would make sums of the counts under it.
	rs.json = append(append(append(rs.json, `{"`...), strings.TrimPrefix(table, "session_")...), `":{`...)
	for i, name := range row.names {
		if kind := row.stmt.ColumnType(i); kind == sqlite3.INTEGER || kind == sqlite3.FLOAT {
			rs.json = append(append(append(rs.json, '"'), name...), `":`...)
			rs.json = append(strconv.AppendInt(rs.json, row.stmt.ColumnInt64(i), 10), ',')
		}
	}
	rs.json = append(append(append(rs.json, `"data":[`...), data...), "]}}"...)
	return true
}

// Decode is Add for JSON that holds no usage.
func (rs *Rows) Decode(table string, row *Row, data []byte, value any) bool {
	err := fastjson.Unmarshal(data, value)
	_, wrongType := errors.AsType[*fastjson.UnmarshalTypeError](err)
	if wrongType {
		rs.Bad(table, row, "has a value of the wrong type")
	} else if err != nil {
		rs.Bad(table, row, "is not valid JSON")
	}
	rs.bytes += len(data)
	return err == nil || wrongType
}

// Bad notes what is wrong with a row.
func (rs *Rows) Bad(table string, row *Row, problem string) {
	rs.problems = append(rs.problems, fmt.Sprintf("row %.0f of the table %s %s", row.Number("number"), table, problem))
}

// Read reports what was wrong with the rows, and calls read, in which the reader takes them in. It leaves the rows empty.
func (rs *Rows) Read(src *build.Source, read func()) {
	for _, problem := range rs.problems {
		src.Bad(problem)
	}
	src.Examine(rs.json, read)
	src.Advance(rs.bytes)
	*rs = Rows{json: rs.json[:0]}
}
