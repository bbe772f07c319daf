package opencode

import (
	"cmp"
	"slices"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

type messageV1 struct {
	Info  infoV1   `json:"info"`
	Parts []partV1 `json:"parts"`
}

type infoV1 struct {
	ID         string `json:"id"`
	Role       string `json:"role"`
	ProviderID string `json:"providerID"`
	ModelID    string `json:"modelID"`
	Time       times  `json:"time"`
	// Summary is true on the summarizer's reply. On a user's message it is an object of diffs.
	Summary isTrue `json:"summary"`
	Error   *struct {
		Name string `json:"name"`
	} `json:"error"`
	billed
}

// isTrue decodes any value, and is set by true alone.
type isTrue bool

func (t *isTrue) UnmarshalJSON(data []byte) error {
	*t = string(data) == "true"
	return nil
}

type partV1 struct {
	Type      string `json:"type"`
	Text      string `json:"text"`
	Synthetic bool   `json:"synthetic"`
	Ignored   bool   `json:"ignored"`
	Auto      *bool  `json:"auto"`
	TailStart string `json:"tail_start_id"`
	Mime      string `json:"mime"`
	URL       string `json:"url"`
	Tool      string `json:"tool"`
	State     struct {
		Status      string   `json:"status"`
		Input       any      `json:"input"`
		Output      any      `json:"output"`
		Error       any      `json:"error"`
		Attachments []partV1 `json:"attachments"`
		Time        times    `json:"time"`
	} `json:"state"`
	billed
}

// call is a request of this message. Older releases count reasoning within output, which the total shows.
func (m *infoV1) call(b *billed, at float64) build.Call {
	t, u := &b.Tokens, b.usage()
	if total := t.Total.Int(); total >= u.Prompt+t.Output.Int() {
		u.Output = total - u.Prompt
	} else if t.Reasoning <= t.Output {
		u.Output = t.Output.Int()
	}
	c := callAt(at, m.ProviderID, m.ModelID)
	c.Usage = u
	c.Reasoning = t.Reasoning.Int()
	return c
}

type logV1 struct {
	*log
	// request is the part that asked for the compaction that is under way.
	request partV1
	// pruned lists when old tool results were replaced by placeholders, in order.
	pruned []float64
}

func (l *log) addV1(messages []message) {
	v1 := &logV1{log: l}
	for i := range messages {
		for j := range messages[i].Parts {
			if at := messages[i].Parts[j].State.Time.Compacted; at > 0 {
				v1.pruned = append(v1.pruned, at)
			}
		}
	}
	slices.Sort(v1.pruned)
	for i := range messages {
		m := &messages[i].messageV1
		before := len(l.Entries)
		switch {
		case m.Info.Role == "user":
			v1.addUser(m.Parts)
		case m.Info.Role != "assistant":
			l.Src.Unknown("role/" + m.Info.Role)
		case bool(m.Info.Summary):
			v1.addSummary(m)
		default:
			v1.addAssistant(m)
		}
		l.noteStart(m.Info.ID, before)
	}
}

func (l *logV1) addUser(parts []partV1) {
	e := l.Detached(estimator.System)
	for i := range parts {
		switch p := &parts[i]; {
		case p.Type == "compaction":
			l.request = *p
		case p.Type == "text" && !p.Ignored:
			e.Text(p.Text)
			if !p.Synthetic {
				e.Role = estimator.User
			}
		case p.Type == "file":
			p.addFile(e)
			e.Role = estimator.User
		}
	}
	if e.Bytes > 0 || e.Images > 0 {
		l.Attach(e)
	}
}

// addFile leaves out text files and folders, whose content is in text parts.
func (p *partV1) addFile(e *build.Entry) {
	if p.Mime != "text/plain" && p.Mime != "application/x-directory" {
		e.Image(p.URL)
	}
}

func (l *logV1) addSummary(m *messageV1) {
	request := m.Info.call(&m.Info.billed, m.Info.Time.Created)
	summaryBytes := 0
	for i := range m.Parts {
		if p := &m.Parts[i]; p.Type == "text" {
			summaryBytes += len(p.Text)
		}
	}
	// One that failed, or is still being written, has replaced nothing.
	if m.Info.Error != nil || summaryBytes == 0 && request.Usage.Prompt == 0 {
		l.Side(session.OtherSide, request)
		return
	}
	c := build.Compaction{Summarizer: request.Usage, Model: request.Model, SummaryBytes: summaryBytes, KeptFrom: l.firstEntry[l.request.TailStart]}
	if auto := l.request.Auto; auto != nil {
		c.Automatic, c.Manual = *auto, !*auto
	}
	if t := m.Info.Time; t.Created > 0 && t.Completed > t.Created {
		c.Duration = input.FromMilliseconds(t.Completed - t.Created)
	}
	l.Compacted(c)
}

func (l *logV1) addAssistant(m *messageV1) {
	// What an aborted reply had written is sent again, unless it is only reasoning.
	sent := m.Info.Error == nil || m.Info.Error.Name == "MessageAbortedError" &&
		slices.ContainsFunc(m.Parts, func(p partV1) bool { return p.Type == "text" || p.Type == "tool" })
	at, start := m.Info.Time.Created, 0
	for i := range m.Parts {
		if p := &m.Parts[i]; p.Type == "step-finish" {
			at = l.addStep(m, m.Parts[start:i], &p.billed, at, sent)
			start = i + 1
		}
	}
	if start == 0 {
		l.addStep(m, m.Parts, &m.Info.billed, at, sent)
	} else {
		l.addStep(m, m.Parts[start:], &billed{}, at, sent)
	}
}

// addStep adds one call and the results of its tools, and returns when the last of those ended.
func (l *logV1) addStep(m *messageV1, parts []partV1, b *billed, at float64, sent bool) float64 {
	c := m.Info.call(b, at)
	if n, _ := slices.BinarySearch(l.pruned, at); n > 0 {
		l.pruned = l.pruned[n:]
		l.Compacted(build.Compaction{Kind: session.Pruning})
	}
	if !sent {
		l.Failed(c)
		return at
	}
	reply := l.Detached(estimator.Assistant)
	var results []*build.Entry
	for i := range parts {
		switch p := &parts[i]; p.Type {
		case "text":
			reply.Text(p.Text)
		case "reasoning":
			reply.Reasoning(p.Text)
		case "tool":
			reply.ToolCall(p.Tool, p.State.Input)
			result := l.Detached(estimator.Tool).Answers("", p.State.Status == "error")
			result.Content(p.State.Output)
			result.Content(p.State.Error)
			for i := range p.State.Attachments {
				p.State.Attachments[i].addFile(result)
			}
			results = append(results, result)
			at = max(at, p.State.Time.End)
		}
	}
	l.addRound(c, reply, results)
	return at
}

// addRound adds a reply, unless nothing came of the request, and the results of its tools.
func (l *log) addRound(c build.Call, reply *build.Entry, results []*build.Entry) {
	if cmp.Or(reply.Bytes, c.Usage.Prompt) != 0 {
		l.Attach(reply).SetCall(c)
	}
	for _, result := range results {
		l.Attach(result)
	}
}
