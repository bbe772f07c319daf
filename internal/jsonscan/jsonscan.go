// Package jsonscan finds the outline of raw JSON without decoding it.
//
// It passes over strings at the speed of a byte search, and takes damaged
// input: it looks only at quotes, brackets and commas.
package jsonscan

import (
	"bytes"
	"iter"
)

// marks yields the offset of each bracket and comma outside strings, and the depth after it.
func marks(data []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		depth := 0
		for i := 0; i < len(data); i++ {
			switch data[i] {
			case '"':
				i = stringEnd(data, i)
				continue
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			case ',':
			default:
				continue
			}
			if !yield(i, depth) {
				return
			}
		}
	}
}

// Members yields the values of data in order, each as it is spelled and with its key, which is empty in an array.
// An object or array is yielded as its opening bracket, then its members, and then its closing bracket.
func Members(data []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		var key []byte
		// inArray has an entry for each bracket that is open. In an object, a string is a key unless one is waiting for its value.
		inArray := []bool{true}
		for i := 0; i < len(data); i++ {
			start := i
			switch data[i] {
			case ' ', '\t', '\r', '\n', ',', ':':
				continue
			case '"':
				i = min(stringEnd(data, i), len(data)-1)
				if key == nil && !inArray[len(inArray)-1] {
					key = data[min(start+1, i):i]
					continue
				}
			case '{', '[':
				inArray = append(inArray, data[i] == '[')
			case '}', ']':
				inArray = inArray[:max(1, len(inArray)-1)]
			default:
				for i+1 < len(data) && data[i+1] > ' ' && data[i+1] != ',' && data[i+1] != '}' && data[i+1] != ']' {
					i++
				}
			}
			if !yield(key, data[start:i+1]) {
				return
			}
			key = nil
		}
	}
}

// stringEnd finds the quote that closes the one at i, or the end of data.
func stringEnd(data []byte, i int) int {
	for {
		next := bytes.IndexByte(data[i+1:], '"')
		if next < 0 {
			return len(data)
		}
		i += 1 + next
		if !isEscaped(data, i) {
			return i
		}
	}
}

func isEscaped(data []byte, i int) bool {
	start := i
	for start > 0 && data[start-1] == '\\' {
		start--
	}
	return (i-start)%2 == 1
}

// Size is how deep data nests, and about how many values it holds: one for each opening bracket and each comma.
func Size(data []byte) (depth, values int) {
	for i, d := range marks(data) {
		depth = max(depth, d)
		if data[i] != '}' && data[i] != ']' {
			values++
		}
	}
	return depth, values
}

// ValueEnd is the length of the object or array that data starts with, or -1 if it never ends.
func ValueEnd(data []byte) int {
	for i, depth := range marks(data) {
		if depth <= 0 && data[i] != ',' {
			return i + 1
		}
	}
	return -1
}

// LastObjectStart is the offset of the object that data ends with, or -1.
func LastObjectStart(data []byte) int {
	if !bytes.HasSuffix(data, []byte("}")) {
		return -1
	}
	depth := 0
	inString := false
	for i := len(data) - 1; i >= 0; i-- {
		switch c := data[i]; {
		case c == '"' && !isEscaped(data, i):
			inString = !inString
		case inString:
		case c == '}':
			depth++
		case c == '{':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// MemberStart is the offset of the value that the object in data has for a key, or -1. It reads nothing past the start of that value.
func MemberStart(data []byte, key string) int {
	const space = " \t\r\n"
	quoted := []byte(`"` + key + `"`)
	for i, depth := range marks(data) {
		if depth != 1 || data[i] != '{' && data[i] != ',' {
			continue
		}
		rest, isKey := bytes.CutPrefix(bytes.TrimLeft(data[i+1:], space), quoted)
		if value := bytes.TrimLeft(rest, space+":"); isKey && len(value) > 0 {
			return len(data) - len(value)
		}
	}
	return -1
}
