package build

import (
	"cmp"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/promptsize"
	"github.com/ctxbench/ctxbench/transcript/internal/needs"
	"github.com/ctxbench/ctxbench/transcript/session"
)

const (
	// inheritedTokens is the size of the messages that stand for history which the log lacks.
	inheritedTokens = 2000
	// maxInherited and maxHidden bound their number, at the start and later on.
	maxInherited, maxHidden = 1000, 32
)

// sizer derives true sizes. docs/logs.md gives the method.
type sizer struct {
	*unsized
	models  models
	weights []weight
	steps   []step
	// rate is the session's bytes a token, and factor its tokens over those of o200k_base.
	rate, factor float64

	out *session.Session
	// moved maps a message of the draft to its index in out, where stand-ins may come before it.
	moved  []int32
	prompt promptsize.Sizer
	// The reasoning of messages of out before dropped has left the prompt.
	// Those before compactedAt were not in the recorded prompt any more.
	dropped, compactedAt int
	// mostReasoning bounds the reasoning of each message of out where it is an estimate. Elsewhere it is 0.
	mostReasoning []int
}

// session sizes the draft, which it uses up.
func (d *unsized) session() *session.Session {
	if d.finished != nil {
		d.finished.ID = d.id
		return d.finished
	}
	d.reviewUsage()
	knownPrefix := 0
	if d.sharedCompactions > 0 {
		// The session that counts that compaction undoes it. This one starts from its result.
		knownPrefix = d.size(0).out.Prefix.Size
		d.startAfter(d.compactions[d.sharedCompactions-1])
	}
	z := d.size(knownPrefix)
	for !z.billSums() {
		z = d.size(knownPrefix)
	}
	z.finish()
	return z.out
}

func (d *unsized) startAfter(c unsizedCompaction) {
	moved := make([]int32, len(d.messages))
	for i := range moved {
		moved[i] = int32(max(i-c.messages, -1))
	}
	d.messages = d.messages[c.messages:]
	d.calls = d.calls[c.Call:]
	d.compactions = d.compactions[d.sharedCompactions:]
	d.midway = true
	d.sharedCalls = d.sharedCalls - c.Call
	d.sharedCompactions = 0
	for i := range d.calls {
		d.calls[i].Messages -= c.messages
		d.calls[i].Needs = needs.Renumber(d.calls[i].Needs, moved)
	}
	for i := range d.compactions {
		d.compactions[i].Call -= c.Call
		d.compactions[i].messages -= c.messages
		d.compactions[i].KeptFrom = max(0, d.compactions[i].KeptFrom-c.messages)
	}
	for i := 0; i < len(d.messages) && d.messages[i].Role != estimator.Assistant; i++ {
		if d.messages[i].Role == estimator.Tool {
			d.messages[i].Role = estimator.System
		}
	}
}

// newSizer weighs the messages. It also returns the first call that has usage, or -1.
func (d *unsized) newSizer() (z *sizer, first int) {
	z = &sizer{unsized: d, models: models{}}
	z.weights = d.weigh(z.models)
	first, z.steps = d.steps()
	z.factor = z.models.get(d.calls[max(first, 0)].Model).Tokenizer.Factor()
	z.rate = d.ownRate(z.weights, z.steps, usualRate/z.factor)
	if d.textless {
		z.rate = usualRate
	}
	return z, first
}

// reviewUsage finds the usage that is not the size of a prompt as it was sent.
func (d *unsized) reviewUsage() {
	// What lies before a session's own calls keeps its place in the list of compactions.
	shared := slices.Clone(d.compactions[:d.sharedCompactions])
	_, steps := d.steps()
	confirmSums(steps)
	d.setSumsAside()
	z, _ := d.newSizer()
	z.spreadTurnSums()
	_, steps = d.steps()
	z.markSpikes(steps)
	if d.setSumsAside() {
		_, steps = d.steps()
	}
	z.markTruncations(steps)
	d.sharedCompactions = 0
	for i, c := range d.compactions {
		if c.Call < d.sharedCalls || slices.Contains(shared, c) {
			d.sharedCompactions = i + 1
		}
	}
}

