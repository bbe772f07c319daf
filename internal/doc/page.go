package doc

import (
	"bytes"
	"crypto/sha256"
	_ "embed" // for the page's template and style
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"

	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/words"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
)

// pageFunctions are what the template needs beyond the fields of a Block. Every text of a user passes through pageText.
var pageFunctions = template.FuncMap{
	"text":      pageText,
	"split":     strings.SplitAfter,
	"cellClass": cellClass,
	"cells":     func(b Block) [][]string { return b.cells(pageText) },
	"code":      func(b Block) string { return strings.Join(b.codeLines(), "\n") },
	"anchor":    func(heading string) string { return anchorText.Replace(strings.ToLower(heading)) },
}

var anchorText = strings.NewReplacer(" ", "-", "'", "", "?", "")

// html renders the page. There is a drawing for each block.
//
// The page has no script, and its plots are images, in which a browser runs and fetches nothing.
func (r *Report) html(drawings []drawing) ([]byte, error) {
	style := strings.ReplaceAll(pageStyle, "\r", "") // a browser hashes it so, however it was checked out
	for i, hue := range plot.Hues {
		style += fmt.Sprintf(".hue%d { --hue: #%06x; }\n", i, uint32(hue))
	}
	hash := sha256.Sum256([]byte(style))
	policy := "default-src 'none'; img-src data:; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) +
		"'; base-uri 'none'; form-action 'none'"
	page, err := template.New("page").Funcs(pageFunctions).Parse(strings.ReplaceAll(pageTemplate, "\r", ""))
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = page.Execute(&b, map[string]any{"Report": r, "Policy": policy, "Style": template.CSS(style), "Images": embedded(drawings)})
	return b.Bytes(), err
}

// figureBudget is the most bytes of SVG in a page, which keeps it under 5 MB once they are encoded.
const figureBudget = 3_000_000

// image is a figure as a page holds it. Either form is empty if the page has no room for it.
type image struct {
	Wide   template.URL
	Narrow template.Srcset
}

// embedded turns drawings into data URLs as far as there is room: the wide ones first, then those for phones.
func embedded(drawings []drawing) []image {
	room := figureBudget
	url := func(svg []byte) string {
		if len(svg) > room {
			return ""
		}
		room -= len(svg)
		return "data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg)
	}
	images := make([]image, len(drawings))
	for i, d := range drawings {
		images[i].Wide = template.URL(url(d.wide))
	}
	for i, d := range drawings {
		images[i].Narrow = template.Srcset(url(d.narrow))
	}
	return images
}

// longestShown bounds a cell or a sentence on the page, well above any that real names make.
const longestShown = 2000

func pageText(text string) string { return words.Line(words.Clip(text, longestShown)) }

// Class is the CSS class of the row.
func (s RowStyle) Class() string {
	switch class := fmt.Sprintf("policy hue%d", s.Hue%len(plot.Hues)); {
	case s.Chosen:
		return class + " chosen"
	case s.Reference:
		return "policy reference"
	default:
		return class
	}
}

// UnequalMark goes before a figure that cannot be compared with the others of its column. A page greys it.
const UnequalMark = "* "

func cellClass(column, text string) string {
	switch {
	case isNumber(column) && strings.HasPrefix(text, UnequalMark):
		return "number unequal"
	case isNumber(column):
		return "number"
	case isProse(column):
		return "prose"
	}
	return "name"
}
