package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
)

// storedBytes reads a file in order from an offset. Unlike io.SectionReader it
// does not take a file that is shorter than promised for a complete one.
type storedBytes struct {
	data         io.ReaderAt
	offset, size int64
}

func (s *storedBytes) Read(p []byte) (int, error) {
	if s.offset >= s.size {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.size-s.offset)]
	n, err := s.data.ReadAt(p, s.offset)
	s.offset += int64(n)
	switch {
	case n == len(p):
		return n, nil
	case err == nil || errors.Is(err, io.EOF):
		return n, fmt.Errorf("the file ends after %d of its %d bytes; was it changed while being read?", s.offset, s.size)
	}
	return n, err
}

const utf8Mark = "\xef\xbb\xbf"

func hasUTF16Mark(head []byte) bool {
	return bytes.HasPrefix(head, []byte{0xff, 0xfe}) || bytes.HasPrefix(head, []byte{0xfe, 0xff})
}

// decode returns the text of a whole file that is compressed, in UTF-16, or both.
func decode(sec Section, packetBytes int) (io.Reader, error) {
	stored := &storedBytes{data: sec.Data, size: sec.Size}
	text := bufio.NewReaderSize(stored, int(min(int64(packetBytes), sec.Size)))
	if decompress := decompressorFor(sec.Name); decompress != nil {
		if sec.Size == 0 {
			return nil, io.ErrUnexpectedEOF
		}
		content, err := decompress(text)
		if err != nil {
			return nil, err
		}
		text = bufio.NewReader(content)
	}
	head, err := text.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if hasUTF16Mark(head) {
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(text), nil
	}
	return text, nil
}
