package mr

import (
	"fmt"
	"iter"
	"reflect"
	"unsafe"

	"github.com/mrnode/mrnode/shuffle"
)

// Sorted is the key of a secondary sort. All records of one Group go to one
// reducer, whether by hash, TotalOrder or Partition, and come in their Order.
type Sorted[G, O any] struct {
	Group G
	Order O
}

// ReduceSorted calls reduce once for each Group, with the Order and the value of
// each of its records, in that order. They are a stream that need not fit in
// memory: range over them at most once, before reduce returns.
func ReduceSorted[G, O, V, OutK, OutV any](reduce func(group G, records iter.Seq2[O, V], out *Emitter[OutK, OutV]) error) Reduction[Sorted[G, O], V, OutK, OutV] {
	return Reduction[Sorted[G, O], V, OutK, OutV]{sorted: true, run: func(in *groups[Sorted[G, O], V], out *Emitter[OutK, OutV]) error {
		group, order := newGroupCell[G](), newCell[O](asKey)
		var groupBytes int
		records := func(yield func(O, V) bool) {
			for in.startRange(); in.inGroup; in.advance() {
				order.decode(in.merger.Key()[groupBytes:])
				in.value.decode(in.merger.Value())
				if out.Alive(); !yield(order.held, in.value.held) {
					return
				}
			}
		}
		for out.err == nil && in.nextGroup() {
			groupBytes = group.decodePrefix(in.merger.Key())
			if err := reduce(group.held, records, out); err != nil {
				return fmt.Errorf("group %s: %w", group.describe(), err)
			}
		}
		return nil
	}}
}

// newGroupCell returns a cell for a value that starts a longer key.
func newGroupCell[G any]() *cell[G] {
	c := newCell[G](asKey)
	c.coder = newCoder(reflect.TypeFor[G](), asKey, &c.decoder, false)
	return c
}

// decodePrefix returns how many bytes the value of a group cell took.
func (c *cell[T]) decodePrefix(key []byte) int {
	return len(key) - len(c.coder.get(key, unsafe.Pointer(&c.held)))
}

// sortedKey is a *Sorted of any types.
type sortedKey interface {
	ownType() reflect.Type
	newGrouper() shuffle.Grouper
	forgetOrder()
}

// asSorted returns nil for any other key, also for one that embeds a Sorted.
func asSorted[K any](key *K) sortedKey {
	if sorted, hasMethods := any(key).(sortedKey); hasMethods && sorted.ownType() == reflect.TypeFor[K]() {
		return sorted
	}
	return nil
}

func newGrouper[K any]() shuffle.Grouper {
	if sorted := asSorted(new(K)); sorted != nil {
		return sorted.newGrouper()
	}
	return nil
}

func (*Sorted[G, O]) ownType() reflect.Type { return reflect.TypeFor[Sorted[G, O]]() }

func (*Sorted[G, O]) newGrouper() shuffle.Grouper {
	group := newGroupCell[G]()
	group.borrows = true
	return func(key []byte) []byte { return key[:group.decodePrefix(key)] }
}

func (s *Sorted[G, O]) forgetOrder() { *s = Sorted[G, O]{Group: s.Group} }
