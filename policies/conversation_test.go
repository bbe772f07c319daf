package policies_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

func TestAnOverflowKeepsTheHostsErrorAndEndsNothing(t *testing.T) {
	a := newAgent("none", 5000)
	a.turns(t, 2)
	a.add(estimator.User, 1000)
	err := a.call(t.Context(), 1000)
	overflow, ok := errors.AsType[*policies.OverflowError](err)
	if !ok || !errors.Is(err, policies.ErrOverflow) || errors.Is(err, policies.ErrContextLimit) {
		t.Fatalf("error = %v, want an overflow", err)
	}
	check(t, "figures", overflow.Overflow, policies.Overflow{Limit: 5000, Prompt: 6000})
	check(t, "cause", errors.Unwrap(err).Error(), "400: prompt is too long: 6000 tokens > 5000 maximum")
	check(t, "overflows", a.overflows, 5)

	a.limit = 6000
	check(t, "on a larger route, error", a.call(t.Context(), 1000), nil)
}

func TestOtherErrorsAreReturnedAsTheyAre(t *testing.T) {
	for _, want := range []error{
		context.DeadlineExceeded, errors.New("429: too many tokens per minute"), errors.New("connection reset"),
	} {
		a, attempts := newAgent("guard-compaction", 50_000), 0
		a.turns(t, 10)
		a.Send = func(context.Context, []message) (message, policies.Usage, error) {
			attempts++
			return message{}, policies.Usage{}, want
		}
		a.add(estimator.User, 1000)
		check(t, "error", a.call(t.Context(), 1000), want)
		check(t, "attempts and events", attempts+len(a.events), 1)
	}
}

func TestAHostMayReportAnOverflowByType(t *testing.T) {
	a := newAgent("reactive-only", 51_000)
	a.Send = func(ctx context.Context, messages []message) (message, policies.Usage, error) {
		reply, usage, err := a.send(ctx, messages)
		if err != nil {
			err = fmt.Errorf("gateway: %w", &policies.OverflowError{Err: errors.New("code 17")})
		}
		return reply, usage, err
	}
	a.turns(t, 26)
	check(t, "prompt", layout(a.lastSent()), "S 43 44 45 46 47 48 49 50")
}

func TestAnOversizedSessionSettlesOnce(t *testing.T) {
	for _, spec := range []string{"hard-guard", "guard-compaction"} {
		a := newAgent(spec, 20_000)
		a.Route.Reserve = 2000
		a.turns(t, 1)
		a.add(estimator.User, 500)
		a.add(estimator.User, 17_000)
		err := a.call(t.Context(), 1000)
		stop, ok := errors.AsType[*policies.StopError](err)
		if !ok || !errors.Is(err, policies.ErrContextLimit) || errors.Is(err, policies.ErrOverflow) {
			t.Fatalf("%s: error = %v, want a stop", spec, err)
		}
		check(t, "estimate", stop.Estimate, 1000+2000+17_500)
		check(t, "receipt, largest, reserve and window", fmt.Sprint(stop.Pending, stop.Largest, stop.Reserve, stop.Window),
			"[2 3] 3 2000 20000")
		check(t, "notice", strings.Contains(stop.Notice(), "start a new session"), true)

		a.restart(t)
		check(t, "later error", fmt.Sprint(a.call(t.Context(), 1000)), err.Error())
		check(t, "requests, the first turn's included", len(a.sent)+len(a.asked), 1)
		check(t, "events", len(a.events), 1)
	}
}

func TestAStopNamesNoGuessedWindow(t *testing.T) {
	a := newAgent("guard-compaction", 20_000)
	a.noFigures = true
	a.add(estimator.User, 30_000).bytes = 30_000 // believed to be 7,500
	stop, ok := errors.AsType[*policies.StopError](a.call(t.Context(), 1000))
	if !ok || !stop.Rejected || stop.Window != 20_000 || !strings.Contains(stop.Error(), "rejects a request estimated at 8,500") {
		t.Errorf("stop = %#v", stop)
	}
}

func TestCancellation(t *testing.T) {
	t.Run("before the call", func(t *testing.T) {
		a := newAgent("guard-compaction", 5000)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		a.add(estimator.User, 9000) // would be a stop
		check(t, "error", a.call(ctx, 1000), context.Canceled)
		check(t, "requests and events", len(a.sent)+len(a.events), 0)
	})
	for _, spec := range []string{"guard-compaction", "guard-compaction:drop_on_failure=true", "reactive-only"} {
		t.Run("during a summary/"+spec, func(t *testing.T) {
			a := newAgent(spec, 50_000)
			a.turns(t, 19)
			a.add(estimator.User, 12_000) // 51,000 does not fit
			ctx, cancel := context.WithCancel(t.Context())
			a.summarize = func(policies.SummaryRequest, int) (string, error) {
				cancel()
				return "", errors.New("stream closed")
			}
			check(t, "error", a.call(ctx, 1000), context.Canceled)
			check(t, "summary requests", len(a.asked), 1)
			check(t, "events", len(a.events), 0)

			a.limit, a.Route.Window = 100_000, 100_000
			check(t, "next error", a.call(t.Context(), 1000), nil)
			check(t, "next prompt", layout(a.lastSent()), layout(a.log[:39]))
		})
	}
}

