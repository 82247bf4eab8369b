// Package jobtracker decides which node runs each task of one job, and when the
// job is done. It is a state machine without I/O, clocks or randomness: events
// go in with the time since the term began, and orders come out.
package jobtracker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	// patience is how long a silent node keeps its claim on the splits that it
	// holds, and how long a new leader waits to hear what is already done.
	patience = time.Second
	// lostAfter gives up a silent node that gossip still believes in.
	lostAfter = 5 * time.Second
	// maxLostOutputs ends a job in which some map's output can never be fetched.
	maxLostOutputs = 20
	// These two bound one answer. The node asks again at once for the rest.
	maxOutputsPerOrder = 10_000
	maxAssignedBytes   = 4 << 20
)

// Member is a node as gossip sees it.
type Member struct {
	ID         placement.NodeID
	Name, Zone string
	Alive      bool
}

type node struct {
	Member
	// inTouch means that the node has sent a heartbeat and has not been given up since.
	inTouch bool
	// heardAt is the time of its last heartbeat, or else of its first sighting.
	heardAt  time.Duration
	boot     string
	sequence uint64
	isBusy   bool
	hasMore  bool
	running  map[spec.AttemptID]*task
}

type taskState uint8

const (
	pending taskState = iota
	running
	done
)

type task struct {
	kind  spec.Kind
	index int
	state taskState
	// node runs or ran the attempt that report describes.
	node   *node
	report spec.Report

	failedOn    []placement.NodeID
	lostOutputs int
}

// phase is the maps or the reduces.
type phase struct {
	tasks  []task
	counts [done + 1]int
	queue  queue
}

// Tracker is one term of one job. It is not safe for concurrent use.
type Tracker struct {
	job    *spec.Job
	splits []spec.Split
	term   uint64
	now    time.Duration

	phases [2]phase // by spec.Kind
	nodes  map[placement.NodeID]*node
	// The pending maps again, by where their input is.
	onNode map[placement.NodeID]*queue
	inZone map[string]*queue

	serial int
	// seen has every attempt so far, and is true for one whose reports no longer count.
	seen    map[spec.AttemptID]bool
	outputs []spec.MapOutput
	// mapsDigest is what a reduce must report, once all maps are done.
	mapsDigest uint64
	// stranded has finished maps whose node is lost. They run again only if a
	// reducer still needs them.
	stranded     []spec.AttemptID
	counters     spec.Counters
	counterNames map[spec.Counter]bool
	failure      string
}

// New starts a term. Terms count from 1.
func New(job *spec.Job, splits []spec.Split, term uint64, members []Member) *Tracker {
	t := &Tracker{
		job: job, splits: splits, term: term,
		nodes:        map[placement.NodeID]*node{},
		onNode:       map[placement.NodeID]*queue{},
		inZone:       map[string]*queue{},
		seen:         map[spec.AttemptID]bool{},
		counters:     spec.Counters{},
		counterNames: map[spec.Counter]bool{},
	}
	t.SetMembers(0, members)
	var all []*task
	for kind, count := range []int{spec.Map: len(splits), spec.Reduce: job.Reducers()} {
		p := &t.phases[kind]
		p.tasks, p.counts[pending] = make([]task, count), count
		for i := range slices.Backward(p.tasks) {
			p.tasks[i] = task{kind: spec.Kind(kind), index: i}
			all = append(all, &p.tasks[i])
		}
	}
	// Queues are taken from the end. Large splits go first, so that small ones fill the gaps.
	sizes := make([]int64, len(splits))
	for i, split := range splits {
		sizes[i] = split.Bytes()
	}
	slices.SortStableFunc(all[:len(splits)], func(a, b *task) int { return cmp.Compare(sizes[a.index], sizes[b.index]) })
	for _, task := range all {
		t.enqueue(task)
	}
	return t
}

// SetMembers takes the gossip view.
func (t *Tracker) SetMembers(now time.Duration, members []Member) {
	t.now = now
	for _, member := range members {
		t.node(member.ID).Member = member
	}
	t.Tick(now)
}

func (t *Tracker) node(id placement.NodeID) *node {
	if t.nodes[id] == nil {
		t.nodes[id] = &node{Member: Member{ID: id, Name: string(id)}, heardAt: t.now, running: map[spec.AttemptID]*task{}}
	}
	return t.nodes[id]
}

// Tick gives up the nodes that have been silent for too long.
func (t *Tracker) Tick(now time.Duration) {
	t.now = now
	for _, id := range slices.Sorted(maps.Keys(t.nodes)) {
		n := t.nodes[id]
		if silence := now - n.heardAt; n.inTouch && (silence > lostAfter || silence > patience && !n.Alive) {
			t.lose(n)
		}
	}
	t.rerunStranded()
}

// Uninformed returns the live nodes that should be offered the job.
func (t *Tracker) Uninformed() []placement.NodeID {
	var ids []placement.NodeID
	for id, n := range t.nodes {
		if n.Alive && (!n.inTouch || t.now-n.heardAt > patience) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Verdict is how a job ends.
type Verdict struct {
	// Failure is empty if the job has succeeded.
	Failure string
	// Files are the winners' files, in the order of their tasks.
	Files [][]spec.OutputFile
}

// Verdict reports whether the job is ready to commit or has failed.
func (t *Tracker) Verdict() (Verdict, bool) {
	if t.failure != "" {
		return Verdict{Failure: t.failure}, true
	}
	if !t.phases[spec.Map].isDone() || !t.phases[spec.Reduce].isDone() {
		return Verdict{}, false
	}
	var files [][]spec.OutputFile
	for _, kind := range []spec.Kind{spec.Reduce, spec.Map} {
		for i := range t.phases[kind].tasks {
			if own := t.phases[kind].tasks[i].report.Files; len(own) > 0 {
				files = append(files, own)
			}
		}
	}
	return Verdict{Files: files}, true
}

func (p *phase) isDone() bool { return p.counts[done] == len(p.tasks) }

// Progress returns the phases, and the counters of the engine and of the winners.
func (t *Tracker) Progress() (mapPhase, reducePhase spec.Phase, counters spec.Counters) {
	counters = spec.Counters{}
	counters.AddAll(t.counters)
	var phases [2]spec.Phase
	for kind, p := range t.phases {
		sum := float64(p.counts[done])
		for i := range p.tasks {
			switch task := &p.tasks[i]; task.state {
			case done:
				counters.AddAll(task.report.Counters)
			case running:
				sum += task.report.Progress
			}
		}
		phases[kind] = spec.Phase{Total: len(p.tasks), Done: p.counts[done], Progress: sum / float64(max(1, len(p.tasks)))}
	}
	return phases[spec.Map], phases[spec.Reduce], counters
}

func (t *Tracker) fail(task *task, what string) {
	where := ""
	if task.kind == spec.Map {
		where = describeSplit(t.splits[task.index])
	}
	t.failure = cmp.Or(t.failure, fmt.Sprintf("%s %d%s %s", task.kind, task.index, where, what))
}

func describeSplit(split spec.Split) string {
	if len(split.Pieces) == 0 {
		return ""
	}
	first := split.Pieces[0]
	if len(split.Pieces) > 1 {
		return fmt.Sprintf(" (%s and %d more files)", first.File.Path, len(split.Pieces)-1)
	}
	return fmt.Sprintf(" (%s, bytes %d-%d)", first.File.Path, first.Start, first.End)
}
