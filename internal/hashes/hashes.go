// Package hashes identifies content by 64 bits. The hashes are the same in every process, and are not cryptographic.
package hashes

import "github.com/cespare/xxhash/v2"

// Text hashes a text.
func Text(text string) uint64 { return xxhash.Sum64String(text) }

// Mix joins two hashes in order. Its constants are those of SplitMix64.
func Mix(a, b uint64) uint64 {
	h := (a^a>>30)*0xbf58476d1ce4e5b9 + b + 0x9e3779b97f4a7c15
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}
