package node

import (
	"cmp"
	"fmt"

	"golang.org/x/sys/unix"
)

// capacityGiB is a node's weight in the ring. It counts each disk once, and is
// at least 1.
func capacityGiB(dirs []string) (uint64, error) {
	disks := map[uint64]bool{}
	var bytes uint64
	for _, dir := range dirs {
		var file unix.Stat_t
		var disk unix.Statfs_t
		if err := cmp.Or(unix.Stat(dir, &file), unix.Statfs(dir, &disk)); err != nil {
			return 0, fmt.Errorf("measure %s: %w", dir, err)
		}
		if device := uint64(file.Dev); !disks[device] { //nolint:unconvert // the type differs between platforms
			disks[device] = true
			bytes += disk.Blocks * uint64(disk.Bsize)
		}
	}
	return max(1, bytes>>30), nil
}
