package play

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/finding"
	"github.com/ctxbench/ctxbench/internal/provider"
)

// This file reads what the scorer cannot see in a list of recorded messages: their order, and what the agent says of its own.

// orderOf lists the recorded messages and the summaries of a call, in the order in which it has them and with any repeats.
func (p *Player) orderOf(prompt provider.Prompt, call int) (order estimator.Prompt) {
	messages, roles := p.session.Calls[call].Messages, p.scorer.Agent.Roles
	var ids []int
	previous := filler.Piece{ID: -1}
	for _, list := range [][]provider.Entry{prompt.Prefix, prompt.Entries} {
		for i := range list {
			for _, piece := range list[i].Pieces {
				_, isSummary := p.handles[piece.ID]
				if p.bytesOf(piece) == 0 || piece.ID >= messages && !isSummary {
					continue
				}
				if piece.ID != previous.ID || piece.From <= previous.From { // or else it is the end of a text whose middle was cut
					ids = append(ids, piece.ID)
				}
				previous = piece
			}
		}
	}
	for from := 0; from < len(ids); from++ { // tools that run side by side may finish in any order
		to := from
		for to < len(ids) && ids[to] < messages && roles[ids[to]] == estimator.Tool {
			to++
		}
		slices.Sort(ids[from:to])
		from = to
	}
	for _, id := range ids {
		if id < messages {
			order = order.Append(estimator.Span{From: id, To: id + 1})
		} else {
			order = order.Append(estimator.Span{To: messages, Form: estimator.Summary, Handle: p.handles[id]})
		}
	}
	return order
}

// A system prompt may trade mostChangedWords for others, as a date or a mode does, and a tool list may lose mostChangedBytes so.
const mostChangedWords, mostChangedBytes = 3, 24

// countPrefixLoss counts a call whose system prompt or tools lack something that those of the last one had.
func (p *Player) countPrefixLoss(last, r *provider.Request) {
	if last.PrefixID().Hash == r.PrefixID().Hash {
		return
	}
	var losses []finding.Finding
	gone := slices.DeleteFunc(slices.Clone(last.Tools), func(old provider.Tool) bool {
		return slices.ContainsFunc(r.Tools, func(t provider.Tool) bool { return t.Name == old.Name })
	})
	switch was, is := totalBytes(last.ToolEntries()), totalBytes(r.ToolEntries()); {
	case len(gone) > 0:
		losses = append(losses, finding.Finding{Code: finding.ToolsLost, Amount: len(gone), Of: len(last.Tools)})
	case was-is > mostChangedBytes:
		losses = append(losses, finding.Finding{Code: finding.ToolsCut, Amount: was - is, Of: was})
	}
	if lost, all := lostWords(last.System, r.System); lost > min(mostChangedWords, all/2) {
		losses = append(losses, finding.Finding{Code: finding.SystemLost, Amount: lost, Of: all})
	}
	p.scorer.Metrics.PrefixLosses += min(1, len(losses))
	for _, f := range losses {
		p.scorer.Report(f)
	}
}

func totalBytes(entries []provider.Entry) (bytes int) {
	for i := range entries {
		bytes += entries[i].Bytes
	}
	return bytes
}

// lostWords counts the words of some texts that others lack, and all of them. Numbers and filler are no words.
// Nor are the headings in a text with a summary, which the provider wrote as a part of that.
func lostWords(was, is []string) (lost, all int) {
	wordsOf := func(texts []string) []string {
		var own strings.Builder
		for _, text := range texts {
			pieces, rest := filler.Scan(text)
			for line := range strings.Lines(rest + "\n") {
				if pieces == nil || !strings.HasPrefix(line, "#") {
					own.WriteString(line)
				}
			}
		}
		return strings.FieldsFunc(own.String(), func(r rune) bool { return !unicode.IsLetter(r) })
	}
	kept := map[string]int{}
	for _, word := range wordsOf(is) {
		kept[word]++
	}
	before := wordsOf(was)
	for _, word := range before {
		if kept[word]--; kept[word] < 0 {
			lost++
		}
	}
	return lost, len(before)
}

