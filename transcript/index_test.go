package transcript_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ctxbench/ctxbench/internal/corpus"
	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
)

// indexed is a folder of logs with an index of its own.
type indexed struct {
	t           *testing.T
	logs, index string
}

// newIndexed writes files, given as name and content in turn, and a stray one that makes the folder large enough for an index.
func newIndexed(t *testing.T, files ...string) *indexed {
	t.Helper()
	logs := logtest.FolderOf(t, append(files, "stray", strings.Repeat("\x00", 1<<20))...)
	return &indexed{t, logs, filepath.Join(t.TempDir(), "index")}
}

func (x *indexed) path(name string) string { return filepath.Join(x.logs, filepath.FromSlash(name)) }

func (x *indexed) must(err error) {
	x.t.Helper()
	if err != nil {
		x.t.Fatal(err)
	}
}

func (x *indexed) write(name, text string) {
	x.t.Helper()
	x.must(errors.Join(os.MkdirAll(filepath.Dir(x.path(name)), 0o700), os.WriteFile(x.path(name), []byte(text), 0o600)))
}

// editUnseen replaces text by other text of the same length, and puts the time of modification back.
func (x *indexed) editUnseen(name, old, text string) {
	x.t.Helper()
	info, err := os.Stat(x.path(name))
	x.must(err)
	x.write(name, strings.Replace(logtest.FileText(x.t, x.path(name)), old, text, 1))
	x.must(os.Chtimes(x.path(name), info.ModTime(), info.ModTime()))
}

// settle waits until the index trusts the stamps of the files that were just written.
func settle() { time.Sleep(25 * time.Millisecond) }

// check reads with the index and without, wants the same answer, and returns how many bytes it read with the index.
func (x *indexed) check(what string, opts transcript.Options, paths ...string) (read int64) {
	x.t.Helper()
	if paths == nil {
		paths = []string{x.logs}
	}
	settle()
	want, wantErr := transcript.Read(x.t.Context(), paths, opts)
	opts.IndexDir, opts.Progress = x.index, func(done, _ int64) { read = done }
	got, err := transcript.Read(x.t.Context(), paths, opts)
	if fmt.Sprint(err) != fmt.Sprint(wantErr) {
		x.t.Fatalf("%s: with the index the error is %v, and without it %v", what, err, wantErr)
	}
	if got != nil && !opts.IndexText && !reflect.DeepEqual(want, got) {
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(transcript.Input{})); diff != "" {
			x.t.Fatalf("%s: the index changes the answer (-without +with):\n%s", what, diff)
		}
	}
	return read
}

// wantRead is check for a read of the named files and no others.
func (x *indexed) wantRead(what string, opts transcript.Options, names ...string) {
	x.t.Helper()
	var want int64
	for _, name := range names {
		info, err := os.Stat(x.path(name))
		x.must(err)
		want += info.Size()
	}
	logtest.WantSame(x.t, what+": bytes read", x.check(what, opts), want)
}

// files lists those of the index.
func (x *indexed) files() []string {
	paths, _ := filepath.Glob(filepath.Join(x.index, "*"))
	return paths
}

func (x *indexed) stored() []byte {
	x.t.Helper()
	logtest.WantSame(x.t, "files of the index", len(x.files()), 1)
	data, err := os.ReadFile(x.files()[0])
	x.must(err)
	return data
}

// piLog is a log that has no call in common with that of another number.
func piLog(number, turns int) *logtest.PiScript {
	log := logtest.NewPiScript(fmt.Sprint("log ", number), logtest.Fields{"timestamp": logtest.Second(100_000 * number)})
	log.Clock = 100_000 * number
	return log.Turns(1, turns)
}

var plain, counted = transcript.Options{}, transcript.Options{CountTokens: true}

func TestIndexReadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	parent := piLog(2, 3)
	x := newIndexed(t, "a", piLog(1, 3).String(), "parent", parent.String())
	x.wantRead("at first", plain, "a", "parent", "stray")
	x.wantRead("with no change", plain)

	x.write("a", piLog(1, 4).String())
	x.wantRead("a log that grew", plain, "a")
	x.editUnseen("a", `"output":1000`, `"output":1001`)
	x.wantRead("an edit that keeps the size and the time", plain, "a")
	x.must(os.Rename(x.path("a"), x.path("b")))
	x.wantRead("a new name", plain, "b")

	x.write("fork", parent.Fork("fork").Turns(4, 4).String())
	x.wantRead("a fork, alone and then with its parent", plain, "fork", "fork", "parent")
	x.wantRead("with no change", plain)
	x.must(os.Remove(x.path("parent")))
	x.wantRead("the fork has its parent's calls again", plain, "fork")

	x.wantRead("dates", transcript.Options{Since: logtest.Second(150_000)})
	x.wantRead("dates that select nothing", transcript.Options{Until: logtest.Second(0)})
	x.wantRead("projects, strictly", transcript.Options{Projects: true, Strict: true})
	logtest.WantSame(t, "some of the files by name", x.check("by name", plain, x.path("stray"), x.path("b")), 0)
	x.wantRead("names", transcript.Options{Names: true}, "b", "fork", "stray")
	x.wantRead("text", transcript.Options{IndexText: true}, "b", "fork", "stray")
}

func TestIndexServesAFolderWithinItsOwn(t *testing.T) {
	t.Parallel()
	x := newIndexed(t, "inner/a", piLog(1, 150).String(), "b", piLog(2, 1).String())
	x.check("all", plain)
	logtest.WantSame(t, "bytes read", x.check("a part", plain, x.path("inner")), 0)
	x.write("inner/c", piLog(3, 1).String())
	x.check("a part that changed", plain, x.path("inner"))
	x.wantRead("all again", plain)
}

func TestIndexSharesBetweenReadsWithAndWithoutCounts(t *testing.T) {
	t.Parallel()
	x := newIndexed(t, "usage", piLog(1, 3).String(), "no usage", logtest.Sample(t, "message-list.json"), "trace", logtest.TraceOf(t, fullSession()))
	x.check("at first", counted)
	x.wantRead("counts are dropped, unless they gave the sizes", plain, "no usage")
	x.wantRead("both are kept", counted)
	x.wantRead("both are kept", plain)

	x.must(os.RemoveAll(x.index))
	x.check("at first", plain)
	x.wantRead("only text needs counting", counted, "usage", "no usage")
	x.wantRead("both are kept", plain)
}

func TestIndexNoticesAFolderThatIsSwapped(t *testing.T) {
	t.Parallel()
	log := piLog(1, 3).String()
	x := newIndexed(t, "now/log", log, "next/log", strings.Replace(log, `"output":1000`, `"output":1001`, 1))
	paths := []string{x.path("stray"), x.path("now")}
	x.must(os.Rename(x.path("next"), filepath.Join(x.logs, "..", "next")))
	x.write("stray", piLog(2, 150).String())
	x.check("at first", plain, paths...)
	x.must(errors.Join(os.RemoveAll(x.path("now")), os.Rename(filepath.Join(x.logs, "..", "next"), x.path("now"))))
	logtest.WantSame(t, "bytes read", x.check("swapped", plain, paths...), int64(len(log)))
}

func TestIndexAndALogThatGrowsWhileItIsRead(t *testing.T) {
	t.Parallel()
	for _, appendAt := range []int64{1, 1 << 20} {
		before, after := piLog(1, 150).String(), piLog(1, 151).String()
		x := newIndexed(t)
		x.write("stray", before)
		settle()
		var once sync.Once
		_, err := transcript.Read(t.Context(), []string{x.logs}, transcript.Options{IndexDir: x.index, Progress: func(done, _ int64) {
			if done >= appendAt {
				once.Do(func() {
					file, err := os.OpenFile(x.path("stray"), os.O_APPEND|os.O_WRONLY, 0)
					if err == nil {
						_, err = file.WriteString(after[len(before):])
					}
					if err := errors.Join(err, file.Close()); err != nil {
						t.Error(err)
					}
				})
			}
		}})
		x.must(err)
		logtest.WantSame(t, "bytes read", x.check("after it grew", plain), int64(len(after)))
	}
}

