package jobtracker

import (
	"slices"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

type taskState uint8

const (
	pending taskState = iota
	running
	done
)

type task struct {
	kind  spec.Kind
	state taskState
	// hasHadTwin allows each task one.
	hasHadTwin bool
	index      int
	// holders have a map's input, and home is the one that is meant to run it.
	holders []*node
	home    *node

	// runners has the attempt under way, and perhaps its twin.
	runners []*attempt
	// winner is the attempt that counts, and the rest of this group is about it.
	winner  *attempt
	elapsed time.Duration
	digest  uint64
	files   []spec.OutputFile
	counts  []count

	// spare is another finished run of a map. A new leader may hear first of one that proves unreadable.
	spare *spec.Report

	launches, lostOutputs int
	failures              []*attempt
	// shunned has the nodes where it failed, or whose output of it could not be read.
	shunned []*node
}

type attempt struct {
	id   spec.AttemptID
	task *task
	node *node
	boot string
	// outcome is the leader's view. isClosed means that its node has reported its end.
	outcome       spec.Outcome
	isClosed      bool
	isRunner      bool
	isSpeculative bool
	locality      spec.Locality
	cause, status string

	// reportedIn is the sequence of the last heartbeat that had it.
	reportedIn               uint64
	began, ended, advancedAt time.Duration
	progress                 float64
	// cost is inputBytes, or more for an archive.
	inputBytes, cost int64
}

// phase is the maps or the reduces.
type phase struct {
	tasks  []task
	counts [done + 1]int
	queue  queue
	// stragglers are due a twin, as of the last Tick.
	stragglers queue

	began, ended time.Duration
	hasBegun     bool
	// These are sums over the winners.
	elapsed time.Duration
	cost    int64
}

func (p *phase) isDone() bool { return p.counts[done] == len(p.tasks) }

func (p *phase) meanElapsed() time.Duration {
	return p.elapsed / time.Duration(max(1, p.counts[done]))
}

func (t *Tracker) taskOf(id spec.AttemptID) *task {
	if int(id.Kind) >= len(t.phases) || uint(id.Task) >= uint(len(t.phases[id.Kind].tasks)) {
		return nil
	}
	return &t.phases[id.Kind].tasks[id.Task]
}

// notice records an attempt when it is first seen.
func (t *Tracker) notice(id spec.AttemptID, n *node, began time.Duration) *attempt {
	task, p := t.taskOf(id), &t.phases[id.Kind]
	a := &attempt{id: id, task: task, node: n, boot: n.beat.Boot, began: began, advancedAt: t.now}
	t.attempts[id], t.history = a, append(t.history, a)
	task.launches++
	n.hasRun = true
	if !p.hasBegun || began < p.began {
		p.hasBegun, p.began = true, began
	}
	t.counters.raise(launched[id.Kind])
	if id.Kind == spec.Map {
		split := t.Splits[id.Task]
		a.inputBytes, a.cost, a.locality = split.Bytes(), split.Cost(), task.localityOn(n)
		t.counters.raise(localityCounters[a.locality])
		t.noteLocalWork(a)
	}
	return a
}

// settle is the one place where a task changes state.
func (t *Tracker) settle(task *task) {
	state := pending
	if task.winner != nil {
		state = done
	} else if len(task.runners) > 0 {
		state = running
	}
	if state == task.state {
		return
	}
	counts := &t.phases[task.kind].counts
	counts[task.state]--
	counts[state]++
	if task.state = state; state == pending {
		t.enqueue(task)
	}
}

func (t *Tracker) run(a *attempt) {
	a.isRunner, a.outcome, a.cause = true, spec.AttemptRunning, ""
	a.task.runners, a.node.running = append(a.task.runners, a), append(a.node.running, a)
	t.settle(a.task)
}

// end takes an attempt off its task and its node. The caller settles the task.
func (t *Tracker) end(a *attempt, outcome spec.Outcome, cause string) {
	if a.isRunner {
		isIt := func(other *attempt) bool { return other == a }
		if a.task.runners = slices.DeleteFunc(a.task.runners, isIt); len(a.task.runners) == 0 {
			a.task.runners = nil
		}
		a.node.running, a.isRunner = slices.DeleteFunc(a.node.running, isIt), false
	}
	if a.outcome, a.cause = outcome, firstLine(cause); !a.isClosed {
		a.ended = t.now
	}
}

// abandon drops a running attempt at no cost to its task's limit.
func (t *Tracker) abandon(a *attempt, why string) {
	t.counters.raise(killed[a.id.Kind])
	t.end(a, spec.AttemptLost, why)
	t.settle(a.task)
}

func (t *Tracker) win(a *attempt, report spec.Report, counts []count) {
	task, p := a.task, &t.phases[a.id.Kind]
	t.end(a, spec.AttemptSucceeded, "")
	task.winner, task.digest, task.files, task.counts = a, report.Digest, report.Files, counts
	for len(task.runners) > 0 {
		t.touch(task.runners[0].node)
		t.abandon(task.runners[0], overtaken)
	}
	t.settle(task)
	if a.isSpeculative {
		t.counters.raise(spec.SpeculativeWins)
	}
	if p.counts[done] == 1 || a.ended > p.ended {
		p.ended = a.ended
	}
	t.weigh(task, +1)
	t.noteWinner(a, report.Counters)
	t.noteLocalWork(a)
	t.judgeSuccess(a)
	if t.hasMapOutput(task) {
		t.outputs, a.node.outputs = append(t.outputs, task.output()), append(a.node.outputs, a)
	}
}

const overtaken = "another attempt finished first"

// revoke runs a finished task again, at no cost to its limit.
func (t *Tracker) revoke(task *task, why string) {
	t.weigh(task, -1)
	t.forgetWinner(task.winner)
	t.counters.raise(killed[task.kind])
	t.end(task.winner, spec.AttemptLost, why)
	task.winner, task.files, task.counts = nil, nil, nil
	t.settle(task)
}

// weigh adds a task's winner to the sums over all winners, or takes it out.
func (t *Tracker) weigh(task *task, sign int64) {
	p, a := &t.phases[task.kind], task.winner
	if sign > 0 {
		task.elapsed = t.workingTime(a, a.ended)
	}
	p.elapsed += time.Duration(sign) * task.elapsed
	p.cost += sign * a.cost
	t.counters.add(task.counts, sign)
	t.fileCount += int(sign) * len(task.files)
	if t.hasMapOutput(task) {
		t.mapsDigest += uint64(sign) * task.output().InputDigest()
	}
}

// workingTime leaves out what a reduce spent waiting for maps.
func (t *Tracker) workingTime(a *attempt, until time.Duration) time.Duration {
	began := a.began
	if maps := &t.phases[spec.Map]; a.id.Kind == spec.Reduce && maps.counts[done] > 0 {
		began = max(began, maps.ended)
	}
	return max(0, until-began)
}

func (t *Tracker) hasMapOutput(task *task) bool { return task.kind == spec.Map && !t.Job.MapOnly }

func (task *task) output() spec.MapOutput {
	return spec.MapOutput{Attempt: task.winner.id, Node: task.winner.node.ID, Digest: task.digest}
}

func (task *task) shun(n *node) {
	if !slices.Contains(task.shunned, n) {
		task.shunned = append(task.shunned, n)
	}
}
