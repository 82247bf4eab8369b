// Wordcount counts the words of at least a given length, in lower case:
//
//	mrnode run --local ./examples/wordcount --min-length 4 README.md out
package main

import (
	"flag"
	"strings"

	"github.com/mrnode/mrnode/tasks/mr"
)

var minLength = flag.Int("min-length", 1, "skip words of fewer bytes")

var job = mr.Job[string, int]{
	Map: mr.MapLines(func(line string, out *mr.Emitter[string, int]) error {
		for word := range mr.Words(line) {
			if len(word) >= *minLength {
				out.Emit(strings.ToLower(word), 1)
			}
		}
		return nil
	}),
	Combine: mr.Sum[int],
}

func main() { mr.Main(job) }
