package policies

import "github.com/ctxbench/ctxbench/estimator"

var openCodePreset = Preset{
	Name: "opencode", About: "Compacts when the longest possible reply would no longer fit. Its summarizer sees only the start of each tool result",
	Settings: "check=call,estimator=usage,buffer=100%output:max32000,keep=25%:min2000:max15000,keep_by_length=true," +
		"summary_clip=2000,cache_ttl=5m," + retryOnce + implicitCache,
	New:    func() Rules { return &openCodeRules{} },
	Source: "OpenCode 1.19.5",
	Omits:  "The smaller buffer on a model with an input cap (set buffer=20000). The title request",
}

var openCode2Preset = Preset{
	Name: "opencode-2", About: "Compacts 15% below the window, and keeps the last whole runs with their tool results clipped",
	Settings: "check=call,buffer=15%:min16000,keep=15000,keep_clip=1250,summary=warm,cache_ttl=5m," + retryOnce + implicitCache,
	New:      func() Rules { return &openCode2Rules{} },
	Source:   "OpenCode 2.2.5",
	Omits:    "Its tail has no thinking. Under a window of 32,000 its buffer is 15%. The title request",
}

// openCodeEnvelope is the tokens that OpenCode 1 counts around each message, since it measures them as JSON.
const openCodeEnvelope = 30

// openCodeRules keeps the whole rounds that are within keep, and so none if the last one is not.
type openCodeRules struct{ lengthTail }

// openCodeState is the length of history at the last fold, where OpenCode added a message that says to continue.
type openCodeState struct {
	Continued int `json:"continued"`
}

// PlanFold takes the tail from whole or cut runs, and so never from before the first user message that is left.
// If it would be the whole history, there is none.
func (o *openCodeRules) PlanFold(view View, plan Plan) Plan {
	if plan.Keep == 0 || plan.KeepMessages > 0 {
		return plan
	}
	policy := view.Policy()
	if keep := policy.Fold.Keep; keep.Of == ofWindow && view.Window() > 0 { // a share is one of what the buffer leaves
		plan.Keep = keep.of(max(0, view.Window()-view.Tokens(policy.Trigger.Buffer)))
	}
	state, first := State[openCodeState](view), view.Folded()
	for first < state.Continued && !startsTurn(view, first) {
		first++
	}
	cut, n := view.Len(), view.Len()
	state.Continued = n
	for cut > first {
		from, _ := view.Round(cut - 1)
		if o.weigh(view, from, n)+openCodeEnvelope*(n-from) > plan.Keep {
			break
		}
		cut = from
	}
	if cut <= view.Folded() {
		cut = n
	}
	return keepFrom(view, plan, cut)
}

// openCode2Rules keeps its tail as a transcript beside the summary, in which tool results are cut short.
type openCode2Rules struct{ resultBytes int }

// openCode2State is the length of history at the last fold. What lies before it is in that fold's transcript.
type openCode2State struct {
	Transcribed int `json:"transcribed"`
}

func (o *openCode2Rules) Keys() []Key {
	return []Key{CountKey("keep_clip", &o.resultBytes, "Bytes that each tool result in the tail keeps; 0 is all")}
}

// PlanFold looks only at the messages since the last fold. It gathers keep tokens of them, and goes
// on back to a user message. If that would take all of them, it keeps the last run alone. If no run
// has begun among them, it keeps them all when the last fold left a transcript, and otherwise none.
func (o *openCode2Rules) PlanFold(view View, plan Plan) Plan {
	state := State[openCode2State](view)
	first, n := max(state.Transcribed, view.Folded()), view.Len()
	if plan.KeepMessages == 0 {
		cut := lastTurn(view, o.tailStart(view, first, plan.Keep))
		if cut <= first {
			cut = lastTurn(view, n)
		}
		if cut <= first {
			cut = n
			if view.Folded() < first {
				cut = first
			}
		}
		plan = keepFrom(view, plan, cut)
	}
	for i := max(first, n-plan.KeepMessages); i < n && o.resultBytes > 0; i++ {
		if view.Message(i).Role == estimator.Tool {
			plan.Clip(i, o.resultBytes)
		}
	}
	state.Transcribed = n
	return plan
}

// tailStart is the first message, from first on, of the longest transcript that is within some tokens.
func (o *openCode2Rules) tailStart(view View, first, tokens int) int {
	room := tokens * bytesPerToken
	for i := view.Len() - 1; i >= first; i-- {
		m := view.Message(i)
		if m.Role == estimator.Tool && o.resultBytes > 0 {
			m.Bytes = min(m.Bytes, o.resultBytes)
		}
		if room -= m.Bytes; room < 0 {
			return i + 1
		}
	}
	return first
}
