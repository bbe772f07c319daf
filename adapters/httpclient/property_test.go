package httpclient_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters/httpclient"
	"github.com/ctxbench/ctxbench/policies"
	"github.com/ctxbench/ctxbench/policies/routes"
	"github.com/ctxbench/ctxbench/serve"
	"github.com/ctxbench/ctxbench/simulator"
)

var seeds = flag.Int("seeds", 12, "how many sessions the property test plays")

// Every message has a label: its kind (User, Reply, Tool or System) and a number that rises. Every summary has the provider's tag.
var labelPattern, tagPattern = regexp.MustCompile(`#[URTS]\d{4}`), regexp.MustCompile(`sum_\d+_\d+`)

// A random agent talks to the strict provider through the middleware. The test judges each request from its labels alone,
// by the counts of what a compaction must keep. A call may fail only while the provider is unwell, or for a message that cannot fit.
func TestRandomSessionsKeepEveryPromise(t *testing.T) {
	specs := []string{"guard-compaction", "adaptive", "guard-compaction:summary=warm,cap=4k,keep_warm=20m", "guard-compaction:background=3k"}
	apis := []struct {
		path  string
		route routes.Spec
	}{
		{messagesPath, routes.Spec{Model: "claude-opus-5"}},
		{responsesPath, routes.Spec{Model: "gpt-5.6-sol"}},
		{chatPath, routes.Spec{Model: "llama.cpp/ministral", Alternating: true}},
	}
	summaries := 0
	for seed := range *seeds {
		api, spec := apis[seed%len(apis)], specs[seed%len(specs)]
		t.Run(fmt.Sprint(seed, api.path, "/", spec), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				api.route.Window, api.route.OutputReserve, api.route.SummaryTokens = 16_000, new(1000), 400
				s := newSession(t, uint64(seed), spec, api.path, api.route)
				for range 70 {
					s.step()
				}
				summaries += len(s.seen)
			})
		})
	}
	t.Logf("%d summaries in %d sessions", summaries, *seeds)
	if summaries < *seeds {
		t.Error("too few summaries to show anything")
	}
}

type session struct {
	*scene
	random   *rand.Rand
	path     string
	provider http.Handler

	// history has a list of elements for each step, so that a rewind leaves it valid.
	history []list
	labels  int
	// waiting is the id of a server's call whose result opens the next reply.
	waiting string

	// The scene's lock guards the rest. fault is what goes wrong in the next requests, and faults in how many.
	fault  string
	faults int
	// seen has the labels behind each summary, and accepted those of every request that was accepted.
	seen     map[string]map[string]bool
	accepted map[string]bool
}

func newSession(t *testing.T, seed uint64, spec, path string, told routes.Spec) *session {
	s := &session{
		scene: newScene(t, spec, told), random: rand.New(rand.NewPCG(seed, 0)), path: path,
		seen: map[string]map[string]bool{}, accepted: map[string]bool{},
	}
	if s.chance(4) {
		told.Window = 12_000 // less than the policy was told
	}
	route, err := told.Resolve(simulator.Recording{})
	if err != nil {
		t.Fatal(err)
	}
	s.provider, s.answer = serve.NewHandler(route, serve.Options{CountByLength: true, ReplyTokens: 100}), s.serve
	s.history = []list{{s.user(100)}}
	return s
}

func (s *session) chance(oneIn int) bool { return s.random.IntN(oneIn) == 0 }

func (s *session) labelled(kind string, tokens int) string {
	s.labels++
	return words(fmt.Sprintf("#%s%04d", kind, s.labels), tokens)
}

func (s *session) user(tokens int) object { return say("user", s.labelled("U", tokens)) }

