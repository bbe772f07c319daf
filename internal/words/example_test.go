package words_test

import (
	"fmt"

	"github.com/ctxbench/ctxbench/internal/words"
)

func ExampleLine() {
	fmt.Println(words.Line("log\x1b[2J\n.jsonl"))
	// Output: log\x1b[2J\n.jsonl
}
