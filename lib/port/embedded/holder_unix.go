//go:build unix

package embedded

import (
	"os"
	"slices"
	"sync"
	"syscall"
)

// probed holds the files whose locks have been looked at. They are never closed, since
// closing any descriptor of a file drops all of SQLite's locks on it in this process.
var probed struct {
	sync.Mutex
	files []*os.File
}

// writeLocker returns another process that has a write lock on any part of a file, or 0.
func writeLocker(path string) int {
	named, err := os.Stat(path)
	if err != nil {
		return 0
	}
	probed.Lock()
	defer probed.Unlock()
	at := slices.IndexFunc(probed.files, func(file *os.File) bool {
		open, err := file.Stat()
		return err == nil && os.SameFile(open, named)
	})
	if at < 0 {
		file, err := os.Open(path)
		if err != nil {
			return 0
		}
		at, probed.files = len(probed.files), append(probed.files, file)
	}
	lock := syscall.Flock_t{Type: syscall.F_RDLCK}
	if syscall.FcntlFlock(probed.files[at].Fd(), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK {
		return 0
	}
	return max(int(lock.Pid), 0)
}
