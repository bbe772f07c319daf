// Package tracefile holds the lines of a trace, for those who write them and those who read them.
package tracefile

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/internal/number"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Version rises only when an older reader would misread a trace. A new
// field that it may ignore needs no new version. docs/traces.md says how to write a trace.
const Version = 1

// Line is any line of a trace: a header, a message, a call, a side call or a compaction.
// The first group of its fields is the header, and the next three are a message. Only Version and Role are required.
// The stored types are apart from Session, so that a change there cannot change the format.
type Line struct {
	Version      number.Count      `json:"ctxbench_trace,omitempty"` // 1, which marks the header
	ID           string            `json:"id,omitempty"`             // the name of the session
	Format       string            `json:"format,omitempty"`         // the name of the format of the original log
	AgentVersion string            `json:"agent_version,omitempty"`  // only the numbers, as in 2.1.39
	Subagent     bool              `json:"subagent,omitempty"`       // another agent started this one
	Window       number.Count      `json:"window,omitempty"`         // the window that the log states
	Prefix       *Line             `json:"prefix,omitempty"`         // the system prompt and the tools, as a message
	Traits       Traits            `json:"traits,omitzero"`
	ModelTags    map[string]string `json:"model_tags,omitempty"` // a tag tells a private model from those of other traces
	Sized        *Sized            `json:"sized,omitempty"`

	Role      string       `json:"role,omitempty"`      // user, assistant, tool or system, which marks a message
	Bytes     number.Count `json:"bytes,omitempty"`     // the length of the text in UTF-8
	NonASCII  number.Count `json:"non_ascii,omitempty"` // the number of characters above U+007F
	Images    number.Count `json:"images,omitempty"`    // the number of images
	Tokens    number.Count `json:"tokens,omitempty"`    // the text's count in o200k_base
	Size      number.Count `json:"size,omitempty"`      // the true size in the model's tokens, derived from usage
	Reasoning number.Count `json:"reasoning,omitempty"` // the part of a reply's tokens that is reasoning

	Kind  string `json:"kind,omitempty"`  // the kind of a result's tool, such as read or shell
	Error bool   `json:"error,omitempty"` // the tool failed
	// SameFile is the number of the latest earlier result for the same file. Messages are numbered from 0.
	SameFile      *number.Count `json:"same_file,omitempty"`
	ArgumentBytes number.Count  `json:"argument_bytes,omitempty"` // the part of a reply's bytes that is tool arguments
	ThinkingBytes number.Count  `json:"thinking_bytes,omitempty"` // the part that is reasoning

	Standing   bool         `json:"standing,omitempty"`    // the message is a rule, such as a system message in the history
	Configures bool         `json:"configures,omitempty"`  // the message changes the tools or a setting
	RefersBack number.Count `json:"refers_back,omitempty"` // the message cannot be sent without the message that many before it
	// Needs and Edits are those of Call. A live trace has them on each reply, since its call was written before the reply was known.
	Needs [][]int32 `json:"needs,omitzero"`
	Edits [][]int32 `json:"edits,omitzero"`

	Call       *Call       `json:"call,omitempty"`
	Compaction *Compaction `json:"compaction,omitempty"`
	Side       *Side       `json:"side,omitempty"`
	Resume     *Resume     `json:"resume,omitempty"`
}

// Traits is what the reader knew of the agent. [session.Traits] describes each field.
type Traits struct {
	SummaryKeepsUsers          bool `json:"summary_keeps_users,omitempty"`
	SummaryKeepsNoTail         bool `json:"summary_keeps_no_tail,omitempty"`
	InstructionsInFirstMessage bool `json:"instructions_in_first_message,omitempty"`
	UsageOptional              bool `json:"usage_optional,omitempty"`
}

// Resume says that a live session goes on from the history that the next lines restate.
type Resume struct {
	Messages number.Count `json:"messages"`
}

// Sized marks a trace that holds true sizes, as opposed to one written live.
type Sized struct {
	// Lines is the number of lines after the header. It shows up a trace that was cut short.
	Lines number.Count `json:"lines"`
	Evidence
}

// Evidence is what the original log recorded. [session.Evidence] describes each field.
type Evidence struct {
	Usage    bool `json:"usage,omitempty"`
	Cache    bool `json:"cache,omitempty"`
	Times    bool `json:"times,omitempty"`
	Text     bool `json:"text,omitempty"`
	Tokens   bool `json:"tokens,omitempty"`
	Needs    bool `json:"needs,omitempty"`
	Edits    bool `json:"edits,omitempty"`
	Triggers bool `json:"triggers,omitempty"`
}

// Call is a request of the conversation.
type Call struct {
	// AtMS is when it was sent, in milliseconds from the first call.
	AtMS *float64 `json:"at_ms,omitempty"`
	// Model is left out when it is that of the call before.
	Model *string `json:"model,omitempty"`
	Usage
	MissReason     string       `json:"miss_reason,omitempty"`     // the provider's word for why the cache missed
	Failed         bool         `json:"failed,omitempty"`          // the call was billed, and left no reply
	DropsReasoning bool         `json:"drops_reasoning,omitempty"` // all earlier reasoning left the prompt at this call
	Shrink         number.Count `json:"shrink,omitempty"`          // so many tokens left it for no recorded reason
	// Needs has an entry for each identifier that the reply used, which lists the messages that held it.
	// Edits is the same for the old lines of its edits, and shows forced re-reads.
	Needs [][]int32 `json:"needs,omitempty"`
	Edits [][]int32 `json:"edits,omitempty"`
}

