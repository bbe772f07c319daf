package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/policies"
)

// Conversation is one whose messages are JSON.
type Conversation = adapters.Conversation[Message]

// NewConversation starts one.
func NewConversation(options adapters.Options) *Conversation { return adapters.New(format{}, options) }

// Next sends a request on towards the provider.
type Next = func(*http.Request) (*http.Response, error)

// Middleware applies the conversation's policy to requests for the given APIs, and passes others on untouched.
func Middleware(c *Conversation, apis ...API) func(*http.Request, Next) (*http.Response, error) {
	return func(r *http.Request, next Next) (*http.Response, error) {
		i := slices.IndexFunc(apis, func(api API) bool { return strings.HasSuffix(r.URL.Path, api.path()) })
		if i < 0 || r.Method != http.MethodPost || r.Body == nil {
			return next(r)
		}
		body, err := io.ReadAll(r.Body)
		if err := errors.Join(err, r.Body.Close()); err != nil {
			return nil, err
		}
		x := &exchange{api: apis[i], original: r, body: splitBody(string(body), apis[i].list()), next: next}
		return x.run(c)
	}
}

// exchange is one request of the client's, with all that is sent for it.
type exchange struct {
	api      API
	original *http.Request
	body     requestBody
	next     Next
}

func (x *exchange) run(c *Conversation) (*http.Response, error) {
	ctx := x.original.Context()
	request, err := x.api.read(x.body)
	if err != nil {
		return final(err)
	}
	request.Ask = x.ask
	var last *reply
	send := func(ctx context.Context, send adapters.Send[Message]) (policies.Usage, error) {
		var err error
		settings, list := x.api.write(x.body, send)
		if last, err = x.post(ctx, settings, list); err != nil {
			return policies.Usage{}, err
		}
		return last.answer.usage, nil
	}
	if !x.body.settings.Get("stream").Bool() {
		if err := c.Call(ctx, request, send); err != nil {
			return refusal(err)
		}
		return last.response, nil
	}
	end, err := c.Begin(ctx, request, func(ctx context.Context, s adapters.Send[Message]) error {
		_, err := send(ctx, s)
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

// ask makes a request of the policy's own, and waits for the answer.
func (x *exchange) ask(ctx context.Context, send adapters.Send[Message]) (string, policies.Usage, error) {
	settings, list := x.api.write(x.body, send)
	r, err := x.post(ctx, x.api.asPlainRequest(settings, send), list)
	if err != nil {
		return "", policies.Usage{}, err
	}
	if r.stream != nil {
		defer r.stream.Close() //nolint:errcheck // all that matters has been read
		if !send.Warming {
			err = r.stream.drain()
		}
	}
	return r.answer.text.String(), r.answer.usage, err
}

// reply is an accepted request's response. Its body is in memory, or is a stream that has begun.
type reply struct {
	response *http.Response
	answer   *answer
	stream   *stream
}

// post sends a request. It returns once the whole reply has come, or the first content of a stream.
func (x *exchange) post(ctx context.Context, settings string, list []string) (*reply, error) {
	body := setRaw(settings, x.api.list(), array(list))
	request := x.original.Clone(ctx)
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil }
	request.Body = io.NopCloser(strings.NewReader(body))
	request.ContentLength = int64(len(body))
	request.Header.Del("Idempotency-Key") // one key must not be sent with two bodies, and a summary or a retry has another
	response, err := x.next(request)
	if err != nil {
		return nil, &providerError{err, response, err}
	}
	accepted := response.StatusCode < http.StatusBadRequest
	if accepted && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return x.startStream(response)
	}
	data, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, &providerError{err, nil, err}
	}
	response.Body = io.NopCloser(bytes.NewReader(data))
	r := &reply{response: response, answer: &answer{}}
	if !accepted {
		return nil, &providerError{&policies.ResponseError{Status: response.StatusCode, Body: data}, response, nil}
	}
	if x.api.observe(gjson.ParseBytes(data), r.answer) == failure {
		return nil, &providerError{&policies.ResponseError{Body: data}, response, nil}
	}
	return r, nil
}

func (x *exchange) startStream(response *http.Response) (*reply, error) {
	s := &stream{
		api: x.api, body: response.Body, lines: bufio.NewReader(response.Body),
		hideUsage: !x.body.settings.Get("stream_options.include_usage").Bool(),
	}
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

// providerError is a failed request, with what the SDK would have got had it sent that request itself.
type providerError struct {
	cause    error
	response *http.Response
	err      error
}

func (e *providerError) Error() string { return e.cause.Error() }

func (e *providerError) Unwrap() error { return e.cause }

// refusal is what the SDK gets for a call that failed. A fault of the provider's
// goes back as it came, so that the SDK makes its own error of it, and retries by its own rules.
func refusal(err error) (*http.Response, error) {
	failed, isProviders := errors.AsType[*providerError](err)
	switch {
	case isProviders && errors.Is(err, policies.ErrSummary): // the summarizer's response says whether to try again
		return failed.response, err
	case !isProviders, errors.Is(err, policies.ErrOverflow), errors.Is(err, policies.ErrContextLimit):
		return final(err)
	default:
		return failed.response, failed.err
	}
}

// final returns an error that a retry would not mend. The SDKs retry every error unless a response forbids it, so it adds one.
func final(err error) (*http.Response, error) {
	header := http.Header{"X-Should-Retry": {"false"}}
	return &http.Response{StatusCode: http.StatusBadRequest, Header: header, Body: http.NoBody}, err
}
