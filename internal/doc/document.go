// Package doc renders a document for a terminal, as Markdown and as a page, and saves it with its plots.
// It knows nothing of what a report says. Every text is escaped for each format here, so callers never escape.
package doc

import (
	"io"
	"strings"

	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
)

// A Document is what a report says, in order.
type Document []Block

// A Block is shown in the order of its fields. Any of them may be empty. One that has columns but no rows is left out whole.
type Block struct {
	// Heading opens a section, and Title names this block.
	Heading, Title string
	// Columns names those of a table. A name that starts with > is a column of numbers, which is aligned
	// to the right. One that starts with ~ is prose, which is the first to be wrapped when the table is too wide.
	Columns []string
	// Rows may be shorter than Columns. Cells past the last column are left out.
	Rows [][]string
	// Styles has an item for each row, or none. Only a page shows them.
	Styles []RowStyle
	// Notes are sentences, each on a line of its own.
	Notes   []string
	Bullets []string
	// Verdict is a conclusion: its first sentence is the answer, and the others support it.
	Verdict []string
	// Code is shown whole, to be copied. It may have several lines.
	Code string
	// Figure is left out in a terminal.
	Figure *plot.Figure
}

// RowStyle ties a row to its line or bar in the plots.
type RowStyle struct {
	// Hue is the argument of plot.Hue.
	Hue int
	// Chosen marks the row that the verdict names, and Reference one that is only there for scale.
	Chosen, Reference bool
}

// Prose is a block of sentences.
func Prose(sentences ...string) Block { return Block{Notes: sentences} }

// Section puts a heading over some blocks, unless they are all empty.
func Section(heading string, blocks ...Block) Document {
	if blocks = Document(blocks).shown(); len(blocks) == 0 {
		return nil
	}
	return append(Document{{Heading: heading}}, blocks...)
}

// shown leaves out the blocks that have nothing to show.
func (d Document) shown() Document {
	return lists.Filter(d, func(b Block) bool {
		if len(b.Columns) > 0 {
			return len(b.Rows) > 0
		}
		return b.Heading+b.Title+b.Code != "" || len(b.Notes)+len(b.Bullets)+len(b.Verdict) > 0 || b.Figure != nil
	})
}

// Write writes the document as Text or Markdown.
func (d Document) Write(w io.Writer, f Format) error {
	if f != Text && f != Verbose && f != Markdown {
		return unknownFormat(f)
	}
	var b strings.Builder
	for _, part := range d.shown() {
		if f == Markdown {
			part.renderMarkdown(&b)
		} else if err := part.renderText(&b); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (part *Block) renderText(b *strings.Builder) error {
	wrappedLines(b, part.Heading)
	wrappedLines(b, part.Title)
	if len(part.Columns) > 0 {
		grid, err := part.textGrid()
		if err != nil {
			return err
		}
		paragraph(b, grid)
	}
	wrappedLines(b, part.Notes...)
	wrappedLines(b, part.Bullets...)
	wrappedLines(b, part.Verdict...)
	if part.Code != "" {
		b.WriteString("\n  " + strings.Join(part.codeLines(), "\n  ") + "\n")
	}
	return nil
}

func (part *Block) renderMarkdown(b *strings.Builder) {
	if part.Heading != "" {
		paragraph(b, "## "+markdownText(part.Heading))
	}
	if part.Title != "" {
		paragraph(b, "### "+markdownText(part.Title))
	}
	if len(part.Columns) > 0 {
		paragraph(b, part.markdownGrid())
	}
	for _, note := range part.Notes {
		paragraph(b, markdownText(note))
	}
	bullets := lists.Map(part.Bullets, func(bullet string) string { return "- " + markdownText(bullet) })
	paragraph(b, strings.Join(bullets, "\n"))
	if len(part.Verdict) > 0 {
		support := markdownText(strings.Join(part.Verdict[1:], " "))
		paragraph(b, strings.TrimSpace("**"+markdownText(part.Verdict[0])+"** "+support))
	}
	if part.Code != "" {
		fence := "```"
		for strings.Contains(part.Code, fence) {
			fence += fence
		}
		paragraph(b, fence+"\n"+strings.Join(part.codeLines(), "\n")+"\n"+fence)
	}
	if f := part.Figure; f != nil {
		paragraph(b, "!["+markdownText(f.Title)+"]("+f.Name+".png)")
		paragraph(b, markdownText(f.Caption))
	}
}

func (part *Block) codeLines() []string {
	return lists.Map(strings.Split(strings.TrimRight(part.Code, "\n"), "\n"), words.Line)
}

// paragraph appends text, if there is any, after a blank line unless it comes first.
func paragraph(b *strings.Builder, text string) {
	if text == "" {
		return
	}
	if b.Len() > 0 {
		b.WriteByte('\n')
	}
	b.WriteString(text + "\n")
}

// wrappedLines appends one paragraph in which each text starts a line.
func wrappedLines(b *strings.Builder, texts ...string) {
	var lines []string
	for _, text := range texts {
		lines = append(lines, wrap(words.Line(text), LineWidth)...)
	}
	paragraph(b, strings.Join(lines, "\n"))
}
