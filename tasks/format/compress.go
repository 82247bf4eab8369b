package format

import (
	"bufio"
	"compress/bzip2"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxZstdWindowBytes bounds a decoder's memory. It is the zstd tool's own
// default limit, and covers every level and --long.
const maxZstdWindowBytes = 128 << 20

// A decompressor reads every member of an archive in turn, and fails on a
// truncated one. It starts no goroutine, so there is nothing to close.
type decompressor func(archive io.Reader) (io.Reader, error)

// decompressorFor returns nil for a name without a compression suffix.
func decompressorFor(name string) decompressor {
	switch strings.ToLower(path.Ext(name)) {
	case ".gz", ".dz":
		return func(archive io.Reader) (io.Reader, error) { return gzip.NewReader(archive) }
	case ".zst", ".zstd":
		return func(archive io.Reader) (io.Reader, error) {
			return zstd.NewReader(archive, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
		}
	case ".bz2":
		return func(archive io.Reader) (io.Reader, error) { return bzip2.NewReader(archive), nil }
	}
	return nil
}

// Decompress returns what a file holds, going by the suffix of its name.
func Decompress(name string, stored io.Reader) (io.Reader, error) {
	decompress := decompressorFor(name)
	if decompress == nil {
		return stored, nil
	}
	const archiveBufferBytes = 256 << 10
	archive := bufio.NewReaderSize(stored, archiveBufferBytes)
	if _, err := archive.Peek(1); err == io.EOF {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	return decompress(archive)
}
