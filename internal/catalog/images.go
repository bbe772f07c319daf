package catalog

import "math"

// Images names the formula by which a provider turns an image into tokens.
type Images string

// The formulas.
const (
	ImagesClaude      Images = "claude"
	ImagesClaudeLarge Images = "claude-large"
	ImagesPatches     Images = "patches"
	// The default detail is "original" from GPT-5.5, which shrinks only a very large image, and from GPT-5.6 none.
	ImagesPatchesLarge Images = "patches-large"
	ImagesPatchesWhole Images = "patches-whole"
	ImagesTiles        Images = "tiles"
	ImagesTilesGPT5    Images = "tiles-gpt-5"
	ImagesFlat         Images = "flat"
)

const flatImageTokens = 1120

// Tokens is the size of an image of the given pixels. An image of unknown size takes a flat count.
func (f Images) Tokens(width, height int) int {
	if width <= 0 || height <= 0 {
		return flatImageTokens
	}
	w, h := float64(width), float64(height)
	// cells counts the squares that cover the image once it is shrunk to the longest edge.
	cells := func(side, longest float64) int {
		scale := min(1, longest/max(w, h))
		return int(math.Ceil(w*scale/side) * math.Ceil(h*scale/side))
	}
	tiles := cells(512, min(2048, 768*max(w, h)/min(w, h)))
	switch f {
	case ImagesClaude:
		return min(cells(28, 1568), 1568)
	case ImagesClaudeLarge:
		return min(cells(28, 2576), 4784)
	case ImagesPatches:
		return min(cells(32, 2048), 2500) * 12 / 10
	case ImagesPatchesLarge:
		return min(cells(32, 6000), 10_000) * 12 / 10
	case ImagesPatchesWhole:
		// The bound keeps the header of a damaged image from making an absurd size.
		return cells(32, math.MaxInt16) * 12 / 10
	case ImagesTiles:
		return 85 + 170*tiles
	case ImagesTilesGPT5:
		return 70 + 140*tiles
	default:
		return flatImageTokens
	}
}
