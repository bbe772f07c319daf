package claudecode

import (
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

type record struct {
	Type              string          `json:"type"`
	Subtype           string          `json:"subtype"`
	UUID              string          `json:"uuid"`
	ParentUUID        string          `json:"parentUuid"`
	LogicalParentUUID string          `json:"logicalParentUuid"`
	SessionID         string          `json:"sessionId"`
	AgentID           string          `json:"agentId"`
	Timestamp         string          `json:"timestamp"`
	Cwd               string          `json:"cwd"`
	IsSidechain       bool            `json:"isSidechain"`
	IsMeta            bool            `json:"isMeta"`
	IsCompactSummary  bool            `json:"isCompactSummary"`
	IsAPIErrorMessage bool            `json:"isApiErrorMessage"`
	Version           string          `json:"version"`
	CompactMetadata   compactMetadata `json:"compactMetadata"`
	Message           struct {
		ID         string      `json:"id"`
		Model      string      `json:"model"`
		Content    []api.Block `json:"content"`
		Usage      api.Usage   `json:"usage"`
		StopReason string      `json:"stop_reason"`
		chat.Notes
	} `json:"message"`
	Attachment *attachment `json:"attachment"`
	// Rendered is the text that an attachment became. Older versions do not log it.
	Rendered []struct {
		Content any `json:"content"`
	} `json:"rendered"`
	Shape *struct {
		System any   `json:"system"`
		Tools  []any `json:"tools"`
	} `json:"shape"`
}

// Reset keeps the room for the lists that most records have.
func (r *record) Reset() {
	blocks, passes := emptied(r.Message.Content), emptied(r.Message.Usage.Iterations)
	*r = record{}
	r.Message.Content, r.Message.Usage.Iterations = blocks, passes
}

// emptied clears all of a list's room, since the decoder keeps what an element held before.
func emptied[T any](list []T) []T {
	const usualLength = 16
	if cap(list) > usualLength {
		return nil // a rare long list would be cleared again for every record after it
	}
	clear(list[:cap(list)])
	return list[:0]
}

type compactMetadata struct {
	Trigger    string      `json:"trigger"`
	PreTokens  input.Count `json:"preTokens"`
	DurationMS float64     `json:"durationMs"`
	Preserved  struct {
		Head string `json:"headUuid"`
	} `json:"preservedSegment"`
}

// attachment has the fields in which attachments keep the text that they become.
type attachment struct {
	Type        string `json:"type"`
	Content     any    `json:"content"`
	Prompt      any    `json:"prompt"`
	Snippet     any    `json:"snippet"`
	Filename    any    `json:"filename"`
	AddedLines  any    `json:"addedLines"`
	AddedBlocks any    `json:"addedBlocks"`
	Files       any    `json:"files"`
	Skills      any    `json:"skills"`

	// A model_call is noted once as it is sent, and once as its answer comes.
	Source any `json:"source"`
	Sent   struct {
		Model string `json:"model"`
	} `json:"sent"`
	Came struct {
		Usage *api.Usage `json:"usage"`
	} `json:"came"`
}
