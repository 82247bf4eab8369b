package format

import (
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
