package tasks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/spec"
)

type statusQuery struct {
	Job  string
	Wait bool
}

const askStatus rpc.Method[statusQuery, spec.Status] = "job.status"

// statusTimeout keeps a frozen leader from hiding that the job has a new one.
const statusTimeout = time.Second

// Status returns how a job stands. With wait, it returns the moment that the
// job ends, or after a short while: call it in a loop to follow a job.
func (s *Service) Status(ctx context.Context, job string, wait bool) (spec.Status, error) {
	r, err := s.readRecord(ctx, job)
	if err != nil || r.Status.State.Ended() {
		return r.Status, err
	}
	if status, err := s.askLeader(ctx, r, wait); err == nil {
		return status, nil
	}
	// The leader may be gone because the job has just ended.
	if r, err = s.readRecord(ctx, job); err != nil || r.Status.State.Ended() {
		return r.Status, err
	}
	r.Status.Waiting = s.describeWait(ctx, r)
	if wait && r.awaitsSeat() {
		pause(ctx, spec.HeartbeatInterval)
	} else if wait {
		// The gap between two stages is short, and must not add much to a short job.
		pause(ctx, min(spec.HeartbeatInterval, max(time.Millisecond, time.Since(r.Status.Submitted)/20)))
	}
	return r.Status, nil
}

func (s *Service) askLeader(ctx context.Context, r record, wait bool) (spec.Status, error) {
	if r.Leader == "" {
		return spec.Status{}, spec.ErrNotLeader
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	return askStatus.Call(ctx, s.Network.Peer(r.Leader), statusQuery{Job: r.Status.ID, Wait: wait})
}

// maxListed bounds one answer.
const maxListed = 20_000

// List returns the latest jobs and all unfinished ones, oldest first, as their
// records have them and without counters.
func (s *Service) List(ctx context.Context, latest int) ([]spec.Status, error) {
	if latest < 0 || latest > maxListed {
		return nil, spec.ErrBadRequest.Errorf("a listing has at most %d ended jobs", maxListed)
	}
	searched := latest
	if _, isLimited := onlyOf(ctx); isLimited {
		searched = maxListed
	}
	summaries, err := s.Files.Summaries(ctx, searched)
	if err != nil {
		return nil, err
	}
	statuses := make([]spec.Status, len(summaries))
	for i, summary := range summaries {
		if statuses[i], err = rpc.Unmarshal[spec.Status](summary); err != nil {
			return nil, err
		}
	}
	statuses = slices.DeleteFunc(statuses, func(job spec.Status) bool { return checkOwner(ctx, job) != nil })
	slices.SortStableFunc(statuses, func(a, b spec.Status) int { return a.Submitted.Compare(b.Submitted) })
	older := max(0, len(statuses)-latest)
	unfinished := slices.DeleteFunc(slices.Clone(statuses[:older]), func(job spec.Status) bool { return job.State.Ended() })
	return append(unfinished, statuses[older:]...), nil
}

var errCommitting = errors.New("is making its output visible in S3, and can no longer be killed")

// Kill ends a job through its record, so it needs no leader, and races the
// commit by compare-and-swap. Killing a killed job does nothing.
func (s *Service) Kill(ctx context.Context, job string) error {
	for {
		r, err := s.readRecord(ctx, job)
		if err != nil || r.Status.State == spec.Killed {
			return err
		}
		if r.Status.State.Ended() {
			return fmt.Errorf("job %s has already %s", job, r.Status.State)
		}
		if r.S3Commit != nil {
			return fmt.Errorf("job %s %w", job, errCommitting)
		}
		if live, err := s.askLeader(ctx, r, false); err == nil {
			r.Status.Progress = live.Progress
		}
		r.end(spec.Killed)
		if _, err := s.swapRecord(ctx, r); errors.Is(err, fsys.ErrConflict) {
			continue
		} else if err != nil {
			return err
		}
		if r.Leader != "" {
			tell(ctx, s.Network.Peer(r.Leader), nudge, job)
		}
		return nil
	}
}
