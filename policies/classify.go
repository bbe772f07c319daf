package policies

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/ctxbench/ctxbench/policies/internal/overflow"
)

// ResponseError is a provider's refusal, for a host that holds the response itself:
// in HTTP middleware, or where an SDK hands on a failed event as if it were any other.
type ResponseError struct {
	// Status is the HTTP status, or 0 for an event of a stream.
	Status int
	// Body is the response's, or the JSON of the event.
	Body []byte
	// RetryAfter is the pause that the response asks for, or 0.
	RetryAfter time.Duration
}

func (e *ResponseError) Error() string {
	if e.Status == 0 {
		return string(e.Body)
	}
	return fmt.Sprintf("status %d: %s", e.Status, e.Body)
}

// The errors of the official SDKs, by their methods. OpenAI's keeps the provider's message out of its text, and
// has nothing in RawJSON unless the body has an error object.
type (
	rawError interface {
		error
		RawJSON() string
	}
	dumpingError interface {
		error
		DumpResponse(body bool) []byte
	}
	statusError interface {
		error
		HTTPStatusCode() int
	}
	timeoutError interface {
		error
		Timeout() bool
	}
)

// response is what an error shows of the provider's answer. It shows nothing if the request was cancelled or timed out.
func response(err error) (status int, body []byte) {
	timeout, ok := errors.AsType[timeoutError](err)
	if err == nil || ok && timeout.Timeout() || errors.Is(err, context.Canceled) {
		return 0, nil
	}
	if own, ok := errors.AsType[*ResponseError](err); ok {
		return failedStatus(own.Status), own.Body
	}
	if raw, ok := errors.AsType[rawError](err); ok {
		body = []byte(raw.RawJSON())
	}
	if dumping, ok := errors.AsType[dumpingError](err); ok && len(body) == 0 && field(dumping, "Response").IsValid() {
		_, body, _ = bytes.Cut(dumping.DumpResponse(true), []byte("\r\n\r\n"))
	}
	return failedStatus(statusOf(err)), fmt.Appendf(body, "\n%v", err)
}

// failedStatus takes the 200 of a stream that failed for unknown, so that the whole text is read as an error.
func failedStatus(status int) int {
	if status == 200 {
		return 0
	}
	return status
}

// statusOf is the HTTP status that an error holds, or 0. AWS's SDK has a method for it, and the others a field.
func statusOf(err error) int {
	if coded, ok := errors.AsType[statusError](err); ok {
		return coded.HTTPStatusCode()
	}
	for ; err != nil; err = errors.Unwrap(err) {
		for _, name := range []string{"StatusCode", "HTTPStatusCode"} {
			if status := field(err, name); status.CanInt() {
				return int(status.Int())
			}
		}
	}
	return 0
}

// field is the named field of a struct, if it has one and that is set.
func field(of any, name string) reflect.Value {
	v := reflect.Indirect(reflect.ValueOf(of))
	if v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	if declared, ok := v.Type().FieldByName(name); ok {
		if value, err := v.FieldByIndexErr(declared.Index); err == nil && !value.IsZero() {
			return value
		}
	}
	return reflect.Value{}
}

// isBusy reports whether an error is a rate limit or an overload, which says nothing against the request.
func isBusy(err error) bool {
	status, _ := response(err)
	return status == 429 || status == 503 || status == 529 || retryAfter(err) > 0
}

// retryAfter is the pause that an error asks for, or 0. The errors of the official SDKs hold the response with its header.
func retryAfter(err error) time.Duration {
	const longest = time.Hour // a header that asks for more must not end all compaction
	if own, ok := errors.AsType[*ResponseError](err); ok {
		return min(own.RetryAfter, longest)
	}
	for ; err != nil; err = errors.Unwrap(err) {
		header, ok := headerOf(err)
		if !ok {
			continue
		}
		if pause, err := time.ParseDuration(header.Get("Retry-After") + "s"); err == nil {
			return max(0, min(pause, longest))
		}
	}
	return 0
}

// headerOf finds err.Response.Header, without linking package net/http.
func headerOf(err error) (header interface{ Get(string) string }, ok bool) {
	if response := field(err, "Response"); response.IsValid() {
		if value := field(response.Interface(), "Header"); value.IsValid() {
			header, ok = value.Interface().(interface{ Get(string) string })
		}
	}
	return header, ok
}

// asOverflow returns the overflow that a host's error reports, or nil.
func asOverflow(err error) *OverflowError {
	if typed, ok := errors.AsType[*OverflowError](err); ok {
		return typed
	}
	if figures, ok := ParseOverflow(response(err)); ok {
		return &OverflowError{figures, err}
	}
	return nil
}

// exceedsBytes reports whether an error refuses a request for its bytes or its number of images.
func exceedsBytes(err error) bool {
	if err == nil || errors.Is(err, ErrOverflow) || errors.Is(err, ErrContextLimit) || errors.Is(err, ErrSummary) {
		return false
	}
	return overflow.ExceedsBytes(response(err))
}

// refusesThinking reports whether an error refuses a thinking block that is bound to another history.
func refusesThinking(err error) bool { return overflow.RefusesThinking(response(err)) }
