package doc_test

import (
	"log"
	"os"

	"github.com/ctxbench/ctxbench/internal/doc"
)

func ExampleTable_Write() {
	table := doc.Table{
		Columns: []doc.Column{{Name: "policy"}, {Name: "served", Right: true}},
		Rows:    [][]string{{"guard-compaction", "1,770"}, {"none", "868"}},
	}
	if err := table.Write(os.Stdout, doc.Text); err != nil {
		log.Fatal(err)
	}
	// Output:
	// policy            served
	// ----------------  ------
	// guard-compaction   1,770
	// none                 868
}
