package policies_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

func failing(err error) func(policies.Usage) (policies.Usage, error) {
	return func(policies.Usage) (policies.Usage, error) { return policies.Usage{}, err }
}

// sdkError is built as the errors of the official SDKs are. OpenAI's keeps the provider's message out of its text.
type sdkError struct {
	StatusCode int
	raw        string
}

func (e *sdkError) Error() string {
	return fmt.Sprintf(`POST "https://api.example.com/v1": %d`, e.StatusCode)
}
func (e *sdkError) RawJSON() string { return e.raw }

func TestWhatIsNoOverflowIsReturnedAsItIs(t *testing.T) {
	for _, want := range []error{
		errors.New("504 Gateway Timeout: processing the prompt took longer than expected"),
		errors.New("503: the prompt is too long to serve at this load, try again later"),
		errors.New("500 Internal Server Error: CUDA out of memory, the input is too large"),
		errors.New("429: this request has too many tokens for your rate limit"),
		fmt.Errorf("the prompt is too long to wait for: %w", context.DeadlineExceeded),
		&sdkError{504, `{"message":"The prompt was longer than the upstream would wait for"}`},
		errors.New("400: max_tokens=300000 cannot be greater than max_model_len=max_total_tokens=131072. Please request fewer output tokens"),
	} {
		a := newTextAgent("guard-compaction", 200_000)
		a.turns(t, 10, 10_000)
		a.onSend = failing(want)
		check(t, "error", a.say(t, 11), want)
		check(t, fmt.Sprint(want, ": attempts, summaries and events"), fmt.Sprint(len(a.sent)-10, len(a.asked), len(a.events)), "1 0 0")
		a.onSend = nil
		check(t, "afterwards, error", a.call(t), nil)
	}
}

func TestOverflowsAsTheSDKsPresentThem(t *testing.T) {
	for _, rejection := range []error{
		errors.New("operation error Bedrock Runtime: Converse, https response error StatusCode: 400, " +
			"RequestID: 3f1c9a52-7b1e-4c55-9d0a-2f6e8b7c4d11, ValidationException: Input is too long for requested model."),
		&sdkError{400, `{"code":"context_length_exceeded","message":"No."}`},
		&policies.ResponseError{Status: 400, Body: []byte(`{"error":"The prompt is longer than the context window"}`)},
		&policies.ResponseError{Body: []byte(`{"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}`)},
	} {
		a := newTextAgent("guard-compaction", 200_000)
		a.turns(t, 10, 10_000)
		a.onSend = func(usage policies.Usage) (policies.Usage, error) {
			if usage.Prompt > 100_000 {
				return policies.Usage{}, rejection
			}
			return usage, nil
		}
		check(t, "error", a.say(t, 1000), nil)
		check(t, fmt.Sprint(rejection, ": compactions"), a.count(policies.Compacted), 1)
	}
}

func TestAReplyThatTheWindowCutShortIsAskedForAgain(t *testing.T) {
	a := newTextAgent("guard-compaction", 200_000)
	a.turns(t, 10, 10_000)
	a.onSend = func(usage policies.Usage) (policies.Usage, error) {
		if usage.Prompt > 100_000 {
			usage.Finish = policies.FinishOf("model_context_window_exceeded")
		}
		return usage, nil
	}
	check(t, "error", a.say(t, 1000), nil)
	check(t, "attempts, compactions and limits learned", fmt.Sprint(len(a.sent)-10, a.count(policies.Compacted), a.count(policies.LimitLearned)), "2 1 1")
}

func TestAnOutageOfTheSummarizerLosesNothing(t *testing.T) {
	for _, told := range []int{200_000, 1_000_000} { // the guard objects, or the provider does
		a := newTextAgent("guard-compaction:keep=1", 200_000)
		a.Route.Window = told
		a.turns(t, 15, 10_000)
		overloaded := errors.New("529 Overloaded")
		a.onSummary = func(policies.SummaryRequest, string, policies.Usage) (string, policies.Usage, error) {
			return "", policies.Usage{}, overloaded
		}
		err := a.say(t, 60_000)
		if !errors.Is(err, overloaded) || !errors.Is(err, policies.ErrSummary) || errors.Is(err, policies.ErrContextLimit) {
			t.Errorf("told %d: error = %v, want the summarizer's", told, err)
		}
		a.onSummary = nil
		a.restart(t)
		check(t, "afterwards, error", a.call(t), nil)
		check(t, "the summary was written from every earlier message", len(a.covered[len(a.covered)-1]), 30)
	}
}

