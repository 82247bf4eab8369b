package streaming

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/mrnode/mrnode/tasks/format"
)

const (
	// chunkBytes spreads a system call over a thousand lines and stays in the CPU's cache.
	chunkBytes = 128 << 10
	// bufferBytes has room for a chunk behind what is left of the last one.
	bufferBytes = chunkBytes + 32<<10
)

// A combiner starts a process for each partition of each spill, so buffers are kept.
var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// lineReader cuts a stream into lines as Hadoop's LineReader does: at LF, CRLF
// and CR, or else at a delimiter. It serves input files and a script's pipes
// alike, and reuses its buffer, so a line is valid until the next call.
type lineReader struct {
	source    io.Reader
	delimiter []byte
	// A line over maxBytes is an error, or with cutsLong comes in pieces.
	maxBytes int
	cutsLong bool
	// A line of skipFrom bytes or more, with its ending, is passed over.
	skipFrom int64
	// Lines that start after the position last are left unread.
	last int64

	pooled     *[bufferBytes]byte
	buffer     []byte
	base       int64 // the position of buffer[0]
	start, end int   // of the bytes not yet consumed
	// No LF (or delimiter) and no CR starts between start and these.
	lf, cr int
	// lineStart is the position of the line that next returned.
	lineStart int64
	atEOF     bool
	err       error
}

func newLineReader(source io.Reader, maxBytes int) *lineReader {
	pooled := buffers.Get().(*[bufferBytes]byte)
	return &lineReader{
		source: source, maxBytes: cmp.Or(maxBytes, format.DefaultMaxRecordBytes), skipFrom: math.MaxInt64, last: math.MaxInt64,
		pooled: pooled, buffer: pooled[:],
	}
}

func (r *lineReader) close() { buffers.Put(r.pooled) }

// position is where the next line starts.
func (r *lineReader) position() int64 { return r.base + int64(r.start) }

// plainLines returns the buffered lines that end with a bare LF, endings
// included, for a caller that can take many at once. If there are none, call next.
func (r *lineReader) plainLines() []byte {
	if r.delimiter != nil || min(int64(r.maxBytes), r.skipFrom) < int64(len(r.buffer)) || r.position() > r.last {
		return nil
	}
	lines := r.buffer[r.start:r.find(&r.cr, '\r')]
	if ours := r.last - r.position(); ours < int64(len(lines)) {
		if i := bytes.IndexByte(lines[ours:], '\n'); i >= 0 {
			lines = lines[:int(ours)+i+1]
		}
	}
	lines = lines[:bytes.LastIndexByte(lines, '\n')+1]
	r.start += len(lines)
	return lines
}

// next returns a line without its ending. When ok is false, check err.
func (r *lineReader) next() (line []byte, ok bool) {
	for r.position() <= r.last {
		r.lineStart = r.position()
		if line, ok = r.scan(r.skipFrom); !ok || r.position()-r.lineStart < r.skipFrom {
			return line, ok
		}
	}
	return nil, false
}

// skip passes over one line, of any length.
func (r *lineReader) skip() bool {
	_, ok := r.scan(0)
	return ok
}

// scan consumes a line. One of unwantedFrom bytes or more is not kept whole.
func (r *lineReader) scan(unwantedFrom int64) (line []byte, ok bool) {
	for from := r.position(); r.err == nil; r.fill() {
		stop, endingBytes := r.findEnding()
		line = r.buffer[r.start:stop]
		isUnwanted := r.base+int64(stop+endingBytes)-from >= unwantedFrom
		isLong := len(line) > r.maxBytes && !isUnwanted
		switch {
		case isLong && !r.cutsLong:
			r.err = fmt.Errorf("the line at byte %d, %s, is over the limit of %d bytes; raise it with -D mrnode.record.max.bytes", from, format.Excerpt(string(line[:min(len(line), 101)])), r.maxBytes)
			return nil, false
		case isLong || endingBytes > 0 || r.atEOF:
			r.start = stop + endingBytes
			return line, r.position() > from
		case isUnwanted:
			r.start = stop
		}
	}
	return nil, false
}

// findEnding returns where the line stops. Without an ending, it goes at least that far.
func (r *lineReader) findEnding() (stop, endingBytes int) {
	if r.delimiter != nil {
		r.lf = max(r.lf, r.start)
		if i := bytes.Index(r.buffer[r.lf:r.end], r.delimiter); i >= 0 {
			return r.lf + i, len(r.delimiter)
		}
		if r.lf = max(r.lf, r.end-len(r.delimiter)+1); r.atEOF {
			return r.end, 0
		}
		return r.lf, 0
	}
	lf, cr := r.find(&r.lf, '\n'), r.find(&r.cr, '\r')
	switch {
	case lf < cr:
		return lf, 1
	case cr == r.end || cr+1 == r.end && !r.atEOF:
		// Whether a CR is half of a CRLF shows only in the byte after it.
		return cr, 0
	case lf == cr+1 && lf < r.end:
		return cr, 2
	}
	return cr, 1
}

// find moves known to the next b, or to the end, never searching a byte twice.
func (r *lineReader) find(known *int, b byte) int {
	from := max(*known, r.start)
	if *known = r.end; from < r.end {
		if i := bytes.IndexByte(r.buffer[from:r.end], b); i >= 0 {
			*known = from + i
		}
	}
	return *known
}

// fill reads once, so it does not wait for a pipe that has something to give.
func (r *lineReader) fill() {
	if r.start > 0 {
		r.end = copy(r.buffer, r.buffer[r.start:r.end])
		r.base, r.lf, r.cr, r.start = r.base+int64(r.start), r.lf-r.start, r.cr-r.start, 0
	}
	if r.end == len(r.buffer) {
		grown := make([]byte, min(2*r.end, max(r.end, r.maxBytes)+chunkBytes))
		copy(grown, r.buffer)
		r.buffer = grown
	}
	n, err := r.source.Read(r.buffer[r.end:])
	r.end += n
	if r.atEOF = errors.Is(err, io.EOF); !r.atEOF {
		r.err = err
	}
}

// skipPrefix consumes prefix if the stream goes on with it.
func (r *lineReader) skipPrefix(prefix string) bool {
	for r.end-r.start < len(prefix) && !r.atEOF && r.err == nil {
		r.fill()
	}
	found := bytes.HasPrefix(r.buffer[r.start:r.end], []byte(prefix))
	if found {
		r.start += len(prefix)
	}
	return found
}
