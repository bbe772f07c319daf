package httpapi

import (
	"context"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/provider"
)

// maxEntries is Anthropic's limit on the messages of one request.
const maxEntries = 100_000

// reader gathers a request's content into a prompt. Each API's file drives it.
type reader struct {
	ctx     context.Context
	counter *provider.Counter
	stored  *storedReplies

	request

	// message is the place, in the request's list, of the one being read.
	message int
	// open is the entry being read, with its text and its reasoning in units.
	open                  provider.Entry
	units, reasoningUnits int
	// prefixUnits is the whole prefix so far, which is rounded as one message.
	prefixUnits int
}

func (r *reader) begin(role estimator.Role) {
	r.open = provider.Entry{Role: role, Hash: uint64(role), Message: r.message}
	r.units = 0
	r.reasoningUnits = 0
}

// end adds the open entry to the messages.
func (r *reader) end() {
	text := r.counter.Tokens(r.units)
	r.open.Size += text
	r.open.Reasoning += text - r.counter.Tokens(r.units-r.reasoningUnits)
	r.Entries = append(r.Entries, r.open)
	switch r.open.Role {
	case estimator.Assistant, estimator.Tool:
		r.Last = r.Last[:0]
		r.Instruction = ""
	case estimator.User:
		if n := len(r.Last); n > 0 {
			r.Instruction = r.Last[n-1]
		}
	case estimator.System:
	}
}

// endInPrefix adds the open entry to the prefix.
func (r *reader) endInPrefix() {
	r.open.Size += r.counter.Tokens(r.prefixUnits+r.units) - r.counter.Tokens(r.prefixUnits)
	r.prefixUnits += r.units
	r.Prefix = append(r.Prefix, r.open)
}

// toolDefinitions adds tools to the prefix. They weigh as their list does in compact JSON.
// One whose loading is deferred is not in the prompt until a search finds it.
func (r *reader) toolDefinitions(tools []any) {
	for i, value := range tools {
		if content.AsObject(value)["defer_loading"] == true {
			continue
		}
		r.begin(estimator.System)
		r.readMarker(content.AsObject(value))
		r.weigh(content.Compact(value))
		r.units++ // the bracket or comma before it
		if i == len(tools)-1 {
			r.units++
		}
		r.endInPrefix()
	}
}

// billingHeader opens a system block in which Claude Code describes itself to the API. The model does not read it.
const billingHeader = "x-anthropic-billing-header:"

// systemPrompt adds a string or a list of blocks to the prefix.
func (r *reader) systemPrompt(given any) {
	for _, block := range content.Blocks(given) {
		if block == nil || strings.HasPrefix(content.AsObject(block).Str("text"), billingHeader) {
			continue
		}
		r.begin(estimator.System)
		r.content(block)
		r.endInPrefix()
	}
	r.System = append(r.System, r.Last...)
	r.Last = nil
}

// spoken adds content from the user or the harness. Each block is an entry, so that a
// message to which a client adds a block still extends the message that it was.
func (r *reader) spoken(role estimator.Role, given any) {
	for _, block := range content.Blocks(given) {
		r.begin(role)
		r.content(block)
		r.end()
	}
}

func (r *reader) toolResult(id string, given any) {
	r.begin(estimator.Tool)
	r.open.Answers = hashes.Text(id)
	r.identify(id)
	r.content(given)
	r.end()
}

// providerSummary adds a summary that the provider wrote.
func (r *reader) providerSummary(text string, supersedes bool) {
	r.AddSummary(r.counter, text, supersedes).Message = r.message
}

// toolCall adds one to the open entry.
func (r *reader) toolCall(id, name, arguments string) {
	r.identify(id)
	r.Tags.Scan(id, estimator.Assistant)
	before := r.units
	if r.counter.IsPlayedTool(name) {
		r.identify(arguments)
	} else {
		r.weigh(name)
		before = r.units
		r.text(arguments)
	}
	r.open.Calls = append(r.open.Calls, provider.CallEntry{ID: hashes.Text(id), Name: hashes.Text(name), Size: r.counter.Tokens(r.units - before)})
}

// identify makes something that weighs nothing, such as an id, part of the open entry's identity.
func (r *reader) identify(text string) {
	if text != "" {
		r.open.Hash = hashes.Mix(r.open.Hash, hashes.Text(text))
	}
}

