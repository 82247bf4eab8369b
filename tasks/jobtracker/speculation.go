package jobtracker

import (
	"cmp"
	"slices"
	"time"

	"github.com/mrnode/mrnode/tasks/spec"
)

const (
	// Below minStraggle, a pause of the machine or the start of a child explains any delay.
	minStraggle = 5 * time.Second
	// straggleFactor is how many times its due time an attempt must have taken.
	straggleFactor = 2
)

// findStragglers lists the running tasks that are due a twin, the worst last.
func (t *Tracker) findStragglers() {
	for kind := range t.phases {
		t.phases[kind].stragglers = nil
	}
	kind := spec.Map
	if t.phases[spec.Map].isDone() {
		kind = spec.Reduce
	}
	p, settings := &t.phases[kind], &t.Job.Settings
	// The first tasks to finish are the fast ones, and no measure for the rest.
	if !settings.Speculates(kind) || p.counts[pending] > 0 || 2*p.counts[done] < len(p.tasks) {
		return
	}
	room := max(settings.MinSpeculations, settings.SpeculationCap.Of(p.counts[running]))
	var slow []*attempt
	for _, n := range t.nodes {
		for _, a := range n.running {
			if a.isSpeculative {
				room--
			} else if a.id.Kind == kind && isDueATwin(a.task) && t.isStraggling(a) {
				slow = append(slow, a)
			}
		}
	}
	slices.SortStableFunc(slow, func(a, b *attempt) int { return cmp.Compare(b.progress, a.progress) })
	for _, a := range slow[max(0, len(slow)-max(0, room)):] {
		p.stragglers = append(p.stragglers, a.task)
	}
}

// isStraggling reports whether an attempt is late for the size of its input,
// and a twin that started now would still finish first.
func (t *Tracker) isStraggling(a *attempt) bool {
	p := &t.phases[a.id.Kind]
	meanCost := float64(p.cost) / float64(p.counts[done])
	// A smaller input is not due sooner, as part of a task's time is fixed.
	due := float64(p.meanElapsed()) * max(1, float64(a.cost)/max(1, meanCost))
	limit := max(float64(minStraggle), straggleFactor*due)
	elapsed := float64(t.workingTime(a, t.now))
	isStalled := float64(t.now-a.advancedAt) > limit
	return elapsed > limit && (isStalled || elapsed*(1-a.progress) > due*a.progress)
}

func isDueATwin(task *task) bool { return task.state == running && !task.hasHadTwin }

// stragglerFor never puts a twin on the straggler's own node, which is the likely cause.
func (t *Tracker) stragglerFor(n *node, p *phase) *task {
	return p.stragglers.find(isDueATwin, func(task *task) bool { return task.runners[0].node != n && t.mayRun(task, n) })
}
