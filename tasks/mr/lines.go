package mr

import (
	"fmt"

	"github.com/mrnode/mrnode/tasks/format"
)

// Mapper is a map function together with the format that it reads.
type Mapper[K, V any] struct {
	// read maps the records of one section, while in.left is positive.
	read func(in *input, out *Emitter[K, V]) error
}

// input is one section of a map's split.
type input struct {
	section        format.Section
	maxRecordBytes int
	// left is how many more records may be read. Counting it down counts them.
	left int64
}

// MapLines calls mapLine for each line of text, without its ending.
func MapLines[K, V any](mapLine func(line string, out *Emitter[K, V]) error) Mapper[K, V] {
	return Mapper[K, V]{read: func(in *input, out *Emitter[K, V]) error {
		lines := format.NewLines(in.section, in.maxRecordBytes)
		for ; in.left > 0 && out.err == nil; in.left-- {
			line, ok := lines.Next()
			if !ok {
				return lines.Err()
			}
			if err := mapLine(line, out); err != nil {
				return fmt.Errorf("%s: %w", lines.Where(), err)
			}
		}
		return out.err
	}}
}
