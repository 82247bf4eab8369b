// Package tasktracker does the I/O around a node's slots: it takes offers, sends
// heartbeats, hands attempts to the runner, and keeps and serves map output
// until the job has ended. Package slots makes the decisions.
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
	"github.com/mrnode/mrnode/tasks/slots"
	"github.com/mrnode/mrnode/tasks/spec"
)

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
	began    time.Time
	ctx      context.Context
	stop     context.CancelFunc
	working  sync.WaitGroup
	// preparing bounds the runs of Prepare, which take no slot.
	preparing chan struct{}

	mu    sync.Mutex
	slots *slots.Node
	// jobs has two of one id only while the next stage is being planned.
	jobs map[string][]*job
}

// job is one stage of a job on this node, and the driver of its share of the
// slots. The tracker's mutex guards it.
type job struct {
	tracker *Tracker
	id      string
	stage   int
	runs    *runner.Job
	ctx     context.Context
	cancel  context.CancelFunc
	// active counts what may still use runs.
	active sync.WaitGroup

	// spec and share are nil until the first offer.
	spec  *spec.Job
	share *slots.Job
	// interrupt ends the heartbeat under way.
	interrupt context.CancelFunc
	stops     map[*slots.Attempt]context.CancelFunc

	// outageSince is when attempts began to fail for lack of other nodes.
	outageSince time.Time
	outages     int
	ownOutputs  map[spec.AttemptID]shuffle.Output

	// announced only grows.
	announced  []spec.MapOutput
	newOutputs chan struct{}
	// unreachable has the last failed dial of each node with outputs.
	unreachable map[placement.NodeID]time.Time
}

// Start returns a tracker that takes offers on config.Mux.
func Start(config Config, hasEnded func(ctx context.Context, job string) bool) (*Tracker, error) {
	attempts, err := runner.New(config.Config)
	if err != nil {
		return nil, err
	}
	t := &Tracker{Config: config, hasEnded: hasEnded, runner: attempts, began: time.Now(), preparing: make(chan struct{}, config.Slots), jobs: map[string][]*job{}}
	t.slots = slots.New(slots.Config{ID: config.Network.Self(), Boot: rpc.NewRequestID().String(), Slots: config.Slots, MemoryBytes: config.MemoryBytes})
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
	for _, j := range t.jobs[id] {
		j.end()
	}
}

// Lead sets memory aside for a job's leader until resign is called, if there is room.
func (t *Tracker) Lead(bytes int64) (resign func(), hasRoom bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return func() { t.locked(func() { t.slots.Resign(t.now(), bytes) }) }, t.slots.Lead(t.now(), bytes)
}

// BusySlots counts the slots that attempts hold.
func (t *Tracker) BusySlots() (busy int) {
	t.locked(func() { busy = t.slots.BusySlots() })
	return busy
}

func (t *Tracker) now() time.Duration { return time.Since(t.began) }

func (t *Tracker) locked(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

// admit returns a stage's state, which it makes if need be. It is nil after Close.
func (t *Tracker) admit(id string, stage int) *job {
	if t.ctx.Err() != nil {
		return nil
	}
	if i := slices.IndexFunc(t.jobs[id], func(j *job) bool { return j.stage == stage }); i >= 0 {
		return t.jobs[id][i]
	}
	j := &job{
		tracker: t, id: id, stage: stage, runs: t.runner.Open(id), interrupt: func() {}, stops: map[*slots.Attempt]context.CancelFunc{},
		ownOutputs: map[spec.AttemptID]shuffle.Output{}, newOutputs: make(chan struct{}), unreachable: map[placement.NodeID]time.Time{},
	}
	j.ctx, j.cancel = context.WithCancel(t.ctx)
	t.jobs[id] = append(t.jobs[id], j)
	t.working.Go(func() {
		j.keepInTouch()
		t.locked(j.end)
		j.active.Wait()
		j.runs.Close()
	})
	return j
}

func (t *Tracker) takeOffer(offer spec.Offer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, j := range t.jobs[offer.Job.ID] {
		if j.stage < offer.Job.Stage {
			j.end()
		} else if j.stage > offer.Job.Stage && j.share != nil {
			return // it is from the leader of a stage that is over
		}
	}
	switch j := t.admit(offer.Job.ID, offer.Job.Stage); {
	case j == nil:
	case j.share == nil:
		j.spec = &offer.Job
		j.share = t.slots.Open(t.now(), offer, j)
	default:
		j.share.Follow(t.now(), offer)
	}
}

// end stops the job's tasks. Its scratch data goes once they have stopped.
func (j *job) end() {
	t := j.tracker
	if j.cancel(); j.share != nil {
		j.share.Close(t.now())
	}
	// A copy, as the caller may be going through the list.
	if t.jobs[j.id] = slices.DeleteFunc(slices.Clone(t.jobs[j.id]), func(other *job) bool { return other == j }); len(t.jobs[j.id]) == 0 {
		delete(t.jobs, j.id)
	}
}
