package build_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestEvenSessionIsSizedExactly(t *testing.T) {
	s := logtest.OnlySession(t, logtest.NewPiScript("even").Turns(1, 60))
	logtest.WantSame(t, "prefix", s.Prefix, session.Message{Measure: estimator.Measure{Role: estimator.System, Bytes: 4000}, Size: 1000})
	logtest.WantSame(t, "sizes", logtest.MessageSizes(s), slices.Repeat([]int{1000}, 120))
	logtest.WantSame(t, "last call's time", s.Calls[59].At, 118*time.Second)
	logtest.WantSame(t, "evidence", s.Has, session.Evidence{Usage: true, Cache: true, Times: true, Text: true, Needs: true, Edits: true})
}

func TestGrowthIsShared(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 280, 560))); err != nil {
		t.Fatal(err)
	}
	screenshot := logtest.Fields{"type": "image", "data": base64.StdEncoding.EncodeToString(picture.Bytes())}
	// Each case goes on from three even turns: a prompt of 6,000 and a reply of 1,000.
	for _, tc := range []struct {
		name    string
		more    func(*logtest.PiScript)
		sizes   []int
		prompts []int
	}{
		{"results by bytes", func(p *logtest.PiScript) {
			p.Result(logtest.Prose(100)).Result(logtest.Prose(300)).Reply(7800, 10)
		}, []int{1000, 200, 600, 10}, []int{7800}},
		{"a placeholder output count is not believed", func(p *logtest.PiScript) {
			p.User(logtest.Prose(100)).Reply(7100, 1, logtest.TextBlock(logtest.Prose(500))).User(logtest.Prose(100)).Reply(7700, 10)
		}, []int{1000, 100, 500, 100, 10}, []int{7100, 7700}},
		{"hidden reasoning weighs its output count", func(p *logtest.PiScript) {
			p.User(logtest.Prose(100)).Reply(7100, 900, logtest.Fields{"type": "thinking"}, logtest.TextBlock(logtest.Prose(50))).Result(logtest.Prose(100)).Reply(8100, 10)
		}, []int{1000, 100, 900, 100, 10}, []int{7100, 8100}},
		{"an image by its 10 by 20 cells", func(p *logtest.PiScript) {
			p.Result([]logtest.Fields{screenshot}).Result(logtest.Prose(300)).Reply(7500, 10)
		}, []int{1000, 200, 300, 10}, []int{7500}},
		{"a call with no usage", func(p *logtest.PiScript) {
			p.User(logtest.Prose(100)).Reply(0, 0, logtest.TextBlock(logtest.Prose(200))).User(logtest.Prose(300)).Reply(7600, 10)
		}, []int{1000, 100, 200, 300, 10}, []int{7100, 7600}},
		{"a shrink leaves new messages their size", func(p *logtest.PiScript) {
			p.User(logtest.Prose(100)).Reply(4600, 10)
		}, []int{1000, 100, 10}, []int{4600}},
		{"a compaction is undone", func(p *logtest.PiScript) {
			p.Compaction().User(logtest.Prose(100)).Reply(1500, 10).User(logtest.Prose(100)).Reply(1610, 10)
		}, []int{1000, 100, 10, 100, 10}, []int{7100, 7210}},
		{"an aborted call counts if billed, and leaves no reply", func(p *logtest.PiScript) {
			p.User(logtest.Prose(100)).Stop("error", 0, 0).Stop("aborted", 7100, 40).User(logtest.Prose(50)).Reply(7150, 10)
		}, []int{1000, 100, 50, 10}, []int{7100, 7150}},
		{"another tokenizer's surplus is no new message's", func(p *logtest.PiScript) {
			p.Model = "claude-opus-4-7"
			p.User(logtest.Prose(100)).Reply(9600, 10)
		}, []int{1000, 100, 500, 2000, 10}, []int{9600}},
		{"nor is its shortfall", func(p *logtest.PiScript) {
			p.Model = "gpt-5.4"
			p.User(logtest.Prose(100)).Reply(6100, 10)
		}, []int{1000, 100, 10}, []int{6100}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			p := logtest.NewPiScript("s").Turns(1, 3)
			tc.more(p)
			s := logtest.OnlySession(t, p)
			logtest.WantSame(t, "sizes", logtest.MessageSizes(s)[5:], tc.sizes)
			logtest.WantSame(t, "prompts", s.Prompts()[3:], tc.prompts)
		})
	}
}

