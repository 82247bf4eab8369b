package mr_test

import (
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrnode/mrnode/tasks/mr"
	"github.com/mrnode/mrnode/tasks/mr/jsonl"
	"github.com/mrnode/mrnode/tasks/mr/mrtest"
	"github.com/mrnode/mrnode/tasks/spec"
)

type counting = mr.Emitter[string, int]

var words = mr.MapLines(func(line string, out *counting) error {
	for word := range mr.Words(line) {
		out.Emit(word, 1)
	}
	return nil
})

var adding = mr.Reduce(func(word string, counts iter.Seq[int], out *counting) error {
	total := 0
	for n := range counts {
		total += n
	}
	out.Emit(word, total)
	return nil
})

func passOn[K, V any](key K, value V, out *mr.Emitter[K, V]) error {
	out.Emit(key, value)
	return nil
}

func refusal[K, V any](t *testing.T, job mr.Job[K, V], want string, options ...mrtest.Option) {
	t.Helper()
	if _, err := mrtest.Try(t, job, append(options, mrtest.Lines("a b"))...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func engineCount(result *mrtest.Result, counter spec.Counter) int64 {
	return result.Counter(counter.Group, counter.Name)
}

func TestNoGroupIsDivided(t *testing.T) {
	type key = mr.Sorted[string, mr.Desc[int]]
	r := rand.New(rand.NewPCG(1, 1))
	// Groups that are prefixes of each other, and one that is most of the input.
	groups := []string{"", "\x00", "a", "a\x00", "a\x00\x01", "ab", "heavy", "heavy", "heavy", "heavy", "heavy", "heavyweight champion"}
	var lines []string
	orders := map[string][]int{}
	for range 600 {
		group, order := groups[r.IntN(len(groups))], r.IntN(200)-100
		lines, orders[group] = append(lines, fmt.Sprintf("%q %d", group, order)), append(orders[group], order)
	}
	var want []string
	for _, group := range slices.Sorted(maps.Keys(orders)) {
		want = append(want, fmt.Sprint(group, "\t", slices.SortedFunc(slices.Values(orders[group]), func(a, b int) int { return b - a })))
	}
	byHash := mr.Job[key, int]{
		Map: mr.MapLines(func(line string, out *mr.Emitter[key, int]) error {
			var k key
			_, err := fmt.Sscanf(line, "%q %d", &k.Group, &k.Order.Value)
			out.Emit(k, 1)
			return err
		}),
		Reduce: mr.ReduceSorted(func(group string, records iter.Seq2[mr.Desc[int], int], out *mr.Emitter[string, string]) error {
			var all []int
			for order, times := range records {
				all = append(all, slices.Repeat([]int{order.Value}, times)...)
			}
			out.Emit(group, fmt.Sprint(all))
			return nil
		}),
	}
	inOrder, byPartition := byHash, byHash
	inOrder.TotalOrder, inOrder.Combine = true, mr.Sum[int]
	byPartition.Partition = func(k key, reducers int) int { return (len(k.Group) + 100 + k.Order.Value) % reducers }
	for name, job := range map[string]mr.Job[key, int]{"hash": byHash, "total order": inOrder, "partition": byPartition} {
		result := mrtest.Run(t, job, mrtest.Lines(lines...), mrtest.Reducers(5))
		got := result.Lines()
		if !job.TotalOrder {
			slices.SortFunc(got, func(a, b string) int { return slices.Index(want, a) - slices.Index(want, b) })
		}
		if !slices.Equal(got, want) || engineCount(result, spec.ReduceInputGroups) != int64(len(want)) {
			t.Errorf("by %s: %d groups, %.60q", name, engineCount(result, spec.ReduceInputGroups), got)
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(result.Files)), func(part string) bool { return strings.Count(part, "\n") == len(want) }) {
			t.Errorf("by %s: one reducer got everything", name)
		}
	}
}

func TestPartitionChoosesThePart(t *testing.T) {
	job := mr.Job[string, int]{Map: words, Combine: mr.Sum[int], Reducers: 3, Partition: func(word string, _ int) int { return len(word) - 1 }}
	got := mrtest.Run(t, job, mrtest.Lines("ccc a b a"), mrtest.Reducers(1)).Files
	if want := map[string]string{"part-00000": "a\t2\nb\t1\n", "part-00001": "", "part-00002": "ccc\t1\n"}; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	refusal(t, job, `Partition gave 3 for key "dddd", but the reducers are 0 to 2`, mrtest.Lines("dddd"))
}

func TestEqualRecordsAreShuffledOnceAndReducedEachTime(t *testing.T) {
	text := mrtest.Text(strings.Repeat("a 1\nb 1\na -7\n"+strings.Repeat("long", 10)+" 1\n", 500))
	numbers := mr.MapLines(func(line string, out *counting) error {
		var word string
		var n int
		_, err := fmt.Sscan(line, &word, &n)
		out.Emit(word, n)
		return err
	})
	result := mrtest.Run(t, mr.Job[string, int]{Map: numbers, Reduce: adding}, text)
	result.Want("a\t-3000", "b\t500", strings.Repeat("long", 10)+"\t500")
	if spilled, reduced := engineCount(result, spec.SpilledRecords), engineCount(result, spec.ReduceInputRecords); spilled != 503 || reduced != 2000 {
		t.Errorf("%d records were spilled, and %d reduced", spilled, reduced)
	}

	lengths := mr.MapLines(func(line string, out *mr.Emitter[int, mr.None]) error {
		out.Emit(len(line), mr.None{})
		return nil
	})
	mrtest.Run(t, mr.Job[int, mr.None]{Map: lengths, Reduce: mr.Reduce(func(length int, all iter.Seq[mr.None], out *mr.Emitter[int, int]) error {
		out.Emit(length, len(slices.Collect(all)))
		return nil
	})}, text).Want("3\t1000", "4\t500", "42\t500")
}

func TestAStageCanReadSeveralStagesAndFiles(t *testing.T) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	factor := flags.Int("factor", 1, "")
	counts := mr.NewReduceStage(mr.Job[string, int]{Map: words.OfInput(1)}, adding)
	scaled := mr.NewStage(mr.Job[string, int]{MapOnly: true, Flags: flags, Map: mr.MapStage(counts, func(word string, n int, out *counting) error {
		return passOn(word, n**factor, out)
	})})
	job := mr.Job[string, int]{Map: mr.Inputs(mr.MapStage(scaled, passOn), mr.MapStage(counts, passOn), words.OfInput(0)), Combine: mr.Sum[int], TotalOrder: true}
	result := mrtest.Run(t, job, mrtest.Lines("z"), mrtest.Lines("a b a"), mrtest.Flags("--factor", "10"))
	result.Want("a\t22", "b\t11", "z\t1")
	// The stage that two others read ran once.
	if got := engineCount(result, spec.MapInputRecords); got != 1+2+5 || *factor != 1 {
		t.Errorf("%d records were mapped, and the flag is left at %d", got, *factor)
	}
}

