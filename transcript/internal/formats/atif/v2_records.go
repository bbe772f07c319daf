package atif

import (
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

type lineV2 struct {
	Type string `json:"type"`
	Meta struct {
		Version string `json:"schema_version"`
		Type    string `json:"document_type"`
	} `json:"meta"`
	Trajectory *header `json:"trajectory"`
	Step       *step   `json:"step"`
	Event      *event  `json:"event"`
}

// header is what is said of a trajectory as a whole.
type header struct {
	Parent       string `json:"parent_trajectory_id"`
	Reason       string `json:"parent_reason"`
	ParentStep   int    `json:"parent_step_id"`
	SharesSteps  bool   `json:"parent_steps_excluded"`
	ParentEvent  string `json:"parent_event_id"`
	Environments []struct {
		Cwd string `json:"cwd"`
	} `json:"environments"`
	Agent struct {
		Model        model       `json:"model"`
		Instructions string      `json:"system_instructions"`
		Tools        []any       `json:"tools"`
		Truncated    truncations `json:"truncated_fields"`
	} `json:"agent"`
}

type model struct {
	Name   string      `json:"name"`
	Window input.Count `json:"context_window_tokens"`
}

type event struct {
	ID         string `json:"event_id"`
	Timestamp  string `json:"timestamp"`
	ResponseID string `json:"response_id"`
	Branch     *struct {
		After string `json:"after_event_id"`
	} `json:"branch"`
	Trajectory *header `json:"trajectory"`
	Step       *step   `json:"step"`
	Action     *action `json:"action"`
}

type step struct {
	ID         int         `json:"step_id"`
	CopiedFrom string      `json:"original_trajectory_id"`
	Source     string      `json:"source"`
	Start      string      `json:"start_time"`
	End        string      `json:"end_time"`
	Model      model       `json:"model"`
	Content    []part      `json:"content"`
	Actions    []*action   `json:"actions"`
	StopReason string      `json:"stop_reason"`
	Metrics    metrics     `json:"metrics"`
	Compaction *compaction `json:"compaction"`
	Extensions struct {
		V1 struct {
			Calls *input.Count `json:"llm_call_count"`
		} `json:"com.harborframework.v1"`
	} `json:"extensions"`
}

type compaction struct {
	Trigger    string      `json:"trigger"`
	Boundary   string      `json:"boundary"`
	LastStep   int         `json:"step_id_end"`
	Summary    string      `json:"summary"`
	Before     input.Count `json:"tokens_before"`
	Trajectory string      `json:"compaction_trajectory_id"`
}

type action struct {
	ID        string      `json:"action_id"`
	Type      string      `json:"type"`
	Parent    string      `json:"parent_action_id"`
	Executor  string      `json:"executor"`
	Name      string      `json:"name"`
	Arguments any         `json:"arguments"`
	Output    []part      `json:"output"`
	Errored   bool        `json:"errored"`
	Model     model       `json:"model"`
	Metrics   metrics     `json:"metrics"`
	Truncated truncations `json:"truncated_fields"`
}

type part struct {
	Text      string `json:"text"`
	Reasoning *struct {
		Text string `json:"text"`
	} `json:"reasoning"`
	Data   any `json:"data"`
	Source *struct {
		URI string `json:"uri"`
	} `json:"source"`
	Truncated truncations `json:"truncated_fields"`
}

// truncations has the true length of each field that holds only a preview.
type truncations map[string]struct {
	Bytes input.Count `json:"original_bytes"`
}

// restore adds what the previews lack, given the length of the entry before they were added. Any whole fields
// beside them count as preview, which errs by little: it is the long fields that are cut.
func (t truncations) restore(e *build.Entry, before int) {
	whole := 0
	for _, field := range t {
		whole += field.Bytes.Int()
	}
	if missing := whole - (e.Bytes - before); missing > 0 {
		e.Omitted(missing)
	}
}

func addParts(e *build.Entry, parts []part) {
	for i := range parts {
		p := &parts[i]
		before := e.Bytes
		switch {
		case p.Reasoning != nil:
			e.Reasoning(p.Reasoning.Text)
		case p.Source != nil:
			e.Image(p.Source.URI)
		case p.Data != nil:
			e.Data(p.Data)
		default:
			e.Text(p.Text)
		}
		p.Truncated.restore(e, before)
	}
}

type metrics struct {
	Input      input.Count  `json:"input_tokens"`
	Output     input.Count  `json:"output_tokens"`
	CacheRead  *input.Count `json:"cache_read_tokens"`
	CacheWrite input.Count  `json:"cache_write_tokens"`
	Reasoning  input.Count  `json:"reasoning_tokens"`
	Cost       float64      `json:"cost_usd"`
	DurationMS float64      `json:"duration_ms"`
	ResponseID string       `json:"response_id"`
}

func (m *metrics) call() build.Call {
	return build.Call{ID: m.ResponseID, Reasoning: m.Reasoning.Int(), Usage: api.WholePrompt(session.Usage{
		Prompt: m.Input.Int(), Output: m.Output.Int(), CacheRead: input.OrZero(m.CacheRead).Int(), CacheWrite: m.CacheWrite.Int(),
		CostUSD: max(0, m.Cost),
	})}
}
