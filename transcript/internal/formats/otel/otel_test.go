package otel_test

import (
	"fmt"
	"testing"

	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestSpans(t *testing.T) {
	span := func(id, parent string, at, prompt, output int, more string) string {
		return fmt.Sprintf(`{"traceID":"t","spanID":%q,"references":[{"spanID":%q}],"startTime":%d,"tags":[`+
			`{"key":"gen_ai.usage.input_tokens","value":%d},{"key":"gen_ai.usage.output_tokens","value":%d}%s]}`,
			id, parent, 1772373600_000000+at*1_000000, prompt, output, more)
	}
	trace := func(spans ...string) string { return `{"traceID":"t","spans":` + logtest.JSONList(spans...) + `}` }
	a, b := span("a", "sum", 0, 900, 10, ""), span("b", "sum", 5, 1000, 20, "")
	for name, files := range map[string]map[string]string{
		"out of order":  {"1": trace(b, a)},
		"exported anew": {"1": trace(a), "2": trace(a, b)},
		"under a sum":   {"1": trace(span("sum", "", 0, 1900, 30, "")), "2": trace(a, b)},
		"three layers":  {"1": trace(a, b, span("a2", "a", 0, 900, 10, ""), span("a3", "a2", 0, 900, 10, ""))},
		"a ring":        {"1": trace(span("a", "b", 0, 900, 10, ""), span("b", "a", 5, 1000, 20, ""))},
		"an embedding":  {"1": trace(a, b, span("e", "", 1, 50, 0, `,{"key":"gen_ai.operation.name","value":"embeddings"}`))},
	} {
		t.Run(name, func(t *testing.T) {
			sessions := logtest.ReadFolder(t, files).Sessions
			logtest.WantSame(t, "sessions", len(sessions), 1)
			logtest.WantSame(t, "prompts", sessions[0].Prompts(), []int{900, 1000})
			logtest.WantSame(t, "seconds", logtest.CallSeconds(sessions[0]), []int{0, 5})
			logtest.WantSame(t, "evidence", sessions[0].Has, session.Evidence{Usage: true, Times: true})
		})
	}

	s := logtest.SessionIn(t, trace(a, span("sum", "", 0, 900, 10, `,{"key":"gen_ai.prompt.0.content","value":"abcd"}`)))
	logtest.WantSame(t, "text that only the outer layer has", s.Messages[0].Bytes, len("abcd"))
	s = logtest.SessionIn(t, trace(span("sum", "", 0, 800, 7, ""), b))
	logtest.WantSame(t, "a call around another call", logtest.RecordedPrompts(s), []int{800, 1000})
}
