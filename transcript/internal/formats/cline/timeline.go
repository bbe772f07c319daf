package cline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// uiMessage is an element of ui_messages.json.
type uiMessage struct {
	Type string `json:"type"`
	Say  string `json:"say"`
	Ask  string `json:"ask"`
	Text string `json:"text"`
	// Index is that of the last message of the history when this was written, and Deleted the range that was left out of prompts.
	Index   *int  `json:"conversationHistoryIndex"`
	Deleted []int `json:"conversationHistoryDeletedRange"`
}

// requestInfo is the text of a uiMessage that has usage.
type requestInfo struct {
	Request      string       `json:"request"`
	In           input.Count  `json:"tokensIn"`
	Out          input.Count  `json:"tokensOut"`
	CacheReads   *input.Count `json:"cacheReads"`
	CacheWrites  input.Count  `json:"cacheWrites"`
	Cost         float64      `json:"cost"`
	CancelReason string       `json:"cancelReason"`
}

func (info *requestInfo) usage() session.Usage {
	u := session.Usage{CacheRead: input.OrZero(info.CacheReads).Int(), CacheWrite: info.CacheWrites.Int(), Output: info.Out.Int()}
	u.Prompt = info.In.Int() + u.CacheRead + u.CacheWrite
	u.CostUSD = max(0, info.Cost)
	return u
}

type request struct {
	build.UsageCall
	index *int
	model modelInfo
	// cut is set if the range that is left out grew between this request and the next, and summarized if its reply was a summary.
	cut, summarized bool
}

// timeline is the requests of ui_messages.json.
type timeline struct {
	src        *build.Source
	id         string
	requests   []*request
	deleted    []int
	knowsCache bool
}

func (t *timeline) add(r *taskRecord) {
	t.id = cmp.Or(t.id, fmt.Sprintf("%.0f", r.Time))
	if t.requests == nil {
		t.requests = []*request{{}} // it takes what comes before the first request
	}
	last := t.requests[len(t.requests)-1]
	if r.Deleted != nil && !slices.Equal(r.Deleted, t.deleted) {
		t.deleted = r.Deleted
		last.cut = true
	}
	if r.Ask == "condense" || r.Say == "tool" && strings.HasPrefix(r.Text, `{"tool":"summarizeTask"`) {
		last.summarized = true
	}
	if !slices.Contains([]string{"api_req_started", "api_req_finished", "deleted_api_reqs", "subagent_usage"}, r.Say) {
		return
	}
	var info requestInfo
	if r.Text != "" && fastjson.Unmarshal([]byte(r.Text), &info) != nil {
		t.src.Bad("the usage of a request is not valid JSON, or has a value of the wrong type")
	}
	t.knowsCache = t.knowsCache || info.CacheReads != nil
	call := build.Call{ID: fmt.Sprint(r.Time), At: input.AnyTime(r.Time), Usage: info.usage()}
	switch r.Say {
	case "api_req_started":
		t.requests = append(t.requests, &request{
			UsageCall: build.UsageCall{Call: call, AfterTool: isResult(info.Request), Failed: info.CancelReason != ""},
			index:     r.Index, model: modelInfo{ModelID: r.Model.ModelID, ProviderID: r.Model.ProviderID},
		})
	case "api_req_finished":
		last.Usage = call.Usage
	default:
		last.Side = append(last.Side, build.Side{Kind: session.OtherSide, At: call.At, Usage: call.Usage})
	}
}

// billed lists the requests that have usage, complete with their models and compactions.
func (t *timeline) billed(models []modelChange) []*request {
	billed := slices.DeleteFunc(slices.Clone(t.requests), func(r *request) bool { return r.Usage.Prompt <= 0 })
	if len(billed) == 0 {
		return nil
	}
	nearest := billed[0]
	for _, r := range t.requests {
		if r.Usage.Prompt > 0 {
			nearest = r
		} else {
			nearest.Side = append(nearest.Side, r.Side...)
			nearest.cut = nearest.cut || r.cut
		}
	}
	for _, r := range billed {
		if r.model.ModelID == "" {
			r.model = modelAt(models, r.At.UnixMilli())
		}
		r.Model = r.model.name()
	}
	for _, group := range build.GroupBy(billed, func(r *request) string { return r.model.ProviderID + r.Model }) {
		if inputHoldsCache(group) {
			for _, r := range group {
				r.Usage.Prompt -= r.Usage.CacheRead + r.Usage.CacheWrite
			}
		}
	}
	for i, r := range billed {
		compaction := &build.Compaction{Kind: session.Pruning, Automatic: true}
		if r.summarized {
			compaction = &build.Compaction{}
		}
		// Cline truncates while it sends a request, and after the reply if that is a summary.
		switch {
		case !r.cut:
		case !r.summarized && i > 0 && r.Usage.Prompt < billed[i-1].Usage.Prompt:
			r.After = compaction
		case i+1 < len(billed):
			billed[i+1].After = compaction
		}
	}
	return billed
}

// modelAt is the model that was chosen last before a time. The first is noted a moment after its first request.
func modelAt(models []modelChange, milliseconds int64) (model modelInfo) {
	for i, m := range models {
		if i == 0 || m.Time <= float64(milliseconds) {
			model = modelInfo{ModelID: m.ID, ProviderID: m.Provider}
		}
	}
	return model
}

// inputHoldsCache reports whether the input of these requests, to one model, already counted the cache. That must be possible for
// each. Then the provider tells, or else that most requests read about as much from the cache as the one before had as input.
func inputHoldsCache(requests []*request) bool {
	lead, lastInput := 0, 0
	for _, r := range requests {
		cached := r.Usage.CacheRead + r.Usage.CacheWrite
		in := r.Usage.Prompt - cached
		switch {
		case in < cached:
			return false
		case r.Usage.CacheRead == 0 || lastInput == 0:
		case r.Usage.CacheRead*10 >= lastInput*8 && in >= lastInput:
			lead++
		default:
			lead--
		}
		lastInput = in
	}
	return lead > 0 || countsCacheAsInput(requests[0].model.ProviderID)
}