// Side is a billed request that is no call of the conversation.
type Side struct {
	Kind  string   `json:"kind,omitempty"` // warming, advisor, iteration, search or aside
	AtMS  *float64 `json:"at_ms,omitempty"`
	Model string   `json:"model,omitempty"`
	Usage
	Searches number.Count `json:"searches,omitempty"` // the number of web searches, for the kind search
}

// Usage is a provider's account of a request.
type Usage struct {
	Prompt         number.Count  `json:"prompt,omitempty"`           // the whole prompt, cached or not
	CacheRead      *number.Count `json:"cache_read,omitempty"`       // a part of Prompt
	CacheWrite     number.Count  `json:"cache_write,omitempty"`      // a part of Prompt
	CacheWriteLong number.Count  `json:"cache_write_long,omitempty"` // the part of CacheWrite with the long lifetime
	Output         number.Count  `json:"output,omitempty"`           // the reply, reasoning included
	CostUSD        float64       `json:"cost_usd,omitempty"`         // what the log says that the request cost
	InputUSD       float64       `json:"input_usd,omitempty"`        // the same for the prompt alone
	Service        string        `json:"service,omitempty"`          // a dearer or cheaper service, such as priority
}

// Compaction is a rewrite of the history.
type Compaction struct {
	Kind          string       `json:"kind,omitempty"`           // server-summary, pruning or truncation, or empty for a summary
	Manual        bool         `json:"manual,omitempty"`         // the user asked for it
	Automatic     bool         `json:"automatic,omitempty"`      // the size of the prompt set it off
	TriggerTokens number.Count `json:"trigger_tokens,omitempty"` // the size of the history that set it off
	DurationMS    float64      `json:"duration_ms,omitempty"`    // how long the compaction took
	SummaryTokens number.Count `json:"summary_tokens,omitempty"` // the size of the summary
	KeptFrom      number.Count `json:"kept_from,omitempty"`      // the number of the first message that stayed word for word
	Model         string       `json:"model,omitempty"`          // the model that wrote the summary, if not that of the last call
	Summarizer    *Usage       `json:"summarizer,omitempty"`     // the usage of the summary request
}

// Writer writes a line with each call to its writer, and keeps the first error.
type Writer struct {
	encoder *json.Encoder
	Err     error
	names   names.Models
	model   string
}

// NewWriter starts a trace.
func NewWriter(w io.Writer) *Writer { return &Writer{encoder: json.NewEncoder(w)} }

// Write writes a line as it is.
func (w *Writer) Write(line Line) {
	if w.Err == nil {
		w.Err = w.encoder.Encode(&line)
	}
}

// Call writes a call, and names its model if that has changed.
func (w *Writer) Call(model string, c *Call) {
	if model != w.model {
		w.model = model
		c.Model = new(w.names.Of(model))
	}
	c.MissReason = names.PlainWord(c.MissReason)
	w.Write(Line{Call: c})
}

// Side writes a side call.
func (w *Writer) Side(c session.SideCall) {
	stored := &Side{Kind: string(sideKind(string(c.Kind))), AtMS: new(ToMilliseconds(c.At)), Model: w.names.Of(c.Model), Usage: StoredUsage(c.Usage)}
	stored.Searches = number.Count(c.Searches)
	w.Write(Line{Side: stored})
}

// Loaded is the side call, which comes before the call that has the given number.
func (c *Side) Loaded(call int) session.SideCall {
	return session.SideCall{
		Call: call, Kind: sideKind(c.Kind), At: number.FromMilliseconds(*cmp.Or(c.AtMS, new(0.0))), Model: c.Model, Usage: c.Usage.Loaded(),
		Searches: c.Searches.Int(),
	}
}

// sideKind reads the kind of a side call. One that only a later version knows becomes OtherSide.
func sideKind(name string) session.SideKind {
	switch kind := session.SideKind(name); kind {
	case session.Warming, session.Advisor, session.Iteration, session.Search:
		return kind
	}
	return session.OtherSide
}

// Compaction writes a compaction.
func (w *Writer) Compaction(c session.Compaction) {
	stored := &Compaction{
		Kind: string(compactionKind(string(c.Kind))), Manual: c.Manual, Automatic: c.Automatic, Model: w.names.Of(c.Model),
		TriggerTokens: number.Count(c.TriggerTokens), DurationMS: ToMilliseconds(c.Duration),
		SummaryTokens: number.Count(c.SummaryTokens), KeptFrom: number.Count(c.KeptFrom),
	}
	if c.Summarizer != (session.Usage{}) {
		stored.Summarizer = new(StoredUsage(c.Summarizer))
	}
	w.Write(Line{Compaction: stored})
}

