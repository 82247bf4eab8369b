package jobtracker

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/tasks/spec"
)

// modelNode keeps a TaskTracker's side of the heartbeat. Each run of one of its
// maps gives different data.
type modelNode struct {
	id        placement.NodeID
	boot      int
	isCutOff  bool
	attempts  []*modelAttempt
	announced []spec.MapOutput
	known     int
}

type modelAttempt struct {
	spec.Report
	isReported bool
	fetched    map[int]spec.MapOutput
}

type simulation struct {
	*rand.Rand
	job      *spec.Job
	splits   []spec.Split
	members  []Member
	nodes    []*modelNode
	tracker  *Tracker
	term     uint64
	now      time.Duration
	sequence uint64
	late     []spec.Heartbeat
}

func newSimulation(seed uint64) *simulation {
	s := &simulation{Rand: rand.New(rand.NewPCG(seed, 0))}
	for i := range 1 + s.IntN(4) {
		id := placement.NodeID(fmt.Sprint("n", i))
		s.nodes, s.members = append(s.nodes, &modelNode{id: id}), append(s.members, Member{ID: id, Alive: true})
	}
	for range 1 + s.IntN(6) {
		s.splits = append(s.splits, spec.Split{Holders: []placement.NodeID{s.anyNode().id}})
	}
	s.job = &spec.Job{Maps: len(s.splits), Request: spec.Request{Settings: spec.Settings{Reducers: 1 + s.IntN(3)}.WithDefaults()}}
	s.elect()
	return s
}

func (s *simulation) anyNode() *modelNode { return s.nodes[s.IntN(len(s.nodes))] }

func (s *simulation) elect() {
	s.term, s.now, s.late = s.term+1, 0, nil
	s.tracker = New(s.job, s.splits, s.term, s.members)
	for _, n := range s.nodes {
		n.known = 0
		for _, a := range n.attempts {
			a.isReported = false
		}
	}
}

func (s *simulation) injectFault() {
	switch n := s.anyNode(); s.IntN(4) {
	case 0:
		*n = modelNode{id: n.id, boot: n.boot + 1}
	case 1:
		n.isCutOff = !n.isCutOff
	case 2:
		s.elect()
	case 3:
		if len(s.late) > 0 {
			s.tracker.Heartbeat(s.now, s.late[s.IntN(len(s.late))])
		}
	}
}

func (s *simulation) heartbeat(n *modelNode, mayLoseAnswer bool) {
	s.sequence++
	beat := spec.Heartbeat{Node: n.id, Boot: fmt.Sprint(n.boot), Sequence: s.sequence, Slots: 1, KnownOutputs: n.known, IsBusy: true}
	for _, a := range n.attempts {
		if !a.isReported {
			beat.Attempts = append(beat.Attempts, a.Report)
		}
	}
	orders, _ := s.tracker.Heartbeat(s.now, beat)
	if s.late = append(s.late, beat); mayLoseAnswer && s.IntN(5) == 0 {
		return
	}
	for _, a := range n.attempts {
		if a.isReported = a.Outcome != spec.AttemptRunning; slices.Contains(orders.Stop, a.ID) {
			a.Outcome = spec.AttemptLost
		}
	}
	n.announced, n.known = append(n.announced, orders.Outputs...), n.known+len(orders.Outputs)
	for _, assignment := range orders.Start {
		n.attempts = append(n.attempts, &modelAttempt{Report: spec.Report{ID: assignment.ID}, fetched: map[int]spec.MapOutput{}})
	}
}

func (s *simulation) canFetch(output spec.MapOutput) bool {
	return slices.ContainsFunc(s.nodes, func(n *modelNode) bool {
		return n.id == output.Node && !n.isCutOff && slices.ContainsFunc(n.attempts, func(a *modelAttempt) bool { return a.ID == output.Attempt })
	})
}

func (s *simulation) work(n *modelNode, a *modelAttempt) {
	if a.ID.Kind == spec.Map {
		a.Outcome, a.Digest = spec.AttemptSucceeded, s.Uint64()
		return
	}
	task := s.IntN(s.job.Maps)
	for _, output := range slices.Backward(n.announced) {
		if _, has := a.fetched[task]; has || output.Attempt.Task != task {
			continue
		}
		if s.canFetch(output) {
			a.fetched[task] = output
			a.Digest += output.InputDigest()
		} else if !slices.Contains(a.Unfetchable, output.Attempt) {
			a.Unfetchable = append(a.Unfetchable, output.Attempt)
		}
		break
	}
	if len(a.fetched) == s.job.Maps {
		a.Outcome, a.Files = spec.AttemptSucceeded, []spec.OutputFile{{Name: fmt.Sprint(a.fetched)}}
	}
}

// run injects faults for a while, and then gives the job time to finish.
func (s *simulation) run() (Verdict, bool) {
	const faultySteps, allSteps = 150, 3000
	for step := range allSteps {
		if step < faultySteps && s.IntN(4) == 0 {
			s.injectFault()
		}
		s.now += time.Duration(s.IntN(400)) * time.Millisecond
		s.tracker.Tick(s.now)
		n := s.anyNode()
		if n.isCutOff = n.isCutOff && step < faultySteps; !n.isCutOff {
			s.heartbeat(n, step < faultySteps)
		}
		for _, a := range n.attempts {
			if a.Outcome == spec.AttemptRunning && s.IntN(2) == 0 {
				s.work(n, a)
			}
		}
		if verdict, isDecided := s.tracker.Verdict(); isDecided {
			return verdict, true
		}
	}
	return Verdict{}, false
}

func TestUnderAnyFaultsAllReducersReadTheSameRuns(t *testing.T) {
	var restartedReduces, laterTerms int64
	for seed := range uint64(3000) {
		s := newSimulation(seed)
		verdict, isDecided := s.run()
		if !isDecided || verdict.Failure != "" || len(verdict.Files) != s.job.Reducers() {
			t.Fatalf("seed %d: decided %v, %+v", seed, isDecided, verdict)
		}
		for _, part := range verdict.Files {
			if part[0].Name == "" || part[0].Name != verdict.Files[0][0].Name {
				t.Fatalf("seed %d: one reducer read %s and another %s", seed, part[0].Name, verdict.Files[0][0].Name)
			}
		}
		restartedReduces += s.tracker.counters.Get(spec.KilledReduces)
		laterTerms += int64(s.term - 1)
	}
	if restartedReduces == 0 || laterTerms == 0 {
		t.Errorf("the faults missed: %d reduces restarted, %d later terms", restartedReduces, laterTerms)
	}
}
