package blockfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
)

// Reader reads a replica's data and checks it. It is safe for concurrent use.
type Reader struct {
	source io.ReaderAt
	id     ID
	size   int64
	sums   []Sum
}

// NewReader reads the trailer of f, which the caller keeps open and closes.
func NewReader(f *os.File) (*Reader, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return NewReaderAt(f, info.Size())
}

// NewReaderAt is NewReader for a replica of length bytes that is not a file.
func NewReaderAt(source io.ReaderAt, length int64) (*Reader, error) {
	if length < footerBytes {
		return nil, ErrCorrupt.Errorf("the replica is cut short, at %d bytes", length)
	}
	r := &Reader{source: source}
	footer := make([]byte, footerBytes)
	err := r.fill(footer, length-footerBytes)
	if err != nil {
		return nil, err
	}
	if r.id, r.size, err = parseFooter(footer, length); err != nil {
		return nil, err
	}
	r.sums = make([]Sum, Packets(r.size))
	table := make([]byte, len(r.sums)*sumBytes)
	if err := r.fill(table, r.size); err != nil {
		return nil, err
	}
	for i := range r.sums {
		r.sums[i] = Sum(binary.LittleEndian.Uint64(table[i*sumBytes:]))
	}
	return r, nil
}

// Decode checks a whole replica of the block id and returns its data, which is
// a part of encoded.
func Decode(id ID, encoded []byte) ([]byte, error) {
	r, err := NewReaderAt(bytes.NewReader(encoded), int64(len(encoded)))
	if err != nil {
		return nil, err
	}
	if err := r.Expect(id); err != nil {
		return nil, err
	}
	data := encoded[:r.size:r.size]
	if _, err := Check(id, 0, data, r.sums); err != nil {
		return nil, err
	}
	return data, nil
}

// Expect fails if this is a replica of some other block than id.
func (r *Reader) Expect(id ID) error {
	if r.id != id {
		return ErrCorrupt.Errorf("the replica filed as block %s belongs to block %s", id, r.id)
	}
	return nil
}

// Size returns the length of the data.
func (r *Reader) Size() int64 { return r.size }

// Sums returns the stored checksums, one per packet. They must not be changed.
func (r *Reader) Sums() []Sum { return r.sums }

var packetPool = sync.Pool{New: func() any { return new([PacketBytes]byte) }}

// ReadAt checks every packet that it touches, and counts only checked bytes.
// Whole packets go straight into p, in one read.
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fmt.Errorf("read block %s at byte %d: %w", r.id, offset, fs.ErrInvalid)
	}
	done := 0
	for done < len(p) {
		if offset >= r.size {
			return done, io.EOF
		}
		n, err := r.readSome(p[done:], offset)
		done, offset = done+n, offset+int64(n)
		if err != nil {
			return done, err
		}
	}
	return done, nil
}

// readSome reads either a run of whole packets or a part of one.
func (r *Reader) readSome(p []byte, offset int64) (int, error) {
	skip := offset % PacketBytes
	switch left := r.size - offset; {
	case skip == 0 && int64(len(p)) >= left:
		return r.readPackets(p[:left], offset)
	case skip == 0 && len(p) >= PacketBytes:
		return r.readPackets(p[:len(p)-len(p)%PacketBytes], offset)
	}
	buffer := packetPool.Get().(*[PacketBytes]byte)
	defer packetPool.Put(buffer)
	start := offset - skip
	packet := buffer[:min(PacketBytes, r.size-start)]
	if _, err := r.readPackets(packet, start); err != nil {
		return 0, err
	}
	return copy(p, packet[skip:]), nil
}

func (r *Reader) readPackets(p []byte, offset int64) (int, error) {
	if err := r.fill(p, offset); err != nil {
		return 0, err
	}
	return Check(r.id, offset, p, r.sums[offset/PacketBytes:])
}

// fill never returns io.EOF, which would pass for the end of the data.
func (r *Reader) fill(p []byte, offset int64) error {
	n, err := r.source.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return ErrCorrupt.Errorf("the replica is cut short, before byte %d", offset+int64(len(p)))
	}
	return err
}