func TestShrinkTakesFromTheNewest(t *testing.T) {
	s := logtest.OnlySession(t, logtest.NewPiScript("s").Turns(1, 3).User(logtest.Prose(100)).Reply(4600, 10))
	logtest.WantSame(t, "shrinks", logtest.EachCall(s, func(c session.Call) int { return c.Shrink }), []int{0, 0, 0, 2500})
}

func TestPrefixFitsEveryPrompt(t *testing.T) {
	s := logtest.OnlySession(t, logtest.NewPiScript("s").User(logtest.Prose(10)).Reply(9000, 100).User(logtest.Prose(10)).Reply(5000, 100))
	if s.Prefix.Size > 5000 || s.Prefix.Size < 4900 {
		t.Errorf("the prefix is %d, want the second prompt less its new message", s.Prefix.Size)
	}
}

func TestTokensAreCountedOnRequest(t *testing.T) {
	p := logtest.NewPiScript("s")
	p.Model = "gpt-5.4"
	in, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: strings.NewReader(p.Turns(1, 2).String()), CountTokens: true})
	if err != nil {
		t.Fatal(err)
	}
	s := in.Sessions[0]
	// A token for each word, and one for the last space.
	logtest.WantSame(t, "tokens", []int{s.Prefix.Tokens, s.Messages[0].Tokens}, []int{1000, 1001})
	logtest.WantSame(t, "evidence", s.Has.Tokens, true)
}

// Whatever a log says, the sizes must add up to its prompts, and each call count once.
func TestRandomLogsAddUp(t *testing.T) {
	refused := 0
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 1))
		amount := func() int { return r.IntN(1 << r.IntN(11)) }
		p, prompt, calls := logtest.NewPiScript("s"), 1+amount()*8, 0
		var tips []any
		var files []string
		for range 1 + r.IntN(40) {
			switch tips = append(tips, p.Tip); r.IntN(20) {
			case 0:
				p.Compaction()
			case 1:
				p.Model = []string{"claude-opus-4-5", "gpt-5.4", "claude-sonnet-4"}[r.IntN(3)]
			case 2:
				p.Tip = tips[r.IntN(len(tips))]
			case 3:
				p.Stop("aborted", prompt, amount())
				calls++
			case 4:
				p.Reply(0, 0, logtest.Fields{"type": "thinking", "thinking": logtest.Prose(amount())})
				calls++
			case 5:
				if files == nil && r.IntN(2) == 0 {
					files = []string{"parent.jsonl", p.String()}
					p = p.Fork("fork")
				}
			case 6, 7, 8:
				p.User(logtest.Prose(amount()))
			case 9, 10, 11:
				p.Result([]logtest.Fields{logtest.TextBlock("row_id " + logtest.Prose(amount())), {"type": "image"}}[:1+r.IntN(2)])
			default:
				prompt = max(1, prompt+4*amount()-3*amount())
				blocks := []logtest.Fields{logtest.PiToolCall(logtest.Fields{"a": "row_id"}), {"type": "thinking", "thinking": logtest.Prose(amount())}}
				p.Reply(prompt, amount(), blocks[r.IntN(2):]...)
				calls++
			}
		}
		p.Reply(prompt, 1)
		t.Run("", func(t *testing.T) {
			if _, err := logtest.TryText(t, p.String()); err != nil && strings.Contains(err.Error(), "resembles pi, but its") {
				refused++ // by chance, its usage cannot be that of its text
				return
			}
			in := logtest.InputOf(t, append(files, "log.jsonl", p.String())...)
			logtest.WantSame(t, "calls", logtest.SumTotals(in.Sessions).Calls, calls+1)
		})
	}
	logtest.WantSame(t, "few are refused", refused < 100, true)
}

// Real logs with lines lost, repeated and moved still give sessions that add up.
func TestCorpusWithLinesDisturbed(t *testing.T) {
	for _, name := range []string{
		"claude-code/inline-sidechains.jsonl", "claude-code/image.jsonl", "codex/v0.58-short.jsonl", "codex/forked-subagent.jsonl",
		"pi/v3-gpt.jsonl",
	} {
		data, err := os.ReadFile(corpus.Path(t, name))
		if err != nil {
			t.Fatal(err)
		}
		for seed := range uint64(6) {
			r := rand.New(rand.NewPCG(seed, 2))
			lines := strings.SplitAfter(string(data), "\n")
			for range 1 << r.IntN(8) {
				i, j := r.IntN(len(lines)), r.IntN(len(lines))
				lines[i], lines[j] = []string{"", lines[i], lines[j]}[r.IntN(3)], lines[i]
			}
			logtest.InputOf(t, "a", strings.Join(lines[r.IntN(len(lines)/2):], ""), "b", strings.Join(lines[:len(lines)*3/4], ""))
		}
	}
}
