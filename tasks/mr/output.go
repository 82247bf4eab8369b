package mr

import (
	"cmp"
	"io"
	"reflect"

	"github.com/mrnode/mrnode/tasks/spec"
)

// Format is a way to write a job's output. The zero Format is text: the key, a
// tab and the value on each line.
type Format struct {
	// Suffix ends the name of each part file.
	Suffix string
	// CompressesItself keeps the job's output codec from being applied to the whole file.
	CompressesItself bool
	// OwnsFiles means that the format makes its files with [Part.Create], and has no part file.
	OwnsFiles bool
	// Check, if set, refuses types that the format cannot write, before the job starts.
	Check func(key, value reflect.Type) error
	// Open starts a part file. A task may have many open at once.
	Open func(part Part) (RecordWriter, error)
}

// Part is one output file, as its [Format] sees it.
type Part struct {
	File PartFile
	// Key and Value are the variables that hold the record at each Write. They
	// never move, so a format can find their fields once.
	Key, Value reflect.Value
	// Codec is the job's output codec, for a format that CompressesItself.
	Codec string
	// Create starts another file, by its path in the part's folder.
	Create func(name string) (io.WriteCloser, error)

	job *spec.Job
}

// PartFile takes the bytes of a part file. It is buffered.
type PartFile interface {
	io.Writer
	// AvailableBuffer returns an empty slice to append to and pass to Write,
	// which then need not copy it.
	AvailableBuffer() []byte
}

// RecordWriter writes the records of one [Part].
type RecordWriter interface {
	// Write writes the current record. It must copy any string or slice that it keeps.
	Write() error
	// Close writes what is left, and leaves the file open.
	Close() error
}

func (f Format) check(key, value reflect.Type) error {
	if err := cmp.Or(checkType(key), checkType(value)); err != nil || f.Check == nil {
		return err
	}
	return f.Check(key, value)
}
