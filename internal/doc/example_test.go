package doc_test

import (
	"log"
	"os"

	"github.com/ctxbench/ctxbench/internal/doc"
)

func ExampleTable() {
	table := doc.Table("", "policy", ">served")
	table.Add("guard-compaction", "1,770")
	table.Add("none", "868")
	if err := (doc.Document{table}).Write(os.Stdout, doc.Text); err != nil {
		log.Fatal(err)
	}
	// Output:
	// policy            served
	// ----------------  ------
	// guard-compaction   1,770
	// none                 868
}
