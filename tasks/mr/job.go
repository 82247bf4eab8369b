package mr

import (
	"flag"
	"fmt"
	"os"

	"github.com/mrnode/mrnode/tasks/worker"
)

// Job is a MapReduce job whose maps emit keys K and values V. Only Map is needed.
type Job[K, V any] struct {
	// Map comes from a function such as [MapLines], or from [Inputs].
	Map Mapper[K, V]

	// Combine folds two values of one key into one, and may change and return
	// either. It may run any number of times, on values in any order, and at the
	// same time as Map. Reduce must give the same result with and without it.
	Combine func(a, b V) V

	// Reduce comes from [Reduce] or [ReduceSorted]. Without it, keys and values are
	// written as they are, or with Combine as one value for each key.
	Reduce Reducer[K, V]

	// Output is how the part files are written. The default is text.
	Output Format

	// OmitEmptyParts leaves out the part file of a task that emits nothing.
	OmitEmptyParts bool

	// MapOnly writes what Map emits straight to the output, unsorted.
	MapOnly bool

	// TotalOrder sorts keys across the part files, not only within each. To
	// find their bounds, Map first runs on a sample of the input.
	TotalOrder bool

	// Partition gives a key's reducer, from 0 to reducers-1, in place of a hash.
	// It must depend on nothing else. Of a [Sorted] key it gets only the Group.
	Partition func(key K, reducers int) int

	// Reducers is for a job that is only right with that many, such as 1 for
	// the ten greatest of all. It overrides --reducers.
	Reducers int

	// Flags are the job's own flags of "mrnode run". The default is flag.CommandLine.
	Flags *flag.FlagSet

	// Setup runs once in each process, after the flags are set. It is the place
	// to check them and to load side files. Its error refuses the job as wrongly used.
	Setup func() error
}

// Main runs the tasks that a node gives to this process, and does not return.
// Call it from main. For a pipeline, give it the last stage.
func Main[K, V any](job Job[K, V]) {
	if _, isChild := worker.Role(); !isChild {
		fmt.Fprintf(os.Stderr, "This is an mrnode job. Run it with: mrnode run [--local] %s INPUT... OUTPUT\n", os.Args[0])
		os.Exit(2)
	}
	fmt.Fprintln(os.Stderr, worker.Serve(job.Program(nil)))
	os.Exit(1)
}

// A refused job shows the last line that its program printed. Where main calls
// flag.Parse, that should be the mistake, not the end of a list of flags.
func init() {
	if _, isChild := worker.Role(); isChild {
		flag.Usage = func() {}
	}
}

// None is the key or value of a job that needs none. It takes no room, and
// is left out of the output with its tab.
type None struct{}

// Desc makes a key, or a field of one, sort from greatest to least.
type Desc[T any] struct {
	Value T `mr:"desc"`
}

// Number is any type that [Sum] adds.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Sum is a Combine function that adds.
func Sum[N Number](a, b N) N { return a + b }
