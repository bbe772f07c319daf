package atif

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

type trajectoryV1 struct {
	SchemaVersion string `json:"schema_version"`
	SessionID     string `json:"session_id"`
	TrajectoryID  string `json:"trajectory_id"`
	Agent         struct {
		ModelName       string `json:"model_name"`
		ToolDefinitions []any  `json:"tool_definitions"`
	} `json:"agent"`
	Steps     []stepV1       `json:"steps"`
	Continued string         `json:"continued_trajectory_ref"`
	Subagents []trajectoryV1 `json:"subagent_trajectories"`
}

type stepV1 struct {
	Source    string       `json:"source"`
	Timestamp string       `json:"timestamp"`
	ModelName string       `json:"model_name"`
	Message   any          `json:"message"`
	Reasoning string       `json:"reasoning_content"`
	Copied    bool         `json:"is_copied_context"`
	Calls     *input.Count `json:"llm_call_count"`
	ToolCalls []struct {
		ID        string `json:"tool_call_id"`
		Name      string `json:"function_name"`
		Arguments any    `json:"arguments"`
	} `json:"tool_calls"`
	Observation struct {
		Results []struct {
			CallID    string `json:"source_call_id"`
			Content   any    `json:"content"`
			Subagents []struct {
				Path string `json:"trajectory_path"`
			} `json:"subagent_trajectory_ref"`
		} `json:"results"`
	} `json:"observation"`
	Metrics struct {
		Prompt     input.Count  `json:"prompt_tokens"`
		Completion input.Count  `json:"completion_tokens"`
		Cached     *input.Count `json:"cached_tokens"`
		Cost       float64      `json:"cost_usd"`
		Extra      struct {
			CacheWrite input.Count `json:"cache_creation_input_tokens"`
			Reasoning  input.Count `json:"reasoning_tokens"`
		} `json:"extra"`
	} `json:"metrics"`
	Extra struct {
		ContextManagement struct {
			Type     string `json:"type"`
			Boundary string `json:"boundary"`
		} `json:"context_management"`
	} `json:"extra"`
}

// logV1 is a trajectory, which may go on in another file.
type logV1 struct {
	*build.Builder
	// copied is the number of entries that it opens with and an earlier file also holds.
	copied int
	// next and subagents are the files that it refers to. They are read only if the user named them.
	next      string
	subagents []string
}

func readTrajectory(src *build.Source, t *trajectoryV1, subagent bool) {
	a := &logV1{Builder: src.NewBuilder(t.SessionID + t.TrajectoryID)}
	a.Subagent = subagent
	a.CacheUnknown = true
	a.next = a.beside(t.Continued)
	if len(t.Agent.ToolDefinitions) > 0 {
		a.Prefix.Data(t.Agent.ToolDefinitions)
	}
	for i := range t.Steps {
		step := &t.Steps[i]
		step.ModelName = cmp.Or(step.ModelName, t.Agent.ModelName)
		opening := a.copied == len(a.Entries)
		a.add(step)
		if step.Copied && opening {
			a.copied = len(a.Entries)
		}
	}
	first := a.FirstCall()
	if first != nil && a.ID != "" {
		// Continuations and subagents share the id of their run.
		a.ID += fmt.Sprint("\x00", a.copied, first.Usage.Prompt, first.At.UnixMilli())
	}
	if first != nil || a.next != "" {
		src.Hold(a)
		for _, path := range append([]string{unpackedPath(src.Path), a.next}, a.subagents...) {
			src.Link(path)
		}
	}
	for i := range t.Subagents {
		readTrajectory(src, &t.Subagents[i], true)
	}
}

// beside resolves a reference to another file.
func (a *logV1) beside(name string) string {
	if name == "" {
		return ""
	}
	return unpackedPath(filepath.Join(filepath.Dir(a.Src.Path), filepath.FromSlash(name)))
}

func unpackedPath(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(filepath.Clean(path), ".gz"), ".zst")
}

