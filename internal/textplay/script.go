package textplay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/routed"
)

// message is a recorded message in a form that every API accepts, or one that the client must add.
type message struct {
	// index is its place in the session, or -1.
	index int
	// role is User, Assistant or Tool. What the agent's harness added is sent as the user's.
	role          estimator.Role
	texts, images []string
	// reasons is set on a reply that is sent with its reasoning, whose text the log may lack.
	reasons   bool
	reasoning string
	calls     []provider.ToolCall
	// answers is the id of the call that a result answers, and reply the index of the message that made it.
	answers string
	reply   int

	// blocks is the message in the API's JSON, and entries the same as the provider reads it. Each is made once.
	blocks  []string
	entries []provider.Entry
	// tokens and reasoningTokens are what it weighed in the recorded prompt of the current call.
	tokens, reasoningTokens int
}

func userText(index int, text string) *message {
	return &message{index: index, role: estimator.User, texts: []string{text}}
}

// script is the recorded history, from which the prompt of each call is put together.
type script struct {
	session  *routed.Session
	messages []*message
	// variants has the other forms in which messages have been sent.
	variants map[variant]*message
	summary  *message
	// filler stands where a log has nothing between two replies.
	filler *message
}

type variant struct {
	index                             int
	noReasoning, cleared, withoutCall bool
}

func newScript(s *routed.Session, text *logtext.Session) *script {
	sc := &script{session: s, variants: map[variant]*message{}, filler: userText(-1, "Continue.")}
	// An API takes a call only if its result comes before the next request. Any other call or result is sent as text.
	type answer struct {
		id    string
		reply int
	}
	answered := map[*logtext.Part]answer{}
	reply, call := -1, 0
	for i := range text.Messages {
		for call < len(s.Calls) && s.Calls[call].Messages <= reply {
			call++
		}
		inTime := call == len(s.Calls) || i < s.Calls[call].Messages
		if s.Messages[i].Role == estimator.Assistant {
			reply = i
		} else if part := text.Messages[i].Answers; part != nil && inTime {
			answered[part] = answer{fmt.Sprintf("r%06d", i), reply}
		}
	}
	for i := range text.Messages {
		logged, recorded := &text.Messages[i], &s.Messages[i]
		m := &message{index: i, role: estimator.User}
		if a, isResult := answered[logged.Answers]; isResult {
			m.role, m.answers, m.reply = estimator.Tool, a.id, a.reply
		} else if recorded.Role == estimator.Assistant {
			m.role, m.reasons = estimator.Assistant, recorded.Reasoning > 0
		}
		for n := range logged.Parts {
			m.add(&logged.Parts[n], answered[&logged.Parts[n]].id)
		}
		if len(m.texts)+len(m.calls)+len(m.images) == 0 {
			m.texts = []string{standIn(i, recorded.Size-recorded.Reasoning)}
		}
		sc.messages = append(sc.messages, m)
	}
	return sc
}

// add takes a part of the logged message. id is that of a tool call which has a result.
func (m *message) add(part *logtext.Part, id string) {
	switch {
	case part.Kind == logtext.Reasoning:
		m.reasoning += part.Text
	case part.Kind == logtext.Image:
		if url := dataURL(part.Text); url != "" && m.role != estimator.Assistant {
			m.images = append(m.images, url)
		}
	case id != "":
		arguments := part.Text
		if content.AsObject(content.Decoded(arguments)) == nil {
			arguments = content.Compact(object{"input": arguments})
		}
		m.calls = append(m.calls, provider.ToolCall{Tool: provider.Tool{Name: part.Tool}, ID: id, Arguments: arguments})
	case part.Kind == logtext.ToolCall:
		m.texts = append(m.texts, part.Tool+" "+part.Text)
	case strings.TrimSpace(part.Text) != "":
		m.texts = append(m.texts, part.Text)
	}
}

// imageTypes goes by the first bytes of an image, in base64.
var imageTypes = map[string]string{"iVBO": "png", "/9j/": "jpeg", "R0lG": "gif", "UklG": "webp"}

