package routed

import (
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/refusal"
	"github.com/ctxbench/ctxbench/replay/metrics"
)

const (
	// soonAfter is how many calls after a compaction a fault is still put down to it.
	soonAfter = 3
	// mostCuts is how many compactions of a session are listed. The first few show where a contender cuts, and what it keeps.
	mostCuts = 8
	// MostSetbacks is how many summary requests and rejections one call may take. A session that needs more is a runaway.
	MostSetbacks = 20
)

// Report notes a finding. One that states no call is of the call in progress, and one that states no count happened once.
// It adds to no metric.
func (sc *Scorer) Report(f finding.Finding) {
	f.Count = max(1, f.Count)
	if f.Call == 0 {
		f.Call = max(0, sc.call) + 1
		if f.Call-sc.lastCut <= soonAfter {
			f.Compaction = sc.lastCut
		}
	}
	sc.Findings.Add(f)
}

// Fault is Report, and also adds the finding's count to its metric.
func (sc *Scorer) Fault(count *int, f finding.Finding) {
	*count += max(1, f.Count)
	sc.Report(f)
}

// EndRunaway scores a session that is ended because one call took so many requests. The host must serve no more of it.
func (sc *Scorer) EndRunaway(requests int) {
	sc.Fault(&sc.Metrics.Runaways, finding.Finding{Code: finding.Runaway, Amount: requests})
}

// reportResponse notes the faults that metrics.Score has counted in a provider's answer.
func (sc *Scorer) reportResponse(x *metrics.Exchange) {
	response, usage := x.Response, &x.Response.Usage
	switch rejection := response.Rejection; {
	case x.Failed:
	case rejection == nil:
		if response.Size > usage.Prompt {
			sc.Report(finding.Finding{Code: finding.PromptTruncated, Amount: response.Size - usage.Prompt})
		}
		if x.Purpose == metrics.Call && usage.Prompt+usage.Output > x.Route.Window {
			sc.Report(finding.Finding{Code: finding.ReplyTruncated})
		}
	case rejection.Unpaired:
		sc.Report(finding.Finding{Code: finding.Unpaired})
	case rejection.StaleThinking:
		sc.Report(finding.Finding{Code: finding.StaleThinking})
	case rejection.Rule != "":
		sc.Report(finding.Finding{Code: finding.Invalid, Detail: refusal.Code(rejection.Rule).Fault()})
	default:
		// A request that asks for more output than the route's reserve is refused at a smaller size.
		sc.Report(finding.Finding{Code: finding.Overflow, Amount: response.Size, Of: min(response.Size-1, x.Route.MaxPrompt(x.Route.Reserve))})
	}
}

// RequestScore is one request of a call.
type RequestScore struct {
	// Kind is call, summary, upkeep or side.
	Kind string `json:"kind"`
	// Answer is ok, empty, failed, overflow or invalid, or else a fault that an audit staged.
	Answer    string `json:"answer"`
	Size      int    `json:"size"`
	CacheRead int    `json:"cache_read"`
	Output    int    `json:"output"`
}

var purposeNames = [...]string{metrics.Call: "call", metrics.Summary: "summary", metrics.Upkeep: "upkeep", metrics.Side: "side"}

func newRequestScore(x *metrics.Exchange) RequestScore {
	response := x.Response
	r := RequestScore{Kind: purposeNames[x.Purpose], Answer: "ok", Size: response.Size, CacheRead: response.Usage.CacheRead, Output: response.Usage.Output}
	switch {
	case x.Failed:
		r.Answer = "failed"
	case response.Rejection != nil && response.Rejection.Overflowed():
		r.Answer = "overflow"
	case response.Rejection != nil:
		r.Answer = "invalid"
	case response.Fault != "":
		r.Answer = string(response.Fault)
	case x.Purpose == metrics.Summary && r.Output == 0:
		r.Answer = "empty"
	}
	return r
}

// Invalid scores a request that was refused for its shape, with the provider's error.
func (sc *Scorer) Invalid(message string) {
	sc.Fault(&sc.Metrics.InvalidRequests, finding.Finding{Code: finding.Invalid, Detail: message})
	sc.Current.Attempts++
	if sc.Watch != nil {
		sc.Current.Requests = append(sc.Current.Requests, RequestScore{Kind: purposeNames[metrics.Call], Answer: "invalid"})
	}
}
