package build

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/skips"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
	"github.com/ctxbench/ctxbench/transcript/session"
)

const exportAdvice = "export usage rows instead"

// taken is what a reader has made of a file.
type taken struct {
	textBytes int
	replies   []*Entry
	usage     []usageOnLine
	// unbilledRequest is set when a request had no usage.
	unbilledRequest bool
	// earlierDrafts counts those of the sessions that have been checked already.
	earlierDrafts int
}

// hasGap reports whether a call has no count of its prompt, or of the part that was not cached.
// A reader may turn a reply with no usage into history, so such a reply is a gap whether or not it is still a call.
func (t *taken) hasGap() bool {
	return t.unbilledRequest || slices.ContainsFunc(t.replies, func(r *Entry) bool { return r.Call == nil || r.Call.Usage.Prompt == 0 }) ||
		slices.ContainsFunc(t.usage, func(u usageOnLine) bool { return u.counts[input.CacheReadTokens] > 0 && u.uncached() <= 0 })
}

type usageOnLine struct {
	line int
	// counts is indexed by kind.
	counts [input.OtherTokens]int32
}

func (u *usageOnLine) uncached() int32 {
	return u.counts[input.PromptTokens] - u.counts[input.CacheReadTokens] - u.counts[input.CacheWriteTokens]
}

// lacks reports whether the usage has no room for a count. Some logs state an output of 1 before they know it.
// Cache writes that are within the prompt are no loss, since the cache rules give them.
func (u *usageOnLine) lacks(c input.TokenCount) bool {
	return u.counts[c.Kind] <= 1 && (c.Kind != input.CacheWriteTokens || c.Value > int(u.uncached()))
}

// readings are the values that a log may state for a count of a kind: the prompt may leave out what was cached.
func (u *usageOnLine) readings(kind input.CountKind) [4]int32 {
	n := u.counts[kind]
	if kind != input.PromptTokens {
		return [4]int32{n}
	}
	read, written := u.counts[input.CacheReadTokens], u.counts[input.CacheWriteTokens]
	return [4]int32{n, n - read, n - written, u.uncached()}
}

func (src *Source) takeUsage(u session.Usage) {
	e := &src.Evidence
	if u.Prompt == 0 || e.Off {
		return
	}
	e.TookUsage = true
	e.Taken.Usage = true
	e.Taken.Partial = e.Taken.Partial || u.CacheRead == 0 || u.Output == 0 || uncached(u) == 0
	src.taken.add(src.Line, u)
}

// Disregard accounts for usage that the reader has seen and does not bill, such as that of a copy or of a sum.
func (src *Source) Disregard(u session.Usage) { src.taken.add(src.Line, u) }

func (t *taken) add(line int, u session.Usage) {
	t.usage = append(t.usage, usageOnLine{line, [...]int32{
		input.PromptTokens: int32(u.Prompt), input.OutputTokens: int32(u.Output),
		input.CacheReadTokens: int32(u.CacheRead), input.CacheWriteTokens: int32(u.CacheWrite),
	}})
}

func (src *Source) takeCall(reply *Entry) {
	if !src.Evidence.Off {
		src.taken.replies = append(src.taken.replies, reply)
	}
}

// TakeRequest notes a call that gets its place in a builder only after the file has been read.
func (src *Source) TakeRequest(c Call) {
	src.takeUsage(c.Usage)
	src.taken.unbilledRequest = src.taken.unbilledRequest || c.Usage.Prompt == 0
}

// checkCounts is an error if the file has counts of tokens that its reader needed, and did not use.
//
// It knows no format: it compares the numbers in the raw records with those that the reader took. Logs also hold running
// totals and the usage of other sessions, so a count that is left over is a fault only where the reading has a gap for it.
func (src *Source) checkCounts() error {
	if err := src.unusedCount(); err != nil {
		return src.resembles(err)
	}
	return nil
}

// resembles is the refusal of a file that would be misread.
func (src *Source) resembles(cause error) error {
	return fmt.Errorf("it resembles %s, but %w: %s", src.Format.Name, cause, exportAdvice)
}

// CheckSession checks the counts of one session of a store, which has just been finished, as those of a file are checked.
// If it would be misread, it is left out, and the other sessions stay.
func (src *Source) CheckSession() {
	if err := src.unusedCount(); err != nil {
		src.drafts = src.drafts[:src.taken.earlierDrafts]
		src.implausible = append(src.implausible, err)
	}
	src.Evidence.Reset()
	src.taken = taken{earlierDrafts: len(src.drafts)}
}

