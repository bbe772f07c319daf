package estimator

import "testing"

// talk appends a message, and then has the provider report a prompt and an output, which it appends as the reply.
func talk(g *Gauge, m Measure, prompt, output int) (estimate int) {
	g.Append(m)
	whole := Prompt{{To: g.Len()}}
	estimate = g.Estimate(whole)
	g.Observe(whole, Usage{Prompt: prompt, Output: output})
	g.Append(Measure{Role: Assistant, Bytes: 400})
	return estimate
}

func TestAnchoredWeighsEachRoundByTheGrowthItCaused(t *testing.T) {
	g := NewGauge(Estimator{}, Measure{Bytes: 4000}, nil)
	talk(g, Measure{Role: User, Bytes: 400}, 1100, 100)
	if got := talk(g, Measure{Role: Tool, Bytes: 8000}, 9200, 150); got != 1100+100+2000 {
		t.Errorf("the estimate is %d, want the last prompt and output plus length / 4", got)
	}
	if got := g.Estimate(Prompt{{From: 1, To: 4}}); got != 1000+100+8000+150 {
		t.Errorf("a kept tail weighs %d, want the dense result at its true 8,000", got)
	}
}

func TestCalibratedLearnsARate(t *testing.T) {
	g, prompt, miss := NewGauge(Estimator{Method: calibrated}, Measure{}, nil), 0, 0
	for range 20 {
		prompt += 4000 // 2 bytes a token, which length / 4 misses by 2,000
		miss = talk(g, Measure{Role: Tool, Bytes: 8000}, prompt, 100) - prompt
		prompt += 100
	}
	if miss < -40 || miss > 40 {
		t.Errorf("after 20 rounds the estimate is off by %d", miss)
	}
}

func TestCalibratedLearnsThatReasoningIsDropped(t *testing.T) {
	g, prompt, miss := NewGauge(Estimator{Method: calibrated}, Measure{}, nil), 0, 0
	for range 4 {
		prompt += 137 // the message, and the reply without its 5,000 tokens of reasoning
		miss = talk(g, Measure{Role: User, Bytes: 400}, prompt, 5137) - prompt
		prompt += 137
	}
	if miss < -50 || miss > 50 {
		t.Errorf("at the fourth user message the estimate is off by %d", miss)
	}
}

func TestAPromptThatFallsShortHasLostItsOldReasoning(t *testing.T) {
	g := NewGauge(Estimator{}, Measure{}, nil)
	talk(g, Measure{Role: User, Bytes: 4000}, 1000, 5100) // a reply of 100 tokens of text, and 5,000 of reasoning
	talk(g, Measure{Role: User, Bytes: 4000}, 2100, 100)
	if reply, question := g.Weigh(Span{From: 1, To: 2}), g.Weigh(Span{From: 2, To: 3}); reply != 100 || question != 1000 {
		t.Errorf("the reply weighs %d and the next message %d, want 100 and 1,000", reply, question)
	}
}

func TestASummaryWeighsItsOutputButNotTheReasoningInThat(t *testing.T) {
	g := NewGauge(Estimator{}, Measure{}, nil)
	for output, want := range map[int]int{0: 1000, 1300: 1300, 9000: 2000} {
		handle := g.AddSummary(Measure{Bytes: 4000}, output)
		if got := g.Weigh(Span{Form: Summary, Handle: handle}); got != want {
			t.Errorf("after an output of %d, a summary of 4,000 bytes weighs %d, want %d", output, got, want)
		}
	}
}

func TestTheCommonStartGoesByWhatIsRendered(t *testing.T) {
	log := []Measure{{Role: User, Bytes: 900}, {Role: Tool, Bytes: 50}, {Role: Tool, Bytes: 900}, {Role: User, Bytes: 900}}
	summary := Span{To: 2, Form: Summary}
	for name, c := range map[string]struct {
		earlier, later Prompt
		changed, end   int
		whole          bool
	}{
		"growth":                  {Prompt{{To: 2}}, Prompt{{To: 4}}, 4, 2, true},
		"a rewind":                {Prompt{{To: 4}}, Prompt{{To: 2}}, 4, 2, false},
		"a clip of a long result": {Prompt{{To: 4}}, Prompt{{To: 4, Form: Clipped, Limit: 100}}, 4, 2, false},
		"a changed message":       {Prompt{{To: 4}}, Prompt{{To: 4}}, 1, 1, false},
		"the same summary":        {Prompt{summary, {From: 2, To: 3}}, Prompt{summary, {From: 2, To: 4}}, 4, 3, true},
		"another summary":         {Prompt{summary}, Prompt{{To: 2, Form: Summary, Handle: 1}}, 4, 0, false},
	} {
		end := 0
		whole := c.earlier.CommonStart(c.later, c.changed, log, func(s Span) { end = s.To })
		if end != c.end || whole != c.whole {
			t.Errorf("%s: ends at %d, whole: %v", name, end, whole)
		}
	}
}
