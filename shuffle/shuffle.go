// Package shuffle takes records from maps to reducers: buffer, sort, spill,
// merge and fetch. It knows bytes, not jobs or peers. Keys sort as unsigned
// bytes, and the values of one key come in no defined order.
//
//	map:    Aggregator -> Sorter (ring, spills, merge) -> Output
//	reduce: each map's Span of its Output -> Inbox -> Merger
//
// A spill and a map's output have one format. Each partition is a span of
// blocks, and a block holds whole records, so it decodes by itself:
//
//	block   version 1 | codec 1 | stored length 4 | raw length 4 | xxhash of raw 8 | stored
//	raw     record...
//	record  key length (uvarint) | value length (uvarint) | key | value
//
// Numbers are little-endian. The index of spans travels beside the file, since
// neither outlives the process that tracks it.
package shuffle

import (
	"github.com/mrnode/mrnode/shuffle/codec"
)

// Config is what both sides of a shuffle need.
type Config struct {
	// Dir takes spills and outputs.
	Dir   string
	Codec codec.Codec
	// MergeFactor is the most runs that one merge reads; at least 2.
	MergeFactor int
	// MergeBytes bounds the blocks that a merge holds, so large records make it
	// narrower. It always takes two runs.
	MergeBytes int
	// SpillFraction is how full the buffer gets before it is written out in the background.
	SpillFraction float64
	// Combine may be nil. It runs zero or more times on any record, on one
	// goroutine at a time, which may not be the caller's.
	Combine Combiner
	// CombineMinSpills is the fewest spills of a map whose merge is combined too.
	CombineMinSpills int
}

// Combiner rewrites a sorted stream of one partition, keeping it sorted.
type Combiner func(in *Merger, out *Writer) error

// Stats counts the work of a Sorter or an Inbox.
type Stats struct {
	SpilledRecords                int64
	CombineInputs, CombineOutputs int64
	// Spills counts buffers written to disk, and Merges the passes from disk to disk.
	Spills, Merges int64
}

// Span is where one partition lies in an Output.
type Span struct {
	_              struct{} `cbor:",toarray"`
	Offset, Length int64
	// LargestBlock is how many raw bytes a reader of the span must hold at once.
	LargestBlock int
}

// Output is a map's sorted, partitioned result.
type Output struct {
	Path  string
	Index []Span
	// Digest is equal for two outputs only if they hold the same records.
	Digest uint64
}

// Bytes returns the size of the output's file.
func (o Output) Bytes() int64 {
	last := o.Index[len(o.Index)-1]
	return last.Offset + last.Length
}
