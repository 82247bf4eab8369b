package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/tasks/spec"
)

// Each row changes one property, which must move a counter and leave the result alone.
func TestTuningPropertiesTakeEffect(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--slots", "1")
	s, text := c.via(0), prose(12_000)
	writeTree(t, c.work, tree{"in": text})
	s.ok("fs", "put", "in", "/in")
	small := "io.sort.mb=0.05 "
	for kind, job := range map[string]struct {
		args []string
		want string
	}{
		"run":       {[]string{"run", "sort", "/in", "/out", "--reducers", "2"}, sortedLines(text)},
		"streaming": {[]string{"streaming", "-input", "/in", "-output", "/out", "-mapper", awkWords, "-reducer", awkSums, "-numReduceTasks", "2"}, naiveCount(text)},
	} {
		known := map[string]spec.Counters{}
		countersWith := func(properties string) spec.Counters {
			if known[properties] == nil {
				args := slices.Concat(job.args, []string{"--overwrite", "--split-size", "80KiB", "-D", "mapreduce.reduce.speculative=false"})
				for _, property := range strings.Fields(properties) {
					args = append(args, "-D", property)
				}
				known[properties] = s.runJob(args...)
				requireEqual(t, kind+" with "+properties, sortedLines(s.parts("/out")), job.want)
			}
			return known[properties]
		}
		for _, row := range []struct {
			lower, higher string
			counter       spec.Counter
		}{
			{"", small, spec.Spills},
			{small, small + "mapreduce.map.sort.spill.percent=0.2", spec.Spills},
			{small, small + "io.sort.factor=2", spec.MergePasses},
			{"mapreduce.map.output.compress=true", "", spec.MapMaterializedBytes},
			{"mapreduce.map.output.compress.codec=org.apache.hadoop.io.compress.GzipCodec", "mapreduce.map.output.compress=true", spec.MapMaterializedBytes},
		} {
			if lower, higher := countersWith(row.lower).Get(row.counter), countersWith(row.higher).Get(row.counter); lower >= higher {
				t.Errorf("%s: %s is %d with %q, and %d with %q", kind, row.counter.Name, lower, row.lower, higher, row.higher)
			}
		}
	}
}

func TestCombinerRunsAgainFromSoManySpills(t *testing.T) {
	t.Parallel()
	text := prose(2_000)
	for minSpills, wantsMore := range map[int]bool{2: true, 1000: false} {
		parts, counters := newStreamingJob(t, tree{"in/a": text, "sum.sh": "echo reporter:counter:combiner,runs,1 >&2; " + awkSums},
			"-files", "sum.sh", "-mapper", awkWords, "-combiner", "sum.sh", "-reducer", awkSums,
			"-D", "io.sort.mb=0.1", "-D", fmt.Sprint("min.num.spills.for.combine=", minSpills)).output()
		requireEqual(t, "the counts", parts["part-00000"], naiveCount(text))
		if runs, spills := counters["combiner"]["runs"], counters.Get(spec.Spills); spills < 2 || runs < spills || (runs > spills) != wantsMore {
			t.Errorf("from %d spills: %d runs for %d spills", minSpills, runs, spills)
		}
	}
}

// meetingMapper passes its input on once the folder $1 shows that two maps have started.
const meetingMapper = `touch "$1/$mapreduce_task_partition"; until [ -e "$1/0" ] && [ -e "$1/1" ]; do sleep 0.02; done; cat`

func TestReduceSideTuningTakesEffect(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--slots", "1")
	s := c.via(0)
	writeTree(t, c.work, tree{"in": prose(2_000), "meet.sh": meetingMapper})
	s.ok("fs", "put", "in", "/in")
	// The two maps run on two nodes and spill once each. The reduce fetches one of
	// them, and spills it only if it took that into memory and may not keep it there.
	const keepNothing = "mapreduce.reduce.input.buffer.percent=0"
	for properties, spills := range map[string]int{
		"":          2,
		keepNothing: 3,
		keepNothing + " mapreduce.reduce.shuffle.memory.limit.percent=0.00001": 2,
		keepNothing + " mapred.job.shuffle.input.buffer.percent=0.00001":       2,
		keepNothing + " mapreduce.reduce.shuffle.merge.percent=0":              2,
	} {
		args := []string{"streaming", "--overwrite", "-input", "/in", "-output", "/out", "-file", "meet.sh", "-mapper", "meet.sh " + t.TempDir(), "-D", "mapreduce.map.speculative=false"}
		for _, property := range strings.Fields(properties) {
			args = append(args, "-D", property)
		}
		counters := s.runJob(args...)
		requireEqual(t, "spills and records with "+properties, fmt.Sprint(counters.Get(spec.Spills), counters.Get(spec.ReduceOutputRecords)), fmt.Sprint(spills, 2_000))
	}
}

func TestSlowStartHoldsReducesBack(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--slots", "2")
	s := c.via(0)
	writeTree(t, c.work, tree{"in": "x\n", "meet.sh": meetingMapper})
	s.ok("fs", "put", "in", "/in")
	for share, early := range map[string]int{"0": 1, "1": 0} {
		signals := t.TempDir()
		id := strings.TrimSpace(s.ok("streaming", "-background", "-input", "/in", "-output", "/out"+share, "-file", "meet.sh", "-mapper", "meet.sh "+signals,
			"-D", "mapred.map.tasks=1", "-D", "mapred.reduce.slowstart.completed.maps="+share))
		eventually(t, "the map waits", func() bool { return len(readTree(t, signals)) == 1 && s.jobStatus(id).Reduces.Running >= early })
		requireEqual(t, "reduces beside the map, at "+share, fmt.Sprint(s.jobStatus(id).Reduces.Running), fmt.Sprint(early))
		writeTree(t, signals, tree{"1": ""})
		s.ok("job", "wait", id)
	}
}
