package build

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/promptsize"
	"github.com/ctxbench/ctxbench/transcript/session"
)

const (
	// inheritedTokens is the size of the messages that stand for history which the log lacks.
	inheritedTokens = 2000
	// maxInherited and maxHidden bound their number, at the start and later on.
	maxInherited, maxHidden = 1000, 32
)

// sizer derives true sizes. The growth of the recorded prompt between two calls is shared among the messages that were added:
// the reply takes its output count, an image what the provider's formula gives, and the rest goes by bytes.
//
// Where there is no growth to go by, text is sized at the session's own bytes to a token, and what is left over goes elsewhere:
//   - Of the first prompt, it is the fixed prefix.
//   - In a log that starts midway, the prefix is the logged one, or else the cache read after a compaction,
//     or else the agent's usual size. The rest is inherited history.
//   - What a prompt shrinks by comes off earlier messages, newest first.
//   - If another model counts the same history higher, the difference is added as system messages.
//
// With no usage at all, a size is the o200k_base count times the factor of the model's tokenizer.
type sizer struct {
	*draft
	weights []weight
	// first is the first call that has usage, or -1, and steps lead from it to the others.
	first int
	steps []step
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

// newSizer weighs the messages.
func (d *draft) newSizer() *sizer {
	sz := &sizer{draft: d, weights: d.weigh(), steps: d.steps(), rate: usualRate}
	sz.first = slices.IndexFunc(d.calls, func(c draftCall) bool { return c.Usage.Prompt > 0 })
	sz.factor = d.models.get(d.calls[max(sz.first, 0)].Model).Tokenizer.Factor()
	if !d.textless {
		sz.rate = d.ownRate(sz.weights, sz.steps, usualRate/sz.factor)
	}
	return sz
}

// reviewUsage finds the usage that is not the size of a prompt as it was sent. Each finding changes the steps for the next.
func (d *draft) reviewUsage() {
	// Compactions are added and removed here, so those that another session counts must be found again afterwards.
	shared := slices.Clone(d.compactions[:d.sharedCompactions])
	unmarkFalseSums(d.steps())
	d.withholdSums()
	sz := d.newSizer()
	sz.spreadTurnSums()
	steps := d.steps()
	sz.markSpikes(steps)
	if d.withholdSums() {
		steps = d.steps()
	}
	sz.markTruncations(steps)
	d.sharedCompactions = 0
	for i, c := range d.compactions {
		if c.Call < d.sharedCalls || slices.Contains(shared, c) {
			d.sharedCompactions = i + 1
		}
	}
}

// size gives every message its size. knownPrefix is the size of the prefix, if another session shows it.
func (d *draft) size(knownPrefix int) *sizer {
	sz := d.newSizer()
	sz.moved = make([]int32, 0, len(d.messages))
	sz.mostReasoning = make([]int, 0, len(d.messages))
	sz.out = &session.Session{
		ID: d.id, FormerID: d.formerID, Format: d.src.Format.Name, File: d.src.Path, Subagent: d.Subagent, Window: d.Window,
		AgentVersion: d.AgentVersion, Project: d.project, Traits: d.src.Format.Traits,
		Messages: make([]session.Message, 0, len(d.messages)), Calls: make([]session.Call, len(d.calls)),
		Has: session.Evidence{
			Usage: sz.first >= 0, Cache: sz.first >= 0 && !d.CacheUnknown,
			Text: !d.textless, Tokens: d.counted && !d.textless, Needs: !d.textless && (!d.Premeasured || d.KnowsNeeds),
			Edits: !d.textless && (!d.Premeasured || d.KnowsEdits), Triggers: d.textless && d.KnowsTriggers,
		},
	}
	for i, c := range d.calls {
		sz.out.Calls[i] = c.Call
	}
	if sz.first < 0 {
		sz.estimate()
		return sz
	}
	sz.sizeFirst(knownPrefix)
	for n, drops := range sz.inferDrops() {
		sz.sizeStep(sz.steps[n], drops)
	}
	sz.appendExpected(len(d.messages))
	for i := len(d.calls) - 1; d.calls[i].Usage.Prompt == 0; i-- {
		sz.place(i)
	}
	return sz
}

// estimate sizes a session that has no usage.
func (sz *sizer) estimate() {
	sz.counts = SizingCounts
	size := func(m measured) int {
		if !sz.counted {
			return round(float64(m.Bytes) / sz.rate)
		}
		return round(float64(m.Tokens) * sz.factor)
	}
	sz.out.Prefix = session.Message{Measure: sz.prefix.Measure, Size: size(sz.prefix)}
	for i, m := range sz.messages {
		sz.append(size(m) + sz.weights[i].fixed)
	}
	for i := range sz.calls {
		sz.place(i)
	}
}

// append adds the next message of the draft.
func (sz *sizer) append(size int) { sz.appendWith(size, sz.reasoningIn(len(sz.moved), size)) }

func (sz *sizer) appendWith(size, reasoning int) {
	i := len(sz.moved)
	m := session.Message{Measure: sz.messages[i].Measure, Size: size, Reasoning: reasoning, Tool: sz.messages[i].tool, Subject: sz.messages[i].subject}
	if m.SameFile > i {
		m.SameFile = 0
	} else if m.SameFile > 0 {
		m.SameFile = len(sz.out.Messages) - int(sz.moved[i-m.SameFile])
	}
	if sz.textless {
		m.Measure = sz.matching(m.Role, size-m.Reasoning).Measure
	}
	sz.moved = append(sz.moved, int32(len(sz.out.Messages)))
	sz.push(m)
	if logged := &sz.messages[i]; reasoning > 0 && !sz.weights[i].counted {
		sz.mostReasoning[sz.moved[i]] = max(reasoning, size-(logged.Bytes-logged.ThinkingBytes)/soundRate)
	}
}

func (sz *sizer) push(m session.Message) {
	sz.out.Messages = append(sz.out.Messages, m)
	sz.mostReasoning = append(sz.mostReasoning, 0)
	sz.prompt.Add(m.Size, m.Reasoning)
}

func (sz *sizer) appendExpected(end int) {
	for _, w := range sz.weights[len(sz.moved):end] {
		sz.append(w.expected(sz.rate))
	}
}

// matching is a message that stands for text which was sent but not logged.
func (sz *sizer) matching(role estimator.Role, size int) session.Message {
	m := session.Message{Measure: estimator.Measure{Role: role, Bytes: round(float64(size) * sz.rate)}, Size: size}
	if sz.out.Has.Tokens {
		m.Tokens = round(float64(size) / sz.factor)
	}
	return m
}

// pieces cuts tokens into the sizes of at most limit stand-in messages. All are equal but the first, which may be smaller.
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
func (sz *sizer) sizeFirst(knownPrefix int) {
	c := &sz.calls[sz.first]
	// Messages before a compaction are not in that prompt.
	start, midway := 0, sz.Midway
	for _, compaction := range sz.compactions {
		if compaction.Call <= sz.first {
			start = compaction.messages
			midway = midway || compaction.Call == 0
		}
	}
	logged := round(float64(sz.prefix.Bytes) / sz.rate)
	messages := expected(sz.weights[start:c.Messages], sz.rate)
	prefix := c.Usage.Prompt - messages
	if prefix < logged {
		// The logged text is less dense than the rest of the session.
		prefix = round(float64(c.Usage.Prompt) * float64(logged) / float64(logged+messages))
	}
	inherited := 0
	if midway {
		inherited = max(0, prefix-cmp.Or(knownPrefix, sz.midwayPrefix(logged)))
		prefix -= inherited
	}
	// Only messages can shrink, so the prefix has to fit in every later prompt.
	for _, s := range sz.steps {
		if s.compacted {
			break
		}
		if s.to.Usage.Prompt < prefix {
			added := expected(sz.weights[s.from.End():s.to.Messages], sz.rate)
			prefix = max(s.to.Usage.Prompt-added, s.to.Usage.Prompt/2)
		}
	}
	if midway || start == c.Messages {
		inherited = max(inherited, c.Usage.Prompt-prefix-messages)
	}

	sz.out.Prefix = sz.matching(estimator.System, prefix)
	if p := &sz.out.Prefix; sz.WholePrefix && sz.prefix.Bytes > 0 || sz.prefix.Bytes > p.Bytes {
		p.Measure = sz.prefix.Measure
	} else {
		p.NonASCII = sz.prefix.NonASCII
	}
	// The stand-ins alternate between the user and the model, and end on a reply, so that none awaits an answer.
	sizes := pieces(inherited, maxInherited)
	for i, size := range sizes {
		role := estimator.Assistant
		if (len(sizes)-i)%2 == 0 {
			role = estimator.User
		}
		sz.push(sz.matching(role, size))
	}
	sz.appendExpected(start)
	for _, size := range share(c.Usage.Prompt-prefix-inherited, sz.weights[start:c.Messages], sz.rate) {
		sz.append(size)
	}
	for i := range sz.first + 1 {
		sz.place(i)
	}
}

// midwayPrefix is the prefix of a log whose first prompt holds unlogged history.
func (sz *sizer) midwayPrefix(logged int) int {
	if sz.WholePrefix {
		return logged
	}
	for _, c := range sz.compactions {
		if c.Call < len(sz.calls) && sz.calls[c.Call].Usage.CacheRead > 0 {
			return sz.calls[c.Call].Usage.CacheRead
		}
	}
	return max(logged, sz.UsualPrefix)
}

// place sets where a call stands in out, once its prompt is there.
func (sz *sizer) place(call int) {
	if i := sz.calls[call].Messages; i < len(sz.moved) {
		sz.out.Calls[call].Messages = int(sz.moved[i])
	} else {
		sz.out.Calls[call].Messages = len(sz.out.Messages)
	}
	if call == sz.sharedCalls && call > 0 {
		sz.settle(call)
	}
}

// settle takes what has left the prompt so far off the sizes of the messages themselves. The calls at which
// it left belong to another session, so they cannot record it as DropsReasoning or Shrink in this one.
func (sz *sizer) settle(call int) {
	for i := range sz.out.Messages {
		m := &sz.out.Messages[i]
		m.Size = sz.prompt.Size(i)
		if i < sz.dropped {
			m.Reasoning = 0
		}
	}
	sz.out.Calls[call].DropsReasoning, sz.out.Calls[call].Shrink = false, 0
}

// sizeStep shares the growth between two calls among the messages added.
func (sz *sizer) sizeStep(s step, drops bool) {
	added, growth, available := sz.weights[len(sz.moved):s.to.Messages], s.growth(), sz.prompt.Total()
	// leaving is the reasoning of the added messages, if it leaves as soon as it came.
	var leaving []int
	if drops {
		added, leaving = sz.withoutReasoning(len(sz.moved), s.to.Messages)
		recorded, all := sz.fitReasoning(expected(added, sz.rate) - growth)
		growth, available = growth+recorded, available-all
	}

	usual, sameModel := expected(added, sz.rate), s.from.Model == s.to.Model
	tokens, hidden := growth, 0
	switch {
	case s.compacted:
		tokens, growth = usual, usual
	case len(added) == 0, !sameModel && growth > usual+inheritedTokens/2:
		// No new message explains the growth, as when another model counts the same history higher. It goes into stand-ins.
		tokens, hidden = usual, growth-usual
	case growth <= 0, !sameModel && growth < usual:
		// The new messages keep their size, as far as there is history to take the loss from.
		tokens = max(0, min(usual, growth+available))
	}
	sizes, unexplained := sz.shareWithinBound(s, tokens, added)
	hidden += unexplained
	for i, size := range sizes {
		if drops {
			sz.appendWith(size+leaving[i], leaving[i])
		} else {
			sz.append(size)
		}
	}
	// Calls with no usage in this step are placed before the stand-ins, which only this call shows.
	for i := s.call - 1; &sz.calls[i] != s.from; i-- {
		sz.place(i)
	}
	for _, size := range pieces(hidden, maxHidden) {
		sz.push(session.Message{Measure: estimator.Measure{Role: estimator.System}, Size: size})
	}

	c := &sz.out.Calls[s.call]
	if s.compacted {
		sz.compactedAt = len(sz.out.Messages)
	}
	if drops {
		sz.prompt.DropReasoning(func(i int) int { return sz.out.Messages[i].Reasoning })
		c.DropsReasoning, sz.dropped = true, len(sz.out.Messages)
	}
	if tokens > growth {
		c.Shrink = sz.prompt.Shrink(sz.out.Calls[s.call-1].End(), tokens-growth, func(i int) {
			if m := &sz.out.Messages[i]; i >= sz.dropped {
				m.Reasoning = min(m.Reasoning, sz.prompt.Size(i))
			}
		})
	}
	sz.place(s.call)
}
