package policies_test

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/refusal"
	"github.com/ctxbench/ctxbench/policies"
)

// textMessage is a synthetic message with real text, for the tests in which history is edited.
type textMessage struct {
	Role estimator.Role
	// Label is unique to this text: an edit makes a new one. It is 0 in a summary or an instruction.
	Label int
	Text  string
	// Calls is how many results a reply asks for.
	Calls, Images int
	// Thinking is a reply's reasoning, and Signature the hash of the request that it was written for.
	Thinking  string
	Signature uint64
	// Refers is the label of a message that it cannot be sent without, and Joined a user message that was joined to it.
	Refers               int
	Joined               *textMessage
	Standing, Configures bool
}

var textMessages = policies.Adapter[textMessage]{
	Measure: func(m textMessage) policies.Measure {
		measure := estimator.Text(m.Role, m.Text, m.Thinking)
		measure.Images, measure.Standing, measure.Configures = m.Images, m.Standing, m.Configures
		return measure
	},
	User: func(text string) textMessage { return textMessage{Text: text} },
	Clip: func(m textMessage, limit int) textMessage {
		m.Text, m.Images = policies.ClipText(m.Text, limit), 0
		return m
	},
	DropThinking: func(m textMessage) textMessage {
		m.Thinking, m.Signature = "", 0
		return m
	},
	Join:  joinMessages,
	Reply: func(text string) textMessage { return textMessage{Role: estimator.Assistant, Text: text} },
	RefersBack: func(history []textMessage, i int) int {
		if j := slices.IndexFunc(history[:i], func(m textMessage) bool { return m.Label == history[i].Refers }); j >= 0 {
			return i - j
		}
		return 0
	},
}

func joinMessages(first, second textMessage) textMessage {
	if first.Joined != nil {
		second = joinMessages(*first.Joined, second)
	}
	first.Joined = &second
	return first
}

// breaches lists the rules on roles that some messages break, of the strictest that providers have.
func (a *textAgent) breaches(messages []textMessage) (codes []refusal.Code) {
	rules := catalog.Rules{UserFirst: true, PlacedSystemTurns: true, Alternating: a.alternating}
	for _, b := range refusal.CheckOrder(rules, func(yield func(refusal.Turn) bool) {
		for _, m := range messages {
			if !yield(refusal.Turn{Role: m.Role, Calls: m.Calls > 0}) {
				return
			}
		}
	}) {
		codes = append(codes, b.Code)
	}
	return codes
}

// receive notes the rules that a request breaks, and takes its joined messages apart.
func (a *textAgent) receive(messages []textMessage) (parts []textMessage) {
	a.broken = append(a.broken, a.breaches(messages)...)
	for _, m := range messages {
		for part := &m; part != nil; part = part.Joined {
			parts = append(parts, *part)
		}
	}
	return parts
}

// textAgent is a host of text messages together with its provider, which counts 4 bytes a token and 1,200 an image.
type textAgent struct {
	*policies.Conversation[textMessage]
	history []textMessage
	now     time.Time
	labels  int

	// limit is the provider's window. It refuses more images than maxImages, if that is set.
	limit, maxImages int
	// thinking is the tokens of reasoning in a reply. binds refuses it after a change, and drops counts only the current turn's.
	thinking     int
	binds, drops bool
	// alternating is the provider's demand that roles take turns, and broken lists the rules on roles that requests have broken.
	alternating bool
	broken      []refusal.Code
	// These may replace the provider's answers.
	onSend    func(usage policies.Usage) (policies.Usage, error)
	onSummary func(request policies.SummaryRequest, text string, usage policies.Usage) (string, policies.Usage, error)

	sent, asked [][]textMessage
	// covered has, for each summary, the labels of all that it was written from.
	covered             [][]int
	events              []policies.Event
	overflows, refusals int
}

// newTextAgent has no prefix, is told the provider's true window, and asks for summaries of 3,000 tokens at most.
func newTextAgent(spec string, window int) *textAgent {
	a := &textAgent{limit: window, now: time.Unix(0, 0)}
	a.connect(policies.MustParse(spec), policies.Route{Window: window, SummaryTokens: min(3000, window/16)}, policies.Measure{})
	return a
}

// connect gives the agent a new Conversation.
func (a *textAgent) connect(policy *policies.Policy, route policies.Route, prefix policies.Measure) {
	a.Conversation = &policies.Conversation[textMessage]{
		Policy: policy, Route: route, Prefix: prefix, Adapter: textMessages, Send: a.send, Summarize: a.summarize,
		OnEvent: func(e policies.Event) { a.events = append(a.events, e) },
	}
}

func (a *textAgent) restart(t testing.TB) {
	t.Helper()
	state, err := a.Save()
	a.connect(a.Policy, a.Route, a.Prefix)
	if err := errors.Join(err, a.Restore(state)); err != nil {
		t.Fatalf("%v\n%s", err, state)
	}
}

// message makes one of some tokens, with a new label.
func (a *textAgent) message(role estimator.Role, tokens int) textMessage {
	a.labels++
	return textMessage{Role: role, Label: a.labels, Text: padded(fmt.Sprint(a.labels), 4*tokens)}
}

func padded(text string, bytes int) string {
	return text + strings.Repeat(".", max(0, bytes-len(text)))
}

// retype replaces the text of message i with another of the same length.
func (a *textAgent) retype(i int) {
	other := a.message(a.history[i].Role, len(a.history[i].Text)/4)
	a.history[i].Label, a.history[i].Text = other.Label, other.Text
}

