package filler

import "strings"

// Piece is a stretch of one message's filler: its bytes From up to To.
// To may lie past the message's end, if an agent's own words follow with no break.
type Piece struct {
	ID, From, To int
}

// Scan finds the filler in a text, and returns the rest of the text too.
//
// Lines that follow each other are one piece, whatever an agent has done between their
// markers, such as escaping or indenting. Only the last line of a piece may have been cut,
// so only that one is read: it counts as far as it has the characters of filler.
func Scan(text string) (pieces []Piece, rest string) {
	var other strings.Builder
	for {
		first, found := nextMarker(text, 0)
		if !found {
			break
		}
		last := first
		for {
			next, found := nextMarker(text[:min(len(text), last.start+widestLine)], last.end)
			if !found || next.id != last.id || next.line != last.line+1 {
				break
			}
			last = next
		}
		written, read := lineLength(text[last.end:])
		pieces = append(pieces, Piece{
			ID:   first.id,
			From: first.line * lineBytes,
			To:   last.line*lineBytes + last.end - last.start + written,
		})
		other.WriteString(text[:first.start])
		text = text[last.end+read:]
	}
	if pieces == nil {
		return nil, text
	}
	other.WriteString(text)
	return pieces, other.String()
}

// widestLine is room for a line of wide characters that was escaped twice, and the marker after it.
const widestLine = 4 * lineBytes

// marker is one that stands from start up to end of a text.
type marker struct {
	id, line   int
	start, end int
}

func nextMarker(text string, from int) (marker, bool) {
	for {
		offset := strings.Index(text[from:], markerStart)
		if offset < 0 {
			return marker{}, false
		}
		start := from + offset
		from = start + len(markerStart)
		id, middle, ok := number(text, from, markerMiddle)
		if !ok {
			continue
		}
		if line, end, ok := number(text, middle, markerEnd); ok {
			return marker{id: id, line: line, start: start, end: end}, true
		}
	}
}

// number reads digits and the letter that closes them, and returns the place after that.
func number(text string, from int, closing byte) (value, end int, ok bool) {
	const maxDigits = 7 // no session has ten million messages, nor a message as many lines
	end = from
	for end < len(text) && end-from < maxDigits && '0' <= text[end] && text[end] <= '9' {
		value = value*10 + int(text[end]-'0')
		end++
	}
	return value, end + 1, end > from && end < len(text) && text[end] == closing
}

// lineLength measures the filler that opens a text: its bytes as they were written, and as they stand there.
func lineLength(text string) (written, read int) {
	for read < len(text) && written < lineBytes+shortestLine {
		switch rest := text[read:]; {
		case rest[0] == ' ', 'a' <= rest[0] && rest[0] < markerEnd:
			written++
			read++
		case strings.HasPrefix(rest, wide):
			written += len(wide)
			read += len(wide)
		case strings.HasPrefix(rest, wideEscaped):
			written += len(wide)
			read += len(wideEscaped)
		default:
			return written, read
		}
	}
	return written, read
}
