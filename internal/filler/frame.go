package filler

import (
	"slices"
	"strings"

	"github.com/ctxbench/ctxbench/internal/content"
)

// Frame is what stands around a reply's filler, so that the client accepts it.
type Frame struct {
	Open, Close string
	// JSON is set when the filler stands inside a JSON string, and Fixed when the JSON has no string for it.
	JSON, Fixed bool
}

// FrameJSON makes a frame of made-up JSON, around its first string.
func FrameJSON(sampled string) Frame {
	before, after, found := strings.Cut(sampled, SampledText)
	return Frame{Open: before, Close: after, JSON: true, Fixed: !found}
}

// Around puts a text in the frame.
func (f Frame) Around(text string) string {
	switch {
	case f.Fixed:
		return f.Open
	case f.JSON:
		quoted := content.Compact(text)
		return f.Open + quoted[1:len(quoted)-1] + f.Close
	default:
		return f.Open + text + f.Close
	}
}

// summaryElements are those in which Mastra, Claude Code and Gemini CLI want a summary.
var summaryElements = []string{"observations", "summary", "state_snapshot"}

const (
	// templateBytes is the end of an instruction in which a template is looked for. Claude Code's is the longest, at 7,000.
	templateBytes = 8000
	// maxHeadings is twice what OpenCode's template has, and maxHeadingBytes keeps prose out.
	maxHeadings, maxHeadingBytes = 20, 60
)

// TemplateFrame has the headings that an instruction shows, inside the element that it or the system prompt shows.
func TemplateFrame(instruction string, system []string) Frame {
	instruction = instruction[max(0, len(instruction)-templateBytes):]
	headings := templateHeadings(instruction)
	for _, element := range summaryElements {
		opening := "<" + element + ">"
		shows := func(text string) bool { return strings.Contains(text, opening) }
		if shows(instruction) || slices.ContainsFunc(system, shows) {
			return Frame{Open: opening + "\n" + headings, Close: "\n</" + element + ">"}
		}
	}
	return Frame{Open: headings}
}

// templateHeadings are the Markdown headings of an instruction, a line each.
func templateHeadings(instruction string) string {
	var headings []string
	for line := range strings.Lines(instruction) {
		line = strings.TrimSpace(line)
		isHeading := strings.HasPrefix(line, "#") && strings.HasPrefix(strings.TrimLeft(line, "#"), " ") && len(line) <= maxHeadingBytes
		if isHeading && !slices.Contains(headings, line+"\n") {
			headings = append(headings, line+"\n")
		}
		if len(headings) > maxHeadings { // the template comes last
			headings = headings[1:]
		}
	}
	return strings.Join(headings, "")
}