func (d *unsized) size(knownPrefix int) *sizer {
	z, first := d.newSizer()
	z.moved = make([]int32, 0, len(d.messages))
	z.mostReasoning = make([]int, 0, len(d.messages))
	z.out = &session.Session{
		ID: d.id, FormerID: d.formerID, Format: d.src.Format.Name, File: d.src.Path, Subagent: d.subagent, Window: d.window,
		AgentVersion: d.agentVersion, Traits: d.src.Format.Traits,
		Messages: make([]session.Message, 0, len(d.messages)), Calls: make([]session.Call, len(d.calls)),
		Has: session.Evidence{
			Usage: first >= 0, Cache: first >= 0 && !d.cacheUnknown,
			Text: !d.textless, Tokens: d.counted && !d.textless, Needs: !d.textless && !d.premeasured,
			Triggers: d.textless && d.knowsTriggers,
		},
	}
	for i, c := range d.calls {
		z.out.Calls[i] = c.Call
	}
	if first < 0 {
		z.estimate()
	} else {
		z.sizeFirst(first, knownPrefix)
		drops := z.inferDrops(first)
		for n, s := range z.steps {
			z.sizeStep(s, drops[n])
		}
		z.appendExpected(len(d.messages))
		for i := len(d.calls) - 1; d.calls[i].Usage.Prompt == 0; i-- {
			z.place(i)
		}
	}
	return z
}

// estimate sizes a session that has no usage.
func (z *sizer) estimate() {
	size := func(m measured) int {
		if !z.counted {
			return round(float64(m.Bytes) / z.rate)
		}
		return round(float64(m.Tokens) * z.factor)
	}
	z.out.Prefix = session.Message{Measure: z.prefix.Measure, Size: size(z.prefix)}
	for i, m := range z.messages {
		z.append(size(m) + z.weights[i].fixed)
	}
	for i := range z.calls {
		z.place(i)
	}
}

// append adds the next message of the draft.
func (z *sizer) append(size int) { z.appendWith(size, z.reasoningIn(len(z.moved), size)) }

func (z *sizer) appendWith(size, reasoning int) {
	i := len(z.moved)
	m := session.Message{Measure: z.messages[i].Measure, Size: size, Reasoning: reasoning, Tool: z.messages[i].tool}
	if m.SameFile > i {
		m.SameFile = 0
	} else if m.SameFile > 0 {
		m.SameFile = len(z.out.Messages) - int(z.moved[i-m.SameFile])
	}
	if z.textless {
		m.Measure = z.matching(m.Role, size-m.Reasoning).Measure
	}
	z.moved = append(z.moved, int32(len(z.out.Messages)))
	z.push(m)
	if logged := &z.messages[i]; reasoning > 0 && !z.weights[i].counted {
		z.mostReasoning[z.moved[i]] = max(reasoning, size-(logged.Bytes-logged.ThinkingBytes)/soundRate)
	}
}

func (z *sizer) push(m session.Message) {
	z.out.Messages = append(z.out.Messages, m)
	z.mostReasoning = append(z.mostReasoning, 0)
	z.prompt.Add(m.Size, m.Reasoning)
}

func (z *sizer) appendExpected(end int) {
	for _, w := range z.weights[len(z.moved):end] {
		z.append(w.expected(z.rate))
	}
}

// matching stands for text that was sent but not logged.
func (z *sizer) matching(role estimator.Role, size int) session.Message {
	m := session.Message{Measure: estimator.Measure{Role: role, Bytes: round(float64(size) * z.rate)}, Size: size}
	if z.out.Has.Tokens {
		m.Tokens = round(float64(size) / z.factor)
	}
	return m
}

// pieces cuts tokens into at most limit stand-in messages, the odd one first.
func pieces(tokens, limit int) []int {
	if tokens <= 0 {
		return nil
	}
	each := max(inheritedTokens, (tokens+limit-1)/limit)
	sizes := slices.Repeat([]int{each}, (tokens+each-1)/each)
	sizes[0] -= each*len(sizes) - tokens
	return sizes
}

