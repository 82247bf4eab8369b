package archive

import (
	"bufio"
	"encoding/binary"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Written zstd is in the seekable format: independent frames, and then a table
// in a frame that other readers skip. Numbers are little-endian, of 4 bytes.
//
//	| frame | frame | ... | seekTableMark | length of the rest | entry | entry | ... | footer |
//	entry:  | stored length | decoded length | checksum, if the descriptor says so |
//	footer: | number of entries | descriptor, 1 byte | seekFooterMark |
const (
	seekTableMark    = 0x184D2A5E
	seekFooterMark   = 0x8F92EAB1
	seekHeaderBytes  = 8
	seekFooterBytes  = 9
	seekHasChecksums = 0x80

	// frameBytes is what a task decodes in vain to find its first record. Larger
	// frames would compress little better.
	frameBytes = 1 << 20

	// maxZstdWindowBytes bounds a decoder's memory. It is the zstd tool's own
	// default limit, and covers every level and --long.
	maxZstdWindowBytes = 128 << 20
)

func newZstdDecoder(stored io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
}

func readZstd(stored *bufio.Reader) (io.Reader, error) { return newZstdDecoder(stored) }

// zstdEncoders are shared, since a task may have hundreds of files open.
var zstdEncoders = sync.Pool{New: func() any {
	// Only options can be wrong.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(frameBytes), zstd.WithZeroFrames(true))
	return encoder
}}

func writeZstd(stored io.Writer) io.WriteCloser { return NewSplittableWriter(stored, frameBytes) }

// NewSplittableWriter writes zstd that can be entered every decodedFrameBytes.
func NewSplittableWriter(stored io.Writer, decodedFrameBytes int) io.WriteCloser {
	var frame, entries []byte
	var frames uint32
	le := binary.LittleEndian
	return &blockWriter{
		blockBytes: decodedFrameBytes,
		put: func(block []byte) error {
			encoder := zstdEncoders.Get().(*zstd.Encoder)
			frame = encoder.EncodeAll(block, frame[:0])
			zstdEncoders.Put(encoder)
			entries = le.AppendUint32(le.AppendUint32(entries, uint32(len(frame))), uint32(len(block)))
			frames++
			_, err := stored.Write(frame)
			return err
		},
		finish: func() error {
			table := le.AppendUint32(le.AppendUint32(nil, seekTableMark), uint32(len(entries)+seekFooterBytes))
			table = append(le.AppendUint32(append(table, entries...), frames), 0)
			_, err := stored.Write(le.AppendUint32(table, seekFooterMark))
			return err
		},
	}
}