func TestHooksRunAroundEachTask(t *testing.T) {
	var events []string
	note := func(event string) func(*counting) error {
		return func(out *counting) error {
			events = append(events, event+out.File())
			return nil
		}
	}
	noting := mr.MapLines(func(_ string, out *counting) error { return note("read ")(out) })
	mapper := mr.Inputs(noting.WithSetup(note("a(")).WithCleanup(note(")a")), noting.WithSetup(note("b("))).WithSetup(note("(")).WithCleanup(note(")"))
	mrtest.Run(t, mr.Job[string, int]{Map: mapper, MapOnly: true}, mrtest.Files(map[string]string{"x": "1", "y": "2"}), mrtest.Text(""))
	if want := []string{"(", "a(", "read x", "read y", ")a", ")"}; !slices.Equal(events[:len(want)], want) {
		t.Errorf("got %q", events)
	}
	fail := func(*counting) error { return errors.New("no") }
	refusal(t, mr.Job[string, int]{Map: words.WithSetup(fail)}, "map: set-up: no")
	refusal(t, mr.Job[string, int]{Map: words, Reduce: adding.WithCleanup(fail)}, "reduce: clean-up: no")
}

func TestOutputsInFolders(t *testing.T) {
	lengths := &mr.Named[mr.None, struct{ Bytes int }]{Folder: "_lengths", Format: jsonl.Format()}
	job := mr.Job[string, int]{
		Map: mr.MapLines(func(line string, out *counting) error {
			lengths.Emit(out, mr.None{}, struct{ Bytes int }{len(line)})
			return passOn(line, 1, out)
		}),
		Reduce: mr.Reduce(func(line string, _ iter.Seq[int], out *mr.Emitter[string, mr.None]) error {
			out.EmitTo("last="+line[len(line)-1:], line, mr.None{})
			return nil
		}),
		TotalOrder: true,
	}
	want := map[string]string{"last=x/part-00000": "ax\ncx\n", "last=y/part-00000": "by\n", "_lengths/part-m-00000" + jsonl.Format().Suffix: strings.Repeat("{\"Bytes\":2}\n", 3)}
	if got := mrtest.Run(t, job, mrtest.Lines("ax", "by", "cx")).Files; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}

	emitTo := func(folder string) mr.Mapper[string, int] {
		return mr.MapLines(func(line string, out *counting) error {
			out.EmitTo(folder, line, 1)
			return nil
		})
	}
	refusal(t, mr.Job[string, int]{Map: emitTo("../up"), MapOnly: true}, `"../up/part-00000"`)
	refusal(t, mr.Job[string, int]{Map: emitTo("x")}, "EmitTo is for a reduce")
	refusal(t, mr.Job[string, int]{Map: mr.MapStage(mr.NewStage(mr.Job[string, int]{Map: emitTo("x"), MapOnly: true}), passOn)}, "only a pipeline's last stage")
}

