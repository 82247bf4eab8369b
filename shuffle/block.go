package shuffle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/mrnode/mrnode/shuffle/codec"
)

const (
	blockVersion     = 1
	blockHeaderBytes = 18
	// A merge keeps one block of each run in cache, so blocks are small.
	blockBytes = 32 << 10
	// maxBlockBytes is reached by the largest record, at the end of a full block.
	maxBlockBytes = blockBytes + MaxRecordBytes + 2*binary.MaxVarintLen32
)

// appendBlock appends raw to dst as a block, and returns its checksum too.
func appendBlock(dst, raw []byte, preferred codec.Codec) ([]byte, uint64) {
	start := len(dst)
	dst = slices.Grow(dst, blockHeaderBytes+preferred.MaxEncodedLen(len(raw)))
	block := dst[start:cap(dst)]
	storedLen, used := preferred.Encode(block[blockHeaderBytes:], raw)
	checksum := xxhash.Sum64(raw)
	block[0], block[1] = blockVersion, byte(used)
	binary.LittleEndian.PutUint32(block[2:], uint32(storedLen))
	binary.LittleEndian.PutUint32(block[6:], uint32(len(raw)))
	binary.LittleEndian.PutUint64(block[10:], checksum)
	return dst[:start+blockHeaderBytes+storedLen], checksum
}

// blockSource yields the raw bytes of a sorted run's blocks, then nil. A block
// is valid until the next call.
type blockSource func() ([]byte, error)

// MapOutputError means that a map's output could not be read whole and
// unharmed, so the map must run again.
type MapOutputError struct {
	Map int
	Err error
}

func (e *MapOutputError) Error() string { return fmt.Sprintf("output of map %d: %v", e.Map, e.Err) }
func (e *MapOutputError) Unwrap() error { return e.Err }

var errDamagedBlock = errors.New("a block of sorted records is damaged")

// blockReader reads the blocks of one span, with one read for each: a block
// comes together with the header of the next.
type blockReader struct {
	data        io.ReaderAt
	offset, end int64
	largest     int64 // no block of the span is larger, raw or stored
	header      blockHeader
	stored, raw []byte
}

func (r *blockReader) next() ([]byte, error) {
	if r.offset == r.end {
		return nil, nil
	}
	if r.stored == nil {
		if err := r.readAt(r.header[:], r.offset); err != nil {
			return nil, err
		}
	}
	header := r.header
	storedLen := header.storedBytes()
	r.offset += blockHeaderBytes
	if storedLen > r.end-r.offset || max(header.rawBytes(), storedLen) > r.largest {
		return nil, errDamagedBlock
	}
	want := int(min(storedLen+blockHeaderBytes, r.end-r.offset))
	r.stored = slices.Grow(r.stored[:0], want)[:want]
	if err := r.readAt(r.stored, r.offset); err != nil {
		return nil, err
	}
	r.offset += storedLen
	copy(r.header[:], r.stored[storedLen:])
	return header.decode(&r.raw, r.stored[:storedLen])
}

type blockHeader [blockHeaderBytes]byte

func (h *blockHeader) storedBytes() int64 { return int64(binary.LittleEndian.Uint32(h[2:])) }
func (h *blockHeader) rawBytes() int64    { return int64(binary.LittleEndian.Uint32(h[6:])) }

// decode returns a block's checked records, in stored or in scratch.
func (h *blockHeader) decode(scratch *[]byte, stored []byte) ([]byte, error) {
	if h[0] != blockVersion || h.rawBytes() == 0 {
		return nil, errDamagedBlock
	}
	raw, err := codec.Codec(h[1]).Decode(scratch, stored, int(h.rawBytes()))
	if err != nil || xxhash.Sum64(raw) != binary.LittleEndian.Uint64(h[10:]) {
		return nil, errDamagedBlock
	}
	return raw, nil
}

func (r *blockReader) readAt(p []byte, offset int64) error {
	n, err := r.data.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}
