package validation

import (
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// measureRereads measures how much more the agent read again in the calls after each compaction than it otherwise does.
//
// From any point of a session, a re-read is a read of a file that had been read between the compaction before and that
// point. Agents do that anyway, so each compaction is held against control points of its own session: those with no
// compaction in as many calls, the same kind of boundary (a user's turn, or mid-run), and at least half of its prompt.
// A compaction is left out if it has no control, or if the session ends or is compacted again too soon.
func measureRereads(r *routed.Recording, horizon int) (extraCalls, extraTokens []observation) {
	summaries := summariesOf(r)
	if len(summaries) == 0 || !slices.ContainsFunc(r.Messages, isRead) {
		return nil, nil
	}
	points := rereadPoints(r, summaries, horizon)
	for _, cut := range points {
		if !cut.compacted {
			continue
		}
		var calls, tokens []float64
		for _, p := range points {
			if !p.compacted && r.AnswersUser(p.call) == r.AnswersUser(cut.call) && 2*p.prompt >= cut.prompt {
				calls = append(calls, float64(p.calls))
				tokens = append(tokens, float64(p.tokens))
			}
		}
		if len(calls) == 0 {
			continue
		}
		modelledCalls, modelledTokens := routed.RereadsAfterFold(&r.Model(cut.call).Rereads, horizon)
		extraCalls = append(extraCalls, observation{float64(cut.calls) - mean(calls), modelledCalls})
		extraTokens = append(extraTokens, observation{float64(cut.tokens) - mean(tokens), modelledTokens})
	}
	return extraCalls, extraTokens
}

func isRead(m session.Message) bool { return m.Kind == estimator.KindRead && !m.Error }

// rereadPoint is the place before a call, and the re-reads that followed it.
type rereadPoint struct {
	// prompt is that of the call before.
	call, prompt  int
	compacted     bool
	calls, tokens int
}

// rereadPoints lists the places that some calls follow with no compaction among them.
func rereadPoints(r *routed.Recording, summaries []session.Compaction, horizon int) (points []rereadPoint) {
	since := 0 // the first message after the compaction before
	for call := 1; call+horizon <= len(r.Calls); call++ {
		point := rereadPoint{call: call, prompt: r.Calls[call-1].Usage.Prompt}
		for ; len(summaries) > 0 && summaries[0].Call == call; summaries = summaries[1:] {
			point.compacted = true
		}
		if len(summaries) == 0 || summaries[0].Call >= call+horizon {
			for i := call; i < call+horizon; i++ {
				if tokens := rereadTokens(r, i, since, r.Calls[call].Messages); tokens > 0 {
					point.calls++
					point.tokens += tokens
				}
			}
			points = append(points, point)
		}
		if point.compacted {
			since = r.Calls[call].Messages
		}
	}
	return points
}

// rereadTokens is the size of call i's results that read a file which messages from up to to had read.
func rereadTokens(r *routed.Recording, i, from, to int) (tokens int) {
	end := len(r.Messages)
	if i+1 < len(r.Calls) {
		end = r.Calls[i+1].Messages
	}
	for n := r.Calls[i].Messages; n < end; n++ {
		if isRead(r.Messages[n]) && readBetween(r, n, from, to) {
			tokens += r.Messages[n].Size
		}
	}
	return tokens
}

// readBetween reports whether the file of result n was read in messages from up to to.
func readBetween(r *routed.Recording, n, from, to int) bool {
	for r.Messages[n].SameFile > 0 && n-r.Messages[n].SameFile >= from {
		n -= r.Messages[n].SameFile
		if n < to && isRead(r.Messages[n]) {
			return true
		}
	}
	return false
}
