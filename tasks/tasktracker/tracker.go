// Package tasktracker owns a node's slots. It shares them between jobs, asks
// each job's leader for tasks, runs them in containers, and keeps and serves
// map output until the job has ended.
package tasktracker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/tasks/runner"
	"github.com/mrnode/mrnode/tasks/spec"
)

// maxDefaultTaskBytes sorts a whole block in one spill; more gains nothing.
const maxDefaultTaskBytes = 1 << 30

// Config is what a tracker needs of its node.
type Config struct {
	runner.Config
	Network rpc.Network
	Mux     *rpc.Mux
}

// Tracker is a node's TaskTracker.
type Tracker struct {
	Config
	// hasEnded asks the catalog, when a job's leader does not answer.
	hasEnded func(ctx context.Context, job string) bool
	runner   *runner.Runner
	boot     string
	ctx      context.Context
	stop     context.CancelFunc
	working  sync.WaitGroup
	// preparing bounds the runs of Prepare, which take no slot.
	preparing chan struct{}

	mu   sync.Mutex
	jobs []*job // oldest first
	// serial numbers heartbeats and attempts.
	serial uint64
	// favoursMaps is set while a reducer is stopped to make room for a map.
	favoursMaps bool
}

// job is one job on this node. The tracker's mutex guards it.
type job struct {
	id   string
	spec *spec.Job
	runs *runner.Job
	ctx  context.Context
	end  context.CancelFunc
	// active counts what may still use runs.
	active sync.WaitGroup

	slotsPerTask int
	memoryBytes  int64

	leader placement.NodeID
	term   uint64
	work   spec.Work
	// granted tasks' slots are to be offered in the next heartbeat, and asked ones' are on offer.
	granted, asked int
	// interrupt ends a heartbeat that only waits for news.
	interrupt context.CancelFunc

	// attempts run, or have ended since the last answered heartbeat. The reports
	// of earlier ones are in told, or in toRetell until a new leader has them.
	attempts       []*attempt
	told, toRetell []spec.Report
	running        int
	// outageSince is when attempts began to fail for lack of other nodes.
	outageSince time.Time
	outages     int
	ownOutputs  map[spec.AttemptID]shuffle.Output

	// announced only grows; knownOutputs of it came in this term.
	announced    []spec.MapOutput
	knownOutputs int
	newOutputs   chan struct{}
	fetchable    map[int]spec.AttemptID
}

// Start returns a tracker that takes offers on config.Mux.
func Start(config Config, hasEnded func(ctx context.Context, job string) bool) (*Tracker, error) {
	attempts, err := runner.New(config.Config)
	if err != nil {
		return nil, err
	}
	t := &Tracker{Config: config, hasEnded: hasEnded, runner: attempts, boot: rpc.NewRequestID().String(), preparing: make(chan struct{}, config.Slots)}
	t.ctx, t.stop = context.WithCancel(context.Background())
	spec.SendOffer.Handle(config.Mux, func(_ context.Context, offer spec.Offer) (rpc.Empty, error) {
		t.takeOffer(offer)
		return rpc.Empty{}, nil
	})
	spec.SendEnd.Handle(config.Mux, func(_ context.Context, id string) (rpc.Empty, error) {
		t.End(id)
		return rpc.Empty{}, nil
	})
	fetchOutput.Handle(config.Mux, t.serveOutput)
	return t, nil
}

// Close stops every task and removes all scratch data.
func (t *Tracker) Close() {
	t.mu.Lock()
	t.stop()
	t.mu.Unlock()
	t.working.Wait()
	t.runner.Close()
}

// End stops a job's tasks here, and removes its scratch data in the background.
func (t *Tracker) End(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if j := t.find(id); j != nil {
		j.end()
	}
}

func (t *Tracker) find(id string) *job {
	for _, j := range t.jobs {
		if j.id == id && j.ctx.Err() == nil {
			return j
		}
	}
	return nil
}

// admit returns a job's state, which it makes if need be. It is nil after Close.
func (t *Tracker) admit(definition spec.Job) *job {
	j := t.find(definition.ID)
	if j == nil {
		if t.ctx.Err() != nil {
			return nil
		}
		j = &job{
			id: definition.ID, runs: t.runner.Open(definition.ID), interrupt: func() {},
			ownOutputs: map[spec.AttemptID]shuffle.Output{}, newOutputs: make(chan struct{}), fetchable: map[int]spec.AttemptID{},
		}
		j.slotsPerTask, j.memoryBytes = t.allowance(definition.Settings.TaskMemoryBytes)
		j.ctx, j.end = context.WithCancel(t.ctx)
		t.jobs = append(t.jobs, j)
		t.working.Go(func() {
			t.keepInTouch(j)
			t.remove(j)
		})
	}
	j.spec = &definition
	return j
}

// allowance turns a job's wish for memory into slots, since each slot stands
// for an equal share of the node's memory.
func (t *Tracker) allowance(wantedBytes int64) (slots int, memoryBytes int64) {
	share := max(1, t.MemoryBytes/int64(t.Slots))
	if wantedBytes == 0 {
		wantedBytes = max(spec.MinTaskMemoryBytes, min(share, maxDefaultTaskBytes))
	}
	memoryBytes = min(wantedBytes, max(t.MemoryBytes, spec.MinTaskMemoryBytes))
	return int(min(int64(t.Slots), (memoryBytes-1)/share+1)), memoryBytes
}

func (t *Tracker) takeOffer(offer spec.Offer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if j := t.find(offer.Job.ID); j != nil && offer.Term <= j.term {
		return // an order of a deposed leader, or a repeat
	}
	j := t.admit(offer.Job)
	if j == nil {
		return
	}
	// A new leader knows nothing. It most likely has maps, so ask at once.
	j.leader, j.term, j.knownOutputs, j.work = offer.Leader, offer.Term, 0, spec.MapWork
	j.toRetell, j.told = append(j.toRetell, j.told...), nil
	j.interrupt()
	t.shareSlots()
}

func (t *Tracker) remove(j *job) {
	t.mu.Lock()
	j.work, j.granted = spec.NoWork, 0
	t.shareSlots()
	t.mu.Unlock()
	j.active.Wait()

	t.mu.Lock()
	t.jobs = slices.DeleteFunc(t.jobs, func(other *job) bool { return other == j })
	t.mu.Unlock()
	j.runs.Close()
}
