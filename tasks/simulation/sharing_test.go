package simulation

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/spec"
)

// newCalmWorld has no faults but those that its test makes.
func newCalmWorld(t testing.TB, seed uint64, nodes, slots int) *world {
	w := newWorld(seed)
	for range nodes {
		w.addNode(slots)
	}
	t.Cleanup(func() {
		if len(w.violations) > 0 {
			t.Errorf("seed %d: %s", seed, strings.Join(w.violations, "\n"))
		}
	})
	return w
}

func (w *world) start(maps, reducers int, taskTime time.Duration) *job {
	j := w.newJob(maps, reducers, taskTime)
	w.after(0, func() { w.submit(j) }) // later, so that the test may change it first
	return j
}

func (j *job) count(counter spec.Counter) int { return int(j.record.progress.Counters.Get(counter)) }

func (w *world) runsOf(j *job) []*run {
	return slices.DeleteFunc(slices.Clone(w.started), func(r *run) bool { return r.job != j })
}

func (w *world) slotSeconds(j *job) (sum float64) {
	for _, r := range w.runsOf(j) {
		if r.isOver {
			sum += (r.endAt - r.beganAt).Seconds()
		}
	}
	return sum
}

func TestQueuesShareByWeightAndJobsEqually(t *testing.T) {
	for _, slots := range []int{1, 2, 3, 8} {
		w := newCalmWorld(t, 1, 2, slots)
		// The tasks' lengths must not matter, nor how many jobs a queue has.
		heavy, short, long := w.start(5000, 1, time.Second), w.start(5000, 1, 300*time.Millisecond), w.start(5000, 1, 2*time.Second)
		heavy.Share = spec.QueueShare{Name: "heavy", Weight: 3}
		w.runFor(5 * time.Minute)
		all := 2 * float64(slots) * w.now.Seconds()
		for j, want := range map[*job]float64{heavy: 0.75, short: 0.125, long: 0.125} {
			if got := w.slotSeconds(j) / all; math.Abs(got-want) > 0.02 {
				t.Errorf("on %d slots, %s got %.3f of the time, want %.3f", slots, j.ID, got, want)
			}
		}
	}
}

func TestASmallJobGetsTheNextFreeSlot(t *testing.T) {
	for seed := range uint64(20) {
		w := newCalmWorld(t, seed, 1+int(seed%2), 1+int(seed%5))
		w.start(1000, 4, 10*time.Second)
		w.start(1000, 4, 10*time.Second)
		w.runFor(w.between(30*time.Second, time.Minute)) // both have had a turn
		small, before := w.start(1, 0, time.Second), len(w.started)
		w.runFor(10 * time.Millisecond)
		if w.runUntil(time.Hour, func() bool { return len(w.started) > before }); w.started[before].job != small {
			t.Errorf("seed %d: the next slot went to %s", seed, w.started[before].job.ID)
		}
	}
}

func TestASmallJobTakesOneWaitingReducersSlot(t *testing.T) {
	w := newCalmWorld(t, 1, 20, 2)
	huge := w.start(1, 39, time.Hour)
	w.runFor(time.Second)
	if len(w.started) != 40 {
		t.Fatalf("%d tasks have started", len(w.started))
	}
	small := w.start(1, 0, 100*time.Millisecond)
	if w.runFor(time.Second); small.record.State != spec.Succeeded {
		t.Errorf("the small job is %s", small.record.State)
	}
	if again := len(w.runsOf(huge)) - 40; again != 1 {
		t.Errorf("%d reducers had to start again", again)
	}
}

func TestNoMixOfJobsDeadlocksOneSlot(t *testing.T) {
	for seed := range uint64(50) {
		w := newCalmWorld(t, seed, 1, 1)
		w.calmAt, w.corruption = 20*time.Second, 0.3 // reducers then wait for maps that have no slot
		for range 6 {
			w.start(1+w.IntN(5), w.IntN(4), w.between(time.Millisecond, time.Second)).Share.Name = fmt.Sprint(w.IntN(2))
		}
		if w.finish(); w.seen["a job succeeded"] != 6 {
			t.Errorf("seed %d: %v", seed, w.seen)
		}
	}
}

func TestAHealthyJobIsLocalAndRunsEachTaskOnce(t *testing.T) {
	for _, maps := range []int{12, 20, 60, 200} {
		const seeds = 20
		local := 0
		for seed := range uint64(seeds) {
			w := newCalmWorld(t, seed, 6, 2)
			j := w.start(maps, 6, []time.Duration{50 * time.Millisecond, 2 * time.Second, 10 * time.Second}[seed%3])
			w.finish()
			if local += j.count(spec.DataLocalMaps); len(w.started) != maps+6 {
				t.Errorf("seed %d: %d attempts for %d tasks", seed, len(w.started), maps+6)
			}
			if phases := j.record.progress; maps > 12 && !phases.Reduces.Began.Before(phases.Maps.Ended) {
				t.Errorf("seed %d: no reducer began while maps ran", seed)
			}
		}
		share := float64(local) / float64(seeds*maps)
		if t.Logf("%d maps: %.1f%% local", maps, 100*share); share < 0.95 {
			t.Fail()
		}
	}
}

