package client

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
)

// Progress counts what a transfer has done, and may be read while it runs.
type Progress struct {
	// Files and Bytes have been moved, and the skipped ones needed no moving.
	Files, Bytes               atomic.Int64
	SkippedFiles, SkippedBytes atomic.Int64
}

// countingReader adds what it reads to a total.
type countingReader struct {
	io.Reader
	total *atomic.Int64
	read  int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.read += int64(n)
	r.total.Add(int64(n))
	return n, err
}

// undo takes back what was read in vain.
func (r *countingReader) undo() { r.total.Add(-r.read) }

// Usage is how much some files and folders hold.
type Usage struct {
	Folders, Files, Bytes int64
	// ReplicatedBytes counts each byte as often as its file's replication asks.
	ReplicatedBytes int64
}

func (u *Usage) add(info FileInfo) {
	if info.IsDir {
		u.Folders++
		return
	}
	u.Files, u.Bytes, u.ReplicatedBytes = u.Files+1, u.Bytes+info.Size, u.ReplicatedBytes+info.Size*int64(info.Replication)
}

// Usage adds up files, and folders with all that is below them, by listing them.
func (c *Client) Usage(ctx context.Context, tops ...FileInfo) (usage Usage, err error) {
	for _, top := range tops {
		if usage.add(top); !top.IsDir {
			continue
		}
		for info, err := range c.Walk(ctx, top.Path) {
			if err != nil {
				return usage, err
			}
			usage.add(info)
		}
	}
	return usage, nil
}

// LocalUsage estimates what Put would copy. It leaves out what it cannot read,
// and the folders behind symbolic links.
func LocalUsage(ctx context.Context, sources ...string) (usage Usage, err error) {
	for _, source := range sources {
		if info, err := os.Stat(source); err == nil && info.IsDir() {
			source += "/" // through a link
		}
		_ = filepath.WalkDir(source, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(path); err == nil {
				usage.add(FileInfo{IsDir: info.IsDir(), Size: info.Size()})
			}
			return ctx.Err()
		})
	}
	return usage, ctx.Err()
}
