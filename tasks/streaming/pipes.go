package streaming

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mrnode/mrnode/tasks/worker"
)

const (
	// pipeBytes lets a script run for a while between two wake-ups.
	pipeBytes = 512 << 10
	// What a command has left running may still print, as in `exec > >(sort)`.
	// It may also be a server that never closes the pipe, so silence ends the wait.
	lingerSilence = 10 * time.Second
	lingerStep    = 100 * time.Millisecond
)

var errStopped = errors.New("the command takes no more input")

// feeder writes a script's input, a chunk at a time. What the script no longer
// reads is dropped: only its exit status says whether that is a failure.
type feeder struct {
	pipe      *os.File
	pulse     *worker.Pulse
	pooled    *[bufferBytes]byte
	buffer    []byte
	isUnread  bool
	isStopped atomic.Bool
	// err is set once it is useless to go on.
	err error
}

func newFeeder(pipe *os.File, pulse *worker.Pulse) *feeder {
	pooled := buffers.Get().(*[bufferBytes]byte)
	return &feeder{pipe: pipe, pulse: pulse, pooled: pooled, buffer: pooled[:0]}
}

func (f *feeder) add(how *writing, key, value []byte) {
	if f.buffer = how.appendLine(f.buffer, key, value); len(f.buffer) >= chunkBytes {
		f.flush()
	}
}

// addLines copies only what is not worth a system call of its own.
func (f *feeder) addLines(lines []byte) {
	if len(lines) >= bufferBytes-chunkBytes {
		f.flush()
		f.write(lines)
	} else if f.buffer = append(f.buffer, lines...); len(f.buffer) >= chunkBytes {
		f.flush()
	}
}

func (f *feeder) flush() {
	f.write(f.buffer)
	f.buffer = f.buffer[:0]
}

func (f *feeder) write(p []byte) {
	if len(p) > 0 && !f.isUnread {
		_, err := f.pipe.Write(p)
		f.isUnread = err != nil
	}
	if f.pulse.Alive(); f.isStopped.Load() {
		f.err = errStopped
	}
}

// stopWaiting is for a pipe that someone other than the command may hold open.
// It and stop may be called from any goroutine.
func (f *feeder) stopWaiting() { _ = f.pipe.SetWriteDeadline(time.Unix(0, 1)) }

func (f *feeder) stop() {
	f.isStopped.Store(true)
	f.stopWaiting()
}

func (f *feeder) close() {
	f.flush()
	_ = f.pipe.Close()
	buffers.Put(f.pooled)
}

// drain reads a script's stdout or stderr. It can be told to stop waiting for
// the end, and still delivers what is in the pipe.
type drain struct {
	pipe  *os.File
	pulse *worker.Pulse
	// beforeRead, if set, runs before each read, which may wait.
	beforeRead func()
	isFinished atomic.Bool
	lastBytes  int // read since finish
}

// linger is for when the command has ended. It and finish may be called from any goroutine.
func (d *drain) linger() { _ = d.pipe.SetReadDeadline(time.Unix(0, 1)) }

func (d *drain) finish() {
	d.isFinished.Store(true)
	d.linger()
}

func (d *drain) Read(p []byte) (int, error) {
	if d.beforeRead != nil {
		d.beforeRead()
	}
	for silence := time.Duration(0); !d.isFinished.Load(); silence += lingerStep {
		n, err := d.pipe.Read(p)
		d.pulse.Alive()
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		// Short steps keep the task alive, and notice a finish that this overwrites.
		_ = d.pipe.SetReadDeadline(time.Now().Add(lingerStep))
		if silence >= lingerSilence {
			fmt.Fprintf(os.Stderr, "mrnode: the command has ended, and what it left running has printed nothing for %v; its later output is not read\n", lingerSilence)
			d.finish()
		}
	}
	return d.readRest(p)
}

func (d *drain) readRest(p []byte) (n int, err error) {
	raw, err := d.pipe.SyscallConn()
	if err == nil && d.lastBytes < pipeBytes {
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	}
	if err == nil && n <= 0 {
		return 0, io.EOF
	}
	d.lastBytes += n
	return n, err
}
