package usagerows

import (
	"strings"
	"sync"
	"unicode"
)

// column is what a column of usage rows means.
type column int

const (
	colSession column = iota
	colTime
	colDate
	colOrder
	colRequest
	colModel
	colTrigger
	colWindow
	colPrompt   // the whole prompt
	colUncached // the prompt less cache reads and writes
	colInput    // one or the other, depending on the provider
	colCached   // cache reads, by the name of the providers whose input includes them
	colCacheRead
	colCacheWrite
	colCacheWriteLong // the part of the writes that has the long lifetime
	colCacheWriteShort
	colTier
	colSpeed
	colRegion
	colOutput
	colReasoning
	colTotal
	colCost  // only under a name that says dollars, or that LiteLLM gives to dollars
	colCalls // a number of calls: the rows are sums
	columns
)

// columnNames lists the names of each column as columnKey spells them, the surest first.
var columnNames = [columns]string{
	colSession: "sessionid session conversationid conversation threadid thread chatid chat runid run traceid",
	colTime:    "timestamp time datetime starttime startedat createdat created requesttime ts at when endtime",
	colDate:    "date day",
	colOrder:   "call callindex step turn sequence seq",
	colRequest: "requestid responseid",
	colModel:   "model modelname modelid responsemodel requestmodel",
	colTrigger: "trigger",
	colWindow:  "contextwindow window",
	colPrompt: "prompttokens prompttokencount totalprompttokens totalinputtokens tokensprompt contexttokens " +
		"promptsize prompt",
	colUncached: "uncachedinputtokens uncachedprompttokens uncachedtokens uncachedinput inputuncached uncached",
	colInput:    "inputtokens inputtokencount tokensinput tokensin input",
	colCached: "cachedtokens cachedinputtokens cachedprompttokens inputcachedtokens cachedcontenttokencount " +
		"promptcachehittokens cachehittokens tokenscached cachedinput cached",
	colCacheRead: "cachereadinputtokens cachereadtokens cachereadinputtokencount cacheread cachereads cachetokens cache",
	colCacheWrite: "cachecreationinputtokens cachewriteinputtokens cachewritetokens cachecreationtokens " +
		"cachewriteinputtokencount cachewrite cachewrites cachecreation cachecreate",
	colCacheWriteLong: "ephemeral1hinputtokens cachewritelong cachewritelongtokens cachewrite1h cachewrite1htokens " +
		"cachecreation1htokens cachecreation1hinputtokens ttl12htokens",
	colCacheWriteShort: "ephemeral5minputtokens cachewrite5m cachewrite5mtokens cachecreation5mtokens cachecreation5minputtokens",
	colTier:            "servicetier",
	colSpeed:           "speed",
	colRegion:          "inferencegeo",
	colOutput: "outputtokens completiontokens outputtokencount candidatestokencount responsetokens generatedtokens " +
		"tokensoutput tokenscompletion tokensout output completion",
	colReasoning: "reasoningtokens reasoningoutputtokens",
	colTotal:     "totaltokens totaltokencount",
	colCost:      "costusd totalcostusd usd spend responsecost",
	colCalls:     "calls requests numrequests nummodelrequests requestcount numturns",
}

// heading is a name that is known. Of two for one column, the lower rank wins.
type heading struct {
	column column
	rank   int
}

var headings = sync.OnceValue(func() map[string]heading {
	byKey := map[string]heading{}
	for c, names := range columnNames {
		for i, name := range strings.Fields(names) {
			byKey[name] = heading{column(c), i + 1}
		}
	}
	return byKey
})

func columnKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// headingOf knows "Prompt Tokens", "promptTokens", "usage.prompt_tokens", "Time (UTC)" and "time_ms".
func headingOf(name string) (heading, bool) {
	for {
		key := columnKey(name)
		if h, ok := headings()[key]; ok {
			return h, true
		}
		for _, unit := range []string{"utc", "iso", "ms", "s", "seconds"} {
			if h, ok := headings()[strings.TrimSuffix(key, unit)]; ok && h.column == colTime {
				return h, true
			}
		}
		// A count under such a name, as in "cost.input", is of something else.
		scope, rest, scoped := strings.Cut(name, ".")
		if !scoped || strings.Contains(columnKey(scope), "cost") || len(name) > 100 {
			return heading{}, false
		}
		name = rest
	}
}

// layout says where each column is among the cells of a row.
type layout struct {
	index, rank [columns]int
	width       int
	// milliseconds is set when the heading of the time says so.
	milliseconds bool
}

func layoutOf(header []string) *layout {
	l := &layout{width: len(header)}
	for i, name := range header {
		if h, ok := headingOf(name); ok && (l.rank[h.column] == 0 || h.rank < l.rank[h.column]) {
			l.index[h.column], l.rank[h.column] = i, h.rank
			if h.column == colTime {
				l.milliseconds = strings.HasSuffix(columnKey(name), "ms")
			}
		}
	}
	// Beside "input_tokens", a column called just "prompt" is likely to hold text.
	if l.has(colInput) && l.rank[colPrompt] == headings()["prompt"].rank {
		l.rank[colPrompt] = 0
	}
	return l
}

// lacksCounts reports a row that ends before a column of counts does.
func (l *layout) lacksCounts(cells []string) bool {
	return max(l.index[l.size()], l.index[colOutput]) >= len(cells)
}

func (l *layout) has(c column) bool { return l.rank[c] > 0 }

// size is the column that tells the size of the prompt best.
func (l *layout) size() column {
	for _, c := range []column{colPrompt, colUncached} {
		if l.has(c) {
			return c
		}
	}
	return colInput
}

// isUsage reports whether the rows are meant as one for each call.
func (l *layout) isUsage() bool {
	return l.has(l.size()) && !l.has(colCalls) && (l.has(colSession) || l.has(colTime) && l.has(colOutput))
}

func (l *layout) cell(cells []string, c column) string {
	if !l.has(c) || l.index[c] >= len(cells) {
		return ""
	}
	text := strings.TrimSpace(cells[l.index[c]])
	// Spreadsheets keep a value as text with ="..." or a leading apostrophe.
	if inner, ok := strings.CutPrefix(text, `="`); ok {
		text = strings.TrimSuffix(inner, `"`)
	}
	text = strings.TrimPrefix(text, "'")
	switch strings.ToLower(text) {
	case "-", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none", `\n`:
		return ""
	}
	return text
}

// counts reports whether the row has a number for the size of its prompt.
func (l *layout) counts(cells []string) bool {
	text := l.cell(cells, l.size())
	return strings.ContainsAny(text, "0123456789") && isFigure(text)
}

// isFigure reports whether a value is a number or a date, which a message may quote, and not text.
func isFigure(text string) bool {
	letters := 0
	for _, r := range text {
		if unicode.IsLetter(r) {
			letters++
		}
	}
	return len(text) <= 40 && letters <= 12 && 2*letters < len(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
