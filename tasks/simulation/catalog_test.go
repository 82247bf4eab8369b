package simulation

import (
	"fmt"
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/election"
	"github.com/mrnode/mrnode/tasks/jobtracker"
	"github.com/mrnode/mrnode/tasks/spec"
)

const catalogTimeout = time.Second

type record struct {
	election.Seat
	version    int
	claimedAt  time.Duration
	isReleased bool
	// These are written with the end.
	verdict  jobtracker.Verdict
	progress spec.Progress
}

// job is what the world knows of one: its plan, its record, and the truth about its attempts.
type job struct {
	spec.Job
	splits                         []spec.Split
	mapTime, fetchTime, reduceTime time.Duration
	slotsPerTask                   int
	stateBytes                     int64
	// A doomed job has a task that always fails.
	hasRandomKeys, isDoomed bool

	record     record
	endedAt    time.Duration
	supervisor *node
	watcher    *watcher

	assigned map[spec.AttemptID]bool
	// failures counts by kind and task.
	failures map[spec.AttemptID]int
	// tracker is that of the term that ended the job.
	tracker *jobtracker.Tracker
}

// newJob has equal splits, each on three nodes, and no reducers if it is map-only.
func (w *world) newJob(maps, reducers int, taskTime time.Duration) *job {
	j := &job{
		Job: spec.Job{
			ID: fmt.Sprint("job", len(w.jobs)), Maps: maps, Shape: spec.Shape{MapOnly: reducers == 0},
			Request: spec.Request{Settings: spec.Settings{Reducers: reducers}.WithDefaults()},
		},
		splits: make([]spec.Split, maps), mapTime: taskTime, reduceTime: taskTime, slotsPerTask: 1,
		stateBytes: jobtracker.StateBytes(maps+reducers, 0), record: record{Seat: election.Seat{State: spec.Queued}},
		assigned: map[spec.AttemptID]bool{}, failures: map[spec.AttemptID]int{},
	}
	piece := []spec.Piece{{End: 100}}
	for i := range j.splits {
		holders := map[*node]bool{}
		for j.splits[i].Pieces = piece; len(holders) < min(3, len(w.nodes)); {
			if n := w.anyNode(); !holders[n] {
				holders[n], j.splits[i].Holders = true, append(j.splits[i].Holders, n.id)
			}
		}
	}
	w.jobs = append(w.jobs, j)
	w.unfinished++
	return j
}

func (w *world) anyNode() *node { return w.nodes[w.IntN(len(w.nodes))] }

// submit starts where the real submission ends: the plan is stored.
func (w *world) submit(j *job) {
	p := w.anyNode().process
	j.supervisor = w.anyNode()
	p.do(func() { p.elect(j, j.record, func() {}) })
	w.after(election.PingInterval/2, func() { w.supervise(j) })
}

func (p *process) readRecord(j *job, done func(r record, isRead bool)) {
	call(p, nil, catalogTimeout, func(reply func(record)) { reply(j.record) }, done)
}

// swapRecord is the catalog's compare-and-swap. Its caller may not learn that it happened.
func (p *process) swapRecord(j *job, r record, onWritten func(), done func(written record, isWritten bool)) {
	call(p, nil, catalogTimeout, func(reply func(*record)) {
		if r.version != j.record.version {
			p.note("a write came too late", p.node.id, j.ID, r.Seat)
			reply(nil)
			return
		}
		written := r
		written.version++
		onWritten()
		p.write(j, written)
		reply(&written)
	}, func(written *record, _ bool) {
		if written == nil {
			done(r, false)
		} else {
			done(*written, true)
		}
	})
}

func (w *world) write(j *job, r record) {
	old := j.record
	if old.State.Ended() && r.Seat != old.Seat || r.Term < old.Term {
		w.violate("%s went from %v to %v", j.ID, old.Seat, r.Seat)
	}
	w.note("written", j.ID, r.Seat)
	if j.record = r; r.State.Ended() && !old.State.Ended() {
		j.endedAt = w.now
		w.checkEnd(j)
	}
	if r.isReleased && !old.isReleased {
		w.unfinished--
	}
}

// supervise moves a job's shard off a node that does not answer, as Raft would,
// and keeps a watcher on the record's present version. Old ones may linger.
func (w *world) supervise(j *job) {
	delay := election.PingInterval / 2
	switch p := j.supervisor.process; {
	case j.record.isReleased:
		return
	case !j.supervisor.isHealthy():
		j.supervisor, delay = w.anyNode(), w.between(time.Second, 2*time.Second)
	case j.watcher == nil || j.watcher.process != p || j.watcher.record.version != j.record.version:
		j.watcher = &watcher{process: p, job: j, record: j.record, beganAt: w.now, watch: election.NewWatch(j.record.Seat, w.now-j.record.claimedAt)}
		j.watcher.ping()
	}
	w.after(delay, func() { w.supervise(j) })
}

type watcher struct {
	*process
	job     *job
	record  record
	beganAt time.Duration
	watch   *election.Watch
}

func (s *watcher) ping() {
	if s.record.Leader == "" {
		s.act(election.Declined)
		return
	}
	to := s.byID[s.record.Leader]
	call(s.process, to, s.watch.PingTimeout(s.now-s.beganAt), func(reply func(election.Reply)) {
		if l := to.process.leaders[s.job]; to.process.claims[s.job] > 0 || l != nil && !l.hasMissedCatalog {
			reply(election.Answered)
		} else {
			reply(election.Declined)
		}
	}, func(reply election.Reply, isAnswered bool) {
		if !isAnswered {
			reply = election.Silent
		}
		s.act(reply)
	})
}

func (s *watcher) act(reply election.Reply) {
	again := func() {
		s.after(election.PingInterval, func() {
			if s.node.isCutOff || s.job.watcher == s && s.record.version == s.job.record.version {
				s.ping()
			} else if s.job.watcher == s {
				s.job.watcher = nil
			}
		})
	}
	switch s.watch.Next(s.now-s.beganAt, reply) {
	case election.Elect:
		s.elect(s.job, s.record, again)
	case election.Release:
		s.note("a supervisor released a job", s.job.ID)
		s.release(s.job, s.record, again)
	default:
		again()
	}
}

func (p *process) release(j *job, r record, done func()) {
	r.isReleased = true
	p.swapRecord(j, r, func() {}, func(record, bool) { done() })
}

func (p *process) elect(j *job, r record, done func()) {
	var live []placement.Node
	for _, n := range p.nodes {
		if n.seemsAlive || n == p.node {
			live = append(live, placement.Node{ID: n.id, Zone: n.zone, Weight: 1})
		}
	}
	p.invite(j, r.Term, r.Candidates(j.ID, live), done)
}

func (p *process) invite(j *job, term uint64, candidates []placement.NodeID, done func()) {
	if len(candidates) == 0 {
		done()
		return
	}
	to := p.byID[candidates[0]]
	call(p, to, election.InviteTimeout, func(reply func(bool)) { to.process.acceptInvitation(j, term, reply) }, func(isSettled, _ bool) {
		if isSettled {
			done()
		} else {
			p.invite(j, term, candidates[1:], done)
		}
	})
	p.reach(inviting)
}
