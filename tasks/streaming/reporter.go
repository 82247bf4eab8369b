package streaming

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// Hadoop cuts longer names.
const (
	maxGroupNameLength   = 128
	maxCounterNameLength = 64
)

// reporter reads a script's stderr: counters, status, and lines for the task's log.
type reporter struct {
	counterPrefix, statusPrefix []byte
	pulse                       *worker.Pulse
	log                         *bufio.Writer
	// counts are by "group,name", as it is printed.
	counts map[string]*int64
	status []byte
}

func newReporter(prefix string, pulse *worker.Pulse, log io.Writer) *reporter {
	return &reporter{
		counterPrefix: []byte(prefix + "counter:"), statusPrefix: []byte(prefix + "status:"),
		pulse: pulse, log: bufio.NewWriterSize(log, 16<<10), counts: map[string]*int64{},
	}
}

func (r *reporter) read(stderr *drain) error {
	stderr.beforeRead = r.flush
	defer r.flush()
	lines := newLineReader(stderr, chunkBytes)
	defer lines.close()
	lines.cutsLong = true
	for line, ok := lines.next(); ok; line, ok = lines.next() {
		if status, isStatus := bytes.CutPrefix(line, r.statusPrefix); isStatus {
			r.status = append(r.status[:0], javaTrim(status)...)
		} else if text, isCounter := bytes.CutPrefix(line, r.counterPrefix); !isCounter || !r.count(text) {
			_, _ = r.log.Write(line)
			_ = r.log.WriteByte('\n')
		}
		if len(r.counts) > spec.MaxCounters {
			return fmt.Errorf("a job may have %d counters, and %.200q makes one more; keep data out of counters' names", spec.MaxCounters, line)
		}
	}
	return lines.err
}

func (r *reporter) flush() {
	if _ = r.log.Flush(); len(r.status) > 0 {
		r.pulse.SetStatus(string(r.status))
		r.status = r.status[:0]
	}
}

// count reports whether text is GROUP,NAME,N.
func (r *reporter) count(text []byte) bool {
	text = bytes.TrimRight(javaTrim(text), ",")
	if bytes.Count(text, []byte(",")) != 2 {
		return false
	}
	comma := bytes.LastIndexByte(text, ',')
	n, err := parseLong(text[comma+1:])
	if err != nil {
		return false
	}
	total := r.counts[string(text[:comma])]
	if total == nil {
		total = new(int64)
		r.counts[string(text[:comma])] = total
	}
	*total += n
	return true
}

func (r *reporter) addTo(counters spec.Counters) {
	for both, total := range r.counts {
		group, name, _ := strings.Cut(string(javaText([]byte(both))), ",")
		counters.Add(spec.Counter{Group: shorten(group, maxGroupNameLength), Name: shorten(name, maxCounterNameLength)}, *total)
	}
}

func shorten(name string, maxLength int) string {
	if characters := []rune(name); len(characters) > maxLength {
		return string(characters[:maxLength-1])
	}
	return name
}
