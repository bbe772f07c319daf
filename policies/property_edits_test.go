package policies_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/policytest"
	"github.com/ctxbench/ctxbench/policies"
)

// guardedSpecs all make a request fit if that can be done, and summarize what they fold.
var guardedSpecs = []string{
	"guard-compaction", "guard-compaction:summary=warm", "guard-compaction:summary=prefix,head=1", "adaptive",
	"guard-compaction:keep_users=10%,estimator=calibrated", "guard-compaction:clip=call,clip_keep_results=2,cap=2000",
	"guard-compaction:ratio=0.3,summary_stack=true,keep=1", "guard-compaction:fold_last=true,estimator=usage",
	"guard-compaction:background=20%", "guard-compaction:summary=warm,background=30%", "adaptive:background=20%",
}

// turmoil is a conversation in which anything can happen between two calls.
type turmoil struct {
	*textAgent
	random *rand.Rand
}

var errUnwell = errors.New("504 Gateway Timeout: processing the prompt took longer than expected")

func newTurmoil(seed int) turmoil {
	random := rand.New(rand.NewPCG(uint64(seed), 5))
	a := newTextAgent(policytest.Pick(random, guardedSpecs...), policytest.Pick(random, 8000, 16_000))
	if random.IntN(2) == 0 {
		a.Route.Reasoning, a.binds, a.thinking = policies.ReasoningBound, true, 50
	}
	a.maxImages = policytest.Pick(random, 0, 2)
	a.alternating = random.IntN(2) == 0
	a.Route.Alternating = a.alternating
	return turmoil{a, random}
}

// grow adds the results that the last reply asks for, or else a user message.
func (c turmoil) grow() {
	add := func(role estimator.Role) {
		m := c.message(role, 2+int(min(300*math.Exp(1.4*c.random.NormFloat64()), 30_000)))
		m.Images = max(0, c.random.IntN(12)-10)
		m.Configures = role == estimator.Tool && len(m.Text) < 400 && c.random.IntN(8) == 0
		c.history = append(c.history, m)
	}
	last := len(c.history) - 1
	defer func() {
		if len(c.history) > last+1 && c.random.IntN(6) == 0 {
			rule := c.message(estimator.System, 10)
			rule.Standing, rule.Configures = true, c.random.IntN(2) == 0
			c.history = append(c.history, rule)
		}
	}()
	switch {
	case last >= 0 && c.history[last].Calls > 0:
		for range c.history[last].Calls {
			add(estimator.Tool)
		}
	case last < 0 || c.history[last].Role == estimator.Assistant || c.random.IntN(4) == 0:
		add(estimator.User)
	}
}

// roundAt is the nearest place at or before i where history can be cut.
func (c turmoil) roundAt(i int) int {
	for i > 0 && i < len(c.history) && c.history[i].Role == estimator.Tool {
		i--
	}
	return i
}

// disturb edits the history, the settings or nothing.
func (c turmoil) disturb(t *testing.T) {
	n := len(c.history)
	if n == 0 {
		return
	}
	i := policytest.Pick(c.random, c.random.IntN(n), n-1-c.random.IntN(min(n, 4)))
	switch c.random.IntN(30) {
	case 0, 1:
		c.retype(i)
	case 2:
		other := c.message(c.history[i].Role, 2+c.random.IntN(500))
		c.history[i].Label, c.history[i].Text = other.Label, other.Text
	case 3:
		c.history = c.history[:c.roundAt(i)]
	case 4:
		c.history = slices.Delete(c.history, c.roundAt(i), c.roundAt(min(n, i+3)))
	case 5:
		c.history = slices.Insert(c.history, c.roundAt(i), c.message(estimator.User, 50))
	case 6:
		c.Prefix.Bytes = 4 * policytest.Pick(c.random, 0, 100, 2000)
	case 7:
		c.Policy = policies.MustParse(policytest.Pick(c.random, guardedSpecs...))
	case 8:
		c.limit = policytest.Pick(c.random, 4000, 8000, 16_000)
		c.Route.Model = fmt.Sprint(c.limit)
		c.Route.Window = c.limit
		c.Route.SummaryTokens = c.limit / 16
	case 9, 10, 11:
		c.restart(t)
	case 12:
		c.Concurrent = !c.Concurrent
	}
}

// sicken gives the provider or the summarizer a fault for one call, or neither.
func (c turmoil) sicken() {
	c.onSend, c.onSummary = nil, nil
	switch c.random.IntN(20) {
	case 0:
		c.onSend = failing(errUnwell)
	case 1:
		c.onSend = func(usage policies.Usage) (policies.Usage, error) {
			usage.Prompt = policytest.Pick(c.random, 10*usage.Prompt, usage.Prompt/10, 0, -1, usage.Prompt)
			usage.Output = policytest.Pick(c.random, usage.Output, 1_000_000, 0, -1)
			return usage, nil
		}
	case 2:
		c.onSend = func(policies.Usage) (policies.Usage, error) {
			c.onSend = nil
			return policies.Usage{}, errors.New("400: Your input exceeds the context window of this model")
		}
	case 3, 4, 5:
		c.onSummary = func(_ policies.SummaryRequest, _ string, usage policies.Usage) (string, policies.Usage, error) {
			usage.Finish = policies.FinishOf(policytest.Pick(c.random, "length", "length", "tool_use", "pause_turn"))
			return policytest.Pick(c.random, "", "The user"), usage, policytest.Pick(c.random, nil, errUnwell)
		}
	case 6:
		c.onSummary = answering("Let me check one more file first.", "end_turn")
	}
}

