package jsonscan

import (
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// Children yields the members of a valid object, or the elements of a valid array, each as it is spelled.
// It goes one level down only. The key of an element is empty.
func Children(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		data := unsafe.Slice(unsafe.StringData(text), len(text)) //nolint:gosec // it is only read, and a copy at each level would take a fifth of the time
		start := 1
		for i, depth := range marks(data) {
			if endsChild := depth == 0 || depth == 1 && text[i] == ','; !endsChild {
				continue
			}
			key := ""
			if quote := strings.IndexByte(text[start:i], '"'); text[0] == '{' && quote >= 0 {
				end := stringEnd(data, start+quote) + 1
				key, start = Unquote(text[start+quote:end]), end
			}
			if value := strings.Trim(text[start:i], ": \t\r\n"); value == "" || !yield(key, value) {
				return
			}
			start = i + 1
		}
	}
}

// escaped gives the character that a letter stands for after a backslash.
var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// Unquote decodes a valid JSON string. It copies all that lies between two escapes at once.
// The libraries go byte by byte, which in WebAssembly takes most of the time of a request.
func Unquote(quoted string) string {
	rest := quoted[1 : len(quoted)-1]
	at := strings.IndexByte(rest, '\\')
	if at < 0 {
		return rest
	}
	var text strings.Builder
	text.Grow(len(rest))
	for ; at >= 0; at = strings.IndexByte(rest, '\\') {
		text.WriteString(rest[:at])
		if letter := rest[at+1]; letter != 'u' {
			text.WriteByte(escaped[letter])
			rest = rest[at+2:]
			continue
		}
		var r rune
		r, rest = cutCodeUnit(rest[at:])
		if utf16.IsSurrogate(r) && strings.HasPrefix(rest, `\u`) {
			low, after := cutCodeUnit(rest)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				rest = after
			}
		}
		text.WriteRune(r)
	}
	text.WriteString(rest)
	return text.String()
}

// cutCodeUnit reads an escape such as \u00e9 from the start of a text.
func cutCodeUnit(text string) (unit rune, rest string) {
	n, _ := strconv.ParseUint(text[2:6], 16, 16) // valid JSON has four hexadecimal digits there
	return rune(n), text[6:]
}
