package doc

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwarp"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/ctxbench/ctxbench/internal/words"
)

// LineWidth is the number of terminal columns that text output fits in.
const LineWidth = 100

// narrowestProse is how far prose is squeezed before other columns are: room for the longest name of a preset.
const narrowestProse = 17

// wrap breaks a line at spaces, and a word that is still too long after the punctuation of a spec or a file name.
func wrap(line string, limit int) []string {
	if ansi.StringWidth(line) <= limit {
		return []string{line}
	}
	lines, _ := twwarp.WrapString(line, limit)
	return strings.Split(ansi.Wrap(strings.Join(lines, "\n"), limit, ":,/"), "\n")
}

func (part *Block) textGrid() (string, error) {
	cells := part.cells(words.Line)
	widths, gap := part.fit(cells)
	rule := make([]string, len(widths))
	alignment := make(tw.Alignment, len(widths))
	for c, column := range part.Columns {
		rule[c] = strings.Repeat("-", widths[c])
		alignment[c] = tw.AlignLeft
		if isNumber(column) {
			alignment[c] = tw.AlignRight
		}
	}
	headerHeight := height(cells[0], widths)
	for r, row := range cells {
		for c, cell := range row {
			lines := wrap(cell, widths[c])
			if r == 0 { // a header's cells stand on the rule
				lines = append(make([]string, headerHeight-len(lines)), lines...)
			}
			row[c] = strings.Join(lines, "\n")
		}
	}

	var grid strings.Builder
	writer := tablewriter.NewTable(&grid,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders: tw.BorderNone, Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: strings.Repeat(" ", gap), Overwrite: true}),
		tablewriter.WithAlignment(alignment), tablewriter.WithRowAutoWrap(tw.WrapNone), tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithTrimLine(tw.Off))
	if err := writer.Bulk(slices.Insert(cells, 1, rule)); err != nil {
		return "", err
	}
	err := writer.Render()
	var lines []string
	for line := range strings.Lines(grid.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return strings.Join(lines, "\n"), err
}

// height is the number of lines that a row takes.
func height(row []string, widths []int) int {
	lines := 1
	for c, cell := range row {
		lines = max(lines, len(wrap(cell, widths[c])))
	}
	return lines
}

// fit chooses the widths of the columns and of the gap between them. Each column starts as wide as its widest cell,
// or its header's longest word. Until the line fits, it wraps prose, then narrows the gaps, then wraps whatever is widest.
func (part *Block) fit(cells [][]string) (widths []int, gap int) {
	widths = make([]int, len(part.Columns))
	gap = 2
	excess := gap*(len(widths)-1) - LineWidth
	for c := range widths {
		widths[c] = 1
		for _, row := range cells[1:] {
			widths[c] = max(widths[c], ansi.StringWidth(row[c]))
		}
		for word := range strings.FieldsSeq(strings.ReplaceAll(cells[0][c], "/", "/ ")) {
			widths[c] = max(widths[c], ansi.StringWidth(word))
		}
		widths[c] = min(widths[c], LineWidth)
		excess += widths[c]
	}
	excess = squeeze(widths, excess, func(c int) int {
		if !isProse(part.Columns[c]) {
			return 0
		}
		return widths[c] - narrowestProse
	})
	if excess > 0 {
		gap = 1
		excess -= len(widths) - 1
	}
	excess = squeeze(widths, excess, func(c int) int { return widths[c] - 2 }) // a wide character takes 2
	return lowerHeader(cells[0], widths, -excess), gap
}

// squeeze takes from the column with most slack until there is no excess or no slack, and returns the excess.
func squeeze(widths []int, excess int, slack func(c int) int) int {
	for ; excess > 0; excess-- {
		loosest := 0
		for c := range widths {
			if slack(c) > slack(loosest) {
				loosest = c
			}
		}
		if slack(loosest) <= 0 {
			break
		}
		widths[loosest]--
	}
	return excess
}

// lowerHeader spends spare columns on giving the header as few lines as they allow.
func lowerHeader(header []string, widths []int, spare int) []int {
	for lines := 1; lines < height(header, widths); lines++ {
		wider, left := slices.Clone(widths), spare
		for c, name := range header {
			for ; left >= 0 && len(wrap(name, wider[c])) > lines; left-- {
				wider[c]++
			}
		}
		if left >= 0 {
			return wider
		}
	}
	return widths
}
