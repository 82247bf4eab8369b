// Topk lists the commonest words, with their counts first. It shows a pipeline of
// two stages, and set-up and clean-up:
//
//	mrnode run --local ./examples/topk --top 20 README.md out
package main

import (
	"cmp"
	"flag"
	"iter"
	"slices"
	"strings"

	"github.com/mrnode/mrnode/tasks/mr"
)

var top = flag.Uint("top", 10, "how many words to list")

var counts = mr.NewStage(mr.Job[string, int]{
	Map: mr.MapLines(func(line string, out *mr.Emitter[string, int]) error {
		for word := range mr.Words(line) {
			out.Emit(word, 1)
		}
		return nil
	}),
	Combine: mr.Sum[int],
})

// entry sorts by falling count, and then by word.
type entry struct {
	Count int `mr:"desc"`
	Word  string
}

type emitter = mr.Emitter[entry, mr.None]

// Each map passes on only its own best words, so one reducer is enough.
var job = mr.Job[entry, mr.None]{
	Map:      mr.MapStage(counts, consider).WithSetup(forgetBest).WithCleanup(emitBest),
	Reduce:   mr.Reduce(emitFirst).WithSetup(startCounting),
	Reducers: 1,
}

// best has the current map's best entries so far, in order.
var best []entry

func forgetBest(*emitter) error {
	best = nil
	return nil
}

func consider(word string, count int, _ *emitter) error {
	place, _ := slices.BinarySearchFunc(best, entry{count, word}, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Word, b.Word))
	})
	if place < int(*top) {
		best = slices.Insert(best, place, entry{count, strings.Clone(word)})
		best = best[:min(len(best), int(*top))]
	}
	return nil
}

func emitBest(out *emitter) error {
	for _, e := range best {
		out.Emit(e, mr.None{})
	}
	return nil
}

var emitted uint

func startCounting(*emitter) error {
	emitted = 0
	return nil
}

func emitFirst(e entry, _ iter.Seq[mr.None], out *emitter) error {
	if emitted++; emitted <= *top {
		out.Emit(e, mr.None{})
	}
	return nil
}

func main() { mr.Main(job) }
