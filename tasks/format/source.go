package format

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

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

func hasUTF16Mark(head string) bool {
	return strings.HasPrefix(head, "\xff\xfe") || strings.HasPrefix(head, "\xfe\xff")
}

func fromUTF16(marked io.Reader) io.Reader {
	return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(marked)
}

// CheckIsText refuses the files that would otherwise be read as lines of noise.
func CheckIsText(name string) error {
	switch suffix := strings.ToLower(path.Ext(name)); suffix {
	case ".xz", ".lzma", ".lz4", ".zip", ".7z", ".rar", ".tgz", ".lzo_deflate":
		return fmt.Errorf("%s: jobs do not read %s archives; unpack it, or compress it with gzip or zstd", name, suffix)
	case ".parquet", ".orc", ".avro", ".xlsx":
		return fmt.Errorf("%s: this job reads text, and a %s file is not text; leave it out of the input, or convert it", name, suffix)
	}
	return nil
}
