package bill

import (
	"fmt"

	"github.com/ctxbench/ctxbench/internal/cachemiss"
	"github.com/ctxbench/ctxbench/internal/doc"
	"github.com/ctxbench/ctxbench/internal/lists"
	"github.com/ctxbench/ctxbench/internal/units"
	"github.com/ctxbench/ctxbench/internal/words"
	"github.com/ctxbench/ctxbench/profile"
)

// missCauses explains the causes whose names do not.
var missCauses = map[cachemiss.Cause]string{
	cachemiss.Expired:   "a pause outlasted the cache",
	cachemiss.Evicted:   "the log shows no reason",
	"agent or plugin":   "far too often for the provider to be the cause",
	"compaction":        "the agent rewrote its history",
	cachemiss.Prefix:    "as when a tool server connects in mid-session",
	cachemiss.Reasoning: "the provider left out earlier turns' reasoning",
	cachemiss.Shrink:    "something left the prompt, and the log does not say what",
	cachemiss.Model:     "each model has a cache of its own",
	cachemiss.Short:     "the prompt was too short to be cached",
	cachemiss.Lookback:  "more blocks were added than the provider searches",
	cachemiss.Lifetime:  "entries of the shorter lifetime were written again",
	cachemiss.Truncated: "the provider dropped part of the prompt",
}

func (b bill) missAnswer() []string {
	total := lists.Sum(b.CacheMisses, func(m profile.CacheMiss) float64 { return m.CostUSD })
	if !b.priced() || total == 0 {
		return nil
	}
	text := fmt.Sprintf("Cache misses cost %s (%s)", b.dollars(total), words.WholePercent(total/b.CostUSD))
	blamed, sessions := 0.0, 0
	for _, c := range b.Culprits {
		blamed, sessions = blamed+c.CostUSD, sessions+len(c.Sessions)
	}
	if sessions > 0 {
		text += fmt.Sprintf(". The agent or a plugin is the likely cause of %s, in %s", b.dollars(blamed), words.Plural(sessions, "session"))
	}
	return []string{text + "."}
}

func (b bill) missTable() doc.Block {
	if len(b.CacheMisses) == 0 {
		return doc.Prose("No cache miss was found.")
	}
	t := b.misses("Cache misses, and what they added to the bill", b.CacheMisses, "what happened",
		func(m profile.CacheMiss) string { return missCauses[cachemiss.Cause(m.Cause)] })
	if b.brief && len(b.SessionMisses) > 0 && len(b.Culprits) == 0 && b.priced() {
		worst := b.SessionMisses[0]
		t.Notes = []string{fmt.Sprintf("The costliest are in %s: %s (%s).", b.sessionName(worst.Session), b.dollars(worst.CostUSD), worst.Cause)}
	}
	return b.limit(t, 3)
}

func (b bill) sessionMissTable() doc.Block {
	return b.limit(b.misses("The sessions whose misses cost most", b.SessionMisses, "session",
		func(m profile.CacheMiss) string { return b.sessionName(m.Session) }), 0)
}

// misses is a table of them, with a last column of words.
func (b bill) misses(title string, misses []profile.CacheMiss, last string, describe func(profile.CacheMiss) string) doc.Block {
	t := doc.Table(title, "~cause", ">cost", ">share", ">calls", "~"+last)
	for _, m := range misses {
		share := "-"
		if b.priced() {
			share = words.Percent(m.CostUSD / b.CostUSD)
		}
		t.Add(m.Cause, b.dollars(m.CostUSD), share, units.Count(m.Calls), describe(m))
	}
	return t
}

// culprits says which sessions miss far more than usual, and what they share. A brief report has the costliest agent's.
func (b bill) culprits() (paragraphs doc.Block) {
	for i, c := range b.Culprits {
		if b.brief && i > 0 {
			break
		}
		text := fmt.Sprintf("In %s of %s, %s calls miss the cache for no reason that the log shows",
			words.Plural(len(c.Sessions), "session"), c.Agent, words.OutOf(c.Misses, c.Calls))
		if c.BillUSD > 0 {
			text += fmt.Sprintf(", which costs %s of %s bill", words.WholePercent(c.CostUSD/c.BillUSD), words.Agree(len(c.Sessions), "its", "their"))
		}
		text += ". The agent or a plugin probably changes earlier messages. See " + words.Some(lists.Map(c.Sessions, b.sessionName), 2) + "."
		traits := lists.Map(lists.First(c.Shared, 4), func(t profile.Trait) string {
			text := fmt.Sprintf("%s %s (in %s", t.Kind, words.Clip(t.Name, longestName), words.OutOf(t.Sessions, len(c.Sessions)))
			if c.Others > 0 {
				text += ", and " + words.OutOf(t.Others, c.Others) + " others"
			}
			return text + ")"
		})
		shared := "No version, model, folder or tool stands out."
		if len(traits) > 0 {
			shared = words.Agree(len(c.Sessions), "It has ", "They share ") + words.Join(traits) + "."
		}
		paragraphs.Notes = append(paragraphs.Notes, text+" "+shared)
	}
	return paragraphs
}
