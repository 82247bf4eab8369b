// Halve is a job that halves the number on each line, and counts those that stay above 1.
package main

import (
	"strconv"

	"github.com/mrnode/mrnode/tasks/mr"
)

func main() {
	mr.Main(mr.Job[int, mr.None]{
		MapOnly: true,
		Map: mr.MapLines(func(line string, out *mr.Emitter[int, mr.None]) error {
			number, err := strconv.Atoi(line)
			if number/2 > 1 {
				out.Count("halve", "unfinished", 1)
			}
			out.Emit(number/2, mr.None{})
			return err
		}),
	})
}
