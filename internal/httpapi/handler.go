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
	dialect() provider.Dialect
}

// countingAPI is one that can also tell a request's size.
type countingAPI interface {
	wireFormat
	// counted is the answer. original is the size before any edit by the provider.
	counted(r *request, original int) object
}

// Backend decides the replies. Package serve makes them up, and package play takes them from a recording.
type Backend interface {
	// Answer serves a request, and settles its kind.
	Answer(r *provider.Request) (*provider.Reply, *provider.Failure)
	// Weigh finishes the sizes of a request that is only counted.
	Weigh(r *provider.Request)
	// Endpoint returns what answers a path of the backend's own, if anything does.
	Endpoint(path string) Endpoint
	// CountInvalid is told of each request that is refused for its form, and CountUnknown of each path that is not served.
	CountInvalid(f *provider.Failure)
	CountUnknown(r *http.Request)
}

// Endpoint answers a path. The zero value is none.
type Endpoint struct {
	Methods []string
	Answer  func(w http.ResponseWriter, r *http.Request) *provider.Failure
	// format words its errors, and is Chat Completions if nil.
	format wireFormat
}

var (
	post = []string{http.MethodPost}
	get  = []string{http.MethodGet, http.MethodHead}
)

// Handler speaks the providers' APIs for a backend.
type Handler struct {
	backend Backend
	route   *simulator.Route
	counter *provider.Counter
	bodies  *bodyReader
	stored  storedReplies
}

// New makes a handler that refuses a body of more than maxBodyBytes.
func New(backend Backend, route *simulator.Route, counter *provider.Counter, maxBodyBytes int64) *Handler {
	return &Handler{backend: backend, route: route, counter: counter, bodies: newBodyReader(maxBodyBytes)}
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
		h.backend.CountUnknown(r)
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
		h.backend.CountInvalid(f)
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
	WriteJSON(w, f.Status, cmp.Or[wireFormat](e.format, chatAPI{}).envelope(f, cmp.Or(f.Route, h.route)))
}

// endpoint goes by the end of the path, because clients disagree on whether a base URL holds /v1.
func (h *Handler) endpoint(r *http.Request) Endpoint {
	path := strings.TrimSuffix(r.URL.Path, "/")
	ends := func(suffix string) bool { return strings.HasSuffix(path, suffix) }
	model := path[strings.LastIndexByte(path, '/')+1:]
	model = model[:max(0, strings.LastIndexByte(model, ':'))]
	switch {
	case ends("/chat/completions"):
		return h.completing(chatAPI{})
	case ends("/messages"):
		return h.completing(messagesAPI{})
	case ends("/messages/count_tokens"):
		return h.counting(messagesAPI{counting: true})
	case ends("/responses"):
		return h.completing(responsesAPI{})
	case ends("/responses/compact"):
		return h.completing(responsesAPI{compacting: true})
	case ends("/responses/input_tokens"):
		return h.counting(responsesAPI{})
	case ends(":generateContent"):
		return h.completing(geminiAPI{model: model})
	case ends(":streamGenerateContent"):
		return h.completing(geminiAPI{model: model, streams: true, events: r.URL.Query().Get("alt") == "sse"})
	case ends(":countTokens"):
		return h.counting(geminiAPI{model: model})
	case ends("/models"):
		return Endpoint{Methods: get, Answer: h.models}
	default:
		return h.backend.Endpoint(path)
	}
}

func (h *Handler) completing(format wireFormat) Endpoint {
	return Endpoint{Methods: post, format: format, Answer: func(w http.ResponseWriter, r *http.Request) *provider.Failure {
		request, f := h.read(w, r, format)
		if f != nil {
			return f
		}
		return h.complete(w, format, request)
	}}
}

func (h *Handler) complete(w http.ResponseWriter, format wireFormat, r *request) *provider.Failure {
	var sent provider.Prompt
	if r.stores {
		sent = r.Clone()
	}
	a, f := h.backend.Answer(&r.Request)
	w.Header().Set(HeaderKind, string(r.Kind))
	if r.overflowsInStream && f != nil && f.Overflow != nil {
		streamOverflow(startEvents(w), r, f, h.route)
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

func (h *Handler) counting(format countingAPI) Endpoint {
	return Endpoint{Methods: post, format: format, Answer: func(w http.ResponseWriter, r *http.Request) *provider.Failure {
		request, f := h.read(w, r, format)
		if f != nil {
			return f
		}
		h.backend.Weigh(&request.Request)
		original := request.Size()
		request.ApplyEdits()
		WriteJSON(w, http.StatusOK, format.counted(request, original))
		return nil
	}}
}

// read turns a body into sizes and hashes.
func (h *Handler) read(w http.ResponseWriter, r *http.Request, format wireFormat) (*request, *provider.Failure) {
	reading := h.newReader(r.Context(), format)
	if f := reading.readHeaders(r.Header); f != nil {
		return nil, f
	}
	f := h.bodies.read(w, r, func(body object) *provider.Failure { return format.read(body, reading) })
	reading.DropSuperseded()
	return &reading.request, f
}

func (h *Handler) newReader(ctx context.Context, format wireFormat) *reader {
	reading := &reader{ctx: ctx, counter: h.counter, stored: &h.stored, deferred: map[string]any{}}
	reading.Dialect = format.dialect()
	reading.Rules = h.route.Rules
	return reading
}

// models lists the route, with the members that the clients of each API look for.
func (h *Handler) models(w http.ResponseWriter, _ *http.Request) *provider.Failure {
	name, window := h.route.Name, h.route.ConfiguredWindow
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
