package opencode

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/session"
)

type messageV2 struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Time     times  `json:"time"`
	Metadata struct {
		KeepID     any `json:"keepID"`
		Background any `json:"background"`
	} `json:"metadata"`

	Text   string   `json:"text"`
	Files  []fileV2 `json:"files"`
	Skills []struct {
		Text string `json:"text"`
	} `json:"skills"`
	// Command and Output are those of a shell command that the user ran.
	Command string `json:"command"`
	Output  any    `json:"output"`

	Model struct {
		ID         string `json:"id"`
		ProviderID string `json:"providerID"`
	} `json:"model"`
	billed
	Content []partV2 `json:"content"`
	Error   any      `json:"error"`

	// Status, Reason and Summary are those of a compaction.
	Status  string `json:"status"`
	Reason  string `json:"reason"`
	Summary string `json:"summary"`
}

type fileV2 struct {
	Mime string `json:"mime"`
	// Data is base64, or a reference to a row of blobs.
	Data any `json:"data"`
}

type partV2 struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Name  string `json:"name"`
	State struct {
		Status  string `json:"status"`
		Input   any    `json:"input"`
		Content []struct {
			Type string `json:"type"`
			Text string `json:"text"`
			URI  any    `json:"uri"`
		} `json:"content"`
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	} `json:"state"`
}

func (m *messageV2) call() build.Call {
	c := callAt(m.Time.Created, m.Model.ProviderID, m.Model.ID)
	c.Usage = m.usage()
	c.Reasoning = m.Tokens.Reasoning.Int()
	return c
}

func (l *log) addV2(c *conversation) {
	// An export states no version, and a session that was copied states the old one.
	if !strings.HasPrefix(l.AgentVersion, "2.") {
		l.AgentVersion = "2.0"
	}
	for i := range c.Messages {
		m := &c.Messages[i].messageV2
		before := len(l.Entries)
		switch m.Type {
		case "user":
			l.addUserV2(m)
		case "assistant":
			l.addAssistantV2(m)
		case "compaction":
			l.addCompactionV2(m)
		case "synthetic", "system", "skill":
			l.Message(estimator.System).Text(m.Text)
		case "shell":
			if m.Metadata.Background != true {
				output := cmp.Or(content.AsObject(m.Output).Str("output"), content.FirstText(m.Output))
				l.Message(estimator.User).Text(m.Command + output)
			}
		case "idle", "agent-switched", "model-switched", "location-switched":
		default:
			l.Src.Unknown(m.Type)
		}
		l.noteStart(m.ID, before)
	}
	l.addUnlisted(c)
}

func (l *log) addUserV2(m *messageV2) {
	e := l.Message(estimator.User)
	for _, skill := range m.Skills {
		e.Text(skill.Text)
	}
	e.Text(m.Text)
	for _, file := range m.Files {
		data, _ := file.Data.(string)
		if strings.HasPrefix(file.Mime, "text/") || file.Mime == "application/x-directory" {
			text, _ := base64.StdEncoding.DecodeString(data) // what is stored elsewhere is weighed by usage
			e.Text(string(text))
		} else {
			e.Image(data)
		}
	}
}

func (l *log) addAssistantV2(m *messageV2) {
	reply := l.Detached(estimator.Assistant)
	var results []*build.Entry
	for i := range m.Content {
		switch p := &m.Content[i]; p.Type {
		case "text":
			reply.Text(p.Text)
		case "reasoning":
			// A reply that failed is sent again without its reasoning.
			if m.Error == nil {
				reply.Reasoning(p.Text)
			}
		case "tool":
			reply.ToolCall(p.Name, p.State.Input)
			result := l.Detached(estimator.Tool)
			p.addResult(result)
			results = append(results, result)
		default:
			l.Src.Unknown("part/" + p.Type)
		}
	}
	if m.Error != nil && reply.Bytes == 0 {
		l.Failed(m.call())
		return
	}
	l.addRound(m.call(), reply, results)
}

func (p *partV2) addResult(e *build.Entry) {
	e.Answers("", p.State.Status == "error")
	e.Text(p.State.Error.Message)
	for _, item := range p.State.Content {
		e.Text(item.Text)
		if item.Type == "file" {
			uri, _ := item.URI.(string)
			e.Image(uri)
		}
	}
}

func (l *log) addCompactionV2(m *messageV2) {
	request := m.call()
	if m.Status != "completed" {
		l.Side(session.OtherSide, request)
		return
	}
	keepID, _ := m.Metadata.KeepID.(string)
	l.Compacted(build.Compaction{
		Manual: m.Reason == "manual", Automatic: m.Reason == "auto",
		Summarizer: request.Usage, Model: request.Model, SummaryBytes: len(m.Summary), KeptFrom: l.firstEntry[keepID],
	})
}

// addUnlisted bills what the session's totals have beyond its own messages. The log does not name the model, so it is taken to be the last.
func (l *log) addUnlisted(c *conversation) {
	rest := build.Call{Usage: (&billed{Tokens: c.Info.Tokens}).usage()}
	for i := range c.Messages {
		m := &c.Messages[i].messageV2
		if m.Time.Created < c.Info.Time.Created {
			continue
		}
		request := m.call()
		if m.Type == "compaction" && m.Status == "completed" && request.Usage.Prompt == 0 {
			return // the rest would hold this summary request, which is modelled
		}
		if request.Usage.Prompt > 0 {
			rest.At, rest.Model = request.At, request.Model
		}
		rest.Usage.Prompt -= request.Usage.Prompt
		rest.Usage.CacheRead -= request.Usage.CacheRead
		rest.Usage.CacheWrite -= request.Usage.CacheWrite
		rest.Usage.Output -= request.Usage.Output
	}
	if rest.Usage.Possible() {
		l.Side(session.OtherSide, rest)
	}
}
