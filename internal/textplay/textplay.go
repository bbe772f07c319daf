// Package textplay plays the recorded text of a session through a proxy, and scores what arrives.
//
// It stands at both ends. As the client it sends each recorded prompt, with the recorded compactions. As the
// provider it bills the request that the proxy forwards, and answers with the recorded reply. It runs no recorded command.
package textplay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/httpapi"
	"github.com/ctxbench/ctxbench/internal/logtext"
	"github.com/ctxbench/ctxbench/internal/needs"
	"github.com/ctxbench/ctxbench/internal/provider"
	"github.com/ctxbench/ctxbench/internal/routed"
	"github.com/ctxbench/ctxbench/replay/metrics"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Options say how the client sends. The zero value works.
type Options struct {
	// API defaults to that of the provider of the session's main model.
	API    provider.API
	Stream bool
	// Prefix is a captured one. Without it, a stand-in is sent.
	Prefix *Prefix
	// Timeout, if set, bounds the wait for each answer.
	Timeout time.Duration
}

// Player plays one session. Serve it as the proxy's upstream, and call Play.
type Player struct {
	*httpapi.Handler
	options Options
	session *routed.Session
	script  *script
	encoder *encoder
	// prefix is the system prompt and the tools as the provider reads them, and folder the identifiers of the working directory.
	prefix *provider.Request
	folder needs.Set

	// mu guards the rest, which the provider's side uses too.
	mu sync.Mutex
	provider.Conversation
	scorer   *routed.Scorer
	contents contents
	now      call
	// changed is set once the proxy has changed a request.
	changed bool
	// last is the last served call.
	last *provider.Request
	// standInSavings has, for each prefix that arrived, the tokens that the proxy saved on the stand-in.
	standInSavings map[uint64]int
}

// call is the recorded one in progress.
type call struct {
	index     int
	prompt    []*message
	held      estimator.Prompt
	compacted bool
	reply     *message
	// served is set once the provider has accepted it, and refused once it has refused a request for it.
	served, refused bool
	// arrived is the comparison for the request that is being answered.
	arrived *comparison
}

// maxBodyBytes leaves room for a proxy that turns a whole window into images.
const maxBodyBytes = 256 << 20

// New prepares to play a session, and keeps the score in scorer.
func New(s *routed.Session, text *logtext.Session, scorer *routed.Scorer, options Options) *Player {
	counter := provider.NewCounter(s.Route(0))
	counter.KeepsText = true
	p := &Player{
		options: options, session: s, script: newScript(s, text), scorer: scorer,
		Conversation: provider.NewConversation(s.NewProvider(), counter, provider.SummaryOrders{}),
		contents:     contents{known: map[uint64]*entryContent{}, edited: map[uint64]bool{}}, standInSavings: map[uint64]int{},
	}
	p.Handler = httpapi.New(httpapi.Backend{Route: s.Route(0), Counter: counter, MaxBodyBytes: maxBodyBytes, Answer: p.answer, OnInvalid: p.countInvalid})
	p.encoder = newEncoder(cmp.Or(options.API, apiOf(s.MainRoute())), options.Stream, prefixOf(options.Prefix, p.script, &text.Prefix, counter))
	p.folder = p.contents.scanner.FolderSet(text.Folder)
	scorer.Proxy = &routed.ProxyView{}
	return p
}

