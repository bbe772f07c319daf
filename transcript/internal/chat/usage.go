package chat

import (
	"cmp"
	"strings"

	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Call is the call that had this usage, which may be nil.
func Call(u *api.Usage) build.Call {
	if u == nil {
		return build.Call{}
	}
	c := build.Call{Usage: u.Tokens(), Reasoning: u.Reasoning(), Summed: u.RanServerTools(), Searches: input.Count(u.ServerTool.Searches).Int()}
	c.Usage.Service = strings.Clone(catalog.Service(u.ServiceTier, u.Speed, u.Region))
	if len(u.Iterations) > 1 || len(u.Iterations) == 1 && !u.Iterations[0].IsMessage() {
		splitIterations(u, &c)
	}
	return c
}

// fallbackPass is the type of a pass by the model that takes over a request which another declined.
const fallbackPass = "fallback_message"

// splitIterations takes the first pass that wrote a part of the reply as the call, and bills the others as side calls.
// The whole reply joins the history as one message, so the call gets the output of every pass that wrote to it.
func splitIterations(u *api.Usage, c *build.Call) {
	var own *session.Usage
	// Where a model declined and another took over, the call is the last one's.
	answering := -1
	for i, it := range u.Iterations {
		if it.Type == fallbackPass {
			answering = i
		}
	}
	for i, it := range u.Iterations {
		it.Model = strings.Clone(it.Model) // it may be borrowed from the record
		usage := u.PassTokens(it)
		usage.Service = c.Usage.Service
		declined := answering >= 0 && (it.IsMessage() || it.Type == fallbackPass) && it.Model != u.Iterations[answering].Model
		if i == answering || it.Type == fallbackPass && !declined {
			it.Type, declined = "message", false
		}
		switch {
		case declined && usage.Output == 0: // a refusal before any output is not billed
		case declined:
			c.Side = append(c.Side, build.Side{Kind: session.Iteration, Model: it.Model, Usage: usage})
		case it.IsMessage() && own == nil:
			own = &usage
		case it.IsMessage():
			own.Output += usage.Output
			usage.Output = 0
			c.Side = append(c.Side, build.Side{Kind: session.Iteration, Model: it.Model, Usage: usage})
		case it.Type == "compaction" && c.Rewrite == nil:
			c.Rewrite = &build.Compaction{
				Kind: session.ServerSummary, Automatic: true, TriggerTokens: usage.Prompt, Summarizer: usage, Model: it.Model,
			}
			c.RewriteFollows = own != nil
		case strings.HasPrefix(it.Type, "advisor"):
			usage.Service = strings.Clone(catalog.Service(u.ServiceTier, u.Region)) // the speed is that of the model that asked
			c.Side = append(c.Side, build.Side{Kind: session.Advisor, Model: it.Model, Usage: usage})
		default:
			c.Side = append(c.Side, build.Side{Kind: session.Iteration, Model: it.Model, Usage: usage})
		}
	}
	c.Summed = false
	if own != nil {
		c.Usage = *own
	}
}

// Notes is what Anthropic says of a call beside its usage.
type Notes struct {
	Diagnostics struct {
		MissReason struct {
			Type string `json:"type"`
		} `json:"cache_miss_reason"`
	} `json:"diagnostics"`
	ContextManagement struct {
		Applied []struct {
			ToolUses input.Count `json:"cleared_tool_uses"`
		} `json:"applied_edits"`
	} `json:"context_management"`
}

// AddTo completes a call.
func (n *Notes) AddTo(c *build.Call) {
	c.MissReason = cmp.Or(strings.Clone(n.Diagnostics.MissReason.Type), c.MissReason)
	for _, edit := range n.ContextManagement.Applied {
		c.ClearedResults = max(c.ClearedResults, edit.ToolUses.Int())
	}
}
