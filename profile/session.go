package profile

import (
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// contentOf is the kind of content that a message is.
func contentOf(m *session.Message) string {
	switch {
	case m.Role != estimator.Tool:
		return m.Role.String()
	case m.Kind == estimator.KindUnknown:
		return "tool:" + estimator.KindOther.String()
	}
	return "tool:" + m.Kind.String()
}

// A sessionBill charges the recorded requests of one session to what they carried.
type sessionBill struct {
	recording *routed.Recording
	prompt    prompt
	// messages has an account for each message, less its reasoning. replies is what it cost to write them.
	messages                                    []account
	prefix, reasoning, summary, replies, others account
}

// billSession charges every request of a session, and then calls visit with it and with the latest call's prompt.
func billSession(s *routed.Session, visit func(r *routed.RecordedRequest, sent *prompt)) *sessionBill {
	messages := s.Recording.Messages
	b := &sessionBill{
		recording: s.Recording, messages: make([]account, len(messages)),
		prefix: account{content: "prefix"}, reasoning: account{content: "reasoning"}, summary: account{content: "summary"},
		replies: account{content: estimator.Assistant.String()}, others: account{content: estimator.System.String()},
	}
	for i := range messages {
		b.messages[i].content = contentOf(&messages[i])
	}
	b.prompt.segments = make([]segment, 0, s.Recording.MostParts())
	s.Recorded(func(r *routed.RecordedRequest) {
		b.prompt.cut(r.Unchanged)
		for _, part := range r.Parts[r.Unchanged:] {
			b.prompt.push(b.accountOf(part), part.Tokens)
		}
		b.charge(r)
		visit(r, &b.prompt)
	})
	b.prompt.cut(0)
	return b
}

func (b *sessionBill) accountOf(part routed.Part) *account {
	switch part.Kind {
	case routed.PrefixPart:
		return &b.prefix
	case routed.SummaryPart:
		return &b.summary
	case routed.ReasoningPart:
		return &b.reasoning
	default:
		return &b.messages[part.Message]
	}
}

func (b *sessionBill) charge(r *routed.RecordedRequest) {
	billed, bill := r.Response.Usage, r.Bill()
	whole := usage{usd: bill.Total(), tokens: float64(billed.Prompt + billed.Output)}
	// An advisor is sent the history. A side request that is much smaller, such as one for a title, is not.
	withoutHistory := r.Purpose == metrics.Side && 2*billed.Prompt < b.prompt.size()
	switch {
	case r.Purpose == metrics.Summary:
		b.summary.add(whole)
	case b.prompt.size() == 0 || withoutHistory:
		b.others.add(whole)
	default:
		b.prompt.charge(billed, bill)
		thought := b.reasoningShare(r)
		b.reasoning.add(usage{usd: thought * bill.Output, tokens: thought * float64(billed.Output)})
		b.replies.add(usage{usd: (1 - thought) * bill.Output, tokens: (1 - thought) * float64(billed.Output)})
	}
}

// reasoningShare is the share of a request's output that was reasoning.
func (b *sessionBill) reasoningShare(r *routed.RecordedRequest) float64 {
	if r.Purpose != metrics.Call || !b.recording.Calls[r.Call].Replied {
		return 0
	}
	reply := &b.recording.Messages[b.recording.Calls[r.Call].Messages]
	return min(1, float64(reply.Reasoning)/float64(max(1, r.Response.Usage.Output)))
}