// Loaded is the compaction, which comes before the call that has the given number.
func (c *Compaction) Loaded(call int) session.Compaction {
	return session.Compaction{
		Call: call, Kind: compactionKind(c.Kind), Manual: c.Manual, Automatic: c.Automatic, Model: c.Model,
		TriggerTokens: c.TriggerTokens.Int(), Duration: number.FromMilliseconds(c.DurationMS),
		SummaryTokens: c.SummaryTokens.Int(), KeptFrom: c.KeptFrom.Int(), Summarizer: c.Summarizer.Loaded(),
	}
}

// compactionKind reads the kind of a compaction. One that only a later version knows becomes Summary.
func compactionKind(name string) session.CompactionKind {
	switch kind := session.CompactionKind(name); kind {
	case session.ServerSummary, session.Pruning, session.Truncation:
		return kind
	}
	return session.Summary
}

// StoredMessage is the line of the message that has the given index.
func StoredMessage(m session.Message, index int) Line {
	line := Line{
		Role: m.Role.String(), Bytes: number.Count(m.Bytes), NonASCII: number.Count(m.NonASCII), Images: number.Count(m.Images),
		Tokens: number.Count(m.Tokens), Size: number.Count(m.Size), Reasoning: number.Count(m.Reasoning),
		Error: m.Error, ArgumentBytes: number.Count(m.ArgumentBytes), ThinkingBytes: number.Count(m.ThinkingBytes),
		Standing: m.Standing, Configures: m.Configures, RefersBack: number.Count(m.RefersBack),
	}
	if m.Kind != estimator.KindUnknown {
		line.Kind = m.Kind.String()
	}
	if m.SameFile > 0 && m.SameFile <= index {
		line.SameFile = new(number.Count(index - m.SameFile))
	}
	return line
}

// Message reads the message that has the given index. It reports false if the role is none that is known.
func (line *Line) Message(index int) (session.Message, bool) {
	m := session.Message{
		Measure: estimator.Measure{
			Bytes: line.Bytes.Int(), NonASCII: line.NonASCII.Int(), Images: line.Images.Int(), Tokens: line.Tokens.Int(),
			Error: line.Error, ArgumentBytes: line.ArgumentBytes.Int(), ThinkingBytes: line.ThinkingBytes.Int(),
			Standing: line.Standing, Configures: line.Configures, RefersBack: max(0, min(line.RefersBack.Int(), index)),
		},
		Size: line.Size.Int(), Reasoning: line.Reasoning.Int(),
	}
	if line.Kind != "" && m.Kind.UnmarshalText([]byte(strings.ToLower(line.Kind))) != nil {
		m.Kind = estimator.KindOther // a later version may know more kinds
	}
	if earlier := line.SameFile; earlier != nil && earlier.Int() >= 0 && earlier.Int() < index {
		m.SameFile = index - earlier.Int()
	}
	known := m.Role.UnmarshalText([]byte(strings.ToLower(line.Role))) == nil
	return m, known
}

// StoredUsage is usage as a line holds it.
func StoredUsage(u session.Usage) Usage {
	stored := Usage{
		Prompt: number.Count(u.Prompt), CacheWrite: number.Count(u.CacheWrite), CacheWriteLong: number.Count(u.CacheWriteLong),
		Output: number.Count(u.Output), CostUSD: u.CostUSD, InputUSD: u.InputUSD, Service: catalog.Service(u.Service),
	}
	if u.CacheRead != 0 {
		stored.CacheRead = new(number.Count(u.CacheRead))
	}
	return stored
}

// Loaded is the usage, or zero for nil.
func (u *Usage) Loaded() session.Usage {
	if u == nil {
		return session.Usage{}
	}
	return session.Usage{
		Prompt: u.Prompt.Int(), CacheRead: cmp.Or(u.CacheRead, new(number.Count)).Int(), CacheWrite: u.CacheWrite.Int(),
		CacheWriteLong: u.CacheWriteLong.Int(), Output: u.Output.Int(), CostUSD: u.CostUSD, InputUSD: u.InputUSD, Service: catalog.Service(u.Service),
	}
}

// ToMilliseconds converts whole milliseconds apart from the fraction, so that they stay exact.
func ToMilliseconds(d time.Duration) float64 {
	return float64(d/time.Millisecond) + float64(d%time.Millisecond)/1e6
}

// LiveFormat names the format of a session that was recorded live.
const LiveFormat = "trace"

// PlainID hides an id that could be a path, an address or a sentence.
func PlainID(id string) string {
	if id == "" || names.IsPlain(id, "-_") {
		return id
	}
	return names.SessionID(LiveFormat, id)
}

// PlainFormat hides the name of a format that could be anything else.
func PlainFormat(name string) string {
	if names.IsPlain(name, "-_") {
		return name
	}
	return LiveFormat
}

// FileName names the trace of the session that has an id. It is safe on every file system, whatever the id holds.
func FileName(id string) string {
	const digits = 16
	name := PlainID(id)
	if len(name) != digits || strings.Trim(name, "0123456789abcdef") != "" {
		name = names.SessionID("file", name)
	}
	return name + ".trace.jsonl"
}
