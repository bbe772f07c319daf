// Package httpapi speaks the APIs of OpenAI, Anthropic and Google over HTTP. It reads each request
// into a [provider.Request], has a [Backend] answer it, and writes the reply in the API's own form.
//
// The files read_*.go read requests, and the file named after each API writes its replies and errors.
package httpapi

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/simulator"
)

// wireFormat reads the requests of one API, and writes its responses.
type wireFormat interface {
	// read fills in a request from its body.
	read(body object, r *reader) *provider.Failure
	// message is the whole reply, and stream the same as events.
	message(r *request, a *provider.Reply) object
	stream(events *eventWriter, r *request, a *provider.Reply)
	// envelope is the body of an error.
	envelope(f *provider.Failure, route *simulator.Route) object
}

// Backend is what stands behind a handler. Package serve makes the replies up, and packages play and textplay take them from a recording.
type Backend struct {
	Route   *simulator.Route
	Counter *provider.Counter
	// MaxBodyBytes is the largest request that is read.
	MaxBodyBytes int64
	// Answer serves a request, and settles its kind. OnInvalid is told of each one that is refused for its form.
	Answer    func(r *provider.Request) (*provider.Reply, *provider.Failure)
	OnInvalid func(f *provider.Failure)

	// The rest are optional.

	// Weigh finishes the sizes of a request that is only counted.
	Weigh func(r *provider.Request)
	// Paths has the backend's own endpoints, by the last part of their paths. OnUnknown is told of a request to any other.
	Paths     map[string]Endpoint
	OnUnknown func(r *http.Request)
}

// Endpoint answers a path. The zero value is none.
type Endpoint struct {
	Methods []string
	Answer  func(w http.ResponseWriter, r *http.Request) *provider.Failure
	// format words its errors, and is Chat Completions if nil.
	format wireFormat
}

var post = []string{http.MethodPost}

// Handler speaks the providers' APIs for a backend.
type Handler struct {
	backend Backend
	bodies  *bodyReader
	stored  storedReplies
}

// New makes a handler.
func New(backend Backend) *Handler {
	return &Handler{backend: backend, bodies: newBodyReader(backend.MaxBodyBytes)}
}

// ReadBody decodes the JSON object of a request to one of the backend's own paths.
func (h *Handler) ReadBody(w http.ResponseWriter, r *http.Request) (body content.Object, f *provider.Failure) {
	f = h.bodies.read(w, r, func(decoded object) *provider.Failure { body = decoded; return nil })
	return body, f
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var f *provider.Failure
	e := h.endpoint(r)
	switch {
	case e.Answer == nil:
		if h.backend.OnUnknown != nil {
			h.backend.OnUnknown(r)
		}
		f = provider.Fail(http.StatusNotFound, "no such path: ctxbench serves POST /v1/chat/completions, /v1/responses, /v1/messages "+
			"and /v1beta/models/MODEL:generateContent")
	case !slices.Contains(e.Methods, r.Method):
		w.Header().Set("Allow", strings.Join(e.Methods, ", "))
		f = provider.Fail(http.StatusMethodNotAllowed, "this path takes %s", strings.Join(e.Methods, " or "))
	default:
		f = e.Answer(w, r)
	}
	if f == nil {
		return
	}
	if isInvalid(f) {
		h.backend.OnInvalid(f)
	}
	if f.Rule != "" {
		w.Header().Set(headerRule, string(f.Rule))
	}
	if f.Status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	} else if f.Status != http.StatusServiceUnavailable {
		// The SDKs would resend a failed summary on their own, and so hide the fault that the route asks for.
		w.Header().Set("X-Should-Retry", "false")
	}
	WriteJSON(w, f.Status, cmp.Or[wireFormat](e.format, chatAPI{}).envelope(f, cmp.Or(f.Route, h.backend.Route)))
}

// endpoint goes by the end of the path, because clients disagree on whether a base URL holds /v1.
func (h *Handler) endpoint(r *http.Request) Endpoint {
	path := strings.TrimSuffix(r.URL.Path, "/")
	ends := func(suffix string) bool { return strings.HasSuffix(path, suffix) }
	last := path[strings.LastIndexByte(path, '/')+1:]
	model := last[:max(0, strings.LastIndexByte(last, ':'))]
	switch {
	case ends("/chat/completions"):
		return h.reading(chatAPI{}, h.complete)
	case ends("/messages"):
		return h.reading(messagesAPI{}, h.complete)
	case ends("/messages/count_tokens"):
		return h.reading(messagesAPI{counting: true}, h.count)
	case ends("/responses"):
		return h.reading(responsesAPI{}, h.complete)
	case ends("/responses/compact"):
		return h.reading(responsesAPI{compacting: true}, h.complete)
	case ends("/responses/input_tokens"):
		return h.reading(responsesAPI{}, h.count)
	case ends(":generateContent"):
		return h.reading(geminiAPI{model: model}, h.complete)
	case ends(":streamGenerateContent"):
		return h.reading(geminiAPI{model: model, streams: true, events: r.URL.Query().Get("alt") == "sse"}, h.complete)
	case ends(":countTokens"):
		return h.reading(geminiAPI{model: model}, h.count)
	case ends("/models"):
		return Endpoint{Methods: []string{http.MethodGet, http.MethodHead}, Answer: h.models}
	default:
		return h.backend.Paths[last]
	}
}

