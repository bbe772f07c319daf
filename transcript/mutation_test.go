package transcript_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ctxbench/ctxbench/transcript"
	"github.com/ctxbench/ctxbench/transcript/internal/logtest"
	"github.com/ctxbench/ctxbench/transcript/session"
)

// A format joins these tests by having a sample in its testdata: internal/formats/README.md gives the figures.
// Counts are found by those figures, so the tests need to know no format's keys.

type object = map[string]any

// sampleCall has the figures of one call of the samples.
type sampleCall struct{ prompt, cached, output float64 }

var sampleCalls = []sampleCall{{1200, 0, 50}, {1500, 1200, 80}, {1650, 1500, 30}, {1720, 1650, 20}}

// usageSite is an object that holds the usage of a call, and the keys of its counts.
type usageSite struct {
	holder         object
	call           int
	prompt, output string
}

func eachObject(value any, visit func(object)) {
	switch v := value.(type) {
	case object:
		visit(v)
		for _, key := range slices.Sorted(maps.Keys(v)) {
			eachObject(v[key], visit)
		}
	case []any:
		for _, item := range v {
			eachObject(item, visit)
		}
	}
}

func keyOf(o object, values ...float64) string {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if n, ok := o[key].(float64); ok && n > 0 && slices.Contains(values, n) {
			return key
		}
	}
	return ""
}

func usageSites(records []any) (sites []usageSite) {
	eachObject(records, func(o object) {
		for i, c := range sampleCalls {
			prompt, output := keyOf(o, c.prompt, c.prompt-c.cached), keyOf(o, c.output)
			if prompt != "" && output != "" {
				sites = append(sites, usageSite{o, i, prompt, output})
			}
		}
	})
	return sites
}

func (s usageSite) rename(from, to string) {
	value := s.holder[from]
	delete(s.holder, from)
	s.holder[to] = value
}

// takeCached removes the count of cached tokens, wherever it is within the usage, and returns it.
func (s usageSite) takeCached() float64 {
	cached := sampleCalls[s.call].cached
	eachObject(s.holder, func(o object) { delete(o, keyOf(o, cached)) })
	return cached
}

// takeAll removes the counts, and returns them under the given keys.
func (s usageSite) takeAll(prompt, cached, output string) object {
	counts := object{prompt: s.holder[s.prompt], output: s.holder[s.output]}
	delete(s.holder, s.prompt)
	delete(s.holder, s.output)
	counts[cached] = s.takeCached()
	return counts
}

var usageMutations = map[string]func(usageSite){
	"rename all":          func(s usageSite) { maps.Copy(s.holder, s.takeAll("tokensIn", "cacheReads", "tokensOut")) },
	"rename all, tersely": func(s usageSite) { maps.Copy(s.holder, s.takeAll("in_toks", "hit_toks", "out_toks")) },
	"rename the prompt":   func(s usageSite) { s.rename(s.prompt, "numInputTokens") },
	"rename the output":   func(s usageSite) { s.rename(s.output, "tokens_received") },
	"rename the cache":    func(s usageSite) { s.holder["cacheHitInputTokens"] = s.takeCached() },
	"nest all":            func(s usageSite) { s.holder["billed"] = s.takeAll("input_tokens", "cached_tokens", "output_tokens") },
	"nest deeply": func(s usageSite) {
		s.holder["meta"] = object{"by": []any{object{"usage": s.takeAll("in", "cached", "out")}}}
	},
	"nest the cache": func(s usageSite) { s.holder["provider"] = object{"cacheReadInputTokens": s.takeCached()} },
	"nest as text": func(s usageSite) {
		s.holder["raw"] = logtest.JSONLine(s.takeAll("input_tokens", "cached_tokens", "output_tokens"))
	},
}

// moveUsage puts each usage object under another key of its record.
func moveUsage(records []any, site usageSite) {
	site.holder["moved"] = true
	eachObject(records, func(o object) {
		for key, value := range o {
			if inner, ok := value.(object); ok && inner["moved"] == true {
				delete(inner, "moved")
				delete(o, key)
				o["annotations"] = object{"token_usage": inner}
			}
		}
	})
}

// jsonSample is the records of a sample, which are decoded anew for each mutant. It is nil for one that is not JSON.
func jsonSample(text string) (records []any) {
	for decoder := json.NewDecoder(strings.NewReader(text)); decoder.More(); {
		var record any
		if decoder.Decode(&record) != nil {
			return nil
		}
		records = append(records, record)
	}
	return records
}

