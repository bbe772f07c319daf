package httpclient

import (
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// These edits have constant paths and valid JSON, for which sjson has no errors.

func set(json, path string, value any) string {
	edited, _ := sjson.Set(json, path, value)
	return edited
}

func setRaw(json, path, value string) string {
	edited, _ := sjson.SetRaw(json, path, value)
	return edited
}

func without(json string, paths ...string) string {
	for _, path := range paths {
		json, _ = sjson.Delete(json, path)
	}
	return json
}

func array(items []string) string { return "[" + strings.Join(items, ",") + "]" }

func number(data gjson.Result, path string) int { return int(data.Get(path).Int()) }

// hasAny reports whether one of the paths leads to something other than null.
func hasAny(data gjson.Result, paths ...string) bool {
	for _, path := range paths {
		if data.Get(path).Type != gjson.Null {
			return true
		}
	}
	return false
}

// blocksOf lists the blocks of content, which may be a string.
func blocksOf(content gjson.Result, textType string) (blocks []string) {
	if content.Type == gjson.String {
		return []string{`{"type":"` + textType + `","text":` + content.Raw + `}`}
	}
	for _, block := range content.Array() {
		blocks = append(blocks, block.Raw)
	}
	return blocks
}
