package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
)

// copyBytes makes the cost of each call negligible, yet fits a core's cache.
const copyBytes = 1 << 20

var copyBuffers = sync.Pool{New: func() any { return new([copyBytes]byte) }}

// copyThrough is io.Copy with a large buffer. It tells the two ends' errors apart.
func copyThrough(to io.Writer, from io.Reader) (copied int64, writeErr, readErr error) {
	buffer := copyBuffers.Get().(*[copyBytes]byte)
	defer copyBuffers.Put(buffer)
	for readErr == nil {
		var n int
		if n, readErr = from.Read(buffer[:]); n > 0 {
			if _, writeErr = to.Write(buffer[:n]); writeErr != nil {
				return copied, writeErr, nil
			}
			copied += int64(n)
		}
	}
	if readErr == io.EOF {
		readErr = nil
	}
	return copied, nil, readErr
}

// File reads one version of a file. Every byte has passed its checksum, and
// io.EOF comes only after the last one.
type File struct {
	Info   FileInfo
	stream *rpc.Stream
}

// Open starts to read a file. The end of ctx breaks the reading.
func (c *Client) Open(ctx context.Context, path string) (*File, error) {
	stream, err := api.Read.Open(ctx, c.peer, Abs(path))
	if err != nil {
		return nil, onPath(path, readError(err))
	}
	file, err := rpc.Receive[api.File](stream)
	if err != nil {
		_ = stream.Close()
		return nil, onPath(path, readError(err))
	}
	return &File{Info: newFileInfo(file), stream: stream}, nil
}

// Read implements io.Reader.
func (f *File) Read(p []byte) (int, error) {
	n, err := f.stream.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = onPath(f.Info.Path, readError(err))
	}
	return n, err
}

// WriteTo implements io.WriterTo.
func (f *File) WriteTo(w io.Writer) (int64, error) {
	copied, writeErr, readErr := copyThrough(w, f)
	return copied, cmp.Or(writeErr, readErr)
}

// Close ends the reading.
func (f *File) Close() error { return f.stream.Close() }

// MinBlockBytes is the smallest block size.
const MinBlockBytes = api.MinBlockBytes

// PutOptions say how files are stored.
type PutOptions struct {
	// Overwrite replaces a file that exists, in one step.
	Overwrite bool
	// Replication is the number of copies. Zero means 3.
	Replication int
	// BlockBytes is the size of a file's blocks. Zero means 128 MiB.
	BlockBytes int64
}

// Upload stores all that content gives as one file, and makes its missing
// parents. The file appears whole, after content has ended, or not at all.
func (c *Client) Upload(ctx context.Context, path string, content io.Reader, options PutOptions) error {
	if path == "" {
		return onPath(path, errEmptyPath)
	}
	stream, err := api.Put.Open(ctx, c.peer, api.PutRequest{Path: Abs(path), Options: api.WriteOptions(options), User: userName()})
	if err != nil {
		return onPath(path, readError(err))
	}
	defer stream.Close()
	if _, err := rpc.Receive[rpc.Empty](stream); err != nil {
		return onPath(path, readError(err))
	}

	// The node may give up at any time; closing then stops the sending.
	verdict := make(chan error, 1)
	go func() {
		_, err := io.Copy(io.Discard, stream)
		verdict <- err
		_ = stream.Close()
	}()
	_, sendErr, readErr := copyThrough(stream, content)
	if readErr != nil {
		return onPath(path, fmt.Errorf("not stored, as its source failed: %s", readErr.Error()))
	}
	if sendErr != nil {
		return onPath(path, readError(cmp.Or(<-verdict, sendErr)))
	}
	select {
	case err := <-verdict: // before the end was sent, so nothing was published
		return onPath(path, readError(err))
	default:
	}
	_ = stream.CloseWrite() // if it fails, so does the verdict
	return onPath(path, writeError(<-verdict))
}
