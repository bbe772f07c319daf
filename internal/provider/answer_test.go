package provider

import (
	"cmp"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/simulator"
)

// backend leaves every call pending, writes summaries of 400 tokens, and lists the requests that it refuses.
type backend struct {
	Conversation
	route    *simulator.Route
	rejected []*Exchange
}

func newBackend(t *testing.T) *backend {
	route := resolve(t, simulator.Spec{Model: sonnet, Window: 10_000, SummaryTokens: 400})
	counter := NewCounter(route)
	counter.ByLength = true
	return &backend{Conversation: NewConversation(simulator.NewProvider(0, nil, 0), counter, SummaryOrders{}), route: route}
}

func (b *backend) Call(r *Request, d Delivery) (*Reply, *Failure) {
	x, f := b.Send(r, d)
	if f != nil {
		b.Reject(r, x)
		return nil, f
	}
	b.Pending = x
	return x.Reply(), nil
}

func (*backend) Write(_ *Request, x *Exchange) *Reply {
	a := x.Reply()
	a.Text = strings.Repeat("word", a.Usage.Output)
	return a
}

func (b *backend) Reject(_ *Request, x *Exchange) { b.rejected = append(b.rejected, x) }

func (*backend) WeighSummary([]Entry) {}

func (b *backend) answer(r *Request) (*Reply, *Failure) {
	return b.Answer(r, Delivery{Purpose: Purposes[cmp.Or(r.Kind, AgentKind)], Route: b.route}, b)
}

// request has a message of 1,000 tokens for each letter: User, Assistant, an assistant's Call of a tool, or that Tool's result.
func request(roles string) *Request {
	r := &Request{API: Chat}
	for i, letter := range roles {
		e := Entry{Role: estimator.Assistant, Hash: uint64(i)<<8 | uint64(letter), Size: 1000, Message: i}
		switch letter {
		case 'U':
			e.Role = estimator.User
		case 'C':
			e.Calls = []CallEntry{{ID: 1}}
		case 'T':
			e.Role, e.Answers = estimator.Tool, 1
		}
		r.Entries = append(r.Entries, e)
	}
	return r
}

func TestTheAPISaysWhatMayStandBetweenACallAndItsResult(t *testing.T) {
	for _, test := range []struct {
		roles string
		api   API
		// want is how the error opens.
		want string
	}{
		{"UCT", Chat, ""},
		{"UAT", Responses, "input.2: No tool call"},
		{"UAT", Messages, "messages.2: unexpected `tool_use_id`"},
		{"UAT", Chat, "messages.2: messages with role 'tool'"},
		{"UAT", Gemini, "contents.2: Please ensure that function response turn"},
		{"UC", Responses, "input.1: No tool output"},
		{"UCUT", Messages, "messages.1: `tool_use` ids"},
		{"UCUT", Responses, ""},
		{"UCAT", Chat, "messages.1: an assistant message"},
		{"UCAT", Gemini, "contents.1: Please ensure that the number"},
		{"UCAT", Messages, ""},
	} {
		b, r := newBackend(t), request(test.roles)
		r.API = test.api
		_, f := b.answer(r)
		scored := len(b.rejected) == 1 && b.rejected[0].Response.Rejection.Unpaired
		if refused := test.want != ""; (f != nil) != refused || scored != refused || refused && !strings.HasPrefix(f.Message, test.want) {
			t.Errorf("%+v: %+v, scored: %v", test, f, scored)
		}
	}
}

func TestARecountedCallLeavesNoMarkOnTheHistory(t *testing.T) {
	for purpose, learned := range map[metrics.Purpose]bool{metrics.Summary: true, metrics.Side: false} {
		b := newBackend(t)
		b.answer(request("U"))
		b.answer(request("UAU"))
		if x := b.Recount(purpose); x.Purpose != purpose || x.Response.Size != 3000 || b.Pending != nil {
			t.Errorf("recounted as %+v", x)
		}
		if b.Orders.Match(request("UAU")) != learned {
			t.Errorf("purpose %d: its instruction is known: %v", purpose, !learned)
		}
		b.answer(request("UCT")) // it extends the first call, and not the second
		if b.Confirm().Response.Rewritten || b.Confirm() != nil {
			t.Error("the next call is a rewrite, or is confirmed twice")
		}
	}
}

func TestTheProviderCompactsOnlyAboveItsThreshold(t *testing.T) {
	for above, want := range map[int]int{5000: 5000, 4999: 400} {
		r := request("UAUAU")
		r.Management.CompactAbove = above
		a, f := newBackend(t).answer(r)
		if f != nil || a.Usage.Prompt != want || (a.Summary != nil) != (want == 400) {
			t.Errorf("above %d: %+v, %+v", above, a, f)
		}
	}
}

func TestASummaryRequestCanOverflow(t *testing.T) {
	b, r := newBackend(t), request("UAUAUAUAUAU")
	r.Kind = SummaryKind
	if _, f := b.answer(r); f == nil || f.Overflow == nil || len(b.rejected) != 1 || b.rejected[0].Purpose != metrics.Summary {
		t.Errorf("%+v, with %d rejections", f, len(b.rejected))
	}
}

func TestCluesDecideTheKind(t *testing.T) {
	for clues, want := range map[Clues]Kind{
		{}:                                    AgentKind,
		{CanSummarize: true}:                  AgentKind,
		{OnlyWarms: true, OtherSetting: true}: UpkeepKind,
		{OrdersSummary: true, CanSummarize: true}: SummaryKind,
		{OtherSetting: true, CanSummarize: true}:  SummaryKind,
		{OtherSetting: true}:                      SideKind,
		{OrdersSummary: true}:                     SideKind,
	} {
		if got := clues.Kind(); got != want {
			t.Errorf("%+v is taken as %s, want %s", clues, got, want)
		}
	}
}
