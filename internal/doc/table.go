package doc

import (
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/words"
)

// Table is a block with columns, and no rows yet.
func Table(title string, columns ...string) Block { return Block{Title: title, Columns: columns} }

// Add adds a row.
func (part *Block) Add(cells ...string) { part.Rows = append(part.Rows, cells) }

// Limit keeps the first rows of a table. If that is not all, its title says so, and names where the rest can be found.
func (part Block) Limit(rows int, where string) Block {
	if len(part.Rows) > rows {
		part.Title = strings.TrimSpace(part.Title + " (" + words.OutOf(rows, len(part.Rows)) + "; " + where + " has all)")
		part.Rows, part.Styles = part.Rows[:rows], lists.First(part.Styles, rows)
	}
	return part
}

func isNumber(column string) bool { return strings.HasPrefix(column, ">") }
func isProse(column string) bool  { return strings.HasPrefix(column, "~") }

// cells returns the header and then the rows, escaped and all of one length.
func (part *Block) cells(escape func(string) string) [][]string {
	cells := [][]string{lists.Map(part.Columns, func(column string) string { return escape(strings.TrimLeft(column, ">~")) })}
	for _, row := range part.Rows {
		escaped := make([]string, len(part.Columns))
		copy(escaped, lists.Map(row, escape))
		cells = append(cells, escaped)
	}
	return cells
}

func (part *Block) markdownGrid() string {
	rule := lists.Map(part.Columns, func(column string) string {
		if isNumber(column) {
			return "--:"
		}
		return "---"
	})
	rows := slices.Insert(part.cells(markdownText), 1, rule)
	return strings.Join(lists.Map(rows, func(row []string) string { return "| " + strings.Join(row, " | ") + " |" }), "\n")
}
