package filler

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTextHasItsLengthAndIsFoundWhole(t *testing.T) {
	const id = 123
	for length := len("zq123x0z"); length < 500; length++ {
		nonASCII := (length - 8) / 5
		text := Text(id, length, nonASCII)
		if len(text) != length || strings.TrimSpace(text) != text {
			t.Fatalf("%d bytes asked for: %q", length, text)
		}
		if got := strings.Count(text, wide); !utf8.ValidString(text) || got > nonASCII || length%lineBytes == 0 && got != nonASCII {
			t.Fatalf("%d wide characters asked for: %q", nonASCII, text)
		}
		for name, sent := range map[string]string{
			"as it is": text,
			"escaped":  strings.Trim(strconv.QuoteToASCII(text), `"`),
			"indented": strings.ReplaceAll(text, "\n", "\r\n    > "),
		} {
			pieces, rest := Scan("[" + sent + "]")
			if !slices.Equal(pieces, []Piece{{id, 0, length}}) || rest != "[]" {
				t.Fatalf("%d bytes, %s: found %v and %q", length, name, pieces, rest)
			}
		}
	}
}

func TestAnEmptyMessageIsItsMarker(t *testing.T) {
	if got := Text(7, 0, 0); got != "zq7x0z" {
		t.Error(got)
	}
}

func TestScanFindsWhatACutLeft(t *testing.T) {
	text := Text(5, 800, 0)
	pieces, rest := Scan(text[:200] + "[CUT]" + text[640:] + "\n" + Text(6, 30, 0) + ". zq1x zqx2z")
	if want := []Piece{{5, 0, 200}, {5, 640, 800}, {6, 0, 30}}; !slices.Equal(pieces, want) {
		t.Errorf("found %v, want %v", pieces, want)
	}
	if rest != "[CUT]\n. zq1x zqx2z" {
		t.Errorf("the rest is %q", rest)
	}
}
