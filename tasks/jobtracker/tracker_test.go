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
	s.tracker = New(s.job, s.splits, 1, s.members)
	return s
}

func ids(names string) (list []placement.NodeID) {
	for name := range strings.FieldsSeq(names) {
		list = append(list, placement.NodeID(name))
	}
	return list
}

func (s *scene) beat(id placement.NodeID, slots int) spec.Orders {
	s.serial++
	orders, _ := s.tracker.Heartbeat(s.now, spec.Heartbeat{
		Node: id, Boot: "boot" + s.boots[id], Sequence: s.serial, Slots: slots, IsBusy: true, Attempts: s.reports[id],
	})
	for _, assignment := range orders.Start {
		s.reports[id] = append(s.reports[id], spec.Report{ID: assignment.ID})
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
	report.Files = []spec.OutputFile{{Name: report.ID.String()}}
}

// digestOf is what a reduce reports after reading maps with these digests.
func digestOf(mapDigests ...uint64) (sum uint64) {
	for task, digest := range mapDigests {
		sum += spec.MapOutput{Attempt: spec.AttemptID{Task: task}, Digest: digest}.InputDigest()
	}
	return sum
}

func (s *scene) counter(counter spec.Counter) int64 {
	_, _, counters := s.tracker.Progress()
	return counters.Get(counter)
}

func (s *scene) wait(duration time.Duration) {
	s.now += duration
	s.tracker.Tick(s.now)
}

func TestSplitsGoToTheirHolderThenItsZoneThenAnywhere(t *testing.T) {
	s := newScene(t, "a1 a2 b1 c1", 1, "b1", "a1", "a1", "a1", "b1")
	s.expect("c1", 1, "") // the holders' first heartbeats are still to come
	s.expect("a1", 1, "map 1")
	s.expect("b1", 1, "map 0")
	s.expect("a2", 1, "map 2")
	s.expect("c1", 2, "map 3 map 4")
	if local, zone, other := s.counter(spec.DataLocalMaps), s.counter(spec.ZoneLocalMaps), s.counter(spec.OtherLocalMaps); local != 2 || zone != 1 || other != 2 {
		t.Errorf("locality: %d local, %d in zone, %d other", local, zone, other)
	}
}

func TestASilentHolderLosesItsClaim(t *testing.T) {
	s := newScene(t, "a b", 1, "a")
	s.expect("b", 1, "") // and no reduce either, while a map is unassigned
	s.wait(patience + 1)
	s.expect("b", 2, "map 0 reduce 0")
}

func TestAFailedTaskTriesOtherNodesThenFailsTheJob(t *testing.T) {
	s := newScene(t, "a b", 1, "a")
	for attempt, id := range ids("a b a a") {
		if attempt == 1 {
			s.expect("a", 1, "")
		}
		s.expect(id, 1, "map 0")
		report := s.latest(id, "map 0")
		report.Outcome, report.Error = spec.AttemptFailed, "boom"
		if _, isDecided := s.tracker.Verdict(); isDecided {
			t.Fatalf("decided during attempt %d", attempt+1)
		}
		s.beat(id, 0)
	}
	if verdict, _ := s.tracker.Verdict(); verdict.Failure != "map 0 (/in0, bytes 0-10) failed 4 times, last on node a: boom" {
		t.Errorf("got %+v", verdict)
	}
}

func TestAnAssignmentThatNeverArrivedIsMadeAgain(t *testing.T) {
	s := newScene(t, "a", 1, "a")
	s.expect("a", 1, "map 0")
	s.reports["a"] = nil
	s.expect("a", 1, "map 0")
	if failed := s.counter(spec.FailedMaps); failed != 0 {
		t.Errorf("%d attempts count as failed", failed)
	}
}

func TestALostNodesWorkRunsAgain(t *testing.T) {
	for name, lose := range map[string]func(s *scene){
		"silence": func(s *scene) { s.wait(lostAfter + 1) },
		"gossip": func(s *scene) {
			s.members[0].Alive, s.now = false, s.now+patience+1
			s.tracker.SetMembers(s.now, s.members)
		},
		"restart": func(s *scene) {
			s.boots["a"], s.reports["a"] = "2", nil
			s.beat("a", 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "a b", 1, "a", "a")
			s.expect("a", 2, "map 0 map 1")
			s.succeed("a", "map 0", 1)
			s.beat("a", 0)
			lose(s)
			s.expect("b", 3, "map 0 map 1 reduce 0")
		})
	}
}

