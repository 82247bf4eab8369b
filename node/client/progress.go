package client

import (
	"io"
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
