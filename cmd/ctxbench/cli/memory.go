package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Little of what reading allocates stays alive, so a small heap may triple between collections, which saves time.
// A large one is mostly sessions, which stay, and tripling that would waste hundreds of megabytes.
const (
	mostGCPercent, leastGCPercent = 200, 30
	// spareBytes is the garbage that is allowed between those two.
	spareBytes = 150 << 20
	// leastSpareBytes is allowed however small the heap is, so that a short command hardly collects at all.
	leastSpareBytes = 48 << 20
	// smallestHeap is what the runtime applies the percentage to while less is alive.
	smallestHeap = 4 << 20
)

// paceGC sets how far the heap may grow, now and again after each collection.
func paceGC() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	size := max(smallestHeap, live[0].Value.Uint64())
	debug.SetGCPercent(int(max(leastGCPercent, min(mostGCPercent, 100*spareBytes/size), 100*leastSpareBytes/size)))
	runtime.AddCleanup(new(*int), func(struct{}) { paceGC() }, struct{}{})
}