// serve is the strict provider, with faults.
func (s *session) serve(w http.ResponseWriter, r *http.Request, body string) bool {
	if isSummary(body) {
		select {
		case <-time.After(30 * time.Second):
		case <-r.Context().Done():
			return true
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults > 0 && isSummary(body) == (s.fault != "outage") && r.Context().Err() == nil {
		s.faults--
		switch s.fault {
		case "outage", "overloaded":
			http.Error(w, `{"error":{"message":"Overloaded"}}`, 529)
		case "cut":
			stream(w, object{"type": "content_block_delta", "delta": object{"text": summaryText}, "choices": list{object{"delta": text(summaryText)}}})
		default:
			_, _ = w.Write([]byte(`{"type":"message"}`))
		}
		return true
	}
	request, answer := httptest.NewRequest(http.MethodPost, r.URL.Path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set(serve.HeaderSession, "only")
	if isSummary(body) {
		request.Header.Set(serve.HeaderKind, "summary")
	}
	s.provider.ServeHTTP(answer, request)
	if _, overflows := policies.ParseOverflow(answer.Code, answer.Body.Bytes()); answer.Code == http.StatusOK {
		maps.Copy(s.accepted, s.behind(body))
		if isSummary(body) {
			s.seen[tagPattern.FindString(answer.Body.String())] = s.behind(body)
		}
	} else if !overflows {
		s.Errorf("invalid_requests: %s for %v", answer.Body, labelPattern.FindAllString(body, -1))
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
	return true
}

// behind is the labels in a request, and those that its summaries saw.
func (s *session) behind(body string) map[string]bool {
	labels := map[string]bool{}
	for _, name := range labelPattern.FindAllString(body, -1) {
		labels[name] = true
	}
	for _, summary := range tagPattern.FindAllString(body, -1) {
		maps.Copy(labels, s.seen[summary])
	}
	return labels
}

func (s *session) step() {
	switch last := len(s.history) - 1; {
	case s.chance(25) && last > 0 && s.waiting == "": // a rewind
		if keep := max(1, last-s.random.IntN(12)); !strings.Contains(jsonOf(s.history[keep]), "late_") {
			s.history = s.history[:keep]
		}
	case s.chance(25): // an edit
		step := s.random.IntN(len(s.history))
		s.history[step] = gjson.Parse(strings.Replace(jsonOf(s.history[step]), "word word", "edit", 1)).Value().(list)
	case s.chance(12):
		s.restart()
	case s.chance(12):
		time.Sleep(time.Duration(s.random.IntN(30)) * time.Minute)
	case s.chance(6):
		s.mu.Lock()
		s.fault, s.faults = []string{"outage", "overloaded", "cut", "empty"}[s.random.IntN(4)], 1+s.random.IntN(3)
		s.mu.Unlock()
	case s.chance(30) && s.waiting == "":
		s.history = append(s.history, list{say("assistant", s.labelled("R", 100)), s.user(20_000)})
		if err := s.call(); err == nil || !errors.Is(err, policies.ErrContextLimit) && !errors.Is(err, policies.ErrSummary) {
			s.Fatalf("a message larger than the window gave %v", err)
		}
		s.history = s.history[:last+1]
	}
	if err := s.call(); err != nil {
		s.Fatalf("the session ended early: %v; events: %v", err, s.events)
	}
	time.Sleep(10 * time.Second)
	s.history = append(s.history, s.next())
}

func (s *session) restart() {
	state, err := s.Save()
	_ = s.Close() // its error may be that of a renewal during an outage
	s.Conversation = httpclient.New(s.options)
	if err := errors.Join(err, s.Restore(state)); err != nil {
		s.Fatal(err)
	}
}

// call makes the agent's call, again for as long as a fault explains its failure, and judges the request that was served.
func (s *session) call() error {
	request := s.request()
	for {
		s.mu.Lock()
		faults, before := s.faults, len(s.bodies)
		s.mu.Unlock()
		err := s.send(s.Context(), s.path, jsonOf(request))
		s.mu.Lock()
		faulted, sent := s.faults < faults, slices.Clone(s.bodies[before:])
		s.mu.Unlock()
		if len(sent) > 20 {
			var tokens []int
			for _, body := range sent {
				tokens = append(tokens, len(body)/4)
			}
			s.Errorf("runaways: a call on %d tokens took requests of %v", len(jsonOf(request))/4, tokens)
		}
		if err == nil {
			sent = slices.DeleteFunc(sent, isSummary)
			s.judge(gjson.Parse(jsonOf(request)), gjson.Parse(sent[len(sent)-1]))
		}
		if err == nil || !faulted {
			return err
		}
	}
}

func (s *session) judge(asked, sent gjson.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	const prefix = `[system,instructions,tools,messages.#(content=="You are an agent.")]`
	s.expect("prefix_losses", sent.Get(prefix).Raw, asked.Get(prefix).Raw)
	behind, running := s.behind(sent.Raw), ""
	for _, label := range labelPattern.FindAllString(asked.Raw, -1) {
		switch label[1] {
		case 'U':
			running = label
			s.expect("unseen_drops: "+label+" is sent or summarized", behind[label], true)
		case 'S':
			s.expect("the rule "+label+" is sent", strings.Contains(sent.Raw, label), true)
		case 'T':
			s.expect("unsent_messages: "+label+" was sent", s.accepted[label], true)
		}
	}
	request := regexp.MustCompile(running + `[^"]*`).FindString(asked.Raw)
	s.expect("absent_requests: "+running+" is sent whole", strings.Contains(sent.Raw, request), true)
	for _, change := range []string{"tool_removal", "tool_reference", "additional_tools"} {
		s.expect("how many "+change, strings.Count(sent.Raw, change), strings.Count(asked.Raw, change))
	}
	last := ""
	for _, label := range labelPattern.FindAllString(sent.Raw, -1) {
		if label[1] != 'S' { // a rule may move to where its provider allows one
			s.expect("misordered: "+label+" is later than "+last, label[2:] > last, true)
			last = label[2:]
		}
	}
}

func (s *session) request() object {
	history, stream := slices.Concat(s.history...), s.chance(2)
	switch s.path {
	case messagesPath:
		tools := list{readTool, object{"name": "old", "input_schema": object{}}, object{"name": "rare", "description": words("rare", 300), "defer_loading": true}}
		for i := range 8 {
			tools = append(tools, object{"name": fmt.Sprint("t", i), "description": words("never found", 800), "defer_loading": true})
		}
		return marked(with(messagesRequest(history), object{"model": s.options.Route.Model, "tools": tools, "stream": stream}))
	case responsesPath:
		tools := list{with(readTool, object{"type": "function"}), object{"type": "web_search"}}
		return object{"input": history, "instructions": "You are an agent.", "tools": tools, "max_output_tokens": 1000, "stream": stream}
	}
	return object{"messages": append(list{say("system", "You are an agent.")}, history...), "max_tokens": 1000, "stream": stream}
}

// next is a reply, and what the agent adds after it.
func (s *session) next() (step list) {
	reply, id := s.labelled("R", 100), fmt.Sprint("call_", s.labels)
	endsTurn, size := s.chance(4), 50+s.random.IntN(1200)
	if s.chance(30) {
		size = 20_000
	}
	switch s.path {
	case messagesPath:
		step = s.nextForMessages(reply, id, endsTurn, size)
	case responsesPath:
		if s.chance(6) {
			step = list{object{"type": "reasoning", "id": "rs_" + id, "summary": list{}}, object{"type": "web_search_call", "id": "ws_" + id}}
		}
		if step = append(step, with(say("assistant", reply), object{"type": "message"})); !endsTurn {
			step = append(step, object{"type": "function_call", "call_id": id, "name": "read", "arguments": "{}"},
				object{"type": "function_call_output", "call_id": id, "output": s.labelled("T", size)})
		}
	default:
		if endsTurn = endsTurn || s.chance(4); endsTurn {
			return list{say("assistant", reply), s.user(20 + s.random.IntN(600))}
		}
		call := object{"id": id, "type": "function", "function": object{"name": "read", "arguments": "{}"}}
		return list{with(say("assistant", reply), object{"tool_calls": list{call}}), with(say("tool", s.labelled("T", size)), object{"tool_call_id": id})}
	}
	if endsTurn {
		step = append(step, s.user(20+s.random.IntN(600)))
	}
	switch {
	case s.waiting != "" || !s.chance(10):
	case s.path == responsesPath:
		step = append(step, say("developer", s.labelled("S", 20)), object{"type": "additional_tools", "role": "developer", "tools": list{}})
	case s.chance(2):
		step = append(step, say("system", s.labelled("S", 20)))
	default:
		step = append(step, say("system", list{object{"type": "tool_removal", "tool": object{"type": "tool_reference", "name": "old"}}}))
	}
	return step
}

func (s *session) nextForMessages(reply, id string, endsTurn bool, size int) list {
	var blocks list
	if s.waiting != "" {
		found := list{object{"type": "web_search_result", "encrypted_content": strings.Repeat("QUJD", 200)}}
		blocks, s.waiting = list{object{"type": "web_search_tool_result", "tool_use_id": s.waiting, "content": found}}, ""
	}
	if blocks = append(blocks, text(reply)); endsTurn {
		return list{say("assistant", blocks)}
	}
	if s.chance(5) {
		s.waiting = "late_" + id
		blocks = append(blocks, object{"type": "server_tool_use", "id": s.waiting, "name": "web_search", "input": object{}})
	}
	blocks, results := append(blocks, toolUse(id)), list{toolResult(id, s.labelled("T", size))}
	if s.chance(25) && size < 1000 {
		blocks = append(blocks, toolUse(id+"b"))
		results = append(results, toolResult(id+"b", list{object{"type": "tool_reference", "tool_name": "rare"}}))
	}
	return list{say("assistant", blocks), say("user", results)}
}