func TestCountersWithChangingNames(t *testing.T) {
	var lines []string
	for i := range 300 {
		lines = append(lines, fmt.Sprint(i%100))
	}
	job := mr.Job[string, int]{MapOnly: true, Map: mr.MapLines(func(line string, out *counting) error {
		out.Count("one", line, 1)
		out.Count("ten", line, 10)
		return nil
	})}
	result := mrtest.Run(t, job, mrtest.Lines(lines...))
	for _, name := range lines {
		if result.Counter("one", name) != 3 || result.Counter("ten", name) != 30 {
			t.Fatalf("%s: %d and %d", name, result.Counter("one", name), result.Counter("ten", name))
		}
	}
	refusal(t, job, "names of up to 256 bytes", mrtest.Lines(strings.Repeat("n", 300)))
}

func TestARecordLargerThanTheSortBuffer(t *testing.T) {
	large := strings.Repeat("x", 3<<20)
	got := mrtest.Run(t, mr.Job[string, int]{Map: words, Combine: mr.Sum[int]}, mrtest.Lines("a "+large, "z "+large+" a")).Lines()
	if !slices.Equal(got, []string{"a\t2", large + "\t2", "z\t1"}) {
		t.Errorf("got %.20q", got)
	}
}

func TestMistakesAreRefusedBeforeTheJobStarts(t *testing.T) {
	type job = mr.Job[string, int]
	toText := mr.Reduce(func(string, iter.Seq[int], *mr.Emitter[string, string]) error { return nil })
	for want, mistaken := range map[string]job{
		"has no Map":                 {},
		"a MapOnly job cannot have":  {Map: words, MapOnly: true, Reduce: adding},
		"cannot have Partition too":  {Map: words, TotalOrder: true, Partition: func(string, int) int { return 0 }},
		"takes 2 inputs":             {Map: mr.Inputs(words, words)},
		"cannot hold another":        {Map: mr.Inputs(mr.Inputs(words))},
		"or to none":                 {Map: mr.Inputs(words, words.OfInput(0))},
		"got an empty Stage":         {Map: mr.MapStage(mr.Stage[string, int]{}, passOn)},
		"use mr.NewReduceStage":      {Map: mr.MapStage(mr.NewStage(job{Map: words, Reduce: toText}), passOn)},
		"stage 1 of 2: it has two":   {Map: mr.MapStage(mr.NewReduceStage(job{Map: words, Reduce: adding}, adding), passOn)},
		"only the last stage can":    {Map: mr.MapStage(mr.NewStage(job{Map: words, Output: jsonl.Format()}), passOn)},
		"because of the error in it": {Map: words, Reduce: mr.Reduce(func(string, iter.Seq[int], *mr.Emitter[string, error]) error { return nil })},
	} {
		refusal(t, mistaken, want)
	}
	refusal(t, job{Map: words}, "not defined: -nope", mrtest.Flags("--nope=1"))
}

func TestBinaryFilesKnowTheirTypes(t *testing.T) {
	written := mrtest.Files(mrtest.Run(t, mr.Job[string, int]{Map: words, Combine: mr.Sum[int], Output: mr.AsBinary()}, mrtest.Lines("a b a")).Files)
	type word string
	mrtest.Run(t, mr.Job[word, int]{Map: mr.MapBinary(passOn[word, int])}, written).Want("a\t2", "b\t1")
	refusal(t, mr.Job[string, float64]{Map: mr.MapBinary(passOn[string, float64])}, "holds string and int, but the job reads string and float64", written)
	refusal(t, mr.Job[string, int]{Map: mr.MapBinary(passOn[string, int])}, "not a file of mrnode's binary records")
}
