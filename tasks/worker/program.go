package worker

import (
	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/spec"
)

// Program is a job at the level of bytes. A process runs one task at a time.
type Program interface {
	// Configure takes the job's flags, and returns its stages. It runs once in each process, first.
	Configure(job *spec.Job) ([]spec.Shape, error)
	// Shuffling runs before each task of a stage that has reducers.
	Shuffling(task *TaskContext) Shuffling
	Map(task *MapTask) error
	Reduce(task *ReduceTask) error
}

// TaskContext is what maps and reduces have in common.
type TaskContext struct {
	Job *spec.Job
	ID  spec.AttemptID
	// Earlier counts the task's attempts before this one.
	Earlier int
	// Dir is the attempt's own scratch folder. WorkDir, which has the side
	// files, is its own too, and is the process's current folder.
	Dir, WorkDir string
	*Pulse
	// Create starts a file of the job's output, by its path in there. No other
	// task may use that name. It and its files are for one goroutine at a time.
	// The first file is the fastest.
	Create func(name string, packing Packing) (OutputFile, error)
	// Counters are for the goroutine that runs the task.
	Counters spec.Counters
}

// Shuffling is how a stage's records get from maps to reducers. With the zero
// value they are spread by their whole key, and never combined.
type Shuffling struct {
	Combine shuffle.Combiner
	// CombineCounters are for the goroutine that combines. They join the task's at its end.
	CombineCounters spec.Counters
	// UsesTable gives half of a map's memory to MapTask.TableMemory.
	UsesTable bool
	// Partition replaces the hash or the total order. A sample does not use it.
	Partition shuffle.Partitioner
	// Group cuts a key down to the prefix that makes a group. The hash and the
	// total order then see only that, so no group is ever divided.
	Group shuffle.Grouper
}

func (s Shuffling) partitioner(job *spec.Job) shuffle.Partitioner {
	if s.Partition != nil {
		return s.Partition
	}
	partition := shuffle.ByHash(job.Reducers())
	if job.TotalOrder {
		partition = shuffle.ByRange(job.Bounds)
	}
	if s.Group == nil || job.Reducers() == 1 {
		return partition
	}
	return func(key []byte) int { return partition(s.Group(key)) }
}

func (a *attempt) newContext() *TaskContext {
	return &TaskContext{Job: &a.Job, ID: a.ID, Earlier: a.Earlier, Dir: a.Dir, WorkDir: a.WorkDir, Pulse: &a.Pulse, Create: a.files.create, Counters: a.result.Counters}
}