// reading is an endpoint that reads a request of an API, and has it answered.
func (h *Handler) reading(format wireFormat, answer func(http.ResponseWriter, wireFormat, *request) *provider.Failure) Endpoint {
	return Endpoint{Methods: post, format: format, Answer: func(w http.ResponseWriter, r *http.Request) *provider.Failure {
		reading := h.newReader(r.Context())
		if f := reading.readHeaders(r.Header); f != nil {
			return f
		}
		if f := h.bodies.read(w, r, func(body object) *provider.Failure { return format.read(body, reading) }); f != nil {
			return f
		}
		reading.DropSuperseded()
		return answer(w, format, &reading.request)
	}}
}

func (h *Handler) complete(w http.ResponseWriter, format wireFormat, r *request) *provider.Failure {
	var sent provider.Prompt
	if r.stores {
		sent = r.Clone()
	}
	a, f := h.backend.Answer(&r.Request)
	w.Header().Set(HeaderKind, string(r.Kind))
	if r.API == provider.Responses && r.stream && f != nil && f.Overflow != nil {
		streamOverflow(startEvents(w), r, f, h.backend.Route)
		return nil
	}
	if f != nil {
		return f
	}
	if r.stores {
		h.stored.add(r, sent, format.message(r, a))
	}
	switch {
	case r.stream:
		format.stream(startEvents(w), r, a)
	case r.inList:
		WriteJSON(w, http.StatusOK, []object{format.message(r, a)})
	default:
		WriteJSON(w, http.StatusOK, format.message(r, a))
	}
	return nil
}

// count answers with the size of a request, and does not serve it.
func (h *Handler) count(w http.ResponseWriter, _ wireFormat, r *request) *provider.Failure {
	if h.backend.Weigh != nil {
		h.backend.Weigh(&r.Request)
	}
	original := r.Size()
	r.ApplyEdits()
	count := object{"input_tokens": r.Size()}
	switch {
	case r.API == provider.Gemini:
		count = object{"totalTokens": r.Size()}
	case r.API == provider.Responses:
		count["object"] = "response.input_tokens"
	case r.Management.Edits != nil:
		count["context_management"] = object{"original_input_tokens": original}
	}
	WriteJSON(w, http.StatusOK, count)
	return nil
}

// Parse reads the body of a request to Messages, Chat Completions or Responses as the handler would, and does not answer it.
func (h *Handler) Parse(ctx context.Context, api provider.API, data []byte) (*provider.Request, *provider.Failure) {
	body, f := Decode(data)
	if f != nil {
		return nil, f
	}
	formats := map[provider.API]wireFormat{provider.Messages: messagesAPI{}, provider.Chat: chatAPI{}, provider.Responses: responsesAPI{}}
	reading := h.newReader(ctx)
	return &reading.Request, formats[api].read(body, reading)
}

func (h *Handler) newReader(ctx context.Context) *reader {
	reading := &reader{ctx: ctx, counter: h.backend.Counter, stored: &h.stored, deferred: map[string]any{}}
	reading.Rules = h.backend.Route.Rules
	return reading
}

// models lists the route, with the members that the clients of each API look for.
func (h *Handler) models(w http.ResponseWriter, _ *http.Request) *provider.Failure {
	name, window := h.backend.Route.Name, h.backend.Route.ConfiguredWindow
	WriteJSON(w, http.StatusOK, object{
		"object": "list", "has_more": false, "first_id": name, "last_id": name,
		"data": []object{{
			"id": name, "object": "model", "type": "model", "display_name": name, "owned_by": "ctxbench",
			"created": 0, "created_at": time.Unix(0, 0).UTC(), "max_input_tokens": window,
		}},
	})
	return nil
}

// WriteJSON writes a response whose body is a value in JSON.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	Write(w, status, "application/json", content.Compact(value)+"\n")
}

// Write writes a response that no client may cache.
func Write(w http.ResponseWriter, status int, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // a client that has left cannot be told
}

// isInvalid reports whether the request was at fault in a way that has no count of its own.
func isInvalid(f *provider.Failure) bool {
	switch f.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType:
		return !f.Scored
	default:
		return false
	}
}
