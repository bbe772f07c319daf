package simulator

import "github.com/ctxbench/ctxbench/internal/cachemiss"

// prefixCache reads all that a request repeats of the last one, as local servers do.
type prefixCache struct{}

func (prefixCache) read(l lookup) (int, cachemiss.Cause) { return l.repeated, "" }

func (prefixCache) store(position) {}

func (prefixCache) expire() {}
