package logtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// TryText reads lines as standard input. Anything skipped is an error.
func TryText(t testing.TB, lines ...string) ([]*session.Session, error) {
	in, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: strings.NewReader(strings.Join(lines, "\n")), Strict: true})
	if err != nil {
		return nil, err
	}
	return in.Sessions, nil
}

// SessionsIn is TryText for input that must be read.
func SessionsIn(t testing.TB, lines ...string) []*session.Session {
	t.Helper()
	sessions, err := TryText(t, lines...)
	if err != nil {
		t.Fatal(err)
	}
	return sessions
}

// SessionIn is SessionsIn for input that holds one session.
func SessionIn(t testing.TB, lines ...string) *session.Session {
	t.Helper()
	sessions := SessionsIn(t, lines...)
	if len(sessions) != 1 {
		t.Fatalf("%d sessions, want 1", len(sessions))
	}
	return sessions[0]
}

// WantRefusal wants an error that has all the words.
func WantRefusal(t *testing.T, text string, words ...string) {
	t.Helper()
	_, err := TryText(t, text)
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one with %q", err, word)
		}
	}
}

// WantSame compares two values, but for the File of a session.
func WantSame[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(session.Session{}, "File"), cmpopts.IgnoreUnexported(transcript.Input{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// TraceOf is the trace of a session.
func TraceOf(t testing.TB, s *session.Session) string {
	t.Helper()
	var trace strings.Builder
	if err := transcript.WriteTrace(&trace, s); err != nil {
		t.Fatal(err)
	}
	return trace.String()
}

// AsTraced takes out of a session what no trace holds, and returns it.
func AsTraced(s *session.Session) *session.Session {
	s.FormerID = ""
	s.PrivateModels = nil
	s.Start = time.Time{}
	for i := range s.Messages {
		s.Messages[i].Tool = ""
	}
	return s
}

// MessageSizes lists the true sizes.
func MessageSizes(s *session.Session) (sizes []int) {
	for _, m := range s.Messages {
		sizes = append(sizes, m.Size)
	}
	return sizes
}

// RolesOf spells the messages with a letter each: user, assistant, tool, system.
func RolesOf(s *session.Session) (roles string) {
	for _, m := range s.Messages {
		roles += m.Role.String()[:1]
	}
	return roles
}

// CallSeconds lists when each call was sent.
func CallSeconds(s *session.Session) []int {
	return EachCall(s, func(c session.Call) int { return int(c.At / time.Second) })
}

// ReadFolder reads files, given by name, from a folder of their own.
func ReadFolder(t *testing.T, files map[string]string) *transcript.Input {
	t.Helper()
	var pairs []string
	for name, text := range files {
		pairs = append(pairs, name, text)
	}
	in, err := transcript.Read(t.Context(), []string{FolderOf(t, pairs...)}, transcript.Options{Strict: true})
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// CheckSizes holds a session's sizes against its recorded usage.
func CheckSizes(t testing.TB, s *session.Session) {
	t.Helper()
	if err := s.Validate(); err != nil {
		t.Fatal(err)
	}
	prompts := s.Prompts()
	exactUntil := len(s.Calls)
	for _, c := range s.Compactions {
		exactUntil = min(exactUntil, c.Call)
		if c.Call > 0 && c.Call < len(prompts) && prompts[c.Call] < prompts[c.Call-1] {
			t.Errorf("the undone prompt falls from %d to %d at the compaction before call %d", prompts[c.Call-1], prompts[c.Call], c.Call)
		}
	}
	for i, c := range s.Calls[:exactUntil] {
		if c.Usage.Prompt > 0 && prompts[i] != c.Usage.Prompt {
			t.Fatalf("call %d: the sizes give a prompt of %d, and %d was recorded", i, prompts[i], c.Usage.Prompt)
		}
	}
}

// SumTotals adds up sessions.
func SumTotals(sessions []*session.Session) (sum session.Totals) {
	for _, s := range sessions {
		sum.Add(s.Totals())
	}
	return sum
}

// RecordedPrompts lists the prompts that the usage gives.
func RecordedPrompts(s *session.Session) []int {
	return EachCall(s, func(c session.Call) int { return c.Usage.Prompt })
}

// FolderOf writes files, given as name and content in turn.
func FolderOf(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, filepath.FromSlash(files[i]))
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// InputOf reads a folder of such files, and checks every session against its usage.
func InputOf(t testing.TB, files ...string) *transcript.Input {
	t.Helper()
	in, err := transcript.Read(t.Context(), []string{FolderOf(t, files...)}, transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range in.Sessions {
		CheckSizes(t, s)
	}
	return in
}

// OnlySession reads a log that must give one session, and no skip.
func OnlySession(t testing.TB, log fmt.Stringer) *session.Session {
	t.Helper()
	in := InputOf(t, "log.jsonl", log.String())
	if len(in.Sessions) != 1 || len(in.Skipped) > 0 {
		t.Fatalf("%d sessions and skips %v, want one session alone", len(in.Sessions), in.Skipped)
	}
	return in.Sessions[0]
}

// SkipsOf spells each skip as "file:line kind".
func SkipsOf(in *transcript.Input) (skips []string) {
	for _, s := range in.Skipped {
		skips = append(skips, fmt.Sprintf("%s:%d %s", filepath.Base(s.File), s.Line, s.Kind))
	}
	return skips
}

// EachCall lists something of each call.
func EachCall[T any](s *session.Session, get func(session.Call) T) (values []T) {
	for _, c := range s.Calls {
		values = append(values, get(c))
	}
	return values
}

// PromptsOf lists the true prompts of each session.
func PromptsOf(in *transcript.Input) (prompts [][]int) {
	for _, s := range in.Sessions {
		prompts = append(prompts, s.Prompts())
	}
	return prompts
}
