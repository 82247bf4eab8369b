package worker

import (
	"runtime/debug"
	"runtime/metrics"

	"github.com/mrnode/mrnode/shuffle"
)

const (
	// programBytes is about what a child has beside its heap and its buffer: its
	// code, and the window.
	programBytes = 10 << 20
	// minHeapBytes keeps the collector of the smallest task from running all the time.
	minHeapBytes = 16 << 20
)

// largestBufferBytes leaves room for what the program has loaded, and a quarter
// of the rest for the runtime, block buffers and the job's own data. Only the
// pages that a task touches count against it.
func (a *attempt) largestBufferBytes() int {
	loaded := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(loaded)
	// The heap of a program that has loaded nothing does not change the size.
	free := a.AllowedBytes - int64(loaded[0].Value.Uint64())&^(minHeapBytes-1)
	return int(max(a.MemoryBytes/8, min(a.MemoryBytes/4*3, free/4*3, free-programBytes-minHeapBytes)))
}

// takeBuffer also tells the collector, which cannot see that memory.
func (a *attempt) takeBuffer(size int) []byte {
	if size > a.takenBytes {
		a.takenBytes = size
		debug.SetMemoryLimit(max(a.AllowedBytes-programBytes-int64(size), minHeapBytes))
	}
	return a.memory[:size:size]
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
