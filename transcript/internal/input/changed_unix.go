//go:build unix

package input

import "golang.org/x/sys/unix"

func changeTime(path string) int64 {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat) // a file that is gone has no time
	return stat.Ctim.Nano()
}