func TestIndexAndADatabaseWithAJournal(t *testing.T) {
	t.Parallel()
	x := newIndexed(t)
	db := logtest.NewDatabase(t, x.logs, "sessions.db", `PRAGMA journal_mode=WAL; CREATE TABLE sessions (id, working_dir, created_at);
		CREATE TABLE messages (session_id, role, created_timestamp, content_json, metadata_json); INSERT INTO sessions VALUES ('s', '/w', '')`)
	addCall := func(prompt int) {
		db.Insert("messages", "s", "user", prompt, `[{"type":"text","text":"Go."}]`, nil)
		db.Insert("messages", "s", "assistant", prompt, `[{"type":"text","text":"Done."}]`, fmt.Sprintf(`{"usage":{"inputTokens":%d,"outputTokens":9}}`, prompt))
	}
	// The files beside the database are left out, since reading it may touch them.
	x.write("stray", piLog(1, 150).String())
	paths := []string{x.path("stray"), db.Path}
	addCall(9000)
	x.check("at first", plain, paths...)
	logtest.WantSame(t, "a commit may be under way, so it is read", x.check("at once", plain, paths...) > 0, true)
	time.Sleep(2 * time.Second)
	x.check("when it has settled", plain, paths...)
	logtest.WantSame(t, "bytes read", x.check("with no change", plain, paths...), 0)
	addCall(9100)
	logtest.WantSame(t, "it is read when only its journal changed", x.check("a new row", plain, paths...) > 0, true)
	db.Run("PRAGMA wal_checkpoint(TRUNCATE)")
	x.check("after a checkpoint", plain, paths...)
	logtest.WantSame(t, "prompts", sessionsAt(t, db.Path)[0].Prompts(), []int{9000, 9100})
}

func TestDamagedIndexIsWrittenAgain(t *testing.T) {
	t.Parallel()
	x := newIndexed(t, "a", piLog(1, 3).String())
	x.check("at first", plain)
	sound := x.stored()
	damaged := [][]byte{nil, sound[:7], sound[:8], sound[:len(sound)/2], sound[:len(sound)-1], append(slices.Clone(sound), 0), make([]byte, len(sound))}
	for at := 0; at < len(sound); at += len(sound) / 12 {
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << (at % 8)
		damaged = append(damaged, flipped)
	}
	for i, data := range damaged {
		x.must(os.WriteFile(x.files()[0], data, 0o600))
		x.wantRead(fmt.Sprint("damage ", i), plain, "a", "stray")
	}
	x.wantRead("once it is mended", plain)
}

func TestIndexThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	x := newIndexed(t, "a", piLog(1, 3).String())
	x.must(os.WriteFile(x.index, []byte("a file in the place of the folder"), 0o600))
	for range 2 {
		x.wantRead("without an index", plain, "a", "stray")
	}
}

func TestIndexAmongTheLogsIsNoInput(t *testing.T) {
	t.Parallel()
	x := newIndexed(t, "a", piLog(1, 3).String())
	x.index = x.path("cache")
	x.check("at first", plain)
	x.wantRead("again", plain)
	in, err := transcript.Read(t.Context(), []string{x.logs}, plain)
	x.must(err)
	logtest.WantSame(t, "files", []int{in.Files, len(x.files())}, []int{2, 1})
}

func TestLittleInputAndPipesLeaveNoIndex(t *testing.T) {
	t.Parallel()
	x := newIndexed(t, "a", piLog(1, 3).String())
	x.check("a small log", plain, x.path("a"))
	_, err := transcript.Read(t.Context(), []string{x.logs, "-"}, transcript.Options{IndexDir: x.index, Stdin: strings.NewReader(piLog(2, 3).String())})
	x.must(err)
	logtest.WantSame(t, "files", x.files(), nil)
}

func TestRunsAtOnceShareAnIndex(t *testing.T) {
	t.Parallel()
	x := newIndexed(t, slices.Concat(families(t)["pi"], families(t)["codex"])...)
	var runs sync.WaitGroup
	for run := range 6 {
		runs.Go(func() {
			opts := transcript.Options{CountTokens: run%2 == 0}
			want, _ := transcript.Read(t.Context(), []string{x.logs}, opts)
			opts.IndexDir = x.index
			for range 10 {
				got, err := transcript.Read(t.Context(), []string{x.logs}, opts)
				logtest.WantSame(t, fmt.Sprint("with the error ", err), got, want)
				files := x.files()
				for _, path := range files[:min(run%3, len(files))] {
					_ = os.Remove(path) // as a user may, at any time
				}
			}
		})
	}
	runs.Wait()
	x.check("afterwards", plain)
	x.wantRead("afterwards", plain)
	x.stored()
}

