package shuffle

import (
	"encoding/binary"
	"os"

	"github.com/cespare/xxhash/v2"

	"github.com/mrnode/mrnode/shuffle/codec"
)

// writeBytes makes system calls rare while the buffer still fits in L2.
const writeBytes = 256 << 10

// Writer writes one sorted run, partition by partition. After a failed write
// it discards the rest, and finish reports the failure.
type Writer struct {
	file  *os.File
	codec codec.Codec

	block        []byte // records of the block being filled
	encoded      []byte // blocks not yet written
	written      int64
	index        []Span
	largestBlock int // of the current partition
	records      int64
	digest       *xxhash.Digest
	err          error
}

func newWriter(config Config) (*Writer, error) {
	file, err := os.CreateTemp(config.Dir, "run-")
	if err != nil {
		return nil, err
	}
	return &Writer{file: file, codec: config.Codec, digest: xxhash.New()}, nil
}

// Add appends a record, which must not sort before the last one.
func (w *Writer) Add(key, value []byte) {
	w.block = appendRecord(w.block, key, value)
	w.records++
	if len(w.block) >= blockBytes {
		w.endBlock()
	}
}

func (w *Writer) endBlock() {
	if len(w.block) > 0 {
		w.addBlock(w.block)
		w.block = w.block[:0]
	}
}

func (w *Writer) addBlock(raw []byte) {
	var checksum uint64
	w.encoded, checksum = appendBlock(w.encoded, raw, w.codec)
	w.addToDigest(checksum)
	w.largestBlock = max(w.largestBlock, len(raw))
	if len(w.encoded) >= writeBytes {
		// Whole, aligned pieces let the kernel use large pages.
		w.write(len(w.encoded) &^ (writeBytes - 1))
	}
}

func (w *Writer) addToDigest(n uint64) {
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], n)
	_, _ = w.digest.Write(encoded[:])
}

func (w *Writer) write(n int) {
	if w.err == nil {
		_, w.err = w.file.Write(w.encoded[:n])
	}
	w.written += int64(n)
	w.encoded = append(w.encoded[:0], w.encoded[n:]...)
}

func (w *Writer) endPartition() {
	w.endBlock()
	var start int64
	if len(w.index) > 0 {
		start = Output{Index: w.index}.Bytes()
	}
	w.addToDigest(uint64(len(w.index)))
	w.index = append(w.index, Span{Offset: start, Length: w.written + int64(len(w.encoded)) - start, LargestBlock: w.largestBlock})
	w.largestBlock = 0
}

func (w *Writer) finish() (*run, error) {
	w.write(len(w.encoded))
	r := &run{data: w.file, file: w.file, temporary: true, index: w.index, digest: w.digest.Sum64(), origin: noMap}
	if w.err != nil {
		r.release()
		return nil, w.err
	}
	return r, nil
}
