package transcript_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/internal/names"
	"github.com/ctxbench/ctxbench/transcript/internal/tracefile"
)

// export has the calls from..to of one session. They are an hour apart, and call k has a prompt of 1,000 k.
func export(name string, from, to int) string {
	text := "session,time,model,prompt,output\n"
	for k := from; k <= to; k++ {
		text += fmt.Sprintf("%s,%s,gpt-4.1,%d,10\n", name, logtest.Second(3600*k).Format(time.DateTime), 1000*k)
	}
	return text
}

func sessionsAt(t *testing.T, path string) []*transcript.Session {
	t.Helper()
	in, err := transcript.Read(t.Context(), []string{path}, transcript.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return in.Sessions
}

func TestTracesNeverLoseACall(t *testing.T) {
	const uuid = "0b0e7c1a-52f4-4c8e-9d35-7a61c2f0e9b4"
	rewound := logtest.NewPiScript(uuid).Turns(1, 1)
	fork := rewound.Tip
	before := rewound.Turns(2, 3).String()
	rewound.Tip = fork
	for name, c := range map[string]struct {
		logs    []string
		calls   int
		refused bool
	}{
		"the next day":                 {[]string{export("chat-1", 1, 40), export("chat-1", 41, 43)}, 43, false},
		"the next day, by a random id": {[]string{export(uuid, 1, 40), export(uuid, 41, 43), export(uuid, 41, 44)}, 44, false},
		"both days, after each":        {[]string{export("chat-1", 1, 40), export("chat-1", 41, 43), export("chat-1", 1, 43)}, 43, false},
		"exports that overlap":         {[]string{export("chat-1", 1, 10), export("chat-1", 5, 15)}, 15, false},
		"an older copy":                {[]string{export(uuid, 1, 9), export(uuid, 1, 4)}, 9, false},
		"a rewind":                     {[]string{before, rewound.User("again").Reply(3001, 5).String()}, 4, false},
		"each lacks some":              {[]string{export(uuid, 1, 10), export(uuid, 5, 15)}, 10, true},
	} {
		dir := transcript.TraceDir{Path: t.TempDir()}
		var err error
		for _, log := range c.logs {
			_, err = dir.Update(t.Context(), []string{logtest.FolderOf(t, "log", log)}, transcript.Options{})
		}
		logtest.WantSame(t, fmt.Sprint(name, ": ", err), err != nil, c.refused)
		logtest.WantSame(t, name, logtest.SumTotals(sessionsAt(t, dir.Path)).Calls, c.calls)
	}
}

func TestGuessedNamesCannotBeConfirmed(t *testing.T) {
	s, other := logtest.SessionIn(t, export("owner@example.com", 1, 3)), logtest.SessionIn(t, export("someone else", 1, 5))
	logtest.WantSame(t, "the id owes nothing to the name, nor to later calls", s.ID, other.ID)
	logtest.WantSame(t, "the id of the first release", s.FormerID, names.SessionID("usage", "owner@example.com"))
	logtest.WantSame(t, "the trace has it", strings.Contains(logtest.TraceOf(t, s), s.FormerID), false)

	// A trace of the first release keeps its id, and so its place in a baseline.
	s.ID = s.FormerID
	dir := transcript.TraceDir{Path: logtest.FolderOf(t, tracefile.FileName(s.ID), logtest.TraceOf(t, s))}
	if _, err := dir.Update(t.Context(), []string{logtest.FolderOf(t, "log", export("owner@example.com", 1, 5))}, transcript.Options{}); err != nil {
		t.Fatal(err)
	}
	traced := sessionsAt(t, dir.Path)
	logtest.WantSame(t, "traces", []any{len(traced), traced[0].ID, len(traced[0].Calls)}, []any{1, s.FormerID, 5})
}

func TestUpdateReadsOnlyWhatItMust(t *testing.T) {
	large, parent := logtest.NewPiScript("large", logtest.Fields{"timestamp": logtest.Second(-9)}), logtest.NewPiScript("parent").Turns(1, 3)
	large.Clock = 9000
	logs := logtest.FolderOf(t, "large", large.Turns(1, 150).String(), "parent", parent.String())
	dir := transcript.TraceDir{Path: t.TempDir()}
	index := t.TempDir()
	update := func() (read int64, done transcript.Updated) {
		t.Helper()
		settle()
		got, err := dir.Update(t.Context(), []string{logs}, transcript.Options{IndexDir: index, Progress: func(bytes, _ int64) { read = bytes }})
		if err != nil {
			t.Fatal(err)
		}
		return read, *got
	}
	update()
	read, done := update()
	logtest.WantSame(t, "with no change", []any{read, done}, []any{int64(0), transcript.Updated{Current: 2}})

	_, err := dir.Update(t.Context(), []string{logs}, transcript.Options{IndexDir: index, Since: logtest.Second(1_000_000)})
	if err == nil || !strings.Contains(err.Error(), "the last of 2026-01-01, outside the dates") {
		t.Errorf("with dates that select no log: %v", err)
	}

	fork := parent.Fork("fork").Turns(4, 4).String()
	if err := os.WriteFile(filepath.Join(logs, "fork"), []byte(fork), 0o600); err != nil {
		t.Fatal(err)
	}
	read, done = update()
	logtest.WantSame(t, "a fork, alone and then with its parent", []any{read, done}, []any{int64(len(fork + fork + parent.String())), transcript.Updated{Written: 1, Current: 2}})
	logtest.WantSame(t, "calls", logtest.SumTotals(sessionsAt(t, dir.Path)).Calls, 150+3+1)

	if err := os.RemoveAll(dir.Path); err != nil {
		t.Fatal(err)
	}
	_, done = update()
	logtest.WantSame(t, "after the traces were deleted", done, transcript.Updated{Written: 3})
}

func TestSelectingByDate(t *testing.T) {
	logs := logtest.FolderOf(t, "1", export("a", 1, 30), "2", export("b", 24, 25), "3", export("c", 48, 49),
		"trace", logtest.TraceOf(t, fullSession()))
	in, err := transcript.Read(t.Context(), []string{logs}, transcript.Options{Since: logtest.Second(24 * 3600), Until: logtest.Second(48 * 3600)})
	if err != nil {
		t.Fatal(err)
	}
	logtest.WantSame(t, "prompts", logtest.PromptsOf(in), [][]int{{24_000, 25_000}})
	logtest.WantSame(t, "skips", logtest.SkipsOf(in), []string{"1:0 unselected", "3:0 unselected", "trace:0 unselected"})
}

func updateWith(t *testing.T, dir transcript.TraceDir, paths ...string) {
	t.Helper()
	if _, err := dir.Update(t.Context(), paths, transcript.Options{}); err != nil {
		t.Fatal(err)
	}
}

func TestTraceIsWrittenAgainAfterDamageOrAnEdit(t *testing.T) {
	logs := logtest.FolderOf(t, "log", logtest.NewPiScript("s").Turns(1, 150).String())
	dir := transcript.TraceDir{Path: t.TempDir()}
	opts := transcript.Options{IndexDir: t.TempDir()}
	update := func() transcript.Updated {
		settle()
		done, err := dir.Update(t.Context(), []string{logs}, opts)
		if err != nil {
			t.Fatal(err)
		}
		return *done
	}
	update()
	trace := sessionsAt(t, dir.Path)[0].File
	for _, edit := range [][3]string{
		{trace, `{"role":"user"`, `{"role";"user"`},
		{trace, `"prompt":4000`, `"prompt":4001`},
		{filepath.Join(logs, "log"), `"output":1000`, `"output":1001`},
	} {
		path := edit[0]
		info, _ := os.Stat(path)
		text := strings.Replace(logtest.FileText(t, path), edit[1], edit[2], 1)
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, info.ModTime(), info.ModTime())); err != nil {
			t.Fatal(err)
		}
		logtest.WantSame(t, edit[2], update(), transcript.Updated{Written: 1})
	}
}