func TestGuaranteesHoldThroughEditsFaultsAndRestarts(t *testing.T) {
	reached, ran := map[policies.EventKind]bool{}, 0
	for seed := range *seeds / 2 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ran++
			c := newTurmoil(seed)
			for range 60 {
				c.step(t)
				for _, e := range c.events {
					reached[e.Kind] = true
				}
			}
		})
	}
	for _, kind := range []policies.EventKind{
		policies.Compacted, policies.SummaryFailed, policies.UsageDoubted, policies.ImagesShed, policies.FoldUndone, policies.Stopped,
	} {
		check(t, fmt.Sprint("some conversation reached ", kind), reached[kind] || ran < *seeds/2, true)
	}
}

// step makes one call, and checks all that was sent for it.
func (c turmoil) step(t *testing.T) {
	c.disturb(t)
	c.grow()
	c.sicken()
	c.sent, c.asked, c.events, c.broken = nil, nil, nil, nil
	history := slices.Clone(c.history)
	err := c.call(t)
	if fault := errors.Join(c.checkRequests(history), c.checkError(t, history, err)); fault != nil {
		t.Fatalf("%s, at message %d: %v\nevents: %v", c.Policy, len(history), fault, c.events)
	}
	if err == nil {
		c.history[len(history)].Calls = policytest.Pick(c.random, 0, 0, 1, 1, 3)
		if earlier := len(history) - 1 - c.random.IntN(40); earlier >= max(0, len(history)-6) && history[earlier].Role == estimator.Assistant {
			c.history[len(history)].Refers = history[earlier].Label
		}
	} else if errors.Is(err, policies.ErrContextLimit) && c.random.IntN(3) > 0 {
		c.history = c.history[:c.roundAt(len(history)-1)]
	}
}

func (c turmoil) checkRequests(history []textMessage) error {
	if c.refusals > 0 {
		return errors.New("thinking was sent after a history that had changed")
	}
	for _, code := range c.broken {
		if !slices.Contains(c.breaches(history), code) {
			return fmt.Errorf("a request breaks the rule %s, which the history keeps", code)
		}
	}
	for _, request := range c.sent {
		if err := c.checkKept(history, request); err != nil {
			return err
		}
	}
	labels, _ := c.labelsIn(history)
	for i, request := range slices.Concat(c.sent, c.asked) {
		direct, summarized := c.labelsIn(request)
		var places []int
		for _, label := range slices.Concat(direct, summarized) {
			places = append(places, slices.Index(labels, label))
		}
		if slices.Contains(places, -1) {
			return errors.New("a request has text that the history no longer has")
		}
		if order := places[:len(direct)]; !slices.IsSorted(order) || len(slices.Compact(slices.Clone(order))) < len(order) {
			return fmt.Errorf("messages are doubled or out of order: %v", order)
		}
		if slices.Sort(places); i < len(c.sent) && len(slices.Compact(places)) < len(labels) {
			return errors.New("a message is neither sent nor summarized")
		}
		if err := checkPairs(request); err != nil {
			return err
		}
	}
	return nil
}

// checkKept looks for what no fold may take: rules, changes of tools, what a message refers to, and a running request of a usual size.
func (c turmoil) checkKept(history, request []textMessage) error {
	has := func(messages []textMessage, label int) bool {
		return slices.ContainsFunc(messages, func(m textMessage) bool { return m.Label == label })
	}
	running := true
	for i, m := range slices.Backward(history) {
		isRequest := running && m.Role == estimator.User && m.Images == 0 && len(m.Text) < 2*c.Route.SummaryTokens
		running = running && m.Role != estimator.User
		whole := slices.ContainsFunc(request, func(sent textMessage) bool { return sent.Label == m.Label && sent.Text == m.Text })
		if (m.Standing || m.Configures || isRequest) && !whole {
			return fmt.Errorf("message %d is not sent word for word", i)
		}
		if m.Refers > 0 && has(request, m.Label) && has(history[:i], m.Refers) && !has(request, m.Refers) {
			return fmt.Errorf("message %d is parted from what it refers to", i)
		}
	}
	return nil
}

func checkPairs(request []textMessage) error {
	owed := 0
	for _, m := range request {
		switch {
		case m.Role == estimator.Tool && owed > 0:
			owed--
		case m.Role == estimator.Tool || owed > 0:
			return errors.New("a tool call is parted from a result")
		default:
			owed = m.Calls
		}
	}
	return nil
}

// checkError holds a stop against a new conversation on the same history, with a provider that is well.
func (c turmoil) checkError(t *testing.T, history []textMessage, err error) error {
	_, tooManyBytes := errors.AsType[*policies.ResponseError](err)
	switch {
	case err == nil, tooManyBytes, errors.Is(err, errUnwell), errors.Is(err, policies.ErrSummary), errors.Is(err, policies.ErrOverflow):
		return nil
	case !errors.Is(err, policies.ErrContextLimit):
		return err
	}
	fresh := &textAgent{history: history, limit: c.limit}
	fresh.connect(c.Policy, c.Route, c.Prefix)
	if fresh.call(t) == nil {
		return fmt.Errorf("a new conversation sends %s, where this one says: %w", fresh.lastSent(), err)
	}
	return nil
}
