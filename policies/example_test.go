package policies_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"strings"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

// Message stands for your own message type, or your SDK's.
type Message struct {
	Role estimator.Role
	Text string
}

var textAdapter = policies.Adapter[Message]{
	Measure: func(m Message) policies.Measure { return estimator.Text(m.Role, m.Text) },
	User:    func(text string) Message { return Message{estimator.User, text} },
	Clip:    func(m Message, limit int) Message { return Message{m.Role, policies.ClipText(m.Text, limit)} },
}

const systemPrompt = "You are a careful code reviewer."

// question is a user message of about 450 tokens.
var question = Message{estimator.User, strings.Repeat("Please review this change to the parser too. ", 40)}

// chat and summarize stand for your calls to the provider.
func chat(context.Context, []Message) (Message, policies.Usage, error) {
	return Message{estimator.Assistant, "It looks right."}, policies.Usage{}, nil
}

func summarize(context.Context, []Message, policies.SummaryRequest) (string, policies.Usage, error) {
	return "Every change to the parser so far looked right.", policies.Usage{}, nil
}

func ExampleConversation() {
	conversation := &policies.Conversation[Message]{
		Policy:    policies.MustParse("guard-compaction:ratio=0.75"),
		Route:     policies.Route{Window: 4000, Reserve: 500},
		Prefix:    estimator.Text(estimator.System, systemPrompt),
		Adapter:   textAdapter,
		Send:      chat,
		Summarize: summarize,
		OnEvent:   func(e policies.Event) { fmt.Println(e) },
	}
	var history []Message
	for range 10 {
		history = append(history, question)
		reply, err := conversation.Call(context.Background(), history, time.Now())
		if err != nil {
			log.Fatal(err)
		}
		history = append(history, reply)
	}
	// Output: planned compaction at 80% (ratio): 3,182 -> 517 tokens
}

func newConversation() *policies.Conversation[Message] {
	return &policies.Conversation[Message]{
		Route: policies.Route{Window: 4000, Reserve: 500}, Adapter: textAdapter, Send: chat, Summarize: summarize,
	}
}

// chunk stands for an event of your SDK's stream, and openStream for its streamed request.
type chunk struct {
	Text  string
	Usage policies.Usage
}

func openStream(context.Context, []Message) iter.Seq2[chunk, error] {
	return func(yield func(chunk, error) bool) {
		_ = yield(chunk{Text: "It looks "}, nil) && yield(chunk{"right.", policies.Usage{Prompt: 460, Output: 4}}, nil)
	}
}

func ExampleStreamer() {
	ctx, conversation, history := context.Background(), newConversation(), []Message{question}

	streamer := policies.Streamer[Message, chunk]{
		Open:  openStream,
		Usage: func(c chunk, usage *policies.Usage) { *usage = c.Usage },
	}
	for c, err := range streamer.Call(ctx, conversation, history, time.Now()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(c.Text)
	}
	// Output: It looks right.
}

func ExampleConversation_Upkeep() {
	conversation := newConversation()
	conversation.Policy = policies.MustParse("guard-compaction:keep_warm=10m")
	conversation.Route.CacheLifetime = 5 * time.Minute
	conversation.Warm = func(context.Context, []Message) (policies.Usage, error) { return policies.Usage{}, nil }
	ctx, history, start := context.Background(), []Message{question}, time.Now()
	if _, err := conversation.Call(ctx, history, start); err != nil {
		log.Fatal(err)
	}
	// A real host sets a timer for each time, and stops it when the next call comes.
	for at, due := conversation.NextUpkeep(); due; at, due = conversation.NextUpkeep() {
		fmt.Println(at.Sub(start), conversation.Upkeep(ctx, history, at))
	}
	// Output:
	// 4m30s <nil>
	// 9m0s <nil>
}

func ExampleParse() {
	policy, err := policies.Parse("guard-compaction: ratio=70%, keep=10k, summary=warm")
	fmt.Println(policy, err)

	_, err = policies.Parse("guard-compaction:summary=hot")
	fmt.Println(err)
	// Output:
	// guard-compaction:ratio=0.7,keep=10000,summary=warm <nil>
	// policy guard-compaction: summary: unknown value "hot": choose from cold, warm, off, prefix
}

func ExampleStopError() {
	history := []Message{{estimator.User, strings.Repeat("A pasted log line. ", 1000)}}
	_, err := newConversation().Call(context.Background(), history, time.Now())
	if stop, ok := errors.AsType[*policies.StopError](err); ok {
		fmt.Println(stop.Notice())
		fmt.Println("unanswered:", stop.Pending)
	}
	// Output:
	// This conversation no longer fits the model's context window. Your last message was received but not answered. Please start a new session.
	// unanswered: [0]
}

func ExampleConversation_Save() {
	ctx, history := context.Background(), []Message{question, question, question, question, question, question, question, question}
	before := newConversation()
	_, err := before.Call(ctx, history, time.Now())
	fmt.Println("stopped:", errors.Is(err, policies.ErrContextLimit))

	state, err := before.Save() // store it beside the history
	if err != nil {
		log.Fatal(err)
	}
	after := newConversation() // in the next process
	if err := after.Restore(state); err != nil {
		log.Fatal(err)
	}
	_, err = after.Call(ctx, history, time.Now())
	fmt.Println("still stopped:", errors.Is(err, policies.ErrContextLimit))

	after.Route.Window = 1_000_000
	_, err = after.Call(ctx, history, time.Now())
	fmt.Println("on a larger route:", err)
	// Output:
	// stopped: true
	// still stopped: true
	// on a larger route: <nil>
}

func ExamplePlanner() {
	policy := policies.MustParse("guard-compaction")
	policy.Planner = policies.PlannerFunc(func(view policies.View, plan policies.Plan) policies.Plan {
		if view.StartsRun() { // compact early between two tasks, to spare the middle of the next
			plan.Threshold, plan.Reason = view.Window()/2, "between tasks"
		}
		return plan
	})

	conversation := newConversation()
	conversation.Policy = policy
	conversation.OnEvent = func(e policies.Event) { fmt.Printf("%s at %.0f%%\n", e.Reason, 100*e.Fill) }
	var history []Message
	for range 6 {
		history = append(history, question)
		reply, err := conversation.Call(context.Background(), history, time.Now())
		if err != nil {
			log.Fatal(err)
		}
		history = append(history, reply)
	}
	// Output: between tasks at 57%
}
