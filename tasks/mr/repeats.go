package mr

import (
	"reflect"
	"unsafe"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/worker"
)

// repeatTable gives a job that emits (key, 1) and has no combiner most of the
// speed of one that has. Records with the task's first value are counted by
// key, and shuffled once with their number after the value. The reduce gets
// them all again. Any other record is shuffled as it is.
type repeatTable[V any] struct {
	table    *shuffle.Aggregator[int64]
	value    V
	bits     uint64 // of value
	hasValue bool
}

// canRepeat holds for integers and None, whose encodings show where they end.
func canRepeat[V any]() bool {
	t := reflect.TypeFor[V]()
	return t.Size() == 0 || reflect.Bool <= t.Kind() && t.Kind() <= reflect.Uint64
}

func newRepeatTable[V any](task *worker.MapTask, encode func(*V) []byte) *repeatTable[V] {
	t := &repeatTable[V]{}
	var encoded []byte
	t.table = shuffle.NewAggregator(task.TableMemory, task.Sorter, Sum[int64], func(times *int64) []byte {
		if *times == 1 {
			return encode(&t.value)
		}
		encoded = appendInteger(append(encoded[:0], encode(&t.value)...), *times)
		return encoded
	})
	return t
}

func (t *repeatTable[V]) admits(value V) bool {
	var bits uint64
	*(*V)(unsafe.Pointer(&bits)) = value // it fits, since V canRepeat
	if !t.hasValue {
		t.value, t.bits, t.hasValue = value, bits, true
	}
	return bits == t.bits
}

// timesOf returns how many records a value that canRepeat stands for.
func timesOf[V any](encoded []byte) int64 {
	var value V
	if unsafe.Sizeof(value) > 0 {
		_, encoded = readInteger(encoded)
	}
	if len(encoded) == 0 {
		return 1
	}
	times, _ := readInteger(encoded)
	return times
}
