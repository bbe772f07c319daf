package cli

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/reports"
)

// formatFlag is --format.
type formatFlag struct{ reports.Format }

func (f *formatFlag) String() string { return string(f.Format) }
func (f *formatFlag) Type() string   { return "FORMAT" }

func (f *formatFlag) Set(name string) (err error) {
	f.Format, err = doc.ParseFormat(name)
	return err
}

func (v *verb) addFormat() {
	v.format.Format = reports.Text
	v.Flags().Var(&v.format, "format", "write the answer as table, markdown, csv or json")
	v.complete("format", func() []string { return []string{"table", "markdown", "csv", "json"} })
}

// addDetail adds --format and --verbose, for a verb whose table is short by default. Other formats have everything anyway.
func (v *verb) addDetail() {
	v.addFormat()
	verbose := v.Flags().BoolP("verbose", "v", false, "also show the detail behind the answer")
	v.PreRun = func(*cobra.Command, []string) {
		if *verbose && v.format.Format == reports.Text {
			v.format.Format = reports.Verbose
		}
	}
}

func (v *verb) addOut(usage string) {
	v.Flags().Var(pathFlag{path: &v.out, folder: true}, "out", usage)
	cobra.CheckErr(v.MarkFlagDirname("out"))
}

// addReport adds the flags of a verb that can save a report.
func (v *verb) addReport(usage string) {
	v.addDetail()
	v.addOut(usage)
	v.Flags().StringVar(&v.title, "title", "", "head the report with `TEXT`")
}

// complete offers a flag's values to the shell.
func (v *verb) complete(flag string, values func() []string) {
	cobra.CheckErr(v.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	}))
}

// countsFlag is a flag that takes a count, a list or a range, and may be repeated.
type countsFlag []int

func (c *countsFlag) String() string { return "" }
func (c *countsFlag) Type() string   { return "N" }

func (c *countsFlag) Set(text string) error {
	values, err := units.Sweep(text)
	for _, value := range values {
		n, err := units.ParseCount(value)
		if err != nil {
			return err
		}
		*c = append(*c, n)
	}
	return err
}

// variants counts those of a route that the flag makes.
func (c *countsFlag) variants() int { return max(1, len(lists.Distinct(*c))) }

// pathFlag is a flag that names a file or a folder.
type pathFlag struct {
	path   *string
	folder bool
}

func (f pathFlag) String() string { return *f.path }
func (f pathFlag) Type() string   { return "PATH" }

// Set refuses an empty name, which is what a script gives for a variable that is not set.
func (f pathFlag) Set(path string) error {
	switch info, err := os.Stat(path); {
	case path == "" || path == "-":
		return errors.New("it needs a path")
	case err == nil && f.folder && !info.IsDir():
		return errors.New("it needs a folder, and that is a file")
	case err == nil && !f.folder && info.IsDir():
		return errors.New("it needs a file, and that is a folder")
	}
	*f.path = path
	return nil
}

const day = 24 * time.Hour

// dateFlag is a day, a moment, or a number of days or weeks ago. Days are those of UTC, so that a command means the same anywhere.
type dateFlag struct {
	text string
	// start and end bound what it names.
	start, end time.Time
}

func (f *dateFlag) String() string { return f.text }
func (f *dateFlag) Type() string   { return "DATE" }

func (f *dateFlag) Set(text string) error {
	f.text = text
	text = strings.ToUpper(strings.TrimSpace(text))
	for unit, length := range map[string]time.Duration{"D": day, "W": 7 * day} {
		digits, hasUnit := strings.CutSuffix(text, unit)
		if n, err := strconv.ParseUint(digits, 10, 12); hasUnit && err == nil {
			f.start = time.Now().UTC().Truncate(day).Add(-time.Duration(n) * length)
			f.end = f.start.Add(day)
			return nil
		}
	}
	for _, form := range []struct {
		layout       string
		months, days int
	}{
		{"2006-1-2", 0, 1}, {"2006/1/2", 0, 1}, {"20060102", 0, 1}, {"2006-01", 1, 0},
		{time.RFC3339, 0, 0}, {"2006-01-02T15:04:05", 0, 0}, {"2006-01-02T15:04", 0, 0}, {"2006-01-02T15:04Z07:00", 0, 0},
	} {
		if t, err := time.Parse(form.layout, strings.Replace(text, " ", "T", 1)); err == nil {
			f.start = t
			f.end = t.AddDate(0, form.months, form.days)
			return nil
		}
	}
	return errors.New("write a day such as 2026-03-01, a time such as 2026-03-01T14:00+01:00, or days ago such as 30d")
}