func TestZeroValues(t *testing.T) {
	t.Run("no policy is guard-compaction", func(t *testing.T) {
		a := newAgent("none", 51_000)
		a.Policy = nil
		a.turns(t, 30)
		check(t, "overflows and compactions", fmt.Sprint(a.overflows, len(a.events)), "0 1")
	})
	t.Run("the zero policy sends once, and needs only Send and Measure", func(t *testing.T) {
		a := newAgent("none", 3000)
		a.Policy, a.Summarize, a.OnEvent = &policies.Policy{}, nil, nil
		a.Adapter = policies.Adapter[message]{Measure: adapter.Measure}
		a.turns(t, 1)
		a.add(estimator.User, 1000)
		check(t, "overflowed", errors.Is(a.call(t.Context(), 1000), policies.ErrOverflow), true)
		check(t, "overflows", a.overflows, 1)
	})
	t.Run("an empty log, prefix and time", func(t *testing.T) {
		for _, preset := range policies.Presets() {
			a := newAgent(preset.Name, 8192)
			a.Prefix = policies.Measure{}
			_, err := a.Call(t.Context(), nil, time.Time{})
			check(t, preset.Name, err, nil)
		}
	})
}

func TestWhatIsMissingOrWrongIsNamed(t *testing.T) {
	for want, spoil := range map[string]func(a *agent){
		"needs Send":         func(a *agent) { a.Conversation = &policies.Conversation[message]{} },
		"needs Summarize":    func(a *agent) { a.Summarize = nil },
		"needs Adapter.Clip": func(a *agent) { a.Adapter.Clip = nil },
		"reserve of 32000 swallows the window of 16384": func(a *agent) { a.Route.Reserve = 32_000 },
		"reserve of 20000 swallows the window of 16384": func(a *agent) { a.Policy.Reserve = &policies.Amount{Min: 20_000} },
		"ratio 1.5 is outside":                          func(a *agent) { a.Route.Ratio = 1.5 },
		"never checks":                                  func(a *agent) { a.Policy.Check = policies.Off },
		"a count is negative":                           func(a *agent) { a.Policy.Fold.Head = -1 },
		"bias 1000 is outside":                          func(a *agent) { a.Policy.Estimator.Bias = 1000 },
		"over the limit of 100":                         func(a *agent) { a.Policy.Recovery.Retries = 101 },
		"only a replay has":                             func(a *agent) { a.Policy.Estimator.Method = estimator.Exact },
		"needs the token count": func(a *agent) {
			a.Policy.Estimator.Method, a.log[0].tokens = estimator.Tiktoken, 0
		},
	} {
		a := newAgent("guard-compaction", 16_384)
		a.add(estimator.User, 500)
		spoil(a)
		if err := a.call(t.Context(), 100); err == nil || !strings.Contains(err.Error(), want) || len(a.sent) > 0 {
			t.Errorf("error = %v after %d requests, want %q and none", err, len(a.sent), want)
		}
	}
}

func TestACompactionSurvivesARestart(t *testing.T) {
	a := newAgent("guard-compaction:keep=3000", 51_000)
	a.turns(t, 21) // 42,000 is past 40,800
	a.restart(t)
	a.turns(t, 1)
	check(t, "prompt", layout(a.lastSent()), "S 38 39 40 41 42")
	check(t, "summary requests", len(a.asked), 1)
}

func TestTheStateHoldsOnlySummariesInUse(t *testing.T) {
	a := newAgent("guard-compaction", 51_000)
	a.summarize = func(_ policies.SummaryRequest, size int) (string, error) { return "secret" + summaryOf(size), nil }
	a.turns(t, 21)
	check(t, "failure", a.saw(policies.SummaryFailed)[0].Err.Error(), "the summary is no smaller than what it replaces")
	if state, _ := a.Save(); bytes.Contains(state, []byte("secret")) {
		t.Error("the state holds a summary that was discarded")
	}
}