func (src *Source) unusedCount() error {
	counts, hasGap := src.Evidence.Counts, src.taken.hasGap()
	var left *input.TokenCount
	fault := usageElsewhere
	if src.Evidence.TookUsage {
		x := indexUsage(src.taken.usage, counts)
		if err := src.checkUnknown(x, src.UnknownTypes); err != nil {
			return err
		}
		left, fault = x.leftOver(counts, hasGap, src.Skips)
	} else if i := slices.IndexFunc(counts, func(c input.TokenCount) bool { return c.Kind == input.PromptTokens }); i >= 0 {
		left = &counts[i]
	} else if i := slices.IndexFunc(counts, func(c input.TokenCount) bool { return !c.Payload }); i >= 0 && hasGap {
		left = &counts[i]
	}
	if left == nil {
		return nil
	}
	return leftOverError(left, fault)
}

func leftOverError(c *input.TokenCount, fault string) error {
	if c.Line == 0 {
		return fmt.Errorf("a row has usage (%q) %s", c.Key(), fault)
	}
	return fmt.Errorf("line %d has usage (%q) %s", c.Line, c.Key(), fault)
}

// checkUnknown is an error if a record of an unknown type counts a prompt that no call has, since the totals would lack it.
// A count that calls itself a total, or that a tool returned, is most likely no request of this session, and is only reported.
func (src *Source) checkUnknown(x *usageIndex, unknownTypes map[string]int) error {
	for _, name := range slices.Sorted(maps.Keys(unknownTypes)) {
		reported := false
		for _, c := range src.Evidence.CountsIn(name) {
			switch {
			case c.Kind != input.PromptTokens || len(x.having(c)) > 0:
			case !c.Sum && !c.Payload:
				return leftOverError(&c, "in a record of the unknown type "+name)
			case !reported:
				src.Skip(skips.BadLine, c.Line, fmt.Sprintf("records of the unknown type %s hold usage, which is not counted", name))
				reported = true
			}
		}
	}
	return nil
}

// What is wrong with a count that is left over.
const (
	usageElsewhere = "where that format has none"
	usageInPart    = "that is no part of that format's, so its call would be read in part"
	usageDropped   = "that would be left out, as when two calls have one id"
)

// checkJoined checks the files from which usage is taken only as they are joined. A count may then be used in another of them.
func checkJoined(sources []*Source) {
	var usage []usageOnLine
	var counts []input.TokenCount
	hasGap, unknownTypes := false, map[string]int{}
	for _, src := range sources {
		maps.Copy(unknownTypes, src.UnknownTypes)
		usage = append(usage, src.taken.usage...)
		counts = append(counts, src.Evidence.Counts...)
		hasGap = hasGap || src.taken.hasGap()
	}
	all := indexUsage(usage, counts)
	isUsed := func(c input.TokenCount) bool { return c.Kind == input.PromptTokens && len(all.having(c)) > 0 }
	for _, src := range sources {
		if src.Evidence.TookUsage || hasGap && !slices.ContainsFunc(src.Evidence.Counts, isUsed) {
			if err := src.checkCounts(); err != nil {
				src.Refuse(err)
			}
		} else if err := src.checkUnknown(all, unknownTypes); err != nil {
			// Its conversation spans files, and what the others hold would be only a part of it.
			for _, other := range sources {
				other.Refuse(other.resembles(err))
			}
		}
		src.endChecks()
	}
}

// endChecks frees what only the checks need.
func (src *Source) endChecks() {
	src.Evidence = input.Evidence{Off: true}
	src.taken = taken{}
}

// leftOver finds a count that should have been used, and says why. It returns nil if there is none.
func (x *usageIndex) leftOver(counts []input.TokenCount, hasGap bool, reported []session.Skip) (*input.TokenCount, string) {
	if !slices.ContainsFunc(counts, func(c input.TokenCount) bool { return mayBeUsage(c) && len(x.having(c)) == 0 }) {
		return nil, "" // as in most logs
	}
	objects := usageObjects(counts)
	// A path is where the format keeps usage if a count there was used: billed, if that was as its record came.
	used, billed, values := map[string]bool{}, map[string]bool{}, map[string]map[int]bool{}
	for _, c := range slices.Concat(objects...) {
		if len(x.having(c)) > 0 {
			used[c.Path] = true
			billed[c.Path] = billed[c.Path] || c.Billed
		}
		if values[c.Path] == nil {
			values[c.Path] = map[int]bool{}
		}
		values[c.Path][c.Value] = true
	}
	for _, object := range objects {
		hasPrompt, calls := x.callsOf(object)
		for _, c := range object {
			isPrompt := c.Kind == input.PromptTokens
			switch {
			case len(x.having(c)) > 0:
			case !isPrompt && len(calls) > 0 && allLack(calls, c), !isPrompt && !hasPrompt && !c.Sum && allLack(x.near(c.Line), c):
				return &c, usageInPart
			case c.Sum, c.Kind == input.OutputTokens:
			case isPrompt && hasGap && len(calls) == 0:
				return &c, usageElsewhere
			case slices.ContainsFunc(reported, func(s session.Skip) bool { return s.Line == c.Line }): // the loss of its record is known
			case !c.Billed && billed[c.Path], used[c.Path] && len(values[c.Path]) > len(x.all):
				return &c, usageDropped
			}
		}
	}
	return nil, ""
}

