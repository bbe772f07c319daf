package build

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ctxbench/ctxbench/transcript/internal/input"
)

// Link says that what the file holds for its format's Join bears only on files that have one of its links.
// Without any, it bears on every file of the format.
func (src *Source) Link(name string) {
	if name != "" {
		src.links = append(src.links, xxhash.Sum64String(src.Format.Name+"\x00"+name))
	}
}

// Links lists, in order, hashes of all that could tie the file's sessions to those of another: ids, calls and families.
// Files that share none give the same sessions whether they are read together or apart.
func (src *Source) Links() []uint64 {
	links := slices.Clone(src.links)
	add := func(name string) {
		if name != "" {
			links = append(links, xxhash.Sum64String(name))
		}
	}
	if len(src.held) > 0 && len(links) == 0 {
		add(src.Format.Name)
	}
	for _, r := range src.external {
		add(r.Family)
	}
	for _, d := range src.drafts {
		add(d.id)
		add(d.namelessID)
		add(d.Family)
		for _, c := range d.calls {
			links = append(links, c.key)
		}
		if len(d.histories) > 0 {
			links = append(links, d.histories[len(d.histories)-1], d.histories[0])
		}
	}
	slices.Sort(links)
	return slices.Compact(links)
}

// Stamped is a file as it was at one time. The stamp is zero if there was no such file.
type Stamped struct {
	Path  string
	Stamp input.Stamp
}

// DependOn names the one further file that the reader is about to read by itself, whether or not it exists.
func (src *Source) DependOn(path string) { src.journal = Stamped{path, input.StampOf(path)} }
