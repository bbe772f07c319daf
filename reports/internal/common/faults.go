package common

import (
	"cmp"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
)

// Faults writes what [judge.Faults] lists: "2 overflows and 1 false stop", or "no fault".
func Faults(faults []judge.Fault) string {
	counts := lists.Map(faults, func(f judge.Fault) string { return units.Count(f.Count) + " " + words.Agree(f.Count, f.One, f.Many) })
	return cmp.Or(words.Join(counts), "no fault")
}
