// Package hashes identifies content by 64 bits. The hashes are the same in every process, and are not cryptographic.
package hashes

import "github.com/cespare/xxhash/v2"

// Text hashes a text.
func Text(text string) uint64 { return xxhash.Sum64String(text) }

// Mix joins two hashes in order.
//
// Its values break ties between logs that have the same name, and so decide which keeps its id. Baselines store those ids, so do not change it.
func Mix(a, b uint64) uint64 {
	a = (a ^ a>>29) * 0x9E3779B97F4A7C15
	return (a ^ a>>32) + b
}
