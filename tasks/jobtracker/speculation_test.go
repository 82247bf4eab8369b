package jobtracker

import (
	"testing"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

// newLateScene has one map done in 10 s, and another that has run for 21 s.
func newLateScene(t *testing.T, progress float64, change func(*scene)) *scene {
	s := newScene(t, "a b", 1, "a", "a")
	s.job.Settings.SlowStart = 1
	change(s)
	s.expect("a", 2, "map 0 map 1")
	s.work(10 * time.Second)
	s.succeed("a", "map 0", 1)
	s.latest("a", "map 1").Progress = progress
	s.work(11 * time.Second)
	return s
}

func TestOnlyARealStragglerGetsATwin(t *testing.T) {
	asItIs := func(*scene) {}
	for name, c := range map[string]struct {
		progress float64
		change   func(*scene)
		twin     string
	}{
		"slow":        {0.3, asItIs, "map 1"},
		"nearly done": {0.8, asItIs, ""},
		"large":       {0.3, func(s *scene) { s.splits[1].Pieces[0].End *= 7 }, ""},
		"an archive":  {0.3, func(s *scene) { s.splits[1].Pieces[0].File.Path += ".gz" }, ""},
		"turned off":  {0.3, func(s *scene) { s.job.Settings.SpeculateMaps = spec.Off }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newLateScene(t, c.progress, c.change)
			s.expect("a", 1, "") // never beside the straggler
			s.expect("b", 2, c.twin)
		})
	}
}

func TestATaskThatStallsNearItsEndGetsATwin(t *testing.T) {
	s := newLateScene(t, 1, func(*scene) {})
	s.expect("b", 1, "")
	s.work(21 * time.Second)
	s.expect("b", 1, "map 1")
}

func TestTheFirstTwinToFinishCountsAndTheOtherIsStopped(t *testing.T) {
	s := newLateScene(t, 0.1, func(*scene) {})
	s.expect("b", 1, "map 1")
	s.beat("a", 0)
	s.succeed("b", "map 1", 2)
	if s.beat("b", 0); len(s.woken) != 1 || len(s.woken[0].Orders.Stop) != 1 || s.woken[0].Orders.Stop[0] != s.latest("a", "map 1").ID {
		t.Errorf("the straggler's node was told %+v", s.woken)
	}
	s.succeed("a", "map 1", 3) // too late
	if outputs := s.expect("a", 1, "reduce 0").Outputs; len(outputs) != 2 || outputs[1].Digest != 2 {
		t.Errorf("the reducer is to read %+v", outputs)
	}
	if twins, wins := s.counter(spec.SpeculativeWins), s.counter(spec.Counter{Group: "test", Name: "wins"}); twins != 1 || wins != 2 {
		t.Errorf("%d twins won, and two maps count %d times", twins, wins)
	}
}

func TestAFailedTwinDoesNotFailItsTask(t *testing.T) {
	s := newLateScene(t, 0.1, func(s *scene) { s.job.Settings.MapAttempts = 1 })
	s.expect("b", 1, "map 1")
	s.fail("b", "map 1")
	s.work(time.Second)
	if s.expect("b", 1, ""); s.tracker.IsDecided() {
		t.Error(s.tracker.Verdict())
	}
	s.elect("c")
	if s.beat("b", 0); s.tracker.IsDecided() {
		t.Error("under the next leader: ", s.tracker.Verdict())
	}
}

func TestAReducerIsJudgedByItsPartitionAndFromTheLastMapOn(t *testing.T) {
	s := newScene(t, "a b", 4, "a")
	s.expect("a", 5, "map 0 reduce 0 reduce 1 reduce 2 reduce 3")
	s.work(time.Hour)
	s.succeed("a", "map 0", 1)
	for task, bytes := range map[string]int64{"reduce 0": 10, "reduce 1": 10, "reduce 2": 100, "reduce 3": 10} {
		s.latest("a", task).InputBytes = bytes
	}
	s.work(4 * time.Second)
	s.succeed("a", "reduce 0", digestOf(1))
	s.succeed("a", "reduce 1", digestOf(1))
	s.work(time.Second)
	s.expect("b", 2, "")
	s.work(4 * time.Second)
	s.expect("b", 2, "reduce 3")
}
