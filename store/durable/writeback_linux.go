package durable

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback hands a file's dirty pages to the disk, without waiting for
// them. It is only a hint: any error shows again at the final sync.
func startWriteback(f *os.File, offset, length int64) {
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SyncFileRange(int(fd), offset, length, unix.SYNC_FILE_RANGE_WRITE) })
	}
}

// evictClean drops those of a file's first bytes that are on the disk from the cache.
func evictClean(f *os.File, length int64) {
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Fadvise(int(fd), 0, length, unix.FADV_DONTNEED) })
	}
}
