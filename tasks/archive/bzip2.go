package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"io"
)

// A bzip2 stream is a header of four bytes, blocks that are independent of each
// other, and an end. These start at any bit, with a mark and then a checksum.
const (
	bzip2BlockMark = 0x314159265359
	bzip2EndMark   = 0x177245385090
	markBits       = 48
	checksumBits   = 32

	// maxBzip2BlockBytes is above what 900,000 symbols of 20 bits take.
	maxBzip2BlockBytes = 3 << 20
)

var errBzip2Mark = errors.New("a bzip2 block is damaged")

// Bzip2Tail is the content of a bzip2 file from the first block that starts at or
// after some byte. It tells where the blocks that start before a later byte end.
type Bzip2Tail struct {
	stored  *bufio.Reader
	endBit  int64
	isStart bool // the file's own, so that the first mark is not to be searched for
	isFound bool

	// window has the stored bytes from base on, and mark is the bit of the next mark in the file.
	window     []byte
	base, mark int64

	block       io.Reader
	read, owned int64
	err         error
}

// NewBzip2Tail takes the file's bytes from start on.
func NewBzip2Tail(stored *bufio.Reader, start, end int64) *Bzip2Tail {
	return &Bzip2Tail{stored: stored, base: start, mark: 8 * start, endBit: 8 * end, isStart: start == 0, isFound: start == 0, owned: -1}
}

// Owned returns the length of the content of the blocks that start before the end.
// It is known by the time that Read returns any other content, and -1 until then.
func (t *Bzip2Tail) Owned() int64 { return t.owned }

func (t *Bzip2Tail) Read(p []byte) (n int, err error) {
	for n == 0 && t.err == nil && len(p) > 0 {
		if t.block == nil {
			t.err = t.nextBlock()
		} else if n, t.err = t.block.Read(p); errors.Is(t.err, io.EOF) {
			t.block, t.err = nil, nil
		}
	}
	t.read += int64(n)
	return n, explain(t.err)
}

func (t *Bzip2Tail) nextBlock() error {
	for !t.isFound {
		// If a real block is passed over for damage, the reader of the part before meets it too.
		mark, err := t.findMark(t.mark, t.endBit)
		if err != nil || mark < 0 {
			return cmp.Or(err, io.EOF)
		}
		if t.moveTo(mark); t.bits(mark, markBits) == bzip2BlockMark && t.openBlock() == nil {
			t.isFound = true
			return nil
		}
		t.mark++
	}
	if err := t.skipToBlock(); err != nil {
		return err
	}
	if t.mark >= t.endBit && t.owned < 0 {
		t.owned = t.read
	}
	return t.openBlock()
}

// skipToBlock passes the ends and the headers of streams.
func (t *Bzip2Tail) skipToBlock() error {
	for {
		if !t.isStart {
			if err := t.require(t.mark + markBits + checksumBits); err != nil {
				return inMiddle(err)
			}
			switch t.bits(t.mark, markBits) {
			case bzip2BlockMark:
				return nil
			case bzip2EndMark:
				t.moveTo((t.mark + markBits + checksumBits + 7) &^ 7)
			default:
				return errBzip2Mark
			}
			if err := t.require(t.mark + 8); err != nil {
				return err
			}
		}
		const headerBits, letters = 32, 'B'<<16 | 'Z'<<8 | 'h'
		if err := t.require(t.mark + headerBits); err != nil {
			return inMiddle(err)
		}
		if t.bits(t.mark, headerBits-8) != letters {
			return errors.New("a bzip2 header is missing or damaged")
		}
		t.isStart, t.mark = false, t.mark+headerBits
	}
}

// openBlock decodes the block at t.mark as a stream of its own. The bits of a
// mark may occur inside a block by chance, so a second end is tried.
func (t *Bzip2Tail) openBlock() (failure error) {
	end := t.mark + markBits
	for range 2 {
		var err error
		if end, err = t.findMark(end+1, t.mark+8*maxBzip2BlockBytes); err != nil {
			return err
		} else if end < 0 {
			_, err := t.stored.Peek(1)
			return cmp.Or(failure, inMiddle(err), errBzip2Mark)
		}
		block := bufio.NewReader(bzip2.NewReader(bytes.NewReader(t.streamOf(t.mark, end))))
		if _, err = block.Peek(1); err == nil {
			t.block = block
			t.moveTo(end)
			return nil
		}
		failure = errBzip2Mark
	}
	return failure
}

// streamOf puts a header before a block's bits and an end after them.
func (t *Bzip2Tail) streamOf(from, to int64) []byte {
	stream := append(make([]byte, 0, (to-from)/8+16), "BZh9"...)
	at := from
	for ; at+32 <= to; at += 32 {
		stream = binary.BigEndian.AppendUint32(stream, uint32(t.bits(at, 32)))
	}
	pending, count := t.bits(at, int(to-at)), int(to-at)
	// The checksum of a stream of one block is the block's.
	for _, part := range []uint64{bzip2EndMark >> 32, bzip2EndMark >> 16, bzip2EndMark, t.bits(from+markBits, 16), t.bits(from+markBits+16, 16), 0} {
		for pending, count = pending<<16|part&0xffff, count+16; count >= 8; count -= 8 {
			stream = append(stream, byte(pending>>(count-8)))
		}
	}
	return stream[:4+(to-from+markBits+checksumBits+7)/8]
}

// findMark returns the first bit in [from, before) at which either mark starts, or -1.
func (t *Bzip2Tail) findMark(from, before int64) (int64, error) {
	for at := from &^ 7; at < before; at += 8 {
		if !t.isFound && at-8*t.base > 8*maxBzip2BlockBytes && before == t.endBit {
			t.moveTo(at)
		}
		if err := t.require(at + 64); err != nil && !errors.Is(err, io.EOF) {
			return -1, err
		} else if at+markBits > 8*(t.base+int64(len(t.window))) {
			break
		}
		word := t.bits(at, 56)
		for shift := range int64(8) {
			if found := word >> (8 - shift) & (1<<markBits - 1); (found == bzip2BlockMark || found == bzip2EndMark) && at+shift >= from && at+shift < before {
				return at + shift, nil
			}
		}
	}
	return -1, nil
}

// bits returns up to 56 bits of the window. Past its end they are zero.
func (t *Bzip2Tail) bits(at int64, count int) uint64 {
	var word [8]byte
	copy(word[:], t.window[min(int64(len(t.window)), at/8-t.base):])
	return binary.BigEndian.Uint64(word[:]) << (at % 8) >> (64 - count)
}

// require brings the bits before the given one into the window.
func (t *Bzip2Tail) require(bit int64) error {
	for 8*(t.base+int64(len(t.window))) < bit {
		if _, err := t.stored.Peek(1); err != nil {
			return err
		}
		buffered, _ := t.stored.Peek(t.stored.Buffered())
		t.window = append(t.window, buffered...)
		_, _ = t.stored.Discard(len(buffered))
	}
	return nil
}

// moveTo also forgets the bytes before the bit.
func (t *Bzip2Tail) moveTo(bit int64) {
	t.window, t.base, t.mark = t.window[bit/8-t.base:], bit/8, bit
}