// sizeFirst divides the first recorded prompt among prefix, inherited history and messages.
func (z *sizer) sizeFirst(first, knownPrefix int) {
	c := &z.calls[first]
	// Messages before a compaction are not in that prompt.
	start, midway := 0, z.midway
	for _, compaction := range z.compactions {
		if compaction.Call <= first {
			start = compaction.messages
			midway = midway || compaction.Call == 0
		}
	}
	logged := round(float64(z.prefix.Bytes) / z.rate)
	messages := expected(z.weights[start:c.Messages], z.rate)
	prefix := c.Usage.Prompt - messages
	if prefix < logged {
		// The logged text is less dense than the rest of the session.
		prefix = round(float64(c.Usage.Prompt) * float64(logged) / float64(logged+messages))
	}
	inherited := 0
	if midway {
		inherited = max(0, prefix-cmp.Or(knownPrefix, z.midwayPrefix(logged)))
		prefix -= inherited
	}
	// Only messages can shrink, so the prefix has to fit in every later prompt.
	for _, s := range z.steps {
		if s.compacted {
			break
		}
		if s.to.Usage.Prompt < prefix {
			added := expected(z.weights[s.from.End():s.to.Messages], z.rate)
			prefix = max(s.to.Usage.Prompt-added, s.to.Usage.Prompt/2)
		}
	}
	if midway || start == c.Messages {
		inherited = max(inherited, c.Usage.Prompt-prefix-messages)
	}

	z.out.Prefix = z.matching(estimator.System, prefix)
	if p := &z.out.Prefix; z.wholePrefix && z.prefix.Bytes > 0 || z.prefix.Bytes > p.Bytes {
		p.Measure = z.prefix.Measure
	} else {
		p.NonASCII = z.prefix.NonASCII
	}
	// Inherited history takes turns, and ends on a reply, so that none of it is pending.
	sizes := pieces(inherited, maxInherited)
	for i, size := range sizes {
		role := estimator.Assistant
		if (len(sizes)-i)%2 == 0 {
			role = estimator.User
		}
		z.push(z.matching(role, size))
	}
	z.appendExpected(start)
	for _, size := range share(c.Usage.Prompt-prefix-inherited, z.weights[start:c.Messages], z.rate) {
		z.append(size)
	}
	for i := range first + 1 {
		z.place(i)
	}
}

// midwayPrefix is the prefix of a log whose first prompt holds unlogged history.
func (z *sizer) midwayPrefix(logged int) int {
	if z.wholePrefix {
		return logged
	}
	for _, c := range z.compactions {
		if c.Call < len(z.calls) && z.calls[c.Call].Usage.CacheRead > 0 {
			return z.calls[c.Call].Usage.CacheRead
		}
	}
	return max(logged, z.usualPrefix)
}

// place sets where a call stands in out, once its prompt is there.
func (z *sizer) place(call int) {
	if i := z.calls[call].Messages; i < len(z.moved) {
		z.out.Calls[call].Messages = int(z.moved[i])
	} else {
		z.out.Calls[call].Messages = len(z.out.Messages)
	}
	if call == z.sharedCalls && call > 0 {
		z.settle(call)
	}
}

// settle makes what has left the prompt so far a fact of the history, because the
// calls at which it left belong to another session.
func (z *sizer) settle(call int) {
	for i := range z.out.Messages {
		m := &z.out.Messages[i]
		m.Size = z.prompt.Size(i)
		if i < z.dropped {
			m.Reasoning = 0
		}
	}
	z.out.Calls[call].DropsReasoning, z.out.Calls[call].Shrink = false, 0
}

