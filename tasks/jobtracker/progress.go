package jobtracker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

// summary is kept as events come, so that Progress visits no finished task.
type summary struct {
	slowestMap *attempt
	largest    []spec.Partition
	// outage is why attempts are being lost, until one succeeds.
	outage string
}

const largestShown = 3

func (t *Tracker) noteWinner(a *attempt, counters spec.Counters) {
	if a.id.Kind == spec.Map {
		if t.slowestMap == nil || t.elapsed(a) > t.elapsed(t.slowestMap) {
			t.slowestMap = a
		}
		return
	}
	t.largest = append(t.largest, spec.Partition{
		Index: a.id.Task, Bytes: a.inputBytes, Records: counters.Get(spec.ReduceInputRecords), Elapsed: a.task.elapsed,
	})
	slices.SortFunc(t.largest, func(a, b spec.Partition) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), a.Index-b.Index) })
	t.largest = t.largest[:min(len(t.largest), largestShown)]
}

func (t *Tracker) forgetWinner(a *attempt) {
	if a.id.Kind == spec.Reduce {
		t.largest = slices.DeleteFunc(t.largest, func(p spec.Partition) bool { return p.Index == a.id.Task })
	}
}

func (t *Tracker) elapsed(a *attempt) time.Duration {
	if a.outcome == spec.AttemptRunning {
		return t.now - a.began
	}
	return a.ended - a.began
}

// Progress describes the job. Its counters are those of the engine and of the winners.
func (t *Tracker) Progress() spec.Progress {
	progress := spec.Progress{Counters: t.counters.all(), Waiting: t.waiting()}
	var underWay [2]float64
	slowest := t.slowestMap
	for _, n := range t.nodes {
		if n.hasRun {
			progress.Nodes = append(progress.Nodes, n.Name)
		}
		if n.isConvicted && len(n.charges) >= t.Job.Settings.FailuresPerNode {
			progress.Avoided = append(progress.Avoided, n.Name)
		}
		for _, a := range n.running {
			if a == slices.MaxFunc(a.task.runners, func(a, b *attempt) int { return cmp.Compare(a.progress, b.progress) }) {
				underWay[a.id.Kind] += a.progress
			}
			if a.id.Kind == spec.Map && (slowest == nil || t.elapsed(a) > t.elapsed(slowest)) {
				slowest = a
			}
		}
	}
	slices.Sort(progress.Nodes)
	slices.Sort(progress.Avoided)
	progress.Maps, progress.Reduces = t.describePhase(spec.Map, underWay[spec.Map]), t.describePhase(spec.Reduce, underWay[spec.Reduce])
	if slowest != nil {
		progress.SlowestMap = spec.SlowMap{Task: slowest.id.Task, Bytes: slowest.inputBytes, Elapsed: t.elapsed(slowest)}
		if pieces := t.Splits[slowest.id.Task].Pieces; len(pieces) > 0 {
			progress.SlowestMap.File = pieces[0].File.Path
		}
	}
	if reduces := &t.phases[spec.Reduce]; reduces.counts[done] > 0 {
		progress.Skew = spec.Skew{MeanBytes: reduces.cost / int64(reduces.counts[done]), Largest: slices.Clone(t.largest)}
	}
	return progress
}

func (t *Tracker) describePhase(kind spec.Kind, underWay float64) spec.Phase {
	p := &t.phases[kind]
	described := spec.Phase{
		Total: len(p.tasks), Done: p.counts[done], Running: p.counts[running], MeanElapsed: p.meanElapsed(),
		Progress: (float64(p.counts[done]) + underWay) / float64(max(1, len(p.tasks))),
	}
	if p.hasBegun {
		if described.Began = t.Began.Add(p.began); p.isDone() {
			described.Ended = t.Began.Add(p.ended)
		}
	}
	return described
}

// waiting says why nothing moves. Reducers that run while a map has no slot only wait too.
func (t *Tracker) waiting() string {
	p := &t.phases[spec.Map]
	if p.isDone() {
		p = &t.phases[spec.Reduce]
	}
	switch {
	case t.IsDecided():
		return ""
	case t.owingStock > 0:
		return "the nodes to report to its new leader"
	case t.outage != "":
		return "nodes that have its files: " + t.outage
	case p.counts[running] > 0 || t.now < spec.HeartbeatInterval:
		return ""
	case t.standings[trusted]+t.standings[benched] > 0:
		return "a free slot"
	case slices.ContainsFunc(t.nodes, func(n *node) bool { return n.inTouch && n.beat.IsTooSmall }):
		return fmt.Sprintf("a node with %d MiB of memory for its tasks", t.Job.Settings.TaskMemoryBytes>>20)
	}
	return "any node to answer"
}

// Attempts returns the job's attempts in the order of their starts. If there are
// more than limit, it prefers the failed, then the running, then the lost.
func (t *Tracker) Attempts(limit int) []spec.Attempt {
	var chosen []spec.Attempt
	for _, outcome := range []spec.Outcome{spec.AttemptFailed, spec.AttemptRunning, spec.AttemptLost, spec.AttemptSucceeded} {
		for _, a := range slices.Backward(t.history) {
			if a.outcome == outcome && len(chosen) < limit {
				chosen = append(chosen, t.describe(a))
			}
		}
	}
	slices.SortFunc(chosen, func(a, b spec.Attempt) int { return cmp.Or(a.Began.Compare(b.Began), a.ID.Serial-b.ID.Serial) })
	return chosen
}

func (t *Tracker) describe(a *attempt) spec.Attempt {
	described := spec.Attempt{
		ID: a.id, Node: a.node.ID, NodeName: a.node.Name, Locality: a.locality, Outcome: a.outcome, Progress: a.progress,
		InputBytes: a.inputBytes, Status: a.status, IsSpeculative: a.isSpeculative, Began: t.Began.Add(a.began), Error: a.cause,
	}
	if a.outcome != spec.AttemptRunning {
		described.Ended = t.Began.Add(a.ended)
	}
	if a.outcome == spec.AttemptSucceeded {
		described.Progress = 1
	}
	return described
}

// firstLine is a copy, so that it does not keep the rest alive.
func firstLine(text string) string {
	if text == "" {
		return ""
	}
	line, _, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%.200s", line)
}
