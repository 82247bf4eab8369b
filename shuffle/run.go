package shuffle

import (
	"cmp"
	"io"
	"os"
	"slices"
)

// noMap is the origin of a run that this task wrote itself.
const noMap = -1

// run is sorted data with one span for each partition.
type run struct {
	data      io.ReaderAt
	file      *os.File // nil for a run in memory
	temporary bool     // release removes the file
	index     []Span
	digest    uint64
	origin    int
}

func (r *run) bytes() int64 { return Output{Index: r.index}.Bytes() - r.index[0].Offset }

// mergeCost is the memory that reading the run takes: a block as stored, the
// same decoded, and a cursor.
func (r *run) mergeCost() int {
	largest := slices.MaxFunc(r.index, func(a, b Span) int { return cmp.Compare(a.LargestBlock, b.LargestBlock) })
	return 2*largest.LargestBlock + 512
}

// affordable returns how many of the first runs one merge can take.
func (m *runMaker) affordable(runs []*run) int {
	cost := 0
	for i, r := range runs {
		if cost += r.mergeCost(); cost > m.config.MergeBytes && i >= 2 {
			return i
		}
	}
	return len(runs)
}

func (r *run) release() {
	if r.file == nil {
		return
	}
	_ = r.file.Close()
	if r.temporary {
		_ = os.Remove(r.file.Name())
	}
}

func releaseAll(runs []*run) {
	for _, r := range runs {
		r.release()
	}
}

func (r *run) blocks(partition int) blockSource {
	span := r.index[partition]
	reader := &blockReader{data: r.data, offset: span.Offset, end: span.Offset + span.Length, largest: int64(span.LargestBlock)}
	return func() ([]byte, error) {
		block, err := reader.next()
		if err != nil && r.origin != noMap {
			err = &MapOutputError{Map: r.origin, Err: err}
		}
		return block, err
	}
}

func mergePartition(runs []*run, partition int) *Merger {
	sources := make([]blockSource, 0, len(runs))
	for _, r := range runs {
		if r.index[partition].Length > 0 {
			sources = append(sources, r.blocks(partition))
		}
	}
	return newMerger(sources)
}

// runMaker writes runs and counts the work. One goroutine uses it at a time.
type runMaker struct {
	config     Config
	partitions int
	stats      Stats
}

// write makes a run of what fill adds for each partition.
func (m *runMaker) write(fill func(partition int, out *Writer) error) (*run, error) {
	out, err := newWriter(m.config)
	if err != nil {
		return nil, err
	}
	for partition := 0; partition < m.partitions && out.err == nil; partition++ {
		if err := fill(partition, out); err != nil {
			out.err = err
		}
		out.endPartition()
	}
	m.stats.SpilledRecords += out.records
	return out.finish()
}

// copyRecords passes in to out, through the combiner if there is one.
func (m *runMaker) copyRecords(in *Merger, out *Writer) error {
	if m.config.Combine == nil {
		for in.Next() {
			out.Add(in.Key(), in.Value())
		}
		return in.Err()
	}
	before := out.records
	err := m.config.Combine(in, out)
	m.stats.CombineInputs += in.Records()
	m.stats.CombineOutputs += out.records - before
	return cmp.Or(in.Err(), err)
}

// merge turns runs into one, and releases them.
func (m *runMaker) merge(runs []*run) (*run, error) {
	defer releaseAll(runs)
	return m.write(func(partition int, out *Writer) error {
		return m.copyRecords(mergePartition(runs, partition), out)
	})
}

// mergeDownTo merges until at most limit runs are left, and one merge can take
// them. Smallest first, and the odd-sized pass before the full ones, rewrites
// the fewest bytes. After an error the runs returned are those still to release.
func (m *runMaker) mergeDownTo(runs []*run, limit int) ([]*run, error) {
	for len(runs) > limit || m.affordable(runs) < len(runs) {
		slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(a.bytes(), b.bytes()) })
		width := m.config.MergeFactor
		if len(runs) > limit {
			width = (len(runs)-limit-1)%(width-1) + 2
		}
		width = min(width, m.affordable(runs))
		merged, err := m.merge(runs[:width])
		runs = runs[width:]
		if err != nil {
			return runs, err
		}
		m.stats.Merges++
		runs = append(runs, merged)
	}
	return runs, nil
}

// ReadSpan reads one partition of an Output.
func ReadSpan(output io.ReaderAt, span Span) *Merger {
	return mergePartition([]*run{{data: output, index: []Span{span}, origin: noMap}}, 0)
}