func TestASlowOrBadNodeCostsLittle(t *testing.T) {
	for seed := range uint64(20) {
		w := newCalmWorld(t, seed, 5, 2)
		w.nodes[0].slowness = 100
		w.nodes[1].isBad, w.nodes[1].slowness = true, 0.001
		j := w.start(60, 10, time.Second)
		w.finish()
		failures := j.count(spec.FailedMaps) + j.count(spec.FailedReduces)
		if j.record.State != spec.Succeeded || j.endedAt > 30*time.Second || failures > 4 || fmt.Sprint(j.record.progress.Avoided) != "[n1]" {
			t.Errorf("seed %d: %s after %v and %d failures, avoiding %v", seed, j.record.State, j.endedAt, failures, j.record.progress.Avoided)
		}
	}
}

func TestANewLeaderRunsAgainOnlyWhatTheOldOneRan(t *testing.T) {
	for seed := range uint64(60) {
		w := newCalmWorld(t, seed, 4, 2)
		j := w.start(40, 4, time.Second)
		w.runFor(w.between(time.Second, 4*time.Second))
		old := w.byID[j.record.Leader]
		if seed%2 == 0 {
			j.supervisor = old
		}
		struckAt := w.now
		w.befall(old, accidents[seed%3], time.Hour)
		w.runUntil(time.Hour, func() bool { return j.record.State.Ended() })
		runs := map[spec.AttemptID]int{}
		for _, r := range w.started {
			task := spec.AttemptID{Kind: r.attempt.ID.Kind, Task: r.attempt.ID.Task}
			if r.node != old && task.Kind == spec.Map {
				if runs[task]++; runs[task] > 1 {
					t.Errorf("seed %d: map %d ran twice on healthy nodes", seed, task.Task)
				}
			}
		}
		if took := j.record.claimedAt - struckAt; j.record.State != spec.Succeeded || j.record.Term != 2 || took > 5*time.Second {
			t.Errorf("seed %d: %+v, claimed after %v", seed, j.record.Seat, took)
		}
	}
}

func TestManyJobsFinishAndTheirLeadersSpread(t *testing.T) {
	w := newCalmWorld(t, 1, 5, 2)
	for range 200 {
		w.start(3, 2, 20*time.Millisecond)
	}
	w.finish()
	led := map[placement.NodeID]int{}
	for _, j := range w.jobs {
		led[j.record.Leader]++
	}
	for _, n := range w.nodes {
		if led[n.id] < 25 || w.seen["a job succeeded"] != 200 {
			t.Fatalf("%d succeeded, led by %v", w.seen["a job succeeded"], led)
		}
	}
}

func TestALeadersStateTakesItsNodesSlots(t *testing.T) {
	w := newCalmWorld(t, 1, 1, 4)
	first := w.start(100, 1, time.Second)
	first.stateBytes = 2 * slotBytes
	w.runFor(100 * time.Millisecond)
	second := w.start(1, 1, time.Second)
	if w.runFor(10 * time.Second); w.nodes[0].process.usedSlots != 2 || second.record.State != spec.Queued {
		t.Errorf("%d slots are in use, and the second job is %s", w.nodes[0].process.usedSlots, second.record.State)
	}
	if w.finish(); second.record.State != spec.Succeeded {
		t.Errorf("the second job is %s", second.record.State)
	}
}

func TestAMapThatFinishedOnAHealthyNodeNeverRunsAgain(t *testing.T) {
	failedFetches := 0
	for seed := range uint64(200) {
		w := newCalmWorld(t, seed, 4, 2)
		j := w.start(14, 6, time.Second)
		j.fetchTime, j.reduceTime, j.Settings.SpeculateMaps = 2*time.Second, 20*time.Second, spec.Off
		w.runFor(w.between(time.Second, 4*time.Second))
		victim, firstLeader := w.anyNode(), j.record.Leader
		w.befall(victim, accidents[seed%3], w.between(7*time.Second, 15*time.Second))
		w.finish()
		failedFetches += w.seen["a fetch failed"]
		finished := map[int]*run{}
		for _, r := range w.started {
			id := r.attempt.ID
			// A leader that is cut off goes on alone, until it learns that it is deposed.
			isAlone := r.node == victim && victim.id == firstLeader && id.Term == 1
			if first := finished[id.Task]; id.Kind == spec.Map && !isAlone && first != nil && first.endAt < r.beganAt {
				t.Errorf("seed %d: %v began on %s after %v had finished on %s", seed, id, r.node.id, first.attempt.ID, first.node.id)
			}
			if id.Kind == spec.Map && r.node != victim && r.outcome == spec.AttemptSucceeded {
				finished[id.Task] = r
			}
		}
	}
	if failedFetches == 0 {
		t.Error("no fetch failed")
	}
}
