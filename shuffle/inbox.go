package shuffle

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// Inbox is the reduce side: it takes one partition of every map's output, and
// merges them. Fetched data goes to memory first. When enough is there, it is
// merged to disk in the background while the rest of the memory fills.
//
// Its Add methods may run concurrently.
type Inbox struct {
	mu      sync.Mutex
	changed *sync.Cond
	// filling takes new data, and resting is free or being merged to disk.
	filling, resting *bank
	onDisk           []*run
	// A larger fetch goes straight to disk, and more than keptBytes go there at the end.
	largestFetchBytes, keptBytes int
	// merging means that a background merge runs, and owns maker.
	merging bool
	maker   runMaker
	err     error
}

// bank is a stretch of memory that fills with runs and is emptied at once.
type bank struct {
	memory    []byte
	used      int
	mergeCost int
	copying   int // reservations whose bytes are still arriving
	runs      []*run
}

// NewInbox returns an inbox that works in the given memory.
func NewInbox(config Config, memory []byte) *Inbox {
	// Whatever the fraction, the second bank must be able to take a fetch.
	first, second := cut(memory, int(float64(len(memory))*min(config.SpillFraction, 0.8)))
	in := &Inbox{filling: &bank{memory: first}, resting: &bank{memory: second}, maker: runMaker{config: config, partitions: 1}}
	in.changed = sync.NewCond(&in.mu)
	in.largestFetchBytes, in.keptBytes = min(len(first), len(second)), len(memory)
	return in
}

// Limit narrows the use of memory: to fetches up to one size, and to so many
// bytes during the last merge. Call it before any Add.
func (in *Inbox) Limit(largestFetchBytes, keptBytes int) {
	in.largestFetchBytes, in.keptBytes = min(in.largestFetchBytes, largestFetchBytes), keptBytes
}

// AddLocal takes a span of a map's output on this machine, to be read where it
// lies. The inbox closes file.
func (in *Inbox) AddLocal(mapIndex int, file *os.File, span Span) error {
	return in.addFile(&run{data: file, file: file, index: []Span{span}, origin: mapIndex})
}

// ErrCutShort means that a source failed. The inbox has kept nothing of it, and
// can take that map's output again.
var ErrCutShort = errors.New("the fetch was cut short")

// AddRemote copies a span of a map's output from source.
func (in *Inbox) AddRemote(mapIndex int, source io.Reader, span Span) error {
	if span.Length < 0 || uint(span.LargestBlock) > maxBlockBytes {
		return &MapOutputError{Map: mapIndex, Err: errDamagedBlock}
	}
	span.Offset = 0
	fetched := &run{index: []Span{span}, origin: mapIndex}
	source = &exactReader{source: source, left: span.Length}
	home, memory, err := in.reserve(span.Length, fetched.mergeCost())
	if err != nil {
		return err
	}
	if home == nil {
		return in.copyToDisk(fetched, source)
	}
	_, err = io.ReadFull(source, memory)
	fetched.data = bytes.NewReader(memory)

	in.mu.Lock()
	defer in.mu.Unlock()
	if err == nil {
		home.runs = append(home.runs, fetched)
	}
	home.copying--
	in.changed.Broadcast()
	return err
}

// reserve returns memory for a fetch, or no bank if it is too large for memory.
func (in *Inbox) reserve(length int64, mergeCost int) (*bank, []byte, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if length > int64(in.largestFetchBytes) || mergeCost > in.maker.config.MergeBytes/2 {
		return nil, nil, nil
	}
	for in.err == nil {
		b := in.filling
		switch {
		case b.used+int(length) <= len(b.memory) && b.mergeCost+mergeCost <= in.maker.config.MergeBytes:
			b.used, b.mergeCost = b.used+int(length), b.mergeCost+mergeCost
			b.copying++
			return b, b.memory[b.used-int(length) : b.used], nil
		case in.merging || b.copying > 0:
			in.changed.Wait()
		default:
			in.spill()
		}
	}
	return nil, nil, in.err
}