func (a *logV1) add(step *stepV1) {
	for _, result := range step.Observation.Results {
		for _, ref := range result.Subagents {
			a.subagents = append(a.subagents, a.beside(ref.Path))
		}
	}
	resultRole := estimator.System
	switch change := step.Extra.ContextManagement; {
	case step.Source == "user":
		a.Message(estimator.User).Content(step.Message)
	case step.Source == "agent":
		a.addReply(step)
		resultRole = estimator.Tool
	case step.Source != "system":
		a.Src.Unknown("source/" + step.Source)
	case change.Type == "pruning" || change.Boundary == "truncate":
		a.Compacted(build.Compaction{Kind: session.Pruning})
		return
	case change.Type == "compaction" || change.Boundary == "replace":
		a.Compacted(build.Compaction{})
		return
	default:
		// After the first step this may be only a note of status, which usage then gives no weight.
		a.Instructions().Content(step.Message)
	}
	for _, result := range step.Observation.Results {
		if result.Content != nil {
			a.Message(resultRole).Answers(result.CallID, false).Content(result.Content)
		}
	}
}

func (a *logV1) addReply(step *stepV1) {
	calls := 1
	if step.Calls != nil {
		calls = step.Calls.Int()
	}
	if calls < 0 {
		a.Src.Bad("an impossible llm_call_count; the step is read as history")
		calls = 0
	}
	reply := a.Detached(estimator.Assistant)
	if m := &step.Metrics; calls > 0 && !step.Copied {
		a.CacheUnknown = a.CacheUnknown && m.Cached == nil
		c := build.Call{At: input.ParseTime(step.Timestamp), Model: step.ModelName, Reasoning: m.Extra.Reasoning.Int() / calls, Summed: calls > 1}
		c.Usage = api.WholePrompt(session.Usage{
			Prompt: m.Prompt.Int(), CacheRead: input.OrZero(m.Cached).Int(), CacheWrite: m.Extra.CacheWrite.Int(), Output: m.Completion.Int(),
			CostUSD: max(0, m.Cost),
		})
		reply.SetCall(c)
	} else {
		a.Src.Disregard(session.Usage{Prompt: m.Prompt.Int(), CacheRead: input.OrZero(m.Cached).Int(), Output: m.Completion.Int()})
	}
	a.Attach(reply)
	if step.Reasoning != "" {
		reply.Reasoning(step.Reasoning)
	}
	reply.Content(step.Message)
	for _, tool := range step.ToolCalls {
		reply.ToolCallWithID(tool.ID, tool.Name, tool.Arguments)
	}
}

// join appends each continuation to the trajectory that names it.
func join(sources []*build.Source) {
	logs := build.HeldBy[*logV1](sources)
	byPath := map[string]*logV1{}
	for _, a := range slices.Backward(logs) {
		byPath[unpackedPath(a.Src.Path)] = a
	}
	continues := map[*logV1]bool{}
	for _, a := range logs {
		continues[byPath[a.next]] = true
		for _, path := range a.subagents {
			if sub := byPath[path]; sub != nil && sub != a {
				sub.Subagent = true
			}
		}
	}
	done := map[*logV1]bool{}
	// The second round is for files that name each other in a ring.
	for _, continuing := range []bool{false, true} {
		for _, a := range logs {
			if done[a] || continues[a] != continuing {
				continue
			}
			done[a] = true
			for next := byPath[a.next]; next != nil && !done[next]; next = byPath[next.next] {
				done[next] = true
				a.append(next)
			}
			a.FinishBilled()
		}
	}
}

// append leaves out the copied context, which is the summary and what was kept.
func (a *logV1) append(next *logV1) {
	if a.Tip == nil || a.Tip.Compaction == nil {
		a.Compacted(build.Compaction{})
	}
	for _, e := range next.Entries[next.copied:] {
		a.Attach(e)
	}
	a.CacheUnknown = a.CacheUnknown && next.CacheUnknown
}
