// Package durable has the steps of getting a file safely and quickly onto its disk.
package durable

import (
	"os"
	"sync/atomic"
)

// SyncDir makes the creations, renames and removals in a folder last.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// writebackBytes gives the disk large writes, and leaves the final sync little.
const writebackBytes = 4 << 20

// Writeback sends a growing file to the disk while it is written, so that its
// final sync is short. The zero value is ready.
type Writeback struct {
	// Evict takes what has reached the disk out of the page cache. A long write
	// then reuses a few pages, where fresh ones cost more than the copy into them.
	Evict bool

	sent    int64
	sending atomic.Bool
}

// Grew notes the file's new size.
func (w *Writeback) Grew(file *os.File, size int64) {
	if from := w.sent; size-from >= writebackBytes && !w.sending.Swap(true) {
		w.sent = size
		evicts := w.Evict && from > 0
		// Submitting pages takes CPU time, and blocks when the disk's queue is full.
		go func() {
			defer w.sending.Store(false)
			if evicts {
				evictClean(file, from)
			}
			startWriteback(file, from, size-from)
		}()
	}
}
