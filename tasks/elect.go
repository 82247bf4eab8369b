package tasks

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mrnode/mrnode/gossip/rpc"
	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	superviseInterval = 400 * time.Millisecond
	// deposeAfter of silence costs little if it is wrong: the term fences the
	// old leader, and its tasks' results are kept.
	deposeAfter   = 2 * time.Second
	inviteTimeout = 2 * time.Second
)

// invitation asks a node to lead a job, unless the term has already moved on.
type invitation struct {
	Job  string
	Term uint64
}

const (
	invite rpc.Method[invitation, rpc.Empty] = "job.invite"
	ping   rpc.Method[string, rpc.Empty]     = "job.ping"
	// nudge makes a leader read its job's record again.
	nudge rpc.Method[string, rpc.Empty] = "job.nudge"
)

// elect invites the live nodes in the ring's order for the job, until one answers.
func (s *Service) elect(ctx context.Context, r record) error {
	var live []placement.Node
	for _, member := range s.View.Members() {
		if member.Alive {
			live = append(live, placement.Node{ID: member.ID, Zone: member.Zone, Weight: 1})
		}
	}
	candidates := placement.NewRing(live).Order([]byte(r.Status.ID))
	if i := slices.Index(candidates, r.Leader); i >= 0 {
		candidates = append(slices.Delete(candidates, i, i+1), r.Leader)
	}
	var err error
	for _, candidate := range candidates {
		callCtx, cancel := context.WithTimeout(ctx, inviteTimeout)
		_, err = invite.Call(callCtx, s.Network.Peer(candidate), invitation{Job: r.Status.ID, Term: r.Status.Term})
		cancel()
		if err == nil {
			break
		}
	}
	return err
}

// claim makes this node answer pings for a job, until the returned function is called.
func (s *Service) claim(job string) (drop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.claims[job]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.claims[job]--; s.claims[job] == 0 {
			delete(s.claims, job)
		}
	}
}

func (s *Service) answerPing(_ context.Context, job string) (rpc.Empty, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.claims[job] == 0 && s.leaders[job] == nil {
		return rpc.Empty{}, spec.ErrNotLeader
	}
	return rpc.Empty{}, nil
}

func (s *Service) acceptInvitation(ctx context.Context, in invitation) (rpc.Empty, error) {
	defer s.claim(in.Job)()
	r, err := s.readRecord(ctx, in.Job)
	if err != nil || r.Status.Term != in.Term || r.Status.State.Ended() {
		return rpc.Empty{}, err
	}
	r.Leader, r.Status.Leader, r.Status.State = s.Network.Self(), s.ownName(), spec.Running
	r.Status.Term++
	if r, err = s.swapRecord(ctx, r); errors.Is(err, fsys.ErrConflict) {
		return rpc.Empty{}, nil
	} else if err != nil {
		return rpc.Empty{}, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return rpc.Empty{}, s.ctx.Err()
	}
	l := newLeader(s, r)
	if earlier := s.leaders[in.Job]; earlier != nil && earlier.term > l.term {
		return rpc.Empty{}, nil
	}
	s.leaders[in.Job] = l
	s.working.Go(func() {
		l.run(s.ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.leaders[in.Job] == l {
			delete(s.leaders, in.Job)
		}
	})
	return rpc.Empty{}, nil
}

// supervise keeps a leader on each active job of the catalog shards that this
// node leads. Each job has its own watcher, so a frozen leader delays no other.
func (s *Service) supervise() {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	watched := map[jobVersion]context.CancelFunc{}
	for pause(s.ctx, superviseInterval) {
		records, err := s.Files.Supervised()
		if err != nil {
			s.Logger.Warn("cannot list unfinished jobs", "error", err)
			continue
		}
		current := make(map[jobVersion]context.CancelFunc, len(records))
		for _, stored := range records {
			key := jobVersion{stored.Job, stored.Version}
			if current[key] = watched[key]; current[key] == nil {
				ctx, cancel := context.WithCancel(s.ctx)
				current[key] = cancel
				watchers.Go(func() { s.watch(ctx, stored) })
			}
			delete(watched, key)
		}
		for _, cancel := range watched {
			cancel()
		}
		watched = current
	}
}

type jobVersion struct {
	job     string
	version uint64
}

// watch looks after one version of a job's record.
func (s *Service) watch(ctx context.Context, stored fsys.Record) {
	r, err := decodeRecord(stored)
	if err != nil {
		s.Logger.Error("cannot supervise a job", "error", err)
		return
	}
	for heard := time.Now(); ; {
		err := error(spec.ErrNotLeader)
		if r.Leader != "" {
			callCtx, cancel := context.WithTimeout(ctx, max(superviseInterval, deposeAfter-time.Since(heard)))
			_, err = ping.Call(callCtx, s.Network.Peer(r.Leader), stored.Job)
			cancel()
		}
		switch {
		case err == nil:
			heard = time.Now()
		case !errors.Is(err, spec.ErrNotLeader) && time.Since(heard) < deposeAfter:
			err = nil
		case r.Status.State.Ended():
			err = s.release(ctx, r)
		default:
			err = s.advance(ctx, r)
		}
		if err != nil && ctx.Err() == nil {
			s.Logger.Debug("a job has no leader yet", "job", stored.Job, "error", err)
		}
		if !pause(ctx, superviseInterval) {
			return
		}
	}
}

// pause reports whether it waited the whole time.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