// spill turns to the other bank, and merges the full one to disk.
func (in *Inbox) spill() {
	full := in.filling
	runs := full.runs
	in.filling, in.resting = in.resting, full
	*full = bank{memory: full.memory}
	in.mergeInBackground(func() ([]*run, error) {
		in.maker.stats.Spills++
		merged, err := in.maker.merge(runs)
		if err != nil {
			return nil, err
		}
		return []*run{merged}, nil
	})
}

func (in *Inbox) copyToDisk(fetched *run, source io.Reader) error {
	file, err := os.CreateTemp(in.maker.config.Dir, "fetch-")
	if err != nil {
		return err
	}
	fetched.data, fetched.file, fetched.temporary = file, file, true
	// The struct hides ReadFrom, which would bring its own small buffer.
	if _, err := io.CopyBuffer(struct{ io.Writer }{file}, source, make([]byte, writeBytes)); err != nil {
		fetched.release()
		return err
	}
	return in.addFile(fetched)
}

// addFile keeps the number of open files bounded. It waits until there are
// twice as many as one merge takes, so as to pick the smallest.
func (in *Inbox) addFile(r *run) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.onDisk = append(in.onDisk, r)
	factor := in.maker.config.MergeFactor
	for in.err == nil && len(in.onDisk) >= 2*factor {
		if in.merging {
			in.changed.Wait()
			continue
		}
		runs := in.onDisk
		in.onDisk = nil
		in.mergeInBackground(func() ([]*run, error) { return in.maker.mergeDownTo(runs, len(runs)-factor+1) })
	}
	return in.err
}

func (in *Inbox) mergeInBackground(merge func() ([]*run, error)) {
	in.merging = true
	go func() {
		runs, err := merge()
		in.mu.Lock()
		defer in.mu.Unlock()
		in.onDisk = append(in.onDisk, runs...)
		in.err = cmp.Or(in.err, err)
		in.merging = false
		in.changed.Broadcast()
	}()
}

func (in *Inbox) awaitMerge() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.merging {
		in.changed.Wait()
	}
}

// Finish returns the last merge, which streams from memory and disk and tells
// progress how much it has read. No Add may be running.
func (in *Inbox) Finish(progress func(fraction float64)) (*Merger, Stats, error) {
	in.awaitMerge()
	if in.err == nil && in.filling.used > in.keptBytes {
		in.spill()
		in.awaitMerge()
	}
	if in.err == nil {
		in.onDisk, in.err = in.maker.mergeDownTo(in.onDisk, in.maker.config.MergeFactor)
	}
	if in.err != nil {
		return nil, in.maker.stats, in.err
	}
	runs := append(in.filling.runs, in.onDisk...)
	var read, total int64
	for _, r := range runs {
		total += r.bytes()
		r.data = meteredReader{r.data, func(n int) {
			read += int64(n)
			progress(min(1, float64(read)/float64(total)))
		}}
	}
	return mergePartition(runs, 0), in.maker.stats, nil
}

type meteredReader struct {
	data  io.ReaderAt
	meter func(bytes int)
}

func (r meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	r.meter(len(p))
	return r.data.ReadAt(p, offset)
}

// Close releases the files. After it, the inbox no longer uses its memory.
func (in *Inbox) Close() {
	in.awaitMerge()
	releaseAll(in.onDisk)
	in.onDisk = nil
}

// exactReader reads exactly the bytes promised, and tells a failure of the
// map's node from one of our own disk.
type exactReader struct {
	source io.Reader
	left   int64
}

func (r *exactReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.source.Read(p[:min(int64(len(p)), r.left)])
	if r.left -= int64(n); err != nil && r.left > 0 {
		return n, fmt.Errorf("%w, %d bytes before its end: %w", ErrCutShort, r.left, err)
	}
	return n, nil
}
