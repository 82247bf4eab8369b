package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	// contactPatience covers an election in the catalog, or a restart of every node.
	contactPatience = 30 * time.Second
	// answerTimeout is short since trying another node does no harm. Each miss
	// adds a second, in case all are slow.
	answerTimeout = 3 * time.Second
)

// Follow calls progress now and then until a job has ended, and returns its
// final status, whichever that is. It goes on when this client's node or the
// job's leader dies, freezes or is cut off, and fails with [ErrOutcomeUnknown]
// once it has not heard of the job for 30 seconds.
func (j Jobs) Follow(ctx context.Context, id string, progress func(JobStatus)) (JobStatus, error) {
	via, leave := j, func() {}
	defer func() { leave() }()
	for heard, misses := time.Now(), 0; ; {
		asking, cancel := context.WithTimeout(ctx, answerTimeout+time.Duration(misses)*time.Second)
		status, err := via.Status(asking, id, true)
		if err != nil && asking.Err() != nil {
			err = fmt.Errorf("%w: the node does not answer", ErrNoCluster)
		}
		cancel()
		switch {
		case err == nil && status.State.Ended():
			return status, nil
		case ctx.Err() != nil:
			return JobStatus{ID: id}, ctx.Err()
		case err == nil:
			heard, misses = time.Now(), 0
			progress(status)
		case !errors.Is(err, ErrNoCluster) && !errors.Is(err, ErrUnavailable):
			return JobStatus{ID: id}, err
		case time.Since(heard) > contactPatience:
			return JobStatus{ID: id}, fmt.Errorf("%w: %w; the job may still run, so try `mrnode job wait %s`", ErrOutcomeUnknown, err, id)
		default:
			leave()
			misses++
			via, leave = j.detour(misses)
			time.Sleep(spec.HeartbeatInterval)
		}
	}
}

// detour returns the way to try after some misses. A node that is frozen or cut
// off still takes connections, so the client's own doors would keep leading to
// it. Every third try is theirs all the same, since the members' own addresses
// may not be reachable from here.
func (j Jobs) detour(misses int) (_ Jobs, leave func()) {
	j.client.doors.mu.Lock()
	defer j.client.doors.mu.Unlock()
	members := j.client.doors.members
	if misses%3 == 0 || len(members) == 0 {
		return j, func() {}
	}
	other := &doors{token: j.client.doors.token, given: []string{members[(misses-misses/3)%len(members)]}}
	peer := rpc.NewClient(other.open)
	return Jobs{peer, j.client}, func() {
		peer.CloseIdle()
		other.close()
	}
}
