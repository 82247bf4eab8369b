package tasktracker

import (
	"context"
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/slots"
	"github.com/mrnode/mrnode/tasks/spec"
)

// keepInTouch sends a job's heartbeats, one at a time, until the job ends.
func (j *job) keepInTouch() {
	for j.ctx.Err() == nil {
		ctx, interrupt := context.WithCancel(j.ctx)
		var beat spec.Heartbeat
		var leader placement.NodeID
		j.tracker.locked(func() {
			// A job that is being submitted here has no leader yet.
			if j.interrupt = interrupt; j.share != nil {
				beat, leader = j.share.Heartbeat(j.tracker.now())
			}
		})
		if (leader == "" || j.exchange(ctx, leader, beat) != nil) && ctx.Err() == nil {
			j.checkOnJob(ctx)
		}
		interrupt()
	}
}

// Interrupt implements slots.Driver.
func (j *job) Interrupt() { j.interrupt() }

func (j *job) exchange(ctx context.Context, leader placement.NodeID, beat spec.Heartbeat) error {
	t := j.tracker
	callCtx, cancel := context.WithTimeout(ctx, slots.HeartbeatTimeout)
	defer cancel()
	orders, err := spec.SendHeartbeat.Call(callCtx, t.Network.Peer(leader), beat)

	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		j.share.Fail(t.now(), beat, ctx.Err() != nil)
	} else {
		j.announce(j.share.Obey(t.now(), beat, orders))
	}
	return err
}

// checkOnJob is for when the leader does not answer. Only the catalog can say
// that the job has ended; otherwise a new leader will make an offer.
func (j *job) checkOnJob(ctx context.Context) {
	t := j.tracker
	select {
	case <-ctx.Done():
		return
	case <-time.After(spec.HeartbeatInterval):
	}
	if !t.hasEnded(ctx, j.id) {
		return
	}
	// Tasks that ran on after the job's end may have staged files since its release.
	t.mu.Lock()
	j.end()
	hadTasks := j.share != nil && j.share.HasRun()
	t.mu.Unlock()
	j.active.Wait()
	if hadTasks {
		if err := t.Files.Release(t.ctx, j.id); err != nil && t.ctx.Err() == nil {
			t.Logger.Warn("cannot release a job's files", "job", j.id, "error", err)
		}
	}
}
