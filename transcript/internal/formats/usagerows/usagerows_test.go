package usagerows_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

func TestUsageAsPeopleSaveIt(t *testing.T) {
	const clean = "session,time,prompt_tokens,cached_tokens,output_tokens\n" +
		"a,2026-03-14 09:00:00,2000,0,100\na,2026-03-14 09:00:30,12000,2000,100\na,2026-03-14 13:00:00,13000,12000,100\n"
	want := logtest.SessionIn(t, clean)
	logtest.WantSame(t, "seconds", logtest.CallSeconds(want), []int{0, 30, 4 * 60 * 60})
	logtest.WantSame(t, "sizes", logtest.MessageSizes(want), []int{0, 100, 9900, 100, 900, 100})
	logtest.WantSame(t, "evidence", want.Has, session.Evidence{Usage: true, Cache: true, Times: true})

	lines := strings.SplitAfter(clean, "\n")
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	timed := func(a, b, c string) string {
		return replaced("2026-03-14 09:00:00", a, "2026-03-14 09:00:30", b, "2026-03-14 13:00:00", c)
	}
	for name, text := range map[string]string{
		"semicolons":       "sep=;\n" + replaced(",", ";"),
		"tabs":             replaced(",", "\t"),
		"spaces":           replaced(",", " , "),
		"carriage returns": replaced("\n", "\r"),
		"synonyms":         "Conversation ID,Timestamp (UTC),Input Tokens,Cached Input Tokens,Completion Tokens\n" + strings.Join(lines[1:], ""),
		"date and time":    replaced("time", "Date,Time", " ", ","),
		"numbers":          replaced("12000", `"12,000"`, "13000", "13k", ",100", ",100.0"),
		"title and total":  "Usage for March\n,,\n\n" + clean + ",,,,\nTotal,,27000,14000,300\n",
		"newest first":     lines[0] + lines[3] + lines[2] + lines[1],
		"unsorted":         lines[0] + lines[2] + lines[1] + lines[3],
		"joined exports":   lines[0] + lines[1] + lines[2] + lines[0] + lines[2] + lines[3],
		"a failed call":    clean + "a,2026-03-14 13:01:00,0,0,0\n",
		"zones":            timed("2026-03-14T09:00:00Z", "2026-03-14T10:00:30+01:00", "2026-03-14 13:00:00.000 UTC"),
		"American":         timed("3/14/2026 9:00 AM", "3/14/2026 9:00:30 AM", "3/14/2026 1:00 PM"),
		"European":         timed("14/03/2026 09:00", "14/03/2026 09:00:30", "14.03.2026 13:00"),
		"either, one day":  timed("3/4/26 9:00", "3/4/26 9:00:30", "3/4/26 13:00"),
		"month names":      timed(`"Mar 14, 2026 9:00 am"`, "14 March 2026 09:00:30", `"Sat, 14 Mar 2026 13:00:00 GMT"`),
		"Unix seconds":     timed("1773478800", "1773478830", "1773493200"),
		"Unix ms":          timed("1773478800000", "1773478830000", "1773493200000"),
		"spreadsheet days": timed("46095.375", "46095.3753472", "46095.5416667"),
		"seconds":          timed("0", "30", "14400"),
		"JSON": `[{"sessionId":"a","ts":0,"promptTokens":2000,"cachedTokens":0,"outputTokens":"100"},
			{"session":"a","time":30,"usage":{"prompt_tokens":12000,"prompt_tokens_details":{"cached_tokens":2000},"completion_tokens":100}},
			{"session":"a","time":14400,"prompt":"text","prompt_tokens":"13k","cached":12000,"output":100}]`,
	} {
		t.Run(name, func(t *testing.T) {
			got := logtest.SessionIn(t, text)
			// These three give another date, or none, and a session's id rests on its start.
			if name == "either, one day" || name == "seconds" || name == "JSON" {
				got.ID, got.Start = want.ID, want.Start
			}
			logtest.WantSame(t, "session", got, want)
		})
	}
}

func TestUsageRefusals(t *testing.T) {
	const header = "session,time,prompt,output\n"
	for text, words := range map[string][]string{
		header + "a,01/02/2026 23:59,900,5\na,02/02/2026 00:01,950,5":     {"line 3", `"02/02/2026 00:01"`, "day or the month", "2026-03-01"},
		header + "a,09:00:00,900,5":                                       {"line 2", `"09:00:00"`, "write times such as"},
		header + "a,0,900,5\na,1,1.234,5":                                 {"line 3", `"1.234"`, "without the dot"},
		header + "a,0,900,5\na,1,200,000,5":                               {"line 3", "quotes"},
		header + "a,0,900,5\na,1,-4,5":                                    {"-:3", `"-4"`},
		header + "a,0,900,5\n,1,950,5":                                    {"-:3", "no session"},
		"time,prompt,output\n0,900,5":                                     {`"session"`},
		"session,prompt\na,900":                                           {`"output_tokens"`},
		"session,prompt,cached,output\na,4,900,5":                         {"line 2", "uncached_input_tokens"},
		"session,input_tokens,cache_read_tokens,output\na,900,400,5":      {"line 2", "900", "400", "prompt_tokens", "uncached_input_tokens"},
		"session,calls,prompt_tokens,output_tokens\na,12,90000,500":       {"not a transcript"},
		"session,prompt,output\na,What is 2 + 2 in decimal?,It is four.":  {"not a transcript"},
		"Rows are like so:\n```\nsession,prompt,output\na,900,5\n```\n":   {"not a transcript"},
		"| session | prompt | output |\n|---|---|---|\n| a | 900 | 5 |\n": {"not a transcript"},
	} {
		logtest.WantRefusal(t, text, words...)
	}
	logtest.WantRefusal(t, header+"a,0,900,5\n"+strings.Repeat(",", 2*(4<<20)), "after line 2", "4 MiB")
	if _, err := logtest.TryText(t, header+"a,0,900,5\na,1,my password is hunter2,5"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got error %v, want one that quotes no text", err)
	}
}

