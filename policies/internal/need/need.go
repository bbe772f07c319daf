// Package need predicts how often an old message will be needed again.
//
// A message is needed when a later tool call uses an identifier, such as a path or a symbol, that it holds.
// The rate of that is a power law in the message's size and age, with its own figures for each class of message.
// Whether a file was read or edited again, and the turns and pauses since, predicted nothing more.
//
// To fit the figures again, on the public traces:
//
//	go test ./policies/internal/need -run Fitted -update
package need

import (
	"math"
	"sync"

	"github.com/ctxbench/ctxbench/estimator"
)

// class is a sort of message, as far as need goes.
type class int

// The classes. prose and call are replies, without and with tool calls. The others are tool results.
const (
	prose class = iota
	call
	read
	search
	shell
	report
	receipt
	other
	classes
)

// classOf classifies a reply or a tool result. What a harness adds counts as a result of unknown kind.
func classOf(m *estimator.Measure) class {
	switch {
	case m.Role == estimator.Assistant && m.ArgumentBytes == 0:
		return prose
	case m.Role == estimator.Assistant:
		return call
	case m.Error, m.Kind == estimator.KindEdit, m.Kind == estimator.KindPlan:
		return receipt
	case m.Kind == estimator.KindRead:
		return read
	case m.Kind == estimator.KindSearch:
		return search
	case m.Kind == estimator.KindShell:
		return shell
	case m.Kind == estimator.KindAgent:
		return report
	default:
		return other
	}
}

// Law is how often a message of one class is needed.
type Law struct {
	// Rate is the needs in a call, for a message of 1,000 bytes at an age of 30 calls.
	Rate float64
	// Size and Age are the powers with which that grows.
	Size, Age float64
}

// Recent is the age, in calls, up to which a message is always kept. The fit leaves such messages out.
const Recent = 5

// Model has a law for each class.
type Model [classes]Law

// Rate is how many times a call a message is expected to be needed. Its age counts the calls that have sent it.
func (model *Model) Rate(m *estimator.Measure, age int) float64 {
	law := &model[classOf(m)]
	logSize, logAge := logs(m, age)
	return law.Rate * math.Exp(law.Size*logSize+law.Age*logAge)
}

// logs measures size and age from a usual message, where the fit is surest.
func logs(m *estimator.Measure, age int) (logSize, logAge float64) {
	return sizeLogs().of(max(1, m.Bytes)), ageLogs().of(age)
}

var (
	sizeLogs = sync.OnceValue(func() *logTable { return newLogTable(1000, 4096) })
	ageLogs  = sync.OnceValue(func() *logTable { return newLogTable(30, 512) })
)

// logTable has the logarithms of small whole numbers over a usual one. They are most of the cost of a rate.
type logTable struct {
	usual float64
	logs  []float64
}

func newLogTable(usual float64, size int) *logTable {
	t := &logTable{usual: usual}
	for n := range size {
		t.logs = append(t.logs, t.of(n))
	}
	return t
}

func (t *logTable) of(n int) float64 {
	if 0 <= n && n < len(t.logs) {
		return t.logs[n]
	}
	return math.Log(float64(n) / t.usual)
}
