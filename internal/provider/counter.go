package provider

import (
	"context"
	"math"
	"strings"
	"sync/atomic"

	"github.com/ctxbench/ctxbench/estimator/tiktoken"
	"github.com/ctxbench/ctxbench/internal/catalog"
	"github.com/ctxbench/ctxbench/internal/filler"
	"github.com/ctxbench/ctxbench/internal/hashes"
	"github.com/ctxbench/ctxbench/internal/picture"
	"github.com/ctxbench/ctxbench/simulator"
)

const (
	// BytesPerToken is the usual rule of thumb.
	BytesPerToken = 4
	// A text shorter than shortText is as quick to count as to look up.
	shortText = 64
	// A long text is counted in parts of about partBytes, so that a client who leaves ends the work.
	partBytes = 1 << 20
	// rememberedTexts is far above the texts of the conversations that are under way at one time.
	rememberedTexts = 1 << 16
)

// Counter gives text and images their true size on a route. Text is first counted in
// units, which are bytes or o200k_base tokens, and a message's units are rounded once.
type Counter struct {
	ByLength bool
	Factor   float64
	images   catalog.Images
	// PlayedTool is set while a recording is played. Its filler, and the calls of this tool, are then not counted.
	PlayedTool string
	// KeepsText is set while recorded text is played. Each entry then has its texts.
	KeepsText bool
	// remembered holds counts by hash, since every request repeats the one before.
	remembered [rememberedTexts]atomic.Pointer[CountedText]
}

// CountedText is all that is kept of a text.
type CountedText struct {
	Hash   uint64
	Units  int
	Pieces []filler.Piece
}

// NewCounter counts as a route's tokenizer does.
func NewCounter(route *simulator.Route) *Counter {
	return &Counter{Factor: route.Tokenizer.Factor(), images: route.Images}
}

// IsPlayedTool goes by the end of the name, because agents put the name of an MCP server before it.
func (c *Counter) IsPlayedTool(name string) bool {
	before, found := strings.CutSuffix(name, c.PlayedTool)
	return c.PlayedTool != "" && found && (before == "" || strings.ContainsAny(before[len(before)-1:], "_-.:/"))
}

// Count measures a text. If ctx ends, it stops early, and the count is too low.
func (c *Counter) Count(ctx context.Context, text string) CountedText {
	counted := CountedText{Hash: hashes.Text(text)}
	if c.ByLength || len(text) < shortText && c.PlayedTool == "" {
		counted.Units = c.Units(text)
		return counted
	}
	slot := &c.remembered[counted.Hash%rememberedTexts]
	if held := slot.Load(); held != nil && held.Hash == counted.Hash {
		return *held
	}
	if c.PlayedTool != "" {
		counted.Pieces, text = filler.Scan(text)
		text = oneDigit(strings.TrimSpace(text))
	}
	for text != "" {
		if ctx.Err() != nil {
			return counted
		}
		cut := min(len(text), partBytes)
		// A space starts a new token, so a cut before one changes no count.
		if space := strings.LastIndexByte(text[:cut], ' '); cut < len(text) && space > cut/2 {
			cut = space
		}
		counted.Units += c.Units(text[:cut])
		text = text[cut:]
	}
	slot.Store(new(counted))
	return counted
}

// oneDigit makes every number 0. Agents add times and ids to what they send, and two runs must weigh the same.
func oneDigit(text string) string {
	inNumber := false
	return strings.Map(func(r rune) rune {
		wasInNumber := inNumber
		inNumber = '0' <= r && r <= '9'
		switch {
		case !inNumber:
			return r
		case wasInNumber:
			return -1
		default:
			return '0'
		}
	}, text)
}

// Units counts a text in bytes or o200k_base tokens.
func (c *Counter) Units(text string) int {
	if c.ByLength {
		return len(text)
	}
	return tiktoken.Count(text)
}

// Tokens turns units into the route's tokens.
func (c *Counter) Tokens(units int) int {
	if c.ByLength {
		return (units + BytesPerToken - 1) / BytesPerToken
	}
	return int(math.Round(float64(units) * c.Factor))
}

// Image is the size of one given as base64 or a data URL. Anything else takes a flat count.
func (c *Counter) Image(data string) int {
	size := picture.Size(data)
	return c.images.Tokens(size.X, size.Y)
}
