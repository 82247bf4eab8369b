package shuffle

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/cespare/xxhash/v2"
)

// slot is one key of the table, with its value so far.
//
//	short key  lo, hi: its bytes, zero-padded; the top byte of hi is its length + 1
//	long key   lo: its hash; hi: longMark | length<<32 | its offset in longKeys
//	empty      hi is 0
type slot[V any] struct {
	lo, hi uint64
	value  V
}

const (
	maxShortKeyBytes = 15
	maxLongKeyBytes  = 4 << 10
	longMark         = 0xFF << 56

	// probeBatch records wait together, so that their cache misses overlap.
	probeBatch = 256
	firstSlots = 4 * probeBatch

	// With this many keys, repeats have shown if the table can ever hold most keys.
	judgeAtKeys = 256 << 10
	// After a poor round the table rests for this many times the round's records.
	restFactor = 16
)

// Aggregator combines values by key in a hash table, before they reach a
// Sorter. When keys do not repeat it steps aside for a while. V must hold no
// pointers, since the table lies outside Go's heap.
type Aggregator[V any] struct {
	pending     [probeBatch]slot[V]
	homes       [probeBatch]uint32
	waiting     int
	pendingKeys []byte
	// resting counts the records still to pass straight to the sorter.
	resting int64

	slots    []slot[V]
	shift    uint
	keys     int
	longKeys []byte
	// The table doubles by moving between the two ends of its room.
	room  []slot[V]
	atEnd bool

	combine func(a, b V) V
	encode  func(value *V) []byte
	sorter  *Sorter
	// staged is what encode reads when the value is not in the table.
	staged V

	roundInputs     int64
	inputs, outputs int64
	touched         uint64
}

// NewAggregator returns an aggregator that works in the given memory and feeds
// sorter. What encode returns need only be valid until its next call.
func NewAggregator[V any](memory []byte, sorter *Sorter, combine func(a, b V) V, encode func(value *V) []byte) *Aggregator[V] {
	longKeys, room := cut(memory, min(len(memory)/3, math.MaxUint32))
	a := &Aggregator[V]{longKeys: longKeys[:0], room: viewAs[slot[V]](room), combine: combine, encode: encode, sorter: sorter}
	if len(a.room) < firstSlots {
		a.StepAside()
		return a
	}
	a.useSlots(a.room[:firstSlots])
	return a
}

func (a *Aggregator[V]) useSlots(slots []slot[V]) {
	clear(slots)
	a.slots, a.shift = slots, uint(64-bits.TrailingZeros(uint(len(slots))))
}

// Add takes a record, and keeps no reference to key.
//
// It reads 16 bytes from the key's start and masks those past its end, which
// avoids an unpredictable branch on the length. That cannot fault while they
// lie in the key's own page, but the checkers would flag it.
//
//go:nocheckptr
//go:norace
func (a *Aggregator[V]) Add(key []byte, value V) {
	const pageBytes = 4096
	start := unsafe.Pointer(unsafe.SliceData(key))
	if uint(len(key)-1) >= maxShortKeyBytes || a.resting > 0 || uintptr(start)%pageBytes > pageBytes-16 {
		a.addUnusual(key, value)
		return
	}
	raw, mask := (*[16]byte)(start), &shortKeyMasks[len(key)]
	lo, hi := binary.LittleEndian.Uint64(raw[:])&mask[0], binary.LittleEndian.Uint64(raw[8:])&mask[1]
	a.pending[uint8(a.waiting)] = slot[V]{lo, hi | uint64(len(key)+1)<<56, value}
	if a.waiting++; a.waiting == probeBatch {
		a.probePending()
	}
}

var shortKeyMasks = func() (masks [maxShortKeyBytes + 1][2]uint64) {
	for length := range masks {
		masks[length] = [2]uint64{1<<(8*length) - 1, 1<<(8*max(0, length-8)) - 1}
	}
	return masks
}()

func (a *Aggregator[V]) addUnusual(key []byte, value V) {
	if a.resting > 0 || len(key) > maxLongKeyBytes {
		a.resting = max(0, a.resting-1)
		a.staged = value
		a.outputs++
		a.inputs++
		a.sorter.Add(key, a.encode(&a.staged))
		return
	}
	next := slot[V]{value: value}
	if len(key) <= maxShortKeyBytes {
		var padded [16]byte
		padded[15] = byte(copy(padded[:], key) + 1)
		next.lo, next.hi = binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
	} else {
		next.lo, next.hi = xxhash.Sum64(key), longMark|uint64(len(key))<<32|uint64(len(a.pendingKeys))
		a.pendingKeys = append(a.pendingKeys, key...)
	}
	a.pending[a.waiting] = next
	if a.waiting++; a.waiting == probeBatch {
		a.probePending()
	}
}

// hashOf leaves out a long key's offset, which differs between its copies.
func hashOf(lo, hi uint64) uint64 {
	if hi >= longMark {
		return lo
	}
	upper, lower := bits.Mul64(lo^0x9E3779B97F4A7C15, hi^0xD6E8FEB86659FD93)
	return (upper ^ lower) * 0xFF51AFD7ED558CCD
}