func (a *textAgent) size(messages []textMessage) (tokens int) {
	current := true
	for _, m := range slices.Backward(messages) {
		tokens += (len(m.Text)+3)/4 + 1200*m.Images
		if current || !a.drops {
			tokens += len(m.Thinking) / 4
		}
		current = current && m.Role != estimator.User
	}
	return tokens
}

// signatures has, for each message and for the reply to them all, the hash of what comes before it. Thinking is no part of that.
func (a *textAgent) signatures(messages []textMessage) []uint64 {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, a.Prefix)
	all := []uint64{hash.Sum64()}
	for _, m := range messages {
		_, _ = fmt.Fprint(hash, m.Role, m.Label, len(m.Text), m.Images, a.summaryNumber(m))
		all = append(all, hash.Sum64())
	}
	return all
}

// judge is the provider's verdict on a request.
func (a *textAgent) judge(messages []textMessage, prefix int) (policies.Usage, error) {
	images, signatures := 0, a.signatures(messages)
	for i, m := range messages {
		images += m.Images
		if a.binds && m.Thinking != "" && m.Signature != signatures[i] {
			a.refusals++
			return policies.Usage{}, fmt.Errorf("400: messages.%d.content.0: Invalid `signature` in `thinking` block", i)
		}
	}
	size := prefix + a.size(messages)
	switch {
	case a.maxImages > 0 && images > a.maxImages:
		return policies.Usage{}, &policies.ResponseError{Status: 413, Body: []byte(`{"error":{"type":"request_too_large"}}`)}
	case size > a.limit:
		a.overflows++
		return policies.Usage{}, fmt.Errorf("400: prompt is too long: %d tokens > %d maximum", size, a.limit)
	}
	return policies.Usage{Prompt: size, Finish: policies.FinishOf("stop")}, nil
}

// replyTokens is the text of every reply.
const replyTokens = 100

func (a *textAgent) send(_ context.Context, messages []textMessage) (textMessage, policies.Usage, error) {
	messages = a.receive(messages)
	a.sent = append(a.sent, messages)
	usage, err := a.judge(messages, a.Prefix.Bytes/4)
	if err != nil {
		return textMessage{}, usage, err
	}
	reply := a.message(estimator.Assistant, replyTokens)
	reply.Thinking = padded("", 4*a.thinking)
	reply.Signature = a.signatures(messages)[len(messages)]
	usage.Output = replyTokens + a.thinking
	if a.onSend != nil {
		usage, err = a.onSend(usage)
	}
	return reply, usage, err
}

func (a *textAgent) summarize(_ context.Context, messages []textMessage, request policies.SummaryRequest) (string, policies.Usage, error) {
	messages = a.receive(messages)
	a.asked = append(a.asked, messages)
	prefix := 0
	if request.Warm {
		prefix = a.Prefix.Bytes / 4
	}
	usage, err := a.judge(messages, prefix)
	if err != nil {
		return "", usage, err
	}
	direct, summarized := a.labelsIn(messages)
	a.covered = append(a.covered, append(direct, summarized...))
	text := padded(fmt.Sprintf("<S%d>", len(a.covered)), 4*request.Tokens-recordBytes)
	usage.Output = request.Tokens
	if a.onSummary != nil {
		return a.onSummary(request, text, usage)
	}
	return text, usage, nil
}

var summaryMark = regexp.MustCompile(`<S(\d+)>`)

// summaryNumber counts summaries from 1. It is 0 for any other message.
func (a *textAgent) summaryNumber(m textMessage) (n int) {
	if m.Label == 0 {
		if found := summaryMark.FindStringSubmatch(m.Text); found != nil {
			n, _ = strconv.Atoi(found[1])
		}
	}
	return n
}

// labelsIn lists the messages of a request, and those that its summaries were written from.
func (a *textAgent) labelsIn(messages []textMessage) (direct, summarized []int) {
	for _, m := range messages {
		if n := a.summaryNumber(m); n > 0 {
			summarized = append(summarized, a.covered[n-1]...)
		} else if m.Label > 0 {
			direct = append(direct, m.Label)
		}
	}
	return direct, summarized
}

// call sends the history, and appends the reply.
func (a *textAgent) call(t testing.TB) error {
	a.now = a.now.Add(time.Second)
	reply, err := a.Call(t.Context(), a.history, a.now)
	a.AwaitBackground()
	if err == nil {
		a.history = append(a.history, reply)
	}
	return err
}

// say adds a user message, and calls.
func (a *textAgent) say(t testing.TB, tokens int) error {
	a.history = append(a.history, a.message(estimator.User, tokens))
	return a.call(t)
}

// turns adds turns of some tokens, the reply's text included.
func (a *textAgent) turns(t testing.TB, n, tokens int) {
	t.Helper()
	for range n {
		if err := a.say(t, tokens-replyTokens); err != nil {
			t.Fatalf("message %d: %v", len(a.history), err)
		}
	}
}

// lastSent writes the last request by the messages' places in the history: S1 is the first summary, and ? a message that is gone.
func (a *textAgent) lastSent() string {
	var words []string
	for _, m := range a.sent[len(a.sent)-1] {
		place := slices.IndexFunc(a.history, func(h textMessage) bool { return h.Label == m.Label })
		switch {
		case m.Label == 0:
			words = append(words, fmt.Sprint("S", a.summaryNumber(m)))
		case place < 0:
			words = append(words, "?")
		default:
			words = append(words, fmt.Sprint(place))
		}
	}
	return strings.Join(words, " ")
}

func (a *textAgent) count(kind policies.EventKind) (n int) {
	for _, e := range a.events {
		if e.Kind == kind {
			n++
		}
	}
	return n
}
