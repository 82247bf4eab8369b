package worker

import (
	"fmt"
	"os"
	"runtime/debug"
	"runtime/metrics"

	"github.com/mrnode/mrnode/shuffle"
)

const (
	// overheadBytes is about what a child has beside its heap and its buffer: its
	// code, the window, and what it allocates while the collector is late.
	overheadBytes = 20 << 20
	// minHeapBytes keeps the collector of the smallest task from running all the time.
	minHeapBytes = 16 << 20
)

// largestBufferBytes leaves room for what the program has loaded, and a quarter
// of the rest for the runtime, block buffers and the job's own data. Only the
// pages that a task touches count against it.
func (a *attempt) largestBufferBytes() int {
	// The heap of a program that has loaded nothing does not change the size.
	free := a.AllowedBytes - heapMetric("/memory/classes/heap/objects:bytes")&^(minHeapBytes-1)
	usable := min(a.MemoryBytes, max(free, a.MemoryBytes/4))
	return int(max(usable/4, min(usable/4*3, free-overheadBytes-minHeapBytes)))
}

// takeBuffer also tells the collector, which cannot see that memory.
func (a *attempt) takeBuffer(size int) []byte {
	if int64(size) > a.takenBytes.Load() {
		a.takenBytes.Store(int64(size))
		a.limitHeap()
	}
	return a.memory[:size:size]
}

func heapMetric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// limitHeap keeps the heap out of the buffer's room. Only a job that holds much
// of its own gets the part of the buffer that is still untouched, since
// otherwise it would do little but collect.
func (a *attempt) limitHeap() {
	limit := max(a.AllowedBytes-overheadBytes-a.takenBytes.Load(), minHeapBytes)
	if wanted := 2 * heapMetric("/gc/heap/live:bytes"); wanted > limit {
		limit = max(limit, min(wanted, a.AllowedBytes-overheadBytes-bytesOutsideHeap()))
	}
	if a.heapLimit.Swap(limit) != limit {
		debug.SetMemoryLimit(limit)
	}
}

// bytesOutsideHeap is 0 on a system with no /proc, which kills no task for its memory.
func bytesOutsideHeap() int64 {
	var mappedPages, residentPages int64
	sizes, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(sizes), &mappedPages, &residentPages)
	inHeap := heapMetric("/memory/classes/total:bytes") - heapMetric("/memory/classes/heap/released:bytes")
	return max(0, residentPages*int64(os.Getpagesize())-inHeap)
}

// sortBuffer is a map's part of the worker's memory.
func (a *attempt) sortBuffer() []byte {
	size := len(a.memory)
	if asked := a.Job.Settings.SortBytes; asked > 0 {
		size = min(size, int(asked))
	} else if a.Job.RunsCommands {
		size = min(size, int(a.AllowedBytes/4))
	}
	return a.takeBuffer(size)
}

func (a *attempt) newInbox(config shuffle.Config) *shuffle.Inbox {
	settings, memory := a.Job.Settings, a.sortBuffer()
	if settings.FetchBuffer != 0 {
		memory = a.takeBuffer(min(len(a.memory), max(shuffle.MinSorterBytes, settings.FetchBuffer.Of(int(a.MemoryBytes)))))
	}
	config.SpillFraction = float64(max(0, settings.FetchMergeAt))
	inbox := shuffle.NewInbox(config, memory)
	inbox.Limit(settings.LargestFetch.Of(len(memory)), settings.KeptForReduce.Of(len(memory)))
	return inbox
}
