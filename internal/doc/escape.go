package doc

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ctxbench/ctxbench/internal/words"
)

// markdownText escapes one line so that Markdown shows it as it is, with no markup, HTML or link.
func markdownText(text string) string {
	text = strings.TrimSpace(words.Line(text))
	wordAt := func(i int) bool {
		return i >= 0 && i < len(text) && text[i] < utf8.RuneSelf && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	digits := len(text) - len(strings.TrimLeft(text, "0123456789"))
	var b strings.Builder
	for i, r := range text {
		rest := text[i+utf8.RuneLen(r):]
		switch {
		case r == '<':
			b.WriteString("&lt;")
			continue
		case r == '>':
			b.WriteString("&gt;")
			continue
		case r == '&':
			b.WriteString("&amp;")
			continue
		case r == '@': // GitHub finds mentions and addresses after it has undone escapes
			b.WriteString("@&#8288;")
			continue
		case strings.ContainsRune("\\`*[]|~#$", r),
			r == '_' && (!wordAt(i-1) || !wordAt(i+1)),
			r == ':' && strings.HasPrefix(rest, "//"),
			r == '.' && i >= 3 && strings.EqualFold(text[i-3:i], "www"),
			i == 0 && strings.ContainsRune("+-=", r) && !wordAt(1),
			i > 0 && i == digits && (r == '.' || r == ')') && !wordAt(i+1):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// csvText keeps a spreadsheet from taking a cell for a formula. A signed number stays a number.
func csvText(text string) string {
	text = words.Line(text)
	start := strings.TrimLeftFunc(text, unicode.IsSpace)
	if first, _ := utf8.DecodeRuneInString(start); !strings.ContainsRune("=+-@＝＋－＠", first) {
		return text
	}
	if _, err := strconv.ParseFloat(start, 64); err == nil && strings.Trim(start, "+-.0123456789eE") == "" {
		return text
	}
	return "'" + text
}
