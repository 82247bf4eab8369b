package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"runtime"
	"strings"

	"github.com/mrnode/mrnode/tasks/archive"
	"github.com/mrnode/mrnode/tasks/format"
)

// RecompressedName returns the name under which PutOptions.Recompress stores a
// file: day.log.gz and day.log become day.log.zst.
func RecompressedName(name string) string {
	if archive.Of(name) != nil {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return name + archive.Zstd.Suffix()
}

// isWorthRecompressing leaves out the files that jobs do not read as text or at all.
func isWorthRecompressing(source string) bool {
	name := path.Base(source)
	return format.CheckIsText(name) == nil && !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, ".")
}

// uploadRecompressed stores content, whose codec goes by sourceName.
func (c *Client) uploadRecompressed(ctx context.Context, target, sourceName string, content io.Reader, sourceTime int64, options PutOptions) error {
	// What is counted is the source, whose size is known beforehand.
	progress := cmp.Or(options.Progress, &Progress{})
	options.Progress = nil
	r := &recompressor{name: sourceName, source: &countingReader{Reader: content, total: &progress.Bytes}}
	var compressed io.Reader = r
	if original := newRewinder(content); original.seeker != nil {
		compressed = restartable{r, original}
	}
	err := c.upload(ctx, target, compressed, sourceTime, options)
	if err == nil {
		progress.Files.Add(1)
	}
	return err
}

// recompressor reads as the splittable zstd of its source's content.
type recompressor struct {
	name   string
	source *countingReader

	content io.Reader
	encoder io.WriteCloser
	buffer  []byte
	encoded bytes.Buffer
	err     error
}

func (r *recompressor) Read(p []byte) (int, error) {
	if r.encoder == nil {
		const bufferBytes, maxCores = 256 << 10, 8
		r.encoder = archive.NewSplittableWriter(&r.encoded, archive.FrameBytes, min(runtime.GOMAXPROCS(0), maxCores))
		r.buffer = make([]byte, bufferBytes)
		r.content, r.err = archive.Decompress(r.name, r.source)
	}
	for r.encoded.Len() == 0 && r.err == nil {
		n, err := r.content.Read(r.buffer)
		_, _ = r.encoder.Write(r.buffer[:n]) // writing to memory cannot fail
		if r.err = err; errors.Is(err, io.EOF) {
			_ = r.encoder.Close()
		}
	}
	if r.encoded.Len() == 0 {
		return 0, r.err
	}
	return r.encoded.Read(p)
}

// restartable lets an upload begin again through another node.
type restartable struct {
	*recompressor
	original *rewinder
}

// Seek goes only to the start.
func (r restartable) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekStart && r.encoder != nil || !r.original.rewind() {
		return 0, errors.ErrUnsupported
	}
	r.source.undo()
	*r.recompressor = recompressor{name: r.name, source: &countingReader{Reader: r.source.Reader, total: r.source.total}}
	return 0, nil
}
