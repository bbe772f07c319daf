package simulator_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/simulator"
)

type (
	span   = estimator.Span
	prompt = estimator.Prompt
)

// plain states every rule: a window of 100,000 on the input, and the longest common prefix cached for ever.
func plain() simulator.Spec {
	return simulator.Spec{
		Model: "test-model", Window: 100_000, OutputReserve: new(0), Limit: "input", Errors: "anthropic", Reasoning: "kept",
		Cache: simulator.CacheSpec{
			Kind: "prefix", Minimum: new(0), Interval: new(0), Lookback: new(0), Lifetime: new(time.Duration(0)), Output: new(false),
		},
		Prices: simulator.PriceSpec{Input: new(1.0), Output: new(5.0), CacheRead: new(0.1), CacheWrite: new(1.0)},
	}
}

// bench is a provider with a prefix of 1,000 tokens, on one route.
type bench struct {
	*simulator.Provider
	route *simulator.Route
	now   time.Duration
}

func resolved(t *testing.T, spec simulator.Spec) *simulator.Route {
	t.Helper()
	route, err := spec.Resolve(simulator.Recording{})
	if err != nil {
		t.Fatal(err)
	}
	return route
}

func newBench(t *testing.T, change func(*simulator.Spec)) *bench {
	t.Helper()
	spec := plain()
	if change != nil {
		change(&spec)
	}
	return &bench{Provider: simulator.NewProvider(1000, nil, 1), route: resolved(t, spec)}
}

// add appends messages of 1,000 tokens: u is a user's, a a reply, t a tool result,
// s a system message, and r a reply of which 600 tokens are reasoning.
func (b *bench) add(roles string) *bench {
	for _, role := range roles {
		i := strings.IndexRune("uatsur", role)
		b.Append(estimator.Measure{Role: estimator.Role(i % 4), Bytes: 4000}, 1000, 600*(i/5))
	}
	return b
}

// send makes an agent request for some spans, or with none for the whole log.
func (b *bench) send(spans ...span) simulator.Response {
	if spans == nil {
		spans = prompt{{To: b.Sizes().Len()}}
	}
	return b.Send(b.route, simulator.Request{Prompt: spans, At: b.now, Output: b.route.Reserve})
}