func TestReducersThatReadAnOlderRunOfAMapRestart(t *testing.T) {
	for _, secondDigest := range []uint64{1, 2} {
		s := newScene(t, "a", 2, "a")
		s.expect("a", 3, "map 0 reduce 0 reduce 1")
		s.succeed("a", "map 0", 1)
		s.succeed("a", "reduce 0", digestOf(1))
		s.latest("a", "reduce 1").Unfetchable = []spec.AttemptID{s.latest("a", "map 0").ID}
		s.expect("a", 1, "map 0")
		s.succeed("a", "map 0", secondDigest)
		if outputs := s.beat("a", 0).Outputs; len(outputs) != 2 || outputs[1].Digest != secondDigest {
			t.Fatalf("the waiting reducer was told of %+v", outputs)
		}
		s.succeed("a", "reduce 1", digestOf(secondDigest))
		if secondDigest != 1 {
			s.expect("a", 1, "reduce 0")
			s.succeed("a", "reduce 0", digestOf(secondDigest))
		}
		s.expect("a", 1, "")
		verdict, isDecided := s.tracker.Verdict()
		if !isDecided || verdict.Files[0][0].Name != s.latest("a", "reduce 0").ID.String() {
			t.Errorf("got %+v", verdict)
		}
		if wins := s.counter(spec.Counter{Group: "test", Name: "wins"}); wins != 3 {
			t.Errorf("three tasks count %d times", wins)
		}
	}
}

func TestANewLeaderKeepsWhatIsDoneOrRunning(t *testing.T) {
	s := newScene(t, "a b", 1, "a b", "a b", "a b")
	s.expect("a", 2, "map 0 map 1")
	s.succeed("a", "map 0", 1)
	s.tracker = New(s.job, s.splits, 2, s.members)
	s.expect("b", 1, "") // until a has reported too
	s.expect("a", 0, "")
	if id := s.expect("b", 1, "map 2").Start[0].ID; id.Term != 2 {
		t.Errorf("the new attempt is %v", id)
	}
	if maps, _, _ := s.tracker.Progress(); maps.Done != 1 {
		t.Errorf("got %+v", maps)
	}
}

func TestTheSecondRunnerOfATaskIsStopped(t *testing.T) {
	s := newScene(t, "a b", 1, "a b")
	s.expect("a", 1, "map 0")
	s.wait(lostAfter + 1)
	s.expect("b", 1, "map 0")
	if stop := s.beat("a", 0).Stop; len(stop) != 1 || stop[0] != s.latest("a", "map 0").ID {
		t.Errorf("the returning node was told to stop %v", stop)
	}
}

func TestTooManyCountersFailTheJob(t *testing.T) {
	s := newScene(t, "a", 1, "a", "a")
	s.expect("a", 2, "map 0 map 1")
	for _, task := range []string{"map 0", "map 1"} {
		s.succeed("a", task, 1)
		for i := range spec.MaxCounters * 2 / 3 {
			s.latest("a", task).Counters.Add(spec.Counter{Group: task, Name: fmt.Sprint(i)}, 1)
		}
	}
	s.beat("a", 0)
	verdict, _ := s.tracker.Verdict()
	if _, _, counters := s.tracker.Progress(); !strings.Contains(verdict.Failure, "1000 counters") || counters["map 1"] != nil {
		t.Errorf("got %+v", verdict)
	}
}

func TestOneAnswerHoldsFewLargeSplits(t *testing.T) {
	s := newScene(t, "a", 1, "a", "a", "a")
	for i := range s.splits {
		s.splits[i].Pieces[0].File.Path = strings.Repeat("p", maxAssignedBytes*2/3)
	}
	if work := s.expect("a", 3, "map 0 map 1").Work; work != spec.MapWork {
		t.Errorf("the node was not told of the rest: %v", work)
	}
}

func TestAnOvertakenHeartbeatChangesNothing(t *testing.T) {
	s := newScene(t, "a", 1, "a")
	s.serial = 10
	s.expect("a", 1, "map 0")
	orders, _ := s.tracker.Heartbeat(s.now, spec.Heartbeat{Node: "a", Boot: "boot", Sequence: 5, Slots: 1})
	if len(orders.Start) > 0 || s.counter(spec.KilledMaps) > 0 {
		t.Errorf("got %+v", orders)
	}
}
