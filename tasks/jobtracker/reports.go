package jobtracker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

// Heartbeat takes in what a node reports, and returns its orders. isNews is
// false if the answer may as well wait; ask Orders again after the next event.
func (t *Tracker) Heartbeat(now time.Duration, beat spec.Heartbeat) (orders spec.Orders, isNews bool) {
	t.now = now
	n := t.node(beat.Node)
	if n.boot == beat.Boot && beat.Sequence <= n.sequence {
		return spec.Orders{Work: beat.Work}, true // overtaken by a later one
	}
	if n.boot != beat.Boot {
		t.lose(n)
	}
	n.inTouch, n.heardAt, n.boot, n.sequence = true, now, beat.Boot, beat.Sequence
	n.isBusy, n.hasMore = beat.IsBusy, beat.HasMore

	reported := make(map[spec.AttemptID]bool, len(beat.Attempts))
	for _, report := range beat.Attempts {
		reported[report.ID] = true
		t.take(n, report)
	}
	// An attempt that its node does not know was in an answer that got lost.
	for _, id := range sortedAttempts(n) {
		if !reported[id] {
			t.abandon(n.running[id])
		}
	}
	t.rerunStranded()
	return t.Orders(beat)
}

func sortedAttempts(n *node) []spec.AttemptID {
	return slices.SortedFunc(maps.Keys(n.running), func(a, b spec.AttemptID) int {
		return cmp.Or(cmp.Compare(a.Term, b.Term), cmp.Compare(a.Serial, b.Serial))
	})
}

func (t *Tracker) taskOf(id spec.AttemptID) *task {
	if int(id.Kind) >= len(t.phases) || uint(id.Task) >= uint(len(t.phases[id.Kind].tasks)) {
		return nil
	}
	return &t.phases[id.Kind].tasks[id.Task]
}

// take applies a report, whichever leader assigned the attempt: the term
// fences orders and commits, never results.
func (t *Tracker) take(n *node, report spec.Report) {
	task := t.taskOf(report.ID)
	if task == nil || t.seen[report.ID] || t.failure != "" {
		return
	}
	t.notice(n, report.ID)
	for _, id := range report.Unfetchable {
		t.discardOutput(id, report.Error)
	}
	isCurrent := n.running[report.ID] != nil
	t.seen[report.ID] = report.Outcome != spec.AttemptRunning

	switch report.Outcome {
	case spec.AttemptRunning:
		if isCurrent || task.state == pending && !report.IsStopping {
			t.move(task, running, n, report)
		}
	case spec.AttemptSucceeded:
		if task.state != done && t.admitCounters(task, report.Counters) {
			t.move(task, done, n, report)
			t.rejectMixedInputs(task)
		}
	case spec.AttemptFailed:
		t.counters.Add([]spec.Counter{spec.FailedMaps, spec.FailedReduces}[task.kind], 1)
		if !isCurrent && task.state != pending {
			return
		}
		if task.failedOn = append(task.failedOn, n.ID); len(task.failedOn) >= t.job.Settings.Attempts(report.ID.Kind) {
			t.fail(task, fmt.Sprintf("failed %d times, last on node %s: %s", len(task.failedOn), n.Name, report.Error))
		}
		t.requeue(task)
	case spec.AttemptLost:
		if isCurrent {
			t.abandon(task)
		}
	}
}

// engineCounters leaves room for the names that workers add to a job's own.
const engineCounters = 50

// admitCounters bounds the names over all tasks, as the job's record holds them.
func (t *Tracker) admitCounters(task *task, counters spec.Counters) bool {
	for group, counts := range counters {
		for name := range counts {
			if t.counterNames[spec.Counter{Group: group, Name: name}] = true; len(t.counterNames) > spec.MaxCounters+engineCounters {
				t.fail(task, fmt.Sprintf("took the job past %d counters; emit such counts as records", spec.MaxCounters))
				return false
			}
		}
	}
	return true
}