func TestRestoreRefusesWhatSaveDidNotWrite(t *testing.T) {
	a := newAgent("guard-compaction:keep=3000", 51_000)
	a.turns(t, 21)
	state, _ := a.Save()
	edit := func(from, to string) string { return strings.ReplaceAll(string(state), from, to) }
	for _, c := range [][2]string{
		{"", "reading the state"}, {"{}", "damaged"}, {string(state[:100]), "reading the state"},
		{edit(`"version":2`, `"version":3`), "version 3"},
		{edit(`"from":38`, `"from":39`), "damaged"},
		{edit(`"to":41`, `"to":99`), "damaged"},
		{edit(`"summaries":{"0"`, `"summaries":{"1"`), "damaged"},
	} {
		fresh := newAgent("guard-compaction", 51_000)
		if err := fresh.Restore([]byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("error = %v, want %q", err, c[1])
		}
		check(t, "restoring a good state afterwards", fresh.Restore(state), nil)
	}
	if a.Restore(state) == nil {
		t.Error("a conversation in use was restored")
	}
}

type notes []string

func (n *notes) Message(m policies.Measure) { *n = append(*n, m.Role.String()) }
func (n *notes) Compaction()                { *n = append(*n, "compaction") }
func (n *notes) Call(_ string, _ time.Time, usage policies.Usage) {
	*n = append(*n, fmt.Sprint(usage.Prompt))
}

func TestARecorderHearsOfMessagesCallsAndCompactions(t *testing.T) {
	a, heard := newAgent("ratio-preflight:at=4000,keep=1,summary=off", 20_000), notes{}
	a.Recorder = &heard
	a.turns(t, 2)
	check(t, "notes", fmt.Sprint(heard), "[user 2000 assistant user compaction 2000]")
}

func TestTheInstructionEndsASummaryRequest(t *testing.T) {
	for instruction, want := range map[string]string{"": "In at most 3000 tokens", "Be 100% brief.": "Be 100% brief."} {
		a, texts := newAgent("guard-compaction", 51_000), []string{}
		a.Instruction = instruction
		a.Adapter.User = func(text string) message { texts = append(texts, text); return adapter.User(text) }
		a.turns(t, 21)
		check(t, "the instruction has "+want, strings.Contains(texts[0], want), true)
	}
}

func TestClipText(t *testing.T) {
	text := "start" + strings.Repeat("世界", 200) + "end"
	for limit := estimator.MinClip; limit < len(text); limit++ {
		got := policies.ClipText(text, limit)
		if len(got) > limit || !utf8.ValidString(got) || !strings.Contains(got, "removed") ||
			limit >= 100 && (!strings.HasPrefix(got, "start") || !strings.HasSuffix(got, "end")) {
			t.Fatalf("limit %d: %q", limit, got)
		}
	}
	check(t, "text that fits", policies.ClipText(text, len(text)), text)
	check(t, "text shorter than the marker", policies.ClipText("short", 0), "short")
}

func TestClipJSONKeepsTheShapeAndCutsTheLongest(t *testing.T) {
	arguments := fmt.Sprintf(`{"content":%q,"line":12345678901234567890,"path":"a<b>.go"}`, strings.Repeat("x", 5000))
	got := policies.ClipJSON(arguments, 200)
	check(t, "it is JSON", json.Valid([]byte(got)), true)
	check(t, "the rest stays", strings.HasSuffix(got, `x","line":12345678901234567890,"path":"a<b>.go"}`), true)
	check(t, "bytes of content that stay, beside the path's 7 and the marker's 45", strings.Count(got, "x")-1, 200-7-45) // one x is in the marker
	check(t, "arguments that fit", policies.ClipJSON(arguments, 6000), arguments)
}

func TestImportersLinkNothingElse(t *testing.T) {
	const module = "github.com/ctxbench/ctxbench/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	linked := strings.Fields(string(out))
	check(t, "lists the package itself", slices.Contains(linked, module+"policies"), true)
	for _, path := range linked {
		check(t, path+" is in this module", strings.HasPrefix(path, module), true)
	}
}

// BenchmarkCall times a call on 1,000 messages and 1 MB, all of which it hashes, beside encoding them once, as any SDK must.
func BenchmarkCall(b *testing.B) {
	const length, calls = 1000, 20 // on one conversation, so that its history stays near that length
	a := newTextAgent("guard-compaction", 1_000_000)
	for i := range length + 2*calls + 1 {
		a.history = append(a.history, a.message(estimator.Role(i%2), 250))
	}
	a.Send = func(_ context.Context, messages []textMessage) (textMessage, policies.Usage, error) {
		return textMessage{}, policies.Usage{Prompt: 250 * len(messages), Output: 250}, nil
	}
	b.Run("call", func(b *testing.B) {
		var c policies.Conversation[textMessage]
		for i := 0; b.Loop(); i++ {
			if i%calls == 0 {
				b.StopTimer()
				c = *a.Conversation
				_, _ = c.Call(b.Context(), a.history[:length-1], a.now) // the timed call would fail too
				b.StartTimer()
			}
			if _, err := c.Call(b.Context(), a.history[:length+1+i%calls*2], a.now); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("json.Marshal", func(b *testing.B) {
		for b.Loop() {
			if _, err := json.Marshal(a.history[:length]); err != nil {
				b.Fatal(err)
			}
		}
	})
}