// Play sends the session's calls to a base URL. A call that the provider refuses ends the session, and is a score and no error.
// No error quotes a request or an answer.
func (p *Player) Play(ctx context.Context, url string) (err error) {
	// The text goes to that URL alone: through no proxy of the environment, and after no redirect.
	client := &http.Client{
		Transport: &http.Transport{}, Timeout: p.options.Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	defer client.CloseIdleConnections()
	goesOn := true
	p.session.Recorded(func(r *routed.RecordedRequest) {
		switch {
		case !goesOn:
		case r.Purpose == metrics.Call:
			if goesOn, err = p.call(ctx, client, url, r); err != nil {
				err = fmt.Errorf("at call %d of %d, %w", r.Call+1, len(p.session.Calls), err)
			}
		case r.Purpose != metrics.Side: // the scorer bills those by itself
			p.billAsRecorded(r)
		}
	})
	return err
}

// billAsRecorded bills a summary request, whose text no log has, or a request that kept the cache warm.
func (p *Player) billAsRecorded(r *routed.RecordedRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.scorer.Begin(min(r.Call, len(p.session.Calls)-1))
	p.scorer.ScoreRecorded(r)
	if r.Purpose == metrics.Upkeep && p.last != nil {
		warming := p.delivery(p.last, metrics.Upkeep)
		for _, side := range p.session.Recording.Side {
			if side.Call == r.Call && side.Kind == session.Warming {
				warming.At = side.At
				p.Send(p.last, warming)
			}
		}
	}
}

// call makes one recorded call, and reports whether it was served.
func (p *Player) call(ctx context.Context, client *http.Client, url string, r *routed.RecordedRequest) (bool, error) {
	body, err := p.begin(ctx, r)
	if err != nil {
		return false, err
	}
	status, answer, err := p.post(ctx, client, url, body)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch now := &p.now; {
	case now.refused && !now.served:
		return false, ctx.Err()
	case err != nil:
		return false, err
	case status != http.StatusOK:
		return false, fmt.Errorf("it answered with status %d to POST %s", status, wireFacts[p.encoder.api].path)
	case !now.served:
		return false, errors.New("it answered without forwarding the call to CTXBENCH_UPSTREAM")
	case !p.encoder.isAnswer(answer, now.reply.calls):
		return false, fmt.Errorf("its answer is not the provider's reply in the form of the %s API", p.encoder.api)
	}
	return true, nil
}

// begin starts a call, and returns the body of its request.
func (p *Player) begin(ctx context.Context, r *routed.RecordedRequest) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, i := p.session, r.Call
	p.now = call{index: i, prompt: p.script.prompt(r), held: r.Held, compacted: r.Compacted, reply: p.script.filler}
	if s.Calls[i].Replied {
		p.now.reply = p.script.messages[s.Calls[i].Messages]
	}
	if err := p.readNew(ctx); err != nil {
		return nil, err
	}
	p.scorer.Begin(i)
	if r.Compacted {
		p.scorer.Compacted()
	}
	p.Override = s.Override(i)
	// The recorded agent's limit on output is not logged. Near the end of the window, it cannot have asked for the whole reserve.
	route := s.Route(i)
	room := (route.Window - s.RouteTokens(i, r.Response.Usage.Prompt)) / 2
	return p.encoder.body(p.now.prompt, route.Name, max(2*provider.MaxUpkeepTokens, min(route.Reserve, room)), s.LongLife(i)), nil
}

// readNew has the provider's reader count and hash each message that has not been sent before, and at first the prefix.
func (p *Player) readNew(ctx context.Context) error {
	read := func(e *encoder, prompt ...*message) (*provider.Request, error) {
		r, f := p.Parse(ctx, e.api, e.body(prompt, "", 1, false))
		if f != nil {
			return nil, fmt.Errorf("ctxbench cannot send a recorded message: %s", f.Message)
		}
		return r, nil
	}
	bare := &encoder{api: p.encoder.api, tools: "[]", system: newEncoder(p.encoder.api, false, &Prefix{system: []string{"."}}).system}
	filler := p.script.filler
	for _, m := range p.now.prompt {
		if m.entries == nil {
			r, err := read(bare, filler, m, filler) // which gives it the neighbours that a reply needs
			if err != nil {
				return err
			}
			m.entries = r.Entries[1 : len(r.Entries)-1]
			for i := range m.entries {
				m.entries[i].DropReasoning()
			}
		}
	}
	var err error
	if p.prefix == nil {
		p.prefix, err = read(p.encoder, filler)
	}
	return err
}

// ErrClosed is what a proxy that dies looks like to its client.
var ErrClosed = errors.New("it closed the connection, or did not answer in HTTP")

// maxAnswerBytes is far above the longest reply as a stream of events.
const maxAnswerBytes = 64 << 20

func (p *Player) post(ctx context.Context, client *http.Client, url string, body []byte) (status int, answer []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+wireFacts[p.encoder.api].path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if p.encoder.api == provider.Messages {
		request.Header.Set("X-Api-Key", provider.DummyKey)
		request.Header.Set("Anthropic-Version", "2023-06-01")
	} else {
		request.Header.Set("Authorization", "Bearer "+provider.DummyKey)
	}
	response, err := client.Do(request)
	if err == nil {
		defer func() { _ = response.Body.Close() }() // it is only read
		if answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)); err == nil {
			return response.StatusCode, answer, nil
		}
	}
	// The error of a malformed response quotes it, so it is not passed on.
	switch {
	case ctx.Err() != nil:
		return 0, nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return 0, nil, fmt.Errorf("it gave no answer within %v", p.options.Timeout)
	default:
		return 0, nil, ErrClosed
	}
}
