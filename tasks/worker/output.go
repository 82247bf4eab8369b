package worker

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/mrnode/mrnode/tasks/archive"
	"github.com/mrnode/mrnode/tasks/spec"
)

// OutputFile is a file of the job's output. It is buffered, and a failure
// sticks. One that is still open when its task ends is closed then.
type OutputFile interface {
	io.WriteCloser
	// AvailableBuffer returns an empty slice to append to and pass to Write,
	// which then need not copy it.
	AvailableBuffer() []byte
}

// Packing says whether the job's output codec applies to a file.
type Packing bool

// The packings.
const (
	// WithOutputCodec also adds the codec's suffix to the file's name.
	WithOutputCodec Packing = true
	Verbatim        Packing = false
)

// encoder compresses a file. It may be nil.
type encoder func(io.Writer) (io.WriteCloser, error)

// outputFiles are an attempt's. A file that is created while the window is free
// goes straight to the node. Any other waits in the spool, and is compressed
// only when it leaves, so there is never more than one encoder.
type outputFiles struct {
	attempt *attempt
	names   map[string]bool
	sender  sender
	// direct is the last file that was given the window.
	direct OutputFile
	spool  spool
}

func (a *attempt) newOutputFiles() *outputFiles {
	return &outputFiles{
		attempt: a, names: map[string]bool{}, sender: sender{attempt: a},
		spool: spool{dir: a.Dir, budgetBytes: int(min(a.MemoryBytes/16, 32<<20))},
	}
}

func (f *outputFiles) create(name string, packing Packing) (OutputFile, error) {
	var encode encoder
	if packing == WithOutputCodec {
		var suffix string
		encode, suffix = f.attempt.outputEncoder()
		name += suffix
	}
	if err := spec.CheckOutputName(name); err != nil {
		return nil, err
	}
	switch {
	case f.names[name]:
		return nil, fmt.Errorf("the task has already made the output file %q", name)
	case len(f.names) == spec.MaxTaskFiles:
		return nil, fmt.Errorf("a task may write %d output files, and %q is one more; use fewer names, or spread them over more reducers", spec.MaxTaskFiles, name)
	}
	f.names[name] = true
	if f.sender.current != nil {
		return f.spool.open(name, encode), nil
	}
	return f.openDirect(name, encode)
}

// outputEncoder returns the job's output codec, and its suffix.
func (a *attempt) outputEncoder() (encoder, string) {
	codec, _ := archive.ForOutput(a.Job.Settings.OutputCodec) // checked at submission
	if codec == nil || !a.Job.IsLastStage() {
		return nil, ""
	}
	return func(file io.Writer) (io.WriteCloser, error) { return codec.NewWriter(file), nil }, codec.Suffix()
}

func (f *outputFiles) openDirect(name string, encode encoder) (OutputFile, error) {
	file := f.sender.open(name)
	if f.direct = file; encode != nil {
		encoded, err := encode(file)
		if err != nil {
			return nil, err
		}
		f.direct = &encodedFile{Writer: bufio.NewWriterSize(encoded, 64<<10), encoded: encoded, file: file}
	}
	return f.direct, nil
}

// finish sends what the node does not have yet, unless the task has failed.
func (f *outputFiles) finish(err error) error {
	defer f.spool.close()
	if err == nil && f.direct != nil {
		err = f.direct.Close()
	}
	if err == nil {
		err = f.spool.drain(f.openDirect)
	}
	err = cmp.Or(err, f.sender.await())
	if len(f.names) > 0 {
		f.attempt.result.Counters.Add(spec.BytesWritten, f.sender.written)
	}
	return err
}

type encodedFile struct {
	*bufio.Writer
	encoded io.Closer
	file    *Output
	err     error
}

func (f *encodedFile) Write(p []byte) (int, error) {
	if f.encoded == nil {
		return 0, closedError(f.file.name)
	}
	return f.Writer.Write(p)
}

func (f *encodedFile) Close() error {
	if f.encoded != nil {
		f.err, f.encoded = cmp.Or(f.Flush(), f.encoded.Close(), f.file.Close()), nil
	}
	return f.err
}
