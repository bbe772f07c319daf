package filter

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ctxbench/ctxbench/internal/trim"
)

// longestAnswer is far above any window.
const longestAnswer = 64 << 20

// Command is a filter that is a program, which run starts once for each session. It reads a JSON line for each result, and writes
// one for each. It is sent them all without waiting and then the end of its input, so it may buffer its output.
func Command(run func(ctx context.Context, stdin io.Reader, stdout io.Writer) error, timeout time.Duration) Filter {
	return func(parent context.Context, results []Result) ([]trim.Result, error) {
		if len(results) == 0 {
			return nil, nil
		}
		var stdin bytes.Buffer
		encoder := json.NewEncoder(&stdin)
		encoder.SetEscapeHTML(false)
		for _, r := range results {
			_ = encoder.Encode(r) // what was decoded can be encoded
		}
		ctx, stop := context.WithCancel(parent)
		defer stop()
		watchdog := time.AfterFunc(timeout, stop)
		defer watchdog.Stop()

		output, stdout := io.Pipe()
		exited := make(chan error, 1)
		go func() {
			exited <- run(ctx, &stdin, stdout)
			_ = stdout.Close() // closing a pipe never fails
		}()
		answers, err := readAnswers(output, len(results), func() { watchdog.Reset(timeout) })
		hung := ctx.Err() != nil
		stop()
		_ = output.Close()
		exit := <-exited

		answered := fmt.Sprintf("after answering %d of %d results", len(answers), len(results))
		switch {
		case parent.Err() != nil:
			return nil, parent.Err()
		case hung:
			return nil, fmt.Errorf("it neither answered nor exited for %v, %s; --filter-timeout allows longer", timeout, answered)
		case err != nil:
			return nil, err
		case exit != nil:
			return nil, fmt.Errorf("it ended with %w, %s; its standard error may hold recorded text, so add 2>FILE to see it", exit, answered)
		case len(answers) < len(results):
			return nil, fmt.Errorf("it exited %s: it must write one line for each line that it reads", answered)
		}
		return answers, nil
	}
}

// readAnswers reads up to the end of the output. Its errors never quote that, which may be recorded text.
func readAnswers(output io.Reader, most int, progress func()) (answers []trim.Result, err error) {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, longestAnswer)
	for line := 1; lines.Scan(); line++ {
		var answer struct{ Text *string }
		switch {
		case len(bytes.TrimSpace(lines.Bytes())) == 0:
			continue
		case json.Unmarshal(lines.Bytes(), &answer) != nil || answer.Text == nil:
			return answers, fmt.Errorf(`line %d of its output is not a JSON object with a string "text"`, line)
		case len(answers) == most:
			return answers, fmt.Errorf("it wrote more answers than the %d results that it was sent", most)
		}
		answers = append(answers, trim.Result{{Text: *answer.Text}})
		progress()
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return answers, fmt.Errorf("a line of its output is over %d MiB", longestAnswer>>20)
	}
	return answers, lines.Err()
}
