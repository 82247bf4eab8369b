package slots

import (
	"slices"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

// preemptAfter lets short tasks end, and idle nodes take the work, before a
// reducer loses what it has fetched.
const preemptAfter = spec.HeartbeatInterval

// Preempted is why a reducer was lost, if it gave way to a task that could run.
const Preempted = "stopped to make room for a task that need not wait"

// share grants the free slots. It runs after every change, so no slot waits for a timer.
func (n *Node) share(now time.Duration) {
	n.charge(now)
	n.startAttempts()
	n.recount()
	for {
		work := spec.ReadyWork
		j := n.neediest(work)
		if j == nil {
			work = spec.EarlyWork
			j = n.neediest(work)
		}
		// Smaller tasks do not jump the queue, or a large one would never fit.
		if j == nil || j.need() > n.free && (work != spec.ReadyWork || !n.mayBorrow(j)) {
			return
		}
		n.advance()
		j.queue.advance()
		j.granted, j.hungrySince = j.granted+1, now
		n.take(j, j.need())
		j.hurry()
	}
}

func (n *Node) charge(now time.Duration) {
	seconds := (now - n.now).Seconds()
	n.now = now
	for _, q := range n.queues {
		if q.held > 0 {
			q.usage += seconds * float64(q.held) / float64(q.weight)
			for _, j := range q.jobs {
				j.usage += seconds * float64(j.held)
			}
		}
	}
}

// recount leaves waiting reducers out of their job's share: they took slots that
// nobody wanted, and must not keep the job from running the maps that they wait for.
func (n *Node) recount() {
	n.free = n.capacity()
	for _, q := range n.queues {
		q.held = 0
		for _, j := range q.jobs {
			j.held, j.waiting = 0, 0
			n.take(j, (j.granted+j.asked)*j.need())
		}
	}
	for _, a := range n.attempts {
		if j := a.job; a.isWaiting() {
			j.waiting, n.free = j.waiting+j.slotsPerTask, n.free-j.slotsPerTask
		} else {
			n.take(j, j.slotsPerTask)
		}
	}
}

func (n *Node) take(j *Job, slots int) {
	j.held += slots
	j.queue.held += slots
	n.free -= slots
}

// neediest returns the job that is next among those with such work, if any.
func (n *Node) neediest(work spec.Work) *Job {
	hasWork := func(j *Job) bool { return j.work == work }
	q := chooseAmong(&n.fairness, n.queues, n.free, func(q *queue) (*account, bool) { return &q.account, slices.ContainsFunc(q.jobs, hasWork) })
	if q == nil {
		return nil
	}
	return chooseAmong(&q.fairness, q.jobs, n.free, func(j *Job) (*account, bool) { return &j.account, hasWork(j) })
}

func (n *Node) hasReadyWorkBesides(j *Job) bool {
	return slices.ContainsFunc(n.queues, func(q *queue) bool {
		return slices.ContainsFunc(q.jobs, func(other *Job) bool { return other != j && other.work == spec.ReadyWork })
	})
}

// mayBorrow lets a job ask for a task against the slots of waiting reducers.
// They are stopped only if it gets one: every node is told of ready work, and
// most find it gone when they ask.
func (n *Node) mayBorrow(j *Job) bool {
	if n.now-j.hungrySince < preemptAfter || j.granted+j.asked > 0 {
		return false
	}
	room := n.free
	for _, a := range n.attempts {
		// A job that has a slot at work takes more only from one that has more.
		if other := a.job; a.isWaiting() && (j.held == 0 || other.held+other.waiting > j.held+j.need()) {
			room += other.slotsPerTask
		}
	}
	return room >= j.need()
}

// startAttempts starts the assigned attempts, as soon as there is room for each.
func (n *Node) startAttempts() {
	for {
		i := slices.IndexFunc(n.attempts, func(a *Attempt) bool { return !a.isStarted })
		if i < 0 {
			return
		}
		next, room, leaving, waiting := n.attempts[i], n.capacity(), 0, 0
		for _, a := range n.attempts[:i] {
			if room -= a.job.slotsPerTask; a.report.IsStopping {
				leaving += a.job.slotsPerTask
			} else if a.isWaiting() {
				waiting += a.job.slotsPerTask
			}
		}
		switch missing := next.job.need() - room; {
		case missing <= 0:
			next.isStarted, next.report.Began = true, n.now
			next.job.driver.Start(next)
		case missing <= leaving+waiting:
			n.preempt(missing - leaving)
			return
		default:
			next.stop(n.now, "the slot that it was meant for did not come free")
		}
	}
}

// preempt stops the youngest waiting reducers, which have fetched the least.
func (n *Node) preempt(slots int) {
	for _, a := range slices.Backward(n.attempts) {
		if slots > 0 && a.isWaiting() {
			slots -= a.job.slotsPerTask
			a.stop(n.now, Preempted)
		}
	}
}
