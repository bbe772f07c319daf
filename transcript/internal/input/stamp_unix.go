//go:build unix

package input

import "golang.org/x/sys/unix"

// StampOf is zero for anything but a regular file.
func StampOf(path string) Stamp {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	for err == unix.EINTR {
		err = unix.Stat(path, &stat)
	}
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return Stamp{}
	}
	return Stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}
}
