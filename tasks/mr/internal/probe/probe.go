// Package probe is what mrtest may see and change inside a typed job.
package probe

import "flag"

// Combining is how a run uses the job's combiners.
type Combining uint8

// The ways of combining.
const (
	AsWritten Combining = iota
	// Never leaves the values to Reduce. A stage with none folds them at its very end.
	Never
	// Swapped exchanges the combiner's arguments.
	Swapped
)

// Probe belongs to one program. Combining and Record may change between its tasks.
type Probe struct {
	Combining Combining
	// Record gets each output record as text, whatever its format.
	Record func(stage int, folder, text string)
	// Flags, and Combiners by stage, are filled in by the job.
	Flags     []*flag.FlagSet
	Combiners map[int]Combiner
}

// Combiner is a job's Combine on encoded values.
type Combiner struct {
	// Call keeps the typed result, and encodes it anew at each call of result.
	Call func(a, b []byte) (result func() []byte)
	// IsReduce means that the stage has no other, so it runs even under Never.
	IsReduce bool
	// Key and Value give the text of an encoding.
	Key, Value func(encoded []byte) string
}