// sizeStep shares the growth between two calls among the messages added.
func (z *sizer) sizeStep(s step, drops bool) {
	added, growth, available := z.weights[len(z.moved):s.to.Messages], s.growth(), z.prompt.Total()
	// leaving is the reasoning of the added messages, if it leaves as soon as it came.
	var leaving []int
	if drops {
		added, leaving = z.withoutReasoning(len(z.moved), s.to.Messages)
		recorded, all := z.fitReasoning(expected(added, z.rate) - growth)
		growth, available = growth+recorded, available-all
	}

	usual, sameModel := expected(added, z.rate), s.from.Model == s.to.Model
	tokens, hidden := growth, 0
	switch {
	case s.compacted:
		tokens, growth = usual, usual
	case len(added) == 0, !sameModel && growth > usual+inheritedTokens/2:
		// Another model counts the same history higher. No new message is to blame.
		tokens, hidden = usual, growth-usual
	case growth <= 0, !sameModel && growth < usual:
		// The new messages keep their size, as far as there is history to take the loss from.
		tokens = max(0, min(usual, growth+available))
	}
	for i, size := range share(tokens, added, z.rate) {
		if drops {
			z.appendWith(size+leaving[i], leaving[i])
		} else {
			z.append(size)
		}
	}
	// Calls with no usage come before whatever this one found.
	for i := s.call - 1; &z.calls[i] != s.from; i-- {
		z.place(i)
	}
	for _, size := range pieces(hidden, maxHidden) {
		z.push(session.Message{Measure: estimator.Measure{Role: estimator.System}, Size: size})
	}

	c := &z.out.Calls[s.call]
	if s.compacted {
		z.compactedAt = len(z.out.Messages)
	}
	if drops {
		z.prompt.DropReasoning(func(i int) int { return z.out.Messages[i].Reasoning })
		c.DropsReasoning, z.dropped = true, len(z.out.Messages)
	}
	if tokens > growth {
		c.Shrink = z.prompt.Shrink(z.out.Calls[s.call-1].End(), tokens-growth, func(i int) {
			if m := &z.out.Messages[i]; i >= z.dropped {
				m.Reasoning = min(m.Reasoning, z.prompt.Size(i))
			}
		})
	}
	z.place(s.call)
}

// finish keeps the calls and compactions that the session counts, and sets their times.
func (z *sizer) finish() {
	s := z.out
	s.Calls = s.Calls[z.sharedCalls:]
	var start time.Time
	var at time.Duration
	for i, c := range z.calls[z.sharedCalls:] {
		if !c.at.IsZero() {
			if !s.Has.Times {
				start, s.Has.Times = c.at, true
			}
			at = max(at, c.at.Sub(start).Truncate(time.Millisecond))
		}
		s.Calls[i].At = at
		s.Calls[i].Needs = needs.Renumber(c.Needs, z.moved)
	}
	s.Start = z.date(start)
	for i, c := range z.calls[z.sharedCalls:] {
		z.dateService(&s.Calls[i].Usage, c.Model, s.Calls[i].At)
		z.addSides(i, c.side, start)
	}
	for _, c := range z.compactions[z.sharedCompactions:] {
		c.Call -= z.sharedCalls
		c.SummaryTokens = round(float64(c.summaryBytes) / z.rate)
		if output := c.Summarizer.Output; output > 0 && output < c.SummaryTokens {
			c.SummaryTokens = output
		}
		if c.KeptFrom >= len(z.moved) {
			c.KeptFrom = len(s.Messages)
		} else if c.KeptFrom > 0 {
			c.KeptFrom = int(z.moved[c.KeptFrom])
		}
		before := &s.Calls[max(c.Call-1, 0)]
		if c.Model == before.Model {
			c.Model = ""
		}
		z.dateService(&c.Summarizer, cmp.Or(c.Model, before.Model), before.At)
		s.Compactions = append(s.Compactions, c.Compaction)
	}
}

// date is the time of the first call, or else the day that the log gives. A clock that counts from 0 gives no date.
func (z *sizer) date(firstCall time.Time) time.Time {
	const firstYear = 2000
	if date := cmp.Or(firstCall, z.started); date.Year() >= firstYear {
		return date.UTC()
	}
	return time.Time{}
}

// dateService notes what the date of a request did to its price, since a trace holds no dates.
func (z *sizer) dateService(u *session.Usage, model string, at time.Duration) {
	if start := z.out.Start; u.Prompt > 0 && !start.IsZero() {
		u.Service = z.models.get(model).Prices.ServiceAt(u.Service, start.Add(at))
	}
}