// weigh adds text to the open entry.
func (r *reader) weigh(text string) {
	if text == "" {
		return
	}
	counted := r.counter.Count(r.ctx, text)
	r.open.Hash = hashes.Mix(r.open.Hash, counted.Hash)
	r.open.Bytes += len(text)
	r.open.Pieces = append(r.open.Pieces, counted.Pieces...)
	r.units += counted.Units
}

// text adds text that someone wrote, and which may so hold a tag or an instruction.
func (r *reader) text(text string) {
	r.weigh(text)
	r.Last = append(r.Last, text)
	if r.counter.PlayedTool == "" { // a played recording has no tags
		r.Tags.Scan(text, r.open.Role)
	}
}

// reasoning adds a model's reasoning to the open entry. place is that of its block in the message.
// Where the signature is this server's, it states the size, and the text is only a summary.
func (r *reader) reasoning(text, signature string, place int) {
	if !r.open.Thinking.Present {
		r.open.Thinking = provider.Thinking{Present: true, Signed: signature != "", Block: place}
	}
	if history, tokens, own := provider.ReadSignature(signature); own {
		r.open.Thinking.History = history
		r.open.Size += tokens
		r.open.Reasoning += tokens
		return
	}
	units := r.counter.Count(r.ctx, text).Units
	r.units += units
	r.reasoningUnits += units
}

// picture adds an image or other encoded data, which is never counted as text.
func (r *reader) picture(data string) {
	r.identify(data)
	r.open.Size += r.counter.Image(data)
}

// readMarker moves an object's cache marker to the open entry.
// It takes it out of the object, since it moves from call to call and is no part of the prompt.
func (r *reader) readMarker(o object) { r.moveMarker(o, &r.open) }

func (r *reader) moveMarker(o object, to *provider.Entry) {
	control, breakpoint := o.Child("cache_control"), o.Child("prompt_cache_breakpoint")
	delete(o, "cache_control")
	delete(o, "prompt_cache_breakpoint")
	if control == nil && breakpoint == nil {
		return
	}
	r.Markers++
	r.Breakpoints = r.Breakpoints || breakpoint != nil
	to.Marker = max(to.Marker, provider.ShortLived)
	if control.Str("ttl") == "1h" {
		to.Marker = provider.LongLived
		r.LongLife = true
	}
}

// content adds a string, a block, or a list of them to the open entry.
func (r *reader) content(given any) {
	switch v := given.(type) {
	case string:
		r.text(v)
	case []any:
		for _, item := range v {
			r.content(item)
		}
	case map[string]any:
		r.block(v)
	}
}

// block adds a block of any API that is neither a tool call nor its result.
func (r *reader) block(o object) {
	r.readMarker(o)
	switch b, source := content.Of(o), o.Child("source"); {
	case source.Str("type") == "content":
		r.content(source["content"])
	case b.Kind() == content.Text:
		r.text(b.Payload())
	case b.Kind() == content.Reasoning:
		r.reasoning(b.Payload(), "", 0)
	case b.Kind() == content.Image, b.Kind() == content.File:
		r.picture(b.Payload())
	default:
		r.text(content.Compact(o))
	}
}

// eachMessage visits the list that a member of the body holds, within the limit on its length.
func (r *reader) eachMessage(member string, messages []any, visit func(message object) *provider.Failure) *provider.Failure {
	if len(messages) == 0 {
		return provider.Invalid("%s: must be a list of at least one message", member)
	}
	for i, value := range messages {
		message := content.AsObject(value)
		if message == nil {
			return provider.Invalid("%s.%d: must be an object", member, i)
		}
		if len(messages) > maxEntries || len(r.Entries)+len(message.List("content"))+len(message.List("parts")) > maxEntries {
			return provider.Invalid("%s: the array has more than %d items and blocks", member, maxEntries)
		}
		r.message = i
		if f := visit(message); f != nil {
			return f
		}
	}
	return nil
}

// checkContent is what Chat Completions and Messages demand of a message.
func (r *reader) checkContent(message object) *provider.Failure {
	switch message["content"].(type) {
	case string, []any:
		return nil
	case nil:
		if message.Str("role") == "assistant" {
			return nil
		}
	}
	return provider.Invalid("messages.%d: must be an object whose content is a string or a list of blocks", r.message)
}
