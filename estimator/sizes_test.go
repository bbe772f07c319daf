package estimator

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASpanWeighsWhatItShows(t *testing.T) {
	z := Sizes{Prefix: 7}
	z.Append(Measure{Role: User, Bytes: 4000}, 1000)
	z.Append(Measure{Role: Tool, Bytes: 4000}, 2000)
	z.Append(Measure{Role: Tool, Bytes: 200, Images: 1}, 1500)
	for span, want := range map[Span]int{
		{To: 3}:                               4500,
		{To: 3, Form: UsersOnly}:              1000,
		{To: 3, Form: Clipped, Limit: 5000}:   4500,
		{To: 3, Form: Clipped, Limit: 1000}:   1000 + 500 + 60, // a cut keeps its density, and loses its images
		{To: 3, Form: Clipped, Limit: 64}:     1000 + 32 + 32,
		{To: 3, Form: Shortened, Limit: 1000}: 250 + 500 + 60,

		{To: 3, Form: Summary, Handle: z.AddSummary(99)}: 99,
	} {
		if got := z.Prompt(Prompt{span}); got != 7+want {
			t.Errorf("%+v weighs %d, want %d", span, got, 7+want)
		}
	}
}

// Long spans are weighed from running totals, which must follow every change of size.
func TestALongSpanIsTheSumOfItsMessages(t *testing.T) {
	random, z := rand.New(rand.NewPCG(1, 1)), Sizes{}
	for n := 1; n < 1000; n++ {
		z.Append(Measure{Role: Role(random.IntN(4)), Bytes: random.IntN(2000)}, random.IntN(1000))
		if random.IntN(5) == 0 {
			z.Resize(random.IntN(n+1), func(_, size int) int { return size/2 + 200 })
		}
		span := Span{From: random.IntN(n), To: n, Form: Form(random.IntN(4)), Limit: 64 + 500*random.IntN(2)}
		want := 0
		for i := span.From; i < n; i++ {
			want += z.Span(Span{From: i, To: i + 1, Form: span.Form, Limit: span.Limit})
		}
		if got := z.Span(span); got != want {
			t.Fatalf("%+v weighs %d, want %d", span, got, want)
		}
	}
}

func TestASummaryGoesWithItsLastMessage(t *testing.T) {
	summary := Span{From: 2, To: 6, Form: Summary}
	p := Prompt{{To: 2}, summary, {From: 6, To: 9}}
	for cut, want := range map[int][2]Prompt{
		1: {{{To: 1}}, {{From: 1, To: 2}, summary, {From: 6, To: 9}}},
		5: {{{To: 2}}, {summary, {From: 6, To: 9}}},
		6: {{{To: 2}, summary}, {{From: 6, To: 9}}},
	} {
		before, after := p.Slice(0, cut), p.Slice(cut, 9)
		if !slices.Equal(before, want[0]) || !slices.Equal(after, want[1]) || !slices.Equal(before.Append(after...), p) {
			t.Errorf("cut at %d: %v and %v", cut, before, after)
		}
	}
}

// The size of a pinned prompt's start is remembered, and must follow every change to its end and to the sizes.
func TestALongPromptIsTheSumOfItsSpans(t *testing.T) {
	random, z := rand.New(rand.NewPCG(2, 2)), Sizes{}
	var p Prompt
	for n := range 300 {
		z.Append(Measure{Role: Tool, Bytes: random.IntN(2000)}, random.IntN(1000))
		p = append(p, Span{From: n, To: n + 1, Form: Form(random.IntN(2)), Limit: MinClip})
		switch at := random.IntN(len(p)); random.IntN(8) {
		case 0:
			z.Resize(at, func(_, size int) int { return size + 1 })
		case 1:
			p = slices.Clone(p)
			p[at].Limit += 100
		case 2:
			p = slices.Delete(slices.Clone(p), at, at+1)
		}
		z.Pin(p)
		if len(p) > 0 && random.IntN(2) == 0 {
			p[len(p)-1].Limit += 100
			z.Resize(random.IntN(n+1), func(_, size int) int { return size + 1 })
		}
		parts := []Prompt{p}
		if n%5 == 0 {
			parts = append(parts, p[:len(p)/2])
		}
		for _, part := range parts {
			want := 0
			for _, span := range part {
				want += z.Span(span)
			}
			if got := z.Spans(part); got != want {
				t.Fatalf("%d spans of %d messages weigh %d, want %d", len(part), n+1, got, want)
			}
		}
	}
}
