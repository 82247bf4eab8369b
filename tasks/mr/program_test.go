package mr

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/shuffle"
	"github.com/mrnode/mrnode/store/fsys"
	"github.com/mrnode/mrnode/tasks/spec"
	"github.com/mrnode/mrnode/tasks/worker"
)

// runMap runs a job's map over text, and returns its output as a reducer gets
// it, with the number of allocations that the map made.
func runMap[K, V any](t *testing.T, job Job[K, V], text string, memoryBytes int) (*groups[K, V], uint64) {
	t.Helper()
	direct := worker.Direct{
		Program: job.Program(nil), Dir: t.TempDir(), Memory: make([]byte, 2*memoryBytes),
		Job:  spec.Job{Request: spec.Request{Settings: spec.Settings{Reducers: 1, Codec: "none"}.WithDefaults()}},
		Open: func(spec.Piece) io.ReaderAt { return strings.NewReader(text) },
	}
	size := int64(len(text))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result, err := direct.Map(0, spec.Split{Pieces: []spec.Piece{{File: fsys.Entry{Path: "text", Size: size}, End: size}}})
	runtime.ReadMemStats(&after)
	if err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(result.MapOutput.Path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	task := &worker.ReduceTask{TaskContext: &worker.TaskContext{Pulse: &worker.Pulse{}}, Input: shuffle.ReadSpan(file, result.MapOutput.Index[0])}
	return newGroups[K](task, job.Combine, false), after.Mallocs - before.Mallocs
}

func numberedLines(count, keys int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "key%d %d\n", i%keys, i)
	}
	return text.String()
}

func TestRecordsCostNoAllocation(t *testing.T) {
	const lines = 200_000
	text := numberedLines(lines, 1000)
	type key struct {
		Word   string
		Length Desc[int]
	}
	_, withTable := runMap(t, Job[string, int]{Combine: Sum[int], Map: MapLines(func(line string, out *Emitter[string, int]) error {
		for word := range Words(line) {
			out.Emit(word, 1)
		}
		out.Count("test", "lines", 1)
		return nil
	})}, text, 32<<20)
	in, withStructs := runMap(t, Job[key, string]{Map: MapLines(func(line string, out *Emitter[key, string]) error {
		out.Emit(key{line, Desc[int]{len(line)}}, line)
		return nil
	})}, text, 32<<20)
	values, read := in.values, 0
	count := func(string) bool { read++; return true }
	reducing := testing.AllocsPerRun(1, func() {
		for stop := read + lines/2; read < stop && in.next(); {
			values(count)
		}
	})
	if most := uint64(lines / 100); withTable > most || withStructs > most || uint64(reducing) > most || read != lines {
		t.Errorf("allocations for %d records: %d with a table, %d with structs, %v to reduce %d", lines, withTable, withStructs, reducing, read)
	}
}

func TestCombineOfValuesWithPointers(t *testing.T) {
	const lines = 6000
	for _, keys := range []int{3, 2000} { // values that outgrow the table, and ones that stay small
		for _, memoryBytes := range []int{8 << 10, 64 << 10, 4 << 20} {
			var reused []string
			in, _ := runMap(t, Job[string, []string]{
				Map: MapLines(func(line string, out *Emitter[string, []string]) error {
					key, number, _ := strings.Cut(line, " ")
					reused = append(reused[:0], number)
					out.Emit(key, reused)
					return nil
				}),
				Combine: func(a, b []string) []string { return append(a, b...) },
			}, numberedLines(lines, keys), memoryBytes)

			got, want := map[string][]string{}, map[string][]string{}
			for in.next() {
				for numbers := range in.values {
					got[in.key.held] = slices.Sorted(slices.Values(append(got[in.key.held], numbers...)))
				}
			}
			for i := range lines {
				key := fmt.Sprint("key", i%keys)
				want[key] = append(want[key], fmt.Sprint(i))
			}
			for _, numbers := range want {
				slices.Sort(numbers)
			}
			if !maps.EqualFunc(got, want, slices.Equal) {
				t.Errorf("%d keys in %d bytes: the result differs", keys, memoryBytes)
			}
		}
	}
}

func TestValuesMayBeLeftUnreadButNotReadTwice(t *testing.T) {
	in, _ := runMap(t, Job[string, string]{Map: MapLines(func(line string, out *Emitter[string, string]) error {
		out.Emit(line[:1], line)
		return nil
	})}, "a1\nb1\na2\nb2\nc1\n", 1<<16)
	var keys []string
	for in.next() {
		if keys = append(keys, in.key.held); in.key.held != "a" {
			for range iter.Seq[string](in.values) {
				break
			}
		}
	}
	if !slices.Equal(keys, []string{"a", "b", "c"}) {
		t.Errorf("got the keys %q", keys)
	}
	defer func() {
		if message := fmt.Sprint(recover()); !strings.Contains(message, "only once") {
			t.Errorf("a second range gave %s", message)
		}
	}()
	in.values(func(string) bool { return true })
}