func TestIndexIsPrivateAndHoldsNoText(t *testing.T) {
	t.Parallel()
	const canary = "canary_7f3a"
	text := "see /srv/" + canary + "/main.go now"
	claude := logtest.NewClaudeScript()
	claude.Common["cwd"], claude.Common["gitBranch"], claude.Common["sessionId"] = "/srv/"+canary, canary, canary
	claude.User(text).Block("m1", logtest.ClaudeUsage(5000, 50), logtest.Fields{"type": "thinking", "thinking": text}).
		Block("m1", logtest.ClaudeUsage(5000, 50), logtest.Fields{"type": "tool_use", "id": canary, "name": "Read", "input": logtest.Fields{"file_path": text, canary: 1}}).
		User([]logtest.Fields{{"type": "tool_result", "tool_use_id": canary, "content": "Error: " + text, "is_error": true}}).
		Block("m2", logtest.ClaudeUsage(5100, 50), logtest.TextBlock(text)).
		Record(logtest.Fields{"type": "assistant", "isApiErrorMessage": true, "message": logtest.Fields{"content": []logtest.Fields{logtest.TextBlock(text)}}}).
		Record(logtest.Fields{"type": text}).
		Record(logtest.Fields{"type": "assistant", "message": logtest.Fields{"usage": text}})
	files := []string{
		"claude", claude.String() + text + "\n" + `{"cut":"` + text,
		"rows", export(canary, 1, 3) + canary + ",2026-01-01 09:00:00,gpt-4.1," + canary + ",1\n",
		"dates", export(canary, 1, 3) + canary + "," + canary + ",gpt-4.1,5,1\n",
		"prose", text,
	}
	for name, sample := range sampleFiles(t) {
		files = append(files, name, regexp.MustCompile(`\b(tea|prices|shop)\b`).ReplaceAllString(sample, canary))
	}
	x := newIndexed(t, files...)
	for _, opts := range []transcript.Options{{Names: true}, {IndexText: true}, {Projects: true}, counted} {
		x.check("reading", opts)
	}
	x.wantRead("all but the file that is refused is stored", counted, "dates")
	logtest.WantSame(t, "the index has the skips", bytes.Contains(x.stored(), []byte("not valid JSON")), true)
	logtest.WantSame(t, "the index has the canary", bytes.Contains(x.stored(), []byte("7f3a")), false)

	for path, want := range map[string]fs.FileMode{x.index: 0o700, x.files()[0]: 0o600} {
		if info, err := os.Stat(path); runtime.GOOS != "windows" && (err != nil || info.Mode().Perm() != want) {
			t.Errorf("%s: %v, %v; want the mode %v", path, info.Mode(), err, want)
		}
	}
}

