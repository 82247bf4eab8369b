// Package format cuts files into records. A file may be divided at any byte
// offsets and its sections read in parallel: each record is read exactly once,
// by the section in which it starts.
//
// Records are substrings of chunks that are never written again, so they cost
// no allocation and are safe to keep. A kept record keeps its whole chunk, about
// 128 KiB, in memory; strings.Clone avoids that.
package format

import (
	"errors"
	"io"
)

// DefaultMaxRecordBytes is the record limit when none is given. It is far above
// any real line, and small enough to refuse a file without line ends quickly.
const DefaultMaxRecordBytes = 64 << 20

// ErrRecordTooLong is the cause of an error about a record over the limit.
var ErrRecordTooLong = errors.New("too long")

// Section names the records that start in [Start, End) of a file.
//
// A compressed or UTF-16 file cannot be entered in the middle: its section at
// offset 0 reads all of it, and the others read nothing.
type Section struct {
	Name string      // for messages; its suffix selects the compression
	Data io.ReaderAt // the whole file
	Size int64       // of the whole file, as stored

	Start, End int64
}

// Splittable reports whether a file of this name is worth dividing into sections.
func Splittable(name string) bool {
	return decompressorFor(name) == nil
}
