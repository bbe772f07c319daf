package httpclient

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/ctxbench/ctxbench/policies"
)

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
	case !isProviders && errors.Is(err, context.DeadlineExceeded): // the next attempt finds the summary that this one began
		return nil, err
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

// retryAfter is the pause that a response asks for, or 0.
func retryAfter(header http.Header) time.Duration {
	if pause, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return pause
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(0, time.Until(date))
	}
	pause, _ := time.ParseDuration(header.Get("Retry-After") + "s")
	return pause
}
