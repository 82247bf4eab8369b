package joblog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

var small = Limits{HeadBytes: 100, TailBytes: 100, JobBytes: 2 * pageBytes, NodeBytes: 5 * pageBytes, Retention: time.Hour}

func idOf(task int) spec.LogID {
	return spec.LogID{Stage: 1, Attempt: spec.AttemptID{Kind: spec.Reduce, Task: task, Term: 2, Serial: 3}}
}

func (s *Store) print(job string, task int, succeeded bool) {
	log := s.Begin(job, idOf(task))
	fmt.Fprintln(log, "hello")
	log.End(succeeded)
}

func requireTasks(t *testing.T, s *Store, job string, someDropped bool, tasks ...int) {
	t.Helper()
	listing, err := s.List(job)
	slices.SortFunc(listing.IDs, spec.LogID.Compare)
	if err != nil || listing.SomeDropped != someDropped || !slices.EqualFunc(listing.IDs, tasks, func(id spec.LogID, task int) bool { return id == idOf(task) }) {
		t.Errorf("%s has %+v (%v), not the tasks %v", job, listing, err, tasks)
	}
}

func TestASilentAttemptTouchesNoDisk(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	Open(dir, small).Begin("job", idOf(0)).End(true)
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was made")
	}
}

func TestALogKeepsItsHeadAndTail(t *testing.T) {
	s := Open(t.TempDir(), small)
	for lines := 1; lines < 120; lines++ {
		log, all := s.Begin("job", idOf(0)), ""
		for i := range lines {
			all += fmt.Sprintf("line %d\n", i)
		}
		for piece := range slices.Chunk([]byte(all), lines) {
			_, _ = log.Write(piece)
		}
		live, _ := s.Read("job", idOf(0))
		log.End(true)
		ended, err := s.Read("job", idOf(0))
		want := all
		if len(all) > 200 {
			_, tail, _ := strings.Cut(all[len(all)-100:], "\n")
			want = fmt.Sprintf("%s\n[%d bytes are left out here]\n%s", all[:100], len(all)-100-len(tail), tail)
		}
		if err != nil || string(live) != want || string(ended) != want {
			t.Fatalf("got %q while it ran and %q after (%v), want %q", live, ended, err, want)
		}
		s.Expire(time.Now().Add(2 * time.Hour))
	}
}

func TestLimitsKeepFailuresAndNewJobs(t *testing.T) {
	dir := t.TempDir()
	s := Open(dir, small)
	for task, succeeded := range []bool{true, true, true, false, false, false} {
		s.print("noisy", task, succeeded)
	}
	requireTasks(t, s, "noisy", true, 0, 1, 3, 4)

	s = Open(dir, small)
	s.print("second", 0, true)
	requireTasks(t, s, "noisy", true, 0, 1, 3, 4)
	s.print("third", 0, true)
	requireTasks(t, s, "noisy", true)
	requireTasks(t, s, "second", false, 0)

	s.Expire(time.Now().Add(small.Retention + time.Minute))
	if left, _ := os.ReadDir(dir); len(left) > 0 || s.bytes != 0 {
		t.Errorf("%v outlived the retention, as %d bytes", left, s.bytes)
	}
}

func TestABrokenDiskCostsOnlyTheLog(t *testing.T) {
	s := Open("/dev/null/logs", small)
	log := s.Begin("job", idOf(0))
	if n, err := log.Write(make([]byte, 1000)); n != 1000 || err != nil {
		t.Errorf("wrote %d: %v", n, err)
	}
	log.End(false)
}
