package profile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/fixtures"
	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/replay"
	"github.com/ctxbench/ctxbench/simulator"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func message(role estimator.Role, size int) session.Message {
	return session.Message{Measure: estimator.Measure{Role: role, Bytes: 4 * size}, Size: size}
}

// threeCalls is a session on a model that charges, for a million tokens, $3.75 to write the
// cache, $0.30 to read it and $15 for output. The cache has expired by the third call.
func threeCalls() *session.Session {
	thinking := message(estimator.Assistant, 500)
	thinking.Reasoning = 200
	file := message(estimator.Tool, 4000)
	file.Kind, file.Tool = estimator.KindRead, "Read"
	call := func(messages int, at time.Duration, prompt, read, output int) session.Call {
		return session.Call{
			Messages: messages, Replied: true, At: at, Model: "claude-sonnet-4-5",
			Usage: session.Usage{Prompt: prompt, CacheRead: read, CacheWrite: prompt - read, Output: output},
		}
	}
	return &session.Session{
		ID: "one", File: "one.jsonl", Format: "claude-code", Prefix: message(estimator.System, 10_000),
		Has: session.Evidence{Usage: true, Cache: true, Times: true, Text: true},
		Messages: []session.Message{
			message(estimator.User, 1000), thinking, file, message(estimator.Assistant, 100), message(estimator.User, 400),
			message(estimator.Assistant, 100),
		},
		Calls: []session.Call{call(1, 0, 11_000, 0, 500), call(3, time.Second, 15_500, 11_000, 100), call(5, time.Hour, 16_000, 0, 100)},
	}
}

const write, read, output = 3.75e-6, 0.3e-6, 15e-6

func profiled(t *testing.T, sessions ...*session.Session) *Profile {
	t.Helper()
	p, err := Run(t.Context(), sessions, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func costs(contents []Content) map[string]float64 {
	byName := map[string]float64{}
	for _, c := range contents {
		byName[c.Name] = c.CostUSD
	}
	return byName
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 1e-6)); diff != "" {
		t.Error(diff)
	}
}

func TestEveryCallPaysForWhatItCarries(t *testing.T) {
	p := profiled(t, threeCalls())
	same(t, costs(p.ByContent), map[string]float64{
		"prefix":    10_000 * (write + read + write),
		"user":      1000*(write+read+write) + 400*write,
		"reasoning": 200 * (output + 2*write),
		"assistant": 300*(output+2*write) + 100*(output+write) + 100*output,
		"tool:read": 4000 * 2 * write,
	})
	same(t, p.CostUSD, (11_000+4500+16_000)*write+11_000*read+700*output)
	same(t, p.ByTool, []Content{{"Read", 4000 * 2 * write, 8000}})
	same(t, p.CacheMisses, []CacheMiss{{Cause: "expired", Calls: 1, CostUSD: 15_500 * (write - read)}})
	same(t, p.Heaviest, []Result{{Session: "one", Call: 2, Content: "tool:read", Tool: "Read", Tokens: 4000, Calls: 2, CostUSD: 4000 * 2 * write}})
	same(t, p.Timelines[0].Points[2], Sample{3, map[string]int{"prefix": 10_000, "user": 1400, "reasoning": 200, "assistant": 400, "tool:read": 4000}})
}

func TestACompactionEndsTheCharges(t *testing.T) {
	s := threeCalls()
	s.Calls[2].At = 2 * time.Second
	s.Calls[2].Usage = session.Usage{Prompt: 11_400, CacheRead: 10_000, CacheWrite: 1400, Output: 100}
	s.Compactions = []session.Compaction{{Call: 2, Summarizer: session.Usage{Prompt: 15_500, CacheRead: 15_500, Output: 1000}}}
	p := profiled(t, s)
	const request = 15_500*read + 1000*output
	same(t, costs(p.ByContent)["tool:read"], 4000*write)
	same(t, costs(p.ByContent)["summary"], request+1000*write)
	same(t, p.Compactions.SummaryUSD, request)
	same(t, p.CacheMisses, []CacheMiss{{Cause: "compaction", Calls: 1, CostUSD: 1400 * (write - read)}})
	// Of a fold's re-reads, 0.67 calls and 4,500 tokens fall on the next five calls, and one call followed. A reply is 150.
	rereads := 0.67/5*(11_400*read+150*output) + 4500.0/5*write
	same(t, p.Compactions.RereadUSD, rereads)
	same(t, p.Compactions.CostUSD, request+1400*(write-read)+rereads)
	if p.Compactions.Summaries != 1 || p.Compactions.WaitSeconds <= 0 {
		t.Errorf("compactions: %+v", p.Compactions)
	}
}

