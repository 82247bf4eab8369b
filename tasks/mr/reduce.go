package mr

import (
	"fmt"
	"iter"
	"reflect"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Reducer is a [Reduction] of keys K and values V, whatever types it emits.
type Reducer[K, V any] interface {
	reduce(in *groups[K, V], task Task, to destination) error
	outputTypes() (key, value reflect.Type)
	isSorted() bool
}

// Reduction is a reduce function that takes K and V, and emits OutK and OutV.
type Reduction[K, V, OutK, OutV any] struct {
	hooks[OutK, OutV]
	run    func(in *groups[K, V], out *Emitter[OutK, OutV]) error
	sorted bool
}

// Reduce calls reduce once for each key, in the keys' order. The values come in
// no defined order, as a stream that need not fit in memory: range over them at
// most once, before reduce returns.
func Reduce[K, V, OutK, OutV any](reduce func(key K, values iter.Seq[V], out *Emitter[OutK, OutV]) error) Reduction[K, V, OutK, OutV] {
	return Reduction[K, V, OutK, OutV]{run: func(in *groups[K, V], out *Emitter[OutK, OutV]) error {
		values := in.values
		for out.err == nil && in.next() {
			if err := reduce(in.key.held, values, out); err != nil {
				return fmt.Errorf("key %s: %w", in.key.describe(), err)
			}
		}
		return nil
	}}
}

// WithSetup returns a reduction that calls setup at the start of each task.
func (r Reduction[K, V, OutK, OutV]) WithSetup(setup func(out *Emitter[OutK, OutV]) error) Reduction[K, V, OutK, OutV] {
	r.addSetup(setup)
	return r
}

// WithCleanup returns a reduction that calls cleanup after the last key of each
// task, unless the task has failed. It may emit.
func (r Reduction[K, V, OutK, OutV]) WithCleanup(cleanup func(out *Emitter[OutK, OutV]) error) Reduction[K, V, OutK, OutV] {
	r.addCleanup(cleanup)
	return r
}

func (r Reduction[K, V, OutK, OutV]) reduce(in *groups[K, V], task Task, to destination) error {
	out := newEmitter[OutK, OutV](task)
	out.writeTo(to)
	err := r.setUp(out)
	if err == nil {
		err = r.run(in, out)
	}
	// A clean-up must not take part of the input for all of it.
	if err == nil && in.merger.Err() == nil {
		err = r.cleanUp(out)
	}
	if err != nil {
		return err
	}
	return out.finish(spec.ReduceOutputRecords)
}

func (Reduction[K, V, OutK, OutV]) outputTypes() (key, value reflect.Type) {
	return reflect.TypeFor[OutK](), reflect.TypeFor[OutV]()
}

func (r Reduction[K, V, OutK, OutV]) isSorted() bool { return r.sorted }

// writeUnreduced is the reduce of a job that has none.
func writeUnreduced[K, V any](in *groups[K, V], task Task, to destination) error {
	out := newEmitter[K, V](task)
	out.writeTo(to)
	if in.fold != nil {
		for out.err == nil && in.next() {
			out.Emit(in.key.held, in.value.held)
		}
		return out.finish(spec.ReduceOutputRecords)
	}
	// No code of the job could keep these records, so they need no copy.
	out.key.borrows, out.value.borrows = true, true
	for out.err == nil && in.merger.Next() {
		out.key.decode(in.merger.Key())
		out.value.decode(in.merger.Value())
		out.records++
		out.err = out.output.write()
	}
	return out.finish(spec.ReduceOutputRecords)
}

// groups reads the last merge one group at a time.
type groups[K, V any] struct {
	merger *shuffle.Merger
	pulse  *worker.Pulse
	fold   func(a, b V) V
	key    *cell[K]
	value  *cell[V]

	started bool
	// hasRecord means that the merger is on a record, and inGroup that this
	// record belongs to the current group.
	hasRecord, inGroup bool
	wasRanged          bool

	// With hasRepeats, the current record stands for times records. repeats
	// counts those that the merger has not seen.
	hasRepeats     bool
	times, repeats int64
}

func newGroups[K, V any](task *worker.ReduceTask, fold func(a, b V) V, hasRepeats bool) *groups[K, V] {
	return &groups[K, V]{
		merger: task.Input, pulse: task.Pulse, fold: fold, key: newCell[K](asKey), value: newCell[V](asValue),
		hasRepeats: hasRepeats, times: 1,
	}
}

// nextGroup moves to the first record of the next group.
func (g *groups[K, V]) nextGroup() bool {
	if !g.started {
		g.started = true
		g.advance()
		g.inGroup = false
	}
	for g.inGroup {
		g.advance()
	}
	if !g.hasRecord {
		return false
	}
	g.pulse.Alive()
	g.inGroup, g.wasRanged = true, false
	return true
}

// next is nextGroup for groups of one key, which it decodes.
func (g *groups[K, V]) next() bool {
	if !g.nextGroup() {
		return false
	}
	if g.key.decode(g.merger.Key()); g.fold != nil {
		g.hasRecord, g.inGroup = foldGroup(g.merger, g.value, g.fold), false
	}
	return true
}

func (g *groups[K, V]) advance() {
	g.hasRecord = g.merger.Next()
	g.inGroup = g.hasRecord && !g.merger.StartsGroup()
	if g.hasRepeats && g.hasRecord {
		g.times = timesOf[V](g.merger.Value())
		g.repeats += g.times - 1
	}
}

func (g *groups[K, V]) startRange() {
	if g.wasRanged {
		// Yielding nothing would give a wrong result in silence.
		panic("mr: a key's values can be ranged over only once; keep them with slices.Collect")
	}
	g.wasRanged = true
}

func (g *groups[K, V]) values(yield func(V) bool) {
	if g.startRange(); g.fold != nil {
		yield(g.value.held)
		return
	}
	for ; g.inGroup; g.advance() {
		g.value.decode(g.merger.Value())
		for range g.times {
			if g.pulse.Alive(); !yield(g.value.held) {
				return
			}
		}
	}
}
