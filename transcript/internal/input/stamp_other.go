//go:build !unix && !windows

package input

import "os"

// StampOf is zero for anything but a regular file.
func StampOf(path string) Stamp {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return Stamp{}
	}
	return Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
}