func TestForkKeepsOneTraceWhenItsParentIsAdded(t *testing.T) {
	parent := logtest.NewPiScript("parent").Turns(1, 3)
	logs := logtest.FolderOf(t, "parent", parent.String(), "fork", parent.Fork("fork").Turns(4, 5).String())
	dir := transcript.TraceDir{Path: t.TempDir()}
	updateWith(t, dir, filepath.Join(logs, "fork"))
	updateWith(t, dir, logs)
	logtest.WantSame(t, "calls", logtest.SumTotals(sessionsAt(t, dir.Path)).Calls, 3+2)
}

func TestPrivateModelsStayApart(t *testing.T) {
	dir := transcript.TraceDir{Path: t.TempDir(), TagFile: filepath.Join(t.TempDir(), "tags")}
	var files []string
	for i, model := range []string{"wombatcorp-big", "wombatcorp-small", "wombatcorp-big"} {
		log := strings.ReplaceAll(export(fmt.Sprint("chat-", i), 10*i+1, 10*i+3), "gpt-4.1", model)
		files = append(files, strconv.Itoa(i), log)
		updateWith(t, dir, logtest.FolderOf(t, "log", log))
	}
	for _, path := range []string{logtest.FolderOf(t, files...), dir.Path} {
		byFirstPrompt := map[int]string{}
		for _, s := range sessionsAt(t, path) {
			byFirstPrompt[s.Calls[0].Usage.Prompt] = s.Calls[0].Model
			logtest.WantSame(t, "a trace names the model", strings.Contains(logtest.TraceOf(t, s), "wombat"), false)
		}
		big, small := byFirstPrompt[1000], byFirstPrompt[11_000]
		logtest.WantSame(t, "names", slices.Sorted(slices.Values([]string{big, small})), []string{"1/private", "2/private"})
		logtest.WantSame(t, "the same model has the same name", byFirstPrompt[21_000], big)
	}
}
