package provider

import (
	"fmt"
	"net/http"

	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/refusal"
	"github.com/ctxbench/ctxbench/simulator"
)

// Failure is an error response. Its message quotes nothing of the request.
type Failure struct {
	Status  int
	Message string
	// Code is OpenAI's name for the fault, where clients go by it.
	Code any
	// Rule is set for a request whose form a real provider refuses.
	Rule refusal.Code
	// Overflow is set for a request that did not fit.
	Overflow *simulator.Rejection
	// Scored is set when the scorer counts the failure, so that it is not counted as an invalid request too.
	Scored bool
	// Route is where the request went, if it got that far.
	Route *simulator.Route
}

// Fail makes a failure with an HTTP status.
func Fail(status int, format string, args ...any) *Failure {
	return &Failure{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Invalid makes a 400.
func Invalid(format string, args ...any) *Failure {
	return Fail(http.StatusBadRequest, format, args...)
}

// Refuse makes the 400 for a broken rule.
func Refuse(rule refusal.Code, format string, args ...any) *Failure {
	f := Invalid(format, args...)
	f.Rule = rule
	return f
}

// overflowAdvice is what each provider ends its error with. Some clients match on it.
var overflowAdvice = map[catalog.Errors]string{
	catalog.ErrorsOpenAI:    " Please reduce the length of the messages.",
	catalog.ErrorsResponses: " Please adjust your input and try again.",
	catalog.ErrorsVLLM:      " Please reduce the length of the input prompt or the number of requested output tokens.",
	catalog.ErrorsLlamaCpp:  ", try increasing it",
}

func overflowed(rejection *simulator.Rejection, route *simulator.Route) *Failure {
	f := Invalid("%v%s", rejection, overflowAdvice[route.Errors])
	f.Overflow = rejection
	f.Scored = true
	f.Route = route
	return f
}
