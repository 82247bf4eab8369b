package client

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncTogether syncs each file system that has one of the files.
func syncTogether(root *os.Root, files []draft) error {
	synced := map[uint64]bool{}
	for name := range byFolder(files) {
		err := withOpen(root, name, func(dir *os.File) error {
			var stat unix.Stat_t
			if err := unix.Fstat(int(dir.Fd()), &stat); err != nil || synced[stat.Dev] {
				return err
			}
			synced[stat.Dev] = true
			return unix.Syncfs(int(dir.Fd()))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
