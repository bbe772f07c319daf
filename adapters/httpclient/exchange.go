package httpclient

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/policies"
)

type (
	request = adapters.Request[message]
	send    = adapters.Send[message]
)

// exchange is one request of the client's, with all that is sent for it. Nothing in it changes once the call has begun.
type exchange struct {
	*endpoint
	*body
	original *http.Request
	data     []byte
	next     func(*http.Request) (*http.Response, error)

	// opening is the system and developer messages that open the list, and history is the rest.
	opening, history []part
	model            catalog.Model
}

func (x *exchange) run(c *Conversation) (*http.Response, error) {
	ctx := x.original.Context()
	request := x.takeApart(&c.options)
	var last *reply
	attempt := func(ctx context.Context, s send) (usage policies.Usage, err error) {
		if last, err = x.post(x.request(ctx, x.write(x.settings.Raw, s))); err != nil {
			return usage, err
		}
		return last.answer.usage, nil
	}
	if !x.settings.Get("stream").Bool() {
		if err := c.inner.Call(ctx, request, attempt); err != nil {
			return refusal(err)
		}
		return last.response, nil
	}
	end, err := c.inner.Begin(ctx, request, func(ctx context.Context, s send) error {
		_, err := attempt(ctx, s)
		return err
	})
	if err != nil {
		return refusal(err)
	}
	if last.stream == nil { // a server may ignore the wish for a stream
		end(last.answer.usage, nil)
	} else {
		last.stream.end = end
	}
	return last.response, nil
}

func (x *exchange) refuseStoredHistory() error {
	for field, remedy := range x.storedHistory {
		if x.settings.Get(field).Type != gjson.Null {
			return fmt.Errorf("a request with %s leaves its history with the provider, where no policy can compact it: %s", field, remedy)
		}
	}
	return nil
}

// takeApart describes the request to the policy.
func (x *exchange) takeApart(options *adapters.Options) request {
	r := request{Model: x.settings.Get("model").Str, Prefix: slices.Clone(x.definitions), Ask: x.ask}
	x.model, _ = catalog.Lookup(cmp.Or(options.Route.Model, r.Model))
	for _, e := range x.elements {
		for _, p := range e.pieces {
			if len(x.history) == 0 && p.isInstruction {
				x.opening = append(x.opening, part{piece: p, element: e})
			} else {
				x.history = append(x.history, part{piece: p, element: e, place: len(x.history) + 1})
			}
		}
	}
	r.History = x.messagesOf(x.history)
	x.describe(x, &r, options.Policy)
	for _, p := range x.opening {
		r.Prefix = append(r.Prefix, p.content.Text...)
	}
	return r
}

// write makes the body to send. It is the client's own, byte for byte, if the policy has changed nothing.
func (x *exchange) write(settings string, s send) []byte {
	parts := slices.Concat(s.Messages...)
	if !s.Bare {
		x.restoreMarkers(parts, s)
	}
	settings = x.revise(x, settings, parts, s)
	if settings == x.settings.Raw && slices.Equal(parts, x.history) {
		return x.data
	}
	if !s.Bare {
		parts = slices.Concat(x.opening, parts)
	}
	return withList(settings, x.list, x.assemble(parts))
}

// ask makes a request of the policy's own, and waits for the answer.
func (x *exchange) ask(ctx context.Context, s send) (string, policies.Usage, error) {
	request := x.request(ctx, x.write(x.ownSettings(x, s), s))
	request.Header.Del(idempotencyKey) // a renewal may have the very body of the agent's request
	request.Header.Del("Accept-Encoding")
	r, err := x.post(request)
	if err != nil {
		return "", policies.Usage{}, err
	}
	if r.stream != nil {
		defer r.stream.Close() //nolint:errcheck // all that matters has been read
		if !s.Warming || thinkingBudget(x.settings) == 0 {
			err = r.stream.drain()
		}
	}
	return r.answer.text.String(), r.answer.usage, err
}

const idempotencyKey = "Idempotency-Key"

// request is the client's, with a body.
func (x *exchange) request(ctx context.Context, data []byte) *http.Request {
	request := x.original.Clone(ctx)
	request.Body, request.ContentLength = readerOf(data), int64(len(data))
	request.GetBody = func() (io.ReadCloser, error) { return readerOf(data), nil }
	if !bytes.Equal(data, x.data) { // one key must not be sent with two bodies
		request.Header.Del(idempotencyKey)
		request.Header.Del("Content-Length")
	}
	return request
}

// reply is an accepted request's response. Its body is in memory, or is a stream that has begun.
type reply struct {
	response *http.Response
	answer   *answer
	stream   *stream
}

// post sends a request. It returns once the whole reply has come, or the first content of a stream.
func (x *exchange) post(request *http.Request) (*reply, error) {
	response, err := x.next(request)
	if err != nil {
		return nil, &providerError{err, response, err}
	}
	decoded := decode(response)
	accepted := response.StatusCode < http.StatusBadRequest
	if accepted && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return x.startStream(response, decoded)
	}
	data, err := io.ReadAll(decoded)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, &providerError{err, nil, err}
	}
	response.Body = readerOf(data)
	r := &reply{response: response, answer: &answer{}}
	if !accepted {
		refused := &policies.ResponseError{Status: response.StatusCode, Body: data, RetryAfter: retryAfter(response.Header)}
		return nil, &providerError{refused, response, nil}
	}
	if x.observe(gjson.ParseBytes(data), r.answer) == failure {
		return nil, &providerError{&policies.ResponseError{Body: data}, response, nil}
	}
	return r, nil
}

// decode reads a response's body. It is still compressed if the client set Accept-Encoding itself.
func decode(response *http.Response) *bufio.Reader {
	raw := bufio.NewReader(response.Body)
	if response.Header.Get("Content-Encoding") != "gzip" {
		return raw
	}
	plain, err := gzip.NewReader(raw)
	if err != nil {
		return raw
	}
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	response.ContentLength, response.Uncompressed = -1, true
	return bufio.NewReader(plain)
}

func (x *exchange) startStream(response *http.Response, lines *bufio.Reader) (*reply, error) {
	s := &stream{endpoint: x.endpoint, body: response.Body, lines: lines, hideUsage: !x.settings.Get(includeUsage).Bool()}
	err := s.start()
	if err == nil {
		response.Body = s
		return &reply{response, &s.answer, s}, nil
	}
	_ = s.Close() // the stream's own error is the one to report
	if s.failure == nil {
		return nil, &providerError{err, nil, err}
	}
	response.Body = io.NopCloser(&s.unread)
	return nil, &providerError{err, response, nil}
}