func TestTheWaitAfterAFailedSummaryEndsWithTheNextFold(t *testing.T) {
	a := newTextAgent("guard-compaction:at=100k,min_gain=40k", 200_000)
	a.onSummary = func(policies.SummaryRequest, string, policies.Usage) (string, policies.Usage, error) {
		return "", policies.Usage{}, errors.New("529 Overloaded")
	}
	a.turns(t, 12, 10_000)
	a.onSummary = nil
	a.turns(t, 16, 10_000)
	var before []int // in turns of 10,000 tokens past the trigger
	for _, e := range a.events {
		if e.Kind == policies.Compacted {
			before = append(before, (e.Before-100_000)/10_000)
		}
	}
	check(t, "growth past the trigger at each fold", fmt.Sprint(before), "[4 0]")
}

func TestAGuessedLimitIsTestedAgain(t *testing.T) {
	a := newTextAgent("guard-compaction", 140_000)
	a.turns(t, 18, 2000)
	a.onSend = func(policies.Usage) (policies.Usage, error) {
		a.onSend = nil
		return policies.Usage{}, errors.New("400: Your input exceeds the context window of this model")
	}
	a.turns(t, 1, 2000) // at 38,000
	a.turns(t, 200, 4000)
	// 800,000 tokens, and each compaction frees 112,000 less a tail of 20,000 and a summary: 9 of them, beside the first.
	if n := a.count(policies.Compacted); n < 9 || n > 10 {
		t.Errorf("%d compactions, want 9 or 10", n)
	}
}

func TestImpossibleUsageIsNotBelieved(t *testing.T) {
	for name, spoil := range map[string]func(u *policies.Usage){
		"ten times the prompt":  func(u *policies.Usage) { u.Prompt *= 10 },
		"twice the prompt":      func(u *policies.Usage) { u.Prompt *= 2 },
		"a tenth of the prompt": func(u *policies.Usage) { u.Prompt /= 10 },
		"an output of 1M":       func(u *policies.Usage) { u.Output = 1_000_000 },
	} {
		a := newTextAgent("guard-compaction", 200_000)
		a.turns(t, 9, 10_000)
		a.onSend = func(usage policies.Usage) (policies.Usage, error) {
			spoil(&usage)
			return usage, nil
		}
		a.turns(t, 1, 10_000)
		a.onSend = nil
		a.turns(t, 7, 10_000) // the last prompt, of 169,900, is the first past 160,000
		check(t, name+": events", fmt.Sprintf("%s, %s at %d", a.events[0].Kind, a.events[1].Kind, a.events[1].Before),
			"usage_doubted, compacted at 169900")
	}
}

func TestUsageThatStaysHighIsBelieved(t *testing.T) {
	a := newTextAgent("guard-compaction", 200_000)
	a.turns(t, 2, 10_000)
	a.onSend = func(usage policies.Usage) (policies.Usage, error) { // a gateway has begun to add tools of its own
		usage.Prompt += 80_000
		return usage, nil
	}
	a.turns(t, 7, 10_000)
	check(t, "events", fmt.Sprintf("%s, %s at %d", a.events[0].Kind, a.events[1].Kind, a.events[1].Before), "usage_doubted, compacted at 169900")
}

func TestSilentTruncationIsNoticed(t *testing.T) {
	a, truncated := newTextAgent("guard-compaction", 200_000), 0
	a.onSend = func(usage policies.Usage) (policies.Usage, error) {
		if usage.Prompt > 32_768 {
			usage.Prompt = 16_386
			truncated++
		}
		return usage, nil
	}
	a.turns(t, 1, 30_000)
	a.turns(t, 1, 20_000)
	check(t, "events after 50,000 tokens", fmt.Sprint(len(a.events), a.count(policies.Truncated)), "1 1")
	a.turns(t, 50, 1000)
	// The guess is tested again after 4 folds, which costs one more call.
	check(t, "at most 2 calls were truncated", truncated <= 2, true)
	check(t, "each was reported", a.count(policies.Truncated), truncated)
}

func TestASummaryThatWasCutOffIsNone(t *testing.T) {
	for _, finish := range []string{"length", "", "refusal"} {
		a := newTextAgent("guard-compaction", 200_000)
		a.onSummary = func(request policies.SummaryRequest, _ string, usage policies.Usage) (string, policies.Usage, error) {
			usage.Output, usage.Finish = request.MaxOutput, policies.FinishOf(finish)
			return "The user asked to", usage, nil
		}
		a.turns(t, 17, 10_000)
		check(t, "messages sent", len(a.sent[16]), 33)
		check(t, "compactions", a.count(policies.Compacted), 0)
		check(t, "it was reported", a.count(policies.SummaryFailed) > 0, true)
	}
}

