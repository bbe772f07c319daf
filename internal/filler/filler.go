// Package filler makes up the text of replies, and finds it again in a request. Plain serve marks a reply with
// a [Tag]. A [Frame] gives it the form that the agent asked for. [Text] stands in for a recorded message.
//
// A recorded message is filler of its recorded length, in lines of 80 bytes. Each line opens with a
// marker, such as zq123x4z for line 4 of message 123. A marker has only letters and digits, so
// it survives JSON, quoting and cutting, and says which part of which message an agent kept.
package filler

import (
	"strconv"
	"strings"
)

const (
	// lineBytes includes the line break.
	lineBytes = 80
	// shortestLine has room for a marker. A shorter rest joins the line before it.
	shortestLine = 16

	markerStart  = "zq"
	markerMiddle = 'x'
	markerEnd    = 'z'

	// wide stands for any character above ASCII. Most of those in real sessions have three bytes too.
	wide        = "文"
	wideEscaped = `\u6587`
)

// prose is what lines are cut from. It has no z, so it holds no marker. It is long
// and does not repeat, because some agents end a run whose replies repeat themselves.
var prose = func() string {
	words := strings.Fields("the old cat and its new dog ran far off for one red hat but did not get any")
	var text strings.Builder
	for state := uint32(1); text.Len() < 1<<14; {
		state = state*1664525 + 1013904223 // a fixed sequence, so that runs can be repeated
		text.WriteString(" " + words[int(state>>16)%len(words)])
	}
	return text.String()
}()

// Text is the filler for message id. It is length bytes long, or as long as its
// first marker if that is more, and has as many of nonASCII wide characters as fit.
func Text(id, length, nonASCII int) string {
	lines := max(1, (length+lineBytes-shortestLine)/lineBytes)
	text := make([]byte, 0, max(0, length)+shortestLine)
	for line := range lines {
		end := length
		if line < lines-1 {
			end = (line+1)*lineBytes - 1
		}
		text = appendMarker(text, id, line)

		share := (nonASCII + lines - line - 1) / (lines - line)
		for ; share > 0 && len(text)+len(wide) <= end; share-- {
			text = append(text, wide...)
			nonASCII--
		}
		if room := end - len(text); room > 0 {
			text = append(text, words(id, line, room)...)
			if text[end-1] == ' ' { // agents trim what they are sent
				text[end-1] = 's'
			}
		}
		if line < lines-1 {
			text = append(text, '\n')
		}
	}
	return string(text)
}

func appendMarker(text []byte, id, line int) []byte {
	text = append(text, markerStart...)
	text = strconv.AppendInt(text, int64(id), 10)
	text = append(text, markerMiddle)
	text = strconv.AppendInt(text, int64(line), 10)
	return append(text, markerEnd)
}

// words cuts some bytes from prose, at the start of a word that differs from line to line.
func words(id, line, length int) string {
	const wordBytes = 4
	starts := (len(prose) - 2*lineBytes) / wordBytes
	start := (id*613 + line*23) % starts * wordBytes
	return prose[start : start+length]
}
