package mr

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Emitter takes the records of a map or reduce function. It is not safe for
// concurrent use.
type Emitter[K, V any] struct {
	records int64
	key     *cell[K]
	value   *cell[V]

	// One of these four takes the records.
	table        *shuffle.Aggregator[V]
	encodedTable *encodedTable[V]
	text         *worker.Output
	sorter       *shuffle.Sorter

	writer      RecordWriter
	keyIsString bool
	counts      map[spec.Counter]*int64
	// err stops the task after the current input record.
	err error
}

func newEmitter[K, V any]() *Emitter[K, V] {
	return &Emitter[K, V]{
		key:         newCell[K](asKey),
		value:       newCell[V](asValue),
		keyIsString: reflect.TypeFor[K]().Kind() == reflect.String,
		counts:      map[spec.Counter]*int64{},
	}
}

func newOutputEmitter[K, V any](file *worker.Output, format Format) *Emitter[K, V] {
	e := newEmitter[K, V]()
	e.text = file
	if format.Open != nil {
		e.writer, e.err = format.Open(Part{File: file, Key: reflect.ValueOf(&e.key.held).Elem(), Value: reflect.ValueOf(&e.value.held).Elem()})
	}
	return e
}

func newMapEmitter[K, V any](task *worker.MapTask, combine func(a, b V) V, format Format) *Emitter[K, V] {
	if task.Sorter == nil {
		return newOutputEmitter[K, V](task.Output, format)
	}
	e := newEmitter[K, V]()
	e.sorter = task.Sorter
	switch {
	case combine == nil:
	case hasPointers(reflect.TypeFor[V]()):
		e.encodedTable = newEncodedTable(task, combine)
	default:
		e.table = shuffle.NewAggregator(task.TableMemory, task.Sorter, combine, func(value *V) []byte {
			e.value.held = *value
			e.err = cmp.Or(e.err, e.sorter.Err())
			return e.value.encode()
		})
	}
	return e
}

// Emit adds a record. A failure to store it fails the task.
func (e *Emitter[K, V]) Emit(key K, value V) {
	e.records++
	if e.table != nil && e.keyIsString {
		e.table.Add(bytesOf(*(*string)(unsafe.Pointer(&key))), value)
		return
	}
	e.key.held = key
	var err error
	switch {
	case e.table != nil:
		e.table.Add(e.key.encode(), value)
	case e.encodedTable != nil:
		e.encodedTable.add(e.key.encode(), value)
		err = e.sorter.Err()
	case e.sorter != nil:
		e.value.held = value
		e.sorter.Add(e.key.encode(), e.value.encode())
		err = e.sorter.Err()
	default:
		e.value.held = value
		err = e.write()
	}
	if err != nil && e.err == nil {
		e.err = err
	}
}

func (e *Emitter[K, V]) write() (err error) {
	if e.writer != nil {
		return e.writer.Write()
	}
	line := e.text.AvailableBuffer()
	if e.key.appendText != nil {
		if line, err = e.key.appendText(line); err != nil {
			return fmt.Errorf("write a key: %w", err)
		}
	}
	if e.value.appendText != nil {
		if e.key.appendText != nil {
			line = append(line, '\t')
		}
		if line, err = e.value.appendText(line); err != nil {
			return fmt.Errorf("write the value of key %s: %w", e.key.describe(), err)
		}
	}
	_, err = e.text.Write(append(line, '\n'))
	return err
}

// Count adds n to one of the job's counters. Only attempts whose output is used count.
func (e *Emitter[K, V]) Count(group, name string, n int64) {
	if count := e.counts[spec.Counter{Group: group, Name: name}]; count != nil {
		*count += n
		return
	}
	const maxNameBytes = 256
	if len(e.counts) >= spec.MaxCounters || len(group)+len(name) > maxNameBytes {
		e.err = cmp.Or(e.err, fmt.Errorf("a task may have %d counters, with names of up to %d bytes", spec.MaxCounters, maxNameBytes))
		return
	}
	e.counts[spec.Counter{Group: strings.Clone(group), Name: strings.Clone(name)}] = new(n)
}

// finish passes on what the tables hold, and adds the task's counts to counters.
func (e *Emitter[K, V]) finish(counters spec.Counters, records spec.Counter) error {
	var combined, left int64
	if e.table != nil {
		combined, left = e.table.Finish()
	} else if e.encodedTable != nil {
		combined, left = e.encodedTable.table.Finish()
	}
	if e.writer != nil && e.err == nil {
		e.err = e.writer.Close()
	}
	counters.Add(spec.CombineInputRecords, combined)
	counters.Add(spec.CombineOutputRecords, left)
	counters.Add(records, e.records)
	for counter, n := range e.counts {
		counters.Add(counter, *n)
	}
	return e.err
}
