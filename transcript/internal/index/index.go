// Package index remembers what each log gave, so that only new and changed logs are read again.
//
// What a log gives may depend on other logs: a fork leaves the calls that it copied to its parent, and a second copy gives nothing.
// So the index keeps groups of logs that share links (see package build), and uses a group only if all of these hold:
//
//   - Each of its logs is asked for, in the same order, and has the same stamp.
//   - No other log that is asked for shares a link with it. If one does, they are all read again, together.
//   - It was stored by this very program, and its checksum is right.
//
// Nothing that goes wrong with the index is an error. The logs are then read.
package index

import (
	"context"
	"slices"
	"time"

	"github.com/ctxbench/ctxbench/internal/pool"
	"github.com/ctxbench/ctxbench/transcript/internal/build"
	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// group is some logs whose results depend on each other, and on no other log that was read with them.
type group struct {
	logs  []log
	links []uint64
	// plain and counted say which reads it can answer: those without Batch.CountTokens, and those with it.
	plain, counted bool

	// places has the place of each log among the files of this read. It is nil if the read does not use the group.
	places []int
	// fresh is set if the logs were read just now, and readAgain if that was because they shared a link with another group.
	fresh, readAgain bool
}

type log struct {
	file, journal build.Stamped
	// result is encoded.
	result []byte
}

// reading is one call of Read.
type reading struct {
	batch   *build.Batch
	files   []input.Found
	results []*build.Result
	began   time.Time
}

// Read returns what batch.Read would, and keeps that in the folder dir for the next time. If dir is empty, it only reads.
func Read(ctx context.Context, dir string, batch *build.Batch, files []input.Found) ([]*build.Result, error) {
	// Names and the places of text are not stored, since they tell of a conversation.
	if dir == "" || batch.Names || batch.Texts != nil {
		return batch.Read(ctx, files)
	}
	path := fileFor(dir, files)
	if path == "" || program() == "" {
		return batch.Read(ctx, files)
	}
	r := &reading{batch: batch, files: files, results: make([]*build.Result, len(files)), began: time.Now()}
	stored := load(path)
	groups, err := r.readChanged(ctx, stored)
	if err != nil {
		return nil, err
	}
	err = pool.Run(ctx, len(groups), func(i int) error {
		if groups[i].fresh {
			r.encode(groups[i])
		} else {
			r.decode(groups[i])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if fresh := slices.DeleteFunc(groups, func(g *group) bool { return !g.fresh || g.logs == nil }); len(fresh) > 0 {
		save(path, append(fresh, stillOfUse(stored, fresh)...))
	}
	return r.results, nil
}

// readChanged returns groups that share no link, and have each file once. It reads the files for which no stored group will do.
func (r *reading) readChanged(ctx context.Context, stored []*group) ([]*group, error) {
	groups, due := r.match(stored)
	for again := false; ; again = true {
		fresh, err := r.read(ctx, due)
		if err != nil || len(groups) == 0 {
			return fresh, err
		}
		// Logs that are read together may get new ids, and so new links. If those call for yet another round,
		// it reads all of this one's logs too. So each round reads more than the last, and the rounds end.
		for _, g := range fresh {
			g.readAgain = again
		}
		all := append(groups, fresh...)
		tied := build.GroupByLinks(all, func(g *group) []uint64 { return g.links })
		if len(tied) == len(all) {
			return all, nil
		}
		groups, due = nil, nil
		for _, set := range tied {
			for _, g := range set {
				if len(set) > 1 || g.readAgain {
					due = append(due, g.places...)
				} else {
					groups = append(groups, g)
				}
			}
		}
		slices.Sort(due)
	}
}

// match finds the stored groups whose logs are all among the files, unchanged. It also returns the places of the other files.
func (r *reading) match(stored []*group) (groups []*group, unknown []int) {
	placeOf := make(map[build.Stamped]int, len(r.files))
	for place, f := range r.files {
		placeOf[build.Stamped{Path: f.Path, Stamp: f.Stamp}] = place
	}
	matched := make([]bool, len(r.files))
	for _, g := range stored {
		var places []int
		for _, l := range g.logs {
			if place, ok := placeOf[l.file]; ok && !matched[place] && isCurrent(l.journal) {
				places = append(places, place)
			}
		}
		answers := g.counted && r.batch.CountTokens || g.plain && !r.batch.CountTokens
		// A log that was named twice is twice in its group, and has one place here.
		if answers && len(places) == len(g.logs) && slices.IsSorted(places) && len(slices.Compact(places)) == len(places) {
			g.places = places
			groups = append(groups, g)
			for _, place := range places {
				matched[place] = true
			}
		}
	}
	for place := range r.files {
		if !matched[place] {
			unknown = append(unknown, place)
		}
	}
	return groups, unknown
}

// read reads the files at some places together, and groups them.
func (r *reading) read(ctx context.Context, places []int) ([]*group, error) {
	files := make([]input.Found, len(places))
	for i, place := range places {
		files[i] = r.files[place]
	}
	results, err := r.batch.Read(ctx, files)
	if err != nil {
		return nil, err
	}
	for i, place := range places {
		r.results[place] = results[i]
	}
	var groups []*group
	for _, places := range build.GroupByLinks(places, func(place int) []uint64 { return r.results[place].Links }) {
		g := &group{places: places, fresh: true}
		counts := build.NoCounts
		for _, place := range places {
			g.links = append(g.links, r.results[place].Links...)
			counts = max(counts, r.results[place].Counts)
		}
		g.counted = r.batch.CountTokens || counts == build.NoCounts
		g.plain = !r.batch.CountTokens || counts != build.SizingCounts
		groups = append(groups, g)
	}
	return groups, nil
}

// encode gives a fresh group its logs, unless a stamp may fail to show that one of them would now give something else.
func (r *reading) encode(g *group) {
	logs := make([]log, len(g.places))
	for i, place := range g.places {
		result := r.results[place]
		file := build.Stamped{Path: r.files[place].Path, Stamp: r.files[place].Stamp}
		// A database writes a change to its journal before it commits it, and the commit itself may change no stamp.
		settled := r.changedBefore(file.Stamp, tickOf(file.Stamp)) && r.changedBefore(result.Journal.Stamp, slowestTick)
		if result.Volatile || file.Stamp == (input.Stamp{}) || !settled || !isCurrent(file) || !isCurrent(result.Journal) {
			return
		}
		logs[i] = log{file, result.Journal, encodeResult(result)}
	}
	g.logs = logs
}

func (r *reading) decode(g *group) {
	for i, place := range g.places {
		r.results[place] = decodeResult(g.logs[i].result)
		if !r.batch.CountTokens {
			r.results[place].DropExtraCounts()
		}
	}
}

// A file system's clock moves in ticks, and two changes within one tick leave the same stamp.
// So a stamp can be trusted only if its tick was over before the file was read.
const usualTick, slowestTick = 20 * time.Millisecond, 2 * time.Second

func tickOf(stamp input.Stamp) time.Duration {
	if lastChange(stamp).Nanosecond() == 0 {
		return slowestTick
	}
	return usualTick
}

func lastChange(stamp input.Stamp) time.Time {
	if stamp.Changed == 0 {
		return time.Unix(0, stamp.Modified)
	}
	return time.Unix(0, stamp.Changed)
}

func (r *reading) changedBefore(stamp input.Stamp, by time.Duration) bool {
	return lastChange(stamp).Add(by).Before(r.began)
}

func isCurrent(file build.Stamped) bool {
	return file.Path == "" || input.StampOf(file.Path) == file.Stamp
}

// stillOfUse leaves out of the stored groups those that a fresh one replaces, and those with a log that has changed or is gone.
func stillOfUse(stored, fresh []*group) []*group {
	replacements := map[string]*group{}
	for _, g := range fresh {
		for _, l := range g.logs {
			replacements[l.file.Path] = g
		}
	}
	return slices.DeleteFunc(stored, func(g *group) bool {
		return slices.ContainsFunc(g.logs, func(l log) bool {
			other := replacements[l.file.Path]
			isReplaced := other != nil && (other.plain || !g.plain) && (other.counted || !g.counted)
			return isReplaced || g.places == nil && (!isCurrent(l.file) || !isCurrent(l.journal))
		})
	})
}
