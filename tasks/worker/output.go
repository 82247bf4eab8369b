package worker

import (
	"cmp"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/spec"
)

const halfWindowBytes = WindowBytes / 2

// Output is a task's part file. Its bytes reach the node through shared memory.
type Output struct {
	attempt *attempt
	half    int64  // where buffer starts in the window
	buffer  []byte // the half being filled
	storing chan error
	written int64
	err     error
}

func (a *attempt) writeOutput(write func(*Output) error) error {
	output := &Output{attempt: a, buffer: a.window[:0:halfWindowBytes]}
	err := write(output)
	if err == nil && len(output.buffer) > 0 {
		output.store()
	}
	output.awaitStore()
	a.result.Counters.Add(spec.BytesWritten, output.written)
	return cmp.Or(err, output.err)
}

// AvailableBuffer returns an empty slice to append to and pass to Write, which
// then need not copy it.
func (o *Output) AvailableBuffer() []byte { return o.buffer[len(o.buffer):] }

// Write appends to the file. A failure sticks, and also shows in Err.
func (o *Output) Write(p []byte) (int, error) {
	total := len(p)
	for len(o.buffer)+len(p) >= halfWindowBytes {
		fits := halfWindowBytes - len(o.buffer)
		o.buffer, p = append(o.buffer, p[:fits]...), p[fits:]
		o.store()
	}
	o.buffer = append(o.buffer, p...)
	return total, o.err
}

// Err returns the first failure so far.
func (o *Output) Err() error { return o.err }

// store hands the filled half to the node, and turns to the other.
func (o *Output) store() {
	o.awaitStore()
	if o.err == nil {
		filled, done := shuffle.Span{Offset: o.half, Length: int64(len(o.buffer))}, make(chan error, 1)
		o.storing = done
		o.written += filled.Length
		go func() {
			_, err := StoreOutput.Call(o.attempt.ctx, o.attempt.node, filled)
			done <- err
		}()
	}
	o.half = halfWindowBytes - o.half
	o.buffer = o.attempt.window[o.half : o.half : o.half+halfWindowBytes]
}

func (o *Output) awaitStore() {
	if o.storing != nil {
		o.err = <-o.storing
		o.storing = nil
	}
}
