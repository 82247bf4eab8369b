package mr

import (
	"github.com/mrnode/mrnode/tasks/format"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Mapper is a map function together with the format that it reads.
type Mapper[K, V any] struct {
	// read maps the records of one section, while in.left is positive.
	read func(in *input, out *Emitter[K, V]) error
	// check, if set, refuses the job before it starts. The flags are set by then.
	check func() error
}

// input is one section of a map's split.
type input struct {
	task           *worker.MapTask
	section        format.Section
	maxRecordBytes int
	// left is how many more records may be read. Counting it down counts them.
	left int64
}
