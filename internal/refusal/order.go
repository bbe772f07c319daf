package refusal

import (
	"iter"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/catalog"
)

// Turn is a message of the history, as the rules on order see it. The system prompt is none.
type Turn struct {
	Role estimator.Role
	// Calls is set on a reply that calls a tool, and Paused on one that ends in the work of a server tool.
	Calls, Paused bool
	// Place is the caller's number for the message.
	Place int
}

// Breach is a broken rule on order.
type Breach struct {
	Code Code
	// Place is that of the turn at fault, and Message is the provider's error.
	Place   int
	Message string
}

// The providers' own words, on which some clients match.
const (
	prefillError     = "This model does not support assistant message prefill. The conversation must end with a user message."
	userFirstError   = "A conversation must start with a user message."
	callFirstError   = "Please ensure that function call turn comes immediately after a user turn or after a function response turn."
	alternationError = "After the optional system message, conversation roles must alternate user and assistant roles except for tool calls and results."
	systemRoleError  = "role 'system' is not supported on this model"
	systemAfterError = "role 'system' must follow a 'user' message or an 'assistant' message ending in a server tool result"
	systemNextError  = "role 'system' must precede an 'assistant' message or end the array"
)

// CheckOrder lists the rules that a history breaks, in the order of its turns.
func CheckOrder(rules catalog.Rules, turns iter.Seq[Turn]) (breaches []Breach) {
	breach := func(code Code, at Turn, message string) { breaches = append(breaches, Breach{code, at.Place, message}) }
	var last Turn
	started, spoken := false, false
	userIsNext := true
	for turn := range turns {
		isReply, isSystem := turn.Role == estimator.Assistant, turn.Role == estimator.System
		switch opens := isReply && !spoken; {
		case opens && (rules.UserFirst || rules.Alternating):
			breach(FirstRole, turn, userFirstError)
		case opens && turn.Calls && rules.UserBeforeCall:
			breach(FirstRole, turn, callFirstError)
		case isSystem && rules.NoSystemTurns:
			breach(SystemRole, turn, systemRoleError)
		case isSystem && rules.PlacedSystemTurns && (!started || last.Role == estimator.Assistant && !last.Paused):
			breach(SystemPlace, turn, systemAfterError)
		case !isSystem && !isReply && rules.PlacedSystemTurns && started && last.Role == estimator.System:
			breach(SystemPlace, last, systemNextError)
		}
		if isUser := turn.Role == estimator.User; rules.Alternating && (isUser || isReply && !turn.Calls) {
			if isUser != userIsNext {
				breach(Alternation, turn, alternationError)
			}
			userIsNext = !isUser
		}
		last, started, spoken = turn, true, spoken || !isSystem
	}
	if rules.NoPrefill && started && last.Role == estimator.Assistant && !last.Paused {
		breach(Prefill, last, prefillError)
	}
	return breaches
}
