// Package play answers a real agent with the turns, replies and tool results of a recorded session,
// as filler of the recorded sizes, and scores what the agent sends.
package play

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/routed"
)

// DefaultTool is the name of the tool through which a played agent gets recorded results.
const DefaultTool = "step"

// Options say how an agent is wired to a Player. The zero value works.
type Options struct {
	// Tool is the name of the tool to call, or its end after a separator, as in mcp__ctxbench__step. The default is DefaultTool.
	Tool string
	// Arguments, if set, are the tool's, with {id} in place of the result's id. They let a shell tool fetch the result.
	Arguments string
	// OwnPrefix weighs the agent's own system prompt and tools. Otherwise they weigh at least what the
	// session's do, and what they grow by after the first call is added.
	OwnPrefix bool
}

// Player plays one recorded session to one agent, and scores what the agent sends. It is safe for concurrent use.
//
// Beside the providers' APIs, it answers these under any prefix:
//
//	GET  /turn          the user's next text; 410 once the session is over; 409 if the agent gave up in mid-run
//	GET  /result?id=ID  a tool result
//	POST /mcp           the same, as an MCP server with one tool
type Player struct {
	handler   *httpapi.Handler
	counter   *provider.Counter
	options   Options
	session   *routed.Session
	steps     []step
	connected atomic.Bool

	mu sync.Mutex
	provider.Conversation
	playedTexts
	scorer *routed.Scorer
	notes  map[Note]int

	// cursor is the next step. It is kept here because no request shows it: an agent may have compacted all that it was sent.
	cursor int
	// due is set once the agent has been given what leads up to that step.
	due bool
	// issued has the messages of each tool call that was made, by its id.
	issued map[int][]int
	// nextCall is the first recorded call that has not been served, and begun the first whose scoring has not begun.
	nextCall, begun int
	// rejected is set from a rejected request until a served call, and retry if that request was a call.
	rejected, retry bool
	// held is what the last agent request had, accepted or not.
	held keptBytes

	// pending are the summary requests and side requests that have not been scored.
	pending []*pendingRequest
	// summaries counts the answered summary requests that were scored, and handles gives each its number, by the id of its answer.
	summaries int
	handles   map[int]int
	// orders holds the orders of the requests whose answers came back as summaries.
	orders map[uint64]bool
	// unawaited lists the answers that the agent has gone on without, which took unawaitedSeconds.
	// usesBackground is set once one of those has come back.
	unawaited        []int
	unawaitedSeconds float64
	usesBackground   bool

	// lastCall is the last served call and lastReply its answer. deferred is the request of the conversation's pending call.
	lastCall, deferred *provider.Request
	lastReply          *provider.Reply
	// withoutTool is the last request, if it looked like a call but lacked the played tool.
	withoutTool *provider.Request
	standing    []*standingMessage
	causes      causes

	// requests counts all of them, sinceReply those since the last recorded reply, and setbacks the summary requests and rejections among those.
	requests, sinceReply, setbacks int
	ranAway                        bool

	// over is set once the agent has been told that no turn will come.
	over    bool
	replies int
	// These explain a session that was left unfinished.
	sawTool      bool
	lastInvalid  string
	unknownPaths []string
}

// New starts to play a session. It keeps the score in scorer, which the caller finishes after [Player.Result].
func New(session *routed.Session, scorer *routed.Scorer, options Options) *Player {
	options.Tool = cmp.Or(options.Tool, DefaultTool)
	counter := provider.NewCounter(session.Route(0))
	counter.PlayedTool = options.Tool
	p := &Player{
		options: options, session: session, scorer: scorer, steps: newScript(session), counter: counter,
		Conversation: provider.NewConversation(session.NewProvider(), counter, provider.SummaryOrders{}),
		playedTexts:  newPlayedTexts(session),
		issued:       map[int][]int{}, handles: map[int]int{}, notes: map[Note]int{}, orders: map[uint64]bool{},
	}
	scorer.Agent = &routed.AgentView{Roles: playedRoles(session, p.steps)}
	p.handler = httpapi.New(httpapi.Backend{
		Route: session.Route(0), Counter: counter, MaxBodyBytes: maxPlayedBodyBytes,
		Answer: p.answerRequest, OnInvalid: p.countInvalid, Weigh: p.weighCounted, Paths: p.paths(), OnUnknown: p.countUnknown,
	})
	return p
}

