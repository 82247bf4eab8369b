package shuffle

import (
	"encoding/binary"
	"math/bits"
)

// entry stands for one record of the ring while it is sorted.
type entry struct {
	prefix    uint64
	offset    uint32
	partition uint32
}

const (
	entryBytes = 16
	// Up to here, insertion beats another radix pass.
	insertionLimit = 32
	// Wider digits scatter to more cache lines than L1 and L2 keep open.
	maxDigitBits = 11
)

// sortEntries sorts entries by key, most significant digit first. Their keys
// agree in the first depth bytes, and their prefixes start there. It touches
// the records only to tell apart keys whose prefixes are equal.
func sortEntries(ring []byte, entries, spare []entry, depth int) {
	if len(entries) <= insertionLimit {
		insertionSort(entries)
		sortTies(ring, entries, spare, depth)
		return
	}
	var differing uint64
	for i := range entries {
		differing |= entries[i].prefix ^ entries[0].prefix
	}
	if differing == 0 {
		sortDeeper(ring, entries, spare, depth)
		return
	}

	digitBits := min(maxDigitBits, bits.Len(uint(len(entries))), bits.Len64(differing))
	shift := uint(bits.Len64(differing)-digitBits) & 63
	mask := uint64(1)<<digitBits - 1
	var allEnds [1 << maxDigitBits]uint32
	ends := allEnds[:mask+1]
	for i := range entries {
		ends[entries[i].prefix>>shift&mask]++
	}
	var total uint32
	for digit, count := range ends {
		ends[digit] = total
		total += count
	}
	for _, e := range entries {
		end := &ends[e.prefix>>shift&mask]
		spare[*end] = e
		*end++
	}
	copy(entries, spare)

	// Neighbouring small buckets are nearly in order, so one insertion sort
	// over all of them is cheaper than a call for each.
	var start, smallFrom uint32
	for _, end := range ends {
		if end-start > insertionLimit {
			insertionSort(entries[smallFrom:start])
			sortTies(ring, entries[smallFrom:start], spare, depth)
			sortEntries(ring, entries[start:end], spare, depth)
			smallFrom = end
		}
		start = end
	}
	insertionSort(entries[smallFrom:])
	sortTies(ring, entries[smallFrom:], spare, depth)
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e := entries[i]
		j := i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}

// sortTies finishes entries that are in the order of their prefixes.
func sortTies(ring []byte, entries, spare []entry, depth int) {
	for i := 1; i < len(entries); i++ {
		if entries[i].prefix != entries[i-1].prefix {
			continue
		}
		first := i - 1
		for i < len(entries) && entries[i].prefix == entries[first].prefix {
			i++
		}
		sortDeeper(ring, entries[first:i], spare, depth)
	}
}

// sortDeeper sorts entries with equal prefixes by the rest of their keys. It
// skips all that the keys share, so a long common prefix costs one pass.
func sortDeeper(ring []byte, entries, spare []entry, depth int) {
	if !isCut(entries[0].prefix) {
		return
	}
	depth += prefixBytes
	shared := keyAt(ring, entries[0])[depth:]
	for i := 1; i < len(entries) && len(shared) > 0; i++ {
		shared = shared[:commonPrefixBytes(shared, keyAt(ring, entries[i])[depth:])]
	}
	depth += len(shared)
	for rest := entries; len(rest) > 0; rest = rest[min(len(rest), touchBatch):] {
		batch := rest[:min(len(rest), touchBatch)]
		touch(ring, batch, depth+prefixBytes)
		for i := range batch {
			batch[i].prefix = prefixOf(keyAt(ring, batch[i])[depth:])
		}
	}
	sortEntries(ring, entries, spare, depth)
}

// touchBatch is about as many cache misses as a core keeps in flight.
const touchBatch = 64

// touch loads each record's first byte and one further on, in a loop so short
// that the misses overlap. Inlined, its unused result would drop the loads. The
// further byte may belong to a record that is being added; its value is never used.
//
//go:noinline
//go:norace
func touch(ring []byte, entries []entry, further int) (sum byte) {
	for i := range entries {
		at := int(entries[i].offset)
		sum += ring[at] + ring[min(at+further, len(ring)-1)]
	}
	return sum
}

func keyAt(ring []byte, e entry) []byte {
	key, value, _ := parseRecord(ring, int(e.offset))
	return ring[key:value]
}

func commonPrefixBytes(a, b []byte) int {
	limit := min(len(a), len(b))
	n := 0
	for ; n+8 <= limit; n += 8 {
		if diff := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); diff != 0 {
			return n + bits.TrailingZeros64(diff)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}
