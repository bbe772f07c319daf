package estimator

// replyFraming is what a reply may weigh beyond dense text and hold no reasoning: the ids and tags of its tool calls.
const replyFraming = 64

// withoutThinking is the measure of a reply whose reasoning has been taken out.
func (m Measure) withoutThinking() Measure {
	if m.ThinkingBytes > 0 && m.Bytes > 0 {
		kept := max(0, m.Bytes-m.ThinkingBytes)
		m.Tokens = m.Tokens * kept / m.Bytes
		m.NonASCII = m.NonASCII * kept / m.Bytes
		m.Bytes = kept
	}
	return m
}

// DropReasoning records that the replies from one message up to another are sent without their reasoning.
// Reasoning is what the host measured as such, or else what a reply weighs beyond any text of its length.
func (g *Gauge) DropReasoning(from, to int) {
	if g.estimator.Method == lastUsage || from >= to { // that method knows nothing but the last usage
		return
	}
	l := &g.learned
	g.believed.Resize(from, func(i, weight int) int {
		m := &g.believed.measures[i]
		if i >= to || m.Role != Assistant {
			return weight
		}
		text := g.guess(new(m.withoutThinking()))
		if weight <= text || m.ThinkingBytes == 0 && weight <= text+text/2+replyFraming {
			return weight
		}
		if l.Anchor > 0 {
			l.Anchor = max(1, l.Anchor-(weight-text))
		}
		return text
	})
	l.Rates.Hidden = 0
}

// shedReasoning explains a prompt that fell short by some tokens: providers drop
// old reasoning, which is what a reply weighs beyond its text. It returns the tokens explained.
func (g *Gauge) shedReasoning(p Prompt, short int) int {
	if len(p) == 0 {
		return 0
	}
	shed := 0
	g.believed.Resize(max(g.learned.Reasoned, p[len(p)-1].From), func(i, weight int) int {
		m := &g.believed.measures[i]
		if m.Role != Assistant {
			return weight
		}
		hidden := min(short-shed, max(0, weight-Rough(m.withoutThinking())))
		shed += hidden
		return weight - hidden
	})
	g.learned.Reasoned = g.Len()
	return shed
}
