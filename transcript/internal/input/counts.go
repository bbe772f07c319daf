package input

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ctxbench/ctxbench/internal/fastjson"
	"github.com/ctxbench/ctxbench/internal/jsonscan"
)

// CountKind is what a number of tokens counts, to judge by its key.
type CountKind int

// The kinds of count. OtherTokens has a key such as "tokenCount", which does not say.
const (
	notTokens CountKind = iota
	PromptTokens
	CacheReadTokens
	CacheWriteTokens
	OutputTokens
	OtherTokens
)

// TokenCount is a number in a record that looks like a count of tokens, in whatever format.
type TokenCount struct {
	Kind CountKind
	// Path is the keys that lead to it, joined by dots.
	Path        string
	Value, Line int
	// Object numbers the object that holds it, and Outer the one that holds that.
	Object, Outer int
	// Sum is set when a key on its path speaks of a total, and Payload when it is part of a tool's arguments or result.
	Sum, Payload bool
	// Billed is set when the reader took usage from the record as it came.
	Billed bool
}

// Key is the last of its keys, if that is a name that a message may quote.
func (c *TokenCount) Key() string {
	if key := c.Path[strings.LastIndexByte(c.Path, '.')+1:]; typeName().MatchString(key) {
		return key
	}
	return "(other)"
}

// meaning is a set of things that the words of a key speak of.
type meaning uint16

const (
	ofTokens meaning = 1 << iota
	ofUsage
	ofPrompt
	ofOutput
	ofCache
	ofReading
	ofWriting
	ofUncached
	ofSum
	ofDetails
	ofSomethingElse
	ofPayload
)

var wordMeanings = func() map[string]meaning {
	byWord := map[string]meaning{}
	for m, words := range map[meaning]string{
		ofTokens:   "token tokens tok toks eval",
		ofUsage:    "usage usages metrics stats billing bill meter consumption counts timings",
		ofPrompt:   "prompt input in sent",
		ofOutput:   "output completion out candidates generated received predicted",
		ofCache:    "cache cached",
		ofReading:  "read reads hit hits cached",
		ofWriting:  "write writes written creation create created",
		ofUncached: "uncached miss no non",
		ofSum:      "total totals accumulated cumulative sum aggregate final session",
		ofDetails:  "details cache",
		ofSomethingElse: "cost costs price pricing usd credits max min limit limits budget window threshold remaining percent ratio rate per " +
			"ms duration time seconds latency speed timestamp at id ids index chars bytes length estimate estimated missed " +
			"before after pre post cleared saved trigger summary reasoning thoughts thinking audio image prediction requests calls logprobs",
	} {
		for word := range strings.FieldsSeq(words) {
			byWord[word] |= m
		}
	}
	return byWord
}()

// payloadKeys hold what a tool was given or gave back, which may be the usage of anything.
var payloadKeys = strings.Fields("arguments args input output result results content text tools toolUseResult resultDisplay state observation details")

// meaningOf splits a key into words, in snake case, camel case or with dots.
func meaningOf(key string) (m meaning) {
	var word []rune
	last := ' '
	for _, r := range key + " " {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(last) {
			m |= wordMeanings[string(word)]
			word = word[:0]
		}
		if unicode.IsLetter(r) {
			word = append(word, unicode.ToLower(r))
		}
		last = r
	}
	if slices.Contains(payloadKeys, key) {
		m |= ofPayload
	}
	return m
}

// kindOf judges a number by its key, and by the key of the object that holds it.
func kindOf(key, holder meaning) CountKind {
	cache := (key|holder)&ofCache != 0
	switch {
	case key&ofSomethingElse != 0:
		return notTokens
	case (key|holder)&(ofTokens|ofUsage) == 0 && (!cache || key&(ofReading|ofWriting) == 0 || key&ofCache == 0):
		return notTokens
	case key&ofUncached != 0:
		return PromptTokens
	case key&ofWriting != 0, cache && holder&ofWriting != 0:
		return CacheWriteTokens
	case key&(ofCache|ofReading) != 0:
		return CacheReadTokens
	case key&ofOutput != 0:
		return OutputTokens
	case key&ofPrompt != 0:
		return PromptTokens
	case key&ofTokens != 0, holder&ofTokens != 0 && holder&ofDetails == 0:
		return OtherTokens
	}
	return notTokens
}

// countFinder finds the counts of tokens in the records of a file.
type countFinder struct {
	// notUsage lists the keys under which the format keeps numbers of tokens that are no usage.
	notUsage []string
	meanings map[string]meaning
	objects  int
	// typed lists the objects that state a type and hold counts.
	typed []typedCounts
}

