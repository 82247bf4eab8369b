package jobtracker

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrnode/mrnode/placement"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/spec"
)

// scene drives a Tracker for nodes that do only what a test tells them. A node's
// zone is the first letter of its name.
type scene struct {
	t       *testing.T
	job     *spec.Job
	splits  []spec.Split
	members []Member
	tracker *Tracker
	now     time.Duration
	serial  uint64
	boots   map[placement.NodeID]string
	reports map[placement.NodeID][]spec.Report
	// amend, if set, changes each heartbeat. woken has what the last one brought other nodes.
	amend func(*spec.Heartbeat)
	woken []Answer
}

// newScene has one map for each list of holders.
func newScene(t *testing.T, nodes string, reducers int, holders ...string) *scene {
	s := &scene{t: t, boots: map[placement.NodeID]string{}, reports: map[placement.NodeID][]spec.Report{}}
	s.job = &spec.Job{Maps: len(holders), Request: spec.Request{Settings: spec.Settings{Reducers: reducers}.WithDefaults()}}
	for _, id := range ids(nodes) {
		s.members = append(s.members, Member{ID: id, Name: string(id), Zone: string(id[:1]), Alive: true})
	}
	for i, list := range holders {
		piece := spec.Piece{File: fsys.Entry{Path: fmt.Sprint("/in", i)}, End: 10}
		s.splits = append(s.splits, spec.Split{Pieces: []spec.Piece{piece}, Holders: ids(list)})
	}
	s.elect("")
	return s
}

// elect starts the next term, or the first again if nobody is deposed.
func (s *scene) elect(deposed placement.NodeID) {
	config := Config{Job: s.job, Splits: s.splits, Term: 1, Deposed: deposed, Members: s.members}
	if deposed != "" {
		config.Term = s.tracker.Term + 1
	}
	s.now, s.tracker = 0, New(config)
}

func ids(names string) (list []placement.NodeID) {
	for name := range strings.FieldsSeq(names) {
		list = append(list, placement.NodeID(name))
	}
	return list
}

// beat returns no orders if the heartbeat is held.
func (s *scene) beat(id placement.NodeID, slots int) (orders spec.Orders) {
	s.serial++
	s.woken = nil
	beat := spec.Heartbeat{
		Node: id, Boot: "boot" + s.boots[id], Sequence: s.serial, Clock: s.now, Slots: slots, IsBusy: true, Attempts: slices.Clone(s.reports[id]),
	}
	if s.amend != nil {
		s.amend(&beat)
	}
	for _, answer := range s.tracker.Heartbeat(s.now, beat) {
		if answer.Node == id {
			orders = answer.Orders
		} else {
			s.woken = append(s.woken, answer)
		}
	}
	for _, assignment := range orders.Start {
		s.reports[id] = append(s.reports[id], spec.Report{ID: assignment.ID, Began: s.now})
	}
	return orders
}

// expect offers slots, and checks the tasks that the node is given.
func (s *scene) expect(id placement.NodeID, slots int, want string) spec.Orders {
	s.t.Helper()
	orders := s.beat(id, slots)
	var got []string
	for _, assignment := range orders.Start {
		got = append(got, nameOf(assignment.ID))
	}
	if strings.Join(got, " ") != want {
		s.t.Fatalf("%s was given %q, want %q", id, got, want)
	}
	return orders
}

func nameOf(id spec.AttemptID) string { return fmt.Sprintf("%v %d", id.Kind, id.Task) }

// latest returns a node's last attempt of a task, named as in "map 0".
func (s *scene) latest(id placement.NodeID, task string) *spec.Report {
	for i := range slices.Backward(s.reports[id]) {
		if nameOf(s.reports[id][i].ID) == task {
			return &s.reports[id][i]
		}
	}
	s.t.Fatalf("%s has not run %s", id, task)
	return nil
}

func (s *scene) succeed(id placement.NodeID, task string, digest uint64) {
	report := s.latest(id, task)
	report.Outcome, report.Digest, report.Counters = spec.AttemptSucceeded, digest, spec.Counters{"test": {"wins": 1}}
	if report.Ended = s.now; report.ID.Kind == spec.Reduce {
		report.Files = []spec.OutputFile{{Name: report.ID.String()}}
	}
}

// fail reports the failure at once.
func (s *scene) fail(id placement.NodeID, task string) {
	report := s.latest(id, task)
	report.Outcome, report.Error, report.Ended = spec.AttemptFailed, "boom", s.now
	s.beat(id, 0)
}

// digestOf is what a reduce reports after reading maps with these digests.
func digestOf(mapDigests ...uint64) (sum uint64) {
	for task, digest := range mapDigests {
		sum += spec.MapOutput{Attempt: spec.AttemptID{Task: task}, Digest: digest}.InputDigest()
	}
	return sum
}

func (s *scene) counter(counter spec.Counter) int64 {
	return s.tracker.Progress().Counters.Get(counter)
}

func (s *scene) wait(duration time.Duration) {
	for end := s.now + duration; s.now < end; s.tracker.Tick(s.now) {
		s.now = min(end, s.now+spec.HeartbeatInterval)
	}
}

// work lets time pass while every node keeps in touch.
func (s *scene) work(duration time.Duration) {
	s.now += duration
	for _, member := range s.members {
		s.beat(member.ID, 0)
	}
	s.tracker.Tick(s.now)
}
