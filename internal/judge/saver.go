package judge

import (
	"slices"

	"github.com/ctxbench/ctxbench/replay/metrics"
)

// Saver is the answer to whether a proxy pays on one route, against the same text sent directly.
type Saver struct {
	Policy string `json:"policy"`
	Route  string `json:"route"`
	// Kind is Change if it pays, Trade if it pays and loses context, and Keep if it does not pay, for the Reason.
	// It is Unclear if it saves money and its loss cannot be known, and NotJudged if a replay cannot show its saving.
	Kind   Kind   `json:"kind"`
	Reason Reason `json:"reason,omitempty"`
	// SavedTokens is prompt tokens, and SavedUSD is of the bill. Either is negative for a rise.
	SavedTokens     int     `json:"saved_tokens"`
	SavedTokenShare float64 `json:"saved_token_share"`
	SavedUSD        float64 `json:"saved_usd"`
	SavedUSDShare   float64 `json:"saved_usd_share"`
	// Difference is from direct to the proxy. Its cost includes modelled re-reads.
	Difference Comparison `json:"difference"`
}

// ProxyRun is the scores of one row of played text, with what the metrics do not count.
type ProxyRun struct {
	Row
	Total    *metrics.Metrics
	Sessions []*metrics.Metrics
	// These are summed over the sessions, and are as in the score of each.
	AddedTools, ShortenedCalls, OwnRequests int
}

// PromptTokens is all that the accepted requests sent.
func PromptTokens(m *metrics.Metrics) int {
	return m.UncachedTokens + m.CacheReadTokens + m.CacheWriteTokens
}

// WeighSaver weighs a proxy as any other change is weighed, as far as a replay can tell.
func WeighSaver(direct, proxy ProxyRun) Saver {
	basis := BasisOf(direct.Total, proxy.Total)
	v := Weigh(basis, direct.Row, proxy.Row, basis.Scores(direct.Sessions), basis.Scores(proxy.Sessions))
	s := Saver{
		Policy: proxy.Policy, Route: proxy.Route, Kind: v.Kind, Reason: v.Reason, Difference: v.Differences[0],
		SavedTokens: PromptTokens(direct.Total) - PromptTokens(proxy.Total), SavedUSD: metrics.Millionths(direct.Total.CostUSD - proxy.Total.CostUSD),
	}
	s.SavedTokenShare = metrics.Millionths(float64(s.SavedTokens) / float64(max(1, PromptTokens(direct.Total))))
	if direct.Total.CostUSD > 0 {
		s.SavedUSDShare = metrics.Millionths(s.SavedUSD / direct.Total.CostUSD)
	}
	switch {
	case proxy.Total.Served < direct.Total.Served:
		s.Kind, s.Reason = Keep, NewFaults
	case v.Reason == NewFaults:
	case proxy.OwnRequests > 0:
		s.Kind, s.Reason = NotJudged, NeedsModel
	case proxy.AddedTools > 0 && proxy.ShortenedCalls == 0 && s.SavedTokens <= 0:
		s.Kind, s.Reason = NotJudged, NeedsToolCalls
	case v.Kind == Change && proxy.Total.ImageMisses+proxy.Total.FetchableMisses > 0:
		s.Kind = Unclear
	}
	return s
}

// Qualify keeps a ranking from naming a winner by figures of a proxy that cannot bear that.
func (v *Verdict) Qualify(s *Saver, total *metrics.Metrics) {
	switch {
	case s.Kind == NotJudged && slices.Contains(v.Ranking, s.Difference.To):
		v.Kind = NotJudged
	case v.Kind == Wins && *v.Best == s.Difference.To && total.ImageMisses+total.FetchableMisses > 0:
		v.Kind = Unclear
		v.Cautions.addIf(true, Caution{Code: LossUnknown})
	}
}
