package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/node/api"
)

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
	// Append adds to the end of a file that exists, in one step. The file keeps its
	// replication and block size.
	Append bool
	// KeepTimes gives each file the modification time of its local source.
	KeepTimes bool
	// Recompress stores each file as zstd that jobs can split, under its
	// [RecompressedName]. An archive is decompressed first; what Upload gets is
	// taken as it is. Hidden files, and Parquet and the like, are left alone.
	Recompress bool
	// Progress, if set, counts what has been done.
	Progress *Progress

	toTrash bool
}

// forWrite returns the options of one write, and of all its repeats.
func (o PutOptions) forWrite() api.WriteOptions {
	return api.WriteOptions{
		Overwrite: o.Overwrite, ToTrash: o.toTrash, Append: o.Append,
		Replication: o.Replication, BlockBytes: o.BlockBytes, WriteID: rand.Uint64() | 1,
	}
}

// modTime returns zero for the moment at which the file appears.
func (o PutOptions) modTime(sourceTime int64) int64 {
	if o.KeepTimes {
		return sourceTime
	}
	return 0
}

// Upload stores all that content gives as one file, and makes its missing
// parents. The file appears whole, after content has ended, or not at all.
//
// If the node dies, the upload starts again through another, provided that
// content can seek or has given no more than 32 MiB.
func (c *Client) Upload(ctx context.Context, path string, content io.Reader, options PutOptions) error {
	if options.Recompress && path != "" {
		return c.uploadRecompressed(ctx, RecompressedName(path), "", content, 0, options)
	}
	return c.upload(ctx, path, content, 0, options)
}

func (c *Client) upload(ctx context.Context, path string, content io.Reader, sourceTime int64, options PutOptions) error {
	if path == "" {
		return onPath(path, errEmptyPath)
	}
	request := api.PutRequest{
		Path: c.Abs(path), Options: options.forWrite(), User: c.user, ModTime: options.modTime(sourceTime), SourceTime: sourceTime,
	}
	source, progress := newRewinder(content), cmp.Or(options.Progress, &Progress{})
	err := c.persistPut(ctx, request.Options.WriteID, source.rewind, func() (time.Time, error) {
		counted := &countingReader{Reader: source, total: &progress.Bytes}
		sent, err := sendContent(ctx, c.peer, api.Put, request, counted)
		if err != nil {
			counted.undo()
		}
		return timeIf(sent, source.endedAt), err
	})
	if err == nil {
		progress.Files.Add(1)
	}
	return onPath(path, err)
}

// sendContent makes one attempt. sent means that the node may have seen the end
// of content, without which it publishes nothing.
func sendContent[Request any](ctx context.Context, peer *rpc.Client, method rpc.StreamMethod[Request], request Request, content io.Reader) (sent bool, err error) {
	stream, err := method.Open(ctx, peer, request)
	if err != nil {
		return false, err
	}
	defer stream.Close()
	if _, err := rpc.Receive[rpc.Empty](stream); err != nil {
		return false, err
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
		return false, fmt.Errorf("not stored, as its source failed: %s", readErr.Error())
	}
	if sendErr != nil {
		return false, cmp.Or(<-verdict, sendErr)
	}
	select {
	case err := <-verdict:
		return false, err
	default:
	}
	_ = stream.CloseWrite() // if it fails, so does the verdict
	return true, <-verdict
}

// maxReplayBytes is the memory that an upload spends on a source that cannot seek.
const maxReplayBytes = 32 << 20

// rewinder reads a source again: by seeking, or else from what it remembers.
type rewinder struct {
	source io.Reader
	seeker io.Seeker // nil if it cannot seek
	start  int64
	// endedAt is when the source last gave io.EOF.
	endedAt time.Time

	remembered []byte
	replay     bytes.Reader
	forgotten  bool
}

func newRewinder(source io.Reader) *rewinder {
	r := &rewinder{source: source}
	if seeker, ok := source.(io.Seeker); ok {
		if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
			r.seeker, r.start = seeker, start
		}
	}
	return r
}

func (r *rewinder) Read(p []byte) (int, error) {
	if r.replay.Len() > 0 {
		return r.replay.Read(p)
	}
	n, err := r.source.Read(p)
	if err == io.EOF {
		r.endedAt = time.Now()
	}
	if r.forgotten = r.forgotten || r.seeker != nil || len(r.remembered)+n > maxReplayBytes; r.forgotten {
		r.remembered = nil
	} else {
		r.remembered = append(r.remembered, p[:n]...)
	}
	return n, err
}

func (r *rewinder) rewind() bool {
	if r.seeker != nil {
		_, err := r.seeker.Seek(r.start, io.SeekStart)
		return err == nil
	}
	r.replay.Reset(r.remembered)
	return !r.forgotten
}

// Writer is a file that is being written. It is for one goroutine.
type Writer struct {
	pipe   *io.PipeWriter
	result func() error
}

// Create is Upload for a caller that writes. Each Write is sent as it comes, so
// put a bufio.Writer in front of small ones. A refusal, as of a file that exists,
// comes from Write or Close. The caller must call Close or Abort.
func (c *Client) Create(ctx context.Context, path string, options PutOptions) *Writer {
	content, pipe := io.Pipe()
	done := make(chan error, 1)
	go func() {
		defer context.AfterFunc(ctx, func() { _ = pipe.CloseWithError(ctx.Err()) })()
		err := c.Upload(ctx, path, content, options)
		_ = content.Close()
		done <- err
	}()
	return &Writer{pipe: pipe, result: sync.OnceValue(func() error { return <-done })}
}

// Write implements io.Writer.
func (w *Writer) Write(p []byte) (int, error) {
	n, err := w.pipe.Write(p)
	if err != nil {
		err = cmp.Or(w.result(), fs.ErrClosed)
	}
	return n, err
}

// Close returns once the file is durable and has its name.
func (w *Writer) Close() error {
	_ = w.pipe.Close()
	return w.result()
}

// Abort discards the file. After Close it does nothing.
func (w *Writer) Abort() {
	_ = w.pipe.CloseWithError(errors.New("the writing was aborted"))
	_ = w.result()
}
