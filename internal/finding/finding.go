// Package finding is what went wrong in a session, and why, as plain data. It holds no conversation text.
package finding

import "slices"

// Finding is one kind of fault in one session, or the likely cause of one. Its figures are those of its first call.
type Finding struct {
	Code Code `json:"code"`
	// Call is the first that shows it, and Compaction the call of the latest compaction up to there, or 0. Both count from 1.
	Call       int `json:"call"`
	Compaction int `json:"compaction,omitempty"`
	// Count is how often it happened in the session.
	Count int `json:"count"`
	// Amount and Of are the figures that its code names, such as five of six tools.
	Amount int `json:"amount,omitempty"`
	Of     int `json:"of,omitempty"`
	// Detail is the provider's error, or the part of a request that changed.
	Detail string `json:"detail,omitempty"`
}

// Code is the kind of a finding. The table in words.go says in a sentence what each means.
type Code string

// The faults. Each adds to the metric that [Code.Metric] names.
const (
	UserUnsent       Code = "user_message_unsent"
	ResultUnsent     Code = "tool_result_unsent"
	RequestAbsent    Code = "request_absent"
	RequestLost      Code = "request_lost"
	UserDropped      Code = "user_message_dropped"     // Amount messages
	StandingDropped  Code = "standing_message_dropped" // Amount messages
	SummaryDropped   Code = "summary_dropped"
	RepliesDropped   Code = "replies_dropped" // Amount replies
	SummaryGutted    Code = "summary_gutted"  // Amount tokens kept, Of those written or usual
	ToolsLost        Code = "tools_lost"      // Amount tools, Of all
	ToolsCut         Code = "tools_cut"       // Amount bytes, Of all
	SystemLost       Code = "system_lost"     // Amount words, Of all
	Reordered        Code = "reordered"       // recorded message Amount comes after message Of
	Repeated         Code = "repeated"        // recorded message Amount
	SummaryRepeated  Code = "summary_repeated"
	StandingRepeated Code = "standing_message_repeated"
	Buried           Code = "buried"
	Invalid          Code = "invalid_request"
	Runaway          Code = "runaway"  // Amount requests
	Overflow         Code = "overflow" // Amount tokens, Of those accepted
	Unpaired         Code = "unpaired"
	StaleThinking    Code = "stale_thinking"
	ReplyTruncated   Code = "reply_truncated"
	PromptTruncated  Code = "prompt_truncated" // Amount tokens
)

// The likely causes. They are inferred from the requests, and add to no metric.
const (
	NoSummary      Code = "no_summary"
	SummaryFailed  Code = "summary_failed"
	SummaryUnused  Code = "summary_unused"
	SummarySawPart Code = "summary_saw_part" // Amount messages seen, Of those removed
	SummaryLate    Code = "summary_late"     // asked for at call Amount
	TailDropped    Code = "tail_dropped"     // kept at call Amount
	UnfinishedKept Code = "unfinished_summary_kept"
	NotStored      Code = "compaction_not_stored"

	TriggerIgnoresCache Code = "trigger_ignores_cache" // Amount tokens cached, Of those reported
	TriggerSumsUsage    Code = "trigger_sums_usage"    // a prompt of Amount tokens, and a sum Of
	TriggerEarly        Code = "trigger_early"         // a prompt of Amount tokens, in a window Of

	NoMarkers    Code = "no_markers"
	MarkersLost  Code = "markers_lost"  // Amount percent of the session's input was sent again uncached
	LoopUncached Code = "loop_uncached" // the same
	CacheBroken  Code = "cache_broken"  // Detail changed first
)

// These need a baseline. Amount is the figure now, and Of the baseline's.
const (
	PrefixGrew      Code = "prefix_grew"
	CompactsEarlier Code = "compacts_earlier"
	CompactsLater   Code = "compacts_later"
	KeepsLess       Code = "keeps_less"
	KeepsMore       Code = "keeps_more"
	CutAdded        Code = "cut_added"
	CutMissing      Code = "cut_missing"
	SameCuts        Code = "same_cuts"
	Ended           Code = "ended"
)

// Metric is the key of the metric that counts a fault. It is empty for a cause.
func (c Code) Metric() string { return kinds[c].metric }

// IsCause reports whether a finding of this kind is inferred, and not counted.
func (c Code) IsCause() bool { return c.Metric() == "" && c != Ended && c != PrefixGrew }

// HoldsIn reports whether a finding of this kind is to be believed, if it shows in so many of some sessions.
// A guess at the trigger needs a third of them, since one odd session can make any trigger look wrong.
func (c Code) HoldsIn(sessions, of int) bool {
	guess := c == TriggerIgnoresCache || c == TriggerSumsUsage || c == TriggerEarly
	return sessions > 0 && (!guess || 3*sessions >= of)
}

// Explains reports whether a finding of this kind may be why a metric got worse.
func (c Code) Explains(key string) bool { return slices.Contains(kinds[c].explains, key) }

// List has at most one finding of each code, in the order in which they were found.
type List []Finding

// Add adds a finding, or only its Count if the list has one of that code.
func (l *List) Add(f Finding) {
	if known := l.Find(f.Code); known != nil {
		known.Count += f.Count
		return
	}
	*l = append(*l, f)
}

// Find returns the finding with a code, or nil.
func (l List) Find(code Code) *Finding {
	for i := range l {
		if l[i].Code == code {
			return &l[i]
		}
	}
	return nil
}
