package httpclient

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/estimator"
)

// The members that mark a place for the cache: Anthropic's, which gateways take too, and OpenAI's.
const cacheControl, cacheBreakpoint = "cache_control", "prompt_cache_breakpoint"

// markersIn lists the paths of the cache markers on an object and in some of its lists of blocks, in the prompt's order.
func markersIn(json string, lists ...string) (paths []string) {
	if !strings.Contains(json, "cache_") { // both names have that, and a search is far quicker than parsing
		return nil
	}
	for _, list := range lists {
		if blocks := gjson.Get(json, list); blocks.IsArray() {
			for i, block := range blocks.Array() {
				for _, path := range markersIn(block.Raw, "content", "source.content") {
					paths = append(paths, fmt.Sprintf("%s.%d.%s", list, i, path))
				}
			}
		}
	}
	for _, key := range []string{cacheControl, cacheBreakpoint} {
		if gjson.Get(json, key).IsObject() {
			paths = append(paths, key)
		}
	}
	return paths
}

func isMarked(p part) bool { return len(p.markers) > 0 }

// restoreMarkers gives the parts the markers that folds and clips took away. Each goes on what now ends the prompt up to its place,
// such as the summary. No marker is added to their number, which providers limit.
func (x *exchange) restoreMarkers(parts []part, s send) {
	parts = shared(parts, s)
	for _, was := range x.history {
		if !isMarked(was) {
			continue
		}
		end := slices.IndexFunc(parts, func(p part) bool { return p.place == was.place }) + 1
		if end == 0 {
			end = slices.IndexFunc(parts, func(p part) bool { return p.place > was.place })
		}
		if end < 0 {
			end = len(parts)
		}
		path := was.markers[len(was.markers)-1]
		x.markEnd(parts[:min(max(end, 1), len(parts))], path[strings.LastIndexByte(path, '.')+1:], gjson.Get(was.json, path).Raw)
	}
}

// shared is the parts that the agent's requests have too. It leaves out the instruction that asks for a summary.
func shared(parts []part, s send) []part {
	if isSummary := s.MaxOutput > 0 && !s.Warming; isSummary {
		return parts[:len(parts)-1]
	}
	return parts
}

// markable has the types of the blocks that every provider lets a marker stand on.
var markable = []string{"text", "input_text", "image", "image_url", "input_image", "document", "input_file", "tool_use", "tool_result"}

// markEnd puts a marker on the last block that can take one, unless it meets a marker first.
func (x *exchange) markEnd(parts []part, key, marker string) {
	for i, p := range slices.Backward(parts) {
		if isMarked(p) {
			return
		}
		if role := p.content.Role; role == estimator.System || role == estimator.Assistant && key == cacheBreakpoint {
			continue
		}
		list, item := "content", gjson.Parse(p.json)
		if takesText(item) {
			list = "output"
		}
		blocks := blocksOf(item.Get(list), x.textType)
		for j, block := range slices.Backward(blocks) {
			if slices.Contains(markable, gjson.Get(block, "type").Str) && gjson.Get(block, "text").Raw != `""` {
				blocks[j] = setRaw(block, key, marker)
				parts[i] = p.with(setRaw(p.json, list, array(blocks)))
				return
			}
		}
	}
}

// lifetime reads a cache's "5m" or "1h". Anything else is 0, which leaves it to the route.
func lifetime(ttl gjson.Result) time.Duration {
	d, _ := time.ParseDuration(ttl.Str)
	return d
}

// withLifetime sets a ttl, as providers write it. A request that says none has the usual one, and so needs no edit for that.
func withLifetime(json, path string, wanted, usual time.Duration) string {
	switch stated := lifetime(gjson.Get(json, path)); {
	case wanted == stated, wanted == usual && stated == 0:
		return json
	case wanted%time.Hour == 0:
		return set(json, path, fmt.Sprintf("%dh", wanted/time.Hour))
	}
	return set(json, path, fmt.Sprintf("%dm", wanted/time.Minute))
}
