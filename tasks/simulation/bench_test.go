package simulation

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/mrnode/mrnode/tasks/jobtracker"
	"github.com/mrnode/mrnode/tasks/spec"
)

// BenchmarkSchedule runs one job on nodes of 4 slots. Its tasks take 0.2 s, so that
// 1,000 nodes ask for 20,000 a second. One core does the work of the leader, of
// every node and of the simulation, but encodes no message.
func BenchmarkSchedule(b *testing.B) {
	for _, nodes := range []int{10, 100, 1000} {
		b.Run(fmt.Sprintf("%d tasks on %d nodes", 100*nodes, nodes), func(b *testing.B) {
			var assignments, messages int
			var simulated time.Duration
			for b.Loop() {
				const reducers = 20
				w := newCalmWorld(b, 1, nodes, 4)
				j := w.start(100*nodes-reducers, reducers, 200*time.Millisecond)
				if w.runUntil(time.Hour, func() bool { return w.unfinished == 0 }); j.record.State != spec.Succeeded {
					b.Fatal("the job is ", j.record.State)
				}
				assignments, messages, simulated = assignments+len(w.started), messages+w.messages, simulated+w.now
			}
			b.ReportMetric(float64(assignments)/b.Elapsed().Seconds(), "assignments/s")
			b.ReportMetric(float64(messages)/float64(b.N*nodes), "messages/node")
			b.ReportMetric(float64(messages)/float64(nodes)/simulated.Seconds(), "messages/node/simulated-s")
		})
	}
}

func TestALeadersStateIsWithinItsEstimate(t *testing.T) {
	heapBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	w := newCalmWorld(t, 1, 10, 4)
	j := w.start(10_000, 4, 10*time.Millisecond)
	w.finish()
	w.events, w.started, j.watcher = nil, nil, nil
	with := heapBytes()
	j.tracker = nil
	used, estimate := with-heapBytes(), jobtracker.StateBytes(j.Maps, 0)
	if t.Logf("%d bytes, of an estimated %d", used, estimate); used > estimate || used < estimate/4 {
		t.Fail()
	}
	runtime.KeepAlive(w)
}
