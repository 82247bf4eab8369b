package simulation

import (
	"math/bits"
	"slices"
	"time"

	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/slots"
	"github.com/mrnode/mrnode/tasks/spec"
)

// Each split has eight records, so that a set of them is a byte.
const (
	recordsPerSplit = 8
	allRecords      = 0xff
)

// partitions has, for each record of a split, the reducer that one run of its map sent it to.
type partitions [recordsPerSplit]uint8

func (p partitions) recordsFor(reducer int) (records byte) {
	for i, to := range p {
		if int(to) == reducer {
			records |= 1 << i
		}
	}
	return records
}

func (p partitions) digest() (sum uint64) {
	for _, to := range p {
		sum = sum<<8 | uint64(to)
	}
	return sum
}

// run is an attempt at work. It stands in for the runner and its child.
type run struct {
	*member
	attempt        *slots.Attempt
	beganAt, endAt time.Duration
	isOver         bool
	outcome        spec.Outcome

	// A reducer has heard of so many answers, and read these records of each map.
	heard, missing int
	hasRead        []bool
	records        []byte
	digest         uint64
}

// Start implements slots.Driver.
func (m *member) Start(a *slots.Attempt) {
	r := &run{member: m, attempt: a, beganAt: m.now}
	m.runs[a], m.started = r, append(m.started, r)
	if m.job.assigned[a.ID] {
		m.violate("%s: %v ran twice", m.job.ID, a.ID)
	}
	m.job.assigned[a.ID] = true
	if m.usedSlots += m.job.slotsPerTask; m.usedSlots > m.node.slots {
		m.violate("%s uses %d slots of %d", m.node.id, m.usedSlots, m.node.slots)
	}
	if m.trace != nil {
		m.note("start", m.node.id, m.job.ID, a.ID)
	}
	if a.ID.Kind == spec.Map {
		r.compute(m.job.mapTime, r.mapResult)
		return
	}
	r.missing, r.hasRead, r.records = m.job.Maps, make([]bool, m.job.Maps), make([]byte, m.job.Maps)
	m.reducers = append(m.reducers, r)
	m.after(time.Millisecond+m.job.fetchTime, r.fetch)
}

// Stop implements slots.Driver.
func (m *member) Stop(a *slots.Attempt) {
	r := m.runs[a]
	m.after(m.between(0, 5*time.Millisecond), func() { r.finish(spec.Report{Outcome: spec.AttemptLost}) })
}

func (r *run) finish(report spec.Report) {
	if r.isOver {
		return
	}
	r.isOver, r.endAt, r.outcome = true, r.now, report.Outcome
	r.usedSlots -= r.job.slotsPerTask
	delete(r.runs, r.attempt)
	r.reducers = slices.DeleteFunc(r.reducers, func(other *run) bool { return other == r })
	if r.trace != nil {
		r.note("end", r.node.id, r.job.ID, r.attempt.ID, report.Outcome)
	}
	r.attempt.Finish(r.clock(), report)
}

// compute takes about the usual time, and then fails or gives the result.
func (r *run) compute(usual time.Duration, result func() spec.Report) {
	duration := time.Duration(float64(r.between(usual*3/4, usual*5/4)) * r.node.slowness)
	task := spec.AttemptID{Kind: r.attempt.ID.Kind, Task: r.attempt.ID.Task}
	if r.isStormy() && r.chance(r.stragglers) {
		duration += time.Minute
	}
	r.after(duration/2, func() {
		if !r.isOver {
			r.attempt.SetProgress(0.5)
		}
	})
	r.after(duration, func() {
		switch {
		case r.isOver:
		case r.node.isBad || r.job.isDoomed && task.Task == 0 || r.isStormy() && r.chance(r.failures):
			r.job.failures[task]++
			r.finish(spec.Report{Outcome: spec.AttemptFailed, Error: "boom"})
		default:
			r.finish(result())
		}
	})
}

func counted(counter spec.Counter, n int) spec.Counters {
	return spec.Counters{counter.Group: {counter.Name: int64(n)}}
}

func (r *run) part(records []byte) []spec.OutputFile {
	return []spec.OutputFile{{Name: spec.PartName(r.attempt.ID.Task), Entry: fsys.Entry{Ref: records}}}
}

func (r *run) mapResult() spec.Report {
	id := r.attempt.ID
	report := spec.Report{Outcome: spec.AttemptSucceeded, Counters: counted(spec.MapInputRecords, recordsPerSplit)}
	if r.job.MapOnly {
		records := make([]byte, r.job.Maps)
		records[id.Task] = allRecords
		report.Files = r.part(records)
		return report
	}
	var output partitions
	for i := range output {
		key := id.Task + i
		if r.job.hasRandomKeys {
			key = r.Int()
		}
		output[i] = uint8(key % r.job.Reducers())
	}
	if report.Digest = output.digest(); r.isStormy() && r.chance(r.corruption) {
		r.note("a map's output was corrupt", r.job.ID, id)
	} else {
		r.outputs[id] = output
	}
	return report
}

func (m *member) announce(outputs []spec.MapOutput) {
	if len(outputs) == 0 {
		return
	}
	m.announced = append(m.announced, outputs)
	for _, r := range m.reducers {
		m.after(time.Millisecond+m.job.fetchTime, r.fetch)
	}
}

// fetch tries the newest run of each map that has been announced since it last looked.
func (r *run) fetch() {
	if r.isOver || r.missing == 0 {
		return
	}
	var unfetchable []int
	for _, outputs := range slices.Backward(r.announced[r.heard:]) {
		for _, output := range slices.Backward(outputs) {
			task := output.Attempt.Task
			if r.hasRead[task] || slices.Contains(unfetchable, task) {
				continue
			}
			if content, found := r.read(output); found {
				r.hasRead[task], r.records[task] = true, content.recordsFor(r.attempt.ID.Task)
				r.digest, r.missing = r.digest+output.InputDigest(), r.missing-1
				r.attempt.AddInput(1)
			} else {
				r.note("a fetch failed", r.node.id, r.job.ID, r.attempt.ID, output.Attempt)
				unfetchable = append(unfetchable, task)
				r.attempt.Blame(output.Attempt)
			}
		}
	}
	if r.heard = len(r.announced); r.missing == 0 {
		r.attempt.SetFetched()
		r.compute(r.job.reduceTime, r.reduceResult)
	}
}

func (r *run) read(output spec.MapOutput) (content partitions, found bool) {
	source := r.byID[output.Node]
	if m := source.process.members[r.job]; m != nil && (source == r.node || source.isHealthy() && !r.node.isCutOff) {
		content, found = m.outputs[output.Attempt]
	}
	return content, found
}

func (r *run) reduceResult() spec.Report {
	count := 0
	for _, records := range r.records {
		count += bits.OnesCount8(records)
	}
	return spec.Report{Outcome: spec.AttemptSucceeded, Digest: r.digest, Files: r.part(r.records), Counters: counted(spec.ReduceInputRecords, count)}
}
