package streaming

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/mrnode/mrnode/tasks/archive"
	"github.com/mrnode/mrnode/tasks/format"
)

// inputFormat is how a file becomes a mapper's records.
type inputFormat struct {
	// A record's key is its line's offset, or with isKeyValue what precedes keySeparator.
	isKeyValue   bool
	keySeparator byte
	delimiter    []byte
	skipFrom     int64
}

// split reads the records of a section by Hadoop's rule: a line that starts on
// the border between two splits belongs to the first.
type split struct {
	*lineReader
	format    *inputFormat
	name      string
	markBytes int64
	digits    []byte
	records   int64
}

const byteOrderMark = "\xef\xbb\xbf"

func (f *inputFormat) open(section format.Section, maxRecordBytes int) (*split, error) {
	if section.Start > 0 && !format.Splittable(section.Name) {
		return &split{lineReader: newLineReader(strings.NewReader(""), 0), format: f}, nil
	}
	stored := &storedFile{Section: section}
	var err error
	if stored.offset, err = f.safeStart(section); err != nil {
		return nil, err
	}
	start := stored.offset
	text, err := archive.Decompress(section.Name, stored)
	if err != nil {
		return nil, readError(section.Name, err)
	}
	s := &split{lineReader: newLineReader(text, maxRecordBytes), format: f, name: section.Name}
	s.delimiter, s.skipFrom, s.base = f.delimiter, f.skipFrom, start
	// A record belongs to the split in which the delimiter before it starts.
	overhang := int64(max(0, len(f.delimiter)-1))
	if format.Splittable(section.Name) {
		s.last = section.End + overhang
	}
	if section.Start > 0 {
		for more := true; more && s.position() <= section.Start+overhang; {
			more = s.skip()
		}
	} else if s.skipPrefix(byteOrderMark) {
		s.markBytes = int64(len(byteOrderMark))
		s.last = max(s.last, s.markBytes)
	}
	return s, nil
}

// safeStart steps back from a split's start to a place that no delimiter spans.
// Only from there is it clear which two of three LFs are the delimiter "\n\n".
func (f *inputFormat) safeStart(section format.Section) (int64, error) {
	start, reach := section.Start, int64(len(f.delimiter)-1)
	var window []byte
	for windowStart := start; start > 0 && reach > 0; {
		from, to := max(0, start-reach), min(section.Size, start+reach)
		if from < windowStart {
			windowStart = max(0, from-chunkBytes)
			window = make([]byte, to-windowStart)
			if _, err := io.ReadFull(&storedFile{Section: section, offset: windowStart}, window); err != nil {
				return 0, readError(section.Name, err)
			}
		}
		i := bytes.Index(window[from-windowStart:to-windowStart], f.delimiter)
		if i < 0 {
			break
		}
		start = from + int64(i)
	}
	return start, nil
}

// record returns the next key and value, which are valid until the next call.
func (s *split) record() (key, value []byte, ok bool) {
	line, ok := s.next()
	if !ok {
		return nil, nil, false
	}
	if s.records++; s.format.isKeyValue {
		key, value, _ = bytes.Cut(line, []byte{s.format.keySeparator})
		return key, value, true
	}
	offset := s.lineStart
	if offset == s.markBytes {
		offset = 0
	}
	s.digits = strconv.AppendInt(s.digits[:0], offset, 10)
	return s.digits, line, true
}

// eachRecord stops early if out fails.
func (s *split) eachRecord(out *outlet, take sink) error {
	for key, value, ok := s.record(); ok && out.failure() == nil; key, value, ok = s.record() {
		take(key, value)
	}
	return cmp.Or(out.failure(), s.failure())
}

// failure returns what ended the reading early.
func (s *split) failure() error { return readError(s.name, s.err) }

func readError(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("read %s: %w", name, err)
}

// storedFile reads a file in order, in whole packets of the store, which need no second copy.
type storedFile struct {
	format.Section
	offset int64
}

func (f *storedFile) Read(p []byte) (int, error) {
	const packetBytes = 64 << 10
	if f.offset >= f.Size {
		return 0, io.EOF
	}
	// Past the section only the end of one line is wanted.
	end := min(f.offset+int64(len(p)), max(f.offset, f.End)+packetBytes)
	if aligned := end - end%packetBytes; aligned > f.offset {
		end = aligned
	}
	p = p[:min(end, f.Size)-f.offset]
	n, err := f.Data.ReadAt(p, f.offset)
	f.offset += int64(n)
	if n == len(p) {
		return n, nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		err = fmt.Errorf("it has shrunk from %d to %d bytes since the job was submitted", f.Size, f.offset)
	}
	return n, err
}

// CutLines calls cut with the range of each split of NLineInputFormat, until it returns false.
func CutLines(file io.Reader, linesPerSplit int, cut func(start, end int64) bool) error {
	lines := newLineReader(file, 0)
	defer lines.close()
	for start := int64(0); ; {
		count := 0
		for count < linesPerSplit && lines.skip() {
			count++
		}
		// The next split starts in this one's last byte, and so skips just that.
		end := lines.position() - 1
		if count == 0 || !cut(start, end) {
			return lines.err
		}
		start = end
	}
}
