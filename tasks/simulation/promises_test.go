package simulation

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mrnode/mrnode/tasks/jobtracker"
	"github.com/mrnode/mrnode/tasks/slots"
	"github.com/mrnode/mrnode/tasks/spec"
)

var (
	seeds   = flag.Uint64("seeds", 3000, "how many seeds to run")
	oneSeed = flag.Int64("seed", -1, "run only this seed, and print what happens")
)

// checkEnd checks a job whose record has just got its final state.
func (w *world) checkEnd(j *job) {
	r := j.record
	switch w.note("a job "+string(r.State), j.ID, r.verdict.Failure); r.State {
	case spec.Succeeded:
		w.checkOutput(j)
	case spec.Failed:
		var task spec.AttemptID
		if failure := r.verdict.Task; failure != nil {
			task = spec.AttemptID{Kind: failure.Report.ID.Kind, Task: failure.Report.ID.Task}
		}
		if r.verdict.Task == nil || j.failures[task] < j.Settings.Attempts(task.Kind) {
			w.violate("%s failed without cause: %s", j.ID, r.verdict.Failure)
		}
	}
}

func (w *world) checkOutput(j *job) {
	parts, reduced := j.Reducers(), j.Maps*recordsPerSplit
	if j.MapOnly {
		parts, reduced = j.Maps, 0
	}
	files, counters := j.record.verdict.Files, j.record.progress.Counters
	if len(files) != parts || j.isDoomed {
		w.violate("%s succeeded with %d parts of %d", j.ID, len(files), parts)
	}
	for split := range j.Maps {
		var found byte
		for _, file := range files {
			if records := file.Entry.Ref[split]; found&records != 0 {
				w.violate("%s has records of split %d twice", j.ID, split)
			} else {
				found |= records
			}
		}
		if found != allRecords {
			w.violate("%s lacks records of split %d", j.ID, split)
		}
	}
	if counters.Get(spec.MapInputRecords) != int64(j.Maps*recordsPerSplit) || counters.Get(spec.ReduceInputRecords) != int64(reduced) {
		w.violate("%s, of %d maps, counts %v", j.ID, j.Maps, counters)
	}
}

// finish runs until every job has ended, and every node has let go of all that it had.
func (w *world) finish() {
	const patience = time.Hour
	isAtRest := func() bool {
		for _, n := range w.nodes {
			if p := n.process; !p.isDead && len(p.members)+len(p.leaders)+p.core.BusySlots() > 0 {
				return false
			}
		}
		return true
	}
	if !w.runUntil(w.now+patience, func() bool { return w.unfinished == 0 }) {
		w.violate("%d jobs never ended", w.unfinished)
	} else if w.runFor(time.Second); !w.runUntil(w.now+time.Minute, isAtRest) {
		w.violate("a node still has a task, a job or a leader")
	}
}

// noteAttempts counts what the terms that ended the jobs had to deal with.
func (w *world) noteAttempts() {
	for _, j := range w.jobs {
		if j.tracker == nil {
			continue
		}
		for _, a := range j.tracker.Attempts(1000) {
			w.seen[a.Error]++
			if a.Outcome == spec.AttemptSucceeded && a.ID.Term < j.record.Term {
				w.seen["an earlier term's attempt counted"]++
			}
		}
		w.seen["a twin won"] += int(j.record.progress.Counters.Get(spec.SpeculativeWins))
		w.seen["a node was avoided"] += len(j.record.progress.Avoided)
	}
}

// rareEvents must all have happened, or the seeds prove little.
var rareEvents = []string{
	"a job succeeded", "a job failed", "a job killed", "all nodes were killed", "a node joined", "gossip gave up a live node",
	"a write came too late", "a deposed leader tried to commit", "a leader found its term over", "a supervisor released a job",
	"a node found the end in the catalog", "a node had no room to lead", "a node had more to tell than one heartbeat holds",
	"an earlier term's attempt counted", "a twin won", "a node was avoided", "a map's output was corrupt", "a fetch failed",
	jobtracker.MixedInputs, slots.Preempted, "its node never got it", "its node was lost", "its node started again",
	"its output was lost with its node", "a reducer could not read its output", "another attempt took its place",
}

func TestJobsKeepTheirPromisesUnderFaults(t *testing.T) {
	first, count := uint64(0), *seeds
	if *oneSeed >= 0 {
		first, count = uint64(*oneSeed), 1
	}
	seen := map[string]int{}
	for seed := first; seed < first+count; seed++ {
		w := newStormyWorld(seed)
		if *oneSeed >= 0 {
			w.trace = os.Stdout
		}
		if w.finish(); len(w.violations) > 0 {
			t.Fatalf("replay with -run Faults -seed %d\n%s", seed, strings.Join(w.violations, "\n"))
		}
		w.noteAttempts()
		for what, times := range w.seen {
			seen[what] += times
		}
	}
	wanted := rareEvents
	for _, s := range steps {
		for _, a := range accidents {
			wanted = append(wanted, a.at(s))
		}
	}
	for _, what := range wanted {
		if t.Logf("%7d × %s", seen[what], what); seen[what] == 0 && count >= 1000 {
			t.Errorf("no seed had this: %s", what)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(100) {
		var traces [2]strings.Builder
		for i := range traces {
			w := newStormyWorld(seed)
			w.trace = &traces[i]
			w.finish()
		}
		if traces[0].Len() == 0 || traces[0].String() != traces[1].String() {
			t.Fatalf("seed %d ran in two ways", seed)
		}
	}
}
