package worker

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
)

// spool keeps the output files that do not have the window until the task ends.
// Their buffers share a budget, and when that is spent all go to one scratch
// file as a run:
//
//	run = (header, bytes) for each file in the order of creation, then a last header
//	header = the file's number (uint32), the length of its bytes (uint32)
//
// So memory grows by one header for each run, however many files there are.
type spool struct {
	dir                    string
	budgetBytes, usedBytes int
	files                  []*spooledFile

	scratch *os.File
	writer  *bufio.Writer
	size    int64
	// heads say, for each run, what is to be read from it next.
	heads []stretch
	err   error
}

// stretch is one file's bytes in one run.
type stretch struct {
	file           uint32
	offset, length int64
}

const (
	headerBytes = 8
	endOfRun    = ^uint32(0)
	// Buffers start small, since there may be thousands.
	firstBufferBytes = 256
)

type spooledFile struct {
	buffer   []byte
	spool    *spool
	name     string
	encode   encoder
	isClosed bool
}

func (s *spool) open(name string, encode encoder) *spooledFile {
	file := &spooledFile{spool: s, name: name, encode: encode}
	s.files = append(s.files, file)
	return file
}

func (f *spooledFile) AvailableBuffer() []byte { return f.buffer[len(f.buffer):] }

func (f *spooledFile) Write(p []byte) (int, error) {
	if f.isClosed {
		return 0, closedError(f.name)
	}
	s, total := f.spool, len(p)
	for len(f.buffer)+len(p) > cap(f.buffer) {
		fits := cap(f.buffer) - len(f.buffer)
		f.buffer, p = append(f.buffer, p[:fits]...), p[fits:]
		if s.usedBytes+max(cap(f.buffer), firstBufferBytes) > s.budgetBytes {
			s.writeRun()
		}
		grown := max(2*cap(f.buffer), firstBufferBytes)
		s.usedBytes += grown - cap(f.buffer)
		f.buffer = append(make([]byte, 0, grown), f.buffer...)
	}
	f.buffer = append(f.buffer, p...)
	return total, s.err
}

func (f *spooledFile) Close() error {
	f.isClosed = true
	return f.spool.err
}

func (s *spool) writeRun() {
	if s.scratch == nil && s.err == nil {
		s.scratch, s.err = os.CreateTemp(s.dir, "output-")
		s.writer = bufio.NewWriterSize(s.scratch, 256<<10)
	}
	isFirst := true
	write := func(number uint32, data []byte) {
		if s.err != nil {
			return
		}
		if isFirst {
			s.heads, isFirst = append(s.heads, stretch{number, s.size + headerBytes, int64(len(data))}), false
		}
		header := binary.LittleEndian.AppendUint32(s.writer.AvailableBuffer(), number)
		_, _ = s.writer.Write(binary.LittleEndian.AppendUint32(header, uint32(len(data)))) // the error sticks
		_, s.err = s.writer.Write(data)
		s.size += headerBytes + int64(len(data))
	}
	for number, file := range s.files {
		if len(file.buffer) > 0 {
			write(uint32(number), file.buffer)
		}
		file.buffer = nil
	}
	write(endOfRun, nil)
	s.usedBytes = 0
}

// drain passes each file, whole, to the writer that create returns for it.
func (s *spool) drain(create func(name string, encode encoder) (OutputFile, error)) error {
	var buffer []byte
	if s.scratch != nil && s.err == nil {
		s.err, buffer = s.writer.Flush(), make([]byte, 256<<10)
	}
	if s.err != nil {
		return fmt.Errorf("keep the output in scratch space: %w", s.err)
	}
	for number, file := range s.files {
		to, err := create(file.name, file.encode)
		for run := 0; err == nil && run < len(s.heads); run++ {
			if head := &s.heads[run]; head.file == uint32(number) {
				err = s.copyStretch(to, head, buffer)
			}
		}
		if err == nil {
			_, err = to.Write(file.buffer)
		}
		if err != nil {
			return err
		}
		if err := to.Close(); err != nil {
			return err
		}
	}
	return nil
}

// copyStretch also moves head on, by the header that it reads with the last bytes.
func (s *spool) copyStretch(to io.Writer, head *stretch, buffer []byte) error {
	for {
		length := min(head.length, int64(len(buffer)-headerBytes))
		if _, err := s.scratch.ReadAt(buffer[:length+headerBytes], head.offset); err != nil {
			return fmt.Errorf("read the output back from scratch space: %w", err)
		}
		if _, err := to.Write(buffer[:length]); err != nil {
			return err
		}
		head.offset, head.length = head.offset+length, head.length-length
		if head.length == 0 {
			header := buffer[length:]
			*head = stretch{binary.LittleEndian.Uint32(header), head.offset + headerBytes, int64(binary.LittleEndian.Uint32(header[4:]))}
			return nil
		}
	}
}

func (s *spool) close() {
	if s.scratch != nil {
		_ = s.scratch.Close()
		_ = os.Remove(s.scratch.Name())
	}
}
