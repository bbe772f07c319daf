package policies_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/policies"
)

// This host is written to the manual of the second release, and must keep compiling as it is.
func TestAConversationOfTheSecondReleaseCarriesOn(t *testing.T) {
	type message struct {
		role estimator.Role
		text string
	}
	var history, sent []message
	summaries := 0
	conversation := &policies.Conversation[message]{
		Policy: policies.MustParse("guard-compaction:ratio=0.75"),
		Route:  policies.Route{Window: 8000, Reserve: 500},
		Prefix: estimator.Text(estimator.System, "You are a synthetic agent."),
		Adapter: policies.Adapter[message]{
			Measure: func(m message) policies.Measure { return estimator.Text(m.role, m.text) },
			User:    func(text string) message { return message{estimator.User, text} },
			Clip:    func(m message, limit int) message { return message{m.role, policies.ClipText(m.text, limit)} },
		},
		Send: func(_ context.Context, messages []message) (message, policies.Usage, error) {
			sent = slices.Clone(messages)
			return message{estimator.Assistant, "Done."}, policies.Usage{}, nil
		},
		Summarize: func(context.Context, []message, policies.SummaryRequest) (string, policies.Usage, error) {
			summaries++
			return strings.Repeat("The user asked more numbered questions, and each was answered. ", 10), policies.Usage{}, nil
		},
	}
	saved, err := os.ReadFile("../testdata/v1-f9d4540/conversation.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := conversation.Restore(saved); err != nil {
		t.Fatal(err)
	}

	for turn := range 26 {
		history = append(history, message{estimator.User, fmt.Sprintf("Q%02d ", turn) + strings.Repeat("word ", 200)})
		if turn >= 20 { // the first twenty turns came before the restart
			if _, err := conversation.Call(t.Context(), history, time.Date(2026, 1, 1, 0, 0, turn, 0, time.UTC)); err != nil {
				t.Fatal(err)
			}
		}
		const folded = 29 // as the saved state says
		if turn == 20 && (!strings.Contains(sent[0].text, "Summary 2:") || !slices.Equal(sent[1:], history[folded:])) {
			t.Errorf("sent %d messages, the first being %q; want the saved summary and the last 12", len(sent), sent[0].text)
		}
		history = append(history, message{estimator.Assistant, fmt.Sprintf("A%02d ", turn) + strings.Repeat("word ", 80)})
	}
	// Six turns of 352 tokens take the saved 1,798 to 3,910. That is past 0.75 of the window that was learned, and not of the stated one.
	if summaries != 1 {
		t.Errorf("%d summaries were written, want 1: the learned window of 4,000 must outlive the restart", summaries)
	}
}
