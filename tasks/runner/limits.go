package runner

import (
	"github.com/mrnode/mrnode/tasks/confine"
	"github.com/mrnode/mrnode/tasks/worker"
)

// marginBytes lets a task pass its memory a little before it is killed: Go's
// collector aims at its limit, and may be late.
const marginBytes = 64 << 20

func (c *Config) slotBytes() int64 { return max(1, c.MemoryBytes/int64(c.Slots)) }

// allowedBytes lets a job that has asked for no size use all of its slot, even
// where the engine's own buffers have no use for that much.
func (c *Config) allowedBytes(attempt *Attempt) int64 {
	if attempt.Job.Settings.TaskMemoryBytes > 0 {
		return attempt.MemoryBytes
	}
	return max(attempt.MemoryBytes, c.slotBytes())
}

func (c *Config) limitsOf(task *worker.Task) confine.Limits {
	return confine.Limits{
		MemoryBytes: task.AllowedBytes + marginBytes,
		Threads:     task.Job.Settings.WithDefaults().MaxThreads,
		Shares:      int(min(int64(c.Slots), (task.AllowedBytes-1)/c.slotBytes()+1)),
	}
}
