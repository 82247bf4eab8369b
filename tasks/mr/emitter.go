package mr

import (
	"errors"
	"reflect"
	"unsafe"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Emitter takes the records of a map or reduce function. It is not safe for
// concurrent use.
type Emitter[K, V any] struct {
	records     int64
	keyIsString bool
	key         *cell[K]
	value       *cell[V]

	// The first of these that is set takes the records.
	table        *shuffle.Aggregator[V]
	repeats      *repeatTable[V] // only those that it admits
	encodedTable *encodedTable[V]
	sorter       *shuffle.Sorter
	output       *output[K, V]

	Task
}

func newEmitter[K, V any](task Task) *Emitter[K, V] {
	return &Emitter[K, V]{
		key:         newCell[K](asKey),
		value:       newCell[V](asValue),
		keyIsString: reflect.TypeFor[K]().Kind() == reflect.String,
		Task:        task,
	}
}

func (e *Emitter[K, V]) writeTo(to destination) { e.output = newOutput(&e.Task, to, e.key, e.value) }

func (e *Emitter[K, V]) shuffleTo(task *worker.MapTask, combine func(a, b V) V, countsRepeats bool) {
	e.sorter = task.Sorter
	encode := func(value *V) []byte {
		e.value.held = *value
		e.fail(e.sorter.Err())
		return e.value.encode()
	}
	switch {
	case countsRepeats:
		e.repeats = newRepeatTable(task, encode)
	case combine == nil:
	case hasPointers(reflect.TypeFor[V]()):
		e.encodedTable = newEncodedTable(task, combine)
	default:
		e.table = shuffle.NewAggregator(task.TableMemory, task.Sorter, combine, encode)
	}
}

// Emit adds a record. A failure to store it fails the task.
func (e *Emitter[K, V]) Emit(key K, value V) {
	e.records++
	if e.keyIsString {
		if e.table != nil {
			e.table.Add(bytesOf(*(*string)(unsafe.Pointer(&key))), value)
			return
		}
		if e.repeats != nil && e.repeats.admits(value) {
			e.repeats.table.Add(bytesOf(*(*string)(unsafe.Pointer(&key))), 1)
			return
		}
	}
	e.Alive()
	e.key.held = key
	var err error
	switch {
	case e.table != nil:
		e.table.Add(e.key.encode(), value)
	case e.repeats != nil && e.repeats.admits(value):
		e.repeats.table.Add(e.key.encode(), 1)
	case e.encodedTable != nil:
		e.encodedTable.add(e.key.encode(), value)
		err = e.sorter.Err()
	case e.sorter != nil:
		e.value.held = value
		e.sorter.Add(e.key.encode(), e.value.encode())
		err = e.sorter.Err()
	default:
		e.value.held = value
		err = e.output.write()
	}
	if err != nil {
		e.fail(err)
	}
}

// EmitTo adds a record to a folder inside the job's output, such as
// "day=2026-01-02", which gets part files of its own. It is for a reduce, or the
// map of a MapOnly job. For records of other types, or from any map, see [Named].
func (e *Emitter[K, V]) EmitTo(folder string, key K, value V) {
	if e.output == nil {
		e.fail(errors.New("EmitTo is for a reduce or a MapOnly job; the map of any other job can write to an mr.Named"))
		return
	}
	e.records++
	e.Alive()
	e.key.held, e.value.held = key, value
	e.fail(e.output.writeIn(folder))
}

// finish passes on what the tables hold, ends the task, and counts its records as given.
func (e *Emitter[K, V]) finish(records spec.Counter) error {
	var combined, left int64
	switch {
	case e.table != nil:
		combined, left = e.table.Finish()
	case e.repeats != nil:
		e.repeats.table.Flush()
	case e.encodedTable != nil:
		combined, left = e.encodedTable.table.Finish()
	}
	counters := e.context.Counters
	counters.Add(spec.CombineInputRecords, combined)
	counters.Add(spec.CombineOutputRecords, left)
	counters.Add(records, e.records)
	return e.end()
}
