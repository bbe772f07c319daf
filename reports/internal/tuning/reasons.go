package tuning

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/reports/internal/common"
	"github.com/ctxbench/ctxbench/reports/internal/lists"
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
		saves = "saves " + onHeldOut(saving.CrossValidated, saving.Low, saving.High)
	}
	switch s.verdict.Reason {
	case judge.LimitUnknown:
		keys := lists.Distinct(lists.Map(s.verdict.Cautions, func(c judge.Caution) string { return c.Metric }))
		return "This input cannot show " + strings.Join(keys, "") + ", so no setting is known to meet the requirements."
	case judge.LimitsUnmet:
		return "No setting that is as safe meets the requirements."
	case judge.MeetsLimits:
		return "The reference does not meet the requirements, and this is the best setting that does."
	case judge.ServesMore:
		return "It serves " + units.Count(best.Served-before.Served) + " more calls than the reference."
	case judge.OnlyCostKnown:
		return "This input cannot show lost context, and on cost alone the best policy throws everything away. " +
			"State another trade, such as --require dropped_tokens=N."
	case judge.LosesMore:
		return "No setting that is as safe loses as little context."
	case judge.FewerFaults:
		return fmt.Sprintf("It has %s where the reference has %s, and it %s.", common.Faults(judge.Faults(&best.Metrics)), common.Faults(judge.Faults(&before.Metrics)), saves)
	case judge.NoFit:
		return "The replay misses the recorded bill on too many sessions to advise on them."
	case judge.NeverActs:
		return "No session reaches the trigger, so none loses anything now."
	case judge.FewSessions:
		return fmt.Sprintf("Too few sessions reach the trigger: %d of %d, where it takes %d to tell a gain from luck.",
			s.Active, s.Sessions, judge.MinSessions)
	case judge.LosesLess:
		return fmt.Sprintf("Within the cost required, its lost context is %.0f where the reference's is %.0f.", best.LostContext, before.LostContext)
	case judge.NoSaving:
		if saving.InSample < words.LeastShare && s.advice != nil {
			return "No setting saves beyond noise on these logs, and harms none of their models."
		}
		if saving.InSample < words.LeastShare {
			return "No setting that is as safe and loses as little context is cheaper."
		}
		return "The best setting saves only " + words.Percent(saving.InSample) + ", even on the sessions that chose it."
	case judge.Overfitted:
		return "The gain does not carry over to other sessions: the best setting " + saves + "."
	case judge.WithinNoise:
		return "The gain is within noise: the best setting " + saves + "."
	case judge.LossRises:
		if forced := &heldOut.Rereads; forced.Direction == judge.Worse {
			return fmt.Sprintf("The best setting %s, but forced re-reads rise there from %.0f to %.0f.", saves, forced.Before, forced.After)
		}
		return fmt.Sprintf("The best setting %s, but lost context rises there from %.0f to %.0f.", saves, heldOut.Loss.Before, heldOut.Loss.After)
	default:
		return "It " + saves + "."
	}
}

func onHeldOut(saving, low, high float64) string {
	return fmt.Sprintf("%s on held-out sessions (95%% interval %s to %s)", words.Percent(saving), words.Percent(low), words.Percent(high))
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
		found = append(found, fmt.Sprintf("%s compactions thrash (%s): they buy no room.",
			words.OutOf(m.Thrashes, m.Compactions), words.Percent(common.Share(m.Thrashes, m.Compactions))))
	}
	return found
}
