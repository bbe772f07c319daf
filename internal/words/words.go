// Package words writes numbers, lists and users' names as the text of a report.
package words

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/ctxbench/ctxbench/internal/units"
)

// Plural writes a count of things: "1 call", "1,200 misses".
func Plural(n int, thing string) string {
	return units.Count(n) + " " + english.PluralWord(n, thing, "")
}

// Agree returns the form of a word that goes with a count.
func Agree(n int, one, many string) string { return english.PluralWord(n, one, many) }

// Join writes "a, b and c".
func Join(items []string) string { return english.WordSeries(items, "and") }

// Some joins the first few items, and counts the rest.
func Some(items []string, few int) string {
	if len(items) > few+1 {
		items = append(items[:few:few], units.Count(len(items)-few)+" more")
	}
	return Join(items)
}

// Showing is a sentence that says how many things a list with a limit shows, and where the rest are. There is none if it shows all.
func Showing(limit, all int, thing, where string) []string {
	if all <= limit {
		return nil
	}
	return []string{"This shows " + units.Count(limit) + " of " + Plural(all, thing) + "; " + where + " has them all."}
}

// Clip shortens text to limit characters. It keeps both ends, since names often differ only in the last.
func Clip(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	const gap = "..."
	runes := []rune(text)
	tail := (limit - len(gap)) / 2
	return string(runes[:limit-len(gap)-tail]) + gap + string(runes[len(runes)-tail:])
}

// Hidden reports whether a character acts on the text around it, or is not allowed in XML.
func Hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == 0xfeff || r == 0xfffe || r == 0xffff || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line spells out the hidden characters of a text, as in \x1b, and replaces invalid UTF-8.
func Line(text string) string {
	if !strings.ContainsFunc(text, Hidden) && utf8.ValidString(text) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if Hidden(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
