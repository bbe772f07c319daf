// Package listing writes what ctxbench has read and what it knows: the output of inspect and list.
package listing

import (
	"io"
	"strings"

	"github.com/ctxbench/ctxbench/internal/doc"
)

// columns makes columns from names, of which ">" aligns one right and "~" marks one as prose.
func columns(names ...string) []doc.Column {
	all := make([]doc.Column, len(names))
	for i, name := range names {
		all[i] = doc.Column{Name: strings.TrimLeft(name, ">~"), Right: name[0] == '>', Wrap: name[0] == '~'}
	}
	return all
}

// writeTables writes tables one under another. CSV holds only the first.
func writeTables(w io.Writer, format doc.Format, tables ...doc.Table) error {
	if format == doc.CSV {
		return tables[0].Write(w, format)
	}
	var document doc.Document
	for _, table := range tables {
		document = append(document, doc.Block{Table: table})
	}
	return document.Write(w, format)
}
