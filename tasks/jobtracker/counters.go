package jobtracker

import "github.com/mrnode/mrnode/tasks/spec"

// engineCounters leaves room for the names that the engine adds to a job's own.
const engineCounters = 50

// The engine's counts of attempts, by spec.Kind.
var (
	launched = [...]spec.Counter{spec.LaunchedMaps, spec.LaunchedReduces}
	failed   = [...]spec.Counter{spec.FailedMaps, spec.FailedReduces}
	killed   = [...]spec.Counter{spec.KilledMaps, spec.KilledReduces}

	localityCounters = map[spec.Locality]spec.Counter{spec.DataLocal: spec.DataLocalMaps, spec.ZoneLocal: spec.ZoneLocalMaps, spec.Remote: spec.OtherLocalMaps}
)

// counters keeps the job's totals, to which a winner's counts are added, and
// from which they are taken again if it is revoked.
type counters map[spec.Counter]*total

type total struct {
	sum int64
	// sources counts what has added to it. With none, the job has no such counter.
	sources int64
}

// count is far smaller than its entry in a report's maps.
type count struct {
	total *total
	n     int64
}

func newCounters(earlier spec.Counters) counters {
	c := counters{}
	for group, counts := range earlier {
		for name, n := range counts {
			c[spec.Counter{Group: group, Name: name}] = &total{sum: n, sources: 1}
		}
	}
	return c
}

func (c counters) total(name spec.Counter) *total {
	found := c[name]
	if found == nil {
		found = &total{}
		c[name] = found
	}
	return found
}

// admit bounds the names over all tasks, as the job's record holds them.
func (c counters) admit(reported spec.Counters) (counts []count, fits bool) {
	size := 0
	for _, group := range reported {
		size += len(group)
	}
	counts = make([]count, 0, size)
	for group, names := range reported {
		for name, n := range names {
			counts = append(counts, count{c.total(spec.Counter{Group: group, Name: name}), n})
		}
	}
	return counts, len(c) <= spec.MaxCounters+engineCounters
}

func (counters) add(counts []count, sign int64) {
	for _, each := range counts {
		each.total.sum += sign * each.n
		each.total.sources += sign
	}
}

func (c counters) raise(name spec.Counter) {
	total := c.total(name)
	total.sum++
	total.sources++
}

func (c counters) get(name spec.Counter) int64 {
	if total := c[name]; total != nil {
		return total.sum
	}
	return 0
}

func (c counters) all() spec.Counters {
	all := spec.Counters{}
	for name, total := range c {
		if total.sources > 0 {
			all.Add(name, total.sum)
		}
	}
	return all
}
