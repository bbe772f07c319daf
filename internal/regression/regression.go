// Package regression is what a gate finds when it holds a run against a baseline, as plain data.
package regression

import (
	"strings"

	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/judge"
	"github.com/ctxbench/ctxbench/internal/lists"
)

// Report is a run held against a baseline.
type Report struct {
	Schema int  `json:"schema"`
	Passed bool `json:"passed"`
	// Updated is set when the run has become the baseline.
	Updated bool `json:"updated,omitempty"`
	// Setups and Sessions count what was compared. In Acted of those sessions a policy had to act, before or now.
	Setups   int `json:"setups"`
	Sessions int `json:"sessions"`
	Acted    int `json:"sessions_acted"`
	// Causes are sentences that say what differs from the baseline: a policy, a route, the sessions, the catalog or the tool.
	Causes []string `json:"causes"`
	// Changes has those that fail first.
	Changes []Change `json:"changes"`
	// Accepted has the main metrics and every fault of each policy that the baseline did not have before it was updated.
	Accepted []Change `json:"accepted,omitempty"`
	// Ungated lists the gated metrics that the input cannot show for some session, in which they may have got worse unseen.
	Ungated []string `json:"ungated,omitempty"`
	// PartlyGated lists those of them that other sessions do show, and that are gated there.
	PartlyGated []string `json:"partly_gated,omitempty"`
	// Untested names each policy and route that no session made act. Any other policy would have scored the same.
	Untested []string `json:"untested,omitempty"`
	// Warnings and WarningCodes are those of the run, where the command line made it.
	Warnings     []string `json:"warnings,omitempty"`
	WarningCodes []string `json:"warning_codes,omitempty"`
}

// Count is how many changes have a verdict.
func (c *Report) Count(verdict Verdict) int {
	return lists.Count(c.Changes, func(change Change) bool { return change.Verdict == verdict })
}

// Verdict is what a gate makes of a change.
type Verdict string

// The verdicts. The first two fail the gate.
const (
	Regressed   Verdict = "regressed"
	OverLimit   Verdict = "over limit"
	Tolerated   Verdict = "within tolerance"
	WithinNoise Verdict = "within noise"
	Improved    Verdict = "improved"
	NotGated    Verdict = "not gated"
	Accepted    Verdict = "accepted"
)

// Change is one metric of one policy on one route that is not as it was, or not within its limit.
type Change struct {
	Verdict Verdict `json:"verdict"`
	Route   string  `json:"route"`
	Name    string  `json:"name"`
	Metric  string  `json:"metric"`
	// Old and New are summed over the sessions that can be compared. Under OverLimit, Old is the limit.
	Old float64 `json:"old"`
	New float64 `json:"new"`
	// Allowed is how much worse a gated metric may get: its noise band, or its tolerance.
	Allowed float64 `json:"allowed"`
	// Interval is what the change, as a share of Old, may be on other sessions. Only cost and lost context have one.
	Interval *judge.Interval `json:"interval,omitempty"`
	// LeftOut counts the other sessions: those in which the metric is unknown, or only moved with the calls served.
	LeftOut int `json:"sessions_left_out,omitempty"`
	// Worse lists the sessions in which a gated metric got worse, the worst first.
	Worse []SessionChange `json:"worse_sessions,omitempty"`
	// Findings says why it fails: first what the metric counts, and then the likely causes.
	Findings []Finding `json:"findings,omitempty"`
	// Outcome is the place of the policy and route in the result's Results.
	Outcome int `json:"-"`
}

// Finding is one of a session, which stands for those of its code in so many Sessions.
type Finding struct {
	finding.Finding
	Session  string `json:"session"`
	File     string `json:"file"`
	Sessions int    `json:"sessions"`
	// Text is the finding in words.
	Text string `json:"text"`
}

// Session is how one session under one policy differs from its baseline.
type Session struct {
	Changes []MetricChange `json:"changes"`
	// Cuts are the baseline's first compactions, and Difference is how those of the run differ. An older baseline has neither.
	Cuts       []finding.Cut    `json:"first_compactions,omitempty"`
	Difference *finding.Finding `json:"difference,omitempty"`
}

// MetricChange is a metric that is not as it was.
type MetricChange struct {
	Metric string  `json:"metric"`
	Old    float64 `json:"old"`
	New    float64 `json:"new"`
}

// SessionChange is a metric of one session, before and after.
type SessionChange struct {
	ID   string  `json:"id"`
	File string  `json:"file"`
	Old  float64 `json:"old"`
	New  float64 `json:"new"`
	// Explain is a command that shows the session call by call. A caller that knows where the logs lie fills it in.
	Explain string `json:"explain,omitempty"`
	// Worsening is how much of the change the calls served cannot explain.
	Worsening float64 `json:"-"`
	// Place is the session's among those that were compared.
	Place int `json:"-"`
}

// Title is the session's file, with its ID unless the file is named for that, as a trace is.
func (s *SessionChange) Title() string {
	if strings.HasPrefix(s.File, s.ID) {
		return s.File
	}
	return s.File + " [" + s.ID + "]"
}

// Fails reports whether the change fails the gate.
func (c Change) Fails() bool { return c.Verdict == Regressed || c.Verdict == OverLimit }