func mayBeUsage(c input.TokenCount) bool { return !c.Payload && c.Kind != input.OtherTokens }

// usageObjects groups the counts that could be a call's. An object that counts no prompt holds details of the one around it.
// Where usage lists its passes, the counts beside them are sums.
func usageObjects(counts []input.TokenCount) [][]input.TokenCount {
	withPasses, withPrompt := map[int]bool{}, map[int]bool{}
	for _, c := range counts {
		withPasses[c.Line] = withPasses[c.Line] || strings.Contains(c.Path, ".iterations.")
		withPrompt[c.Object] = withPrompt[c.Object] || c.Kind == input.PromptTokens
	}
	counts = slices.DeleteFunc(slices.Clone(counts), func(c input.TokenCount) bool { return !mayBeUsage(c) || withPasses[c.Line] })
	return GroupBy(counts, func(c input.TokenCount) int {
		if !withPrompt[c.Object] && withPrompt[c.Outer] {
			return c.Outer
		}
		return c.Object
	})
}

// usageIndex finds the usage that a reader took.
type usageIndex struct {
	all     []*usageOnLine
	byLine  map[int][]*usageOnLine
	byValue map[countValue][]*usageOnLine
}

// countValue has no padding and fits in a word, which makes it a fast key.
type countValue struct{ kind, value int32 }

func indexUsage(usage []usageOnLine, counts []input.TokenCount) *usageIndex {
	x := &usageIndex{byLine: map[int][]*usageOnLine{}, byValue: map[countValue][]*usageOnLine{}}
	if len(counts) == 0 {
		return x
	}
	for _, c := range counts {
		x.byLine[c.Line] = nil
		x.byValue[countValue{int32(c.Kind), int32(c.Value)}] = nil
	}
	for i := range usage {
		u := &usage[i]
		if i > 0 && *u == usage[i-1] {
			continue // a reader may check the same usage twice
		}
		x.all = append(x.all, u)
		addIfWanted(x.byLine, u.line, u)
		for kind := input.PromptTokens; kind < input.OtherTokens; kind++ {
			for _, value := range u.readings(kind) {
				if value > 0 {
					addIfWanted(x.byValue, countValue{int32(kind), value}, u)
				}
			}
		}
	}
	return x
}

func addIfWanted[K comparable](index map[K][]*usageOnLine, key K, u *usageOnLine) {
	if list, wanted := index[key]; wanted {
		index[key] = append(list, u)
	}
}

// having lists the usage that has the value of a count.
func (x *usageIndex) having(c input.TokenCount) []*usageOnLine {
	return x.byValue[countValue{int32(c.Kind), int32(c.Value)}]
}

// near lists the usage that was taken from a line, or else all.
func (x *usageIndex) near(line int) []*usageOnLine {
	if list := x.byLine[line]; len(list) > 0 {
		return list
	}
	return x.all
}

// callsOf lists the usage that may have been taken from an object, by its count of the prompt, if it has one.
func (x *usageIndex) callsOf(object []input.TokenCount) (hasPrompt bool, calls []*usageOnLine) {
	for _, c := range object {
		if c.Kind != input.PromptTokens {
			continue
		}
		hasPrompt = true
		// Many calls may have one count of uncached tokens, so the line tells more.
		having := x.having(c)
		if own := x.byLine[c.Line]; c.Billed && len(own) == 1 && len(having) > 1 && slices.Contains(having, own[0]) {
			having = own
		}
		if len(calls) == 0 {
			calls = having
		}
	}
	return hasPrompt, calls
}

func allLack(usage []*usageOnLine, c input.TokenCount) bool {
	return !slices.ContainsFunc(usage, func(u *usageOnLine) bool { return !u.lacks(c) })
}