// maxPlayedBodyBytes lets an agent that never compacts send the longest recordings whole, and be rejected for their tokens.
const maxPlayedBodyBytes = 256 << 20

func (p *Player) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.connected.Store(true)
	p.handler.ServeHTTP(w, r)
}

// Progress is how far a playing has come.
type Progress struct {
	// Served counts the replies that the agent has been given, of all Replies. Requests counts all that it sent, but for cache upkeep.
	Served, Replies, Requests int
	// RanAway is set once the session has been ended for an endless loop. The agent need not be waited for then.
	RanAway bool
}

// Progress is cheap enough to poll.
func (p *Player) Progress() Progress {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Progress{p.cursor, len(p.steps), p.requests, p.ranAway}
}

// Note is something that an agent did, and that its score does not show.
type Note string

const (
	unmarkedCalls Note = "calls that were not cached, for want of a cache_control marker"
	cutResults    Note = "tool results that were cut or folded before any call had seen them whole"
	extraCalls    Note = "calls that the recordings lack, which were billed with a short reply"
	unknownPaths  Note = "requests to paths that are not served"
)

// Notes lists them all, in the order in which they are reported.
var Notes = []Note{unmarkedCalls, cutResults, extraCalls, unknownPaths}

// The errors of [Player.Result].
var (
	ErrNeverConnected = errors.New("the agent never connected")
	ErrUnfinished     = errors.New("the agent left the session unfinished")
)

// ErrTimedOut is for the host of a player, which alone can see that an agent hangs.
var ErrTimedOut = errors.New("timed out")

// Result ends the playing, and counts each note. Call it once, after the agent has exited.
// It fails unless every call was served, or a rejection explains why not.
func (p *Player) Result() (map[Note]int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.confirmCall()
	p.scoreRest()
	p.causes.report(p.scorer)
	switch {
	case !p.connected.Load():
		return p.notes, ErrNeverConnected
	case p.cursor == len(p.steps):
		for ; p.nextCall < len(p.session.Calls); p.nextCall++ {
			p.scorer.Skip(p.nextCall)
		}
	case p.withoutTool != nil:
		p.countPrefixLoss(p.lastCall, p.withoutTool)
	case !p.rejected:
		return p.notes, fmt.Errorf("%w, at call %d of %d: %s", ErrUnfinished, p.steps[p.cursor].call+1, len(p.session.Calls), p.diagnose())
	}
	return p.notes, nil
}

// diagnose says why the agent may have stopped short.
func (p *Player) diagnose() string {
	var causes []string
	switch isTurn := p.steps[p.cursor].results == nil; {
	case isTurn && !p.due:
		causes = append(causes, "it did not fetch the next turn from /turn")
	case !p.sawTool && p.replies > 0:
		causes = append(causes, fmt.Sprintf("none of its requests offered a tool named %s", p.options.Tool))
	case !p.due:
		causes = append(causes, fmt.Sprintf("it did not run the tool %s, which fetches its result from /mcp or /result", p.options.Tool))
	default:
		causes = append(causes, "it made no request for that call")
	}
	if p.lastInvalid != "" {
		causes = append(causes, fmt.Sprintf("its last invalid request was told %q", p.lastInvalid))
	}
	if len(p.unknownPaths) > 0 {
		causes = append(causes, fmt.Sprintf("it asked for paths that are not served: %q", p.unknownPaths))
	}
	return strings.Join(causes, "; ")
}

// countInvalid scores a request that was refused for its form.
func (p *Player) countInvalid(f *provider.Failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ranAway && !f.Scored {
		p.scorer.Invalid(f.Message)
		p.noteInvalid(f)
		p.countRequest(true)
	}
}

// noteInvalid lets a refusal explain an unfinished session. One that comes before any served call is a driver's mistake, and no score.
func (p *Player) noteInvalid(f *provider.Failure) {
	p.lastInvalid = f.Message
	p.rejected = p.rejected || p.Served
}

// countUnknown notes a request to a path that is not served.
func (p *Player) countUnknown(r *http.Request) {
	const mostNamed, mostBytes = 5, 100 // enough for one line of an error
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notes[unknownPaths]++
	path := r.Method + " " + r.URL.Path
	path = path[:min(len(path), mostBytes)]
	if len(p.unknownPaths) < mostNamed && !slices.Contains(p.unknownPaths, path) {
		p.unknownPaths = append(p.unknownPaths, path)
	}
}
