package httpclient

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ctxbench/ctxbench/adapters"
	"github.com/ctxbench/ctxbench/estimator"
	"github.com/ctxbench/ctxbench/internal/api"
	"github.com/ctxbench/ctxbench/internal/jsonscan"
)

// piece is a message or an item in JSON, with what was read from it. It never changes.
type piece struct {
	json    string
	content adapters.Content
	// markers has the paths of its cache markers.
	markers []string
	// isInstruction marks a system or developer message, and addsServerTool one that gives the provider a tool to run.
	isInstruction, addsServerTool bool
}

// configuring has the types of the blocks and items that change which tools are on offer, or a setting.
var configuring = []string{
	"tool_addition", "tool_removal", "tool_reference", "tool_search_tool_result",
	"additional_tools", "configuration_update", "tool_search_output",
}

// readPiece reads a message of any API. A saved conversation holds a hash of each message's Content,
// so a change to what is read makes such a message look edited to a conversation that was saved before.
func readPiece(json string) *piece { return pieceOf(json, new(api.ItemOf(api.Raw(json)))) }

// pieceOf is readPiece for JSON whose item is at hand.
func pieceOf(json string, item *api.Item) *piece {
	p := &piece{json: json, markers: markersIn(json, "content", "output")}
	c, object := &p.content, gjson.Parse(json)
	c.Role, c.Configures = api.ItemRole(item.Role, item.Type), slices.Contains(configuring, item.Type)
	for _, m := range item.Messages() {
		if m.Role == estimator.Tool {
			c.Role, c.CallID, c.Failed = estimator.Tool, m.Answers, m.Failed
		}
		addBlocks(c, m.Blocks)
	}
	switch {
	case c.Role == estimator.System:
		p.isInstruction = item.Role != ""
		c.Configures = c.Configures || hasAny(object, "output_config")
		c.Transient = item.Type == "compaction_trigger" || cmp.Or(object.Get("clear_at").Str, "never") != "never"
		p.addsServerTool = slices.ContainsFunc(object.Get("content.#.tool.definition").Array(), runsOnServer)
	case item.Role == "":
		addLinks(c, json)
	case c.Role == estimator.Assistant:
		for _, block := range rawBlocks(item) {
			addLinks(c, block)
		}
	}
	return p
}

// addLinks notes the ids that a block has, and those that it names. It goes by the keys alone, so it serves blocks of any type.
func addLinks(c *adapters.Content, block string) {
	for key, value := range jsonscan.Children(block) {
		if key == "caller" {
			addLinks(c, value)
		}
		if key != "id" && !strings.HasSuffix(key, "_id") {
			continue
		}
		switch id, _ := api.ValueOf(value).(string); {
		case id == "", id == c.CallID:
		case key == "id", key == "call_id" && c.Role == estimator.Assistant:
			c.IDs = append(c.IDs, id)
		default:
			c.RefersTo = append(c.RefersTo, id)
		}
	}
}

func addBlocks(c *adapters.Content, blocks []api.Block) {
	for _, b := range blocks {
		c.Configures = c.Configures || slices.Contains(configuring, b.Type)
		switch kind := b.Kind(); {
		case b.Nested() != nil:
			addBlocks(c, api.Blocks(b.Nested()))
		case kind == api.Text:
			c.Text = append(c.Text, b.Payload())
		case kind == api.Reasoning && b.Type == "reasoning":
			// The text of OpenAI's item is only a summary, and usage shows its real size. Its id stands for it.
			c.Thinking = append(c.Thinking, cmp.Or(gjson.Get(api.AsText(b.Origin), "id").Str, b.Payload()))
		case kind == api.Reasoning:
			c.Thinking = append(c.Thinking, b.Payload())
		case kind == api.Image, kind == api.File:
			json := api.Unmarked(b.Origin)
			c.Media, c.MediaNames = append(c.Media, json), append(c.MediaNames, mediaName(gjson.Parse(json)))
		case kind == api.ToolCall, kind == api.ServerCall:
			c.Calls = append(c.Calls, adapters.ToolCall{ID: b.ID, Name: b.Name, Arguments: api.AsText(b.Input)})
		default: // such as the results of a provider's own search, which the model reads too
			addUnknown(c, api.Unmarked(b.Origin))
		}
	}
}

// addUnknown adds a block as JSON, less its encoded data. What a file or a ciphertext weighs has nothing to do with its length,
// and shows in usage. A summarizer could not read it either.
func addUnknown(c *adapters.Content, json string) {
	var text strings.Builder
	done := 0
	var walk func(parent gjson.Result)
	walk = func(parent gjson.Result) {
		for key, value := range parent.ForEach {
			ciphertext := strings.HasPrefix(key.Str, "encrypted") && value.Type == gjson.String
			switch {
			case value.Type == gjson.JSON:
				walk(value)
			case ciphertext || isEncoded(key.Str, value.Str):
				text.WriteString(json[done:value.Index] + `""`)
				done = value.Index + len(value.Raw)
				if !ciphertext {
					c.Media, c.MediaNames = append(c.Media, value.Str), append(c.MediaNames, mediaName(parent))
				}
			}
		}
	}
	walk(gjson.Parse(json))
	c.Text = append(c.Text, text.String()+json[done:])
}

// isEncoded reports whether a member holds a file in base64. What a program printed is read as text, whatever it looks like.
func isEncoded(key, value string) bool {
	const longerThanIDs = 1024
	if len(value) < longerThanIDs || slices.Contains([]string{"text", "stdout", "stderr", "logs", "output"}, key) {
		return false
	}
	const base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_="
	return strings.HasPrefix(value, "data:") || strings.Trim(value, base64) == ""
}

// mediaName is the best short name that an image or a file has.
func mediaName(block gjson.Result) string {
	const longest = 200
	for _, path := range []string{
		"title", "filename", "file.filename", "source.url", "file_url", "file_id", "file.file_id", "source.file_id", "source.media_type", "media_type",
	} {
		if name := block.Get(path).Str; name != "" && len(name) <= longest {
			return name
		}
	}
	return ""
}

// textOf lists the texts of a system prompt.
func textOf(prompt gjson.Result) []string {
	var c adapters.Content
	addBlocks(&c, api.Blocks(api.ValueOf(prompt.Raw)))
	return c.Text
}
