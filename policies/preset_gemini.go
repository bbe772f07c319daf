package policies

import "github.com/ctxbench/ctxbench/estimator"

var geminiPreset = Preset{
	Name: "gemini-cli", About: "Clips old tool results once the history is 256 KiB. It compacts at half of the window, and keeps the last 30%",
	Settings: "check=call,estimator=usage,ratio=0.5,keep=30%history,keep_by_length=true,cut_at_user=true,summary_review=true," +
		"mask_keep=50000,mask_gain=30000,collapse_at=262144,collapse_reads=65536,guard=true,reserve=0" + implicitCache,
	New:    func() Rules { return &geminiRules{} },
	Source: "Gemini CLI 0.72.0",
	Omits:  "Summaries that grow the prompt, and its giving up after one; reading masked output back",
}

const (
	// geminiMaskedBytes is what a masked result comes to: a preview of 500 characters, and the name of a file that holds the rest.
	geminiMaskedBytes = 750
	// geminiCollapsedBytes is what a collapsed result keeps, and geminiRecentRounds the rounds that are spared.
	geminiCollapsedBytes = 2048
	geminiRecentRounds   = 3
)

// geminiRules has Gemini CLI's three reductions, in its order: the summary, masking, and the collapse of old results.
// It decides them all before it adds the newest messages to its history, and measures by length.
type geminiRules struct {
	lengthTail
	atUser                    bool
	maskKeep, maskGain        int
	collapseAt, collapseReads int
}

// geminiState has the messages before which every result is masked, and collapsed.
type geminiState struct {
	Masked    int `json:"masked"`
	Collapsed int `json:"collapsed"`
}

func (g *geminiRules) Keys() []Key {
	return append(g.lengthTail.Keys(),
		FlagKey("cut_at_user", &g.atUser, "Start the tail only at a user message"),
		CountKey("mask_keep", &g.maskKeep, "Tokens of the newest tool results that are not masked; 0 never masks"),
		CountKey("mask_gain", &g.maskGain, "Tokens of older results that must have gathered before they are masked"),
		CountKey("collapse_at", &g.collapseAt, "Bytes of history from which old results are cut to 2,048; 0 is never"),
		CountKey("collapse_reads", &g.collapseReads, "Bytes of the newest old reads and searches that are not collapsed"),
	)
}

func (g *geminiRules) Plan(view View, plan Plan) Plan {
	reading := view.Estimate()
	if last := view.LastUsage().Prompt; last > 0 && view.Policy().Estimator.Method.IgnoresNewMessages() {
		reading = last // without the reply
	}
	triggered := reading >= plan.Threshold
	if triggered {
		plan.Threshold = min(plan.Threshold, view.Estimate())
		if view.Try(g.PlanFold(view, plan)).Folded > 0 {
			return plan
		}
	}
	// With no user message to cut at, it summarizes its own summary, at every call.
	plan.Refold = triggered && g.atUser && view.Folded() > 0
	plan.Threshold = max(plan.Threshold, view.Estimate()+1)
	if plan.Refold {
		plan.Threshold = Always
	}
	if !g.mask(view, &plan) {
		g.collapse(view, &plan)
	}
	return plan
}

// jsonLength is the length in tokens of some messages as JSON, with their escaped line breaks and the envelopes of results.
func jsonLength(view View, from, to int) int {
	const bytesPerLine, envelopeTokens = 64, 12
	length := view.Length(from, to)
	results := (to - max(from, view.Folded()) + 1) / 2 // about every other message is one
	return length + length/bytesPerLine + envelopeTokens*results
}

// seen is the length of the history without the messages that no call has seen.
func seen(view View) int {
	n := view.Len()
	for n > 0 && view.Message(n-1).Role != estimator.Assistant {
		n--
	}
	return n
}

// mask reports whether it masked the results that lie behind mask_keep tokens of newer ones.
func (g *geminiRules) mask(view View, plan *Plan) bool {
	state := State[geminiState](view)
	first, end := max(state.Masked, view.Folded()), seen(view)
	if g.maskKeep == 0 || jsonLength(view, first, end) < max(g.maskKeep, g.maskGain) {
		return false
	}
	newer, older, before := 0, 0, 0
	for i := end - 1; i >= first; i-- {
		if view.Message(i).Role != estimator.Tool {
			continue
		}
		tokens := jsonLength(view, i, i+1)
		if newer += tokens; newer > g.maskKeep {
			older += tokens
			before = max(before, i+1)
		}
	}
	if older < max(1, g.maskGain) {
		return false
	}
	plan.ClipBefore, plan.ClipTo = before, geminiMaskedBytes
	state.Masked = before
	return true
}

// collapse cuts the results of all but the last rounds. It spares the newest rounds with a read or a search, within collapse_reads.
func (g *geminiRules) collapse(view View, plan *Plan) {
	end := seen(view)
	if g.collapseAt == 0 || jsonLength(view, 0, end)*bytesPerToken < g.collapseAt {
		return
	}
	state := State[geminiState](view)
	first := max(state.Collapsed, view.Folded())
	recent, room, oldestSpared := geminiRecentRounds, g.collapseReads, end
	for end > first {
		from, _ := view.Round(end - 1)
		to := end
		end = from
		switch {
		case to-from == 1: // no results
		case recent > 0:
			recent--
			oldestSpared = from
		case room > 0 && retrieves(view, from, to) && view.Length(from+1, to)*bytesPerToken <= room:
			room -= view.Length(from+1, to) * bytesPerToken
			oldestSpared = from
		default:
			if retrieves(view, from, to) {
				room = 0
			}
			for i := from + 1; i < to; i++ {
				plan.Clip(i, geminiCollapsedBytes)
			}
		}
	}
	state.Collapsed = oldestSpared
}

// retrieves reports whether a round has the result of a read or a search.
func retrieves(view View, from, to int) bool {
	for i := from; i < to; i++ {
		if kind := view.Message(i).Kind; kind == estimator.KindRead || kind == estimator.KindSearch {
			return true
		}
	}
	return false
}

// PlanFold keeps a share of the history by length, from the first user message in it, or else from the last one before it.
func (g *geminiRules) PlanFold(view View, plan Plan) Plan {
	if plan.Refold {
		return keepFrom(view, plan, view.Folded())
	}
	if plan.Keep+plan.KeepMessages == 0 {
		return plan
	}
	n := view.Len()
	if keep := view.Policy().Fold.Keep; keep.Of == ofHistory && plan.Keep > 0 {
		plan.Keep = keep.of(g.weigh(view, 0, seen(view))) + g.weigh(view, seen(view), n)
	}
	cut := g.tailStart(view, plan)
	for g.atUser && cut < n && !startsTurn(view, cut) {
		cut++
	}
	if g.atUser {
		cut = lastTurn(view, cut)
	}
	return keepFrom(view, plan, min(cut, n-1))
}
