package sidefiles

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/klauspost/compress/gzip"
)

// member is one entry of an archive.
type member struct {
	name     string
	mode     fs.FileMode
	modified time.Time
	// target is where a symbolic link points, or the earlier member that a hard link repeats.
	target     string
	isHardLink bool
	content    io.Reader
}

// maxTargetBytes is the longest path that Linux takes.
const maxTargetBytes = 4096

var errNotAnArchive = errors.New("it is not a zip, jar, tar, tar.gz or tgz archive")

// eachMember tells an archive's format by its first bytes.
func eachMember(file *os.File, visit func(member) error) error {
	stream := bufio.NewReaderSize(file, 256<<10)
	start, _ := stream.Peek(4)
	switch {
	case len(start) == 0:
		return errNotAnArchive
	case bytes.Equal(start, []byte("PK\x03\x04")), bytes.Equal(start, []byte("PK\x05\x06")):
		return eachInZip(file, visit)
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		inflated, err := gzip.NewReader(stream)
		if err != nil {
			return err
		}
		if err := eachInTar(inflated, visit); err != nil {
			return err
		}
		// The checksum comes after the tar's padding.
		_, err = io.Copy(io.Discard, io.LimitReader(inflated, 64<<20))
		return err
	}
	err := eachInTar(io.MultiReader(stream, pastTheEnd{}), visit)
	if errors.Is(err, errNotAnArchive) {
		// A zip may follow a #! line, as Python's do.
		if zipErr := eachInZip(file, visit); !errors.Is(zipErr, zip.ErrFormat) {
			return zipErr
		}
	}
	return err
}

// pastTheEnd is read only if a tar lacks its end mark. archive/tar would take one
// that is cut between two members for whole.
type pastTheEnd struct{}

func (pastTheEnd) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

func eachInTar(stream io.Reader, visit func(member) error) error {
	archive := tar.NewReader(stream)
	for isFirst := true; ; isFirst = false {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case isFirst && (errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF)):
			return errNotAnArchive
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		err = visit(member{
			name: header.Name, mode: header.FileInfo().Mode(), modified: header.ModTime,
			target: header.Linkname, isHardLink: header.Typeflag == tar.TypeLink, content: archive,
		})
		if err != nil {
			return err
		}
	}
}

// maxZipIndexBytes bounds memory: archive/zip reads the whole index at once, and
// keeps about five times its size.
const maxZipIndexBytes = 64 << 20

func eachInZip(file *os.File, visit func(member) error) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	source := &indexLimit{ReaderAt: file, left: maxZipIndexBytes}
	archive, err := zip.NewReader(source, info.Size())
	if err != nil {
		return err
	}
	source.isLifted = true
	for _, entry := range archive.File {
		if err := visitZipEntry(entry, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitZipEntry(entry *zip.File, visit func(member) error) error {
	content, err := entry.Open()
	if err != nil {
		return fmt.Errorf("%.200q: %w", entry.Name, err)
	}
	defer content.Close()
	m := member{name: entry.Name, mode: entry.Mode(), modified: entry.Modified, content: content}
	if m.mode&fs.ModeSymlink != 0 {
		var target []byte
		target, err = io.ReadAll(io.LimitReader(content, maxTargetBytes))
		m.target = string(target)
	}
	return cmp.Or(err, visit(m))
}

type indexLimit struct {
	io.ReaderAt
	left     int
	isLifted bool
}

func (l *indexLimit) ReadAt(p []byte, offset int64) (int, error) {
	if !l.isLifted {
		if l.left -= len(p); l.left < 0 {
			return 0, fmt.Errorf("its list of entries has over %dMiB; pack it as a tar instead", maxZipIndexBytes>>20)
		}
	}
	return l.ReaderAt.ReadAt(p, offset)
}
