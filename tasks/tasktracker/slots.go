package tasktracker

import (
	"errors"

	"github.com/mrnode/mrnode/tasks/spec"
)

// slotsHeld counts the job's running tasks and those that it may ask for.
func (j *job) slotsHeld() int { return (j.running + j.granted + j.asked) * j.slotsPerTask }

func (t *Tracker) freeSlots() int {
	free := t.Slots
	for _, j := range t.jobs {
		free -= j.slotsHeld()
	}
	return free
}

// shareSlots grants each free slot to the job that has work and holds the
// fewest. It runs after every change, so no slot waits for a timer.
func (t *Tracker) shareSlots() {
	for free := t.freeSlots(); ; {
		next := t.neediest(spec.MapWork)
		if next == nil || !t.favoursMaps {
			next = t.neediest(spec.NoWork)
		}
		if next == nil {
			return
		}
		// Smaller tasks do not jump the queue, or a large one would never fit.
		if next.slotsPerTask > free {
			t.makeRoomForMap()
			return
		}
		free -= next.slotsPerTask
		next.granted++
		t.favoursMaps = false
		next.hurry()
	}
}

// neediest looks among the jobs with the given work, or with any for NoWork.
func (t *Tracker) neediest(only spec.Work) (best *job) {
	for _, j := range t.jobs {
		if j.work != spec.NoWork && (only == spec.NoWork || j.work == only) && (best == nil || j.slotsHeld() < best.slotsHeld()) {
			best = j
		}
	}
	return best
}

// hurry sends the job's next heartbeat now. One that offers slots is answered
// at once anyway, and its answer must not be lost.
func (j *job) hurry() {
	if j.asked == 0 {
		j.interrupt()
	}
}

var errPreempted = errors.New("stopped to make room for a map")

// makeRoomForMap stops the youngest reducer if the node is full of reducers
// that wait for maps, since those maps may have nowhere else to run.
func (t *Tracker) makeRoomForMap() {
	if t.neediest(spec.MapWork) == nil {
		return
	}
	var youngest *attempt
	for _, j := range t.jobs {
		if j.granted+j.asked > 0 || j.running > 0 && len(j.fetchable) == j.spec.Maps {
			return
		}
		for _, a := range j.attempts {
			if a.report.Outcome != spec.AttemptRunning {
				continue
			}
			if a.awaiting == 0 || a.ctx.Err() != nil {
				return
			}
			if youngest == nil || a.serial > youngest.serial {
				youngest = a
			}
		}
	}
	t.favoursMaps = true
	if youngest != nil {
		youngest.stop(errPreempted)
	}
}
