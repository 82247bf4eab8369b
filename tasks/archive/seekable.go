package archive

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// maxEntrances bounds the memory for a table. Of more frames, only some are entrances.
const maxEntrances = 1 << 17

var errWrongTable = errors.New("its seek table does not match its frames; compress it again")

// Seekable is the content of a zstd file that has a seek table. It suits
// sequential reads, and is not safe for concurrent use.
type Seekable struct {
	stored io.ReaderAt
	// entrances rise in both offsets. The last is the end of the frames.
	entrances []entrance

	buffer  *bufio.Reader
	decoder *zstd.Decoder
	// The decoder is at position, and has input up to spanEnd.
	position, spanEnd int64
}

// An entrance is the start of a frame.
type entrance struct{ stored, decoded int64 }

// OpenSeekable returns nil for a file that can only be read from its start. That
// includes seekable files joined end to end, whose last table covers only a part.
func OpenSeekable(fileName string, stored io.ReaderAt, size int64) (*Seekable, error) {
	if Of(fileName) != Zstd || size < seekHeaderBytes+SeekFooterBytes {
		return nil, nil
	}
	le := binary.LittleEndian
	in := fields{stored: io.NewSectionReader(stored, size-SeekFooterBytes, SeekFooterBytes)}
	footer := in.bytes(SeekFooterBytes)
	if in.err != nil || !IsSeekFooter(footer) {
		return nil, in.err
	}
	frames, entryBytes := int64(le.Uint32(footer)), int64(8)
	if footer[4]&seekHasChecksums != 0 {
		entryBytes += 4
	}
	tableBytes := seekHeaderBytes + frames*entryBytes + SeekFooterBytes
	if tableBytes > size {
		return nil, nil
	}

	const readBytes = 256 << 10
	in.stored = bufio.NewReaderSize(io.NewSectionReader(stored, size-tableBytes, tableBytes), int(min(tableBytes, readBytes)))
	if header := in.bytes(seekHeaderBytes); in.err != nil || le.Uint32(header) != seekTableMark {
		return nil, in.err
	}
	entrances, at := []entrance{{}}, entrance{}
	for frame := range frames {
		entry := in.bytes(uint32(entryBytes))
		if in.err != nil {
			return nil, in.err
		}
		next := entrance{stored: at.stored + int64(le.Uint32(entry)), decoded: at.decoded + int64(le.Uint32(entry[4:]))}
		// A frame that claims to be empty joins its neighbour, so that it is checked too.
		last := entrances[len(entrances)-1]
		if frame%(frames/maxEntrances+1) == 0 && next.decoded > at.decoded && at.decoded > last.decoded && at.stored > last.stored {
			entrances = append(entrances, at)
		}
		at = next
	}
	if at.stored != size-tableBytes || at.decoded <= 0 {
		return nil, nil
	}
	return &Seekable{stored: stored, entrances: append(entrances, at)}, nil
}

// Size returns the length of the content.
func (s *Seekable) Size() int64 { return s.entrances[len(s.entrances)-1].decoded }

// Entrance returns the first place in the content that is cheap to read from
// and is stored at or after storedOffset, or else the content's size.
func (s *Seekable) Entrance(storedOffset int64) int64 {
	i, _ := slices.BinarySearchFunc(s.entrances, storedOffset, func(e entrance, offset int64) int { return cmp.Compare(e.stored, offset) })
	return s.entrances[min(i, len(s.entrances)-1)].decoded
}

// ReadAt implements io.ReaderAt.
func (s *Seekable) ReadAt(p []byte, offset int64) (done int, err error) {
	for done < len(p) && err == nil {
		at := offset + int64(done)
		switch {
		case at >= s.Size():
			return done, io.EOF
		case at < s.position || at >= s.spanEnd:
			err = s.enter(at)
		case at > s.position:
			// p is not filled yet, and so can take what is passed over.
			_, err = s.decode(p[done:min(int64(len(p)), int64(done)+at-s.position)])
		default:
			var n int
			n, err = s.decode(p[done:])
			done += n
		}
	}
	if err != nil {
		s.spanEnd = 0
		return 0, explain(err)
	}
	return done, nil
}

// enter points the decoder at the last entrance that is not past position.
func (s *Seekable) enter(position int64) (err error) {
	i, _ := slices.BinarySearchFunc(s.entrances, position+1, func(e entrance, after int64) int { return cmp.Compare(e.decoded, after) })
	from, to := s.entrances[i-1], s.entrances[i]
	s.position, s.spanEnd = from.decoded, to.decoded
	if s.decoder == nil {
		const readBytes = 256 << 10
		s.buffer = bufio.NewReaderSize(nil, int(min(readBytes, s.entrances[len(s.entrances)-1].stored)))
		if s.decoder, err = newZstdDecoder(nil); err != nil {
			return err
		}
	}
	s.buffer.Reset(io.NewSectionReader(s.stored, from.stored, to.stored-from.stored))
	return s.decoder.Reset(s.buffer)
}

// decode reads no further than the next entrance, and checks the table there.
func (s *Seekable) decode(p []byte) (int, error) {
	n, err := s.decoder.Read(p[:min(int64(len(p)), s.spanEnd-s.position)])
	s.position += int64(n)
	if err == nil && s.position == s.spanEnd {
		var beyond [1]byte
		if _, err = io.ReadFull(s.decoder, beyond[:]); err == nil {
			return 0, errWrongTable
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return n, err
	case s.position < s.spanEnd:
		return 0, errWrongTable
	}
	return n, nil
}
