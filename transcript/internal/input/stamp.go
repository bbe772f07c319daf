package input

// Stamp changes whenever a file does, or another takes its place.
type Stamp struct {
	Size int64
	// These are in nanoseconds since 1970. A program can set Modified back, but not Changed.
	Modified, Changed int64
	// Inode is the number of the file within its file system.
	Inode uint64
}
