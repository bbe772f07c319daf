package routed

import (
	"github.com/ctxbench/ctxbench/estimator"
)

// ProxyView is what the player of recorded text knows of the call that is being scored, by comparing texts.
type ProxyView struct {
	// Recorded is the prompt as the client sent it, with the recorded compactions.
	Recorded estimator.Prompt
	// Lost is set if the reply uses an identifier which that prompt held, and the one that arrived does not.
	Lost bool
	// Score is that of the session so far.
	Score ProxyScore
}

// ProxyScore is what a proxy did to one session, beyond what the metrics count. It holds no text.
type ProxyScore struct {
	// Direct is set on the row that was played with no proxy.
	Direct bool `json:"direct,omitempty"`
	// ShortenedCalls counts the calls from whose history the proxy took some text, and AddedTools the most tools that it added to one.
	ShortenedCalls int `json:"shortened_calls,omitempty"`
	AddedTools     int `json:"added_tools,omitempty"`
	// OwnRequests counts those that the proxy made of the model beside the calls. Their answers were made up.
	OwnRequests int `json:"own_requests,omitempty"`
	// StandInTokens and StandInUSD are what it saved on a stand-in for the system prompt and tools. No metric is credited with them.
	StandInTokens int          `json:"stand_in_saved_tokens,omitempty"`
	StandInUSD    float64      `json:"stand_in_saved_usd,omitempty"`
	Breaks        []ProxyBreak `json:"breaks,omitempty"`
	Misses        []ProxyMiss  `json:"misses,omitempty"`
}

// ProxyBreak is a call that missed the cache because of the proxy.
type ProxyBreak struct {
	// Call counts from 1.
	Call int `json:"call"`
	// Changed is what differed first from the request before, and Tokens what was sent again uncached.
	Changed string `json:"changed"`
	Tokens  int    `json:"tokens"`
}

// ProxyMiss is a call whose reply needed text that the proxy took out.
type ProxyMiss struct {
	Call int `json:"call"`
	// Identifier and Edit say what was needed: a path, symbol or id, or a line that an edit quotes.
	Identifier bool        `json:"identifier,omitempty"`
	Edit       bool        `json:"edit,omitempty"`
	Where      Whereabouts `json:"where"`
}

// Whereabouts says what became of text that a proxy took out.
type Whereabouts string

// The whereabouts. Only what is Gone is known to be lost.
const (
	Gone Whereabouts = "gone"
	// InImage is for a request to which the proxy added images, and Fetchable for one to which it added tools.
	InImage   Whereabouts = "image"
	Fetchable Whereabouts = "fetchable"
)

// ScoreRecorded scores a request beside the calls as the log has it, for a player that keeps the recorded compactions.
func (sc *Scorer) ScoreRecorded(r *RecordedRequest) {
	sc.recorded = true
	sc.Score(&r.Exchange, r.Held)
	sc.recorded = false
}

// RouteTokens turns tokens of the model that call i was recorded on into those of its route.
func (s *Session) RouteTokens(i, recorded int) int { return scaled(recorded, s.modelRoute(i).scale) }