func TestASummarizerThatReasonsGetsMoreRoom(t *testing.T) {
	const reasoning = 10_000
	a, allowed := newTextAgent("guard-compaction", 200_000), []int{}
	a.onSummary = func(request policies.SummaryRequest, text string, usage policies.Usage) (string, policies.Usage, error) {
		allowed = append(allowed, request.MaxOutput)
		if request.MaxOutput < reasoning+request.Tokens {
			return "", policies.Usage{Prompt: usage.Prompt, Output: request.MaxOutput}, nil
		}
		usage.Output += reasoning
		return text, usage, nil
	}
	a.turns(t, 32, 10_000)
	check(t, "compactions", a.count(policies.Compacted), 2)
	check(t, "output allowed, which is remembered", fmt.Sprint(allowed), "[6000 18000 18000]")
}

func TestALimitOnBytesShedsOldImages(t *testing.T) {
	withAndWithoutRestart(t, func(t *testing.T, between func(*textAgent)) {
		a := newTextAgent("guard-compaction", 1_000_000)
		a.maxImages = 39
		for range 50 {
			a.history = append(a.history, a.message(estimator.User, 50))
			a.history[len(a.history)-1].Images = 1
			check(t, "error", a.call(t), nil)
			between(a)
		}
		// At 40 images, the older half of the 39 that had been answered went.
		last := a.sent[len(a.sent)-1]
		check(t, "messages, and the images of the 20th and 21st", fmt.Sprint(len(last), last[38].Images, last[40].Images), "99 0 1")
		check(t, "events", fmt.Sprint(len(a.events), a.events[0].Images, a.events[0].Window), "1 20 1000000")
		check(t, "the host's history keeps its images", a.history[0].Images, 1)
	})
}

func TestImagesStayIfTheyWereNotTheCause(t *testing.T) {
	a := newTextAgent("guard-compaction", 1_000_000)
	a.history = append(a.history, a.message(estimator.User, 50))
	a.history[0].Images = 1
	check(t, "error", a.call(t), nil)
	tooLarge := &policies.ResponseError{Status: 413}
	a.onSend = failing(tooLarge)
	check(t, "error", a.say(t, 50), error(tooLarge))
	a.onSend = nil
	check(t, "error", a.call(t), nil)
	check(t, "images of the first message", a.sent[len(a.sent)-1][0].Images, 1)
}

func TestTheEstimateKnowsThatOldReasoningIsDropped(t *testing.T) {
	for reasoning, want := range map[policies.Reasoning]string{policies.ReasoningCurrentTurn: "0 121500", 0: "1 171500"} {
		a, estimate := newTextAgent("guard-compaction", 200_000), 0
		a.Policy.Planner = policies.PlannerFunc(func(view policies.View, plan policies.Plan) policies.Plan {
			estimate = view.Estimate()
			return plan
		})
		a.Route.Reasoning, a.drops, a.thinking = reasoning, true, 10_000
		check(t, "error", a.say(t, 99_000), nil)
		for range 4 {
			a.history = append(a.history, a.message(estimator.Tool, 5000))
			check(t, "error", a.call(t), nil)
		}
		check(t, "error", a.say(t, 2000), nil) // 121,500 of text, and 50,000 of reasoning
		check(t, "compactions and estimate", fmt.Sprint(a.count(policies.Compacted), estimate), want)
	}
}

func TestBoundThinkingIsLeftOutAfterARewrite(t *testing.T) {
	for name, c := range map[string]struct {
		rewrite func(a *textAgent)
		// want marks each reply of the request after next with T if it has its thinking.
		want string
	}{
		"nothing":      {func(*textAgent) {}, "TTTTT"},
		"a fold":       {func(a *textAgent) { a.Policy = policies.MustParse("guard-compaction:at=35k,keep=22k") }, "---T"},
		"an edit":      {func(a *textAgent) { a.retype(4) }, "TT--T"},
		"a new prefix": {func(a *textAgent) { a.Prefix.Bytes = 40 }, "----T"},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutRestart(t, func(t *testing.T, between func(*textAgent)) {
				a := newTextAgent("guard-compaction", 200_000)
				a.Route.Reasoning, a.binds, a.thinking = policies.ReasoningBound, true, 500
				a.turns(t, 4, 10_000)
				c.rewrite(a)
				a.turns(t, 1, 200)
				between(a)
				a.turns(t, 1, 200)
				check(t, "thinking", thinkingOf(a.sent[len(a.sent)-1]), c.want)
				check(t, "refusals", a.refusals, 0)
			})
		})
	}
}

func TestThatThinkingIsBoundIsLearnedFromOneRefusal(t *testing.T) {
	a := newTextAgent("guard-compaction", 200_000)
	a.binds, a.thinking = true, 500
	a.turns(t, 60, 10_000)
	check(t, "several compactions", a.count(policies.Compacted) >= 3, true)
	check(t, "refusals", a.refusals, 1)
}

func thinkingOf(messages []textMessage) (marks string) {
	for _, m := range messages {
		switch {
		case m.Thinking != "":
			marks += "T"
		case m.Role == estimator.Assistant:
			marks += "-"
		}
	}
	return marks
}
