package trim_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/trim"
)

// file is the lines from one number up to another, each written with a format that takes the number twice.
func file(format string, from, to int) string {
	var text strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&text, format+"\n", n, n)
	}
	return text.String()
}

const plain, numbered = "value_%d = compute(%d)", "%6d→statement number %d"

func TestARepeatedRunBecomesAPointerBetweenItsEnds(t *testing.T) {
	trimmer := trim.New(false)
	trimmer.Add(3, estimator.KindRead, file(plain, 0, 40))
	again := "new first line\n" + file(plain, 10, 30) + "new last line"
	result := trimmer.Add(5, estimator.KindRead, again)
	want := "new first line\n" + file(plain, 10, 11) +
		"[18 lines omitted: an earlier result has them, between the line above and the line below]\n" + file(plain, 29, 30) + "new last line"
	if got := result.Text(func(source int) bool { return source == 3 }); got != want {
		t.Errorf("with its source:\n%s", got)
	}
	if got := result.Text(func(source int) bool { return source != 3 }); got != again {
		t.Errorf("without its source:\n%s", got)
	}
}

func TestShortOrDistantRepeatsStay(t *testing.T) {
	trimmer := trim.New(false)
	trimmer.Add(0, estimator.KindRead, file(plain, 0, 40))
	if short := file(plain, 0, 7); trimmer.Add(1, estimator.KindRead, short).Shortest() != short {
		t.Error("five lines of 21 bytes got a pointer")
	}
	trimmer.Add(2, estimator.KindWeb, strings.Repeat("x", 200_001))
	if far := file(plain, 0, 40); trimmer.Add(3, estimator.KindRead, far).Shortest() != far {
		t.Error("a pointer reaches over 200,000 bytes")
	}
}

func TestNoiseLeavesOnlyACommandsOutput(t *testing.T) {
	noisy := "\x1b[1;32mok\x1b[0m\r\n10%\r50%\r100%\n" + strings.Repeat("waiting for the lock\n", 9) + "a\na\ndone"
	want := "ok\r\n100%\nwaiting for the lock\n[the line above 8 more times]\na\na\ndone"
	if got := trim.New(true).Add(0, estimator.KindShell, noisy).Shortest(); got != want {
		t.Errorf("got %q", got)
	}
	if got := trim.New(true).Add(0, estimator.KindRead, noisy).Shortest(); got != noisy {
		t.Errorf("a file became %q", got)
	}
}

func TestNineInTenLineNumbersGo(t *testing.T) {
	for _, format := range []string{"%6d→", "%d\t", "%d: ", "%05d| "} {
		text, want := "", ""
		for n := 7; n <= 21; n++ {
			number, line := fmt.Sprintf(format, n), fmt.Sprintf("\tline %d\n", n)
			text += number + line
			if n == 7 || n == 10 || n == 20 {
				want += number
			}
			want += line
		}
		if got := trim.New(true).Add(0, estimator.KindRead, text).Shortest(); got != want {
			t.Errorf("%q gives %q", format, got)
		}
		if trim.New(false).Add(0, estimator.KindRead, text).Shortest() != text || trim.New(true).Add(0, estimator.KindShell, text).Shortest() != text {
			t.Errorf("%q: numbers went unasked, or from a command's output", format)
		}
	}
	if few := file(numbered, 1, 6); trim.New(true).Add(0, estimator.KindRead, few).Shortest() != few {
		t.Error("a list of five lost its numbers")
	}
}

func TestARepeatedReminderPointsToTheFirst(t *testing.T) {
	reminder := "\n<system-reminder>\n" + strings.Repeat("Take care. ", 20) + "\n</system-reminder>\n"
	trimmer := trim.New(false)
	if got := trimmer.Add(1, estimator.KindRead, "one"+reminder).Shortest(); got != "one"+reminder {
		t.Errorf("the first became %q", got)
	}
	second := trimmer.Add(2, estimator.KindRead, "two"+reminder)
	if second.Shortest() != "two\n<system-reminder>As in an earlier result.</system-reminder>\n" || second.Longest() != "two"+reminder {
		t.Errorf("the second became %+v", second)
	}
}

// Whichever results a prompt has, every line of each is spelled out in it or in a result before it.
func TestNoLineIsLostInAnyPrompt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pointers := 0
	for range 100 {
		trimmer, prompt, has := trim.New(false), "", map[int]bool{}
		for n := range 12 {
			from := random.IntN(80)
			text := file(numbered, from, from+random.IntN(60))
			result := trimmer.Add(n, estimator.KindRead, text)
			if has[n] = random.IntN(3) > 0; !has[n] {
				continue
			}
			prompt += result.Text(func(source int) bool { return has[source] })
			for line := range strings.Lines(text) {
				if !strings.Contains(prompt, line) {
					t.Fatalf("result %d lost %q", n, line)
				}
			}
		}
		pointers += strings.Count(prompt, "omitted")
	}
	if pointers < 100 {
		t.Errorf("only %d pointers were tried", pointers)
	}
}
