package trim

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// escapes matches the sequences with which programs colour and draw on a terminal.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\x1b(?:\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b\n]*(?:\a|\x1b\\\\))")
})

// withoutNoise is a command's output with no colours, only the last state of each progress bar, and a count for a line that repeats.
func withoutNoise(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapes().ReplaceAllString(text, "")
	}
	var out strings.Builder
	last, repeats := "", 0
	flush := func() {
		if count := fmt.Sprintf("[the line above %d more times]\n", repeats); repeats*len(last) > 2*len(count) {
			out.WriteString(count)
		} else {
			out.WriteString(strings.Repeat(last, repeats))
		}
	}
	for line := range strings.Lines(text) {
		line = line[strings.LastIndexByte(strings.TrimRight(line, "\r\n"), '\r')+1:]
		if line == last {
			repeats++
			continue
		}
		if repeats > 0 {
			flush()
		}
		out.WriteString(line)
		last, repeats = line, 0
	}
	flush()
	return out.String()
}

// lineNumber is the number in front of a line.
type lineNumber struct {
	// width is its bytes, with the padding and the separator. It is 0 for a line that has none.
	width int
	// landmark is set on the first of a run, and on every tenth. The others can be counted from those.
	landmark bool
}

// numberedLines finds the numbers that tools put before the lines of a file. Only minRun or more that count up are taken for such.
func numberedLines(lines []string) []lineNumber {
	numbers := make([]lineNumber, len(lines))
	start, previous := 0, -1
	endRun := func(end int) {
		if end-start < minRun {
			clear(numbers[start:end])
		}
		start = end
	}
	for i, line := range lines {
		value, width := leadingNumber(line)
		if width == 0 || value != previous+1 {
			endRun(i)
		}
		numbers[i] = lineNumber{width, i == start || value%10 == 0}
		previous = value
	}
	endRun(len(lines))
	return numbers
}

// leadingNumber reads a number such as "   12→", "12\t", "12: " or "00012| ". It returns -2, which no number follows, if there is none.
func leadingNumber(line string) (value, width int) {
	padded := strings.TrimLeft(line, " ")
	rest := strings.TrimLeft(padded, "0123456789")
	for _, separator := range []string{"→", "\t", ": ", "| "} {
		if strings.HasPrefix(rest, separator) {
			if value, err := strconv.Atoi(padded[:len(padded)-len(rest)]); err == nil {
				return value, len(line) - len(rest) + len(separator)
			}
		}
	}
	return -2, 0
}
