// Package minisweagent reads mini-swe-agent's trajectories: TASK.traj.json.
//
// Its traps: "extra" repeats replies and output and is not sent, a command's output comes in the user's
// role, a reply that could not be parsed is billed but not kept, and the last message, "exit", is never sent.
package minisweagent

import (
	"cmp"
	"strings"

	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/internal/input"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
)

// Format reads mini-swe-agent trajectories.
var Format = &build.Format{
	Name:        "mini-swe-agent",
	Description: "mini-swe-agent trajectories",
	Detect:      detect,
	Read:        read,
}

type trajectory struct {
	Info struct {
		Config struct {
			Model struct {
				Name string `json:"model_name"`
			} `json:"model"`
		} `json:"config"`
	} `json:"info"`
	Messages []struct {
		api.Item
		Model  string     `json:"model"`
		Usage  *api.Usage `json:"usage"`
		Object string     `json:"object"`
		Extra  struct {
			Response chat.LoggedResponse `json:"response"`
			Cost     float64             `json:"cost"`
			// Interrupt says why a message is not the output of a command.
			Interrupt string `json:"interrupt_type"`
		} `json:"extra"`
	} `json:"messages"`
}

func detect(s input.Shape) bool {
	return strings.HasPrefix(s.Str("trajectory_format"), "mini-swe-agent")
}

func read(src *build.Source) error {
	for t := range input.LineRecords[trajectory](src.File) {
		b := src.NewBuilder("")
		b.CacheUnknown = true
		for i := range t.Messages {
			m := &t.Messages[i]
			message, response := &m.Item, m.Extra.Response.Response
			// On the Responses API, a whole response stands in the place of a reply.
			if m.Object == "response" {
				response = &chat.Response{Model: m.Model, Usage: m.Usage}
				for _, item := range content.Blocks(m.Output) {
					response.Output = append(response.Output, api.ItemOf(item))
				}
			} else if m.Type == "function_call_output" {
				message = &api.Item{Role: "tool", Content: m.Output}
			}
			c := response.Call()
			c.Model = cmp.Or(c.Model, t.Info.Config.Model.Name)
			c.Usage.CostUSD = max(c.Usage.CostUSD, m.Extra.Cost)
			b.CacheUnknown = b.CacheUnknown && !response.KnowsCache()
			switch {
			case message.Role == "exit":
			case m.Object == "response":
				response.AddReply(b).SetCall(c)
			case message.Role == "assistant":
				chat.Add(b, message).SetCall(c)
			case strings.HasPrefix(m.Extra.Interrupt, "User"):
				chat.Add(b, message)
			case response != nil || m.Extra.Interrupt != "":
				// The reply could not be parsed, and only this complaint is kept.
				b.Failed(c)
				b.Message(estimator.System).Content(message.Content)
			default:
				chat.AddObserved(b, message)
			}
		}
		b.NameByFirstCall()
		b.FinishBilled()
	}
	return nil
}
