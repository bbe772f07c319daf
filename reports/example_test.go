package reports_test

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"strings"

	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/reports"
)

func ExampleWrite() {
	policies, err := replay.Contenders("none", "guard-compaction")
	if err != nil {
		log.Fatal(err)
	}
	result, err := replay.Run(context.Background(), fixtures.Builtin(), replay.Options{Policies: policies, Windows: []int{128_000}})
	if err != nil {
		log.Fatal(err)
	}
	var report strings.Builder
	if err := reports.Write(&report, reports.Text, result); err != nil {
		log.Fatal(err)
	}
	fmt.Println(regexp.MustCompile("Verdict: .*").FindString(report.String()))
	// Output: Verdict: guard-compaction does best.
}