// summary is a new one of 100 tokens.
func (b *bench) summary(from, to int) span {
	return span{From: from, To: to, Form: estimator.Summary, Handle: b.AddSummary(100)}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func reads(t *testing.T, what string, got simulator.Response, tokens int, miss cachemiss.Cause) {
	t.Helper()
	if got.Rejection != nil || got.Usage.CacheRead != tokens || got.Miss != miss {
		t.Errorf("%s: read %d (%q, rejection %v), want %d (%q)", what, got.Usage.CacheRead, got.Miss, got.Rejection, tokens, miss)
	}
}

func TestWindowRules(t *testing.T) {
	for _, c := range []struct {
		limit        string
		cap, largest int
	}{{"input", 0, 10_000}, {"input+output", 0, 8000}, {"input-cap", 6000, 6000}} {
		b := newBench(t, func(s *simulator.Spec) {
			s.Window, s.InputCap, s.Limit, s.OutputReserve = 10_000, c.cap, c.limit, new(2000)
		})
		b.add(strings.Repeat("u", c.largest/1000-1))
		equal(t, c.limit+": served", b.send().Usage.Prompt, c.largest)
		b.Append(estimator.Measure{}, 1, 0)
		over := b.send()
		equal(t, c.limit+": one token more is refused and unbilled", over.Rejection != nil && over.Usage == estimator.Usage{}, true)
		equal(t, c.limit+": fits", b.Fits(b.route, prompt{{To: b.Sizes().Len()}}), false)
		noOutput := b.Send(b.route, simulator.Request{Prompt: prompt{{To: b.Sizes().Len()}}})
		equal(t, c.limit+": asking for no output helps", noOutput.Rejection == nil, c.limit == "input+output")
	}
}

// A replay hands a policy the figures, and a server their wording. Both must reveal the same.
func TestAnErrorRevealsOnlyWhatItsProviderWould(t *testing.T) {
	for wording, want := range map[string][2]int{
		"anthropic": {5000, 6000}, "openai": {5000, 6000}, "gemini": {5000, 6000}, "llama.cpp": {5000, 6000},
		"vllm": {5000, 0}, "openai-responses": {}, "ollama": {},
	} {
		for _, limit := range []string{"input", "input+output", "input-cap"} {
			b := newBench(t, func(s *simulator.Spec) { s.Window, s.Errors, s.Limit, s.OutputReserve = 5000, wording, limit, new(500) })
			r := b.add("uauau").send().Rejection
			equal(t, wording+": figures", [2]int{r.Limit, r.Prompt}, want)
			parsed, ok := policies.ParseOverflow(400, []byte(r.Error()))
			equal(t, r.Error(), fmt.Sprint(ok, parsed.Limit, parsed.Prompt), fmt.Sprint(true, want[0], want[1]))
		}
	}
}

func TestAnUnpairedCallOrResultIsRefused(t *testing.T) {
	b := newBench(t, nil).add("uatstau") // 1 calls the tools that 2 and 4 answer
	for name, c := range map[string]struct {
		prompt  prompt
		refused bool
	}{
		"whole":                   {prompt{{To: 7}}, false},
		"from the call":           {prompt{{From: 1, To: 7}}, false},
		"without the round":       {prompt{{To: 1}, b.summary(1, 5), {From: 5, To: 7}}, false},
		"with clipped results":    {prompt{{To: 3, Form: estimator.Clipped, Limit: 64}, {From: 3, To: 7}}, false},
		"results with no call":    {prompt{{From: 2, To: 7}}, true},
		"a result after a remark": {prompt{{From: 3, To: 7}}, true},
		"a call with no result":   {prompt{{To: 2}, {From: 5, To: 7}}, true},
		"a result short":          {prompt{{To: 3}}, true},
	} {
		r := b.send(c.prompt...).Rejection
		equal(t, name+": refused", r != nil && r.Unpaired, c.refused)
		if r != nil {
			_, overflow := policies.ParseOverflow(400, []byte(r.Error()))
			equal(t, name+": reads as an overflow", overflow, false)
		}
	}
}

func TestSilentTruncationDropsTheOldest(t *testing.T) {
	b := newBench(t, func(s *simulator.Spec) { s.Window, s.Limit = 4500, "truncate" })
	b.add("uau").send()
	got := b.add("au").send()
	equal(t, "size and usage", fmt.Sprint(got.Size, got.Usage.Prompt), "6000 4000")
	equal(t, "first message seen", got.Seen[0].From, 2)
	equal(t, "the policy's own rewrite", got.Rewritten, false)
	reads(t, "after the cut", got, 1000, cachemiss.Truncated)

	b.Append(estimator.Measure{}, 3501, 0)
	equal(t, "a last message that cannot fit is refused", b.send().Rejection != nil, true)
}

func TestARewriteIsSeenInThePromptItself(t *testing.T) {
	b := newBench(t, nil).add("uatat")
	b.send()
	equal(t, "extended", b.add("at").send().Rewritten, false)
	equal(t, "clipped to no effect", b.send(span{To: 7, Form: estimator.Clipped, Limit: 4000}).Rewritten, false)
	equal(t, "only new results clipped",
		b.add("at").send(span{To: 7}, span{From: 7, To: 9, Form: estimator.Clipped, Limit: 64}).Rewritten, false)
	equal(t, "old results clipped", b.send(span{To: 9, Form: estimator.Clipped, Limit: 64}).Rewritten, true)
	equal(t, "summarized", b.send(b.summary(0, 9)).Rewritten, true)
	equal(t, "summarized anew", b.send(b.summary(0, 9)).Rewritten, true)
}

func TestWhatEachCacheKeepsOfAnEditedPrompt(t *testing.T) {
	// Requests end at 2,000 and 8,000. The edit clips message 4, which starts at 5,000.
	for _, c := range []struct {
		kind                       string
		interval, extended, edited int
	}{{"prefix", 0, 2000, 5000}, {"intervals", 768, 2 * 768, 6 * 768}, {"checkpoints", 0, 2000, 2000}} {
		b := newBench(t, func(s *simulator.Spec) { s.Cache.Kind, s.Cache.Interval = c.kind, &c.interval })
		reads(t, c.kind, b.add("u").send(), 0, cachemiss.First)
		reads(t, c.kind+", extended", b.add("auatat").send(), c.extended, "")
		reads(t, c.kind+", edited", b.send(span{To: 7, Form: estimator.Clipped, Limit: 64}), c.edited, cachemiss.Rewrite)
	}
	b := newBench(t, func(s *simulator.Spec) { s.Cache.Kind = "none" })
	b.add("u").send()
	reads(t, "no cache", b.send(), 0, "")
}

func TestCheckpointsAreFoundOnlyWithinLookback(t *testing.T) {
	for added, found := range map[string]bool{"aua": true, "auau": false, "attttttu": true} { // a run of results is one position
		b := newBench(t, func(s *simulator.Spec) { s.Cache.Kind, s.Cache.Lookback = "checkpoints", new(4) })
		b.add("u").send()
		if found {
			reads(t, added, b.add(added).send(), 2000, "")
		} else {
			reads(t, added, b.add(added).send(), 1000, cachemiss.Lookback)
		}
	}
}

func TestAShortPrefixIsNotCached(t *testing.T) {
	for _, kind := range []string{"prefix", "intervals", "checkpoints"} {
		b := newBench(t, func(s *simulator.Spec) {
			s.Cache.Kind, s.Cache.Minimum, s.Prices.CacheWrite = kind, new(3000), new(1.25)
		})
		equal(t, kind+": 2,000 tokens", b.add("u").send().Usage, estimator.Usage{Prompt: 2000})
		equal(t, kind+": 3,000 tokens", b.add("u").send().Usage, estimator.Usage{Prompt: 3000, CacheWrite: 3000})
		equal(t, kind+": 4,000 tokens", b.add("u").send().Usage, estimator.Usage{Prompt: 4000, CacheRead: 3000, CacheWrite: 1000})
		equal(t, kind+": read after a rewrite", b.send(span{From: 1, To: 3}).Usage.CacheRead, 0)
	}
}

func TestACacheMayHoldTheReply(t *testing.T) {
	b := newBench(t, func(s *simulator.Spec) { s.Cache.Output = new(true) })
	b.add("u").send()
	reads(t, "prompt and reply", b.add("at").send(), 3000, "")
}

func TestAHitRenewsTheLifetimeAndARejectionDoesNot(t *testing.T) {
	b := newBench(t, func(s *simulator.Spec) { s.Window, s.Cache.Lifetime = 3000, new(5*time.Minute) }).add("uuu")
	b.send(span{To: 1})
	for range 3 {
		b.now += 5 * time.Minute
		reads(t, "at the end of its life", b.send(span{To: 1}), 2000, "")
	}
	b.now += 4 * time.Minute
	equal(t, "refused", b.send().Rejection != nil, true)
	b.now += time.Minute + time.Second
	reads(t, "a second too late", b.send(span{To: 1}), 0, cachemiss.Expired)
}

func TestTheLongLifetimeHasItsOwnPrice(t *testing.T) {
	b := newBench(t, func(s *simulator.Spec) { s.Prices.CacheWrite, s.Prices.CacheWriteLong = new(1.25), new(2.0) }).add("u")
	b.route.Cache.Lifetime, b.route.Cache.LongLifetime = 5*time.Minute, time.Hour
	usage := b.Send(b.route, simulator.Request{Prompt: prompt{{To: 1}}, LongLife: true}).Usage
	costs(t, b.route.Bill(usage, false), simulator.Bill{CacheWrite: 0.0025})
	costs(t, b.route.Bill(usage, true), simulator.Bill{CacheWrite: 0.004})
	b.now = time.Hour
	reads(t, "after an hour", b.send(), 2000, "")
}

func costs(t *testing.T, got, want simulator.Bill) {
	t.Helper()
	if math.Abs(got.Uncached-want.Uncached)+math.Abs(got.CacheRead-want.CacheRead)+
		math.Abs(got.CacheWrite-want.CacheWrite)+math.Abs(got.Output-want.Output) > 1e-12 {
		t.Errorf("bill = %+v, want %+v", got, want)
	}
}

func TestATierRepricesTheWholeRequest(t *testing.T) {
	route := newBench(t, func(s *simulator.Spec) {
		s.Prices.CacheWrite, s.Prices.TierAbove, s.Prices.TierInput, s.Prices.TierOutput = new(1.25), new(200_000), new(2.0), new(1.5)
	}).route
	usage := estimator.Usage{Prompt: 200_000, CacheRead: 100_000, CacheWrite: 80_000, Output: 1000}
	costs(t, route.Bill(usage, false), simulator.Bill{Uncached: 0.02, CacheRead: 0.01, CacheWrite: 0.1, Output: 0.005})
	usage.Prompt++
	costs(t, route.Bill(usage, false), simulator.Bill{Uncached: 0.040002, CacheRead: 0.02, CacheWrite: 0.2, Output: 0.0075})
}

func TestEachModelHasItsOwnCache(t *testing.T) {
	b := newBench(t, nil)
	first, second := b.route, newBench(t, func(s *simulator.Spec) { s.Model = "other-model" }).route
	b.add("u").send()
	b.route = second
	reads(t, "on another model", b.add("au").send(), 0, cachemiss.Model)
	b.route = first
	reads(t, "back on the first", b.add("au").send(), 2000, cachemiss.Model)
}

func TestDroppedReasoningBreaksTheCacheWhereItWas(t *testing.T) {
	b := newBench(t, nil).add("uatrtrt")
	b.send()
	b.add("au").DropReasoning()
	got := b.send()
	equal(t, "size and rewritten", fmt.Sprint(got.Size, got.Rewritten), "8800 false")
	reads(t, "up to the first reasoning", got, 4000, cachemiss.Reasoning)
	b.DropReasoning()
	reads(t, "with none left to drop", b.send(), 8800, "")
}

func TestBoundReasoningMustLeaveAfterARewrite(t *testing.T) {
	for _, c := range []struct {
		rule    string
		without estimator.Ranges
		size    int
		refused bool
	}{
		{"kept", nil, 7100, false},
		{"bound-dropped", nil, 7100 - 600, false}, // the reasoning before the rewrite stays
		{"bound", nil, 7100, true},
		{"bound", estimator.Ranges{{From: 0, To: 2}}, 7100 - 600, true},
		{"bound", estimator.Ranges{{From: 4, To: 8}}, 7100 - 600, false},
	} {
		b := newBench(t, func(s *simulator.Spec) { s.Reasoning = c.rule }).add("uruaurt")
		b.send()
		equal(t, c.rule+": extended, size", b.add("u").send().Usage.Prompt, 9000)
		got := b.Send(b.route, simulator.Request{Prompt: prompt{{To: 2}, b.summary(2, 4), {From: 4, To: 8}}, WithoutThinking: c.without})
		equal(t, fmt.Sprint(c, ": size"), got.Size, c.size)
		equal(t, fmt.Sprint(c, ": refused"), got.Rejection != nil && got.Rejection.StaleThinking, c.refused)
	}
}

func TestAShrinkTakesFromTheNewest(t *testing.T) {
	b := newBench(t, nil).add("uau")
	b.send()
	b.add("au").Shrink(1500, 3)
	z := b.Sizes()
	equal(t, "sizes", fmt.Sprint(z.Range(0, 1), z.Range(1, 2), z.Range(2, 3), z.Range(3, 5)), "1000 500 0 2000")
	reads(t, "up to the first that shrank", b.send(), 2000, cachemiss.Shrink)
	b.Shrink(1_000_000, 3)
	equal(t, "never below zero: size", b.send().Size, 3000)
}

func TestAnOverrideAppliesToOneRequest(t *testing.T) {
	b := newBench(t, func(s *simulator.Spec) { s.Cache.Lifetime = new(time.Minute) }).add("uauau")
	b.OverrideCache(simulator.CacheOverride{Warm: 700})
	reads(t, "warm from elsewhere", b.send(), 700, cachemiss.First)
	b.OverrideCache(simulator.CacheOverride{Lost: 2500})
	reads(t, "evicted", b.send(), 3500, cachemiss.Evicted)
	reads(t, "stored again", b.send(), 6000, "")
	b.now = time.Hour
	b.OverrideCache(simulator.CacheOverride{Survived: true})
	reads(t, "survived", b.send(), 6000, "")
}

func TestASummaryRequestIsARequest(t *testing.T) {
	const extra = simulator.InstructionTokens
	b := newBench(t, func(s *simulator.Spec) { s.SummaryTokens = 500 }).add("uauau")
	b.send()
	cold, _ := b.Summarize(b.route, simulator.Request{Prompt: prompt{{To: 4}}, Bare: true})
	equal(t, "cold", cold.Usage, estimator.Usage{Prompt: 4000 + extra, Output: 500})
	warm, _ := b.Summarize(b.route, simulator.Request{Prompt: prompt{{To: 5}}, Restored: 200})
	equal(t, "warm", warm.Usage, estimator.Usage{Prompt: 6000 + extra, CacheRead: 6000, Output: 500})
	reads(t, "the agent's next request", b.send(), 6000, "")
	equal(t, "the second summary, with what is restored", b.Sizes().Span(span{Form: estimator.Summary, Handle: 1}), 700)

	b = newBench(t, func(s *simulator.Spec) { s.Summarizer.Window = 4000 }).add("uauau")
	refused, err := b.Summarize(b.route, simulator.Request{Prompt: prompt{{To: 4}}, Bare: true})
	equal(t, "on a smaller model", fmt.Sprint(refused.Rejection, err),
		fmt.Sprint("prompt is too long: ", 4000+extra, " tokens > 4000 maximum <nil>"))
}

func TestSummarizerFaults(t *testing.T) {
	outputs := func(faults simulator.Faults, n int) (sizes []int) {
		b := newBench(t, func(s *simulator.Spec) { s.SummaryTokens, s.Summarizer.Faults = 1000, faults }).add("uaua")
		for range n {
			response, err := b.Summarize(b.route, simulator.Request{Prompt: prompt{{To: 4}}, Bare: true})
			if errors.Is(err, simulator.ErrSummarizer) {
				response.Usage.Output = -1
			}
			sizes = append(sizes, response.Usage.Output)
		}
		return sizes
	}
	equal(t, "growing", fmt.Sprint(outputs(simulator.Faults{Growth: 0.1}, 3)), "[1000 1100 1210]")
	equal(t, "growth ends at the window", outputs(simulator.Faults{Growth: 1}, 2000)[1999], 100_000)

	faults := simulator.Faults{Fail: 0.1, Empty: 0.2, Oversize: 0.3}
	counts := map[int]int{}
	for _, size := range outputs(faults, 10_000) {
		counts[size]++
	}
	for size, want := range map[int]int{-1: 1000, 0: 2000, 4000 + simulator.InstructionTokens: 3000, 1000: 4000} {
		if got := counts[size]; got < want-200 || got > want+200 { // four standard deviations
			t.Errorf("%d of 10,000 summaries have size %d, want about %d", got, size, want)
		}
	}
	first := fmt.Sprint(outputs(faults, 50))
	equal(t, "the same seed repeats", fmt.Sprint(outputs(faults, 50)), first)
	faults.Seed = 1
	equal(t, "another seed repeats", fmt.Sprint(outputs(faults, 50)) == first, false)
}

func TestTheLongLifetimeDoesNotReadWhatWasStoredWithTheShort(t *testing.T) {
	b := newBench(t, func(s *simulator.Spec) { *s = simulator.Spec{Model: "claude-sonnet-4-5"} })
	send := func(long bool, after time.Duration) simulator.Response {
		b.add("ua").now += after
		return b.Send(b.route, simulator.Request{Prompt: prompt{{To: b.Sizes().Len()}}, At: b.now, LongLife: long})
	}
	send(true, 0)
	reads(t, "short after long", send(false, 30*time.Minute), 3000, "")
	reads(t, "long after short", send(true, time.Minute), 3000, cachemiss.Lifetime)
	reads(t, "long after long", send(true, 30*time.Minute), 7000, "")
	send(false, 0)
	reads(t, "after the short one has expired", send(false, 6*time.Minute), 0, cachemiss.Expired)
}

func TestAChangeToAFoldedMessageLeavesTheCacheAlone(t *testing.T) {
	b := newBench(t, nil).add("uruaur")
	folded := b.summary(0, 2)
	b.send(folded, span{From: 2, To: 6})
	b.add("u").DropReasoning()
	reads(t, "up to the reasoning that the prompt has", b.send(folded, span{From: 2, To: 7}), 1000+100+3000, cachemiss.Reasoning)
}

func TestWarmingACacheThatFadesMeetsTheFading(t *testing.T) {
	b := newBench(t, func(s *simulator.Spec) {
		*s = simulator.Spec{Model: "gpt-5.5", Cache: simulator.CacheSpec{Interval: new(0)}}
	}).add("ua")
	b.send()
	warm := func(after time.Duration) int {
		b.now += after
		return b.Send(b.route, simulator.Request{Prompt: prompt{{To: 2}}, At: b.now, NotAgentCall: true, Upkeep: true}).Usage.CacheRead
	}
	equal(t, "read after 5 minutes", warm(5*time.Minute), 3000)
	equal(t, "read after 20 more", warm(20*time.Minute), 1500)
}
