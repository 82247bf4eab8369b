// Heavykeyjob gives one key a value for each line of its input. Its reducer
// reports how many there were, the sum of the numbers that they start with, and
// the most memory that its process has ever had.
package main

import (
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"

	"github.com/mrnode/mrnode/tasks/mr"
)

func main() {
	mr.Main(mr.Job[string, string]{
		Map: mr.MapLines(func(line string, out *mr.Emitter[string, string]) error {
			out.Emit("key", line)
			return nil
		}),
		Reduce: mr.Reduce(reduce),
	})
}

func reduce(key string, lines iter.Seq[string], out *mr.Emitter[string, string]) error {
	var count, sum, size int
	for line := range lines {
		first, _, _ := strings.Cut(line, " ")
		number, err := strconv.Atoi(first)
		if err != nil {
			return err
		}
		count, sum, size = count+1, sum+number, size+len(line)+1
	}
	status, err := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	peakKiB, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	out.Emit(key, fmt.Sprintf("%d %d %d %s", count, sum, size, peakKiB))
	return err
}
