package worker

import "github.com/mrnode/mrnode/shuffle"

// largestBufferBytes leaves a quarter for the runtime, block buffers and the
// job's own data. Only the pages that a task touches count against it.
func (a *attempt) largestBufferBytes() int { return int(a.MemoryBytes / 4 * 3) }

// sortBuffer is a map's part of the worker's memory.
func (a *attempt) sortBuffer() []byte {
	size := len(a.memory)
	if asked := a.Job.Settings.SortBytes; asked > 0 {
		size = min(size, int(asked))
	} else if a.Job.RunsCommands {
		size /= 2
	}
	return a.memory[:size:size]
}

func (a *attempt) newInbox(config shuffle.Config) *shuffle.Inbox {
	settings, memory := a.Job.Settings, a.sortBuffer()
	if settings.FetchBuffer != 0 {
		size := min(len(a.memory), max(shuffle.MinSorterBytes, settings.FetchBuffer.Of(int(a.MemoryBytes))))
		memory = a.memory[:size:size]
	}
	config.SpillFraction = float64(max(0, settings.FetchMergeAt))
	inbox := shuffle.NewInbox(config, memory)
	inbox.Limit(settings.LargestFetch.Of(len(memory)), settings.KeptForReduce.Of(len(memory)))
	return inbox
}
