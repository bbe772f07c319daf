package httpapi

import (
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/refusal"
)

// Anthropic's limits on the cache markers of one request, and on a thinking budget.
const (
	maxMarkers  = 4
	leastBudget = 1024
)

// checkAnthropicSettings finds settings that cannot go together.
func (r *reader) checkAnthropicSettings(body object) {
	thinking, tools := body.Child("thinking"), body.List("tools")
	hasBudget := thinking.Str("type") == "enabled"
	budget, _ := wholeNumber(thinking, "budget_tokens", 0)
	// With interleaved thinking, one budget covers all the replies of a turn.
	interleaved := strings.Contains(r.betas, "interleaved-thinking")
	switch {
	case body["max_tokens"] == 0.0 && (r.stream || hasBudget || r.Schema != nil || r.ForcesCall()):
		r.breaks(refusal.OutputLimit, "max_tokens: 0 cannot be combined with stream, a thinking budget, output_config.format or a forced tool_choice")
	case hasBudget && budget < leastBudget:
		r.breaks(refusal.ThinkingBudget, "thinking.enabled.budget_tokens: Input should be greater than or equal to %d", leastBudget)
	case hasBudget && budget >= r.MaxTokens && !interleaved:
		r.breaks(refusal.ThinkingBudget, "`max_tokens` must be greater than `thinking.budget_tokens`.")
	case r.ForcesCall() && hasBudget:
		r.breaks(refusal.ToolChoice, "Thinking may not be enabled when tool_choice forces tool use.")
	case r.ForcesCall() && r.Rules.NoForcedTools:
		r.breaks(refusal.ToolChoice, `tool_choice: type "tool" and "any" are not supported for this model.`)
	}

	deferred := 0
	r.knowsTools = body.Child("thread").Str("type") != "continue"
	for i, value := range tools {
		tool := content.AsObject(value)
		r.knowsTools = r.knowsTools && !strings.Contains(tool.Str("type"), "toolset") // its members are not listed
		if tool["defer_loading"] != true {
			continue
		}
		deferred++
		if api.MarkerOf(tool).Set {
			r.breaks(refusal.DeferredTools, "tools.%d: A tool cannot have both defer_loading=true and cache_control set.", i)
		}
	}
	if deferred > 0 && deferred == len(tools) {
		r.breaks(refusal.DeferredTools, "At least one tool must have defer_loading=false. All tools cannot be deferred.")
	}
}

// markTopLevel applies a marker that stands on the request itself. It goes to the last block, unless that has one already.
func (r *reader) markTopLevel(marker api.Marker) {
	switch last := r.LastEntry(); {
	case !marker.Set:
	case r.Rules.NoTopLevelMarker:
		r.breaks(refusal.TopLevelMarker, "cache_control: Extra inputs are not permitted")
	case last.Marker == provider.Unmarked:
		r.mark(last, marker)
	case marker.Long != (last.Marker == provider.LongLived):
		r.breaks(refusal.MarkerOrder, "cache_control: the top-level ttl must equal that of the last block's cache_control")
	}
}

// checkMarkers applies Claude's rules to the markers of a request that has been read.
func (r *reader) checkMarkers() {
	if r.Markers > maxMarkers {
		r.breaks(refusal.MarkerCount, "A maximum of %d blocks with cache_control may be provided. Found %d.", maxMarkers, r.Markers)
	}
	sawShort := false
	for _, entries := range [][]provider.Entry{r.Prefix, r.Entries} {
		for i := range entries {
			if entries[i].Marker == provider.LongLived && sawShort {
				r.breaks(refusal.MarkerOrder, "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.")
			}
			sawShort = sawShort || entries[i].Marker == provider.ShortLived
		}
	}
}

// blockChecker applies Anthropic's rules on the blocks of a history, one message at a time.
type blockChecker struct {
	*reader
	// calls has the id of each call so far, and awaited those of the server tools that have no result yet.
	calls, awaited map[string]bool
	// continued is set if the history began in a stored thread, whose calls are not known here.
	continued bool
}

func newBlockChecker(r *reader) *blockChecker {
	return &blockChecker{reader: r, calls: map[string]bool{}, awaited: map[string]bool{}, continued: len(r.Entries) > 0}
}

// check takes one message of the request, as package api read it.
func (c *blockChecker) check(role string, read []api.Message, isLast bool) {
	isEmpty := len(read) == 0 || len(read) == 1 && read[0].Role != estimator.Tool && !slices.ContainsFunc(read[0].Blocks, hasContent)
	if isEmpty && role == "assistant" && isLast {
		return
	}
	if isEmpty && role != "system" { // a system message may hold only settings
		c.breaks(refusal.EmptyContent, "messages.%d: all messages must have non-empty content except for the optional final assistant message",
			c.message)
	}
	for _, m := range read {
		if m.Role == estimator.Tool {
			continue
		}
		// The result of a server tool may open the next reply, but only the client's own results may stand in between.
		if m.Role == estimator.User && len(c.awaited) > 0 {
			c.breaks(refusal.ServerCall, "messages.%d: a server tool use was found without a corresponding result block", c.message)
		}
		for i := range m.Blocks {
			c.checkBlock(&m.Blocks[i])
		}
	}
}

func hasContent(b api.Block) bool { return b.Type != "text" || strings.TrimSpace(b.Text) != "" }

func (c *blockChecker) checkBlock(b *api.Block) {
	switch kind := b.Kind(); {
	case b.Type == "text" && b.Text == "":
		c.breaks(refusal.EmptyContent, "messages: text content blocks must be non-empty")
	case kind == api.ToolCall, kind == api.ServerCall:
		if c.calls[b.ID] {
			c.breaks(refusal.RepeatedID, "messages.%d.content.%d: `tool_use` ids must be unique", c.message, b.Index)
		}
		c.calls[b.ID] = true
		if kind == api.ServerCall {
			c.awaited[b.ID] = true
		}
	case kind == api.ServerResult:
		if !c.awaited[b.ToolUseID] && !c.continued {
			c.breaks(refusal.ServerResult, "messages.%d.content.%d: unexpected `tool_use_id` found in `%.60[3]s` blocks. "+
				"Each `%.60[3]s` block must have a corresponding `server_tool_use` block before it.", c.message, b.Index, b.Type)
		}
		delete(c.awaited, b.ToolUseID)
	}
}
