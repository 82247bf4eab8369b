package mr

import (
	"fmt"
	"iter"
	"reflect"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Reducer is a reduce function, whatever types it emits.
type Reducer[K, V any] struct {
	run        func(in *groups[K, V], task *worker.ReduceTask, format Format) error
	key, value reflect.Type
}

// Reduce calls reduce once for each key, in the keys' order. The values come in
// no defined order, as a stream that need not fit in memory: range over them at
// most once, before reduce returns.
func Reduce[K, V, OutK, OutV any](reduce func(key K, values iter.Seq[V], out *Emitter[OutK, OutV]) error) Reducer[K, V] {
	return Reducer[K, V]{
		key: reflect.TypeFor[OutK](), value: reflect.TypeFor[OutV](),
		run: func(in *groups[K, V], task *worker.ReduceTask, format Format) error {
			out := newOutputEmitter[OutK, OutV](task.Output, format)
			values := in.values
			for out.err == nil && in.next() {
				if err := reduce(in.key.held, values, out); err != nil {
					return fmt.Errorf("key %s: %w", in.key.describe(), err)
				}
			}
			return out.finish(task.Counters, spec.ReduceOutputRecords)
		},
	}
}

// writeUnreduced is the reduce of a job that has none.
func writeUnreduced[K, V any](in *groups[K, V], task *worker.ReduceTask, format Format) error {
	out := newOutputEmitter[K, V](task.Output, format)
	if in.combine != nil {
		for out.err == nil && in.next() {
			out.Emit(in.key.held, in.value.held)
		}
		return out.finish(task.Counters, spec.ReduceOutputRecords)
	}
	// No code of the job could keep these records, so they need no copy.
	out.key.borrows, out.value.borrows = true, true
	for out.err == nil && in.merger.Next() {
		out.key.decode(in.merger.Key())
		out.value.decode(in.merger.Value())
		out.records++
		out.err = out.write()
	}
	return out.finish(task.Counters, spec.ReduceOutputRecords)
}

// groups reads the last merge one key at a time.
type groups[K, V any] struct {
	merger  *shuffle.Merger
	combine func(a, b V) V
	key     *cell[K]
	value   *cell[V]

	started bool
	// hasRecord means that the merger is on a record, and inGroup that this
	// record belongs to the current key.
	hasRecord, inGroup bool
	wasRanged          bool
}

func newGroups[K, V any](merger *shuffle.Merger, combine func(a, b V) V) *groups[K, V] {
	return &groups[K, V]{merger: merger, combine: combine, key: newCell[K](asKey), value: newCell[V](asValue)}
}

func (g *groups[K, V]) next() bool {
	if !g.started {
		g.started, g.hasRecord = true, g.merger.Next()
	}
	for g.inGroup {
		g.advance()
	}
	if !g.hasRecord {
		return false
	}
	g.key.decode(g.merger.Key())
	g.inGroup, g.wasRanged = g.combine == nil, false
	if g.combine != nil {
		g.hasRecord = foldGroup(g.merger, g.value, g.combine)
	}
	return true
}

func (g *groups[K, V]) advance() {
	g.hasRecord = g.merger.Next()
	g.inGroup = g.hasRecord && !g.merger.StartsGroup()
}

func (g *groups[K, V]) values(yield func(V) bool) {
	if g.wasRanged {
		// Yielding nothing would give a wrong result in silence.
		panic("mr: a key's values can be ranged over only once; keep them with slices.Collect")
	}
	g.wasRanged = true
	if g.combine != nil {
		yield(g.value.held)
		return
	}
	for ; g.inGroup; g.advance() {
		if g.value.decode(g.merger.Value()); !yield(g.value.held) {
			return
		}
	}
}
