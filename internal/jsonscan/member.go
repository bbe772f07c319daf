package jsonscan

import "bytes"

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
