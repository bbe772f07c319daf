// Package openhands reads the events of the OpenHands application before its SDK, and the output of its evaluations.
//
// Traps:
//   - The whole response, with its usage, is on an action and again on its observation.
//   - A plain message of the agent has no usage of its own. That comes from a list of all calls, or from the growth of a running sum.
//   - A stored session has a file for each event, and also pages that repeat them.
//   - A subagent's events lie between a delegate action and its observation.
package openhands

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/content"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/chat"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// Format reads OpenHands events and evaluation output.
var Format = &build.Format{
	Name:        "openhands",
	Description: "OpenHands events and evaluation output",
	Detect:      detect,
	Owns:        func(s input.Shape) bool { return s.Has("id", "source") || s.Has("history") },
	Read:        read,
	Join:        join,
}

// record is an event, or a run of an evaluation.
type record struct {
	event
	History []event `json:"history"`
	Metrics struct {
		Usages []Usage `json:"token_usages"`
		Costs  Costs   `json:"costs"`
	} `json:"metrics"`
}

type event struct {
	ID          any            `json:"id"`
	Timestamp   string         `json:"timestamp"`
	Source      string         `json:"source"`
	Action      string         `json:"action"`
	Observation string         `json:"observation"`
	Content     any            `json:"content"`
	Args        content.Object `json:"args"`
	Extras      struct {
		Instructions any `json:"repo_instructions"`
		Knowledge    any `json:"microagent_knowledge"`
	} `json:"extras"`
	ToolCall struct {
		ID       string              `json:"tool_call_id"`
		Response chat.LoggedResponse `json:"model_response"`
	} `json:"tool_call_metadata"`
	Metrics struct {
		SoFar *Usage `json:"accumulated_token_usage"`
	} `json:"llm_metrics"`
}

// Usage is the account that OpenHands keeps of a call, or of all calls so far. Its SDK keeps the same.
type Usage struct {
	Model      string      `json:"model"`
	ResponseID string      `json:"response_id"`
	Prompt     input.Count `json:"prompt_tokens"`
	Completion input.Count `json:"completion_tokens"`
	CacheRead  input.Count `json:"cache_read_tokens"`
	CacheWrite input.Count `json:"cache_write_tokens"`
	// Cost is from the list of [Costs].
	Cost float64 `json:"-"`
}

// Costs is the list that stands beside a list of usages.
type Costs []struct {
	Cost float64 `json:"cost"`
}

// Of is the cost of one of n usages. It is 0 unless each has one, since nothing else ties the two lists together.
func (c Costs) Of(i, n int) float64 {
	if len(c) != n {
		return 0
	}
	return max(0, c[i].Cost)
}

// Since is the call that the usage has beyond an earlier sum.
func (u Usage) Since(before Usage) build.Call {
	return build.Call{ID: u.ResponseID, Usage: api.WholePrompt(session.Usage{
		Prompt: (u.Prompt - before.Prompt).Int(), Output: (u.Completion - before.Completion).Int(),
		CacheRead: (u.CacheRead - before.CacheRead).Int(), CacheWrite: (u.CacheWrite - before.CacheWrite).Int(),
		CostUSD: u.Cost,
	})}
}

func detect(s input.Shape) bool {
	isEvent := func(s input.Shape) bool {
		return s.Has("id", "source") && (s.Has("action", "args") || s.Has("observation", "content"))
	}
	return isEvent(s) || isEvent(s.At("history"))
}

// measuredEvent is an event once it has been measured.
type measuredEvent struct {
	src                 *build.Source
	id                  float64
	at                  time.Time
	action, observation string
	// response is the call that the event came from, and reply what the model wrote in it.
	response   *build.Call
	reply      *build.Entry
	knowsCache bool
	// message is the event's own text, where that is sent.
	message *build.Entry
	soFar   *Usage
	// summaryBytes is 0 for a condensation that only forgets.
	summaryBytes int
}

