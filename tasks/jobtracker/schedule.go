package jobtracker

import (
	"slices"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/spec"
)

// queue holds tasks that were pending when they were added; the last is next.
type queue []*task

// maxPassedOver bounds a search. Tasks passed over are about to be taken by
// other nodes, which then brings later ones into view.
const maxPassedOver = 64

// find returns the first pending task that suits, and drops stale ones on the way.
func (q *queue) find(suits func(*task) bool) *task {
	if q == nil {
		return nil
	}
	for i, passed := len(*q)-1, 0; i >= 0 && passed < maxPassedOver; i-- {
		switch task := (*q)[i]; {
		case task.state != pending:
			*q = slices.Delete(*q, i, i+1)
		case suits(task):
			return task
		default:
			passed++
		}
	}
	return nil
}

func push[K comparable](queues map[K]*queue, key K, task *task) {
	if queues[key] == nil {
		queues[key] = &queue{}
	}
	*queues[key] = append(*queues[key], task)
}

func (t *Tracker) enqueue(task *task) {
	p := &t.phases[task.kind]
	p.queue = append(p.queue, task)
	if task.kind != spec.Map {
		return
	}
	for _, holder := range t.splits[task.index].Holders {
		push(t.onNode, holder, task)
		push(t.inZone, t.node(holder).Zone, task)
	}
}

// Orders answers a heartbeat that Heartbeat has taken in.
func (t *Tracker) Orders(beat spec.Heartbeat) (orders spec.Orders, isNews bool) {
	n := t.node(beat.Node)
	if n.boot != beat.Boot || n.sequence != beat.Sequence {
		return spec.Orders{Work: beat.Work}, true
	}
	for _, report := range beat.Attempts {
		if report.Outcome == spec.AttemptRunning && !report.IsStopping && n.running[report.ID] == nil {
			orders.Stop = append(orders.Stop, report.ID)
		}
	}
	next := t.nextFor(n)
	for size := int64(0); next != nil && len(orders.Start) < beat.Slots && size < maxAssignedBytes; next = t.nextFor(n) {
		assignment := t.assign(next, n)
		orders.Start = append(orders.Start, assignment)
		for _, piece := range assignment.Split.Pieces {
			size += piece.DescriptionBytes()
		}
	}
	if len(orders.Start) < beat.Slots {
		n.isBusy = false
	}
	if next != nil {
		orders.Work = []spec.Work{spec.MapWork, spec.ReduceWork}[next.kind]
	}
	if known := beat.KnownOutputs; uint(known) < uint(len(t.outputs)) && runsReduce(n) {
		orders.Outputs = t.outputs[known:min(len(t.outputs), known+maxOutputsPerOrder)]
	}
	return orders, beat.Slots > 0 || beat.HasMore || orders.Work != beat.Work || len(orders.Stop) > 0 || len(orders.Outputs) > 0
}

func runsReduce(n *node) bool {
	for id := range n.running {
		if id.Kind == spec.Reduce {
			return true
		}
	}
	return false
}

func (t *Tracker) assign(task *task, n *node) spec.Assignment {
	t.serial++
	assignment := spec.Assignment{ID: spec.AttemptID{Kind: task.kind, Task: task.index, Term: t.term, Serial: t.serial}}
	if task.kind == spec.Map {
		assignment.Split = t.splits[task.index]
	}
	t.notice(n, assignment.ID)
	t.move(task, running, n, spec.Report{ID: assignment.ID})
	return assignment
}

// nextFor picks a node's next task: a split that it holds, else one in its zone
// or anywhere whose holders are all busy or silent. Reducers wait until no map
// is unassigned, so that they cannot take the slots that maps need.
func (t *Tracker) nextFor(n *node) *task {
	if t.failure != "" || !n.inTouch || t.isTakingStock() {
		return nil
	}
	mayRun := func(task *task) bool { return t.mayRun(task, n) }
	if t.phases[spec.Map].counts[pending] == 0 {
		return t.phases[spec.Reduce].queue.find(mayRun)
	}
	if local := t.onNode[n.ID].find(mayRun); local != nil {
		return local
	}
	mayTake := func(task *task) bool {
		return mayRun(task) && !slices.ContainsFunc(t.splits[task.index].Holders, func(id placement.NodeID) bool {
			holder := t.nodes[id]
			return holder != n && t.isPresent(holder) && !holder.isBusy && t.mayRun(task, holder)
		})
	}
	if near := t.inZone[n.Zone].find(mayTake); near != nil {
		return near
	}
	return t.phases[spec.Map].queue.find(mayTake)
}

// isPresent is true too for a live node whose first heartbeat is still on its way.
func (t *Tracker) isPresent(n *node) bool {
	return (n.Alive || n.inTouch) && t.now-n.heardAt <= patience
}

// mayRun keeps a task off the nodes where it has failed, while another is there to try.
func (t *Tracker) mayRun(task *task, n *node) bool {
	if !slices.Contains(task.failedOn, n.ID) {
		return true
	}
	for _, other := range t.nodes {
		if t.isPresent(other) && !slices.Contains(task.failedOn, other.ID) {
			return false
		}
	}
	return true
}

// isTakingStock holds a new leader back until it knows what earlier terms have done.
func (t *Tracker) isTakingStock() bool {
	if t.term == 1 || t.now > lostAfter {
		return false
	}
	for _, n := range t.nodes {
		if n.Alive && !n.inTouch && t.now <= patience || n.inTouch && n.hasMore {
			return true
		}
	}
	return false
}

func (t *Tracker) localityOf(n *node, split spec.Split) spec.Counter {
	switch {
	case slices.Contains(split.Holders, n.ID):
		return spec.DataLocalMaps
	case slices.ContainsFunc(split.Holders, func(id placement.NodeID) bool { return t.nodes[id].Zone == n.Zone }):
		return spec.ZoneLocalMaps
	}
	return spec.OtherLocalMaps
}
