package container

import (
	"bytes"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	maxLineBytes  = 4 << 10
	maxCrashBytes = 64 << 10
	// maxPipeBytes is the most that a pipe can hold.
	maxPipeBytes = 1 << 20
)

// taskLog takes what a child prints during one attempt.
type taskLog struct {
	pipe *os.File
	// whole gets every byte. lines gets whole lines, so that tasks can share it,
	// but not Go's crash report, which the attempt's error tells in one line.
	whole, lines io.Writer
	buffer       []byte
	stopped      chan struct{}

	end      []byte
	isEndCut bool
	partial  []byte
	lastLine string
	crash    []byte
}

// followLog reads the pipe until finish. Either writer may be nil.
func followLog(pipe *os.File, whole, lines io.Writer) *taskLog {
	l := &taskLog{pipe: pipe, whole: whole, lines: lines, buffer: make([]byte, 16<<10), stopped: make(chan struct{})}
	go func() {
		defer close(l.stopped)
		for {
			n, err := pipe.Read(l.buffer)
			if err != nil {
				return
			}
			l.take(l.buffer[:n])
		}
	}()
	return l
}

// finish takes all that has been printed so far, without waiting for more.
func (l *taskLog) finish(hasExited bool) {
	_ = l.pipe.SetReadDeadline(time.Unix(1, 0))
	<-l.stopped
	_ = l.pipe.SetReadDeadline(time.Time{})
	if raw, err := l.pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(descriptor uintptr) {
			for taken := 0; taken < maxPipeBytes; {
				n, _ := syscall.Read(int(descriptor), l.buffer)
				if n <= 0 {
					return
				}
				l.take(l.buffer[:n])
				taken += n
			}
		})
	}
	if len(l.partial) > 0 {
		l.partial = append(l.partial, '\n')
		l.takeLine()
	}
	if !hasExited {
		l.passOn(l.crash) // it only looked like one
	}
}

func (l *taskLog) take(p []byte) {
	if l.whole != nil {
		_, _ = l.whole.Write(p)
	}
	l.end = append(l.end, p...)
	if surplus := len(l.end) - spec.MaxStderrBytes; surplus > 0 {
		l.end, l.isEndCut = append(l.end[:0], l.end[surplus:]...), true
	}
	for piece := range bytes.Lines(p) {
		if l.partial = append(l.partial, piece...); bytes.HasSuffix(piece, []byte("\n")) || len(l.partial) > maxLineBytes {
			l.takeLine()
		}
	}
}

func (l *taskLog) takeLine() {
	line := l.partial
	l.partial = line[:0]
	if len(l.crash) == 0 && (bytes.HasPrefix(line, []byte("panic: ")) || bytes.HasPrefix(line, []byte("fatal error: "))) ||
		len(l.crash) > 0 && len(l.crash) < maxCrashBytes {
		l.crash = append(l.crash, line...)
		return
	}
	if text := bytes.TrimSpace(line); len(text) > 0 {
		l.lastLine = string(text[:min(len(text), maxLineBytes)])
	}
	l.passOn(line)
}

func (l *taskLog) passOn(text []byte) {
	if l.lines != nil && len(text) > 0 {
		_, _ = l.lines.Write(text)
	}
}

// tail starts with a whole line, unless that would leave nothing.
func (l *taskLog) tail() string {
	text := strings.TrimRight(string(l.end), "\n")
	if _, rest, found := strings.Cut(text, "\n"); found && l.isEndCut {
		text = rest
	}
	return strings.ToValidUTF8(text, "?")
}
