package worker

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/tasks/spec"
)

const maxStatusBytes = 512

// Pulse shows a task's node that the task does not hang. Any goroutine may use it.
type Pulse struct {
	hasMoved atomic.Bool
	// A reduce does not hang while it needs maps that have not finished, or bytes from other nodes.
	awaitsMaps atomic.Bool
	openReads  atomic.Int32
	fraction   atomic.Uint64 // the bits of a float64
	status     atomic.Pointer[string]
}

// Alive starts the task's timeout anew. It costs one load, so call it for every record.
func (p *Pulse) Alive() {
	if !p.hasMoved.Load() {
		p.hasMoved.Store(true)
	}
}

// SetStatus says what the task is doing, and that it is Alive.
func (p *Pulse) SetStatus(text string) {
	text = strings.ToValidUTF8(strings.Clone(text[:min(len(text), maxStatusBytes)]), "\uFFFD")
	p.status.Store(&text)
	p.Alive()
}

func (p *Pulse) setProgress(fraction float64) {
	p.fraction.Store(math.Float64bits(fraction))
	p.Alive()
}

// waitingReader counts the time in Read as no fault of the task's.
type waitingReader struct {
	io.Reader
	pulse *Pulse
}

func (r waitingReader) Read(p []byte) (int, error) {
	r.pulse.openReads.Add(1)
	defer r.pulse.openReads.Add(-1)
	defer r.pulse.Alive()
	return r.Reader.Read(p)
}

func (p *Pulse) take() Beat {
	beat := Beat{Fraction: math.Float64frombits(p.fraction.Load()), IsAlive: p.hasMoved.Swap(false) || p.awaitsMaps.Load() || p.openReads.Load() > 0}
	if status := p.status.Load(); status != nil {
		beat.Status = *status
	}
	return beat
}

// reportProgress also keeps the heap's limit current, and ends the process and
// its group if its node is gone.
func (a *attempt) reportProgress() {
	ticker := time.NewTicker(min(spec.HeartbeatInterval, max(a.Job.Settings.TaskTimeout/4, 10*time.Millisecond)))
	defer ticker.Stop()
	for {
		select {
		case <-a.ctx.Done():
			return
		case <-ticker.C:
		}
		a.limitHeap()
		_, err := Progress.Call(a.ctx, a.node, a.take())
		if errors.Is(err, rpc.ErrUnreachable) && a.ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "the task cannot reach its node:", err)
			_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
			os.Exit(1)
		}
	}
}