func read(src *build.Source) error {
	var loose []measuredEvent
	scratch := src.NewBuilder("")
	for r := range input.Records[input.OneOrMany[record]](src.File) {
		for i := range r.Items {
			item := &r.Items[i]
			if item.History == nil {
				loose = append(loose, item.measure(scratch, loose))
				continue
			}
			var steps []measuredEvent
			run := src.NewBuilder("")
			for i := range item.History {
				steps = append(steps, item.History[i].measure(run, steps))
			}
			usages := item.Metrics.Usages
			for i := range usages {
				usages[i].Cost = item.Metrics.Costs.Of(i, len(usages))
			}
			finish(steps, usages)
		}
		if r.IsList {
			finish(loose, nil)
			loose, scratch = nil, src.NewBuilder("")
		}
	}
	if len(loose) == 1 {
		src.Hold(loose[0])
		src.Link(filepath.Dir(src.Path))
	} else {
		finish(loose, nil)
	}
	return nil
}

// join assembles the sessions that are stored as a folder with a file for each event.
func join(sources []*build.Source) {
	for _, steps := range build.GroupBy(build.HeldBy[measuredEvent](sources), func(s measuredEvent) string { return filepath.Dir(s.src.Path) }) {
		slices.SortStableFunc(steps, func(a, b measuredEvent) int { return cmp.Compare(a.id, b.id) })
		finish(steps, nil)
	}
}

func (ev *event) measure(b *build.Builder, earlier []measuredEvent) measuredEvent {
	step := measuredEvent{src: b.Src, at: input.ParseTime(ev.Timestamp), action: ev.Action, observation: ev.Observation, soFar: ev.Metrics.SoFar}
	step.id, _ = ev.ID.(float64)
	response := ev.ToolCall.Response.Response
	if response != nil {
		step.response, step.knowsCache = new(response.Call()), response.KnowsCache()
		step.response.Usage = b.Checked(step.response.Usage)
		// An observation repeats the response that is on its action.
		if n := len(earlier); n == 0 || response.ID == "" || earlier[n-1].response == nil ||
			earlier[n-1].response.Identity() != step.response.Identity() {
			step.reply = response.AddReply(b)
		}
	}
	message := func(role estimator.Role, body any) {
		step.message = b.Detached(role)
		step.message.Content(body)
	}
	switch {
	case ev.Action == "condensation":
		step.summaryBytes = len(ev.Args.Str("summary"))
	case ev.Action == "system":
		message(estimator.System, ev.Args["content"])
		step.message.Data(ev.Args["tools"])
	case ev.Action == "message" && ev.Source == "user":
		message(estimator.User, ev.Args["content"])
		urls, _ := ev.Args["image_urls"].([]any)
		for _, url := range urls {
			step.message.Image(content.FirstText(url))
		}
	case ev.Action != "":
		// Before function calling, and for a plain message, the action is all there is of the reply.
		if response == nil && ev.Source == "agent" && !slices.Contains(ownActions, ev.Action) {
			message(estimator.Assistant, []any{ev.Args.Str("thought"), ev.Args.Str("content", "command", "code")})
		}
	case ev.Observation == "" || ev.Observation == "null" || ev.Observation == "agent_state_changed":
	case response == nil && (ev.Observation == "recall" || ev.Observation == "error" || ev.Source == "user"):
		message(estimator.System, []any{ev.Content, ev.Extras.Instructions, ev.Extras.Knowledge})
	default:
		message(estimator.Tool, ev.Content)
		step.message.Answers(ev.ToolCall.ID, ev.Observation == "error")
	}
	return step
}

// ownActions are those that no model asked for.
var ownActions = []string{"null", "recall", "change_agent_state", "condensation", "condensation_request"}

// log matches the steps of a run with its usage.
type log struct {
	*build.Builder
	// usages lists every call in order, where the log has such a list. Those that are taken are cut off.
	usages []Usage
	// held has the id of each response that some step holds, and answered those whose reply is added.
	held map[string]bool
	// heldUsage has their prompts and outputs, by which the list of calls is matched where its ids are others.
	heldUsage map[[2]int]bool
	answered  map[build.Identity]bool
	soFar     Usage
	model     string
	asked     time.Time
}