// families has sets of files that bear on each other, in every way that there is. Each is given as name and content in turn.
func families(t *testing.T) map[string][]string {
	const uuid = "0b0e7c1a-52f4-4c8e-9d35-7a61c2f0e9b4"
	traceOfLast := func(files ...string) string {
		sessions := logtest.InputOf(t, files...).Sessions
		return logtest.TraceOf(t, sessions[len(sessions)-1])
	}
	parent := piLog(1, 3)
	older := parent.String()
	fork := parent.Fork("fork").Turns(4, 5).String()

	claude := logtest.NewClaudeScript().User("Go.").Reply(9000, 100).User("On.").Reply(9200, 100)
	other := logtest.NewClaudeScript()
	other.Common["sessionId"], other.Clock = "other", 50
	other.User("Go.").Reply(7000, 100)
	notes := func(session string) string {
		log := logtest.NewClaudeScript()
		log.Common = logtest.Fields{"sessionId": session, "isSidechain": true, "agentId": "model-calls"}
		came := logtest.Fields{"type": "model_call", "came": logtest.Fields{"usage": logtest.ClaudeUsage(300, 50)}}
		return log.Record(logtest.Fields{"type": "attachment", "attachment": came}).String()
	}

	page := func(header logtest.Fields, first, prompt int) string {
		c := &logtest.CodexScript{Total: 1000 * first}
		c.Clock = first
		c.Record("session_meta", header).Record("turn_context", logtest.Fields{"model": "gpt-5.4"}).Turn(1000, prompt, 1000, 0)
		for i, line := range c.Lines {
			c.Lines[i] = fmt.Sprintf(`{"ordinal":%d,%s`, first+i, line[1:])
		}
		return c.String()
	}
	base := logtest.Fields{"thread_id": "a", "end_ordinal_exclusive": 7}
	thread := page(logtest.Fields{"id": "a"}, 0, 11_000)

	namesake := func(first int) string {
		log := logtest.NewPiScript(uuid)
		log.Clock = 100 * first
		return log.Turns(first, first+2).String()
	}
	alike := func(name string) string { return logtest.NewPiScript(name).User(name).Reply(2000, 10).String() }
	const liveHeader, user, reply = `{"ctxbench_trace":1}`, `{"role":"user","bytes":400}`, `{"role":"assistant","bytes":40}`
	live := func(prompt int, history ...string) string {
		if len(history) > 0 {
			history = append([]string{fmt.Sprintf(`{"resume":{"messages":%d}}`, len(history))}, history...)
		}
		return strings.Join(slices.Concat([]string{liveHeader}, history, []string{user, fmt.Sprintf(`{"call":{"prompt":%d}}`, prompt), reply}), "\n")
	}
	question, answer := logtest.ChatText("user", "Why?"), logtest.ChatText("assistant", "So.")
	trajectory := func(next string, prompt int) string {
		return fmt.Sprintf(`{"schema_version":"ATIF-v1.7","session_id":"run","continued_trajectory_ref":%q,
			"steps":[{"source":"user","message":"Go."},{"source":"agent","message":"So.","metrics":{"prompt_tokens":%d}}]}`, next, prompt)
	}
	janSettings, janMessages, _ := strings.Cut(logtest.Sample(t, "jan.jsonl"), "\n")
	sdkUsage := func(prompt int) string { return fmt.Sprintf(`{"response_id":"%d","prompt_tokens":%[1]d}`, prompt) }
	sdkState := func(id, usages string) string {
		return fmt.Sprintf(`{"id":%q,"agent":{},"workspace":{},"stats":{"usage_to_metrics":{"agent":{"token_usages":[%s]}}}}`, id, usages)
	}
	sdkAction := func(prompt int) string {
		return fmt.Sprintf(`{"id":"e%d","kind":"ActionEvent","source":"agent","llm_response_id":"%[1]d","tool_name":"finish"}`, prompt)
	}
	return map[string][]string{
		"pi":            {"pi/parent", parent.Turns(4, 4).String(), "pi/older", older, "pi/fork", fork},
		"traced":        {"traced/log", piLog(2, 3).String(), "traced/trace", traceOfLast("log", piLog(2, 3).String())},
		"side requests": {"side/log", claude.String(), "side/notes", notes("s"), "side/other", other.String(), "side/same notes", notes("other")},
		"codex": {
			"codex/thread", thread, "codex/next", page(logtest.Fields{"id": "a", "history_base": base}, 7, 13_000),
			"codex/fork", page(logtest.Fields{"id": "b", "history_base": base}, 7, 13_500), "codex/trace", traceOfLast("log", thread),
		},
		"one id":       {"id/1", namesake(1), "id/2", namesake(5), "id/trace 1", traceOfLast("1", namesake(1), "2", namesake(5)), "id/trace 2", traceOfLast("2", namesake(5), "1", namesake(1))},
		"alike":        {"alike/1", alike("one"), "alike/2", alike("two"), "alike/trace", traceOfLast("1", alike("one"), "2", alike("two"))},
		"no id":        {"list/short", logtest.JSONList(question, answer), "list/long", logtest.JSONList(question, answer, question, answer), "list/no call", logtest.JSONList(question)},
		"daily rows":   {"rows/1", export("chat", 1, 5), "rows/2", export("chat", 4, 9), "rows/private", strings.ReplaceAll(export("mine", 20, 22), "gpt-4.1", "wombat")},
		"their traces": {"exports/1", traceOfLast("log", export("week", 31, 40)), "exports/2", traceOfLast("log", export("week", 35, 45))},
		"live parts":   {"live/1", live(1100), "live/2", live(1210, user, reply), "live/3", live(1320, user, reply, user, reply)},
		"continued": {
			"atif/1.json", trajectory("2.json", 900), "atif/2.json", trajectory("3.json", 800), "atif/3.json", trajectory("", 700),
			"atif/other.json", trajectory("", 600),
		},
		"settings": {"jan/thread.json", janSettings, "jan/messages.jsonl", janMessages},
		"a delegated task": {
			"sdk/base_state.json", sdkState("a", sdkUsage(900)+","+sdkUsage(600)), "sdk/events/event-0-x.json", sdkAction(900),
			"sdk/subagents/b/base_state.json", sdkState("b", sdkUsage(600)), "sdk/subagents/b/events/event-0-x.json", sdkAction(600),
		},
		"a sidecar": {
			"cline/s.messages.json", logtest.Sample(t, "cline.messages.json"),
			"cline/s.compaction.json", `{"version":1,"source_message_count":3,"messages":[{"role":"user","content":"So far."}]}`,
		},
	}
}

