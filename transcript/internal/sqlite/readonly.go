package sqlite

import (
	"sync"

	"github.com/ncruces/go-sqlite3/vfs"
)

// readOnlyVFS names a file system that needs no right to write. It opens the write-ahead log for reading, takes no
// locks and has no shared memory. In the exclusive locking mode, SQLite then keeps the index of the log in its own memory.
var readOnlyVFS = sync.OnceValue(func() string {
	const name = "ctxbench-read-only"
	vfs.Register(name, readOnlyFiles{vfs.Find("os").(vfs.VFSFilename)})
	return name
})

type readOnlyFiles struct{ vfs.VFSFilename }

func (fs readOnlyFiles) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if name == nil { // a temporary file, for sorting
		return fs.VFSFilename.OpenFilename(name, flags)
	}
	file, flags, err := fs.VFSFilename.OpenFilename(name, flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE)|vfs.OPEN_READONLY)
	if err != nil {
		return nil, flags, err
	}
	return unlockedFile{file}, flags, nil
}

// Delete keeps SQLite from removing the log, of which it believes itself the last user.
func (readOnlyFiles) Delete(string, bool) error { return nil }

type unlockedFile struct{ vfs.File }

func (unlockedFile) Lock(vfs.LockLevel) error   { return nil }
func (unlockedFile) Unlock(vfs.LockLevel) error { return nil }
