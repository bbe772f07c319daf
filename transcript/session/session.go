// Package session is the model of a recorded conversation: sizes, times and usage, and no text.
//
// Package transcript reads logs into it. Import this one to use sessions without linking the readers.
package session

import (
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/skips"
)

// Session is one recorded conversation as if nothing had ever been compacted:
// every message in order, with recorded summaries left out. It holds no text.
//
// The true size of the prompt of a call is Prefix.Size plus the Size of
// Messages[:call.Messages], less what DropsReasoning and Shrink have removed at
// that call and earlier ones. Up to the first recorded compaction this equals
// the recorded Usage.Prompt. [Session.Prompts] works it out.
//
// Messages before the first call may be history that another session's calls
// made, or stand-ins for history that the log lacks.
type Session struct {
	// ID is opaque and stable: the same for a log and its trace, wherever they lie.
	ID string
	// FormerID is the id by which older traces and baselines may know the session, where that differs from ID.
	// It is a hash of a name that could be guessed, so no new file may hold it but the user's private index.
	FormerID string
	// PrivateModels maps each hidden name of a model, such as "private", to the one in the log.
	// It tells which route is a model's own, and must never be written to a file that a user could share.
	PrivateModels map[string]string
	// ModelTags tells apart the private models of different traces: it maps a hidden name to a mark
	// that is the same in all traces of that model in a folder, and that owes nothing to the model's name.
	ModelTags map[string]string
	// Prices replace the catalog's and the log's wherever the session is billed or replayed. The keys are the catalog's names of models, or
	// else those of Calls, in lower case, and the values are simulator.PriceSpec. No log or trace holds them.
	Prices map[string]catalog.PriceSpec
	// Format names the format of the original log, also when read from a trace.
	Format string
	// AgentVersion is the numbers of the version that the log states, such as "2.1.39", or empty.
	// It is "0" for a log of pi that is older than its numbered formats.
	AgentVersion string
	// File is the path that the session was read from, as it was named.
	File string
	// Project is the folder that the agent worked in, or a hash of it, if the reader was asked for that and the log says.
	// No trace holds it. Such a hash could be guessed, so no file may hold it but the user's private index.
	Project  string
	Subagent bool
	// Start is when the first call was sent. It is zero if the log has no dates, and no trace has.
	Start time.Time
	// Window is the context window that the log states, or 0.
	Window int
	// Prefix is the system prompt and the tools. Where they are not logged, its
	// Measure describes text of a matching length.
	Prefix   Message
	Messages []Message
	// Calls is empty only for the log of a summary request alone, which has one
	// Compaction with that request's usage, and nothing to replay.
	Calls       []Call
	Compactions []Compaction
	// Side lists the other requests that were billed, in order.
	Side []SideCall
	Has  Evidence
	// Traits is what the reader knows of the agent that wrote the log.
	Traits Traits
}

// Traits are the ways of an agent that no line of its log states. The zero value suits an agent of which nothing is known.
type Traits struct {
	// SummaryKeepsUsers is set when a summary leaves the user's earlier messages in the prompt.
	SummaryKeepsUsers bool
	// SummaryKeepsNoTail is set when a summary leaves no recent messages, but for those that await an answer.
	// The rest of the next prompt is files and instructions that the agent adds again.
	SummaryKeepsNoTail bool
	// InstructionsInFirstMessage is set when the project's instructions are sent with the first message, after
	// the cache marker on the system prompt. They count as Prefix, but a compaction drops them from the cache.
	InstructionsInFirstMessage bool
	// UsageOptional is set when the log may hold no usage though the provider reported it.
	UsageOptional bool
}

// Evidence says what a log recorded. A metric that needs what is missing is unknown, not 0.
type Evidence struct {
	// Usage is set when sizes come from recorded usage. Otherwise they are estimated.
	Usage bool
	// Cache is set when the usage says how much was read from the cache.
	Cache bool
	// Times is set when calls carry the time at which they were made.
	Times bool
	// Text is set when messages were measured from their text, and not derived from usage alone.
	Text bool
	// Tokens is set when Measure.Tokens holds each message's o200k_base count.
	Tokens bool
	// Needs is set when Call.Needs was extracted.
	Needs bool
	// Edits is set when Call.Edits was.
	Edits bool
	// Triggers is set when a log with no text says whether a user or a tool
	// result led to each call. See [Session.KnowsTurns].
	Triggers bool
}

// Message is what a policy may know of a message, and its true size.
//
// A reply is one Assistant message. Its tool results follow it before the next
// Assistant message, one Tool message each.
type Message struct {
	estimator.Measure
	// Size is the true size in the recorded model's tokens, hidden parts included.
	Size int
	// Reasoning is the part of Size that is the model's reasoning.
	Reasoning int
	// Tool names the tool that made a result, where the log says. No trace holds it.
	Tool string
	// Subject is the file or the command that a result is of, if the reader was asked for names. No trace holds it.
	Subject string
}