// eachSample runs a test on every sample that is one JSON file and has usage.
func eachSample(t *testing.T, test func(t *testing.T, text string)) {
	paths, _ := filepath.Glob("internal/formats/*/testdata/*")
	tested := 0
	for _, path := range paths {
		text := logtest.FileText(t, path)
		if sessions, _ := logtest.TryText(t, text); jsonSample(text) != nil && len(sessions) == 1 && sessions[0].Has.Usage {
			t.Run(filepath.Base(path), func(t *testing.T) { test(t, text) })
			tested++
		}
	}
	logtest.WantSame(t, "most samples are found", tested > len(paths)/2, true)
}

var namesACause = regexp.MustCompile(`line \d+|:\d+:|resembles|not a transcript|no session`)

func wantRightOrRefused(t *testing.T, mutation string, records []any) {
	t.Helper()
	var text strings.Builder
	for _, record := range records {
		text.WriteString(logtest.JSONLine(record) + "\n")
	}
	in, err := transcript.Read(t.Context(), []string{"-"}, transcript.Options{Stdin: strings.NewReader(text.String())})
	if err != nil {
		if !namesACause.MatchString(err.Error()) {
			t.Errorf("%s: refused with no cause: %v", mutation, err)
		}
		return
	}
	got := logtest.SumTotals(in.Sessions)
	got = session.Totals{
		Calls: got.Calls, PromptTokens: got.PromptTokens, CacheReadTokens: got.CacheReadTokens,
		OutputTokens: got.OutputTokens, PeakPromptTokens: sampleTotals.PeakPromptTokens, // a damaged tree may move a call to a branch
	}
	// A trace's line that is no call at all is refused alone.
	refusesLine := len(in.Skipped) == 1 && strings.HasPrefix(in.Skipped[0].Reason, "not a call")
	if got != sampleTotals && !refusesLine {
		t.Errorf("%s: read as %+v, with skips %v", mutation, got, in.Skipped)
	}
}

func TestMutatedUsageIsReadRightlyOrRefused(t *testing.T) {
	eachSample(t, func(t *testing.T, text string) {
		for _, name := range append(slices.Sorted(maps.Keys(usageMutations)), "move") {
			for _, calls := range [][]int{{0, 1, 2, 3}, {2}} {
				records := jsonSample(text)
				for _, site := range usageSites(records) {
					switch {
					case !slices.Contains(calls, site.call):
					case name == "move":
						moveUsage(records, site)
					default:
						usageMutations[name](site)
					}
				}
				wantRightOrRefused(t, fmt.Sprint(name, " in calls ", calls), records)
			}
		}
	})
}

// Telemetry keeps its counts in pairs of a name and a value, so its usage is renamed in the text.
func TestRenamedAttributesAreReadRightlyOrRefused(t *testing.T) {
	eachSample(t, func(t *testing.T, text string) {
		for _, name := range []string{`[\w.]+`, `cache[\w.]+`, `(output|completion)_tokens`} {
			renamed := regexp.MustCompile(`"gen_ai\.usage\.(`+name+`)"`).ReplaceAllString(text, `"vendor.meter.${1}_count"`)
			wantRightOrRefused(t, "rename "+name, jsonSample(renamed))
		}
	})
}

var idKey = regexp.MustCompile(`(?i)id$`)

func TestRepeatedIDsAreReadRightlyOrRefused(t *testing.T) {
	eachSample(t, func(t *testing.T, text string) {
		// A kind of id is its key. For a plain "id", the keys beside it tell that of a response from that of a tool call.
		kindOf := func(o object, key string) string {
			if key != "id" {
				return key
			}
			return fmt.Sprint("id of ", slices.Sorted(maps.Keys(o)))
		}
		kinds := map[string]bool{}
		eachObject(jsonSample(text), func(o object) {
			for key := range o {
				if idKey.MatchString(key) {
					kinds[key], kinds[kindOf(o, key)] = true, true
				}
			}
		})
		for _, kind := range slices.Sorted(maps.Keys(kinds)) {
			records := jsonSample(text)
			first := map[bool]any{} // by whether it is a number
			eachObject(records, func(o object) {
				for key, value := range o {
					if value != nil && (key == kind || kindOf(o, key) == kind) {
						_, isNumber := value.(float64)
						first[isNumber] = cmp.Or(first[isNumber], value)
						o[key] = first[isNumber]
					}
				}
			})
			wantRightOrRefused(t, "repeat "+kind, records)
		}
		wantRightOrRefused(t, "repeat the ids of spans' responses",
			jsonSample(regexp.MustCompile(`(gen_ai\.response\.id"[^}]*": ")[^"]+`).ReplaceAllString(text, "${1}same")))
	})
}
