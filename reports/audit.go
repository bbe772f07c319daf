package reports

import (
	"io"

	"github.com/ctxbench/ctxbench/internal/audit"
	report "github.com/ctxbench/ctxbench/reports/internal/audit"
)

// WriteAudit writes the checks of `ctxbench audit`, with their evidence and remedies. CSV has a row for each.
func WriteAudit(w io.Writer, f Format, r *audit.Report) error { return report.Write(w, f, r) }
