package tuning

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
)

// fillSentences words the verdict's reason, and what is still wrong under each answer.
func (s *search) fillSentences() {
	s.Reason = s.reason()
	s.Problems = problems(&s.Recommended.Metrics, s.FaultRate)
	for _, caution := range s.verdict.Cautions {
		if r := caution.Row; caution.Code == judge.SafeButLosesMore && r != nil && r.Index >= 0 && r.Index < len(s.Candidates) {
			loss := s.Candidates[r.Index].LostContext
			s.Problems = append(s.Problems, fmt.Sprintf("%s is safe, with lost context of %.0f against %.0f: --require lost_context=%.0f allows that.",
				r.Policy, loss, s.Recommended.LostContext, math.Ceil(loss)))
		}
	}
	if s.Cheaper != nil {
		s.Cheaper = new(*s.Cheaper)
		s.Cheaper.Problems = problems(&s.Cheaper.Candidate.Metrics, s.Cheaper.FaultRate)
	}
}

func (s *search) reason() string {
	best, before, saving := &s.Recommended, &s.Reference, &s.Savings[0]
	heldOut := cmp.Or(s.verdict.Difference(judge.FromCurrent), &judge.Comparison{})
	saves := "has too few sessions to show a saving"
	if heldOut.Cost.ShareInterval != nil {
		saves = fmt.Sprintf("saves %s on held-out sessions (95%% interval %s to %s)",
			words.Percent(saving.CrossValidated), words.Percent(saving.Low), words.Percent(saving.High))
	}
	switch s.verdict.Reason {
	case judge.LimitUnknown:
		keys := lists.Distinct(lists.Map(s.verdict.Cautions, func(c judge.Caution) string { return c.Metric }))
		return "This input cannot show " + strings.Join(keys, "") + ", so no setting is known to meet the requirements."
	case judge.LimitsUnmet:
		return "No setting that is as safe meets the requirements."
	case judge.MeetsLimits:
		return "Today's setting does not meet the requirements, and this is the best setting that does."
	case judge.ServesMore:
		return "It serves " + units.Count(best.Served-before.Served) + " more calls than today's setting."
	case judge.OnlyCostKnown:
		return "This input cannot show lost context, and on cost alone the best policy throws everything away. " +
			"State another trade, such as --require dropped_tokens=N."
	case judge.LosesMore:
		return "Every other setting that is as safe loses more context."
	case judge.FewerFaults:
		return fmt.Sprintf("It has %s where today's setting has %s, and it %s.", common.Faults(judge.Faults(&best.Metrics)), common.Faults(judge.Faults(&before.Metrics)), saves)
	case judge.NoFit:
		return "The replay is too far off the recorded bill, in too many sessions, to give advice."
	case judge.NeverActs:
		return "No session reaches the trigger, so none loses anything now."
	case judge.FewSessions:
		return fmt.Sprintf("Too few sessions reach the trigger: %d of %d, where it takes %d to tell a gain from luck.",
			s.Active, s.Sessions, judge.MinSessions)
	case judge.LosesLess:
		return fmt.Sprintf("Within the cost required, its lost context is %.0f where today's is %.0f.", best.LostContext, before.LostContext)
	case judge.NoSaving:
		if saving.InSample < words.LeastShare && s.ofAgent {
			return "On these logs, every setting either saves too little to count or harms one of the models."
		}
		if saving.InSample < words.LeastShare {
			return "Every cheaper setting is less safe, or loses more context."
		}
		return "The best setting saves only " + words.Percent(saving.InSample) + ", even on the sessions that chose it."
	case judge.Overfitted:
		return "The gain does not carry over to other sessions: the best setting " + saves + "."
	case judge.WithinNoise:
		return "The gain may be chance: the best setting " + saves + "."
	case judge.LossRises:
		if forced := &heldOut.Rereads; forced.Direction == judge.Worse {
			return fmt.Sprintf("The best setting %s, but forced re-reads rise there from %.0f to %.0f.", saves, forced.Before, forced.After)
		}
		return fmt.Sprintf("The best setting %s, but lost context rises there from %.0f to %.0f.", saves, heldOut.Loss.Before, heldOut.Loss.After)
	default:
		return "It " + saves + "."
	}
}

// problems says what is still wrong under a setting.
func problems(m *metrics.Metrics, faults judge.Rate) []string {
	var found []string
	if unserved := m.Calls - m.Served; unserved > 0 {
		found = append(found, fmt.Sprintf("%s calls go unserved (%s), in %s.", words.OutOf(unserved, m.Calls),
			words.Percent(common.Share(unserved, m.Calls)), words.Plural(m.Sessions-m.Completed, "session")))
	}
	if faults.Count > 0 {
		const per = 10_000
		found = append(found, fmt.Sprintf("It has %s: %.1f faults in %s calls (95%% interval %.1f to %.1f).", common.Faults(judge.Faults(m)),
			per*common.Share(faults.Count, faults.Of), units.Count(per), per*faults.Low, per*faults.High))
	}
	if judge.Thrashes(m) {
		found = append(found, fmt.Sprintf("%s compactions thrash (%s): they free too little.",
			words.OutOf(m.Thrashes, m.Compactions), words.Percent(common.Share(m.Thrashes, m.Compactions))))
	}
	return found
}
