package simulation

import (
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/election"
	"github.com/mrnode/mrnode/tasks/jobtracker"
	"github.com/mrnode/mrnode/tasks/spec"
)

// leader does the I/O of one term, as its namesake in package tasks does.
type leader struct {
	*process
	job     *job
	term    uint64
	record  record
	beganAt time.Duration
	tracker *jobtracker.Tracker
	held    map[heartbeatID]func(*spec.Orders)

	isConcluding, hasResigned bool
	// hasMissedCatalog makes it decline pings.
	hasMissedCatalog bool
}

type heartbeatID struct {
	node     placement.NodeID
	sequence uint64
}

func (p *process) acceptInvitation(j *job, term uint64, reply func(isSettled bool)) {
	p.claims[j]++
	end := func(isSettled bool) {
		p.claims[j]--
		reply(isSettled)
	}
	p.readRecord(j, func(r record, isRead bool) {
		seat, isOpen := r.Claim(p.node.id, term)
		if !isRead || !isOpen {
			end(isRead)
			return
		}
		if !p.core.Lead(p.clock(), j.stateBytes) {
			p.note("a node had no room to lead", p.node.id, j.ID)
			end(false)
			return
		}
		deposed := r.Leader
		r.Seat, r.claimedAt = seat, p.now
		p.swapRecord(j, r, func() { p.reach(claimWritten) }, func(r record, isWritten bool) {
			if other := p.leaders[j]; isWritten && (other == nil || other.term < r.Term) {
				p.lead(j, r, deposed)
			} else {
				p.core.Resign(p.clock(), j.stateBytes)
			}
			end(isWritten)
		})
		p.reach(claiming)
	})
	p.reach(invited)
}

func (p *process) lead(j *job, r record, deposed placement.NodeID) {
	l := &leader{process: p, job: j, term: r.Term, record: r, beganAt: p.now, held: map[heartbeatID]func(*spec.Orders){}}
	l.tracker = jobtracker.New(jobtracker.Config{Job: &j.Job, Splits: j.splits, Term: l.term, Deposed: deposed, Members: p.view()})
	p.leaders[j] = l
	l.tick()
	l.watchRecord()
	p.reach(offering)
}

func (l *leader) tick() {
	if l.hasResigned || l.isConcluding {
		return
	}
	l.tracker.SetMembers(l.now-l.beganAt, l.view())
	l.deliver(l.tracker.Tick(l.now - l.beganAt))
	for _, id := range l.tracker.Uninformed() {
		offer := spec.Offer{Job: l.job.Job, Leader: l.node.id, Term: l.term}
		tell(l.process, l.byID[id], func(p *process) { p.takeOffer(l.job, offer) })
	}
	l.after(spec.HeartbeatInterval, l.tick)
}

func (l *leader) watchRecord() {
	l.after(election.RecheckInterval, func() {
		if !l.hasResigned && !l.isConcluding {
			l.recheck(l.watchRecord)
		}
	})
}

// recheck reads the record again, and goes on unless the term has passed.
func (l *leader) recheck(goOn func()) {
	l.readRecord(l.job, func(r record, isRead bool) {
		if l.hasMissedCatalog = l.hasMissedCatalog || !isRead; isRead && r.version > l.record.version {
			l.record = r
		}
		if l.record.IsHeldIn(l.term) {
			goOn()
		} else {
			l.note("a leader found its term over", l.node.id, l.job.ID, l.term)
			l.resign()
		}
	})
}

func (p *process) takeHeartbeat(j *job, beat spec.Heartbeat, reply func(*spec.Orders)) {
	l := p.leaders[j]
	if l == nil || l.term != beat.Term {
		reply(nil)
		return
	}
	if beat.HasMore {
		p.note("a node had more to tell than one heartbeat holds")
	}
	l.held[heartbeatID{beat.Node, beat.Sequence}] = reply
	l.deliver(l.tracker.Heartbeat(l.now-l.beganAt, beat))
	if l.tracker.IsDecided() && !l.isConcluding {
		l.isConcluding = true
		verdict := l.tracker.Verdict()
		l.after(0, func() { l.conclude(verdict) })
		l.reach(decided)
	}
}

func (l *leader) deliver(answers []jobtracker.Answer) {
	for _, answer := range answers {
		id := heartbeatID{answer.Node, answer.Sequence}
		l.held[id](&answer.Orders)
		delete(l.held, id)
	}
}

func (l *leader) conclude(verdict jobtracker.Verdict) {
	if l.hasResigned {
		return
	}
	final := l.record
	if final.State, final.verdict, final.progress = spec.Succeeded, verdict, l.tracker.Progress(); verdict.Failure != "" {
		final.State = spec.Failed
	}
	if l.job.record.Term != l.term {
		l.note("a deposed leader tried to commit", l.node.id, l.job.ID, l.term)
	}
	l.swapRecord(l.job, final, func() {
		if now := l.job.record; now.Term != l.term || now.Leader != l.node.id || now.State.Ended() {
			l.violate("%s ended %s in term %d, over %v", l.node.id, l.job.ID, l.term, now.Seat)
		}
		l.job.tracker = l.tracker
		l.reach(commitWritten)
	}, func(written record, isWritten bool) {
		if isWritten {
			l.record = written
			l.after(0, l.resign)
			l.reach(committed)
		} else {
			l.recheck(func() { l.after(time.Second, func() { l.conclude(verdict) }) })
		}
	})
	l.reach(committing)
}

func (l *leader) resign() {
	if l.hasResigned {
		return
	}
	l.hasResigned = true
	leave := func() {
		if l.leaders[l.job] == l {
			delete(l.leaders, l.job)
		}
		l.core.Resign(l.clock(), l.job.stateBytes)
	}
	if !l.record.State.Ended() {
		leave()
		return
	}
	for _, n := range l.nodes {
		if n.seemsAlive {
			tell(l.process, n, func(p *process) { p.endJob(l.job) })
		}
	}
	l.release(l.job, l.record, leave)
}
