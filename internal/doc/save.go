package doc

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/ctxbench/ctxbench/internal/plot"
	"github.com/ctxbench/ctxbench/internal/store"
)

// A Report is a document to be saved, with its figures.
type Report struct {
	Title, Summary string
	Document
	// Result is saved beside it as JSON.
	Result any
}

// Save writes report.html, report.md, result.json, each figure as SVG and PNG, and any other files into dir.
// It renders all of them before it writes one, and replaces only what store.WriteFolder allows.
func (r *Report) Save(ctx context.Context, dir string, others ...store.File) error {
	r.Document = r.shown()
	files, err := r.render(ctx)
	if err != nil {
		return err
	}
	// From here on the work is short, and is finished so that the files agree with each other.
	if err := ctx.Err(); err != nil {
		return err
	}
	// A plot of an earlier report would pass for one of this.
	isPlot := func(name string) bool { return path.Ext(name) == ".svg" || path.Ext(name) == ".png" }
	return store.WriteFolder(dir, append(files, others...), isPlot)
}

// drawing is a figure in each of its forms.
type drawing struct{ png, wide, narrow []byte }

// render makes every file in memory, on all cores.
func (r *Report) render(ctx context.Context) ([]store.File, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	start := func(data *[]byte, render func() ([]byte, error)) {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				*data, err = render()
			}
			return err
		})
	}
	var encoded, markdown []byte
	start(&encoded, func() ([]byte, error) { return encodeJSON(r.Result) })
	start(&markdown, r.markdown)
	drawings := make([]drawing, len(r.Document))
	for i, b := range r.Document {
		if f := b.Figure; f != nil {
			start(&drawings[i].png, f.PNG)
			start(&drawings[i].wide, func() ([]byte, error) { return f.SVG(plot.WideWidth) })
			start(&drawings[i].narrow, func() ([]byte, error) { return f.SVG(plot.NarrowWidth) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	page, err := r.html(drawings)
	files := []store.File{{Name: "result.json", Data: encoded}, {Name: "report.md", Data: markdown}, {Name: "report.html", Data: page}}
	for i, b := range r.Document {
		if f := b.Figure; f != nil {
			files = append(files, store.File{Name: f.Name + ".png", Data: drawings[i].png}, store.File{Name: f.Name + ".svg", Data: drawings[i].wide})
		}
	}
	return files, err
}

func (r *Report) markdown() ([]byte, error) {
	var b bytes.Buffer
	fmt.Fprintf(&b, "# %s\n\n%s\n\n", markdownText(r.Title), markdownText(r.Summary))
	err := r.Write(&b, Markdown)
	return b.Bytes(), err
}
