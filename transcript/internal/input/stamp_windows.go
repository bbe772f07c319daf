package input

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// StampOf is zero for anything but a regular file.
func StampOf(path string) Stamp {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return Stamp{}
	}
	stamp := Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	file, err := os.Open(path)
	if err != nil {
		return stamp // it cannot be read either
	}
	defer file.Close()
	// This is FILE_BASIC_INFO. Its times are in units of 100 ns since 1601, and are 0 where a file system keeps none.
	var times struct{ created, accessed, written, changed, attributes int64 }
	const from1601To1970 = 116_444_736_000_000_000
	handle := windows.Handle(file.Fd())
	err = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&times)), uint32(unsafe.Sizeof(times)))
	if err == nil && times.changed > 0 {
		stamp.Changed = (times.changed - from1601To1970) * 100
	}
	var id windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(handle, &id) == nil {
		stamp.Inode = uint64(id.FileIndexHigh)<<32 | uint64(id.FileIndexLow)
	}
	return stamp
}
