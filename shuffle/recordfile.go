package shuffle

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/mrnode/mrnode/shuffle/codec"
)

// A record file keeps unsorted records in the blocks of a spill, and can be cut
// at any byte: a block belongs to the range in which its marker starts.
//
//	file    "mrnode records 1" | marker | label length 4 | label | frame... | end
//	frame   marker | block
//	end     marker | 18 zeros
//	marker  16 random bytes, the same throughout the file
const (
	recordFileMagic  = "mrnode records 1"
	markerBytes      = 16
	frameHeaderBytes = markerBytes + blockHeaderBytes
	fileHeaderBytes  = len(recordFileMagic) + markerBytes + 4
	maxLabelBytes    = 1 << 20
)

// RecordFileWriter writes a record file.
type RecordFileWriter struct {
	file           io.Writer
	codec          codec.Codec
	marker         []byte
	block, encoded []byte
}

// NewRecordFileWriter starts a file whose label says what its records are.
func NewRecordFileWriter(file io.Writer, label string, blockCodec codec.Codec) *RecordFileWriter {
	marker := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, rand.Uint64()), rand.Uint64())
	header := binary.LittleEndian.AppendUint32(append([]byte(recordFileMagic), marker...), uint32(len(label)))
	return &RecordFileWriter{file: file, codec: blockCodec, marker: marker, encoded: append(header, label...)}
}

// Add appends a record.
func (w *RecordFileWriter) Add(key, value []byte) error {
	if err := checkRecordSize(key, value); err != nil {
		return err
	}
	if w.block = appendRecord(w.block, key, value); len(w.block) < blockBytes {
		return nil
	}
	w.endBlock()
	return w.flush()
}

func (w *RecordFileWriter) endBlock() {
	w.encoded, _ = appendBlock(append(w.encoded, w.marker...), w.block, w.codec)
	w.block = w.block[:0]
}

func (w *RecordFileWriter) flush() error {
	_, err := w.file.Write(w.encoded)
	w.encoded = w.encoded[:0]
	return err
}

// Close writes the end, and leaves the file open.
func (w *RecordFileWriter) Close() error {
	if len(w.block) > 0 {
		w.endBlock()
	}
	w.encoded = append(append(w.encoded, w.marker...), make([]byte, blockHeaderBytes)...)
	return w.flush()
}

// RecordFileReader reads the records of one byte range of a record file.
type RecordFileReader struct {
	Label string

	source            *bufio.Reader
	marker            []byte
	offset, end, size int64
	stored, raw       []byte
	current           cursor
	isDone            bool
	err               error
}

var errNotRecordFile = errors.New("this is not a file of mrnode's binary records")

// OpenRecordFile returns a reader of the blocks that start in [start, end).
func OpenRecordFile(data io.ReaderAt, size, start, end int64) (*RecordFileReader, error) {
	header := make([]byte, fileHeaderBytes)
	if size < int64(len(header)) {
		return nil, errNotRecordFile
	}
	if _, err := io.ReadFull(io.NewSectionReader(data, 0, size), header); err != nil {
		return nil, err
	}
	labelBytes := int64(binary.LittleEndian.Uint32(header[fileHeaderBytes-4:]))
	first := int64(fileHeaderBytes) + labelBytes
	if !bytes.HasPrefix(header, []byte(recordFileMagic)) || labelBytes > maxLabelBytes {
		return nil, errNotRecordFile
	}
	r := &RecordFileReader{marker: header[len(recordFileMagic):][:markerBytes], offset: max(first, start), end: end, size: size}
	label := make([]byte, labelBytes)
	if _, err := io.ReadFull(io.NewSectionReader(data, int64(fileHeaderBytes), labelBytes), label); err != nil {
		return nil, r.explain(err)
	}
	r.Label = string(label)
	r.source = bufio.NewReaderSize(io.NewSectionReader(data, r.offset, max(0, size-r.offset)), int(min(size, 64<<10)))
	if start > first {
		return r, r.findMarker()
	}
	return r, nil
}

func (r *RecordFileReader) findMarker() error {
	for r.offset < r.end {
		window, err := r.source.Peek(r.source.Size())
		if at := bytes.Index(window, r.marker); at >= 0 {
			r.skip(at)
			return nil
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		r.skip(len(window) - markerBytes + 1)
	}
	r.isDone = true
	return nil
}

// skip passes over bytes that have been peeked.
func (r *RecordFileReader) skip(n int) {
	_, _ = r.source.Discard(n)
	r.offset += int64(n)
}

// Next moves to the next record. After it returns false, check Err.
func (r *RecordFileReader) Next() bool {
	c := &r.current
	if c.end == len(c.block) {
		if r.isDone {
			return false
		}
		block, err := r.nextBlock()
		if block == nil {
			r.isDone, r.err = true, r.explain(err)
			return false
		}
		c.block, c.end = block, 0
	}
	if c.end+1 < len(c.block) {
		if c.key, c.value, c.end = parseRecord(c.block, c.end); c.end <= len(c.block) {
			return true
		}
	}
	r.current, r.isDone, r.err = cursor{}, true, r.explain(errDamagedBlock)
	return false
}

// nextBlock checks the frame after the range's last too, so no cut or damage
// can fall between two ranges.
func (r *RecordFileReader) nextBlock() ([]byte, error) {
	peeked, err := r.source.Peek(frameHeaderBytes)
	if err != nil {
		return nil, err
	}
	header := blockHeader(peeked[markerBytes:])
	switch {
	case !bytes.Equal(peeked[:markerBytes], r.marker):
		return nil, errDamagedBlock
	case header == blockHeader{} && r.offset+frameHeaderBytes != r.size:
		return nil, errors.New("other bytes follow the end of its records; binary files cannot be joined")
	case header == blockHeader{} || r.offset >= r.end:
		return nil, nil
	case header.storedBytes() > r.size-r.offset:
		return nil, io.EOF
	case max(header.storedBytes(), header.rawBytes()) > maxBlockBytes:
		return nil, errDamagedBlock
	}
	_, _ = r.source.Discard(frameHeaderBytes)
	r.stored = slices.Grow(r.stored[:0], int(header.storedBytes()))[:header.storedBytes()]
	if _, err := io.ReadFull(r.source, r.stored); err != nil {
		return nil, err
	}
	block, err := header.decode(&r.raw, r.stored)
	if err == nil {
		r.offset += frameHeaderBytes + header.storedBytes()
	}
	return block, err
}

func (r *RecordFileReader) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the file is cut short, after %d bytes", r.size)
	}
	return fmt.Errorf("byte %d: %w", r.offset, err)
}

// Key is valid until the next call of Next.
func (r *RecordFileReader) Key() []byte { return r.current.keyBytes() }

// Value is valid until the next call of Next.
func (r *RecordFileReader) Value() []byte { return r.current.block[r.current.value:r.current.end] }

// Err returns what ended the records early.
func (r *RecordFileReader) Err() error { return r.err }
