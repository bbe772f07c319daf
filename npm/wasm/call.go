//go:build js && wasm

package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"syscall/js"
)

// call is one fetch of the agent's, from its start until JavaScript ends it.
type call struct {
	cancel context.CancelFunc
	body   io.ReadCloser
	buffer [16 << 10]byte
}

// errNotOurs says that the middleware has no interest in a request, which JavaScript can then send as it came.
var errNotOurs = errors.New("not a request for a reply")

// startCall runs a request through the middleware, and returns the head of its response.
func startCall(id int, from js.Value) (any, error) {
	ctx, cancel := context.WithCancel(context.Background())
	c := &call{cancel: cancel}
	calls[id] = c
	request, err := http.NewRequestWithContext(ctx, from.Get("method").String(), from.Get("url").String(), &reader{source: from})
	if err != nil {
		return nil, err
	}
	request.Header, request.ContentLength = headerFromJS(from.Get("headers")), int64(from.Get("size").Int())

	response, err := conversations[from.Get("conversation").Int()].Middleware(request, func(r *http.Request) (*http.Response, error) {
		if r == request {
			return nil, errNotOurs
		}
		return send(from, r)
	})
	if response == nil {
		if errors.Is(err, errNotOurs) {
			return nil, nil
		}
		return nil, err
	}
	c.body = response.Body
	if ctx.Err() != nil { // it was ended meanwhile
		return nil, errors.Join(ctx.Err(), c.body.Close())
	}
	head := object{"status": response.StatusCode, "statusText": response.Status, "headers": headerToJS(response.Header)}
	if err != nil {
		head["failure"] = failureOf(err)
	}
	return head, nil
}

// send makes one request with the agent's own fetch.
func send(from js.Value, request *http.Request) (*http.Response, error) {
	body := js.Global().Get("Uint8Array").New(request.ContentLength)
	if _, err := io.Copy(&filler{body}, request.Body); err != nil {
		return nil, err
	}
	ctx := request.Context()
	sent := from.Call("send", headerToJS(request.Header), body)
	stop := context.AfterFunc(ctx, func() { sent.Call("abort") })
	head, err := await(sent.Get("head"))
	if err != nil {
		stop()
		return nil, errors.Join(err, ctx.Err())
	}
	return &http.Response{
		StatusCode: head.Get("status").Int(), Status: head.Get("statusText").String(), Header: headerFromJS(head.Get("headers")),
		Body: &reader{source: sent, close: func() {
			if stop() {
				sent.Call("abort")
			}
		}},
	}, nil
}

// filler writes into an array of JavaScript, so that a request's body is copied only once.
type filler struct{ rest js.Value }

func (f *filler) Write(p []byte) (int, error) {
	n := js.CopyBytesToJS(f.rest, p)
	f.rest = f.rest.Call("subarray", n)
	return n, nil
}

// readCall returns the next bytes of a response, or nil at its end.
func readCall(id int, _ js.Value) (any, error) {
	c := calls[id]
	n, err := io.ReadAtLeast(c.body, c.buffer[:], 1)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return bytesToJS(c.buffer[:n]), err
}

// endCall frees a call, and aborts it if it is under way.
func endCall(id int, _ js.Value) (any, error) {
	c := calls[id]
	delete(calls, id)
	c.cancel()
	if c.body == nil {
		return nil, nil
	}
	return nil, c.body.Close()
}
