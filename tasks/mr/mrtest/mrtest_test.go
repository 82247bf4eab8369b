package mrtest

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mrnode/mrnode/tasks/mr"
	"github.com/mrnode/mrnode/tasks/spec"
)

var readings = Lines("a 1", "b 10", "a 2", "a 8", "b 30")

func mapReadings[V any](convert func(n int) V) mr.Mapper[string, V] {
	return mr.MapLines(func(line string, out *mr.Emitter[string, V]) error {
		key, text, _ := strings.Cut(line, " ")
		n, err := strconv.Atoi(text)
		out.Emit(key, convert(n))
		return err
	})
}

var (
	asInts   = mapReadings(func(n int) int { return n })
	asFloats = mapReadings(func(n int) float64 { return float64(n) / 10 })
	asLists  = mapReadings(func(n int) []int { return []int{n} })
)

func reduceAll[V, Out any](result func(values []V) Out) mr.Reducer[string, V] {
	return mr.Reduce(func(key string, values iter.Seq[V], out *mr.Emitter[string, Out]) error {
		out.Emit(key, result(slices.Collect(values)))
		return nil
	})
}

func requireFailure[K, V any](t *testing.T, job mr.Job[K, V], want string) {
	t.Helper()
	if _, err := Try(t, job, readings); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestAWrongCombinerIsNamed(t *testing.T) {
	mean := func(a, b float64) float64 { return (a + b) / 2 }
	requireFailure(t, mr.Job[string, float64]{Map: asFloats, Combine: mean}, "Combine is not associative: Combine(Combine(")
	requireFailure(t, mr.Job[string, int]{Map: asInts, Combine: func(a, b int) int { return a - b }}, "Combine is not commutative: Combine(")
	requireFailure(t, mr.Job[string, int]{Map: asInts, Combine: func(a, _ int) int { return a }}, "not commutative")

	count := reduceAll(func(values []int) int { return len(values) })
	requireFailure(t, mr.Job[string, int]{Map: asInts, Combine: mr.Sum[int], Reduce: count}, "Combine changes the result")
	requireFailure(t, mr.Job[string, int]{Map: asInts, Combine: mr.Sum[int], Reduce: reduceAll(slices.Max[[]int])}, "Combine changes the result")

	shared := make([]int, 1)
	requireFailure(t, mr.Job[string, []int]{Map: asLists, Combine: func(a, b []int) []int {
		shared[0] = a[0] + b[0]
		return shared
	}}, "Combine returns memory that it uses again")

	first := mr.NewStage(mr.Job[string, float64]{Map: asFloats, Combine: mean})
	requireFailure(t, mr.Job[string, float64]{Map: mr.MapStage(first, func(key string, value float64, out *mr.Emitter[string, float64]) error {
		out.Emit(key, value)
		return nil
	})}, "stage 1's Combine is not associative")
}

func TestRightCombinersPass(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var lines []string
	for range 300 {
		lines = append(lines, fmt.Sprint("k", r.IntN(20), " ", r.IntN(1000)))
	}
	if got := Run(t, mr.Job[string, float64]{Map: asFloats, Combine: mr.Sum[float64]}, Lines(lines...)).Lines(); len(got) != 20 {
		t.Errorf("sums that differ by rounding: %q", got)
	}
	// Appending is not commutative, but Reduce cannot tell.
	Run(t, mr.Job[string, []int]{
		Map: asLists, Combine: func(a, b []int) []int { return append(a, b...) },
		Reduce: reduceAll(func(lists [][]int) []int { return slices.Sorted(slices.Values(slices.Concat(lists...))) }),
	}, readings).Want("a\t1,2,8", "b\t10,30")
}

func TestTheCombinerRunsNeverOnceAndManyTimes(t *testing.T) {
	var calls atomic.Int64
	job := mr.Job[string, int]{
		Map: asInts, Reduce: reduceAll(func(values []int) bool { return len(values) > 0 }),
		Combine: func(a, b int) int { calls.Add(1); return a + b },
	}
	var lines []string
	for i := range 4000 {
		lines = append(lines, fmt.Sprint(i%7, " 1"))
	}
	r := newRunner(setting{inputs: [][]file{{{"in", strings.Join(lines, "\n")}}}}, job.Program, t.TempDir())
	if err := r.configure(); err != nil {
		t.Fatal(err)
	}
	count := func(how trial) spec.Counters {
		result, err := r.run(how)
		if err != nil {
			t.Fatal(err)
		}
		return result.counters
	}
	if never := count(plainTrial); calls.Load() != 0 || never.Get(spec.ReduceInputRecords) != 4000 {
		t.Errorf("never: %d calls, and %v", calls.Load(), never)
	}
	if once := count(onceTrial); once.Get(spec.CombineInputRecords) != 4000 || once.Get(spec.CombineOutputRecords) != 7 {
		t.Errorf("once: %v", once)
	}
	if many := count(combineTrials[0]); many.Get(spec.Spills) < 2*dividedSplits || many.Get(spec.MergePasses) < dividedSplits {
		t.Errorf("many times: %v", many)
	}
}

func TestAJobThatDependsOnTheEngineIsNamed(t *testing.T) {
	first := mr.Job[string, int]{Map: asInts, Reduce: reduceAll(func(values []int) int { return values[0] })}
	requireFailure(t, first, "depends on the order")
	Run(t, first, readings, Varies())

	requireFailure(t, mr.Job[string, int]{Map: asInts.WithCleanup(func(out *mr.Emitter[string, int]) error {
		out.Emit("end", 0)
		return nil
	})}, "depends on how its input is split")

	keys := 0
	requireFailure(t, mr.Job[string, int]{Map: asInts, Reduce: mr.Reduce(func(string, iter.Seq[int], *mr.Emitter[mr.None, int]) error {
		keys++
		return nil
	}).WithSetup(func(*mr.Emitter[mr.None, int]) error {
		keys = 0
		return nil
	}).WithCleanup(func(out *mr.Emitter[mr.None, int]) error {
		out.Emit(mr.None{}, keys)
		return nil
	})}, "depends on which keys share a reducer")
}

func TestErrorsAndPanicsAreTheJobsOwn(t *testing.T) {
	_, err := Try(t, mr.Job[string, int]{Map: asInts}, Lines("a 1", "a x"))
	if !errors.Is(err, strconv.ErrSyntax) || !strings.Contains(err.Error(), "input-0") {
		t.Errorf("got %v", err)
	}
	defer func() {
		if cause, stack := recover(), string(debug.Stack()); cause != "mine" || !strings.Contains(stack, "mrtest.panicOn(") {
			t.Errorf("got %v in\n%s", cause, stack)
		}
		Run(t, mr.Job[string, int]{Map: asInts}, Lines("a 1")).Want("a\t1") // nothing stays locked
	}()
	Run(t, mr.Job[string, int]{Map: mapReadings(panicOn)}, readings)
}

//go:noinline
func panicOn(int) int { panic("mine") }

func TestPathReadsAFolderAsAJobWould(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "_data")
	if err := errors.Join(os.MkdirAll(dir+"/in", 0o700), os.WriteFile(dir+"/in/one", []byte("a 1"), 0o600), os.WriteFile(dir+"/_two", []byte("b 2"), 0o600)); err != nil {
		t.Fatal(err)
	}
	Run(t, mr.Job[string, int]{Map: asInts}, Path(dir)).Want("a\t1")
	Run(t, mr.Job[string, int]{Map: asInts}, Path(dir+"/_two"), Text("")).Want("b\t2")
}

type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestWantShowsWhereRecordsDiffer(t *testing.T) {
	got := &complaints{TB: t}
	Run(got, mr.Job[string, int]{Map: asInts, Combine: mr.Sum[int]}, readings).Want("a\t11", "b\t41")
	if !strings.Contains(got.text, "from record 2 on,\ngot:\n  \"b\\t40\"\nwant:\n  \"b\\t41\"") {
		t.Errorf("got %s", got.text)
	}
}
