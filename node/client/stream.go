package client

import (
	"io"
	"sync"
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