// notice counts an attempt when it is first seen.
func (t *Tracker) notice(n *node, id spec.AttemptID) {
	if _, known := t.seen[id]; known {
		return
	}
	t.seen[id] = false
	if id.Kind == spec.Reduce {
		t.counters.Add(spec.LaunchedReduces, 1)
		return
	}
	t.counters.Add(spec.LaunchedMaps, 1)
	t.counters.Add(t.localityOf(n, t.splits[id.Task]), 1)
}

// move is the one place where a task changes state.
func (t *Tracker) move(task *task, state taskState, n *node, report spec.Report) {
	hasOutput := task.kind == spec.Map && !t.job.MapOnly
	switch {
	case task.state == running:
		delete(task.node.running, task.report.ID)
	case task.state == done && hasOutput:
		t.mapsDigest -= task.output().InputDigest()
	}
	counts := &t.phases[task.kind].counts
	counts[task.state]--
	counts[state]++
	task.state, task.node, task.report = state, n, report
	switch {
	case state == running:
		n.running[report.ID] = task
	case state == done && hasOutput:
		t.mapsDigest += task.output().InputDigest()
		t.outputs = append(t.outputs, task.output())
	}
}

func (task *task) output() spec.MapOutput {
	return spec.MapOutput{Attempt: task.report.ID, Node: task.node.ID, Digest: task.report.Digest}
}

func (t *Tracker) requeue(task *task) {
	if task.state != pending {
		t.move(task, pending, nil, spec.Report{})
		t.enqueue(task)
	}
}

// abandon runs a task again at no cost to its limit of attempts.
func (t *Tracker) abandon(task *task) {
	t.counters.Add([]spec.Counter{spec.KilledMaps, spec.KilledReduces}[task.kind], 1)
	t.requeue(task)
}

// rejectMixedInputs restarts the finished reducers that read another run of
// some map than the one that counts, since a map may emit different records
// each time. Until all maps are done, reducers' wins are provisional.
func (t *Tracker) rejectMixedInputs(justDone *task) {
	if !t.phases[spec.Map].isDone() {
		return
	}
	reduces := t.phases[spec.Reduce].tasks
	if justDone.kind == spec.Reduce {
		reduces = reduces[justDone.index : justDone.index+1]
	}
	for i := range reduces {
		if reduce := &reduces[i]; reduce.state == done && reduce.report.Digest != t.mapsDigest {
			t.abandon(reduce)
		}
	}
}

// discardOutput runs a map again because a reducer could not get its output.
func (t *Tracker) discardOutput(id spec.AttemptID, cause string) {
	task := t.taskOf(id)
	if task == nil || id.Kind != spec.Map {
		return
	}
	t.seen[id] = true
	if task.state == pending || task.report.ID != id {
		return
	}
	if task.lostOutputs++; task.lostOutputs >= maxLostOutputs {
		t.fail(task, fmt.Sprintf("ran %d times, last on node %s, and reducers could never read its output: %s",
			task.lostOutputs, task.node.Name, cmp.Or(cause, "check the network between the nodes")))
	}
	t.abandon(task)
}

func (t *Tracker) lose(n *node) {
	if !n.inTouch {
		return
	}
	n.inTouch = false
	for _, id := range sortedAttempts(n) {
		t.abandon(n.running[id])
	}
	for i := range t.phases[spec.Map].tasks {
		if task := &t.phases[spec.Map].tasks[i]; task.state == done && task.node == n {
			t.stranded = append(t.stranded, task.report.ID)
		}
	}
}

// rerunStranded acts for reducers that have yet to start. A running one may
// have all that it needs, and says so if it does not.
func (t *Tracker) rerunStranded() {
	if t.phases[spec.Reduce].counts[pending] == 0 {
		return
	}
	for _, id := range t.stranded {
		if task := t.taskOf(id); task.state == done && task.report.ID == id {
			t.abandon(task)
		}
	}
	t.stranded = nil
}