func finish(steps []measuredEvent, usages []Usage) {
	if len(steps) == 0 {
		return
	}
	src := steps[0].src
	o := &log{Builder: src.NewBuilder(""), usages: usages, held: map[string]bool{}, heldUsage: map[[2]int]bool{}, answered: map[build.Identity]bool{}}
	// OpenHands writes 0 where the provider said nothing of a cache.
	o.CacheUnknown = !slices.ContainsFunc(usages, func(u Usage) bool { return u.CacheRead > 0 })
	for _, step := range slices.Backward(steps) {
		if step.response != nil {
			o.held[step.response.ID], o.model = true, step.response.Model
			o.heldUsage[sizesOf(step.response.Usage)] = step.response.Usage.Prompt > 0
		}
		o.CacheUnknown = o.CacheUnknown && !step.knowsCache && input.OrZero(step.soFar).CacheRead == 0
	}
	agents := []*build.Builder{o.Builder}
	var callers []*build.Builder
	for i := range steps {
		step := &steps[i]
		if n := len(callers); step.observation == "delegate" && n > 0 {
			o.Builder, callers = callers[n-1], callers[:n-1]
		}
		o.add(step)
		if step.action == "delegate" {
			callers, o.Builder = append(callers, o.Builder), src.NewBuilder("")
			o.Subagent = true
			o.CacheUnknown = agents[0].CacheUnknown
			agents = append(agents, o.Builder)
		}
		o.asked, o.soFar = cmp.Or(step.at, o.asked), *cmp.Or(step.soFar, &o.soFar)
	}
	o.addUnanswered()
	for _, b := range agents {
		// A stored session also has pages of its events, which repeat the calls.
		b.MayCopy = true
		b.NameByFirstCall()
		b.FinishBilled()
	}
}

func (o *log) add(step *measuredEvent) {
	// With no ids, an action is what tells of a new response.
	if c := step.response; step.reply != nil && (c.ID != "" && !o.answered[c.Identity()] || c.ID == "" && step.action != "") {
		o.answered[c.Identity()] = true
		o.addUnanswered()
		if len(o.usages) > 0 && (o.usages[0].ResponseID == c.ID || sizesOf(o.usages[0].Since(Usage{}).Usage) == sizesOf(c.Usage)) {
			c.Usage = cmp.Or(c.Usage, o.usages[0].Since(Usage{}).Usage)
			c.Usage.CostUSD, o.usages = o.usages[0].Cost, o.usages[1:]
		}
		c.At = cmp.Or(o.asked, step.at)
		o.model = c.Model
		o.Attach(step.reply).SetCall(*c)
	}
	switch m := step.message; {
	case step.action == "condensation":
		c, _ := o.takeUnanswered()
		compaction := build.Compaction{Summarizer: c.Usage, SummaryBytes: step.summaryBytes}
		if step.summaryBytes == 0 && c.Usage.Prompt == 0 {
			compaction.Kind = session.Pruning
		}
		o.Compacted(compaction)
	case m == nil:
	case step.action == "system" && len(o.Entries) == 0:
		o.Prefix, o.WholePrefix = m, true
	case m.Role == estimator.Assistant:
		c, listed := o.takeUnanswered()
		if step.soFar != nil && !listed && step.soFar.Prompt > o.soFar.Prompt && (o.soFar.Prompt > 0 || !o.HasUsage) {
			c.Usage = step.soFar.Since(o.soFar).Usage
		}
		o.Attach(m).SetCall(c)
	default:
		if step.observation == "error" && step.response == nil {
			c, _ := o.takeUnanswered() // a reply that could not be parsed
			o.Failed(c)
		}
		o.Attach(m)
	}
}

func sizesOf(u session.Usage) [2]int { return [2]int{u.Prompt, u.Output} }

// takeUnanswered takes the next listed call, if no step holds its response.
func (o *log) takeUnanswered() (c build.Call, ok bool) {
	if len(o.usages) > 0 {
		next := o.usages[0]
		if !o.held[next.ResponseID] && !o.heldUsage[sizesOf(next.Since(Usage{}).Usage)] {
			c, ok = next.Since(Usage{}), true
			o.model = cmp.Or(o.model, next.Model)
			o.usages = o.usages[1:]
		}
	}
	c.At, c.Model = o.asked, o.model
	return c, ok
}

// addUnanswered adds the calls that were billed and left no event.
func (o *log) addUnanswered() {
	for c, ok := o.takeUnanswered(); ok; c, ok = o.takeUnanswered() {
		o.Failed(c)
	}
}
