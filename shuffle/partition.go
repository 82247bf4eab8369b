package shuffle

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Partitioner gives the reducer of a key.
type Partitioner func(key []byte) int

// ByHash spreads keys evenly.
func ByHash(partitions int) Partitioner {
	if partitions == 1 {
		return func([]byte) int { return 0 }
	}
	return func(key []byte) int { return int(xxhash.Sum64(key) % uint64(partitions)) }
}

// ByRange keeps keys in order across partitions. Partition i+1 starts at bounds[i].
func ByRange(bounds [][]byte) Partitioner {
	if len(bounds) == 0 {
		return ByHash(1)
	}
	prefixes := make([]uint64, len(bounds))
	for i, bound := range bounds {
		prefixes[i] = prefixOf(bound)
	}
	return func(key []byte) int {
		prefix := prefixOf(key)
		// Count the bounds up to prefix, with no branch on the data.
		below := 0
		for width := len(prefixes); width > 1; width -= width / 2 {
			below += width / 2 & -oneIf(prefixes[below+width/2] <= prefix)
		}
		below += oneIf(prefixes[below] <= prefix)
		if below == 0 || prefixes[below-1] != prefix || !isCut(prefix) {
			return below
		}
		below, _ = slices.BinarySearchFunc(bounds[:below], key, func(bound, key []byte) int {
			return 2*oneIf(bytes.Compare(bound, key) > 0) - 1
		})
		return below
	}
}

// oneIf compiles to a flag read, not a jump.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// Bounds picks the bounds for ByRange that cut a sample of keys evenly.
func Bounds(sample [][]byte, partitions int) [][]byte {
	if len(sample) == 0 {
		return nil
	}
	slices.SortFunc(sample, bytes.Compare)
	bounds := make([][]byte, partitions-1)
	for i := range bounds {
		at := (i + 1) * len(sample) / partitions
		bounds[i] = sample[at]
		// Keep only enough to tell it from the key before: bounds go to every task.
		if at > 0 {
			bounds[i] = sample[at][:min(len(sample[at]), commonPrefixBytes(sample[at-1], sample[at])+1)]
		}
	}
	return bounds
}
