package codec

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// zstdSlackBytes past its output let the decoder copy in whole words.
const zstdSlackBytes = 16

// These options are valid, so the constructors cannot fail. A block has a
// checksum of its own.
var (
	zstdEncoders = sync.Pool{New: func() any {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithSingleSegment(true), zstd.WithLowerEncoderMem(true))
		return encoder
	}}
	zstdDecoders = sync.Pool{New: func() any {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxWindow(1<<32))
		return decoder
	}}
)

func appendZstd(dst, raw []byte) []byte {
	encoder := zstdEncoders.Get().(*zstd.Encoder)
	defer zstdEncoders.Put(encoder)
	return encoder.EncodeAll(raw, dst)
}

func zstdDecodedLen(stored []byte) int {
	var header zstd.Header
	if header.Decode(stored) != nil || !header.HasFCS {
		return -1
	}
	return int(header.FrameContentSize)
}

func decodeZstd(raw, stored []byte) ([]byte, error) {
	decoder := zstdDecoders.Get().(*zstd.Decoder)
	defer zstdDecoders.Put(decoder)
	return decoder.DecodeAll(stored, raw[:0])
}