// TestIndexKnowsWhatTiesLogs indexes two parts of a family apart, and then reads them together, for every way to part it.
func TestIndexKnowsWhatTiesLogs(t *testing.T) {
	t.Parallel()
	for name, files := range families(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := newIndexed(t, append(files, "large", piLog(9, 1).String()+strings.Repeat(" ", 1<<20))...)
			for subset := 1; subset < 1<<(len(files)/2)-1; subset++ {
				parts := [2][]string{{x.path("large")}, {x.path("large")}}
				for i := 0; i < len(files); i += 2 {
					part := &parts[subset>>(i/2)&1]
					*part = append(*part, x.path(files[i]))
				}
				x.must(os.RemoveAll(x.index))
				for _, paths := range [][]string{parts[0], parts[1], slices.Concat(parts[0], parts[1][1:]), slices.Concat(parts[1], parts[0][1:]), parts[0]} {
					x.check(fmt.Sprint(paths), plain, paths...)
				}
			}
		})
	}
}

func TestIndexChangesNoAnswer(t *testing.T) {
	t.Parallel()
	texts := sampleFiles(t)
	for _, files := range families(t) {
		for pair := range slices.Chunk(files, 2) {
			texts[pair[0]] = pair[1]
		}
	}
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 28))
			pick := func(from []string) string { return from[random.IntN(len(from))] }
			x, known := newIndexed(t), slices.Sorted(maps.Keys(texts))
			for _, name := range known {
				x.write(name, texts[name])
			}
			present := slices.Clone(known)
			var withIndex, without int64
			for step := range 25 {
				for range random.IntN(4) {
					name, other := pick(present), fmt.Sprint(pick([]string{"a/", "z/"}), step)
					text := logtest.FileText(t, x.path(name))
					switch random.IntN(6) {
					case 0:
						x.write(name, text[:random.IntN(len(text)+1)])
					case 1:
						x.editUnseen(name, "00", "01")
					case 2:
						x.write(other, text)
						present = append(present, other)
					case 3:
						x.write(other, "")
						x.must(os.Rename(x.path(name), x.path(other)))
						present = append(slices.DeleteFunc(present, func(n string) bool { return n == name }), other)
					case 4:
						x.must(os.Remove(x.path(name)))
						present = slices.DeleteFunc(present, func(n string) bool { return n == name })
					case 5:
						name = pick(known)
						x.write(name, texts[name])
						present = append(present, name)
					}
				}
				opts := transcript.Options{CountTokens: random.IntN(3) == 0, Projects: random.IntN(2) == 0, Strict: random.IntN(10) == 0}
				if random.IntN(5) == 0 {
					opts.Since = logtest.Second(random.IntN(200_000))
				}
				paths := []string{x.logs}
				if random.IntN(5) == 0 {
					paths = []string{x.path(pick(present)), x.logs}
				}
				withIndex += x.check(fmt.Sprint("step ", step), opts, paths...)
				without += 1 << 20
			}
			logtest.WantSame(t, "the index spares most of the reading", withIndex < without/4, true)
		})
	}
}

func TestIndexOnTheCorpus(t *testing.T) {
	t.Parallel()
	x := &indexed{t, corpus.Path(t, ""), t.TempDir()}
	x.check("at first", counted)
	x.check("without counts", plain)
	x.wantRead("again", plain)
	x.wantRead("again", counted)
}