func TestAPruningEndsTheChargesOfWhatItRemoved(t *testing.T) {
	s := threeCalls()
	s.Calls[2].Usage.Prompt, s.Calls[2].Usage.CacheWrite = 13_000, 13_000
	s.Compactions = []session.Compaction{{Call: 2, Kind: session.Pruning}}
	p := profiled(t, s)
	same(t, costs(p.ByContent)["tool:read"], (4000+1000)*write)
	same(t, p.Compactions.Prunings, 1)
}

func TestASideRequestPaysForTheHistoryOnlyIfItWasSentThat(t *testing.T) {
	for prompt, want := range map[int]float64{500: 500 * 3e-6, 11_000: 0} {
		s := threeCalls()
		s.Side = []session.SideCall{{Call: 1, Kind: session.Advisor, Usage: session.Usage{Prompt: prompt}}}
		same(t, costs(profiled(t, s).ByContent)["system"], want)
	}
}

func TestDroppedReasoningIsNoLongerCharged(t *testing.T) {
	s := threeCalls()
	s.Calls[2].DropsReasoning = true
	s.Calls[2].Usage.Prompt, s.Calls[2].Usage.CacheWrite = 15_800, 15_800
	same(t, costs(profiled(t, s).ByContent)["reasoning"], 200*(output+write))
}

// The prompt charges lazily. Here it is held against charging each token at once.
func TestPromptChargesAsIfTokenByToken(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	p := prompt{}
	var tokens []*account
	want := map[*account]float64{}
	for range 2000 {
		owner, size := &account{}, 1+random.IntN(20)
		p.push(owner, size)
		tokens = append(tokens, slices.Repeat([]*account{owner}, size)...)
		if len(p.segments) > 5 {
			p.cut(len(p.segments) - random.IntN(3)/2)
			tokens = tokens[:p.size()]
		}
		cached := random.IntN(len(tokens) + 1)
		p.charge(estimator.Usage{Prompt: len(tokens), CacheRead: cached},
			simulator.Bill{CacheRead: float64(cached), Uncached: 10 * float64(len(tokens)-cached)})
		for i, owner := range tokens {
			want[owner]++
			if i >= cached {
				want[owner] += 9
			}
		}
	}
	p.cut(0)
	for owner, usd := range want {
		same(t, owner.usd, usd)
	}
}

func TestRealSessionsAddUpToWhatWasRecorded(t *testing.T) {
	input, err := transcript.Read(t.Context(), corpus.Agents(t), transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	recorded, err := replay.Contenders(replay.AsRecorded)
	if err != nil {
		t.Fatal(err)
	}
	result, err := replay.Run(t.Context(), input.Sessions, replay.Options{Policies: recorded, ScoresOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	p := profiled(t, input.Sessions...)
	if want := result.Results[0].CostUSD; math.Abs(p.CostUSD-want) > 1e-3 {
		t.Errorf("the parts add up to %v, and the recording cost %v", p.CostUSD, want)
	}
	for _, timeline := range p.Timelines {
		s := input.Sessions[slices.IndexFunc(input.Sessions, func(s *session.Session) bool { return s.ID == timeline.Session })]
		for _, point := range timeline.Points {
			size := 0
			for _, tokens := range point.Tokens {
				size += tokens
			}
			if want := s.Calls[point.Call-1].Usage.Prompt; want > 0 && math.Abs(float64(size-want)) > 0.01*float64(want) {
				t.Fatalf("%s, call %d: the bands add up to %d, and the provider counted %d", s.File, point.Call, size, want)
			}
		}
	}
}

func BenchmarkRun(b *testing.B) {
	for _, calls := range []int{100, 10_000} {
		b.Run(fmt.Sprint(calls, " calls"), func(b *testing.B) {
			sessions := []*session.Session{fixtures.Generate(1, fixtures.Shape{Calls: calls, Window: 200_000})}
			for b.Loop() {
				if _, err := Run(b.Context(), sessions, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
