package jobtracker

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

func TestSkippedRecordsAddUpOverTasksAndStages(t *testing.T) {
	s := newScene(t, "a", 1, "a", "a")
	s.job.Settings.SkipBadRecords = 5
	earlier := spec.Counters{}
	earlier.Add(spec.SkippedRecords, 2)
	s.tracker = New(Config{Job: s.job, Splits: s.splits, Term: 1, Members: s.members, Earlier: earlier})
	s.expect("a", 2, "map 0 map 1")
	for _, task := range []string{"map 0", "map 1"} {
		if s.tracker.IsDecided() {
			t.Fatal("decided before ", task)
		}
		s.succeed("a", task, 1)
		s.latest("a", task).Counters.Add(spec.SkippedRecords, 3)
		s.beat("a", 0)
	}
	if failure := s.tracker.Verdict().Failure; failure != "8 bad records, over the 5 that --skip-bad-records allows" {
		t.Error(failure)
	}
}

func TestReducersStartEarlyOnceEnoughMapsAreDone(t *testing.T) {
	s := newScene(t, "a b", 2, "a", "a", "a", "a")
	s.job.Settings.SlowStart = 0.5
	s.expect("a", 5, "map 0 map 1 map 2 map 3")
	s.succeed("a", "map 0", 1)
	s.expect("a", 1, "")
	s.beat("b", 0)
	s.succeed("a", "map 1", 1)
	if s.beat("a", 0); len(s.woken) != 1 || s.woken[0].Orders.Work != spec.EarlyWork {
		t.Fatalf("the idle node was told %+v", s.woken)
	}
	s.amend = func(beat *spec.Heartbeat) { beat.IsReadyOnly = true }
	s.expect("b", 1, "")
	s.amend = nil
	if orders := s.expect("b", 1, "reduce 0"); len(orders.Outputs) != 2 || orders.AreMapsDone {
		t.Fatalf("got %+v", orders)
	}

	s.amend = func(beat *spec.Heartbeat) { beat.Work, beat.KnownOutputs = spec.EarlyWork, 2 }
	s.beat("b", 0)
	s.succeed("a", "map 2", 1)
	if s.beat("a", 0); len(s.woken) != 1 || len(s.woken[0].Orders.Outputs) != 1 {
		t.Errorf("the reducer's node was told %+v", s.woken)
	}
}

func TestANodeLeavesOthersSplitsForAsLongAsAMapTakes(t *testing.T) {
	s := newScene(t, "a b", 1, "a", "b", "b", "b")
	s.expect("a", 1, "map 0")
	s.expect("b", 1, "map 1")
	s.work(800 * time.Millisecond)
	s.succeed("a", "map 0", 1)
	s.expect("a", 1, "")
	s.work(799 * time.Millisecond)
	s.expect("a", 1, "")
	s.work(time.Millisecond)
	s.expect("a", 2, "map 2 map 3")
}

func TestANodeDoesNotTakeAnothersOnlyChoice(t *testing.T) {
	s := newScene(t, "a b c", 1, "a b", "a c", "c a")
	s.beat("a", 1)
	s.beat("c", 1)
	s.expect("b", 1, "map 0")
}

func TestANodeThatFailsWhatSucceedsElsewhereIsAvoided(t *testing.T) {
	s := newScene(t, "a b", 1, slices.Repeat([]string{"a"}, 6)...)
	for _, task := range []string{"map 0", "map 1", "map 2"} {
		s.expect("a", 1, task)
		s.fail("a", task)
	}
	s.expect("a", 1, "")
	if avoided := s.tracker.Progress().Avoided; avoided != nil {
		t.Errorf("%v is blamed before any task has succeeded", avoided)
	}
	s.expect("b", 4, "map 2 map 1 map 0 map 3")
	s.succeed("b", "map 0", 1)
	s.beat("b", 0)
	if avoided := s.tracker.Progress().Avoided; !slices.Equal(avoided, []string{"a"}) {
		t.Errorf("avoided: %v", avoided)
	}

	s.work(benchTime)
	s.expect("a", 1, "map 4") // another chance, and only one
	s.fail("a", "map 4")
	s.expect("a", 1, "")
	s.wait(patience + 1)
	s.expect("a", 1, "map 4") // it is the only node left
}

func TestTasksThatFailEverywhereCostNoNodeItsStanding(t *testing.T) {
	s := newScene(t, "a b", 1, slices.Repeat([]string{"a"}, 4)...)
	s.expect("a", 3, "map 0 map 1 map 2")
	for _, task := range []string{"map 0", "map 1", "map 2"} {
		s.fail("a", task)
	}
	s.expect("b", 1, "map 2")
	s.fail("b", "map 2")
	s.expect("a", 2, "map 2 map 3")
}

func TestAJobSaysWhatItWaitsFor(t *testing.T) {
	s := newScene(t, "a", 1, "a")
	s.job.Settings.TaskMemoryBytes = 1 << 30
	expect := func(want string) {
		t.Helper()
		if got := s.tracker.Progress().Waiting; got != want {
			t.Errorf("waits for %q, want %q", got, want)
		}
	}
	s.wait(patience + 1)
	expect("any node to answer")
	s.amend = func(beat *spec.Heartbeat) { beat.IsTooSmall = true }
	s.expect("a", 1, "")
	expect("a node with 1024 MiB of memory for its tasks")
	s.amend = nil
	s.beat("a", 0)
	expect("a free slot")
	s.expect("a", 1, "map 0")
	expect("")
	*s.latest("a", "map 0") = spec.Report{ID: s.latest("a", "map 0").ID, Outcome: spec.AttemptLost, IsOutage: true, Error: "no replica"}
	s.expect("a", 1, "map 0")
	expect("nodes that have its files: no replica")
	s.elect("b")
	expect("the nodes to report to its new leader")
}

func TestTheSummarySurvivesAChangeOfLeader(t *testing.T) {
	s := newScene(t, "a", 4, "a", "a")
	s.expect("a", 6, "map 0 map 1 reduce 0 reduce 1 reduce 2 reduce 3")
	for i, task := range []string{"map 0", "map 1", "reduce 0", "reduce 1", "reduce 2", "reduce 3"} {
		s.now += time.Second
		if i < 2 {
			s.succeed("a", task, 1)
		} else {
			s.succeed("a", task, digestOf(1, 1))
			s.latest("a", task).InputBytes = []int64{10, 50, 20, 40}[i-2]
		}
	}
	s.elect("b")
	s.amend = func(beat *spec.Heartbeat) { beat.Clock = 7 * time.Second }
	s.beat("a", 0)

	got, began := s.tracker.Progress(), time.Time{}.Add(-7*time.Second)
	if !got.Maps.Began.Equal(began) || got.Maps.Ended.Sub(began) != 2*time.Second || got.Reduces.Ended.Sub(began) != 6*time.Second {
		t.Errorf("phases: %+v and %+v", got.Maps, got.Reduces)
	}
	if want := "{30 [{1 50 0 2s} {3 40 0 4s} {2 20 0 3s}]}"; fmt.Sprint(got.Skew) != want {
		t.Errorf("skew: %v, want %s", got.Skew, want)
	}
	if want := (spec.SlowMap{Task: 1, File: "/in1", Bytes: 10, Elapsed: 2 * time.Second}); got.SlowestMap != want {
		t.Errorf("slowest: %+v", got.SlowestMap)
	}
	if all, few := s.tracker.Attempts(100), s.tracker.Attempts(2); len(all) != 6 || len(few) != 2 || all[1].Ended.Sub(all[1].Began) != 2*time.Second {
		t.Errorf("attempts: %+v", all)
	}
}
