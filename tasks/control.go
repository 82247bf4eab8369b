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
	if r, err = s.readRecord(ctx, job); err == nil && wait && !r.Status.State.Ended() {
		pause(ctx, spec.HeartbeatInterval)
	}
	return r.Status, err
}

func (s *Service) askLeader(ctx context.Context, r record, wait bool) (spec.Status, error) {
	if r.Leader == "" {
		return spec.Status{}, spec.ErrNotLeader
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	return askStatus.Call(ctx, s.Network.Peer(r.Leader), statusQuery{Job: r.Status.ID, Wait: wait})
}

// List returns all jobs as their records have them, oldest first, without counters.
func (s *Service) List(ctx context.Context) ([]spec.Status, error) {
	var records []record
	for stored, err := range s.Files.Records(ctx) {
		if err != nil {
			return nil, err
		}
		r, err := decodeRecord(stored)
		if err != nil {
			return nil, err
		}
		r.Status.Counters = nil
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b record) int { return a.Submitted.Compare(b.Submitted) })
	statuses := make([]spec.Status, len(records))
	for i, r := range records {
		statuses[i] = r.Status
	}
	return statuses, nil
}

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
		if live, err := s.askLeader(ctx, r, false); err == nil {
			r.Status.Maps, r.Status.Reduces, r.Status.Counters = live.Maps, live.Reduces, live.Counters
		}
		r.Status.State = spec.Killed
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