// Call is one recorded request and its reply.
type Call struct {
	// Messages is the length of the prompt: it holds Session.Messages[:Messages].
	// It never falls from one call to the next.
	Messages int
	// Replied is set when Session.Messages[Messages] is the reply. A call that
	// was billed but failed or was aborted leaves none.
	Replied bool
	// At is when the request was sent, counted from the first call. It never falls.
	At time.Duration
	// Model is spelled as in the log, and empty if the log names none.
	Model string
	// Usage is what the provider reported, or zero if it reported nothing.
	Usage Usage
	// MissReason is the provider's own word for why the cache missed, such as "tools_changed".
	MissReason string
	// DropsReasoning is set when the Reasoning of every message in the prompt
	// left it at this call. It is inferred from prompt sizes, never from cache reads.
	DropsReasoning bool
	// Shrink is the number of tokens that left the prompt at this call for no
	// recorded reason, after DropsReasoning. They are taken from the messages of
	// the previous call's prompt and its reply, newest first, never below zero. It
	// leaves each message at least the Reasoning that a later call drops.
	Shrink int
	// Needs has an entry for each identifier that the reply's tool arguments
	// use and an earlier message held. The entry lists, in rising order, indexes
	// of messages that hold it; any one of them in the prompt meets the need.
	Needs [][]int32
	// Edits is the same for the lines that the reply's edits replace, which only a message that has them word for word can meet.
	Edits [][]int32
}

// Usage is a provider's account of one call, with one meaning for every format.
type Usage struct {
	// Prompt is the whole prompt, cached or not.
	Prompt int
	// CacheRead and CacheWrite are parts of Prompt.
	CacheRead  int
	CacheWrite int
	// CacheWriteLong is the part of CacheWrite that was stored with the long lifetime.
	CacheWriteLong int
	// Output is the recorded count, reasoning included. Some logs understate
	// it; the Size of the reply is then the better figure.
	Output int
	// CostUSD is what the log says that the request cost, and InputUSD what it says of the prompt alone. 0 states nothing.
	CostUSD, InputUSD float64
	// Service is the class of service that was billed, in the catalog's words, such as
	// "fast", "priority" or "fast+regional". It is empty for the list price.
	Service string
}

// SideCall is a billed request whose prompt is not that of a call, and whose reply joins no history.
type SideCall struct {
	// Call indexes the first call after it. It is len(Session.Calls) if none followed.
	Call int
	Kind SideKind
	// At is when it was sent, on the clock of the calls.
	At    time.Duration
	Model string
	Usage Usage
	// Searches is the number of web searches, for the kind Search.
	Searches int
}

// SideKind says what a side call was for.
type SideKind string

// The kinds of side call.
const (
	// Warming resent the last prompt to keep it cached. It is part of the
	// recorded agent's policy, so a replay under another policy does not pay for it.
	Warming SideKind = "warming"
	// Advisor asked a second model for advice, within a call.
	Advisor SideKind = "advisor"
	// Iteration is a further pass of the model within a call, as after a search that the provider ran.
	Iteration SideKind = "iteration"
	// Search is the fee for the web searches that the provider ran within a call. It has no tokens.
	Search SideKind = "search"
	// OtherSide is any other request, such as one for a title.
	OtherSide SideKind = "aside"
)

// Compaction is a rewrite of the history that the log shows, and that Session has undone.
type Compaction struct {
	// Call indexes the first call after it. It is len(Session.Calls) if none followed.
	Call int
	Kind CompactionKind
	// Manual is set when the log shows that the user asked for it, and Automatic
	// when it shows that the size of the prompt set it off. Some logs show neither.
	Manual, Automatic bool
	// TriggerTokens is the size of the history that set it off, or 0 if the log does not say.
	TriggerTokens int
	// Duration is how long it took, or 0 if the log does not say.
	Duration time.Duration
	// SummaryTokens is the size of the summary, or 0 if there is none or the log does not show it.
	SummaryTokens int
	// KeptFrom indexes the first message that it kept word for word, or is 0 if the log does not say.
	KeptFrom int
	// Summarizer is the usage of the summary request, where the log has it.
	// That request is not one of Session.Calls.
	Summarizer Usage
	// Model is the one that wrote the summary. It is empty if that is the model of the call before.
	Model string
}

// CompactionKind says how a history was rewritten.
type CompactionKind string

// The kinds of compaction.
const (
	// Summary is the agent's folding of history into a summary. A rewrite that the log does not explain is taken for one.
	Summary CompactionKind = ""
	// ServerSummary is a summary that the provider wrote within a call.
	ServerSummary CompactionKind = "server-summary"
	// Pruning drops, cuts or masks messages, and writes no summary.
	Pruning CompactionKind = "pruning"
	// Truncation is the provider's silent dropping of part of one prompt that was over its limit.
	Truncation CompactionKind = "truncation"
)

// Summarizes reports whether the compaction wrote a summary.
func (c *Compaction) Summarizes() bool { return c.Kind == Summary || c.Kind == ServerSummary }

// KnowsTurns reports whether the log tells a user's message from a tool result.
// Where it does not, every call seems to start a run.
func (s *Session) KnowsTurns() bool {
	return s.Has.Text || s.Has.Triggers || slices.ContainsFunc(s.Messages, func(m Message) bool { return m.Role == estimator.Tool })
}

// Models lists the models of the calls, in the order of their first use.
func (s *Session) Models() (models []string) {
	for i := range s.Calls {
		if model := s.Calls[i].Model; !slices.Contains(models, model) {
			models = append(models, model)
		}
	}
	return models
}

// OmitsUsage reports whether the log left out usage that the provider will have reported.
// Any other call with no usage is one for which the agent got none either.
func (s *Session) OmitsUsage() bool { return !s.Has.Usage && s.Traits.UsageOptional }

// Skip is something that was left out of the input, or had to be repaired. It has a File, a Line, a Reason and a Kind, such as
// "duplicate" or "bad-line". Kind.Harmless reports whether the sessions that were read are complete in spite of it.
type Skip = skips.Skip
