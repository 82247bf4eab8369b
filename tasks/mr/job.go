// Package mr is the API for writing jobs. A job is a Go program:
//
//	func main() {
//		mr.Main(mr.Job[string, int]{
//			Map: mr.MapLines(func(line string, out *mr.Emitter[string, int]) error {
//				for word := range mr.Words(line) {
//					out.Emit(word, 1)
//				}
//				return nil
//			}),
//			Combine: mr.Sum[int],
//		})
//	}
//
// Run it with "mrnode run ./folder INPUT OUTPUT".
//
// # Keys and values
//
// Strings, byte slices, booleans, numbers and times work as keys and values,
// and so do arrays, slices and structs of them. Keys reach a reducer in their
// natural order: structs field by field, and a field backwards if it is tagged
// `mr:"desc"` or is a [Desc]. A time in a key is an instant, and arrives in UTC.
//
// Whatever a job is given is its own, to keep or to change, and Emit copies
// what it is given. A string that is kept holds on to the chunk of about
// 128 KiB that it was cut from, unless it is cloned.
//
// # Output
//
// Each output record is a line: the key, a tab and the value. The fields of a
// struct are separated by tabs and the elements of a slice by commas. A type
// with an AppendText, MarshalText or String method is written by it.
package mr

import (
	"flag"
	"fmt"
	"os"

	"github.com/mrnode/mrnode/tasks/worker"
)

// Job is a MapReduce job whose maps emit keys K and values V.
type Job[K, V any] struct {
	// Map comes from a function such as [MapLines].
	Map Mapper[K, V]

	// Combine, if set, folds two values of one key into one. It may run any
	// number of times, on values in any order, and beside Map. Reduce gets the
	// values folded into one.
	Combine func(a, b V) V

	// Reduce comes from [Reduce]. Without it, keys and values are written as they are.
	Reduce Reducer[K, V]

	// Output is how the part files are written. The default is text.
	Output Format

	// MapOnly writes what Map emits straight to the output, unsorted.
	MapOnly bool

	// TotalOrder sorts keys across the part files, not only within each. To
	// find their bounds, Map first runs on a sample of the input.
	TotalOrder bool

	// Flags are the job's own flags of "mrnode run". The default is flag.CommandLine.
	Flags *flag.FlagSet

	// Setup, if set, runs once in each process, after the flags are set. Its
	// error refuses the job as wrongly used.
	Setup func() error
}

// Main runs the tasks of the job that a node gives to this process, and does
// not return. Call it from main.
func Main[K, V any](job Job[K, V]) {
	if _, isChild := worker.Role(); !isChild {
		fmt.Fprintf(os.Stderr, "This is an mrnode job. Run it with: mrnode run [--local] %s INPUT... OUTPUT\n", os.Args[0])
		os.Exit(2)
	}
	fmt.Fprintln(os.Stderr, worker.Serve(&program[K, V]{job: job}))
	os.Exit(1)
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
