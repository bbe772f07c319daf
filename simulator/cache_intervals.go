package simulator

import "github.com/ctxbench/ctxbench/internal/cachemiss"

// intervalCache stores whole blocks of tokens, so it rounds down what another mechanism reads.
// Blocks are counted from the end of the start that other sessions share.
type intervalCache struct {
	mechanism
	interval int
}

func (c intervalCache) read(l lookup) (int, cachemiss.Cause) {
	tokens, miss := c.mechanism.read(l)
	return tokens - max(0, tokens-l.common)%c.interval, miss
}