func longKeyIn(keys []byte, hi uint64) []byte {
	start := uint64(uint32(hi))
	return keys[start : start+uint64(uint16(hi>>32))]
}

func (a *Aggregator[V]) probePending() {
	pending := a.pending[:a.waiting]
	a.waiting = 0
	if a.keys+len(pending) > len(a.slots)/2 || len(a.longKeys)+len(a.pendingKeys) > cap(a.longKeys) {
		a.makeRoom()
	}
	a.roundInputs += int64(len(pending))
	slots, shift, homes := a.slots, a.shift&63, a.homes[:len(pending)]
	for i := range pending {
		homes[i] = uint32(hashOf(pending[i].lo, pending[i].hi) >> shift)
	}
	// The shorter this loop, the more of its misses are in flight at once. The
	// next slot covers a home that straddles two cache lines, and most collisions.
	var touched uint64
	last := uint32(len(slots) - 1)
	for _, home := range homes {
		touched += slots[home].lo + slots[(home+1)&last].hi
	}
	a.touched += touched

	combine := a.combine
	for i := range pending {
		next, found := &pending[i], &slots[homes[i]]
		if found.lo == next.lo && found.hi == next.hi && next.hi < longMark {
			found.value = combine(found.value, next.value)
		} else {
			a.probeOn(next, int(homes[i]))
		}
	}
	a.pendingKeys = a.pendingKeys[:0]
}

// probeOn handles all but a short key that is found at its home.
func (a *Aggregator[V]) probeOn(next *slot[V], at int) {
	isLong := next.hi >= longMark
	for ; a.slots[at].hi != 0; at = (at + 1) & (len(a.slots) - 1) {
		found := &a.slots[at]
		if found.lo != next.lo {
			continue
		}
		if !isLong && found.hi == next.hi ||
			isLong && found.hi >= longMark && string(longKeyIn(a.longKeys, found.hi)) == string(longKeyIn(a.pendingKeys, next.hi)) {
			found.value = a.combine(found.value, next.value)
			return
		}
	}
	if isLong {
		key := longKeyIn(a.pendingKeys, next.hi)
		next.hi = next.hi&^math.MaxUint32 | uint64(len(a.longKeys))
		a.longKeys = append(a.longKeys, key...)
	}
	a.slots[at] = *next
	a.keys++
}

// makeRoom doubles the table, or empties it if it cannot grow or is of no use.
func (a *Aggregator[V]) makeRoom() {
	repeats := a.roundInputs - int64(a.keys)
	isHopeless := a.keys >= judgeAtKeys && repeats < int64(a.keys)/64
	if !isHopeless && 3*len(a.slots) <= len(a.room) && len(a.longKeys)+len(a.pendingKeys) <= cap(a.longKeys) {
		a.grow()
		return
	}
	if repeats < int64(a.keys)/4 {
		a.resting = restFactor * a.roundInputs
	}
	a.empty()
}

func (a *Aggregator[V]) grow() {
	old, size := a.slots, 2*len(a.slots)
	if a.atEnd = !a.atEnd; a.atEnd {
		a.useSlots(a.room[len(a.room)-size:])
	} else {
		a.useSlots(a.room[:size])
	}
	// Homes come from a hash's top bits, so this writes almost sequentially.
	slots := a.slots
	for i := range compact(old) {
		at := int(hashOf(old[i].lo, old[i].hi) >> a.shift)
		for slots[at].hi != 0 {
			at = (at + 1) & (size - 1)
		}
		slots[at] = old[i]
	}
}

// compact moves the used slots to the front, with no branch on which they are.
func compact[V any](slots []slot[V]) []slot[V] {
	used := 0
	for i := range slots {
		slots[used] = slots[i]
		used += int((slots[i].hi | -slots[i].hi) >> 63)
	}
	return slots[:used]
}

// empty passes the table's records to the sorter.
func (a *Aggregator[V]) empty() {
	short := make([]byte, 16)
	for i := range compact(a.slots) {
		s := &a.slots[i]
		if s.hi >= longMark {
			a.sorter.Add(longKeyIn(a.longKeys, s.hi), a.encode(&s.value))
			continue
		}
		binary.LittleEndian.PutUint64(short, s.lo)
		binary.LittleEndian.PutUint64(short[8:], s.hi)
		a.sorter.Add(short[:s.hi>>56-1], a.encode(&s.value))
	}
	a.inputs += a.roundInputs
	a.outputs += int64(a.keys)
	a.roundInputs, a.keys, a.longKeys = 0, 0, a.longKeys[:0]
	clear(a.slots)
}

// Flush passes every record so far to the sorter.
func (a *Aggregator[V]) Flush() {
	if a.waiting > 0 {
		a.probePending()
	}
	if a.keys > 0 {
		a.empty()
	}
}

// StepAside flushes, and passes all later records straight on.
func (a *Aggregator[V]) StepAside() {
	a.Flush()
	a.resting = math.MaxInt64
}

// Finish flushes for the last time. The sorter must have had no other source.
func (a *Aggregator[V]) Finish() (inputs, outputs int64) {
	if a.waiting > 0 {
		a.probePending()
	}
	a.sorter.distinct = a.outputs == 0
	a.Flush()
	return a.inputs, a.outputs
}
