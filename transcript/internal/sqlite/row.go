package sqlite

import (
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3"

	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Row gives columns by their names. One that is missing or NULL is zero, since most releases of an agent add some.
type Row struct {
	stmt    *sqlite3.Stmt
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

// Decode decodes JSON from a row of a table, whose query selects "rowid AS number". It hands what is
// wrong to report, and returns whether any of the value was read.
func (r *Row) Decode(table string, data []byte, value any, report func(problem string)) bool {
	err := fastjson.Unmarshal(data, value)
	if err == nil {
		return true
	}
	_, wrongType := errors.AsType[*fastjson.UnmarshalTypeError](err)
	problem := "is not valid JSON"
	if wrongType {
		problem = "has a value of the wrong type"
	}
	report(fmt.Sprintf("row %.0f of the table %s %s", r.Number("number"), table, problem))
	return wrongType
}
