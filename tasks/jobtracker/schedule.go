package jobtracker

import (
	"slices"

	"github.com/mrnode/mrnode/tasks/spec"
)

// queue holds tasks that needed an attempt when they were added; the last is next.
type queue []*task

// maxPassedOver bounds a search. Tasks passed over are about to be taken by
// other nodes, which then brings later ones into view.
const maxPassedOver = 64

// find returns the first task that suits, and drops on the way those that are no longer due.
func (q *queue) find(isDue, suits func(*task) bool) *task {
	if q == nil {
		return nil
	}
	for i, passed := len(*q)-1, 0; i >= 0 && passed < maxPassedOver; i-- {
		switch task := (*q)[i]; {
		case !isDue(task):
			*q = slices.Delete(*q, i, i+1)
		case suits(task):
			return task
		default:
			passed++
		}
	}
	return nil
}

func isPending(task *task) bool { return task.state == pending }

func (t *Tracker) enqueue(task *task) {
	p := &t.phases[task.kind]
	p.queue = append(p.queue, task)
	if task.kind == spec.Map {
		t.enqueueNearInput(task)
	}
}

// nextFor picks a node's next task. Reducers wait until no map is unassigned,
// so that they cannot take the slots that maps need.
func (t *Tracker) nextFor(n *node) (*task, spec.Work) {
	if t.IsDecided() || t.owingStock > 0 || !n.inTouch || n.standing != t.bestStanding() {
		return nil, spec.NoWork
	}
	maps, reduces := &t.phases[spec.Map], &t.phases[spec.Reduce]
	var next *task
	work := spec.ReadyWork
	if maps.counts[pending] > 0 {
		next = t.nextMapFor(n)
	} else if next = t.stragglerFor(n, maps); next == nil && maps.counts[done] >= t.Job.Settings.SlowStart.Of(len(maps.tasks)) {
		next = reduces.queue.find(isPending, func(task *task) bool { return t.mayRun(task, n) })
		if !maps.isDone() {
			work = spec.EarlyWork
		} else if next == nil {
			next = t.stragglerFor(n, reduces)
		}
	}
	if next == nil {
		return nil, spec.NoWork
	}
	return next, work
}

func (t *Tracker) assign(task *task, n *node) spec.Assignment {
	id := spec.AttemptID{Kind: task.kind, Task: task.index, Term: t.Term, Serial: len(t.history) + 1}
	assignment := spec.Assignment{ID: id, Earlier: task.launches}
	if task.kind == spec.Map {
		assignment.Split = t.Splits[task.index]
	}
	a := t.notice(id, n, t.now)
	if a.isSpeculative = task.state == running; a.isSpeculative {
		task.hasHadTwin = true
		t.counters.raise(spec.SpeculativeAttempts)
	}
	t.run(a)
	return assignment
}