// typedCounts is a range of the counts.
type typedCounts struct {
	typeName string
	from, to int
}

// level is an object or array that is open.
type level struct {
	key []byte
	// holder is the meaning of its key, and above that of all keys down to it.
	holder, above meaning
	object, outer int
	// types are those that it states, and counted is the number of counts that were found before it.
	types   [len(typeKeys)][]byte
	counted int
}

// typeKeys are those under which an object states its type.
var typeKeys = [...]string{"type", "kind", "role", "source"}

func (cf *countFinder) meaning(key []byte) meaning {
	const mostKeys = 4096
	m, known := cf.meanings[string(key)]
	if !known {
		m = meaningOf(string(key))
		if slices.Contains(cf.notUsage, string(key)) {
			m = ofSomethingElse
		}
		if cf.meanings == nil || len(cf.meanings) == mostKeys {
			cf.meanings = map[string]meaning{}
		}
		cf.meanings[string(key)] = m
	}
	return m
}

// open is the level of a value within another. Whatever is within usage is usage too, even under a key such as "input".
func (cf *countFinder) open(outer *level, key []byte) level {
	m := cf.meaning(key)
	cf.objects++
	inner := level{key: key, holder: m, above: outer.above | m, object: cf.objects, outer: outer.object}
	switch {
	case len(key) == 0:
		inner.holder = outer.holder
	case outer.holder&(ofTokens|ofUsage) != 0:
		inner.holder |= ofUsage
		inner.above &^= ofPayload &^ outer.above
	}
	return inner
}

// find appends the counts of a record, up to twice maxCounts in all.
func (cf *countFinder) find(counts []TokenCount, data []byte, line int, levels []level) []TokenCount {
	const deepest = 100
	if levels == nil {
		levels = append(make([]level, 0, 16), level{})
	}
	// attribute is the name in a pair such as {"key": name, "value": {"intValue": 12}}, as telemetry writes them.
	var attribute []byte
	for key, value := range jsonscan.Members(data) {
		holder := &levels[len(levels)-1]
		if string(key) == "value" || string(key) == "intValue" {
			key = attribute
		}
		switch first := value[0]; {
		case len(counts) >= 2*maxCounts || len(levels) > deepest:
			return counts
		case first == '{' || first == '[':
			levels = append(levels, cf.open(holder, key))
			levels[len(levels)-1].counted = len(counts)
		case first == '"' && slices.Contains(typeKeys[:], string(key)):
			holder.types[slices.Index(typeKeys[:], string(key))] = value
		case first == '}' || first == ']':
			for _, name := range holder.types {
				if name != nil && holder.counted < len(counts) {
					cf.typed = append(cf.typed, typedCounts{string(bytes.Trim(name, `"`)), holder.counted, len(counts)})
				}
			}
			levels = levels[:max(1, len(levels)-1)]
		case string(key) == "key":
			attribute = bytes.Trim(value, `"`)
		case bytes.HasPrefix(value, []byte(`"{\"`)) && cf.meaning(key)&ofPayload == 0:
			var inner string
			_ = fastjson.Unmarshal(value, &inner) // the record was valid
			counts = cf.find(counts, []byte(inner), line, append(slices.Clip(levels), cf.open(holder, key)))
		case holder.above&ofSomethingElse == 0:
			n := positiveCount(value)
			if n == 0 {
				continue
			}
			m := cf.meaning(key)
			if kind := kindOf(m, holder.holder); kind != notTokens {
				counts = append(counts, TokenCount{
					Kind: kind, Path: pathOf(levels, key), Value: n, Line: line, Object: holder.object, Outer: holder.outer,
					Sum: (holder.above|m)&ofSum != 0, Payload: holder.above&ofPayload != 0,
				})
			}
		}
	}
	return counts
}

// positiveCount reads a whole number, which may be in quotes. Anything else is 0.
func positiveCount(value []byte) int {
	const longest = len(`"100000000.0"`)
	if len(value) > longest {
		return 0
	}
	value = bytes.TrimSuffix(bytes.Trim(value, `"`), []byte(".0"))
	if len(value) == 0 || value[0] < '1' || value[0] > '9' {
		return 0
	}
	n, _ := strconv.Atoi(string(value))
	return n
}

func pathOf(levels []level, key []byte) string {
	path := make([]byte, 0, 128)
	for i := range levels {
		if outer := levels[i].key; len(outer) > 0 {
			path = append(append(path, outer...), '.')
		}
	}
	return string(append(path, key...))
}
