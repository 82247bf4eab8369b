package archive

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/golang/snappy"
)

// Snappy has two containers, and files of both are named .snappy. The framed one
// starts with framedSnappyMark. Hadoop's has no mark and no checksum:
//
//	block: | decoded length, 4 bytes | chunk | chunk | ...
//	chunk: | stored length, 4 bytes  | snappy's encoding |
const (
	framedSnappyMark = "\xff\x06\x00\x00sNaPpY"

	// hadoopSnappyBytes fit the 256 KiB buffer of Hadoop's reader even if they grow.
	hadoopSnappyBytes = 128 << 10
)

var errSnappyLengths = errors.New("a snappy block is longer than its header says")

func readSnappy(stored *bufio.Reader) (io.Reader, error) {
	// As a length, the mark's first byte would be far over the limit.
	if head, _ := stored.Peek(1); head[0] == framedSnappyMark[0] {
		return snappy.NewReader(stored), nil
	}
	h := &hadoopSnappy{stored: stored, in: fields{stored: stored}}
	return &blockReader{next: h.nextChunk}, nil
}

type hadoopSnappy struct {
	stored    *bufio.Reader
	in        fields
	blockLeft uint32
	decoded   []byte
}

func (h *hadoopSnappy) nextChunk() ([]byte, error) {
	if h.blockLeft == 0 {
		if _, err := h.stored.Peek(1); err != nil {
			return nil, err
		}
		h.blockLeft = h.in.number(4)
		return nil, h.in.err
	}
	chunk := h.in.bytes(h.in.number(4))
	if h.in.err != nil {
		return nil, h.in.err
	}
	length, err := snappy.DecodedLen(chunk)
	if err == nil && uint32(length) > h.blockLeft {
		err = errSnappyLengths
	}
	if err = errors.Join(err, checkBlockSize(uint32(length))); err != nil {
		return nil, err
	}
	h.blockLeft -= uint32(length)
	h.decoded = resized(h.decoded, uint32(length))
	return snappy.Decode(h.decoded, chunk)
}

func writeHadoopSnappy(stored io.Writer) io.WriteCloser {
	const headerBytes = 8
	var encoded []byte
	return &blockWriter{blockBytes: hadoopSnappyBytes, put: func(block []byte) error {
		encoded = resized(encoded, uint32(headerBytes+snappy.MaxEncodedLen(len(block))))
		chunk := snappy.Encode(encoded[headerBytes:], block)
		binary.BigEndian.PutUint32(encoded, uint32(len(block)))
		binary.BigEndian.PutUint32(encoded[4:], uint32(len(chunk)))
		if encoded = encoded[:headerBytes+len(chunk)]; len(block) == 0 {
			encoded = encoded[:4]
		}
		_, err := stored.Write(encoded)
		return err
	}}
}

// framedSnappyWriter marks even an empty archive, which could otherwise not be
// told from one that was cut to nothing.
type framedSnappyWriter struct {
	frames *snappy.Writer
	stored io.Writer
	begun  bool
}

func writeFramedSnappy(stored io.Writer) io.WriteCloser {
	return &framedSnappyWriter{frames: snappy.NewBufferedWriter(stored), stored: stored}
}

func (w *framedSnappyWriter) Write(p []byte) (int, error) {
	w.begun = w.begun || len(p) > 0
	return w.frames.Write(p)
}

func (w *framedSnappyWriter) Close() error {
	if !w.begun {
		_, err := io.WriteString(w.stored, framedSnappyMark)
		return err
	}
	return w.frames.Close()
}
