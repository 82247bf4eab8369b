//go:build !linux

package client

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncTogether hands each file to the drive, which is all that fsync does on
// macOS, and then empties the drive's cache once.
func syncTogether(root *os.Root, files []draft) error {
	if err := eachDraft(root, files, func(file *os.File) error { return unix.Fsync(int(file.Fd())) }); err != nil {
		return err
	}
	return eachDraft(root, files[:1], (*os.File).Sync)
}
