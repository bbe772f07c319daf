package doc

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/ctxbench/ctxbench/internal/words"
)

// Format is a way to write a result to a stream.
type Format string

// The formats.
const (
	Text Format = "table"
	// Verbose is Text, with the detail that a verb leaves out of that.
	Verbose  Format = "verbose"
	Markdown Format = "markdown"
	CSV      Format = "csv"
	JSON     Format = "json"
	// Page is what a Report holds: the detail of Verbose, and plots. It cannot be written to a stream.
	Page Format = "page"
)

// ParseFormat reads the name of a format, in any letter case.
func ParseFormat(name string) (Format, error) {
	switch f := Format(strings.ToLower(strings.TrimSpace(name))); f {
	case Text, Markdown, CSV, JSON:
		return f, nil
	case "md":
		return Markdown, nil
	case "text":
		return Text, nil
	}
	return "", unknownFormat(Format(name))
}

func unknownFormat(f Format) error {
	return fmt.Errorf("unknown format %q: choose from table, markdown, csv, json", string(f))
}

// Write writes a result in any format: the value itself as JSON, a table of its raw figures as CSV, or else a document.
func Write(w io.Writer, f Format, value any, raw func() Block, document func() Document) error {
	switch f {
	case JSON:
		return WriteJSON(w, value)
	case CSV:
		return csv.NewWriter(w).WriteAll(new(raw()).cells(csvText))
	default:
		return document().Write(w, f)
	}
}

// WriteJSON writes a value as JSON, indented unless it is very large.
// Characters that a terminal would act on are written as escapes.
func WriteJSON(w io.Writer, v any) error {
	data, err := encodeJSON(v)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// longestIndented is the most bytes of JSON that get indented. Nobody reads more by eye, and indenting it adds half again.
const longestIndented = 8 << 20

func encodeJSON(v any) ([]byte, error) {
	var buffer, indented bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil || buffer.Len() > longestIndented {
		return escapeJSON(buffer.Bytes()), err
	}
	err := json.Indent(&indented, buffer.Bytes(), "", "  ")
	return escapeJSON(indented.Bytes()), err
}

// escapeJSON escapes the hidden characters above U+007E, which JSON allows in a string as they are.
func escapeJSON(data []byte) []byte {
	unsafe := func(r rune) bool { return r > '~' && words.Hidden(r) }
	first := bytes.IndexFunc(data, unsafe)
	if first < 0 {
		return data
	}
	escaped := data[:first:first]
	for _, r := range string(data[first:]) {
		if !unsafe(r) {
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