// dataURL is empty for an image that the log only refers to.
func dataURL(image string) string {
	if strings.HasPrefix(image, "data:image/") {
		return image
	}
	if kind := imageTypes[image[:min(4, len(image))]]; kind != "" {
		return "data:image/" + kind + ";base64," + image
	}
	return ""
}

// prompt lists the messages of a recorded call, each with its recorded weight on the route.
func (sc *script) prompt(r *routed.RecordedRequest) []*message {
	s := sc.session
	end := s.Calls[r.Call].Messages
	first, summaryTokens := end, 0
	tokens, reasoning := make([]int, end), make([]int, end)
	for _, part := range r.Parts {
		switch size := s.RouteTokens(r.Call, part.Tokens); part.Kind {
		case routed.SummaryPart:
			summaryTokens = size
		case routed.ReasoningPart:
			reasoning[part.Message], first = size, min(first, part.Message)
		case routed.MessagePart:
			tokens[part.Message], first = size, min(first, part.Message)
		case routed.PrefixPart:
		}
	}
	for first > 0 && r.Held.Holds(first-1, s.Measures[first-1]) && s.Messages[first-1].Size == 0 {
		first-- // it weighs nothing, but was sent
	}

	var prompt []*message
	if summaryTokens > 0 {
		if sc.summary == nil || r.Compacted {
			sc.summary = userText(-1, standIn(end+r.Call, summaryTokens))
		}
		sc.summary.tokens = summaryTokens
		prompt = append(prompt, sc.summary)
	}
	results := 0 // where the next result goes: APIs want them right after their reply
	for i := first; i < end; i++ {
		m := sc.form(variant{
			index: i, noReasoning: sc.messages[i].reasons && reasoning[i] == 0,
			cleared:     sc.messages[i].role == estimator.Tool && tokens[i] == 0 && !r.Held.Holds(i, s.Measures[i]),
			withoutCall: sc.messages[i].role == estimator.Tool && sc.messages[i].reply < first,
		})
		m.tokens, m.reasoningTokens = tokens[i], reasoning[i]
		switch m.role {
		case estimator.Assistant:
			prompt = append(sc.awaitingReply(prompt), m)
			results = len(prompt)
		case estimator.Tool:
			prompt = slices.Insert(prompt, results, m)
			results++
		default:
			prompt = append(prompt, m)
		}
	}
	return sc.awaitingReply(prompt)
}

// awaitingReply makes a prompt end with something for the model to answer.
func (sc *script) awaitingReply(prompt []*message) []*message {
	if len(prompt) == 0 || prompt[len(prompt)-1].role == estimator.Assistant {
		return append(prompt, sc.filler)
	}
	return prompt
}

func (sc *script) form(v variant) *message {
	whole := sc.messages[v.index]
	if v == (variant{index: v.index}) {
		return whole
	}
	if sc.variants[v] == nil {
		m := *whole
		m.blocks, m.entries = nil, nil
		m.reasons = m.reasons && !v.noReasoning
		if v.cleared {
			m.texts, m.images = []string{"[cleared]"}, nil
		}
		if v.withoutCall {
			m.role, m.answers = estimator.User, ""
		}
		sc.variants[v] = &m
	}
	return sc.variants[v]
}

var standInWords = strings.Fields(`the a each this that file test change step tool user answer rule list name line plan result
	reads keeps needs shows makes takes gives holds checks before after with from into when only then small clear last next whole`)

// standIn is lines of English words, of about so many tokens, for text that was sent but not logged. It holds no identifier.
func standIn(seed, tokens int) string {
	const wordsPerLine = 14
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	var text strings.Builder
	for n := 1; n < tokens; n++ {
		if n%wordsPerLine == 0 {
			text.WriteString(".\n")
		} else {
			text.WriteString(" " + standInWords[random.IntN(len(standInWords))])
		}
	}
	return strings.TrimSpace(text.String() + ".")
}
