package integration

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

func peakBytesOf(t *testing.T, pid int) (peak int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &peak)
	check(t, err)
	return peak << 10
}

// With one slot, one process runs every map and then the reduce, so its peak is the job's.
func TestOneKeyOfTenTimesTheMemoryReducesWithinIt(t *testing.T) {
	if raceEnabled() {
		t.Skip("the race detector takes memory of its own")
	}
	t.Parallel()
	const (
		memoryBytes = 48 << 20
		lineBytes   = 1000
		lines       = 10*memoryBytes/lineBytes + 1
	)
	c := startCluster(t, 1, "--slots", "1", "--memory", fmt.Sprint(memoryBytes))
	job, err := jobBuilder("heavykeyjob")()
	check(t, err)

	source, sink := io.Pipe()
	defer source.Close()
	go func() {
		text, padding := bufio.NewWriterSize(sink, 1<<20), strings.Repeat("x", lineBytes-10)
		for i := range lines {
			fmt.Fprintf(text, "%08d %s\n", i, padding)
		}
		sink.CloseWithError(text.Flush())
	}()
	put := c.via(0).command("fs", "put", "-", "/in")
	put.Stdin = source
	spawn(t, put).wait().requireOK()

	before := peakBytesOf(t, c.Nodes[0].Pid())
	c.via(0).ok("run", job, "-D", "mapreduce.map.maxattempts=1", "-D", "mapreduce.reduce.maxattempts=1", "/in", "/out")
	var count, sum, size, peakKiB int
	_, err = fmt.Sscanf(c.via(0).parts("/out"), "key\t%d %d %d %d", &count, &sum, &size, &peakKiB)
	check(t, err)
	if count != lines || sum != lines*(lines-1)/2 || size != lines*lineBytes {
		t.Errorf("the reducer got %d values of %d bytes, with the sum %d", count, size, sum)
	}
	grown := peakBytesOf(t, c.Nodes[0].Pid()) - before
	t.Logf("the task's peak was %d KiB, and the node's grew by %d KiB", peakKiB, grown>>10)
	if peakKiB<<10 > memoryBytes || grown > memoryBytes {
		t.Errorf("that is over %d KiB", memoryBytes>>10)
	}
}
