package tasktracker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	// heartbeatTimeout bounds how long a frozen leader holds the slots on offer to it.
	heartbeatTimeout = 3 * time.Second
	retryPause       = 250 * time.Millisecond
	// retoldPerHeartbeat fit a message even if each has the most counters.
	retoldPerHeartbeat = 100
)

var errStopped = errors.New("stopped by the job's leader")

// keepInTouch sends a job's heartbeats, one at a time, until the job ends.
func (t *Tracker) keepInTouch(j *job) {
	for j.ctx.Err() == nil {
		ctx, interrupt := context.WithCancel(j.ctx)
		beat, leader := t.nextHeartbeat(j, interrupt)
		// A job that is being submitted here has no leader yet.
		if (leader == "" || t.exchange(ctx, j, leader, beat) != nil) && ctx.Err() == nil {
			t.checkOnJob(ctx, j)
		}
		interrupt()
	}
}

func (t *Tracker) nextHeartbeat(j *job, interrupt context.CancelFunc) (spec.Heartbeat, placement.NodeID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.serial++
	j.interrupt, j.asked, j.granted = interrupt, j.granted, 0
	beat := spec.Heartbeat{
		Job: j.id, Term: j.term, Node: t.Network.Self(), Boot: t.boot, Sequence: t.serial,
		Slots: j.asked, IsBusy: t.freeSlots() < j.slotsPerTask || j.asked == 0 && j.work != spec.NoWork,
		Work: j.work, KnownOutputs: j.knownOutputs,
	}
	for _, a := range j.attempts {
		a.report.IsStopping = a.report.Outcome == spec.AttemptRunning && a.ctx.Err() != nil
		beat.Attempts = append(beat.Attempts, a.report)
	}
	beat.Attempts = append(beat.Attempts, j.toRetell[:min(len(j.toRetell), retoldPerHeartbeat)]...)
	beat.HasMore = len(j.toRetell) > retoldPerHeartbeat
	return beat, j.leader
}

func (t *Tracker) exchange(ctx context.Context, j *job, leader placement.NodeID, beat spec.Heartbeat) error {
	callCtx, cancel := context.WithTimeout(ctx, heartbeatTimeout)
	defer cancel()
	orders, err := spec.SendHeartbeat.Call(callCtx, t.Network.Peer(leader), beat)

	t.mu.Lock()
	defer t.mu.Unlock()
	j.asked = 0
	switch {
	case beat.Term != j.term || j.ctx.Err() != nil:
		// The term fences a deposed leader's orders.
	case err == nil:
		t.obey(j, beat, orders)
	case ctx.Err() == nil:
		j.work, j.granted = spec.NoWork, 0
	}
	t.shareSlots()
	return err
}

func (t *Tracker) obey(j *job, beat spec.Heartbeat, orders spec.Orders) {
	if j.work = orders.Work; j.work == spec.NoWork {
		j.granted = 0
	}
	isTold := map[spec.AttemptID]bool{}
	for _, sent := range beat.Attempts {
		if sent.Outcome != spec.AttemptRunning {
			isTold[sent.ID], j.told = true, append(j.told, sent)
		}
	}
	j.toRetell = j.toRetell[min(len(j.toRetell), retoldPerHeartbeat):]
	j.attempts = slices.DeleteFunc(j.attempts, func(a *attempt) bool { return isTold[a.report.ID] })
	for _, a := range j.attempts {
		if slices.Contains(orders.Stop, a.report.ID) {
			a.stop(errStopped)
		}
	}
	j.announce(orders.Outputs)
	for _, assignment := range orders.Start[:min(len(orders.Start), beat.Slots)] {
		t.start(j, assignment)
	}
}

// checkOnJob is for when the leader does not answer. Only the catalog can say
// that the job has ended; otherwise a new leader will make an offer.
func (t *Tracker) checkOnJob(ctx context.Context, j *job) {
	select {
	case <-ctx.Done():
		return
	case <-time.After(retryPause):
	}
	if !t.hasEnded(ctx, j.id) {
		return
	}
	j.end()
	// Tasks that ran on after the job's end may have staged files since its release.
	t.mu.Lock()
	hadTasks := len(j.attempts)+len(j.told)+len(j.toRetell) > 0
	t.mu.Unlock()
	j.active.Wait()
	if hadTasks {
		if err := t.Files.Release(t.ctx, j.id); err != nil && t.ctx.Err() == nil {
			t.Logger.Warn("cannot release a job's files", "job", j.id, "error", err)
		}
	}
}
