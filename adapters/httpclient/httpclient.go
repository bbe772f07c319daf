// Package httpclient applies a compaction policy to HTTP requests for Anthropic's Messages API, and for OpenAI's
// Chat Completions and Responses. It imports no SDK, so it serves every version of one, and plain net/http too.
//
// A request that needs no change passes as it came. Any other is edited in place,
// so fields that are not known here reach the provider as they were.
package httpclient

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ctxbench/ctxbench/adapters"
)

// Conversation is the state of one conversation.
type Conversation struct {
	inner   *adapters.Conversation[message]
	options adapters.Options
	// last is the body of the last request. The next one repeats nearly all of it, which need not be read again.
	last atomic.Pointer[body]
}

// New starts a conversation.
func New(options adapters.Options) *Conversation {
	c := &Conversation{inner: adapters.New(format{}, options), options: options}
	c.last.Store(&body{})
	return c
}

// Save returns the conversation's state, to store beside its history.
func (c *Conversation) Save() ([]byte, error) { return c.inner.Save() }

// Restore takes up a saved state. Call it before the first request.
func (c *Conversation) Restore(state []byte) error { return c.inner.Restore(state) }

// Close ends the upkeep of the cache, and cancels a summary that is being written.
// It returns the first error in that upkeep and in writing the trace, neither of which fails a call.
func (c *Conversation) Close() error { return c.inner.Close() }

// Middleware applies the policy to a request for a reply, and passes any other request on untouched.
// Give it to the option.WithMiddleware of an SDK. With Bedrock or Vertex, put that ahead of their option.
//
// With an error that a retry would not mend, it also returns a response that tells the SDK so.
func (c *Conversation) Middleware(request *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	i := slices.IndexFunc(endpoints, func(e *endpoint) bool { return strings.HasSuffix(request.URL.Path, e.path) })
	if i < 0 || request.Method != http.MethodPost || request.Body == nil {
		return next(request)
	}
	const mostTrusted = 1 << 26
	data := bytes.NewBuffer(make([]byte, 0, min(max(0, request.ContentLength), mostTrusted)+bytes.MinRead))
	_, err := data.ReadFrom(request.Body)
	if err := errors.Join(err, request.Body.Close()); err != nil {
		return nil, err
	}
	x := &exchange{endpoint: endpoints[i], original: request.Clone(request.Context()), data: data.Bytes(), next: next}
	x.body = readBody(x.data, x.list, c.last.Load())
	if err := x.refuseStoredHistory(); err != nil {
		return final(err)
	}
	if x.elements == nil { // the provider can say best what is wrong with it
		return next(x.request(request.Context(), x.data))
	}
	c.last.Store(x.body)
	return x.run(c)
}

// Transport applies the policy to the requests of an http.Client. If next is nil, it is http.DefaultTransport.
func (c *Conversation) Transport(next http.RoundTripper) http.RoundTripper {
	if next == nil {
		next = http.DefaultTransport
	}
	return transport{c, next}
}

type transport struct {
	conversation *Conversation
	next         http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.conversation.Middleware(request, t.next.RoundTrip)
	if err != nil {
		return nil, err // a transport must not return both, and the body of such a response is in memory
	}
	return response, nil
}

func readerOf(data []byte) io.ReadCloser { return io.NopCloser(bytes.NewReader(data)) }