func TestInputTokensHaveTwoMeanings(t *testing.T) {
	const header = "session,model,input_tokens,cache_read_tokens,output_tokens\n"
	for name, rows := range map[string]string{
		"more cached than input":             "a,m,1000,0,9\na,m,2000,1000,9\na,m,1000,3000,9",
		"the next call reads input":          "a,m,1000,0,9\na,m,3000,1000,9\na,m,4000,3000,9",
		"the next call reads input and more": "a,m,1000,0,9\na,m,2000,1000,9\na,n,1000,3000,9",
		"each model has its own":             "a,m,1000,0,9\na,m,3000,1000,9\na,n,1000,3000,9",
	} {
		logtest.WantSame(t, name, logtest.RecordedPrompts(logtest.SessionIn(t, header+rows)), []int{1000, 3000, 4000})
	}
	logtest.WantSame(t, "a total", logtest.RecordedPrompts(logtest.SessionIn(t, "session,input,cache_read,output,total_tokens\na,900,400,5,1305")), []int{1300})
	logtest.WantSame(t, "another total", logtest.RecordedPrompts(logtest.SessionIn(t, "session,input,cache_read,output,total_tokens\na,900,400,5,905")), []int{900})
	logtest.WantSame(t, "named", logtest.RecordedPrompts(logtest.SessionIn(t, "session,uncached_input_tokens,cached,cache_write,output\na,900,400,50,5")), []int{1350})
}

func usageOf(prompts ...string) string {
	return "session,prompt,output\na," + strings.Join(prompts, ",1k\na,") + ",1k"
}

func TestFallsOfThePrompt(t *testing.T) {
	t.Run("a large one is a compaction", func(t *testing.T) {
		s := logtest.SessionIn(t, usageOf("10k", "100k", "30k", "70k", "110k"))
		logtest.WantSame(t, "compactions", s.Compactions, []session.Compaction{{Call: 2}})
		logtest.WantSame(t, "prompts", s.Prompts(), []int{10_000, 100_000, 101_000, 141_000, 181_000})
		logtest.WantSame(t, "evidence", s.Has, session.Evidence{Usage: true})
	})
	t.Run("a small one is a loss", func(t *testing.T) {
		s := logtest.SessionIn(t, usageOf("10k", "100k", "90k"))
		logtest.WantSame(t, "compactions", s.Compactions, nil)
		logtest.WantSame(t, "prompts", s.Prompts(), []int{10_000, 100_000, 90_000})
	})
	t.Run("one that jumps back is another conversation", func(t *testing.T) {
		sessions := logtest.SessionsIn(t, usageOf("10k", "100k", "5k", "8k", "103k"))
		logtest.WantSame(t, "sessions", len(sessions), 2)
		main := slices.IndexFunc(sessions, func(s *transcript.Session) bool { return !s.Subagent })
		logtest.WantSame(t, "main", sessions[main].Prompts(), []int{10_000, 100_000, 103_000})
		logtest.WantSame(t, "aside", sessions[1-main].Prompts(), []int{5000, 8000})
	})
	t.Run("a huge first prompt is history", func(t *testing.T) {
		s := logtest.SessionIn(t, usageOf("150k", "152k"))
		logtest.WantSame(t, "prefix", s.Prefix.Size, 20_000)
		logtest.WantSame(t, "prompts", s.Prompts(), []int{150_000, 152_000})
	})
}

func TestUsageOptionalColumns(t *testing.T) {
	s := logtest.SessionIn(t, "session,date,step,trigger,context_window,prompt,output",
		"a,2026-03-14,2,tool,200k,2000,5", "a,2026-03-14,1,user,200k,1000,5", "a,2026-03-15,3,user,200k,3000,5")
	logtest.WantSame(t, "prompts", s.Prompts(), []int{1000, 2000, 3000})
	logtest.WantSame(t, "roles", logtest.RolesOf(s), "uataua")
	logtest.WantSame(t, "window", s.Window, 200_000)
	logtest.WantSame(t, "days are no times", s.Has.Times, false)
}

func TestUsageAcrossFiles(t *testing.T) {
	const header = "session,time,prompt,output\n"
	in := logtest.ReadFolder(t, map[string]string{
		"monday.csv":  header + "1,10,1000,5\n1,20,2000,5\n",
		"tuesday.csv": header + "1,20,2000,5\n1,30,3000,5\n",
		"unlike.csv":  header + "1,40,500,5\n",
	})
	logtest.WantSame(t, "sessions", len(in.Sessions), 2)
	logtest.WantSame(t, "joined", in.Sessions[0].Prompts(), []int{1000, 2000, 3000})
	logtest.WantSame(t, "apart", in.Sessions[1].Prompts(), []int{500})
	logtest.WantSame(t, "skipped", len(in.Skipped), 1)
}

func TestTheLettersOfAZoneGiveNoOffset(t *testing.T) {
	const rows = "session,time,prompt_tokens,output_tokens\ns,2026-03-08 01:59:00 PST,1000,10\ns,2026-03-08 %s,1100,10\n"
	local := time.Local
	t.Cleanup(func() { time.Local = local })
	time.Local = time.FixedZone("PST", -8*60*60)
	s := logtest.SessionIn(t, fmt.Sprintf(rows, "01:59:30 PST"))
	logtest.WantSame(t, "start", s.Start.Format(time.DateTime), "2026-03-08 01:59:00")
	logtest.WantRefusal(t, fmt.Sprintf(rows, "03:01:00 PDT"), "line 3", "time zone")
}
