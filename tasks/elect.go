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
	"github.com/mrnode/mrnode/tasks/election"
	"github.com/mrnode/mrnode/tasks/jobtracker"
	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	// superviseInterval is how soon a node notices the jobs of a shard that it has come to lead.
	superviseInterval = 200 * time.Millisecond
	// maxLeaderships are kept in a job's record.
	maxLeaderships = 20
)

func (r record) seat() election.Seat {
	return election.Seat{Leader: r.Leader, Term: r.Status.Term, State: r.Status.State}
}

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
	var err error
	for _, candidate := range r.seat().Candidates(r.Status.ID, live) {
		callCtx, cancel := context.WithTimeout(ctx, election.InviteTimeout)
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
	if l := s.leaders[job]; s.claims[job] == 0 && (l == nil || l.isCutOff.Load()) {
		return rpc.Empty{}, spec.ErrNotLeader
	}
	return rpc.Empty{}, nil
}

func (s *Service) acceptInvitation(ctx context.Context, in invitation) (rpc.Empty, error) {
	defer s.claim(in.Job)()
	r, err := s.readRecord(ctx, in.Job)
	seat, isOpen := r.seat().Claim(s.Network.Self(), in.Term)
	if err != nil || !isOpen {
		return rpc.Empty{}, err
	}
	resign, hasRoom := s.tracker.Lead(r.stateBytes())
	if !hasRoom {
		return rpc.Empty{}, errors.New("the jobs that this node leads take half of its memory")
	}
	deposed := r.Leader
	r.Leader, r.Status.Leader, r.Status.Term, r.Status.State = seat.Leader, s.ownName(), seat.Term, seat.State
	earlier := r.Status.Leaders[max(0, len(r.Status.Leaders)-maxLeaderships+1):]
	r.Status.Leaders = append(slices.Clip(earlier), spec.Leadership{Node: r.Status.Leader, Term: seat.Term, Since: time.Now()})
	if r, err = s.swapRecord(ctx, r); err != nil || !s.startLeader(newLeader(s, r, deposed), resign) {
		resign()
	}
	if errors.Is(err, fsys.ErrConflict) {
		err = nil
	}
	return rpc.Empty{}, err
}

func (r record) stateBytes() int64 {
	if r.Plan == nil {
		return 0
	}
	return jobtracker.StateBytes(r.Status.Maps.Total+r.Status.Reduces.Total, r.Plan.Size)
}

func (s *Service) startLeader(l *leader, resign func()) (isStarted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.leaders[l.job]; s.ctx.Err() != nil || other != nil && other.term > l.term {
		return false
	}
	s.leaders[l.job] = l
	s.working.Go(func() {
		defer resign()
		l.run(s.ctx)
		var attempts []spec.Attempt
		if l.record.Status.State.Ended() {
			attempts = l.attempts(maxListedAttempts)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.past.remember(l.job, attempts); s.leaders[l.job] == l {
			delete(s.leaders, l.job)
		}
	})
	return true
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
	began, age := time.Now(), time.Duration(0)
	if claims := r.Status.Leaders; len(claims) > 0 {
		age = began.Sub(claims[len(claims)-1].Since)
	}
	for watch := election.NewWatch(r.seat(), age); ; {
		var err error
		reply := s.pingLeader(ctx, r, watch.PingTimeout(time.Since(began)))
		if ctx.Err() != nil {
			return
		}
		switch watch.Next(time.Since(began), reply) {
		case election.Release:
			err = s.release(ctx, r)
		case election.Elect:
			err = s.advance(ctx, r)
		}
		if err != nil && ctx.Err() == nil {
			s.Logger.Debug("a job has no leader yet", "job", stored.Job, "error", err)
		}
		if !pause(ctx, election.PingInterval) {
			return
		}
	}
}

func (s *Service) pingLeader(ctx context.Context, r record, timeout time.Duration) election.Reply {
	if r.Leader == "" {
		return election.Declined
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch _, err := ping.Call(ctx, s.Network.Peer(r.Leader), r.Status.ID); {
	case err == nil:
		return election.Answered
	case errors.Is(err, spec.ErrNotLeader):
		return election.Declined
	}
	return election.Silent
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
