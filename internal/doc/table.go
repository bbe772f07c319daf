package doc

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

// Table is rows of plain text. Write escapes them for each format, so callers never do.
type Table struct {
	Title   string
	Columns []Column
	// Rows may be shorter than Columns. Cells past the last column are left out.
	Rows [][]string
	// Notes are sentences that follow the rows.
	Notes []string
}

// Column describes one column of a Table.
type Column struct {
	Name string
	// Right aligns the column as numbers are.
	Right bool
	// Wrap marks prose, which is the first to be wrapped when the table is too wide.
	Wrap bool
}

// Left is a column of names.
func Left(name string) Column { return Column{Name: name} }

// Wrapped is a column of prose.
func Wrapped(name string) Column { return Column{Name: name, Wrap: true} }

// Right is columns of numbers.
func Right(names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{Name: name, Right: true}
	}
	return columns
}

// Write writes the table, in any format but JSON. Text fits 100 columns. CSV has no title or notes.
// A table with no columns is only its title and notes.
func (t Table) Write(w io.Writer, f Format) error {
	switch f {
	case CSV:
		return csv.NewWriter(w).WriteAll(t.cells(csvText))
	case JSON:
		return errors.New("a table holds only text: write its values with WriteJSON")
	default:
		return Document{{Table: t}}.Write(w, f)
	}
}

// cells returns the header and then the rows, escaped and all of one length.
func (t Table) cells(escape func(string) string) [][]string {
	cells := make([][]string, 1+len(t.Rows))
	for _, column := range t.Columns {
		cells[0] = append(cells[0], escape(column.Name))
	}
	for i, row := range t.Rows {
		cells[i+1] = make([]string, len(t.Columns))
		for c := range min(len(row), len(t.Columns)) {
			cells[i+1][c] = escape(row[c])
		}
	}
	return cells
}

func (t Table) markdownGrid() string {
	rule := make([]string, len(t.Columns))
	for c, column := range t.Columns {
		rule[c] = "---"
		if column.Right {
			rule[c] = "--:"
		}
	}
	var lines []string
	for _, row := range slices.Insert(t.cells(markdownText), 1, rule) {
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	return strings.Join(lines, "\n")
}
