package httpapi

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/refusal"
	"github.com/ctxbench/ctxbench/internal/units"
)

// request is what the provider needs of a request, with what decides the form of the response.
type request struct {
	provider.Request
	model string
	// stream asks for events, and streamUsage for usage among them where that is optional.
	stream, streamUsage bool
	// inList asks for the reply as the one item of a JSON list, which is Gemini's stream without events.
	inList bool
	// stores is set when a later request may continue from this one's reply, by its id.
	stores bool
	// prefixInInput is set when the system prompt is a message, and so part of what is continued.
	prefixInInput bool
	// userMessages are the user's items of the Responses API, which the path that only compacts sends back.
	userMessages []fastjson.RawMessage
	// betas is Anthropic's header that turns features on.
	betas string
}

// maxIdle outlasts any cache, and keeps a session's clock from overflowing.
const maxIdle = 30 * 24 * time.Hour

func (r *reader) readHeaders(header http.Header) *provider.Failure {
	r.betas = strings.Join(header.Values("Anthropic-Beta"), ",")
	r.Name = NameKey(header.Get(HeaderSession))
	r.Kind = provider.Kind(strings.ToLower(header.Get(HeaderKind)))
	r.KindStated = r.Kind != ""
	if !slices.Contains([]provider.Kind{"", provider.AgentKind, provider.SummaryKind, provider.SideKind, provider.UpkeepKind}, r.Kind) {
		return provider.Invalid("header %s must be %s, %s, %s or %s", HeaderKind, provider.AgentKind, provider.SummaryKind, provider.SideKind, provider.UpkeepKind)
	}
	if text := header.Get(HeaderReplyTokens); text != "" {
		tokens, err := units.ParseCount(text)
		if err != nil || tokens < 1 || tokens > provider.MaxReplyTokens {
			return provider.Invalid("header %s must be a number from 1 to %d", HeaderReplyTokens, provider.MaxReplyTokens)
		}
		r.ReplyTokens = tokens
	}
	if text := header.Get(HeaderIdle); text != "" {
		idle, err := time.ParseDuration(text)
		if err != nil || idle < 0 {
			return provider.Invalid("header %s must be a duration, such as 90s or 2h", HeaderIdle)
		}
		r.Idle = min(idle, maxIdle)
	}
	return nil
}

// NameKey stands for a session's name, which is not kept. It is 0 for no name.
func NameKey(name string) uint64 {
	if name == "" {
		return 0
	}
	return hashes.Text(name) | 1
}

// refuse fails if the body has one of some members, each of which would change what is read or billed.
func refuse(body object, members ...string) *provider.Failure {
	for _, member := range members {
		if body[member] != nil && body[member] != false {
			return provider.Invalid("%s: ctxbench does not simulate this field in this API", member)
		}
	}
	return nil
}

// readFormat notes the form that the reply must have. A schema is written into the prompt, and so the cache depends on it.
func (r *reader) readFormat(kind string, schema object) {
	switch {
	case kind == "json_schema" && schema != nil:
		r.Schema = schema
		r.Setting.Format = hashes.Text(content.Compact(schema))
	case kind == "json_schema", kind == "json_object":
		r.Schema = object{"type": "object", "required": []any{"text"}}
	}
}

// readChoice notes the tool_choice: its mode, and the tool that it names, if any.
func (r *reader) readChoice(mode, tool string) {
	r.Choice, r.Chosen = mode, tool
	if tool != "" || mode != "" && mode != "auto" {
		r.Setting.Choice = hashes.Text(mode + " " + tool)
	}
}

// breaks notes a broken rule, unless an earlier one was found. The request is still read to its end, so that its refusal can be scored.
func (r *reader) breaks(rule refusal.Code, format string, args ...any) {
	if r.Refused == nil {
		r.Refused = provider.Refuse(rule, format, args...)
	}
}

// headerRule names, in a response, the rule that the request broke.
const headerRule = "Ctxbench-Rule"

// The optional request headers. Package serve says what each does.
const (
	HeaderSession     = "Ctxbench-Session"
	HeaderKind        = "Ctxbench-Kind"
	HeaderReplyTokens = "Ctxbench-Reply-Tokens"
	HeaderIdle        = "Ctxbench-Idle"
)
