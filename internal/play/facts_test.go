package play

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/estimator"
)

func TestADriverLearnsTheTimeAndEachResultsKindAndFile(t *testing.T) {
	s := recording("UATATATATA")
	for i := range s.Calls {
		s.Calls[i].At = time.Duration(i) * 90500 * time.Millisecond
	}
	s.Messages[2].Kind, s.Messages[4].Kind, s.Messages[6].Kind, s.Messages[8].Kind = estimator.KindRead, estimator.KindShell, estimator.KindEdit, estimator.KindRead
	s.Messages[6].SameFile, s.Messages[8].SameFile = 4, 2

	p := play(t, s, Options{})
	turn := p.do(http.MethodGet, "/turn", "")
	if got := turn.Header().Get("Ctxbench-Time"); got != "0" {
		t.Errorf("the first turn comes at %q", got)
	}
	history := []object{say("user", turn.Body.String())}
	for i, want := range [][3]string{{"90.5", "read", "file2"}, {"181", "shell", ""}, {"271.5", "edit", "file2"}, {"362", "read", "file2"}} {
		reply := p.expect(p.call(history), http.StatusOK)
		result := p.do(http.MethodGet, "/result?id="+strconv.Itoa(2*i+2), "")
		header := result.Header()
		if got := [3]string{header.Get("Ctxbench-Time"), header.Get("Ctxbench-Tool-Kind"), header.Get("Ctxbench-File")}; got != want {
			t.Errorf("result %d: got %q, want %q", i+1, got, want)
		}
		history = append(history, reply.reply(),
			object{"role": "tool", "tool_call_id": reply.get("choices.0.message.tool_calls.0.id"), "content": result.Body.String()})
	}
}

func TestASummaryThatIsAllowedTooLittleStopsForItsLimit(t *testing.T) {
	p := play(t, recording("UAUA"), Options{})
	history := append(p.turns(nil, 1), say("user", "Summarize the conversation above."))
	p.expect(p.post(chatPath, object{"messages": history, "max_tokens": 399}), http.StatusOK,
		"choices.0.finish_reason", "length", "usage.completion_tokens", 399)
	p.expect(p.post(chatPath, object{"messages": history, "max_tokens": 400}), http.StatusOK,
		"choices.0.finish_reason", "stop", "usage.completion_tokens", 400)
}
