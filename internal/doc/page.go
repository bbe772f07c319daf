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

// The types that the template sees.
type (
	pageView struct {
		Title, Summary, Policy string
		Style                  template.CSS
		Blocks                 []blockView
	}
	blockView struct {
		Heading, Anchor, Title  string
		Header                  []cellView
		Rows                    []rowView
		Notes, Bullets, Support []string
		Answer, Code            string
		Figure                  *figureView
	}
	rowView struct {
		Class string
		Cells []cellView
	}
	cellView   struct{ Class, Text string }
	figureView struct {
		Name, Title, Caption string
		Wide                 template.URL
		Narrow               template.Srcset
	}
)

// html renders the page. There is a drawing for each block.
//
// The page has no script, and its plots are images, in which a browser runs and fetches nothing.
func (r *Report) html(drawings []drawing) ([]byte, error) {
	style := strings.ReplaceAll(pageStyle, "\r", "") // a browser hashes it so, however it was checked out
	for i, hue := range plot.Hues {
		style += fmt.Sprintf(".hue%d { --hue: #%06x; }\n", i, uint32(hue))
	}
	hash := sha256.Sum256([]byte(style))
	view := pageView{
		Title: r.Title, Summary: r.Summary, Style: template.CSS(style),
		Policy: "default-src 'none'; img-src data:; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) +
			"'; base-uri 'none'; form-action 'none'",
	}
	for i := range r.Document {
		view.Blocks = append(view.Blocks, r.Document[i].view())
	}
	r.embedFigures(view.Blocks, drawings)
	page, err := template.New("page").Funcs(template.FuncMap{"split": strings.SplitAfter}).Parse(strings.ReplaceAll(pageTemplate, "\r", ""))
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = page.Execute(&b, view)
	return b.Bytes(), err
}

// figureBudget is the most bytes of SVG in a page, which keeps it under 5 MB once they are encoded.
const figureBudget = 3_000_000

// embedFigures puts the figures in their blocks, as far as there is room: the wide ones first, then those for phones.
func (r *Report) embedFigures(blocks []blockView, drawings []drawing) {
	room := figureBudget
	url := func(svg []byte) string {
		if len(svg) > room {
			return ""
		}
		room -= len(svg)
		return "data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg)
	}
	for i, b := range r.Document {
		if f := b.Figure; f != nil {
			blocks[i].Figure = &figureView{Name: f.Name, Title: pageText(f.Title), Caption: pageText(f.Caption), Wide: template.URL(url(drawings[i].wide))}
		}
	}
	for i, b := range r.Document {
		if b.Figure != nil {
			blocks[i].Figure.Narrow = template.Srcset(url(drawings[i].narrow))
		}
	}
}

// longestShown bounds a cell or a sentence on the page, well above any that real names make.
const longestShown = 2000

func pageText(text string) string { return words.Line(words.Clip(text, longestShown)) }

func pageTexts(texts []string) []string {
	safe := make([]string, len(texts))
	for i, text := range texts {
		safe[i] = pageText(text)
	}
	return safe
}

func (part *Block) view() blockView {
	v := blockView{Heading: pageText(part.Heading), Title: pageText(part.Title), Code: strings.Join(part.codeLines(), "\n")}
	v.Anchor = strings.NewReplacer(" ", "-", "'", "", "?", "").Replace(strings.ToLower(part.Heading))
	v.Notes, v.Bullets = pageTexts(part.Notes), pageTexts(part.Bullets)
	if len(part.Verdict) > 0 {
		v.Answer, v.Support = pageText(part.Verdict[0]), pageTexts(part.Verdict[1:])
	}
	for i, cells := range part.cells(pageText) {
		var row rowView
		for c, text := range cells {
			row.Cells = append(row.Cells, cellView{cellClass(part.Columns[c], text), text})
		}
		if i == 0 {
			v.Header = row.Cells
			continue
		}
		if part.Styles != nil {
			row.Class = part.Styles[i-1].class()
		}
		v.Rows = append(v.Rows, row)
	}
	return v
}

func (s RowStyle) class() string {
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

func cellClass(column Column, text string) string {
	switch {
	case column.Right && strings.HasPrefix(text, UnequalMark):
		return "number unequal"
	case column.Right:
		return "number"
	case column.Wrap:
		return "prose"
	}
	return "name"
}