// ownWords is what some texts have beside filler.
func ownWords(texts []string) string {
	var own strings.Builder
	for _, text := range texts {
		_, rest := filler.Scan(text)
		own.WriteString(rest + "\n")
	}
	return own.String()
}

// standingMessage is one that the agent put into its history itself.
type standingMessage struct {
	// phrase is a part of it by which it is known again, even where it is quoted, joined to another or brought up to date.
	phrase string
	// calls counts the served calls that held it, and summarized is set once a summary request has.
	calls      int
	summarized bool
	// copies is how often the last call had it, and doubled is set while it has more because of a compaction.
	copies  int
	doubled bool
}

// plainPhrase matches words that no quoting changes. A message with fewer, such as "Continue.", says nothing that could be lost.
var plainPhrase = regexp.MustCompile(`\pL[^"'\\<>&\pN\pC]{10,60}\pL`)

// phraseOf is the longest of a text's first plain phrases, since the very first is often a tag that other texts have too.
func phraseOf(text string) (phrase string) {
	for _, found := range plainPhrase.FindAllString(text, 5) {
		if len(found) > len(phrase) {
			phrase = found
		}
	}
	return strings.Clone(phrase)
}

// leastRules is the bytes from which a standing message is more than a note, such as the one that an agent adds after each compaction.
const leastRules = 200

// countCopies notes how many of a call's texts are the message.
func (m *standingMessage) countCopies(r *provider.Request, folded bool) {
	copies := 0
	for _, text := range r.Texts {
		if len(text) >= leastRules && strings.Contains(text, m.phrase) {
			copies++
		}
	}
	m.doubled = copies > 1 && (m.doubled || folded && m.copies > 0 && copies > m.copies)
	m.copies = copies
}

func mentions(r *provider.Request, phrase string) bool {
	return slices.ContainsFunc(r.Texts, func(text string) bool { return strings.Contains(text, phrase) })
}

// followStanding counts the standing messages that a compaction removed unseen, and learns the call's new ones.
// A note that only one call held, or that goes with no compaction, was never meant to stand.
func (p *Player) followStanding(r *provider.Request, keptSummary bool) {
	lost := 0
	p.standing = slices.DeleteFunc(p.standing, func(m *standingMessage) bool {
		if mentions(r, m.phrase) {
			m.calls++
			return false
		}
		if m.calls > 1 && p.scorer.Current.Compactions > 0 && (!m.summarized || !keptSummary) {
			lost++
		}
		return true
	})
	if lost > 0 {
		p.scorer.Fault(&p.scorer.Metrics.UnseenDrops, finding.Finding{Code: finding.StandingDropped, Count: lost, Amount: lost})
	}
	for _, text := range r.Texts {
		if slices.Contains(r.System, text) {
			continue
		}
		if pieces, _ := filler.Scan(text); len(pieces) > 0 {
			continue
		}
		phrase := phraseOf(text)
		if phrase != "" && !slices.ContainsFunc(p.standing, func(m *standingMessage) bool { return m.phrase == phrase }) {
			p.standing = append(p.standing, &standingMessage{phrase: phrase, calls: 1})
		}
	}
	p.scorer.Agent.RepeatsStanding = false
	for _, m := range p.standing {
		m.countCopies(r, keptSummary && p.scorer.Current.Compactions > 0)
		p.scorer.Agent.RepeatsStanding = p.scorer.Agent.RepeatsStanding || m.doubled
	}
}

// standingIn lists the standing messages that a request shows.
func (p *Player) standingIn(r *provider.Request) []*standingMessage {
	return slices.DeleteFunc(slices.Clone(p.standing), func(m *standingMessage) bool { return !mentions(r, m.phrase) })
}
