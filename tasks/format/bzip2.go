package format

import (
	"bufio"
	"math"

	"github.com/mrnode/mrnode/tasks/archive"
)

// The blocks of bzip2 can be found and decoded one by one, but a reader learns
// neither their place in the text nor what comes before them. That is enough for
// lines: a section passes over its blocks' first line, whole or not, and reads
// every line that starts in them or right after them.

// openBzip2Lines is open, and moves to the section's first line.
func (c *chunks) openBzip2Lines() bool {
	whole := *c
	whole.sec.Start, whole.sec.End = 0, c.sec.Size
	if !whole.openBytes() || whole.require(2) && hasUTF16Mark(whole.text) || whole.err != nil {
		// Only the first section can read UTF-16. If there is damage, all say so.
		c.err = whole.err
		return c.err == nil && c.open()
	}
	stored := &storedBytes{data: c.sec.Data, offset: c.sec.Start, size: c.sec.Size}
	c.blocks = archive.NewBzip2Tail(bufio.NewReaderSize(stored, c.packetBytes), c.sec.Start, c.sec.End)
	c.source, c.decoded, c.end = c.blocks, true, math.MaxInt64
	if c.sec.Start > 0 {
		return c.skipLine()
	}
	c.skipMark()
	return c.err == nil
}
