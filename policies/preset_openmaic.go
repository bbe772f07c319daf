package policies

import "github.com/ctxbench/ctxbench/estimator"

const openMAICTail = "keep=25%:min2048:max20000,"

var openMAICPreset = Preset{
	Name: "openmaic", About: "OpenMAIC's Director, whose trigger and tail grow with the window",
	Settings: "check=call,buffer=20%:min2048:max16384," + openMAICTail + piSummary + implicitCache,
	New:      func() Rules { return &piRules{} },
	Source:   "THU-MAIC/OpenMAIC 7e046fbb",
	Omits:    "Its answer to a rejection is unknown, so there is none",
}

const openMAICRoom = "100%output:min16384:max50%"

var openMAICProPreset = Preset{
	Name: "openmaic-pro", About: "Compacts when the longest possible reply would no longer fit, and stops if it still does not",
	Settings: "check=call,estimator=bytes,buffer=" + openMAICRoom + ",guard=true,reserve=" + openMAICRoom + "," + openMAICTail +
		"summary_clip=2000" + implicitCache,
	New:    func() Rules { return openMAICProRules{} },
	Source: "THU-MAIC/OpenMAIC 305e857e",
	Omits: "It also counts the JSON around messages, and a token for each character outside ASCII. Its least buffer is a fifth of a " +
		"window under 81,920. Here the buffer is at most half of the window, which a model's output limit could otherwise fill. It gives up after 8 chunks of a summary. Its answer to a rejection is unknown, so there is none",
}

// openMAICProRules choose the cut before paying for a summary.
type openMAICProRules struct{}

func (openMAICProRules) Keys() []Key { return nil }

// PlanFold moves the cut on until the tail fits, with a quarter of the room beside the fixed prefix left for the summary.
// It prefers a later cut at a user message, since one within a run takes a second summary request.
func (openMAICProRules) PlanFold(view View, plan Plan) Plan {
	if plan.KeepMessages > 0 || plan.Threshold <= Always {
		return plan
	}
	room := plan.Threshold - (view.Estimate() - view.History())
	most := room - room/4
	first := view.LastRound()
	for first > view.Folded()+1 && view.Weigh(first, view.Len()) < min(plan.Keep, most) {
		first--
	}
	withinRun := 0
	for cut := first; cut < view.Len(); cut++ {
		switch role := view.Message(cut).Role; {
		case role == estimator.Tool || view.Weigh(cut, view.Len()) >= most:
		case role == estimator.User:
			return keepFrom(view, plan, cut)
		case withinRun == 0:
			withinRun = cut
		}
	}
	if withinRun == 0 {
		// No cut fits, so nothing is folded, and the guard stops the session.
		return keepFrom(view, plan, view.Folded())
	}
	plan = keepFrom(view, plan, withinRun)
	plan.SummaryBreak = lastUser(view, withinRun)
	return plan
}
