package codec

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// A coder's tables are many times larger than a block, so they are reused.
var (
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
)

func appendGzip(dst, raw []byte) []byte {
	w, encoded := gzipWriters.Get().(*gzip.Writer), bytes.NewBuffer(dst)
	defer gzipWriters.Put(w)
	w.Reset(encoded)
	_, _ = w.Write(raw) // writing to memory cannot fail
	_ = w.Close()
	return encoded.Bytes()
}

func gzipDecodedLen(stored []byte) int {
	const lengthBytes = 4
	if len(stored) < lengthBytes {
		return -1
	}
	return int(binary.LittleEndian.Uint32(stored[len(stored)-lengthBytes:]))
}

func decodeGzip(raw, stored []byte) error {
	r := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(r)
	if err := r.Reset(bytes.NewReader(stored)); err != nil {
		return err
	}
	_, err := io.ReadFull(r, raw)
	return err
}
