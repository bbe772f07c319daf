package tune

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

var splits = flag.Int("splits", 5, "how often to split each agent's real traces into halves")

func TestTheSafeAnswerIsTheSameOnRandomHalves(t *testing.T) {
	for _, name := range []string{"claude-code", "codex", "opencode", "pi"} {
		input, err := transcript.Read(t.Context(), []string{corpus.Traces(t, name)}, transcript.Options{})
		if err != nil {
			t.Fatal(err)
		}
		seen := map[string]int{}
		safe := func(half []*session.Session) (text string) {
			if advice, _ := advised(t, half, Options{For: name}); len(advice.Answers) > 0 && advice.Answers[0].Name == "recommended" {
				text = advice.Answers[0].Settings.Text
			}
			seen[text]++
			return text
		}
		logs, random, same := input.Sessions, rand.New(rand.NewPCG(1, 2)), 0
		for range *splits {
			random.Shuffle(len(logs), func(i, j int) { logs[i], logs[j] = logs[j], logs[i] })
			if safe(logs[:len(logs)/2]) == safe(logs[len(logs)/2:]) {
				same++
			}
		}
		t.Logf("%s: the same on %d of %d splits: %v", name, same, *splits, seen)
		if 5*same < 4**splits {
			t.Errorf("%s: that is under four in five", name)
		}
	}
}
