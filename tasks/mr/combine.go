package mr

import (
	"bytes"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/mr/internal/probe"
	"github.com/mrnode/mrnode/tasks/worker"
)

// newCombiner returns the combiner of spills and merges.
func newCombiner[V any](combine func(a, b V) V) shuffle.Combiner {
	value := newCell[V](asValue)
	var key []byte
	return func(in *shuffle.Merger, out *shuffle.Writer) error {
		for more := in.Next(); more; {
			key = append(key[:0], in.Key()...)
			more = foldGroup(in, value, combine)
			out.Add(key, value.encode())
		}
		return nil
	}
}

// foldGroup combines the values from the current record to the end of its
// group into value, and reports whether another group follows.
func foldGroup[V any](in *shuffle.Merger, value *cell[V], combine func(a, b V) V) (more bool) {
	value.decode(in.Value())
	for more = in.Next(); more && !in.StartsGroup(); more = in.Next() {
		soFar := value.held
		value.decode(in.Value())
		value.held = combine(soFar, value.held)
	}
	return more
}

// encodedTable aggregates values that hold pointers. It keeps them encoded, so
// that their size is known and nothing of the job's is retained.
type encodedTable[V any] struct {
	table   *shuffle.Aggregator[stretch]
	value   *cell[V]
	encoded []byte
	// budgetBytes bounds encoded.
	budgetBytes int
	// outgrown is set by a value that has grown too large to decode and encode
	// again for each record. The combiner of the spill folds such values in one go.
	outgrown bool
}

// stretch is where a value is in encoded.
type stretch struct{ start, end uint32 }

const maxTableValueBytes = 512

func newEncodedTable[V any](task *worker.MapTask, combine func(a, b V) V) *encodedTable[V] {
	memory := task.TableMemory
	t := &encodedTable[V]{value: newCell[V](asValue), budgetBytes: min(len(memory)/8, 1<<30)}
	t.table = shuffle.NewAggregator(memory[:len(memory)/4*3], task.Sorter, func(a, b stretch) stretch {
		t.value.decode(t.encoded[a.start:a.end])
		first := t.value.held
		t.value.decode(t.encoded[b.start:b.end])
		t.value.held = combine(first, t.value.held)
		result := t.value.encode()
		if len(result) <= int(a.end-a.start) {
			return stretch{a.start, a.start + uint32(copy(t.encoded[a.start:], result))}
		}
		return t.keep(result)
	}, func(s *stretch) []byte { return t.encoded[s.start:s.end] })
	return t
}

func (t *encodedTable[V]) keep(value []byte) stretch {
	start := len(t.encoded)
	t.encoded = append(t.encoded, value...)
	t.outgrown = t.outgrown || len(value) > maxTableValueBytes
	return stretch{uint32(start), uint32(len(t.encoded))}
}

func (t *encodedTable[V]) add(key []byte, value V) {
	t.value.held = value
	t.table.Add(key, t.keep(t.value.encode()))
	switch {
	case t.outgrown:
		t.table.StepAside()
	case len(t.encoded) > t.budgetBytes:
		t.table.Flush()
	default:
		return
	}
	t.encoded = t.encoded[:0]
}

// probeCombiner lets mrtest try a combiner on values of its choice.
func probeCombiner[K, V any](combine func(a, b V) V, isReduce bool) probe.Combiner {
	return probe.Combiner{
		Call: func(a, b []byte) func() []byte {
			value := decoded[V](asValue, a)
			value.held = combine(value.held, decoded[V](asValue, b).held)
			return func() []byte { return bytes.Clone(value.encode()) }
		},
		IsReduce: isReduce,
		Key:      func(key []byte) string { return decoded[K](asKey, key).text() },
		Value:    func(value []byte) string { return decoded[V](asValue, value).text() },
	}
}

func decoded[T any](role role, encoded []byte) *cell[T] {
	c := newCell[T](role)
	c.decode(encoded)
	return c
}
