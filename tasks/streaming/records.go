package streaming

import (
	"bytes"
	"math/bits"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/worker"
)

// sink takes a record, which is valid only during the call.
type sink func(key, value []byte)

// mapOutput is what a mapper's records hold.
type mapOutput struct{ hasOffsetKey, lacksValue bool }

// bytes is a record's size as Hadoop serializes and counts it.
func (m mapOutput) bytes(key, value []byte) int {
	size := textBytes(key)
	if m.hasOffsetKey {
		size = 8
	}
	if !m.lacksValue {
		size += textBytes(value)
	}
	return size
}

func textBytes(text []byte) int {
	if len(text) < 0x80 {
		return len(text) + 1
	}
	return len(text) + 1 + (bits.Len(uint(len(text)))+7)/8
}

// sorted is the input of a reducer or a combiner.
type sorted struct {
	*shuffle.Merger
	order     *keyFields
	hasRecord bool
}

func newSorted(merger *shuffle.Merger, order *keyFields) *sorted {
	return &sorted{Merger: merger, order: order, hasRecord: merger.Next()}
}

func (s *sorted) advance()    { s.hasRecord = s.Next() }
func (s *sorted) key() []byte { return s.order.keyOf(s.Key()) }

// writing is how records become lines: of a script's input, or of a part file.
type writing struct {
	omitsKey, omitsValue bool
	// separator goes between the two, and is empty if either is left out.
	separator []byte
}

func (w *writing) appendLine(dst, key, value []byte) []byte {
	if !w.omitsKey {
		dst = append(dst, key...)
	}
	if len(w.separator) == 1 {
		dst = append(dst, w.separator[0])
	} else {
		dst = append(dst, w.separator...)
	}
	if !w.omitsValue {
		dst = append(dst, value...)
	}
	return append(dst, '\n')
}

// reading is how the lines that a script prints become records.
type reading struct {
	separator []byte
	// keyFields is 0 if the whole line is the key.
	keyFields int
}

func (r *reading) cut(line []byte) (key, value []byte) {
	start := 0
	for left := r.keyFields; left > 0; left-- {
		i := index(line[start:], r.separator)
		if i < 0 {
			break
		}
		if start += i + len(r.separator); left == 1 {
			return line[:start-len(r.separator)], line[start:]
		}
	}
	return line, nil
}

// read passes every line to out, and stops early if out fails.
func (r *reading) read(lines *lineReader, out *outlet) error {
	for out.failure() == nil {
		for plain := lines.plainLines(); len(plain) > 0; out.records++ {
			end := bytes.IndexByte(plain, '\n')
			out.add(r.cut(plain[:end]))
			plain = plain[end+1:]
		}
		line, ok := lines.next()
		if !ok {
			return lines.err
		}
		out.emit(r.cut(line))
	}
	return out.failure()
}

// outlet is where a mapper, a combiner or a reducer puts its records.
type outlet struct {
	add     sink
	failure func() error
	pulse   *worker.Pulse
	records int64
}

func (o *outlet) emit(key, value []byte) {
	o.add(key, value)
	o.records++
	o.pulse.Alive()
}

func neverFails() error { return nil }

func discarding(pulse *worker.Pulse) *outlet {
	return &outlet{add: func(_, _ []byte) {}, failure: neverFails, pulse: pulse}
}
