// Package machine measures what this machine has for tasks.
package machine

import (
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/pbnjay/memory"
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

// TaskMemoryBytes is the default for all tasks together: half of the machine's
// memory, or of its container's, which leaves the rest to the page cache.
func TaskMemoryBytes() int64 {
	total := float64(memory.TotalMemory())
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		if limit, found := firstNumber(path); found {
			total = min(total, limit)
		}
	}
	return int64(total) / 2
}

// LoadPerCore is 1 for a machine that is just fully busy.
func LoadPerCore() float64 {
	load, _ := firstNumber("/proc/loadavg")
	return load / float64(runtime.NumCPU())
}
