package node

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/pbnjay/memory"
	"golang.org/x/sys/unix"
)

// firstNumber reads the number that starts a file of the kernel's.
func firstNumber(path string) (float64, bool) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, false
	}
	first, _, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
	number, err := strconv.ParseFloat(first, 64)
	return number, err == nil
}

// memoryBytes returns the machine's memory, or its container's if that is less.
func memoryBytes() int64 {
	total := float64(memory.TotalMemory())
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if limit, found := firstNumber(path); found {
			total = min(total, limit)
		}
	}
	return int64(total)
}

func loadPerCore() float64 {
	load, _ := firstNumber("/proc/loadavg")
	return load / float64(runtime.NumCPU())
}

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
