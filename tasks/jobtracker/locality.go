package jobtracker

import (
	"slices"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	// maxLocalityWait bounds how long a free slot leaves a map to a busy holder.
	maxLocalityWait = 3 * time.Second
	// planningPasses even out what one greedy pass leaves; more gain next to nothing.
	planningPasses = 4
)

// planHomes gives each map to one of its holders, so that all nodes have equally
// many for each slot. Without a plan, nodes take each other's only choices.
func (t *Tracker) planHomes() {
	loads := map[*node]int{}
	isLighter := func(a, b *node) bool { return (loads[a]+1)*max(1, b.Slots) < (loads[b]+1)*max(1, a.Slots) }
	maps := t.phases[spec.Map].tasks
	for i, split := range t.Splits {
		maps[i].holders = make([]*node, len(split.Holders))
		for k, id := range split.Holders {
			maps[i].holders[k] = t.node(id)
		}
	}
	for range planningPasses {
		for i := range maps {
			task := &maps[i]
			before := task.home
			loads[before]--
			task.home = nil
			for _, holder := range task.holders {
				// On a tie the map moves on, which may make room for a later one.
				if holder.standing == trusted && (task.home == nil || isLighter(holder, task.home) || task.home == before && !isLighter(before, holder)) {
					task.home = holder
				}
			}
			loads[task.home]++
		}
	}
}

func (t *Tracker) enqueueNearInput(task *task) {
	if task.home != nil {
		task.home.planned = append(task.home.planned, task)
	}
	for _, holder := range task.holders {
		holder.held = append(holder.held, task)
		t.touch(holder)
		zone := t.inZone[holder.Zone]
		if zone == nil {
			zone = &queue{}
			t.inZone[holder.Zone] = zone
		}
		if len(*zone) == 0 || (*zone)[len(*zone)-1] != task {
			*zone = append(*zone, task)
		}
	}
}

// nextMapFor picks a split that the node holds, else one in its zone or anywhere
// that no holder is about to take.
func (t *Tracker) nextMapFor(n *node) *task {
	mayRun := func(task *task) bool { return t.mayRun(task, n) }
	if planned := n.planned.find(isPending, mayRun); planned != nil {
		return planned
	}
	if held := n.held.find(isPending, mayRun); held != nil {
		return held
	}
	// A node that has just run out of its own data leaves the rest to the
	// holders for as long as a map takes, in which each of their slots comes free.
	maps := &t.phases[spec.Map]
	isPatient := n.hasRunLocal && t.now-n.localAt < min(maps.meanElapsed(), maxLocalityWait)
	mayTake := func(task *task) bool {
		return mayRun(task) && !slices.ContainsFunc(task.holders, func(holder *node) bool {
			return holder != n && (!holder.isBusy || isPatient) && t.mayRun(task, holder)
		})
	}
	if near := t.inZone[n.Zone].find(isPending, mayTake); near != nil {
		return near
	}
	return maps.queue.find(isPending, mayTake)
}

func (t *Tracker) noteLocalWork(a *attempt) {
	if a.locality == spec.DataLocal {
		a.node.hasRunLocal, a.node.localAt = true, t.now
	}
}

func (task *task) localityOn(n *node) spec.Locality {
	switch {
	case slices.Contains(task.holders, n):
		return spec.DataLocal
	case slices.ContainsFunc(task.holders, func(holder *node) bool { return holder.Zone == n.Zone }):
		return spec.ZoneLocal
	}
	return spec.Remote
}
