package joblog

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/mrnode/mrnode/tasks/spec"
)

// Log takes what one attempt prints. The head goes to its file at once, and the
// tail when the attempt ends.
type Log struct {
	store *Store
	job   string
	id    spec.LogID

	mu sync.Mutex
	// path is empty until the first byte. file is nil if it cannot be written.
	path    string
	file    *os.File
	printed int64
	// tail ends with the last TailBytes after the head.
	tail     []byte
	hasEnded bool
}

// Begin does no I/O, and nor does End if the attempt prints nothing.
func (s *Store) Begin(job string, id spec.LogID) *Log { return &Log{store: s, job: job, id: id} }

// Write never fails.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(p) == 0 || l.hasEnded {
		return len(p), nil
	}
	if l.path == "" {
		l.create()
	}
	limits := l.store.limits
	head := min(int64(len(p)), max(0, int64(limits.HeadBytes)-l.printed))
	if head > 0 {
		_, _ = l.file.Write(p[:head])
	}
	l.printed += int64(len(p))
	if l.tail = append(l.tail, p[head:]...); len(l.tail) > 2*limits.TailBytes {
		l.tail = append(l.tail[:0], l.tail[len(l.tail)-limits.TailBytes:]...)
	}
	return len(p), nil
}

func (l *Log) create() {
	s := l.store
	l.path = s.pathOf(l.job, l.id)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[l.path] = l
	_ = os.MkdirAll(filepath.Dir(l.path), 0o700)
	l.file, _ = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}

// ending returns what follows the head, from the start of a line if some is left out.
func (l *Log) ending() []byte {
	limits := l.store.limits
	if l.hasEnded || l.printed <= int64(limits.HeadBytes+limits.TailBytes) {
		return l.tail
	}
	tail := l.tail[len(l.tail)-limits.TailBytes:]
	if _, lines, _ := bytes.Cut(tail, []byte("\n")); len(lines) > len(tail)/2 {
		tail = lines
	}
	return fmt.Appendf(nil, "\n[%d bytes are left out here]\n%s", l.printed-int64(limits.HeadBytes+len(tail)), tail)
}

// End completes the file.
func (l *Log) End(succeeded bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ending := l.ending()
	if l.tail, l.hasEnded = nil, true; l.path == "" {
		return
	}
	_, _ = l.file.Write(ending)
	_ = l.file.Close()
	l.store.account(l.job, l.path, min(l.printed, int64(l.store.limits.HeadBytes))+int64(len(ending)), succeeded)
}
